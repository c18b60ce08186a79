#include "fusion_rules/fit.h"

#include <algorithm>

#include "absl/algorithm/container.h"

namespace fusewell {
namespace {

class Fitter {
 public:
  Fitter(const Site& site, const Pattern& pattern, const Match& match)
      : site_(site),
        host_(site.flow.host()),
        graph_(site.region.graph()),
        pattern_(pattern),
        rule_(pattern.rule),
        match_(match) {}

  OrRefusal<Fit> Run() {
    if (!match_.same_policy)
      return Refuse("gives other results on infinite or very negative input");
    const auto root = std::ranges::find(site_.ports, match_.root(), &Port::id);
    if (root == site_.ports.end()) return Refuse("computes only a part of it");
    root_ = *root;
    upstream_ = Behind({root_}, {});
    // The earliest view or cast of the subject first: it leaves the fewest nodes.
    OrRefusal<Fit> fit = Refuse("computes only a part of it");
    for (const Port& subject : Aliases(match_.operands[0].value)) {
      fit = FitSubject(subject);
      if (fit) break;
    }
    return fit;
  }

 private:
  DType TypeOf(ValueId id) const { return graph_[id].type.dtype; }
  int ProducerOf(int value) const { return site_.flow.imported().values[value].producer; }
  bool IsFreeMember(int node) const {
    return absl::c_linear_search(site_.nodes, node) && site_.flow.IsFree(node);
  }
  static bool Holds(const std::vector<Port>& ports, int value) {
    return std::ranges::count(ports, value, &Port::value) > 0;
  }

  // The free members that compute `results` from `operands`, in order.
  std::vector<int> Behind(const std::vector<Port>& results,
                          const std::vector<Port>& operands) const {
    std::vector<int> nodes;
    const auto need = [&](int value) {
      if (value == kAbsent || Holds(operands, value)) return;
      const int node = ProducerOf(value);
      if (IsFreeMember(node) && !absl::c_linear_search(nodes, node)) nodes.push_back(node);
    };
    for (const Port& result : results) need(result.value);
    for (size_t i = 0; i < nodes.size(); ++i) {  // NOLINT(*-loop-convert): it grows.
      std::ranges::for_each(site_.flow.imported().nodes[nodes[i]].inputs, need);
    }
    site_.flow.Sort(nodes);
    return nodes;
  }

  // The host values on the way to the root that hold the numbers of `original`.
  std::vector<Port> Aliases(ValueId original) const {
    std::vector<Port> aliases;
    std::ranges::copy_if(site_.ports, std::back_inserter(aliases), [&](const Port& port) {
      return site_.region.Original(port.id) == original &&
             std::ranges::any_of(upstream_, [&](int node) {
               return absl::c_linear_search(site_.flow.imported().nodes[node].inputs, port.value);
             });
    });
    return aliases;
  }

  std::optional<Refusal> CheckTypes(DType dtype) const {
    if (!rule_.dtypes.empty() && !absl::c_linear_search(rule_.dtypes, dtype)) {
      return Refuse("does not take ", NameOf(dtype));
    }
    for (const ValueId id : match_.cone.values) {
      if (site_.region.Original(id) == match_.operands[0].value || TypeOf(id) == dtype) continue;
      if (IsFloat(TypeOf(id)) && !(rule_.widens && TypeOf(id) == DType::kF32)) {
        return Refuse("computes in one type, and the graph in several");
      }
    }
    return std::nullopt;
  }

  OrRefusal<Fit> FitSubject(const Port& subject) const {
    const DType dtype = TypeOf(subject.id);
    if (std::optional<Refusal> refusal = CheckTypes(dtype)) return *std::move(refusal);
    const auto reduction = std::ranges::find_if(match_.cone.values, [&](ValueId id) {
      return KindOf(graph_[id].op) == OpKind::kReduce && site_.region.ReducesRow(id);
    });
    if ((reduction != match_.cone.values.end()) != pattern_.reduces) {
      return Refuse("computes only a part of it");
    }
    if (site_.region.guessed() && !site_.region.HoldsAtAnyRank(match_.cone.values)) {
      return Refuse("needs to know the rank of its input");
    }
    OrRefusal<Layout> layout =
        Layout::Of(site_.region, subject.id, rule_.axes, pattern_.reduces ? *reduction : -1);
    if (!layout) return layout.refusal();
    Fit fit{.layout = *std::move(layout), .dtype = dtype, .operands = {subject}};

    const bool may_drop_axes = std::ranges::any_of(rule_.attributes, [](const auto& attribute) {
      const auto* text = std::get_if<std::string>(&attribute.second);
      return text != nullptr && text->starts_with("$keepdims");
    });
    fit.keep =
        !may_drop_axes || !pattern_.statistics[0] || fit.layout.FitsStatistic(root_.id, true);
    if (!FitsOutput(fit, 0, root_.id)) return Refuse("gives its result another shape or type");
    for (size_t i = 1; i < rule_.operands.size(); ++i) {
      OrRefusal<Port> port = FitOperand(fit, rule_.operands[i], match_.operands[i]);
      if (!port) return port.refusal();
      fit.operands.push_back(*port);
    }
    if (std::optional<Refusal> refusal = TakeNodes(fit)) return *std::move(refusal);
    return fit;
  }

  bool FitsOutput(const Fit& fit, size_t index, ValueId id) const {
    const DType own = pattern_.graph[pattern_.graph.outputs()[index]].type.dtype;
    const DType dtype =
        ParseOutput(rule_.outputs[index]).second.value_or(IsFloat(own) ? fit.dtype : own);
    return TypeOf(id) == dtype &&
           (pattern_.statistics[index] ? fit.layout.FitsStatistic(id, fit.keep)
                                       : fit.layout.Fits(id, Role::kFull));
  }

  OrRefusal<Port> FitOperand(const Fit& fit, const Operand& operand, const Binding& binding) const {
    const DType dtype = operand.dtype.value_or(fit.dtype);
    const Shape wanted = fit.layout.ShapeOf(operand.role);
    if (binding.value < 0) {
      if (!StaticDims(wanted) || operand.role == Role::kFull) {
        return Refuse("needs a tensor for '", operand.name, "', whose size is not known");
      }
      const double held = RoundTo(dtype, binding.number);
      if (absl::c_linear_search(rule_.inputs, operand.name) && held != binding.number &&
          !IsOne(held / binding.number)) {
        return Refuse("would round '", operand.name, "' to ", NameOf(dtype));
      }
      return Port();
    }
    std::optional<Port> reshaped;
    for (const Port& port : Aliases(binding.value)) {
      const bool has_rank = site_.body.graph[port.id].type.shape.has_value();
      if (TypeOf(port.id) != dtype || !has_rank || !fit.layout.Fits(port.id, operand.role))
        continue;
      if (operand.role == Role::kBroadcast || graph_[port.id].type.shape == wanted) return port;
      if (!reshaped && (StaticDims(wanted) || wanted.size() == 1)) reshaped = port;
    }
    if (reshaped) return *reshaped;
    return Refuse("takes no '", operand.name, "' of that shape and type");
  }

  std::optional<Refusal> TakeNodes(Fit& fit) const {
    fit.outputs = {root_};
    fit.nodes = Behind(fit.outputs, fit.operands);
    for (size_t i = 1; i < rule_.outputs.size(); ++i) {
      const auto wanted = std::ranges::find_if(site_.ports, [&](const Port& port) {
        return absl::c_linear_search(match_.outputs[i], port.id) &&
               IsFreeMember(ProducerOf(port.value)) && !Holds(fit.operands, port.value) &&
               !Holds(fit.outputs, port.value) && FitsOutput(fit, i, port.id) &&
               site_.flow.IsReadOutside(port.value, fit.nodes);
      });
      fit.outputs.push_back(wanted == site_.ports.end() ? Port() : *wanted);
      fit.nodes = Behind(fit.outputs, fit.operands);
    }
    // A node that others still need stays, and the op does its work again. A reduction may not.
    for (size_t i = fit.nodes.size(); i-- > 0;) {
      const int node = fit.nodes[i];
      const std::vector<int>& results = host_.nodes[node].outputs;
      const auto needed = std::ranges::find_if(results, [&](int value) {
        return value != kAbsent && !Holds(fit.outputs, value) &&
               (Holds(fit.operands, value) || site_.flow.IsReadOutside(value, fit.nodes));
      });
      if (needed == results.end()) continue;
      const ValueId id = site_.body.ValueOf(site_.flow.imported(), *needed);
      const ImportedNode& info = site_.flow.imported().nodes[node];
      // Nor may a node with a control edge, which the op would not have.
      if (!info.removable ||
          (info.reduction >= 0 && absl::c_linear_search(match_.cone.values, id)) ||
          std::ranges::any_of(results,
                              [&](int v) { return v != kAbsent && Holds(fit.outputs, v); })) {
        return Refuse("does not give the values in between, which other nodes read");
      }
      fit.nodes.erase(fit.nodes.begin() + static_cast<ptrdiff_t>(i));
    }
    return std::nullopt;
  }

  const Site& site_;
  const HostGraph& host_;
  const Graph& graph_;
  const Pattern& pattern_;
  const Rule& rule_;
  const Match& match_;
  Port root_;
  std::vector<int> upstream_;  // The free members that the root depends on.
};

}  // namespace

OrRefusal<Fit> FitMatch(const Site& site, const Pattern& pattern, const Match& match) {
  return Fitter(site, pattern, match).Run();
}

}  // namespace fusewell
