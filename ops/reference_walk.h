// The walk over a graph that the reference interpreter and the error bound share. It moves
// elements; an `Arithmetic` says what they are and computes with them:
//
//   using Element = ...;
//   Element Load(const Tensor& tensor, int64_t index);
//   Element FromInt(int64_t value);
//   int64_t ToInt(Element element);
//   Element Map(const Step& step, Element a, Element b, Element c);
//   Element Reduce(const Step& step, absl::Span<const Element> row);
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graph/graph.h"
#include "graph/status.h"

namespace fusewell::reference {

// What arithmetic needs to know of a node.
struct Step {
  Op op;
  DType result;
  std::array<DType, 3> operands = {};
  bool same_operands = false;  // As in x * x.
  bool reads_logarithm = false;
};

// An elementwise primitive of one or two operands, in float64. A bool is 0 or 1.
double Evaluate(Op op, double a, double b);
// Whether a cast can change a value.
bool CastRounds(DType from, DType to);

// Reads a dense tensor in another order: `dims` in row-major order, `strides` elements apart.
struct Path {
  Ints dims;
  Ints strides;
};
Path BroadcastPath(const Ints& from, const Ints& to);
Path TransposePath(const Ints& from, const Ints& order);
// One row of a reduction over `axes` after another.
Path RowPath(const Ints& from, const Ints& axes);
int64_t CountOf(const Ints& dims);

class Cursor {
 public:
  explicit Cursor(Path path) : path_(std::move(path)), index_(path_.dims.size()) {}

  // The offset of the next element.
  int64_t Next() {
    const int64_t current = offset_;
    for (size_t axis = index_.size(); axis-- > 0;) {
      offset_ += path_.strides[axis];
      if (++index_[axis] < path_.dims[axis]) break;
      offset_ -= path_.strides[axis] * path_.dims[axis];
      index_[axis] = 0;
    }
    return current;
  }

 private:
  Path path_;
  Ints index_;
  int64_t offset_ = 0;
};

template <typename Element>
struct Array {
  DType dtype = DType::kOther;
  Ints dims;
  std::vector<Element> elements;
};

// The dimensions of every value of `graph`. Fails unless `inputs` fit it.
absl::StatusOr<std::vector<Ints>> InferDims(const Graph& graph, absl::Span<const Tensor> inputs);

template <typename Arithmetic>
class Walk {
 public:
  using Element = typename Arithmetic::Element;
  using Elements = std::vector<Element>;

  Walk(const Graph& graph, Arithmetic arithmetic) : graph_(graph), arithmetic_(arithmetic) {}

  absl::StatusOr<std::vector<Array<Element>>> Run(absl::Span<const Tensor> inputs) {
    FW_ASSIGN_OR_RETURN(dims_, InferDims(graph_, inputs));
    std::vector<int> readers(graph_.size());
    for (ValueId id = 0; id < graph_.size(); ++id) {
      for (ValueId arg : graph_[id].args) ++readers[arg];
    }
    for (ValueId id : graph_.outputs()) ++readers[id];

    values_.assign(graph_.size(), {});
    for (size_t i = 0; i < inputs.size(); ++i) values_[graph_.inputs()[i]] = Load(inputs[i]);
    for (ValueId id = 0; id < graph_.size(); ++id) {
      if (graph_[id].op == Op::kInput) continue;
      FW_ASSIGN_OR_RETURN(values_[id], Compute(graph_[id], dims_[id]));
      FW_ASSERT(std::ssize(values_[id]) == CountOf(dims_[id]));
      for (ValueId arg : graph_[id].args) {
        if (--readers[arg] == 0) values_[arg] = Elements();
      }
    }
    std::vector<Array<Element>> outputs;
    for (ValueId id : graph_.outputs()) {
      outputs.push_back({graph_[id].type.dtype, dims_[id], values_[id]});
    }
    return outputs;
  }

 private:
  absl::StatusOr<Elements> Compute(const Node& node, const Ints& dims) {
    if (node.op == Op::kConstant) return Load(*node.constant);
    if (KindOf(node.op) == OpKind::kElementwise) return Map(node, dims);
    if (KindOf(node.op) == OpKind::kReduce) return Reduce(node, dims);
    if (KindOf(node.op) == OpKind::kShape) return ShapeArithmetic(node, dims);
    const ValueId x = node.args[0];
    if (node.op == Op::kBroadcast) return Read(x, BroadcastPath(dims_[x], dims));
    if (node.op == Op::kTranspose) return Read(x, TransposePath(dims_[x], node.axes));
    return values_[x];
  }

  Elements Load(const Tensor& tensor) {
    Elements result(tensor.size());
    for (int64_t i = 0; i < tensor.size(); ++i) result[i] = arithmetic_.Load(tensor, i);
    return result;
  }

  Elements Read(ValueId x, const Path& path) {
    Elements result(CountOf(path.dims));
    Cursor cursor(path);
    for (Element& element : result) element = values_[x][cursor.Next()];
    return result;
  }

  Step StepOf(const Node& node) const {
    Step step{node.op, node.type.dtype};
    for (size_t i = 0; i < node.args.size(); ++i) {
      step.operands[i] = graph_[node.args[i]].type.dtype;
      const Node* source = &graph_[node.args[i]];
      while (KindOf(source->op) == OpKind::kView) source = &graph_[source->args[0]];
      step.reads_logarithm |= source->op == Op::kLog;
    }
    step.same_operands = node.args.size() == 2 && node.args[0] == node.args[1];
    return step;
  }

  Elements Map(const Node& node, const Ints& dims) {
    const Step step = StepOf(node);
    std::array<Elements, 3> enlarged;
    std::array<const Element*, 3> operands = {};
    for (size_t i = 0; i < operands.size(); ++i) {
      if (i >= node.args.size()) {
        operands[i] = operands[0];
      } else if (const ValueId x = node.args[i]; dims_[x] == dims) {
        operands[i] = values_[x].data();
      } else {
        enlarged[i] = Read(x, BroadcastPath(dims_[x], dims));
        operands[i] = enlarged[i].data();
      }
    }
    Elements result(CountOf(dims));
    for (size_t i = 0; i < result.size(); ++i) {
      result[i] = arithmetic_.Map(step, operands[0][i], operands[1][i], operands[2][i]);
    }
    return result;
  }

  Elements Reduce(const Node& node, const Ints& dims) {
    const Step step = StepOf(node);
    const Elements rows = Read(node.args[0], RowPath(dims_[node.args[0]], node.axes));
    Elements result(CountOf(dims));
    for (size_t i = 0; i < result.size(); ++i) {
      const size_t length = rows.size() / result.size();
      result[i] = arithmetic_.Reduce(step, absl::MakeConstSpan(rows).subspan(i * length, length));
    }
    return result;
  }

  absl::StatusOr<Elements> ShapeArithmetic(const Node& node, const Ints& dims) {
    const Elements& v = values_[node.args[0]];
    const int64_t size = std::ssize(v);
    const auto from_front = [&](int64_t index) { return index < 0 ? index + size : index; };
    Elements result;
    if (node.op == Op::kShape) {
      for (int64_t dim : dims_[node.args[0]]) result.push_back(arithmetic_.FromInt(dim));
    } else if (node.op == Op::kSlice) {
      const auto first = v.begin() + std::clamp<int64_t>(from_front(node.axes[0]), 0, size);
      result.assign(first, first + CountOf(dims));
    } else if (node.op == Op::kGather) {
      for (const Element& element : values_[node.args[1]]) {
        const int64_t index = from_front(arithmetic_.ToInt(element));
        if (index < 0 || index >= size) return Invalid("an index of gather is out of range");
        result.push_back(v[index]);
      }
    } else if (node.op == Op::kConcat) {
      for (ValueId part : node.args) {
        result.insert(result.end(), values_[part].begin(), values_[part].end());
      }
    } else {
      const DType dtype = node.type.dtype;
      Element product = arithmetic_.FromInt(1);
      for (const Element& factor : v) {
        product = arithmetic_.Map({Op::kMul, dtype, {dtype, dtype}}, product, factor, factor);
      }
      result.push_back(product);
    }
    return result;
  }

  const Graph& graph_;
  Arithmetic arithmetic_;
  std::vector<Ints> dims_;
  std::vector<Elements> values_;
};

}  // namespace fusewell::reference
