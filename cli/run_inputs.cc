#include "cli/run_inputs.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <random>

#include "absl/strings/str_join.h"
#include "cli/dims.h"
#include "graph/status.h"
#include "proto/native/npy.h"

namespace fusewell::cli {
namespace {

constexpr int64_t kDefaultExtent = 4;

// A graph's inputs, each with its tensor once it has one.
struct Slot {
  const HostValue* input;
  std::optional<Tensor> tensor;
};

absl::Status NoSuchInput(const std::vector<Slot>& slots, std::string_view file) {
  const auto name = [](std::string* out, const Slot& slot) { *out += slot.input->name; };
  return UsageError(absl::StrCat("no input is left for '", file, "'; the graph has: ",
                                 slots.empty() ? "none" : absl::StrJoin(slots, ", ", name)));
}

absl::Status ReadFiles(const std::vector<std::string>& files, std::vector<Slot>& slots) {
  std::vector<std::string> unnamed;
  for (const std::string& file : files) {
    const auto slot = std::ranges::find_if(
        slots, [&](const Slot& s) { return !s.tensor && file.starts_with(s.input->name + "="); });
    if (slot != slots.end()) {
      FW_ASSIGN_OR_RETURN(slot->tensor, ReadNpyFile(file.substr(slot->input->name.size() + 1)));
    } else if (std::error_code ignored;
               file.find('=') != std::string::npos && !std::filesystem::exists(file, ignored)) {
      return NoSuchInput(slots, file);
    } else {
      unnamed.push_back(file);
    }
  }
  for (const std::string& file : unnamed) {
    const auto slot = std::ranges::find_if(slots, [](const Slot& s) { return !s.tensor; });
    if (slot == slots.end()) return NoSuchInput(slots, file);
    FW_ASSIGN_OR_RETURN(slot->tensor, ReadNpyFile(file));
  }
  return absl::OkStatus();
}

// Each symbol's extent: from `--dim`, else from a file, else the default.
absl::StatusOr<Bindings> ExtentsOf(const std::vector<Slot>& slots,
                                   const std::vector<std::string>& dims) {
  std::set<std::string> symbols;
  Bindings given;
  for (const auto& [input, tensor] : slots) {
    const Shape shape = input->type.shape.value_or(Shape{});
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      symbols.merge(shape[axis].Symbols());
      const std::optional<std::string> symbol = shape[axis].symbol();
      if (symbol && tensor && axis < tensor->dims().size()) {
        given.emplace(*symbol, tensor->dims()[axis]);
      }
    }
  }
  FW_ASSIGN_OR_RETURN(Bindings bindings, ParseDims(dims, symbols));
  bindings.merge(given);
  for (const std::string& symbol : symbols) bindings.emplace(symbol, kDefaultExtent);
  return bindings;
}

// Floats are normally distributed. Integers and bools are 0 or 1, as masks are.
absl::StatusOr<Tensor> RandomInput(const HostValue& input, const Bindings& bindings,
                                   uint64_t seed) {
  if (!input.type.shape || input.type.dtype == DType::kOther) {
    return UsageError(absl::StrCat("input '", input.name, "' has no known type and rank, so it ",
                                   "needs a file"));
  }
  Ints dims;
  for (const Expr& dim : *input.type.shape) dims.push_back(dim.Evaluate(bindings).value_or(-1));
  if (const absl::Status size = ByteSize(input.type.dtype, dims).status(); !size.ok()) {
    return Invalid("input '", input.name, "': ", size.message());
  }
  Tensor tensor(input.type.dtype, dims);
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const double z = normal(random);
    tensor.Set(i, IsFloat(tensor.dtype()) ? z : static_cast<double>(z > 0));
  }
  return tensor;
}

}  // namespace

void InputFlags::Declare(Arguments& arguments) {
  arguments.Optional("INPUTS", files, "A .npy file per input: in order, or as NAME=FILE");
  arguments.Optional("--random", random, "Fill the inputs that have no file with seeded noise");
  arguments.Optional("--dim", dims, "The extent of a dimension, for --random (default 4)",
                     "NAME=N");
}

absl::StatusOr<std::vector<Tensor>> GatherInputs(const HostGraph& graph, const InputFlags& flags) {
  if (!flags.dims.empty() && !flags.random) return UsageError("--dim needs --random");
  std::vector<Slot> slots;
  slots.reserve(graph.inputs.size());
  for (const int value : graph.inputs) slots.push_back({&graph.values[value]});
  FW_RETURN_IF_ERROR(ReadFiles(flags.files, slots));
  FW_ASSIGN_OR_RETURN(const Bindings bindings, ExtentsOf(slots, flags.dims));

  std::vector<Tensor> tensors;
  for (auto& [input, tensor] : slots) {
    if (tensor) {
      tensors.push_back(*std::move(tensor));
    } else if (input->constant) {
      tensors.push_back(*input->constant);
    } else if (flags.random) {
      FW_ASSIGN_OR_RETURN(Tensor noise, RandomInput(*input, bindings, tensors.size()));
      tensors.push_back(std::move(noise));
    } else {
      return UsageError(absl::StrCat("input '", input->name, "' (", ToString(input->type),
                                     ") needs a .npy file, or --random"));
    }
  }
  return tensors;
}

}  // namespace fusewell::cli
