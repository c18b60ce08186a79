#include "cli/progress.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>

#include "absl/strings/str_format.h"

namespace fusewell::cli {
namespace {

constexpr auto kRefresh = std::chrono::milliseconds(300);
constexpr int64_t kBarWidth = 30;
constexpr const char* kEraseLine = "\r\x1b[K";

std::string Bar(int64_t done, int64_t total) {
  if (total <= 0) return "...";
  const std::string filled(std::clamp<int64_t>(done, 0, total) * kBarWidth / total, '=');
  return absl::StrFormat(" [%-*s] %d/%d", kBarWidth, filled, done, total);
}

}  // namespace

Progress::Progress(std::string_view task) : task_(task) {
  if (isatty(STDERR_FILENO) != 0) drawer_ = std::thread(&Progress::Draw, this);
}

Progress::~Progress() {
  if (!drawer_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    ended_ = true;
  }
  ending_.notify_one();
  drawer_.join();
}

void Progress::Set(std::string_view task, int64_t done, int64_t total) {
  const std::scoped_lock lock(mutex_);
  task_ = task;
  done_ = done;
  total_ = total;
}

void Progress::Draw() {
  const auto start = std::chrono::steady_clock::now();
  bool shown = false;
  std::unique_lock lock(mutex_);
  while (!ending_.wait_for(lock, kRefresh, [&] { return ended_; })) {
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    absl::FPrintF(stderr, "%s%s%s %.1f s", kEraseLine, task_, Bar(done_, total_), time.count());
    shown = true;
  }
  if (shown) std::fputs(kEraseLine, stderr);
}

}  // namespace fusewell::cli
