"""Graphs that look like a known op and are not. Fused or not, their results must stay."""

import numpy as np
import pytest
from onnx_algebra import (
    F16,
    F32,
    F64,
    I32,
    INF,
    build,
    const,
    f32,
    mean,
    op,
    peak,
    reduce,
    rms,
    rsqrt,
    softmax,
    standardize,
    total,
    unsqueeze,
    weight,
)
from onnx_checks import check, check_builtin, random_feeds

N = 6  # Every axis has this extent, so that a wrong one still broadcasts.
TRAPS = []


def trap(function):
    TRAPS.append(function)
    return function


@trap
def shifted_by_the_minimum(x, y):
    e = op.Exp(x - reduce("Min", x))
    return e / total(e)


@trap
def shifted_by_another_tensors_maximum(x, y):
    return op.Exp(x - peak(y)) / total(op.Exp(x - peak(x)))


@trap
def shifted_along_another_axis(x, y):
    e = op.Exp(x - peak(x, (1,)))
    return e / total(e)


@trap
def divided_by_the_mean(x, y):
    e = op.Exp(x - peak(x))
    return e / mean(e)


@trap
def one_added_to_the_sum(x, y):
    e = op.Exp(x - peak(x))
    return e / (total(e) + 1)


@trap
def masked_after_the_exponential(x, y):
    e = op.Exp(x - peak(x)) * op.Abs(y)
    return e / total(e)


@trap
def only_the_numerator_scaled(x, y):
    z = x - peak(x)
    return op.Exp(z * 2) / total(op.Exp(z))


@trap
def sum_put_back_on_the_wrong_axis(x, y):
    e = op.Exp(x - peak(x))
    return e / unsqueeze(total(e, keep=0), 1)


@trap
def sum_reshaped_onto_the_wrong_axis(x, y):
    e = op.Exp(x - peak(x))
    return e / op.Reshape(total(e), [N, 1, N])


@trap
def tiles_of_a_longer_axis(x, y):
    e = op.Exp(x - peak(x))
    return e / op.Tile(total(op.Reshape(e, [N, N, 2, 3]), keep=0), [1, 1, 3])


@trap
def sum_transposed(x, y):
    e = op.Exp(x - peak(x))
    return e / op.Transpose(total(e), perm=[1, 0, 2])


@trap
def every_step_is_an_output(x, y):
    m = peak(x)
    e = op.Exp(x - m)
    s = total(e)
    return m, e, s, e / s


@trap
def an_opaque_op_between_the_steps(x, y):
    e = op.Exp(x - peak(x))
    return e / (total(e) + op.Abs(op.MatMul(e, y)))


@trap
def two_softmaxes_feed_each_other(x, y):
    ex, ey = op.Exp(x - peak(x)), op.Exp(y - peak(y))
    return ex / total(ex) + op.Sin(ey), ey / total(ey) + op.Sin(ex)


@trap
def reduction_that_does_nothing(x, y):
    e = op.Exp(x - peak(x))
    return e / op.ReduceSum(e, noop_with_empty_axes=1)


@trap
def keras_rms_scaling(x, y):
    return x * rsqrt(mean((x - mean(x)) ** 2) + 1e-5) * weight(N)


@trap
def centred_over_the_raw_square(x, y):
    return (x - mean(x)) * rsqrt(mean(x * x) + 1e-5)


@trap
def variance_about_another_mean(x, y):
    d = x - mean(y)
    return d / op.Sqrt(mean(d * d) + 1e-5)


@trap
def covariance(x, y):
    return mean(x * y) - mean(x) * mean(y)


@trap
def raw_moments_added(x, y):
    m = mean(x)
    return (x - m) / op.Sqrt(mean(x * x) + m * m + 1e-5)


@trap
def raw_moments_clamped_above_zero(x, y):
    m = mean(x)
    return (x - m) / op.Sqrt(op.Max(mean(x * x) - m * m, 3.0))


@trap
def sum_over_the_wrong_count(x, y):
    d = x - total(x) / (N + 1)
    return d / op.Sqrt(total(d * d) / N + 1e-5)


@trap
def unbiased_variance_under_the_root(x, y):
    d = x - mean(x)
    return d / op.Sqrt(total(d * d) / (N - 1) + 1e-5) * weight(N)


@trap
def nearly_a_square_root(x, y):
    return x * (mean(x * x) + 1e-5) ** -0.499


@trap
def epsilon_per_column(x, y):
    return rms(x, weight(N))


@trap
def negative_epsilon(x, y):
    return rms(x, -3.0)


@trap
def bias_before_the_scale(x, y):
    return (standardize(x) + weight(N)) * weight(N)


@trap
def bias_subtracted(x, y):
    return standardize(x) / weight(N) - weight(N)


@trap
def scale_that_raises_the_rank(x, y):
    return standardize(x) * weight(1, 1, 1, N)


@trap
def epsilon_that_raises_the_rank(x, y):
    return rms(x, const([[[[1e-5]]]]))


@trap
def rounded_to_half_in_between(x, y):
    # Without the output, ONNX Runtime would drop the two casts.
    half = (x + y).to(F16)
    return standardize(half.to(F32)), half


@trap
def truncated_in_between(x, y):
    return softmax(x.to(I32).to(F32))


@trap
def integer_mean(x, y):
    whole = (x * 100).to(I32)
    return whole - mean(whole)


@trap
def double_precision(x, y):
    return standardize(x.to(F64) + 1e9)


@trap
def global_response_norm(x, y):
    r = reduce("L2", x, (1,))
    return weight(N) * x * r / (mean(r) + 1e-6) + weight(N) + x


@trap
def groups_that_straddle_rows(x, y):
    return op.Reshape(standardize(op.Reshape(x, [-1, 4])), op.Shape(x)) * weight(N)


@trap
def group_norm_over_interleaved_channels(x, y):
    rows = standardize(op.Reshape(x, [N, 3, 2, N]), (1, 3))
    return op.Reshape(rows, op.Shape(x)) * weight(N, 1) + weight(N, 1)


@trap
def clip_with_crossed_bounds(x, y):
    return softmax(op.Clip(x, 1.0, -1.0) * y)


@trap
def shape_of_an_inner_value_is_an_output(x, y):
    e = op.Exp(x - peak(x))
    return e / total(e), op.Shape(e)


@pytest.mark.parametrize("function", TRAPS, ids=lambda function: function.__name__)
def test_a_trap_keeps_its_results(function):
    model = build(function, 23, x=f32(N, N, N), y=f32(N, N, N))
    check(model)
    check_builtin(model)


@pytest.mark.parametrize("emit", [check, check_builtin])
def test_dimensions_may_turn_out_to_be_one(emit):
    model = build(
        lambda x, g: standardize(x) * g + softmax(x + g),
        23,
        x=f32("a", "b"),
        g=f32("c", "d"),
    )
    shapes = [(3, 5, 3, 5), (3, 1, 3, 5), (1, 5, 3, 1), (3, 5, 1, 1)]
    emit(model, *(random_feeds(model, a=a, b=b, c=c, d=d) for a, b, c, d in shapes))


@pytest.mark.parametrize("emit", [check, check_builtin])
def test_a_constant_count_is_no_mean_of_a_dynamic_row(emit):
    model = build(lambda x: x * rsqrt(total(x * x) / 8 + 1e-5), 23, x=f32(2, "width"))
    emit(model, random_feeds(model, width=8), random_feeds(model, width=13))


@pytest.mark.parametrize("emit", [check, check_builtin])
@pytest.mark.parametrize("name", ["?", "None", "-1"])
def test_dimensions_with_a_placeholder_name_may_differ(emit, name):
    def formula(x):
        return x * rsqrt(total(x * x) / op.Gather(op.Shape(x), [0]).to(F32) + 1e-5)

    emit(build(formula, 23, x=f32(name, name)), {"x": np.ones((2, 7), np.float32)})


@pytest.mark.parametrize("emit", [check, check_builtin])
@pytest.mark.parametrize("opset", [11, 18])
def test_an_unknown_rank_is_resolved_when_the_model_runs(emit, opset):
    def formula(x):
        e = op.Exp(x - peak(x, (1,)))
        return e / total(e, (-1,)), op.Softmax(x, axis=1), standardize(x)

    random = np.random.default_rng(0)
    feeds = [{"x": random.normal(size=(4,) * rank).astype(np.float32)} for rank in (2, 3, 4)]
    emit(build(formula, opset, x=(F32, None)), *feeds)


@pytest.mark.parametrize("emit", [check, check_builtin])
def test_axes_that_are_fed_are_not_assumed(emit):
    def formula(x, axes):
        e = op.Exp(x - op.ReduceMax(x, axes))
        return e / op.ReduceSum(e, axes)

    model = build(formula, x=f32(N, N), axes=(7, [1]))
    fused = emit(model, *(random_feeds(model) | {"axes": np.array([a])} for a in (0, 1)))
    assert "not known until the model runs" in fused.reasons[0]


@pytest.mark.parametrize("emit", [check, check_builtin])
def test_each_spelling_keeps_its_own_infinities(emit):
    def formulas(x):
        e, m = op.Exp(x), peak(x)
        return e / total(e), m + op.Log(total(op.Exp(x - m))), op.Log(total(op.Exp(x)))

    rows = np.array([[INF, 1, 2], [-INF, -INF, -INF], [-INF, 0, 0]], np.float32)
    emit(build(formulas, x=f32(3, 3)), {"x": rows})


def test_a_flag_that_is_neither_0_nor_1_is_left_to_the_runtime():
    model = build(lambda x: op.Relu(total(op.Exp(x))), x=f32(N, N))
    (node,) = (node for node in model.graph.node if node.op_type == "ReduceSum")
    (keepdims,) = node.attribute
    keepdims.i = 2
    assert check(model).reasons == ["its attribute keepdims is neither 0 nor 1"]
