#include "tiling/platform.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <sstream>
#include <thread>
#include <utility>

namespace fusewell {
namespace {

constexpr std::string_view kFamilyNames[] = {"CPU", "Ascend310P", "Ascend910", "Ascend910B",
                                             "Ascend950"};
constexpr std::string_view kAscend = "ascend";

struct Soc {
  Family family;
  int64_t cores;  // Those that run vector code.
  int64_t ub_bytes;
  std::string_view names;  // Without "Ascend". A family's bare name is its smallest common member.
};

constexpr Soc kSocs[] = {
    {Family::kAscend310P, 8, 262144, "310P 310P3 310P5 310P7"},
    {Family::kAscend310P, 10, 262144, "310P1"},
    {Family::kAscend910, 32, 262144, "910 910A 910ProA 910PremiumA"},
    {Family::kAscend910B, 48, 196608, "910B1 910B2 910B2C 910_9381 910_9382 910_9391 910_9392"},
    {Family::kAscend910B, 40, 196608, "910B 910B3 910B4 910B4-1 910_93 910_9362 910_9363 910_9372"},
    {Family::kAscend950, 56, 253952, "950 950PR 950DT 950PR_957* 950DT_957*"},
    {Family::kAscend950, 64, 253952, "950PR_958* 950DT_958*"},
    {Family::kAscend950, 72, 253952, "950PR_9599 950DT_959* 950DT_95A*"},
    {Family::kAscend950, 16, 253952, "950DT_950x 950DT_950y"},
    {Family::kAscend950, 8, 253952, "950PR_950z"},
};

std::string Lower(std::string_view text) {
  std::string lower;
  for (const unsigned char c : text) lower += static_cast<char>(std::tolower(c));
  return lower;
}

std::vector<std::string> Words(std::string_view text) {
  std::vector<std::string> words;
  std::istringstream stream{std::string(text)};
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

// A * in the pattern stands for one character.
bool Matches(std::string_view name, std::string_view pattern) {
  return std::equal(name.begin(), name.end(), pattern.begin(), pattern.end(),
                    [](char c, char p) { return p == '*' || c == p; });
}

}  // namespace

std::string_view NameOf(Family family) { return kFamilyNames[static_cast<int>(family)]; }

std::optional<Family> ParseFamily(std::string_view name) {
  for (const Family family : kFamilies) {
    if (NameOf(family) == name) return family;
  }
  return std::nullopt;
}

int AvailableCpus() {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) return CPU_COUNT(&cpus);
  return static_cast<int>(std::thread::hardware_concurrency());  // More than a cpu_set_t holds.
}

Platform HostCpu(int64_t cores) {
  // Half of the L2 cache leaves room for the rows on their way in and out. Some systems report 0.
  static const int64_t kFastBytes =
      std::max<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 256 << 10) / 2;
  return {"CPU", Family::kCpu, std::max<int64_t>(cores, 1), kFastBytes, 64};
}

Platform AscendPlatform(std::string name, Family family, int64_t cores, int64_t ub_bytes) {
  // Before the 950, Select and WelfordFinalize use the top of the UB as scratch, and nothing in
  // CANN keeps buffers out of it.
  const int64_t reserved = family == Family::kAscend950 ? 0 : 8 << 10;
  const bool recent = family == Family::kAscend910B || family == Family::kAscend950;
  Platform platform{std::move(name), family, cores, ub_bytes - reserved, 32};
  platform.has_bf16 = platform.has_padded_copy = recent;
  platform.system_workspace_bytes = recent ? 16 << 20 : 2 << 20;
  return platform;
}

std::optional<Platform> FindPlatform(std::string_view name, std::string* error) {
  std::string model = Lower(name);
  if (model == "cpu") return HostCpu(AvailableCpus());
  if (model.compare(0, kAscend.size(), kAscend) == 0) model.erase(0, kAscend.size());
  for (const Soc& soc : kSocs) {
    for (std::string pattern : Words(soc.names)) {
      if (!Matches(model, Lower(pattern))) continue;
      if (pattern.back() == '*') pattern.back() = name.back();
      return AscendPlatform("Ascend" + pattern, soc.family, soc.cores, soc.ub_bytes);
    }
  }
  if (error != nullptr) {
    *error = "unknown platform '" + std::string(name) +
             "'; use CPU, Ascend310P, Ascend910, Ascend910B1 to Ascend910B4, "
             "Ascend910_93, Ascend950 or a full SoC name";
  }
  return std::nullopt;
}

std::vector<std::string> PlatformNames() {
  std::vector<std::string> names = {"CPU"};
  for (const Soc& soc : kSocs) {
    for (const std::string& model : Words(soc.names)) names.push_back("Ascend" + model);
  }
  return names;
}

}  // namespace fusewell
