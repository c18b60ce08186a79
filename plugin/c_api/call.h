// The arguments of a first phase, and the checks that need no plan.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "ops/registry.h"
#include "plugin/c_api/fusewell.h"
#include "plugin/c_api/view.h"

namespace fusewell::c_api {

// Every other failure for bad arguments is FW_ERR_PARAM_INVALID.
inline constexpr absl::StatusCode kNullPointer = absl::StatusCode::kNotFound;
absl::Status IsNull(std::string_view name);

// A tensor that the caller gave.
struct Argument {
  bool is_output = false;
  int port = 0;  // Its place among the op's inputs or outputs.
  View view;
  void* data = nullptr;
};

struct Call {
  explicit Call(const OpDef& op) : op(op) {}

  const OpDef& op;
  Attributes attributes;
  absl::InlinedVector<Argument, 8> arguments;  // The inputs, then the outputs.
  size_t input_count = 0;

  // Checks pointers, then types, then ranks, then sizes, as CANN does. A null tensor is absent.
  absl::Status Bind(absl::Span<const fwTensor* const> inputs,
                    absl::Span<const fwTensor* const> outputs);

  // Checks the addresses. Gives the places in `arguments` of the outputs that cannot be written
  // while the inputs are being read.
  using Places = absl::InlinedVector<size_t, 4>;
  absl::StatusOr<Places> FindClobbering() const;

  absl::Span<const Argument> inputs() const { return {arguments.data(), input_count}; }
  absl::Span<const Argument> outputs() const {
    return absl::MakeSpan(arguments).subspan(input_count);
  }
  std::string NameOf(const Argument& argument) const;
};

}  // namespace fusewell::c_api
