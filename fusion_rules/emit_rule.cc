#include "fusion_rules/emit_rule.h"

#include <algorithm>

namespace fusewell {
namespace {

// A weight of ones or zeros beyond this size would cost more than its op saves.
constexpr int64_t kMaxFilledElements = int64_t{1} << 24;

class Emitter {
 public:
  Emitter(const Site& site, const Pattern& pattern, const Match& match, const Fit& fit,
          const Dialect& dialect)
      : site_(site),
        pattern_(pattern),
        rule_(pattern.rule),
        match_(match),
        fit_(fit),
        dialect_(dialect) {}

  OrRefusal<Emission> Run() && {
    result_.graph.opset = site_.flow.host().opset;
    result_.operands.assign(rule_.operands.size(), kAbsent);
    HostNode node{.op = rule_.op, .domain = rule_.domain};
    for (const std::string& name : rule_.inputs) {
      const OrRefusal<int> input = Input(name);
      if (!input) return input.refusal();
      node.inputs.push_back(*input);
    }
    for (size_t i = 0; i < rule_.outputs.size(); ++i) node.outputs.push_back(Output(i));
    for (const auto& [name, value] : rule_.attributes) node.attributes[name] = Substitute(value);
    if (rule_.guard) {
      const Type& subject = site_.body.graph[fit_.operands[0].id].type;
      if (std::optional<Refusal> refusal = rule_.guard(subject, node.attributes)) {
        return Refuse("cannot be used: ", refusal->reason);
      }
    }
    result_.graph.nodes.push_back(std::move(node));
    return std::move(result_);
  }

 private:
  int Add(HostValue value, Port port = {}) {
    result_.graph.values.push_back(std::move(value));
    result_.ports.push_back(port);
    return static_cast<int>(result_.ports.size()) - 1;
  }
  int AddPort(const Port& port) { return Add(site_.flow.host().values[port.value], port); }
  int AddConstant(std::string name, Tensor tensor) {
    return Add({.name = std::move(name),
                .type = tensor.type(),
                .is_constant = true,
                .constant = std::make_shared<const Tensor>(std::move(tensor))});
  }

  size_t IndexOf(std::string_view operand) const {
    return std::ranges::find(rule_.operands, operand, &Operand::name) - rule_.operands.begin();
  }

  OrRefusal<int> Input(const std::string& name) {
    if (name == "$axes") return AddConstant("axes", Tensor::OfInts(fit_.layout.axes()));
    if (name == "$row_shape") {
      const std::optional<Ints> dims = StaticDims(fit_.layout.ShapeOf(Role::kAlongRow));
      if (!dims) return Refuse("needs to know the length of the row");
      return AddConstant("row_shape", Tensor::OfInts(*dims));
    }
    const size_t index = IndexOf(name);
    const Operand& operand = rule_.operands[index];
    const Port& port = fit_.operands[index];
    const Type wanted = {operand.dtype.value_or(fit_.dtype), fit_.layout.ShapeOf(operand.role)};
    const std::optional<Ints> dims = StaticDims(fit_.layout.ShapeOf(operand.role));
    int& value = result_.operands[index];
    if (port.value == kAbsent) {
      if (!dims ||
          ByteSize(DType::kBool, *dims).value_or(kMaxFilledElements) >= kMaxFilledElements) {
        return Refuse("would need a very large constant for '", name, "'");
      }
      return value = AddConstant(name,
                                 Tensor::Of(wanted.dtype, *dims, {match_.operands[index].number}));
    }
    value = AddPort(port);
    if (operand.role == Role::kBroadcast || site_.region.graph()[port.id].type == wanted) {
      return value;
    }
    const int shape = AddConstant(name + "_shape", Tensor::OfInts(dims.value_or(Ints{-1})));
    const int reshaped = Add({.name = name, .type = wanted});
    result_.graph.nodes.push_back(
        {.op = dialect_.ReshapeOp(), .inputs = {value, shape}, .outputs = {reshaped}});
    return value = reshaped;
  }

  int Output(size_t index) {
    if (fit_.outputs[index].value != kAbsent) {
      const int value = AddPort(fit_.outputs[index]);
      result_.graph.values[value].is_output = true;
      return value;
    }
    const auto [name, dtype] = ParseOutput(rule_.outputs[index]);
    Type type = {dtype.value_or(fit_.dtype)};
    if (!site_.region.guessed()) {
      type.shape = pattern_.statistics[index] ? fit_.layout.ShapeOfStatistic(fit_.keep)
                                              : fit_.layout.ShapeOf(Role::kFull);
    }
    return Add({.name = std::string(name), .type = std::move(type)});
  }

  Attribute Substitute(const Attribute& value) const {
    const auto* text = std::get_if<std::string>(&value);
    if (text == nullptr || !text->starts_with('$')) return value;
    const Ints axes = fit_.layout.axes();
    if (const size_t index = IndexOf(text->substr(1)); index < rule_.operands.size()) {
      return match_.operands[index].number;
    }
    if (*text == "$axis") return axes.empty() ? int64_t{-1} : axes[0];
    if (*text == "$axes") return axes;
    if (*text == "$keepdims") return int64_t{fit_.keep};
    if (*text == "$keepdims_bool") return fit_.keep;
    return fit_.layout.groups();
  }

  const Site& site_;
  const Pattern& pattern_;
  const Rule& rule_;
  const Match& match_;
  const Fit& fit_;
  const Dialect& dialect_;
  Emission result_;
};

}  // namespace

OrRefusal<Emission> EmitRule(const Site& site, const Pattern& pattern, const Match& match,
                             const Fit& fit, const Dialect& dialect) {
  return Emitter(site, pattern, match, fit, dialect).Run();
}

}  // namespace fusewell
