#include "cli/view/diagram.h"

#include <map>
#include <set>

#include "absl/strings/str_join.h"
#include "cli/text.h"

namespace fusewell::cli {
namespace {

using Kind = Diagram::Kind;

// A longer region is drawn with its middle folded into one box, and further operands are left out.
constexpr int kMaxNodes = 40;
constexpr size_t kMaxBoxes = 100;
constexpr size_t kMaxDimLength = 5;
constexpr int64_t kMaxElementsShown = 4;

std::string ElementsOf(const Tensor& tensor) {
  const std::string text = ElementsText(tensor);
  return tensor.dims().empty() ? text : absl::StrCat("[", text, "]");
}

// A long dimension would widen every box. The tooltip and the formula have it.
std::string ShortType(const Type& type) {
  if (!type.shape) return ToString(type);
  const auto append = [](std::string* out, const Expr& dim) {
    const std::string text = dim.ToString();
    *out += dim.constant() || text.size() <= kMaxDimLength ? text : "?";
  };
  return absl::StrCat(NameOf(type.dtype), "[", absl::StrJoin(*type.shape, ", ", append), "]");
}

class Drawer {
 public:
  Drawer(const HostGraph& graph, const Patch& patch) : graph_(graph), patch_(patch) {}

  int AddBox(Diagram::Box box) {
    diagram_.boxes.push_back(std::move(box));
    return static_cast<int>(diagram_.boxes.size()) - 1;
  }

  // Shows `node` as `box`, which may stand for several.
  void Connect(const HostNode& node, int box) {
    for (const int value : node.inputs) {
      if (value == kAbsent) continue;
      if (const auto source = sources_.find(value); source != sources_.end()) {
        AddEdge(source->second, box);
      } else if (diagram_.boxes.size() < kMaxBoxes) {
        const int operand = AddBox(BoxOf(value));
        // A small constant is drawn again beside each reader, which saves long edges.
        if (diagram_.boxes[operand].kind == Kind::kValue) sources_[value] = operand;
        AddEdge(operand, box);
      }
    }
    for (const int value : node.outputs) {
      if (value != kAbsent) sources_[value] = box;
    }
  }

  // Adds a box for each of `results` that a node here has made.
  Diagram Finish(const std::vector<int>& results) && {
    for (const int value : results) {
      const auto source = sources_.find(value);
      if (source != sources_.end()) AddEdge(source->second, AddBox(BoxOf(value)));
    }
    return std::move(diagram_);
  }

 private:
  void AddEdge(int from, int to) {
    if (from != to && edges_.insert({from, to}).second) diagram_.edges.push_back({from, to});
  }

  Diagram::Box BoxOf(int index) const {
    const int added = index - static_cast<int>(graph_.values.size());
    const HostValue& value = added < 0 ? graph_.values[index] : patch_.new_values[added];
    const bool is_typed = value.type.dtype != DType::kOther;
    const std::string tooltip = absl::StrCat(value.name, " ", is_typed ? ToString(value.type) : "");
    if (value.is_constant && value.constant && value.constant->size() <= kMaxElementsShown) {
      return {Kind::kConstant, ElementsOf(*value.constant), "", tooltip};
    }
    return {Kind::kValue, value.name, is_typed ? ShortType(value.type) : "", tooltip};
  }

  const HostGraph& graph_;
  const Patch& patch_;
  Diagram diagram_;
  std::map<int, int> sources_;  // The box that each value comes from.
  std::set<Diagram::Edge> edges_;
};

}  // namespace

BeforeAndAfter DiagramsOf(const Dialect& dialect, const HostGraph& graph, const Patch& patch,
                          const Replacement& replacement) {
  Drawer before(graph, patch);
  const int count = static_cast<int>(replacement.nodes.size());
  const int folded = count - kMaxNodes + 1;
  int box = 0;
  for (int i = 0; i < count; ++i) {
    const HostNode& node = graph.nodes[replacement.nodes[i]];
    if (folded < 2 || i < kMaxNodes / 2 || i >= kMaxNodes / 2 + folded) {
      const Kind kind = dialect.Reduces(node) ? Kind::kReduction : Kind::kOp;
      box = before.AddBox({kind, node.op, "", node.name});
    } else if (i == kMaxNodes / 2) {
      box = before.AddBox({Kind::kOp, Counted(folded, "more node")});
    }
    before.Connect(node, box);
  }

  Drawer after(graph, patch);
  std::vector<int> results;
  for (const HostNode& node : replacement.emitted) {
    after.Connect(node, after.AddBox({Kind::kFused, node.op, "", node.name}));
    for (const int value : node.outputs) {
      if (value != kAbsent && value < std::ssize(graph.values)) results.push_back(value);
    }
  }
  BeforeAndAfter diagrams{std::move(before).Finish(results), std::move(after).Finish(results)};
  diagrams.after.sideways = true;
  return diagrams;
}

}  // namespace fusewell::cli
