#include "operator.h"

#include <algorithm>
#include <utility>

#include "library_form.h"

namespace fusewell::host {
namespace {

// A form with the shapes of one call.
struct Match {
  Form form;
  Bindings bindings;
  std::vector<Nest::Loop> loops;  // Empty while a dimension is unknown.
};

std::string ToString(const std::vector<Dims>& shapes) {
  std::string text;
  for (const Dims& shape : shapes) {
    text += text.empty() ? "[" : ", [";
    for (size_t i = 0; i < shape.size(); ++i)
      text += (i == 0 ? "" : ", ") + std::to_string(shape[i]);
    text += "]";
  }
  return text;
}

bool IsKnown(const Dims& shape) {
  return std::all_of(shape.begin(), shape.end(), [](int64_t dim) { return dim >= 0; });
}
bool IsKnown(const Call& call) {
  return std::all_of(call.shapes.begin(), call.shapes.end(),
                     [](const Dims& shape) { return IsKnown(shape); });
}

int64_t ValueOf(const Expr& expr, const Bindings& bindings) {
  return expr.Evaluate(bindings).value_or(kUnknownDim);
}

// An unknown dimension leaves its symbol unbound.
std::optional<Bindings> BindSymbols(const Form& form, const std::vector<Dims>& shapes) {
  Bindings bindings;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const std::vector<Expr>& pattern = form.ports[i].shape;
    if (pattern.size() != shapes[i].size()) return std::nullopt;
    for (size_t axis = 0; axis < pattern.size(); ++axis) {
      const std::optional<std::string> symbol = pattern[axis].symbol();
      if (symbol && shapes[i][axis] >= 0) bindings.emplace(*symbol, shapes[i][axis]);
    }
  }
  for (size_t i = 0; i < shapes.size(); ++i) {
    for (size_t axis = 0; axis < shapes[i].size(); ++axis) {
      const Expr& expected = form.ports[i].shape[axis];
      const int64_t dim = shapes[i][axis];
      const int64_t value = ValueOf(expected, bindings);
      const bool may_differ = !expected.constant() && (dim < 0 || value < 0);
      if (value != dim && !may_differ) return std::nullopt;
    }
  }
  return bindings;
}

// A loop is as long as the first dimension that it alone runs over and that is not broadcast.
std::vector<Nest::Loop> LoopsOf(const Form& form, const Bindings& bindings) {
  std::vector<Nest::Loop> loops;
  for (const Form::Loop& loop : form.loops) {
    const std::vector<int> alone = {static_cast<int>(loops.size())};
    int64_t extent = 1;
    for (const Form::Port& port : form.ports) {
      for (size_t axis = 0; axis < port.axes.size() && extent == 1; ++axis) {
        if (port.axes[axis] == alone) extent = ValueOf(port.shape[axis], bindings);
      }
    }
    loops.push_back({extent == 1 ? ValueOf(loop.extent, bindings) : extent, loop.reduced});
  }
  return loops;
}

Expr Product(const std::vector<int>& among, const std::vector<Nest::Loop>& loops) {
  Expr product = 1;
  for (const int loop : among) product = product * loops[loop].extent;
  return product;
}

Expr RowLength(const std::vector<Nest::Loop>& loops) {
  Expr length = 1;
  for (const Nest::Loop& loop : loops) length = length * (loop.reduced ? loop.extent : 1);
  return length;
}

// Whether running over the form's loops computes what its body does on these shapes.
bool Holds(const Form& form, size_t inputs, const Bindings& bindings) {
  const std::vector<Nest::Loop> loops = LoopsOf(form, bindings);
  for (const Nest::Loop& loop : loops) {
    if (loop.extent < 0) return false;
  }
  for (size_t i = 0; i < form.ports.size(); ++i) {
    const Form::Port& port = form.ports[i];
    for (size_t axis = 0; axis < port.axes.size(); ++axis) {
      const int64_t dim = ValueOf(port.shape[axis], bindings);
      if (Product(port.axes[axis], loops) != dim && (i >= inputs || dim != 1)) return false;
    }
  }
  return std::all_of(form.row_lengths.begin(), form.row_lengths.end(), [&](const Expr& length) {
    return RowLength(loops) == ValueOf(length, bindings);
  });
}

// Shapes spell a broadcast as max(), which is wrong for 0 and 1 and right for 2 and 1.
Bindings WithoutEmpty(Bindings bindings) {
  for (auto& binding : bindings) binding.second = binding.second == 0 ? 2 : binding.second;
  return bindings;
}

std::optional<Match> MatchCall(const Operator& op, const Call& call, std::string* error) {
  std::vector<Form> made;
  if (op.forms.empty()) {
    std::optional<Form> form = LibraryForm(op, call, error);
    if (!form) return std::nullopt;
    made.push_back(*std::move(form));
  }
  for (const Form& form : op.forms.empty() ? made : op.forms) {
    const std::optional<Bindings> bindings = BindSymbols(form, call.shapes);
    if (!bindings) continue;
    if (!IsKnown(call)) return Match{form, *bindings, {}};
    if (Holds(form, op.inputs, *bindings) || Holds(form, op.inputs, WithoutEmpty(*bindings))) {
      return Match{form, *bindings, LoopsOf(form, *bindings)};
    }
  }
  *error = "the shapes " + ToString(call.shapes) + " do not fit " +
           (op.forms.empty() ? "together" : "the models that this package was written for");
  return std::nullopt;
}

std::vector<Dims> OutputShapes(const Operator& op, const Match& match) {
  std::vector<Dims> shapes(op.outputs);
  for (size_t i = 0; i < op.outputs; ++i) {
    const Form::Port& port = match.form.ports[op.inputs + i];
    for (size_t axis = 0; axis < port.shape.size(); ++axis) {
      shapes[i].push_back(
          ValueOf(match.loops.empty() ? port.shape[axis] : Product(port.axes[axis], match.loops),
                  match.bindings));
    }
  }
  return shapes;
}

void SetScalars(const Operator& op, const Call& call, Match& match, device::TilingData& data) {
  float* scalar = data.scalars;
  for (size_t i = 0; i < op.attributes.size(); ++i) {
    if (op.attributes[i] >= Role::kNumber) *scalar++ = call.attributes[i].number;
  }
  match.bindings[kCols] = data.row_length;
  for (const Expr& expr : op.kernels[match.form.kernel].scalars) {
    *scalar++ = static_cast<float>(ValueOf(expr, match.bindings));
  }
}

}  // namespace

std::optional<std::vector<Dims>> InferShapes(const Operator& op, const Call& call,
                                             std::string* error) {
  const std::vector<Dims> unknown(op.outputs, Dims{kUnknownRank});
  if (std::count(call.shapes.begin(), call.shapes.end(), unknown[0]) != 0) return unknown;
  if (const std::optional<Match> match = MatchCall(op, call, error))
    return OutputShapes(op, *match);
  if (IsKnown(call) || op.forms.empty()) return std::nullopt;
  return unknown;  // The dimensions may yet turn out to be a form's.
}

std::optional<Plan> PlanCall(const Operator& op, const Call& call, const Dims& element_bytes,
                             const Platform& platform, std::string* error) {
  if (!IsKnown(call)) {
    *error = "the shapes " + ToString(call.shapes) + " are not known";
    return std::nullopt;
  }
  std::optional<Match> match = MatchCall(op, call, error);
  if (!match) return std::nullopt;
  const Kernel& kernel = op.kernels[match->form.kernel];
  const std::vector<Dims> outputs = OutputShapes(op, *match);

  Nest nest = {kernel.reduces, match->loops, {}, kernel.slots};
  for (const Kernel::Operand& operand : kernel.operands) {
    const size_t port = operand.port;
    const bool is_output = port >= op.inputs;
    const Dims& shape = is_output ? outputs[port - op.inputs] : call.shapes[port];
    nest.operands.push_back({is_output, operand.per_row, element_bytes[port],
                             StridesOf(shape, match->form.ports[port].axes, nest.loops)});
  }
  Policy policy = DefaultPolicy(platform.family);
  if (op.tune != nullptr) op.tune(policy, element_bytes[0]);
  std::optional<Launch> launch = PlanLaunch(nest, platform, policy, error);
  if (!launch) return std::nullopt;
  SetScalars(op, call, *match, launch->data);
  return Plan{KeyOf(match->form.kernel, launch->data.segments > 1), outputs, *launch};
}

}  // namespace fusewell::host
