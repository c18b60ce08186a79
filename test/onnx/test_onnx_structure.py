"""Subgraphs, local functions, and all that a rewrite must leave as it was."""

from itertools import pairwise

import numpy as np
import onnx
import pytest
from checkout import ROOT
from onnx import helper, numpy_helper
from onnx_algebra import (
    BOOL,
    F32,
    I64,
    Value,
    build,
    const,
    f32,
    layer_norm,
    op,
    parse,
    peak,
    rms,
    rsqrt,
    softmax,
    subgraph,
    total,
    weight,
)
from onnx_checks import (
    assert_valid,
    check,
    check_builtin,
    command,
    fuse,
    nodes_of,
    random_feeds,
)

both_modes = pytest.mark.parametrize("emit", [check, check_builtin])
FLAG = (BOOL, [])


def either_way(model):
    return [random_feeds(model) | {"which": np.array(b)} for b in (True, False)]


def choose(which, then, otherwise):
    chosen = op.If(which, then_branch=subgraph(then), else_branch=subgraph(otherwise))
    return Value(chosen.name, F32)


@both_modes
def test_nested_branches_are_fused(emit):
    def formula(x, which):
        inner = choose(which, lambda: softmax(x), lambda: choose(which, lambda: -x, lambda: rms(x)))
        return layer_norm(inner)

    model = build(formula, 23, x=f32("batch", 24), which=FLAG)
    assert emit(model, *either_way(model)).meanings == [
        "layer_norm",
        "rms_norm",
        "softmax",
    ]


@both_modes
def test_an_outer_constant_goes_with_its_last_reader(emit):
    def formula(x, which):
        only_fused, shared = const(1e-3), const(1e-2)
        return choose(which, lambda: rms(x, only_fused), lambda: rms(x, shared)), op.Sin(shared)

    model = build(formula, 23, x=f32(4, 4), which=FLAG)
    fused = emit(model, *either_way(model))
    assert fused.model.graph.initializer == model.graph.initializer[1:]


@both_modes
@pytest.mark.parametrize("shape", [None, ["batch", 24]])
def test_a_loop_body_is_fused(emit, shape):
    def formula(x):
        def body(_step, going, state):
            return op.Identity(going), softmax(state + x), op.Sin(rms(state))

        inputs = {"step": (I64, []), "going": FLAG, "state": (F32, shape)}
        results = op.Loop(
            const(3, I64),
            const(True, BOOL),
            x,
            body=subgraph(body, **inputs),
            outputs=2,
        )
        return [Value(result.name, F32) for result in results]

    assert "softmax" in emit(build(formula, 23, x=f32("batch", 24))).meanings


@both_modes
def test_a_scan_body_gets_its_shapes_from_outside(emit):
    def formula(x):
        body = subgraph(layer_norm, row=(F32, None))
        return op.Scan(x, body=body, num_scan_inputs=1)

    assert emit(build(formula, x=f32("seq", "batch", 24))).meanings == ["layer_norm"]


STEPS = """
    <domain: "local", opset_import: ["" : 18]>
    Peak <keep: int = 1> (x, axes) => (y) { y = ReduceMax <keepdims: int = @keep> (x, axes) }
    <domain: "local", opset_import: ["" : 18]>
    Shifted (x, by) => (y) { d = Sub(x, by)  y = Exp(d) }
    <domain: "local", opset_import: ["" : 18]>
    Total <keep> (x, axes) => (y) { y = ReduceSum <keepdims: int = @keep> (x, axes) }
    <domain: "local", opset_import: ["" : 18]>
    Wave (x, ignored) => (y) { y = Sin(x) }
    <domain: "local", opset_import: ["" : 18, "local" : 1]>
    Softmax <keep> (x) => (y) {
        axes = Constant <value_ints = [-1]> ()
        m = local.Peak <keep: int = @keep> (x, axes)
        e = local.Shifted(x, m)
        s = local.Total <keep: int = @keep> (e, axes)
        p = Div(e, s)
        y = local.Wave(p)
    }
"""


@both_modes
def test_a_pattern_may_span_functions_and_other_calls_stay(emit):
    model = parse("g (float[4, 4] x) => (float[4, 4] y) { y = local.Softmax(x) }" + STEPS)
    fused = emit(model)
    assert fused.meanings == ["softmax"]
    assert fused.ops[1:] == ["Wave"]
    assert [f for f in fused.model.functions if f.domain == "local"] == [model.functions[3]]


@both_modes
def test_each_call_has_its_own_attributes_and_types(emit):
    graph = """g (float[4, 4] x, float16[8] h) => (float[4, 4] a, float[4, 4] b, float16[8] c) {
        a = local.Softmax <keep = 1> (x)
        b = local.Softmax <keep = 0> (x)
        c = local.Softmax(h)
    }"""
    assert emit(parse(graph + STEPS)).meanings.count("softmax") == 2


@both_modes
def test_a_call_keeps_an_operand_that_it_ignores(emit):
    graph = """g (float[4, 4] x) => (float[4, 4] p, float[4, 4] w) <int64[1] axes = {-1}> {
        m = ReduceMax(x, axes)  d = Sub(x, m)  e = Exp(d)
        w = local.Wave(x, e)
        s = ReduceSum(e, axes)  p = Div(e, s)
    }"""
    emit(parse(graph + STEPS))


def test_a_call_is_inlined_if_a_fused_node_would_wait_for_itself():
    model = parse("""g (float[4, 4] x) => (float[4, 4] p, float[4, 4] b) <int64[1] axes = {-1}> {
        m = ReduceMax(x, axes)  d = Sub(x, m)  e = Exp(d)
        a, b = local.Both(x, e)
        s = ReduceSum(e, axes)  q = Div(e, s)  p = Mul(q, a)
    }
    <domain: "local", opset_import: ["" : 18]>
    Both (u, v) => (su, sv) { su = Sin(u)  sv = Sin(v) }""")
    assert check(model).ops == ["Sin", "FusedSoftmax", "Sin"]


@both_modes
def test_a_branch_inside_a_function_is_fused(emit):
    graph = """g (float[4, 4] x, bool which) => (float[4, 4] z) {
        y = local.Maybe(x, which)  z = local.Maybe(y, which)
    }
    <domain: "local", opset_import: ["" : 18, "local" : 1]>
    Maybe (x, c) => (y) {
        y = If(c) <then_branch = t () => (float[4, 4] a) { a = local.Softmax(x) },
                   else_branch = e () => (float[4, 4] b) { b = Neg(x) }>
    }"""
    model = parse(graph + STEPS)
    assert emit(model, *either_way(model)).meanings == ["softmax"] * 2


def test_verify_follows_functions_and_branches(tmp_path):
    before, after = tmp_path / "before.onnx", tmp_path / "after.onnx"
    graph = """g (float[4, 4] x, bool which) => (float[4, 4] z) {
        y = local.Softmax(x)
        z = If(which) <then_branch = t () => (float[4, 4] a) { a = local.Softmax(y) },
                       else_branch = e () => (float[4, 4] b) { b = Neg(y) }>
    }"""
    onnx.save(parse(graph + STEPS), before)
    assert command("fuse", before, "-o", after).returncode == 0
    result = command("verify", before, after)
    assert result.returncode == 0, result.stdout


def test_a_sparse_weight_is_kept_and_compared(tmp_path):
    def with_weight(value):
        model = build(lambda x: softmax(x + Value("w", F32)), x=f32(2, 4))
        values = helper.make_tensor("w", F32, [1], [value])
        indices = helper.make_tensor("", I64, [1], [2])
        model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [4]))
        return model

    onnx.save(check(with_weight(1), valid=False).model, tmp_path / "fused.onnx")
    for value, status in ((1, 0), (2, 1)):
        onnx.save(with_weight(value), tmp_path / "model.onnx")
        result = command("verify", tmp_path / "model.onnx", tmp_path / "fused.onnx")
        assert result.returncode == status, result.stdout


def test_repeated_layers_share_one_function():
    def formula(x):
        for _ in range(3):
            x = op.MatMul(layer_norm(x, 200), weight(200, 200))
        return x

    fused = check(build(formula, x=f32("batch", "seq", 200)))
    assert [f.name for f in fused.model.functions] == ["FusedWelford_0"]
    for node in fused.model.graph.node[::2]:
        assert {a.name for a in node.attribute} == {"program", "tmp_buffers"}


def test_a_model_that_exhausts_the_pool_of_op_types_stays_correct():
    def formula(x):
        for i in range(260):
            x = op.Sin(rms(x, 1.0 + i))
        return x

    fused = check(build(formula, x=f32(2, 4)), flags=["--no-verify"])
    assert len(fused.model.functions) == 256
    assert fused.ops.count("ReduceMean") == 4
    assert "256 op types" in fused.reasons[0]


def test_a_second_run_numbers_its_op_types_after_the_first():
    model = build(lambda x: rms(op.Sin(x / total(op.Abs(x)))), x=f32(2, 4))
    first = fuse(model, "--disable", "rms_norm").model
    assert [f.name for f in check(first).model.functions] == [
        "FusedRegion_0",
        "FusedRegion_1",
    ]


@both_modes
def test_what_is_not_fused_comes_out_as_it_went_in(emit):
    def formula(x):
        early = op.Cos(x)
        return op.MatMul(op.Sin(softmax(op.Sin(x))), weight(4, 4)), op.Tan(early)

    model = build(formula, x=f32("batch", 4))
    unknown_field = b"\xc0\x3e\x07"
    for message in (
        model,
        model.graph,
        model.graph.node[0],
        model.graph.initializer[-1],
    ):
        message.doc_string = "größe"
        helper.set_metadata_props(message, {"key": "value"})
        message.MergeFromString(unknown_field)
    model.graph.initializer.append(numpy_helper.from_array(np.ones(3), "unread"))
    model.graph.value_info.append(helper.make_tensor_value_info("v0", F32, ["batch", 4]))
    fused = emit(model).model

    kept = [node for node in model.graph.node if node.op_type in ("Cos", "Sin", "MatMul", "Tan")]
    assert [node for node in fused.graph.node if "Softmax" not in node.op_type] == kept
    assert fused.graph.initializer == model.graph.initializer[-2:]
    assert fused.graph.value_info[0] == model.graph.value_info[0]
    for message in (model, fused):
        for field in ("node", "initializer", "value_info"):
            message.graph.ClearField(field)
        del message.functions[:], message.opset_import[1:]
    assert fused.SerializeToString() == model.SerializeToString()


def test_a_model_with_nothing_to_fuse_keeps_its_bytes():
    model = parse("g (float[4] x) => (float[4] y) { y = local.Wave(x) }" + STEPS)
    assert fuse(model).model.SerializeToString() == model.SerializeToString()


@both_modes
def test_nodes_may_be_unsorted_and_unnamed(emit):
    model = build(lambda x: op.Sin(layer_norm(op.Sin(softmax(x)))), x=f32(3, 24))
    model.graph.node.reverse()
    for node in model.graph.node:
        node.ClearField("name")
    assert emit(model).meanings == ["layer_norm", "softmax"]


@both_modes
def test_the_default_domain_may_be_spelled_out(emit):
    model = build(softmax, x=f32(3, 24))
    model.opset_import[0].domain = "ai.onnx"
    assert fuse(model, *(["--emit", "builtin"] * (emit is check_builtin))).meanings == ["softmax"]


def test_an_op_of_another_domain_is_not_taken_for_onnxs():
    model = build(lambda x: x / total(op.Exp(x, domain="other")), x=f32(3, 24))
    assert "other" in [node.domain for node in nodes_of(fuse(model).model.graph)]


@both_modes
def test_the_type_after_an_unknown_op_follows_from_its_readers(emit):
    model = build(lambda x: op.Sin(softmax(op.Gelu(x, domain="com.microsoft"))), x=f32(3, 24))
    assert emit(model).meanings == ["softmax"]


def test_shapes_reach_through_computed_reshapes_and_opaque_ops():
    def formula(x):
        shape = op.Concat(op.Slice(op.Shape(x), [0], [2]), const([2, 12], I64), axis=0)
        heads = op.MatMul(op.Reshape(op.Sin(x), shape), weight(12, 24))
        return heads * rsqrt(total(heads * heads, (3,)) / 24 + 1e-5)

    assert "RMSNormalization" in check_builtin(build(formula, 23, x=f32("batch", "seq", 24))).ops


@both_modes
def test_stale_declared_shapes_are_not_believed(emit):
    def formula(x):
        y = op.Sin(x)
        return y * rsqrt(total(y * y) / 8 + 1e-5)

    model = onnx.shape_inference.infer_shapes(build(formula, 23, x=f32(2, 8)))
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "width"
    assert "RMSNormalization" not in emit(model, random_feeds(model, width=8)).ops


def mean_of_four(x):
    return x * rsqrt(total(x * x) / 4 + 1e-5)


@both_modes
def test_a_traced_extent_is_not_believed_where_inference_is_silent(emit):
    def formula(x):
        return op.Sin(mean_of_four(op.MaxPool(x, kernel_shape=[2])))

    model = onnx.shape_inference.infer_shapes(build(formula, 23, x=f32(1, 2, 5)))
    model.graph.input[0].type.tensor_type.shape.dim[2].dim_param = "width"
    model.graph.output[0].type.tensor_type.ClearField("shape")
    emit(model, random_feeds(model, width=9))


@both_modes
@pytest.mark.parametrize("grows", [False, True])
def test_a_carried_value_keeps_its_shape_only_if_a_turn_gives_it_back(emit, grows):
    def formula(x):
        def body(_step, going, state):
            y = mean_of_four(state)
            return op.Identity(going), op.Concat(y, x, axis=1) if grows else op.Sin(y)

        graph = subgraph(body, step=(I64, []), going=FLAG, state=f32(2, 4))
        return Value(op.Loop(const(3, I64), const(True, BOOL), x, body=graph).name, F32)

    fused = emit(build(formula, 23, x=f32(2, 4)))
    assert ("RMSNormalization" in fused.ops) == (emit is check_builtin and not grows)


def test_types_pass_through_sequences_and_other_element_types():
    def formula(x):
        small = op.QuantizeLinear(x, 0.1)
        row = op.SequenceAt(
            op.SplitToSequence(op.DequantizeLinear(small, const(0.1))), const(0, I64)
        )
        return op.Sin(row - peak(row)).to(F32)

    assert check(build(formula, x=f32(3, 24))).meanings


def test_a_model_with_training_graphs_is_left_alone():
    model = build(softmax, x=f32(3, 24))
    model.training_info.add().algorithm.name = "step"
    fused = fuse(model)
    assert fused.model == model
    assert "training" in fused.reasons[0]


def test_an_opset_that_is_too_old_is_named_as_the_reason():
    model = build(softmax, 9, x=f32(3, 24))
    model.ir_version = 4
    assert "--opset" in check(model).reasons[0]
    assert check(model, flags=("--opset", "13")).meanings == ["softmax"]


def test_a_rule_of_the_users_gets_its_domain_imported():
    fused = fuse(build(rms, x=f32(3, 24)), "--rules", ROOT / "examples/rules.txtpb")
    assert fused.ops == ["MyRmsNorm"]
    assert_valid(fused.model)


def test_a_chain_100000_deep_does_not_overflow_the_stack():
    names = [f"link{i}" for i in range(100_001)]
    model = build(lambda x: softmax(Value(names[-1], F32)), link0=f32(2, 4))
    model.graph.node.extend(helper.make_node("Sin", [a], [b]) for a, b in pairwise(names))
    model.graph.node.reverse()
    assert fuse(model).meanings == ["softmax"]
