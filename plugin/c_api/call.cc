#include "plugin/c_api/call.h"

#include <algorithm>

#include "graph/status.h"
#include "ops/cann_types.h"

namespace fusewell::c_api {
namespace {

bool HasValidRank(const fwTensor& tensor) { return tensor.rank >= 0 && tensor.rank <= FW_MAX_RANK; }

bool IsOptional(const OpDef& op, const Argument& argument) {
  if (op.is_fused()) return false;
  return argument.is_output ? op.outputs[argument.port].optional
                            : op.inputs[argument.port].optional;
}

absl::Status CheckPointers(const Call& call, const Argument& argument, const fwTensor& tensor) {
  if (!HasValidRank(tensor)) return absl::OkStatus();
  if (tensor.rank > 0 && tensor.dims == nullptr) return IsNull(call.NameOf(argument) + "->dims");
  if (tensor.data == nullptr &&
      std::all_of(tensor.dims, tensor.dims + tensor.rank, [](int64_t dim) { return dim > 0; })) {
    return IsNull(call.NameOf(argument) + "->data");
  }
  return absl::OkStatus();
}

absl::Status CheckType(const Call& call, const Argument& argument, const fwTensor& tensor) {
  const DType dtype = DTypeOfCannNumber(tensor.dtype);
  if (dtype == DType::kOther) {
    return Invalid(call.NameOf(argument), " has the unsupported data type ", tensor.dtype);
  }
  if (call.op.is_fused()) return absl::OkStatus();
  return argument.is_output ? InputDef{call.op.outputs[argument.port].name}.CheckType(dtype)
                            : call.op.inputs[argument.port].CheckType(dtype);
}

absl::Status CheckRank(const Call& call, const Argument& argument, const fwTensor& tensor) {
  if (HasValidRank(tensor)) return absl::OkStatus();
  return Invalid(call.NameOf(argument), " has rank ", tensor.rank, "; it must be from 0 to ",
                 int{FW_MAX_RANK});
}

}  // namespace

absl::Status IsNull(std::string_view name) {
  return {kNullPointer, absl::StrCat(name, " is NULL")};
}

std::string Call::NameOf(const Argument& argument) const {
  if (op.is_fused()) return absl::StrCat(argument.is_output ? "output " : "input ", argument.port);
  return std::string(argument.is_output ? op.outputs[argument.port].name
                                        : op.inputs[argument.port].name);
}

absl::Status Call::Bind(absl::Span<const fwTensor* const> inputs,
                        absl::Span<const fwTensor* const> outputs) {
  for (const bool is_output : {false, true}) {
    input_count = arguments.size();
    Argument argument{is_output};
    for (const fwTensor* tensor : is_output ? outputs : inputs) {
      if (tensor != nullptr) {
        arguments.push_back(argument);
      } else if (!IsOptional(op, argument)) {
        return IsNull(NameOf(argument));
      }
      ++argument.port;
    }
  }
  auto given = [&](const Argument& argument) -> const fwTensor& {
    return *(argument.is_output ? outputs : inputs)[argument.port];
  };
  for (const auto check : {CheckPointers, CheckType, CheckRank}) {
    for (const Argument& argument : arguments) {
      FW_RETURN_IF_ERROR(check(*this, argument, given(argument)));
    }
  }
  for (Argument& argument : arguments) {
    const absl::StatusOr<View> view = View::Of(given(argument));
    if (!view.ok()) return Invalid(NameOf(argument), " ", view.status().message());
    argument.view = *view;
    argument.data = given(argument).data;
  }
  return absl::OkStatus();
}

absl::StatusOr<Call::Places> Call::FindClobbering() const {
  Places clobbering;
  for (size_t place = 0; place < arguments.size(); ++place) {
    const Argument& argument = arguments[place];
    if (argument.view.empty()) continue;
    if (argument.data == nullptr) return IsNull(NameOf(argument) + "->data");
    if (const int size = SizeOf(argument.view.dtype);
        reinterpret_cast<uintptr_t>(argument.data) % size != 0) {
      return Invalid(NameOf(argument), " is not aligned to its element size of ", size, " bytes");
    }
    if (!argument.is_output) continue;

    bool clobbers = false;
    for (const Argument& other : absl::MakeSpan(arguments).first(place)) {
      const bool in_place =
          !other.is_output && other.data == argument.data && other.view == argument.view;
      if (in_place || !Overlap(other.view, other.data, argument.view, argument.data)) continue;
      if (other.is_output) return Invalid(NameOf(other), " and ", NameOf(argument), " overlap");
      clobbers = true;
    }
    if (clobbers) clobbering.push_back(place);
  }
  return clobbering;
}

}  // namespace fusewell::c_api
