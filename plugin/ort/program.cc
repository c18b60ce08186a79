#include "plugin/ort/program.h"

#include <algorithm>
#include <map>
#include <vector>

#include "fusion_rules/body.h"
#include "graph/declared.h"
#include "graph/status.h"
#include "ops/fused_node.h"
#include "tiling/platform.h"

namespace fusewell::ort {
namespace {

// A decoder meets a new shape with every token, so the plans must not pile up. One takes about
// 9 KB, and this many spare a decoder the planning of all but its first sequence.
constexpr size_t kMaxPlans = 2048;

std::vector<cpu::TensorLayout> LayoutsOf(const ShapeKey& shapes) {
  std::vector<cpu::TensorLayout> layouts;
  for (auto rank = shapes.begin(); rank != shapes.end(); rank += 1 + *rank) {
    layouts.push_back({.dims = {rank + 1, rank + 1 + *rank}});
  }
  return layouts;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Program>> Program::Share(const std::string& attribute,
                                                        std::shared_ptr<const Graph> written) {
  const std::string key = written ? attribute + KeyOf(*written) : attribute;
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<Program>> programs;
  const std::scoped_lock lock(mutex);
  if (auto program = programs[key].lock()) return program;
  std::erase_if(programs, [](const auto& entry) { return entry.second.expired(); });
  FW_ASSIGN_OR_RETURN(Graph body, DecodeProgram(attribute));
  auto program = std::make_shared<Program>(std::move(body), std::move(written));
  programs[key] = program;
  return program;
}

const Graph& Program::BodyFor(absl::Span<const cpu::TensorLayout> inputs) const {
  if (!written_) return body_;
  std::vector<Ints> dims;
  for (const cpu::TensorLayout& input : inputs) dims.push_back(input.dims);
  return IsAsDeclared(*written_, dims) ? body_ : *written_;
}

absl::StatusOr<cpu::Kernel> Program::KernelFor(const ShapeKey& shapes) {
  std::unique_lock lock(mutex_);
  if (auto found = plans_.find(shapes); found != plans_.end()) {
    found->second.last_use = ++clock_;
    return found->second.kernel;
  }

  // Other calls need not wait for this plan. If two make the same one, the first is kept.
  lock.unlock();
  // ONNX Runtime does not tell the size of its pool. A smaller pool runs the tasks in turn.
  static const int kThreads = AvailableCpus();
  const std::vector<cpu::TensorLayout> layouts = LayoutsOf(shapes);
  FW_ASSIGN_OR_RETURN(cpu::Kernel kernel,
                      cpu::Kernel::Plan(BodyFor(layouts), layouts, {.threads = kThreads}));
  lock.lock();

  if (plans_.size() >= kMaxPlans) {
    plans_.erase(std::min_element(plans_.begin(), plans_.end(), [](const auto& a, const auto& b) {
      return a.second.last_use < b.second.last_use;
    }));
  }
  plans_.emplace(shapes, Plan{kernel, ++clock_});
  return kernel;
}

}  // namespace fusewell::ort
