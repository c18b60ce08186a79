#include "plugin/c_api/executor.h"

#include <algorithm>
#include <utility>

#include "graph/status.h"
#include "plugin/c_api/threads.h"

using fusewell::c_api::Argument;
using fusewell::c_api::IsNull;
using fusewell::c_api::View;

fwExecutor::fwExecutor(Call call, std::shared_ptr<const Plan> plan, int threads)
    : call_(std::move(call)), plan_(std::move(plan)), addresses_(call_.arguments.size()) {
  if (plan_->is_parallel) workers_ = fusewell::c_api::SharedPool(threads);
  if (std::ranges::any_of(call_.inputs(), &View::empty, &Argument::view)) {
    own_workspace_.resize(plan_->workspace_bytes);
  }
  TakeAddresses();
}

void fwExecutor::TakeAddresses() {
  std::ranges::transform(call_.arguments, addresses_.begin(), &Argument::data);
}

absl::Status fwExecutor::CheckAddresses() const {
  FW_ASSIGN_OR_RETURN(const Call::Places clobbering, call_.FindClobbering());
  for (const size_t place : clobbering) {
    if (std::ranges::count(plan_->detours, place - call_.input_count, &Plan::Detour::output) == 0) {
      return fusewell::Invalid(call_.NameOf(call_.arguments[place]),
                               " would overlap an input, which takes more workspace; plan again");
    }
  }
  return absl::OkStatus();
}

absl::Status fwExecutor::SetAddresses(const void* const* inputs, void* const* outputs) {
  if (inputs == nullptr && call_.input_count != 0) return IsNull("inputs");
  if (outputs == nullptr) return IsNull("outputs");
  // `addresses_` keeps the old ones meanwhile.
  TakeAddresses();
  for (Argument& argument : call_.arguments) {
    argument.data = argument.is_output ? *outputs++ : const_cast<void*>(*inputs++);
  }
  absl::Status status = CheckAddresses();
  if (status.ok()) {
    TakeAddresses();
  } else {
    for (size_t i = 0; i < addresses_.size(); ++i) call_.arguments[i].data = addresses_[i];
  }
  return status;
}

void fwExecutor::Run(void* workspace) {
  if (!plan_->kernel) return;
  if (!own_workspace_.empty()) workspace = own_workspace_.data();
  const absl::Span<void*> addresses = absl::MakeSpan(addresses_);
  const absl::Span<void*> outputs = addresses.subspan(call_.input_count);
  const size_t to_cache_line = -reinterpret_cast<uintptr_t>(workspace) % Plan::kCacheLine;
  for (const Plan::Detour& detour : plan_->detours) {
    outputs[detour.output] = static_cast<std::byte*>(workspace) + to_cache_line + detour.offset;
  }
  plan_->kernel->Run({addresses.data(), call_.input_count}, outputs, workspace, workers_.get());
  for (const Plan::Detour& detour : plan_->detours) {
    detour.copy.Run({outputs[detour.output]}, {call_.outputs()[detour.output].data}, workspace,
                    workers_.get());
  }
}
