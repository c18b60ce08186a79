// A line of progress on stderr: only on a terminal, and only once the work has taken a while.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <thread>

namespace fusewell::cli {

// A thread draws the line, so that it also moves during one long call. Tasks are string literals.
class Progress {
 public:
  explicit Progress(std::string_view task);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();  // Erases the line.

  // With a total of 0, only the time is shown.
  void Set(std::string_view task, int64_t done = 0, int64_t total = 0);

 private:
  void Draw();

  std::mutex mutex_;
  std::condition_variable ending_;
  std::string_view task_;
  int64_t done_ = 0;
  int64_t total_ = 0;
  bool ended_ = false;
  std::thread drawer_;
};

}  // namespace fusewell::cli
