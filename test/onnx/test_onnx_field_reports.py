"""Faults that have been reported in other optimisers and kernels, each with the right value."""

import numpy as np
import onnx
import pytest
from onnx_algebra import (
    BOOL,
    F16,
    F32,
    I64,
    INF,
    Value,
    build,
    const,
    f16,
    f32,
    layer_norm,
    mean,
    op,
    peak,
    reduce,
    rms,
    rsqrt,
    softmax,
    standardize,
    subgraph,
    total,
    unsqueeze,
    weight,
)
from onnx_checks import check, check_builtin, fuse, random_feeds, run

both_modes = pytest.mark.parametrize("emit", [check, check_builtin])
NAN = float("nan")


def array(values, dtype=np.float32):
    return np.array(values, dtype)


def normalized(x, axes=-1, eps=1e-5):
    x = x.astype(np.float64)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + eps)


def assert_gives(model, feeds, expected, tolerance=2e-5):
    np.testing.assert_allclose(run(model, feeds, kernels=True)[0], expected, tolerance, tolerance)


def kernel_gives(formula, x, expected, tolerance=2e-5, opset=18):
    dtype = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
    fused = fuse(build(formula, opset, x=(dtype, x.shape)))
    assert all(op_type.startswith("Fused") for op_type in fused.ops)
    assert_gives(fused.model, {"x": x}, expected, tolerance)


# Fusions that changed results.


@both_modes
@pytest.mark.parametrize("axes", [(1,), None])
def test_a_norm_runs_over_the_stated_axes(emit, axes):
    model = build(lambda x: standardize(x, axes), x=f32(2, 8, 8))
    feeds = random_feeds(model)
    assert_gives(emit(model).model, feeds, normalized(feeds["x"], axes))


@both_modes
def test_the_l2_norm_of_a_whole_tensor_is_one_number(emit):
    model = build(lambda x: x / op.Sqrt(total(x * x, (0, 1))), x=f32(2, 2))
    assert_gives(emit(model).model, {"x": array([[1, 1], [1, 1]])}, np.full((2, 2), 0.5))


@both_modes
def test_statistics_without_kept_axes_spread_along_the_other_axis(emit):
    def formula(x):
        d = x - mean(x, keep=0)
        return d / op.Sqrt(mean(d**2, keep=0) + 1e-5)

    model = build(formula, x=f32(8, 8))
    x = random_feeds(model)["x"]
    d = x - x.mean(1)
    assert_gives(emit(model).model, {"x": x}, d / np.sqrt((d**2).mean(1) + 1e-5))


@both_modes
def test_gamma_of_a_vector_is_the_operand_from_outside(emit):
    model = build(lambda x: standardize(x) * const([2, 3]), x=f32(2))
    assert_gives(emit(model).model, {"x": array([0, 10])}, [-2, 3])


@both_modes
def test_a_scale_may_be_larger_than_the_input(emit):
    model = build(lambda x: rms(x, 0.0) * const([2, 3]), 23, x=f32(1, 1))
    assert_gives(emit(model).model, {"x": array([[5]])}, [[2, 3]])
    emit(build(lambda a, b: standardize(a + b) * weight(2, 1, 4), a=f32(3, 4), b=f32(3, 4)))


@both_modes
def test_gamma_keeps_the_axis_that_broadcasting_gave_it(emit):
    gamma = np.arange(1, 5).reshape(1, 1, 4, 1)
    model = build(lambda x: standardize(x, (-2, -1)) * const(gamma), x=f32(1, 3, 4, 5))
    feeds = random_feeds(model)
    assert_gives(emit(model).model, feeds, normalized(feeds["x"], (2, 3)) * gamma)


@both_modes
def test_epsilon_is_the_models_own(emit):
    model = build(lambda x: standardize(x, eps=1e-12), x=f32(1, 2))
    assert_gives(emit(model).model, {"x": array([[1e-3, -1e-3]])}, [[1, -1]])


@both_modes
def test_a_clamp_outside_the_root_stays_outside(emit):
    model = build(lambda x: x / op.Max(op.Sqrt(total(x * x)), 1e-6), x=f32(2))
    assert_gives(emit(model).model, {"x": array([1e-4, 0])}, [1, 0])


def test_an_exponent_is_two_in_any_type_and_its_cast_stays_for_other_readers():
    def formula(a, b, c):
        two = const(2, F16).to(F32)
        norms = [x * rsqrt(mean(x**e) + 1e-6) for x, e in ((a, two), (b, two), (c, const(2, I64)))]
        return *norms, op.Sin(two)

    model = build(formula, 23, a=f32(2, 8), b=f32(3, 8), c=f32(4, 8))
    assert check(model).meanings == ["rms_norm"] * 3
    assert sorted(check_builtin(model).ops) == [
        "Cast",
        *["RMSNormalization"] * 3,
        "Sin",
    ]


@both_modes
def test_a_fourth_power_is_no_square(emit):
    fused = emit(build(lambda x: x * rsqrt(mean(x**4)), 23, x=f32(2)))
    assert "rms_norm" not in fused.meanings
    assert_gives(fused.model, {"x": array([2, 2])}, [0.5, 0.5])


@both_modes
def test_a_residual_sum_that_is_an_output_survives(emit):
    def formula(a, b):
        s = a + b
        return s, layer_norm(s.to(F32))

    model = build(formula, a=f16(3, 24), b=f16(3, 24))
    assert emit(model).model.graph.output == model.graph.output


@both_modes
def test_a_leading_cast_keeps_the_type_of_the_result(emit):
    assert emit(build(lambda x: layer_norm(x.to(F32)), x=f16(3, 24))).meanings == ["layer_norm"]


def with_listed_epsilon():
    model = build(lambda x, eps: standardize(x, eps=eps), 17, x=f32(1, 2), eps=f32())
    model.graph.initializer.append(onnx.numpy_helper.from_array(array(0), "eps"))
    return model


@both_modes
def test_a_fed_value_overrides_its_initializer(emit):
    fused = emit(with_listed_epsilon())
    assert_gives(fused.model, {"x": array([[1, -1]]), "eps": array(3)}, [[0.5, -0.5]])
    assert_gives(fused.model, {"x": array([[1, -1]])}, [[1, -1]])


@both_modes
def test_before_ir_4_listed_weights_are_constants(emit):
    model = with_listed_epsilon()
    model.ir_version = 3
    for tensor in model.graph.initializer[:-1]:
        model.graph.input.append(onnx.helper.make_tensor_value_info(tensor.name, F32, tensor.dims))
    fused = emit(model)
    assert fused.meanings == ["layer_norm"]
    assert [value.name for value in fused.model.graph.input] == ["x"]


@both_modes
def test_a_value_that_only_a_branch_reads_survives(emit):
    def formula(x, which):
        e = op.Identity(op.Exp(x - peak(x)))
        branches = {
            "then_branch": subgraph(lambda: -e),
            "else_branch": subgraph(lambda: -x),
        }
        chosen = op.If(which, **branches)
        return e / total(e), Value(chosen.name, F32)

    model = build(formula, x=f32(2, 4), which=(BOOL, []))
    emit(model, *(random_feeds(model) | {"which": np.array(b)} for b in (True, False)))


@both_modes
@pytest.mark.parametrize(("opset", "group"), [(11, 12), (13, 3)])
def test_softmax_has_the_axis_meaning_of_its_opset(emit, opset, group):
    fused = emit(build(lambda x: op.Softmax(x * 2, axis=1), opset, x=f32(2, 3, 4)))
    assert_gives(
        fused.model,
        {"x": np.ones((2, 3, 4), np.float32)},
        np.full((2, 3, 4), 1 / group),
    )


@both_modes
@pytest.mark.parametrize(("noop", "expected"), [(0, [[[30]]]), (1, [[[1, 4], [9, 16]]])])
def test_a_sum_without_axes_reduces_everything_or_nothing(emit, noop, expected):
    def formula(x):
        return unsqueeze(op.ReduceSum(x * x, noop_with_empty_axes=noop), 0)

    fused = emit(build(formula, 13, x=f32(2, 2)))
    assert_gives(fused.model, {"x": array([[1, 2], [3, 4]])}, expected)


# Fusions that were missed.


def half_epsilon(x):
    d = x - mean(x)
    return d * (1 / op.Sqrt(mean(d * d) + const(1e-5, F16).to(F32)))


@pytest.mark.parametrize(
    ("formula", "meaning"),
    [
        (layer_norm, "layer_norm"),
        (half_epsilon, "layer_norm"),
        (lambda x: x * (mean(x**2) + 1e-6) ** -0.5 * weight(24), "rms_norm"),
        (lambda x: weight(24) * rms(x), "rms_norm"),
        (lambda x: rms(x) * weight(24), "rms_norm"),
        (lambda x: weight(24, dtype=F16).to(F32) * rms(x), "rms_norm"),
        (
            lambda x: x * rsqrt(op.Reshape(total(x**2, keep=0) * (1 / 24), [3, 1])),
            "rms_norm",
        ),
    ],
)
@both_modes
def test_a_spelling_that_was_missed_is_found(emit, formula, meaning):
    assert emit(build(formula, 23, x=f32(3, 24))).meanings == [meaning]


@both_modes
def test_epsilon_is_as_its_cast_leaves_it(emit):
    x = array([[1e-3, -1e-3]])
    expected = normalized(x, eps=float(np.float16(1e-5)))
    assert_gives(emit(build(half_epsilon, x=f32(1, 2))).model, {"x": x}, expected)


def test_an_absent_attribute_equals_its_default():
    x = array([[1e-3, -1e-3]])
    kernel_gives(lambda x: op.LayerNormalization(x + x, const([1, 1])), x, normalized(x + x))


def test_the_unshifted_softmax_does_not_overflow():
    kernel_gives(lambda x: op.Exp(x) / total(op.Exp(x)), array([100, 100]), [0.5, 0.5])


# Kernels.


def raw_moments(x):
    m = mean(x)
    return (x - m) / op.Sqrt(mean(x * x) - m * m + 1e-5)


@pytest.mark.parametrize("formula", [standardize, raw_moments])
def test_a_large_mean_does_not_cancel_the_variance(formula):
    x = array([40000, 40001, 40002, 40003])
    kernel_gives(formula, x, [-1.342, -0.447, 0.447, 1.342], 1e-3)
    kernel_gives(formula, array([1234] * 256), np.zeros(256))


def test_half_precision_squares_do_not_overflow():
    kernel_gives(standardize, array([300, -300], np.float16), [1, -1])


def test_a_very_long_row_does_not_drift():
    x = np.random.default_rng(0).normal(size=(1, 2, 128, 128, 128)).astype(np.float32)

    def formula(x):
        return op.GroupNormalization(x, const([1, 1]), const([0, 0]), num_groups=2)

    kernel_gives(formula, x, normalized(x, (2, 3, 4)), 2e-6, opset=21)


def test_a_masked_stretch_of_a_row_gives_zeros():
    kernel_gives(softmax, array([-INF] * 4096 + [0, 0]), [0] * 4096 + [0.5, 0.5])


def test_a_masked_row_keeps_the_graphs_policy():
    def guarded(x):
        p = op.Softmax(x)
        return op.Where(op.IsNaN(p), 0.0, p)

    kernel_gives(guarded, array([-INF] * 64), np.zeros(64))


@pytest.mark.parametrize("row", [[-INF] * 64, [1, NAN, 2], [1, INF, 2]])
def test_an_undefined_row_is_nan_throughout(row):
    kernel_gives(softmax, array(row), np.full(len(row), NAN))


def test_every_pass_sees_the_same_scaled_values():
    x = array([1e11, 1e11, 0.9e11] * 11)
    kernel_gives(lambda x: softmax(x * 0.3), x, [1 / 22, 1 / 22, 0] * 11)


def test_log_softmax_subtracts_the_maximum_first():
    kernel_gives(lambda x: x - reduce("LogSumExp", x), array([1e8, 1e8]), [-0.693147] * 2)


def test_logsumexp_of_a_masked_row_is_minus_infinity():
    kernel_gives(lambda x: reduce("LogSumExp", x), array([-INF] * 5), [-INF])


def test_logaddexp_of_infinities():
    def formula(a, b):
        return op.Max(a, b) + op.Log(1 + op.Exp(op.Where(op.Equal(a, b), 0.0, -op.Abs(a - b))))

    feeds = {"a": array([1, INF, -INF]), "b": array([INF, INF, -INF])}
    assert_gives(check(build(formula, a=f32(3), b=f32(3))).model, feeds, [INF, INF, -INF])


@pytest.mark.parametrize(
    ("formula", "shape"),
    [(op.LogSoftmax, (10, 0)), (lambda x: layer_norm(x, 10), (1, 0, 10))],
)
@pytest.mark.parametrize("static", [True, False])
def test_an_empty_tensor_gives_an_empty_result(formula, shape, static):
    model = build(formula, x=f32(*(d if d or static else "length" for d in shape)))
    feeds = {"x": np.zeros(shape, np.float32)}
    assert run(fuse(model).model, feeds, kernels=True)[0].shape == shape


def test_a_sum_of_squared_deviations_over_more_elements_than_fp16_can_count():
    model = build(lambda x: total((x - mean(x)) ** 2), x=f16("batch", "width"))
    x = np.tile(np.float16([0.03125, -0.03125]), (1, 35_000))
    fused = fuse(model)
    assert fused.ops == ["FusedWelford"]
    np.testing.assert_allclose(run(fused.model, {"x": x}, kernels=True)[0], 70_000 / 1024, 1e-3)
