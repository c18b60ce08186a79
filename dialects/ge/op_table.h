// GE's ops: their prototypes, and what they mean as primitives.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fusion_rules/dialect.h"

namespace fusewell {

struct GeAttribute {
  std::string_view name;
  Attribute fallback;  // The prototype's default. Of a required attribute only the type counts.
  bool required = false;
};

class GeCall;
using Vals = std::vector<Val>;

struct GeOp {
  std::string_view type;
  size_t arity;  // The inputs that must be connected. Optional or dynamic ones may follow.
  std::vector<GeAttribute> attributes;  // In the prototype's order.
  Vals (*expand)(GeCall&);

  // For the ops that the pass emits: the ports' names. Inputs past `arity` are optional.
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  // A bool attribute without which the op does not write its last output.
  std::string_view last_output_switch;
};

// One node, as its op's `expand` sees it. The required inputs are there, and every attribute of the
// prototype has a value of the right type.
class GeCall {
 public:
  GeCall(Operands operands, Attributes attributes, Builder& builder)
      : operands_(operands), attributes_(std::move(attributes)), builder_(builder) {}

  Builder& builder() const { return builder_; }
  size_t size() const { return operands_.size(); }
  bool Has(size_t input) const { return input < size() && operands_[input].has_value(); }
  Val operator[](size_t input);
  // The elements of an input that must be known while compiling, such as axes.
  Ints Known(size_t input, std::string_view what);

  int64_t Int(std::string_view name) const { return Get<int64_t>(name); }
  double Real(std::string_view name) const { return Get<double>(name); }
  bool Flag(std::string_view name) const { return Get<bool>(name); }
  const Ints& List(std::string_view name) const { return Get<Ints>(name); }
  const std::string& Text(std::string_view name) const { return Get<std::string>(name); }

  // Makes the node opaque. Expansion may carry on: the first reason counts, and nothing is added.
  Val Decline(Refusal refusal);
  const std::optional<Refusal>& refusal() const { return refusal_; }

 private:
  template <typename T>
  const T& Get(std::string_view name) const {
    const auto found = attributes_.find(name);
    FW_ASSERT(found != attributes_.end());
    return std::get<T>(found->second);
  }

  Operands operands_;
  Attributes attributes_;
  Builder& builder_;
  std::optional<Refusal> refusal_;
};

// The table, by family.
std::vector<GeOp> GeElementwiseOps();
std::vector<GeOp> GeShapeOps();
std::vector<GeOp> GeReductionOps();

const GeOp* FindGeOp(std::string_view type);
bool IsGeReduction(std::string_view type);

// The outputs of a node of this op, or why it is opaque.
OrRefusal<Vals> ExpandGeOp(const GeOp& op, const Attributes& attributes, Operands operands,
                           Builder& builder);

}  // namespace fusewell
