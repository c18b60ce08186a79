// A small host for testing the pass. Its graphs are written in the text form, with static shapes,
// and each primitive becomes a node. Four words may stand before a statement:
//
//   weight g: f32[72]                    a constant with random contents
//   whole y = softmax(x, axes=[-1])      one node that expands to all of the statement
//   opaque y = exp(x)                    one node whose meaning the pass cannot see
//   pinned y = exp(x)                    one node that the host does not let go
//
// After the statement `row 1`, a reduction that names no axes runs over axis 1.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "fusion_rules/pass.h"
#include "graph/graph.h"

namespace fusewell::test {

// What the host tells the pass of an input's shape.
using Blur = std::function<std::optional<Shape>(const Ints&)>;
std::optional<Shape> Static(const Ints& dims);
std::optional<Shape> Symbolic(const Ints& dims);  // Equal extents share a symbol; 1 stays.
std::optional<Shape> RankOnly(const Ints& dims);
std::optional<Shape> NoRank(const Ints& dims);

struct Source {
  Graph meaning;
  HostGraph host;
};
Source ReadSource(std::string_view text, const Blur& blur = Static);

// `text`, reducing the last axis, with whichever of these it uses and does not define:
//
//   x, r: f32[2, 5, 24]    h: f16[2, 5, 24]    mask: bool[2, 1, 24]    weights g, b: f32[24]
//   m = mean(x)            d = x - m           v = mean(d^2)           q = mean(x^2)
//   M = max(x)             e = exp(x - M)      eps = 1e-5
std::string Short(std::string_view text);

const Dialect& TestDialect();

// A graph before and after the pass. The constructor throws if the pass fails, if its patch does
// not apply, or if its report loses a reduction.
class Fusion {
 public:
  explicit Fusion(std::string_view text, const PassOptions& options = {}, const Blur& blur = Static)
      : Fusion(ReadSource(text, blur), options) {}
  Fusion(Source source, const PassOptions& options);

  const Report& report() const { return report_; }
  const HostGraph& fused() const { return fused_; }
  // The op of each node of the fused graph, sorted. Work on constants alone does not count.
  std::vector<std::string> Nodes() const;
  // The meaning of each fused group, sorted.
  std::vector<std::string> Meanings() const;
  // Each reason for which a reduction was left, one per line.
  std::string Reasons() const;
  // Every node and attribute of the fused graph, and the report.
  std::string ToString() const;

  std::vector<Tensor> Run(const std::vector<Tensor>& inputs) const;
  // Empty if the fused graph keeps the original's bound on ordinary and hard inputs.
  std::string Differences() const;

 private:
  Source source_;
  HostGraph fused_;
  Report report_;
};

}  // namespace fusewell::test
