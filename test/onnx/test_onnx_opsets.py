"""Each op at each of its versions, and the conversion between opsets."""

import re

import numpy as np
import onnx
import pytest
from checkout import ROOT
from onnx import helper
from onnx_algebra import (
    BOOL,
    F16,
    F32,
    Value,
    build,
    const,
    f32,
    layer_norm,
    op,
    parse,
    reduce,
    rms,
    softmax,
    squeeze,
    subgraph,
    total,
    unsqueeze,
    weight,
)
from onnx_checks import assert_refused, check, check_builtin, fuse, random_feeds

UNARY = """Neg Abs Exp Tanh Erf Reciprocal Relu Sigmoid Softplus Softsign Mish LeakyRelu
    ThresholdedRelu Elu Selu Celu HardSigmoid HardSwish Swish Gelu Identity Dropout Softmax
    LogSoftmax LpNormalization MeanVarianceNormalization GlobalAveragePool GlobalMaxPool"""
BINARY = "Add Sub Mul Div Sum Max Min Mean PRelu"
COMPARISONS = "Equal Less LessOrEqual Greater GreaterOrEqual"
REDUCTIONS = "Sum Mean Max Min L1 L2 SumSquare LogSum LogSumExp"


def positive(x):
    return op.Less(0.0, x)


CALLS = [
    *((name, lambda x, y, f=name: getattr(op, f)(x)) for name in UNARY.split()),
    *((name, lambda x, y, f=name: getattr(op, f)(x, y)) for name in BINARY.split()),
    *(
        (name, lambda x, y, f=name: getattr(op, f)(op.Relu(x), op.Relu(y)).to(F32))
        for name in COMPARISONS.split()
    ),
    *(
        (name, lambda x, y, f=name: getattr(op, f)(positive(x), positive(y)).to(F32))
        for name in ("And", "Or", "Xor")
    ),
    *(
        (
            "Reduce" + kind,
            lambda x, y, k=kind, a=axes, keep=keep: reduce(k, op.Abs(x), a, keep),
        )
        for kind in REDUCTIONS.split()
        for axes, keep in (((1, -1), 0), (None, 1))
    ),
    ("Log", lambda x, y: op.Log(x * x)),
    ("Sqrt", lambda x, y: op.Sqrt(x * x)),
    ("Acos", lambda x, y: op.Acos(op.Softsign(x))),
    ("Pow", lambda x, y: op.Abs(x) ** op.Tanh(y)),
    ("Clip", lambda x, y: op.Clip(x, None, 1.0) + op.Clip(y, -1.0)),
    ("Not", lambda x, y: op.Not(positive(x)).to(F32)),
    ("IsNaN", lambda x, y: op.IsNaN(op.Sqrt(x)).to(F32)),
    ("IsInf", lambda x, y: op.IsInf(x / op.Relu(y), detect_negative=0).to(F32)),
    ("Where", lambda x, y: op.Where(positive(x), x, y)),
    ("CastLike", lambda x, y: op.CastLike(x, const(0, F16)).to(F32)),
    ("LeakyRelu", lambda x, y: op.LeakyRelu(x, alpha=2.5)),
    ("Elu", lambda x, y: op.Elu(x, alpha=0.3)),
    ("Selu", lambda x, y: op.Selu(x, alpha=0.3, gamma=2.0)),
    ("Celu", lambda x, y: op.Celu(x, alpha=0.3)),
    ("HardSigmoid", lambda x, y: op.HardSigmoid(x, alpha=0.3, beta=0.1)),
    ("Gelu", lambda x, y: op.Gelu(x, approximate="tanh")),
    ("Softmax", lambda x, y: op.Softmax(x, axis=-2)),
    ("LpNormalization", lambda x, y: op.LpNormalization(op.Relu(x), p=1, axis=0)),
    (
        "LayerNormalization",
        lambda x, y: op.LayerNormalization(x, weight(3, 5), axis=2, epsilon=0.5),
    ),
    (
        "LayerNormalization",
        lambda x, y: op.Sum(*op.LayerNormalization(x, weight(5), outputs=3)),
    ),
    (
        "RMSNormalization",
        lambda x, y: op.RMSNormalization(x, weight(3, 5), axis=-2, epsilon=0.5),
    ),
    (
        "InstanceNormalization",
        lambda x, y: op.InstanceNormalization(x, weight(4), weight(4)),
    ),
    (
        "GroupNormalization",
        lambda x, y: op.GroupNormalization(x, weight(4), weight(4), num_groups=4),
    ),
    ("Flatten", lambda x, y: op.Flatten(x * y, axis=-2)),
    ("Squeeze", lambda x, y: squeeze(total(x, (2,)), -2)),
    ("Unsqueeze", lambda x, y: unsqueeze(x * y, -1, 0)),
    ("Size", lambda x, y: x / op.Size(x).to(F32)),
]
NEWEST_IN_RUNTIME = 24


def versions_of(name):
    history = onnx.defs.get_all_schemas_with_history()
    return {max(s.since_version, 11) for s in history if s.name == name and not s.domain}


@pytest.mark.parametrize("opset", [11, 13, 18, 21, NEWEST_IN_RUNTIME])
def test_every_op_means_what_the_runtime_computes(opset):
    calls = [(name, call) for name, call in CALLS if min(versions_of(name)) <= opset]
    if opset < 21:  # The checker refuses this version.
        calls = [(name, call) for name, call in calls if name != "GroupNormalization"]
    if opset >= 22:  # The runtime has no kernel for this version.
        calls = [(name, call) for name, call in calls if name != "LpNormalization"]
    inputs = {f"{v}{i}": f32(2, 4, 3, 5) for i in range(len(calls)) for v in "xy"}

    def formula(*values):
        results = [call(*values[2 * i : 2 * i + 2]) for i, (_, call) in enumerate(calls)]
        return [r * r for r in results]  # An op that is alone is not worth fusing.

    fused = check(build(formula, opset, **inputs), flags=["--no-verify"], valid=False)
    assert not fused.reasons
    assert not set(fused.ops) & {name for name, _ in calls} - {"Identity", "Dropout", "Mul"}


def test_the_table_knows_every_attribute_of_every_version_of_its_ops():
    source = "".join(path.read_text() for path in (ROOT / "dialects/onnx").glob("*ops.*"))
    newest = int(re.search(r"kNewestOpset = (\d+)", source)[1])
    names = set(re.findall(r'\{"(\w+)",', source))
    source += (ROOT / "dialects/onnx/call.cc").read_text()
    for name in names:
        for opset in versions_of(name):
            if opset <= newest:
                for attribute in onnx.defs.get_schema(name, opset).attributes:
                    assert f'"{attribute}"' in source, (name, opset)


def test_an_unknown_attribute_stops_an_op_from_being_fused():
    model = build(lambda x: op.Softmax(x * 2, temperature=3.0), x=f32(2, 4))
    assert "temperature" in fuse(model).reasons[0]


def test_a_later_opset_may_have_changed_a_norm():
    model = build(lambda x: op.Softmax(x * 2), x=f32(2, 4))
    model.opset_import[0].version = 99
    assert "may have changed" in fuse(model).reasons[0]


@pytest.mark.parametrize("name", ["SkipLayerNormalization", "SkipSimplifiedLayerNormalization"])
def test_the_runtimes_own_norms_are_understood(name):
    def formula(x, skip):
        return op.Relu(getattr(op, name)(x, skip, weight(8), weight(8), domain="com.microsoft"))

    assert len(check(build(formula, x=f32(2, 3, 8), skip=f32(2, 3, 8))).ops) == 1


@pytest.mark.parametrize(
    ("opset", "expected"),
    [
        (11, {"Softmax"}),
        (17, {"Softmax", "LayerNormalization"}),
        (23, {"Softmax", "LayerNormalization", "RMSNormalization"}),
    ],
)
def test_builtin_ops_are_those_of_the_opset(opset, expected):
    model = build(lambda x: (softmax(x), layer_norm(op.Sin(x)), rms(op.Cos(x))), 11, x=f32(3, 24))
    fused = check_builtin(model, flags=("--opset", str(opset)))
    assert fused.model.opset_import[0].version == opset
    assert {o for o in fused.ops if "Softmax" in o or "Norm" in o} == expected


@pytest.mark.parametrize(("axes", "found"), [((1,), False), ((1, 2), True), ((2,), True)])
def test_the_old_softmax_takes_only_trailing_axes(axes, found):
    assert (
        "Softmax" in check_builtin(build(lambda x: softmax(x, axes), 11, x=f32(3, 3, 3))).ops
    ) == found


def test_conversion_reaches_branches_and_keeps_what_the_converter_drops():
    def formula(x, which):
        g = weight(200)
        then = subgraph(lambda: layer_norm(x, 200) * g)
        chosen = op.If(which, then_branch=then, else_branch=subgraph(lambda: op.Softmax(x)))
        return op.Gelu(Value(chosen.name, F32), domain="com.microsoft")

    model = build(formula, 11, x=f32(2, 3, 200), which=(BOOL, []))
    helper.set_metadata_props(model.graph.node[0], {"key": "value"})
    feeds = [random_feeds(model) | {"which": np.array(b)} for b in (True, False)]
    fused = check_builtin(model, *feeds, flags=("--opset", "21"))
    assert "LayerNormalization" in fused.ops
    assert fused.model.graph.node[0].metadata_props == model.graph.node[0].metadata_props
    assert fused.model.graph.input == model.graph.input


def test_conversion_moves_attributes_into_inputs_for_each_node():
    def formula(x):
        halves = op.Split(op.Pad(x, pads=[0, 1, 0, 0, 1, 0], value=2.0), axis=1, outputs=2)
        parts = [op.Slice(op.Clip(h, min=-1.0), starts=[1], ends=[9], axes=[2]) for h in halves]
        return *(op.Softmax(unsqueeze(p, 0)) for p in parts), *op.TopK(
            op.Dropout(x), k=2, outputs=2
        )[:1]

    check_builtin(build(formula, 9, x=f32(2, 4, 5)), flags=("--opset", "21"))


def test_conversion_inlines_functions():
    text = """g (float[3, 4] x) => (float[3, 1] y) { y = local.Mean(x) }
        <domain: "local", opset_import: ["" : 13]>
        Mean (x) => (y) { y = ReduceMean <axes = [1]> (x) }"""
    assert check_builtin(parse(text, 13), flags=("--opset", "18")).ops == ["ReduceMean"]


@pytest.mark.parametrize(("name", "opset"), [("Upsample", 9), ("Resize", 10)])
@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_conversion_keeps_the_old_resizing(name, opset, mode):
    def formula(x):
        return getattr(op, name)(x, const([1, 1, 2.5, 3]), mode=mode)

    check_builtin(build(formula, opset, x=f32(1, 1, 4, 4)), flags=("--opset", "18"))


@pytest.mark.parametrize(
    ("model", "opset", "cause"),
    [
        (build(softmax, 18, x=f32(3)), 13, "newer opset 18"),
        (build(softmax, 18, x=f32(3)), 99, "the newest"),
        (build(lambda x: op.Hardmax(x, axis=1), 11, x=f32(2, 3, 4)), 13, "Hardmax"),
        (build(lambda x: op.Resize(x, const([1, 0.6])), 10, x=f32(2, 5)), 13, "Resize"),
    ],
)
def test_a_conversion_that_cannot_be_right_is_refused(tmp_path, model, opset, cause):
    onnx.save(model, tmp_path / "model.onnx")
    assert_refused(tmp_path / "model.onnx", cause, "--opset", str(opset))
