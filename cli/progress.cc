#include "cli/progress.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include "absl/strings/str_format.h"

namespace fusewell::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kQuietStart = std::chrono::milliseconds(300);
constexpr auto kRefresh = std::chrono::milliseconds(100);
constexpr int64_t kBarWidth = 30;
constexpr const char* kEraseLine = "\r\x1b[K";

}  // namespace

Progress::Progress()
    : next_(isatty(STDERR_FILENO) != 0 ? Clock::now() + kQuietStart : Clock::time_point::max()) {}

Progress::~Progress() {
  if (shown_) std::fputs(kEraseLine, stderr);
}

void Progress::Show(std::string_view task, int64_t done, int64_t total) {
  if (total <= 0 || Clock::now() < next_) return;
  next_ = Clock::now() + kRefresh;
  shown_ = true;
  const std::string bar(std::clamp<int64_t>(done, 0, total) * kBarWidth / total, '=');
  absl::FPrintF(stderr, "%s%s [%-*s] %d/%d", kEraseLine, task, kBarWidth, bar, done, total);
}

}  // namespace fusewell::cli
