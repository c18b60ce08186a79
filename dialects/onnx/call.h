// One ONNX node, as the formula of its op reads it.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "fusion_rules/dialect.h"

namespace fusewell::onnx_ops {

// After a refusal the builder does nothing more, so a formula needs no checks of its own. A Call
// notes what the formula reads: a node that holds anything else means something unknown.
class Call {
 public:
  Call(const HostGraph& graph, const HostNode& node, Operands operands, Builder& builder)
      : graph_(graph), node_(node), operands_(operands), builder_(builder) {}

  int64_t opset() const { return graph_.opset; }
  bool extents_may_be_stale() const { return graph_.extents_may_be_stale; }
  Builder& builder() const { return builder_; }

  size_t input_count() const { return operands_.size(); }
  Val operator[](size_t index);  // A required input.
  std::optional<Val> Optional(size_t index);
  // As Val::ints, but only numbers that hold whenever the model runs.
  std::optional<Ints> CertainInts(Val value) const;
  // The numbers in an input that must be known now. Nothing if the input is absent.
  std::optional<Ints> KnownInts(size_t index, std::string_view what);
  // Whether an input is absent or no caller can change it.
  bool IsFixed(size_t index);
  // The "axes" attribute before opset `input_since`, and the second input from then on.
  std::optional<Ints> Axes(int64_t input_since);

  // Null if the node leaves the attribute out.
  template <typename T>
  const T* Find(std::string_view name) {
    const Attribute* attribute = Use(name);
    if (attribute == nullptr) return nullptr;
    const T* value = std::get_if<T>(attribute);
    if (value == nullptr) Refuse("its attribute ", name, " has the wrong type");
    return value;
  }
  template <typename T>
  T Get(std::string_view name, const T& absent) {
    const T* value = Find<T>(name);
    return value ? *value : absent;
  }
  int64_t Int(std::string_view name, int64_t absent) { return Get(name, absent); }
  bool Flag(std::string_view name, bool absent);
  double Float(std::string_view name, float absent) { return Get<double>(name, absent); }
  // For an attribute that cannot change the result.
  void Ignore(std::string_view name) { Use(name); }

  size_t output_count() const { return node_.outputs.size(); }
  bool HasOutput(size_t index) const;
  bool IsOutputRead(size_t index) const;  // Searches the whole graph.
  // Gives an output after the first, which the formula returns.
  void SetOutput(size_t index, Val value);

  template <typename... Parts>
  Val Refuse(const Parts&... parts) {
    return Stop(fusewell::Refuse(parts...));
  }

  OrRefusal<std::vector<Val>> Finish(Val first_output);

 private:
  const Attribute* Use(std::string_view name);
  Val Stop(Refusal refusal);

  const HostGraph& graph_;
  const HostNode& node_;
  Operands operands_;
  Builder& builder_;
  size_t inputs_read_ = 0;
  absl::InlinedVector<const Attribute*, 4> attributes_read_;
  std::vector<std::optional<Val>> later_outputs_;
  std::optional<Refusal> refusal_;
};

}  // namespace fusewell::onnx_ops
