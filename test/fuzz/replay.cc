// fuzz_replay FOLDER: gives each file to the fuzz target that its ending names.
#include <filesystem>
#include <iostream>

#include "proto/read_file.h"
#include "test/fuzz/targets.h"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  for (const auto& entry : std::filesystem::directory_iterator(argv[1])) {
    const std::filesystem::path& file = entry.path();
    std::cerr << file << '\n';
    fusewell::fuzz::Try(file.extension().string().substr(1), fusewell::ReadFile(file).value(),
                        /*verify=*/true);
  }
}
