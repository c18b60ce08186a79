// A line of progress on stderr: only on a terminal, and only once the work has taken a while.
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace fusewell::cli {

class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();  // Erases the line.

  void Show(std::string_view task, int64_t done, int64_t total);

 private:
  std::chrono::steady_clock::time_point next_;
  bool shown_ = false;
};

}  // namespace fusewell::cli
