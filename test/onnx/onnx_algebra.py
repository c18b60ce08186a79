"""Writes ONNX models as algebra, at any opset.

    def softmax(x):
        e = op.Exp(x - reduce("Max", x))
        return e / reduce("Sum", e)

    model = build(softmax, x=f32("batch", 24), opset=13)

A plain number becomes an initializer of its neighbour's type, and a list becomes an int64 vector.
"""

import itertools

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

F16, F32, F64 = TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE
BOOL, I32, I64 = TensorProto.BOOL, TensorProto.INT32, TensorProto.INT64
INF = float("inf")
PREDICATES = {
    "Equal",
    "Less",
    "Greater",
    "LessOrEqual",
    "GreaterOrEqual",
    "IsNaN",
    "IsInf",
}


class Scope:
    """The graph under construction."""

    current = None

    def __init__(self, opset=None):
        self.outer = Scope.current
        self.opset = opset or self.outer.opset
        self.numbers = self.outer.numbers if self.outer else itertools.count()
        self.nodes, self.weights = [], []

    def __enter__(self):
        Scope.current = self
        return self

    def __exit__(self, *_):
        Scope.current = self.outer

    def name(self, stem):
        return f"{stem}{next(self.numbers)}"


def _operator(op_type):
    return lambda a, b: node(op_type, a, b), lambda a, b: node(op_type, b, a)


class Value:
    def __init__(self, name, dtype):
        self.name, self.dtype = name, dtype

    __add__, __radd__ = _operator("Add")
    __sub__, __rsub__ = _operator("Sub")
    __mul__, __rmul__ = _operator("Mul")
    __truediv__, __rtruediv__ = _operator("Div")
    __pow__, __rpow__ = _operator("Pow")

    def __neg__(self):
        return node("Neg", self)

    def to(self, dtype):
        return node("Cast", self, to=dtype)


def const(value, dtype=F32):
    array = np.asarray(value, helper.tensor_dtype_to_np_dtype(dtype))
    name = Scope.current.name("c")
    Scope.current.weights.append(numpy_helper.from_array(array, name))
    return Value(name, dtype)


def weight(*shape, dtype=F32):
    random = np.random.default_rng(next(Scope.current.numbers))
    return const(random.uniform(0.5, 1.5, shape), dtype)


def node(op_type, *args, outputs=1, domain="", **attributes):
    typed = [a for a in args[op_type == "Where" :] if isinstance(a, Value)]
    dtype = typed[0].dtype if typed else F32
    inputs = [
        const(a, I64) if isinstance(a, list) else const(a, dtype) if np.isscalar(a) else a
        for a in args
    ]
    if op_type in PREDICATES:
        dtype = BOOL
    elif op_type in ("Shape", "Size"):
        dtype = I64
    elif op_type == "CastLike":
        dtype = inputs[1].dtype
    elif op_type == "ConstantOfShape":
        dtype = attributes["value"].data_type if attributes else F32
    results = [Value(Scope.current.name("v"), attributes.get("to", dtype)) for _ in range(outputs)]
    Scope.current.nodes.append(
        helper.make_node(
            op_type,
            [a.name if a else "" for a in inputs],
            [r.name for r in results],
            name=Scope.current.name(op_type),
            domain=domain or None,
            **attributes,
        )
    )
    return results if outputs > 1 else results[0]


class _Ops:
    def __getattr__(self, op_type):
        return lambda *args, **attributes: node(op_type, *args, **attributes)


op = _Ops()


def _with_axes(op_type, input_since, x, axes, **attributes):
    if axes is None:
        return node(op_type, x, **attributes)
    if Scope.current.opset >= input_since:
        return node(op_type, x, list(axes), **attributes)
    return node(op_type, x, axes=axes, **attributes)


def reduce(kind, x, axes=(-1,), keep=1):
    return _with_axes("Reduce" + kind, 13 if kind == "Sum" else 18, x, axes, keepdims=keep)


def unsqueeze(x, *axes):
    return _with_axes("Unsqueeze", 13, x, axes)


def squeeze(x, *axes):
    return _with_axes("Squeeze", 13, x, axes)


def mean(x, axes=(-1,), keep=1):
    return reduce("Mean", x, axes, keep)


def total(x, axes=(-1,), keep=1):
    return reduce("Sum", x, axes, keep)


def peak(x, axes=(-1,), keep=1):
    return reduce("Max", x, axes, keep)


def rsqrt(x):
    return op.Reciprocal(op.Sqrt(x))


def softmax(x, axes=(-1,)):
    e = op.Exp(x - peak(x, axes))
    return e / total(e, axes)


def standardize(x, axes=(-1,), eps=1e-5):
    d = x - mean(x, axes)
    return d / op.Sqrt(mean(d**2, axes) + eps)


def layer_norm(x, length=24):
    return standardize(x) * weight(length, dtype=x.dtype) + weight(length, dtype=x.dtype)


def rms(x, eps=1e-6):
    return x * rsqrt(mean(x**2) + eps)


def f32(*shape):
    return F32, shape


def f16(*shape):
    return F16, shape


def flags(*shape):
    return BOOL, shape


def subgraph(function, **inputs):
    """`inputs` maps each name to (element type, shape); a shape of None is an unknown rank."""
    with Scope() as scope:
        return _graph(scope, function, inputs)


def _graph(scope, function, inputs):
    results = function(*(Value(name, dtype) for name, (dtype, _) in inputs.items()))
    results = results if isinstance(results, tuple | list) else [results]
    return helper.make_graph(
        scope.nodes,
        scope.name("graph"),
        [helper.make_tensor_value_info(name, *type_) for name, type_ in inputs.items()],
        [helper.make_tensor_value_info(r.name, r.dtype, None) for r in results],
        scope.weights,
    )


def build(function, opset=18, **inputs):
    with Scope(opset) as scope:
        graph = _graph(scope, function, inputs)
    domains = {n.domain for n in graph.node} - {""}
    imports = [helper.make_opsetid("", opset)]
    return helper.make_model(
        graph,
        ir_version=helper.find_min_ir_version_for(imports),
        opset_imports=imports + [helper.make_opsetid(domain, 1) for domain in sorted(domains)],
    )


def parse(text, opset=18):
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>'
    return onnx.parser.parse_model(header + text)
