#include "dialects/ge/op_table.h"

#include <map>

namespace fusewell {
namespace {

struct Entry {
  GeOp op;
  bool reduces;
};

const Entry* Find(std::string_view type) {
  static const auto table = [] {
    std::map<std::string_view, Entry> entries;
    for (const auto family : {GeElementwiseOps, GeShapeOps, GeReductionOps}) {
      for (const GeOp& op : family()) entries.emplace(op.type, Entry{op, family == GeReductionOps});
    }
    return entries;
  }();
  const auto found = table.find(type);
  return found == table.end() ? nullptr : &found->second;
}

}  // namespace

Val GeCall::operator[](size_t input) {
  return Has(input) ? operands_[input].value_or(0)
                    : Decline(Refuse("its input ", input, " is not connected"));
}

Ints GeCall::Known(size_t input, std::string_view what) {
  std::optional<Ints> elements = (*this)[input].ints();
  if (!elements) Decline(Refuse("its ", what, " cannot be known until the graph runs"));
  return elements.value_or(Ints{});
}

Val GeCall::Decline(Refusal refusal) {
  const Val nothing = builder_.Fail(Invalid(refusal.reason));
  if (!refusal_) refusal_ = std::move(refusal);
  return nothing;
}

const GeOp* FindGeOp(std::string_view type) {
  const Entry* entry = Find(type);
  return entry != nullptr ? &entry->op : nullptr;
}

bool IsGeReduction(std::string_view type) {
  const Entry* entry = Find(type);
  return entry != nullptr ? entry->reduces : type.starts_with("Reduce") || type == "InstanceNorm";
}

OrRefusal<Vals> ExpandGeOp(const GeOp& op, const Attributes& attributes, Operands operands,
                           Builder& builder) {
  Attributes complete;
  for (const GeAttribute& wanted : op.attributes) {
    const auto found = attributes.find(wanted.name);
    if (found == attributes.end() && wanted.required) {
      return Refuse("it has no attribute ", wanted.name);
    }
    const Attribute& value = found == attributes.end() ? wanted.fallback : found->second;
    if (value.index() != wanted.fallback.index()) {
      return Refuse("its attribute ", wanted.name, " has the wrong type");
    }
    complete.emplace(wanted.name, value);
  }
  GeCall call(operands, std::move(complete), builder);
  for (size_t i = 0; i < op.arity; ++i) call[i];
  Vals results = call.refusal() ? Vals{} : op.expand(call);
  if (const std::optional<Refusal>& refusal = call.refusal()) return *refusal;
  return results;
}

}  // namespace fusewell
