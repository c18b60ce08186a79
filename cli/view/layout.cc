#include "cli/view/layout.h"

#include <graphviz/gvc.h>

#include <memory>
#include <string>

#include "absl/cleanup/cleanup.h"
#include "graph/status.h"

extern "C" gvplugin_library_t gvplugin_dot_layout_LTX_library;  // NOLINT(*-identifier-naming)

namespace fusewell::cli {
namespace {

constexpr double kPixelsPerInch = 72;

GVC_t* Context() {
  static const lt_symlist_t plugins[] = {
      {"gvplugin_dot_layout_LTX_library", &gvplugin_dot_layout_LTX_library}, {}};
  static const std::unique_ptr<GVC_t, decltype(&gvFreeContext)> context(
      gvContextPlugins(plugins, /*demand_loading=*/0), &gvFreeContext);
  return context.get();
}

void Set(void* object, std::string name, const std::string& value) {
  agsafeset(object, name.data(), value.c_str(), "");
}

std::string Inches(double pixels) { return absl::StrCat(pixels / kPixelsPerInch); }

}  // namespace

Layout LayOut(const Diagram& diagram, const std::vector<Point>& sizes) {
  GVC_t* context = Context();
  Agraph_t* graph = agopen(nullptr, Agdirected, nullptr);
  const absl::Cleanup close = [&] {
    gvFreeLayout(context, graph);
    agclose(graph);
  };
  Set(graph, "rankdir", diagram.sideways ? "LR" : "TB");
  Set(graph, "ranksep", Inches(diagram.sideways ? 44 : 16));
  Set(graph, "nodesep", Inches(diagram.sideways ? 6 : 14));
  std::vector<Agnode_t*> nodes;
  for (const Point& size : sizes) {
    Agnode_t* node = nodes.emplace_back(agnode(graph, nullptr, 1));
    Set(node, "shape", "box");
    Set(node, "label", "");
    Set(node, "fixedsize", "true");
    Set(node, "width", Inches(size.x));
    Set(node, "height", Inches(size.y));
  }
  std::vector<Agedge_t*> lines;
  for (const auto& [from, to] : diagram.edges) {
    Set(lines.emplace_back(agedge(graph, nodes[from], nodes[to], nullptr, 1)), "dir", "none");
  }
  FW_ASSERT(gvLayout(context, graph, "dot") == 0);

  const boxf bounds = GD_bb(graph);
  const auto from_top = [&](pointf p) { return Point{p.x - bounds.LL.x, bounds.UR.y - p.y}; };
  Layout layout{{bounds.UR.x - bounds.LL.x, bounds.UR.y - bounds.LL.y}};
  for (Agnode_t* node : nodes) layout.centres.push_back(from_top(ND_coord(node)));
  for (Agedge_t* line : lines) {
    std::vector<Point>& curve = layout.curves.emplace_back();
    if (ED_spl(line) == nullptr) {  // Routing failed: a straight line will do.
      const Point start = from_top(ND_coord(agtail(line)));
      const Point end = from_top(ND_coord(aghead(line)));
      curve = {start, start, end, end};
      continue;
    }
    const bezier& spline = ED_spl(line)->list[0];
    for (size_t i = 0; i < spline.size; ++i) curve.push_back(from_top(spline.list[i]));
  }
  return layout;
}

}  // namespace fusewell::cli
