// A plan, bound to the caller's memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "plugin/c_api/call.h"
#include "plugin/c_api/plan.h"

struct fwExecutor {
 public:
  using Call = fusewell::c_api::Call;
  using Plan = fusewell::c_api::Plan;

  fwExecutor(Call call, std::shared_ptr<const Plan> plan, int threads);

  const fusewell::OpDef& op() const { return call_.op; }
  uint64_t workspace_bytes() const { return plan_->workspace_bytes - own_workspace_.size(); }

  // Changes nothing if it fails.
  absl::Status SetAddresses(const void* const* inputs, void* const* outputs);
  void Run(void* workspace);

  bool repeatable = false;

 private:
  void TakeAddresses();
  absl::Status CheckAddresses() const;

  Call call_;
  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<fusewell::cpu::Workers> workers_;  // Null for work that stays on one thread.
  absl::InlinedVector<void*, 8> addresses_;          // The kernel's inputs, then its outputs.
  // Empty tensors ask for no workspace, although a reduction of nothing has a result to compute.
  std::vector<std::byte> own_workspace_;
};
