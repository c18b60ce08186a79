"""What each op computes."""

import numpy as np
import pytest
from c_api_binding import (
    EPSILON,
    TYPE_NUMBERS,
    assert_close,
    call,
    every_float,
    layer_norm,
    mean,
    normal,
    slow,
    variance,
)
from ml_dtypes import bfloat16

INF = np.inf


def f32(*values):
    return np.array(values, np.float32)


def welford_lanes(row, lanes, dtype=np.float32):
    """Feeds `row` through WelfordUpdate in place. What follows its end is NaN."""
    means, m2 = np.zeros((2, lanes), np.float32)
    for call_number, start in enumerate(range(0, len(row), lanes), 1):
        part = row[start : start + lanes]
        chunk = np.full(lanes, np.nan, dtype)
        chunk[: len(part)] = part
        call(
            "WelfordUpdate",
            chunk,
            means,
            m2,
            np.array(call_number),
            len(part),
            means,
            m2,
        )
    return means, m2


def finalize(means, m2, counts, head_and_tail=(0, -1, 0), correction=0.0):
    results = [np.zeros((), np.float32) for _ in range(2)]
    call("WelfordFinalize", means, m2, counts, *head_and_tail, correction, *results)
    return [float(result) for result in results]


@every_float
def test_welford_of_1_to_20_in_8_lanes(dtype):
    means, m2 = welford_lanes(np.arange(1, 21), 8, dtype)
    assert means.tolist() == [9, 10, 11, 12, 9, 10, 11, 12]
    assert m2.tolist() == [128] * 4 + [32] * 4
    assert finalize(means, m2, None, (3, 4, 2)) == [10.5, 33.25]
    assert finalize(means, m2, np.repeat(np.int32([3, 2]), 4)) == [10.5, 33.25]
    assert finalize(means, m2, None, (3, 4, 2), correction=1.0) == [10.5, 35]


@pytest.mark.parametrize(("length", "lanes"), [(3, 8), (64, 8), (1000, 128), (1, 1)])
def test_welford_with_any_tail(length, lanes):
    row = normal(length) + 100
    calls = -(-length // lanes)
    head_and_tail = (calls, length - (calls - 1) * lanes, calls - 1)
    results = finalize(*welford_lanes(row, lanes), None, head_and_tail)
    assert results == pytest.approx([row.mean(dtype=float), row.var(dtype=float)], 2e-5)


def test_welford_over_several_axes_into_a_wider_type():
    x = normal((4, 5, 6), np.float16)
    means, variances = np.zeros((2, 5), np.float32)
    call("Welford", x, [0, -1], 2, 0, 1.0, means, variances)
    assert_close(means, x.mean((0, 2), float))
    assert_close(variances, x.var((0, 2), float, ddof=1))


def test_add_layer_norm_gives_every_optional_output():
    x, residual, y, both = normal((4, 3, 5, 7))
    means, rstd = np.zeros((2, 3, 5, 1), np.float32)
    call("AddLayerNorm", x, residual, None, x[0, 0], 2, 1e-5, y, both, means, rstd)
    exact = x.astype(float) + residual
    assert_close(y, layer_norm(exact, 1, x[0, 0]))
    assert_close(both, exact)
    assert_close(means, mean(exact))
    assert_close(rstd, 1 / np.sqrt(variance(exact) + 1e-5))


def test_group_norm_scales_each_channel():
    (x, y), (scale, bias) = normal((2, 2, 6, 5, 3)), normal((2, 6), seed=1)
    call("GroupNorm", x, scale, bias, 3, 1e-5, y)
    normalised = layer_norm(x.astype(float).reshape(2, 3, -1), 1, 0).reshape(x.shape)
    assert_close(y, normalised * scale[:, None, None] + bias[:, None, None])


@every_float
@pytest.mark.parametrize("batch", [1, 5, 8])
@pytest.mark.parametrize("tile", [[1, 4, 1, 64], [3, 32, 1, 256], [2, 5, 9, 100], [2**62] * 4])
def test_softmax_loses_nothing_to_its_tile(dtype, batch, tile):
    x, y = normal((2, batch, 32, 1, 256), dtype)
    call("Softmax", x, -1, tile, y)
    e = np.exp(x.astype(float))
    tolerance = max(EPSILON[dtype], 1e-6)
    np.testing.assert_allclose(y.astype(float), e / e.sum(-1, keepdims=True), tolerance, 6e-8)


def log_add_exp(a, b, base=-1.0, scale=1.0, shift=0.0, dtype=np.float32):
    y = np.zeros(np.broadcast_shapes(a.shape, b.shape), dtype)
    call("LogAddExp", a, b, base, scale, shift, y)
    return y


@every_float
@pytest.mark.parametrize("a_type", TYPE_NUMBERS)
def test_log_add_exp_takes_any_types_up_to_rank_8(dtype, a_type):
    for b_type in TYPE_NUMBERS:
        a, b = (
            20 * normal((2, 1, 3, 1, 2, 1, 1, 9)),
            20 * normal((2, 1, 2, 1, 2, 3, 1), seed=1),
        )
        a, b = ((abs(v) if t[0] == "u" else v).astype(t) for v, t in ((a, a_type), (b, b_type)))
        expected = np.logaddexp(a.astype(float), b.astype(float))
        assert_close(log_add_exp(a, b, dtype=dtype), expected, dtype)


def test_log_add_exp_does_not_narrow_its_inputs_to_its_output():
    a, b = np.array([2**64 - 1], np.uint64), np.array([-(2**63)], np.int64)
    assert log_add_exp(a, b) == 2.0**64
    # In bf16, -20.06 would be -20.
    tiny = log_add_exp(f32(0), f32(-20.06), dtype=bfloat16)
    assert float(tiny[0]) == pytest.approx(np.exp(-20.06), 2.0**-8, 0)


@pytest.mark.parametrize("base", [-1.0, 2.0])
def test_log_add_exp_at_infinities(base):
    a, b = (
        f32(INF, -INF, INF, -INF, INF, np.nan, 1),
        f32(INF, -INF, -INF, 3, 3, INF, np.nan),
    )
    np.testing.assert_array_equal(log_add_exp(a, b, base), [INF, -INF, INF, 3, INF, np.nan, np.nan])


def test_log_add_exp_keeps_tiny_results():
    b = -np.arange(87, dtype=np.float32)
    np.testing.assert_allclose(log_add_exp(f32(0), b), np.log1p(np.exp(b.astype(float))), 4e-7)


@pytest.mark.parametrize(
    ("base", "scale", "shift"),
    [
        (2.0, 1.0, 0.0),
        (1.0, 1.0, 0.0),
        (10.0, 0.5, -1.0),
        (-1.0, 1.0, 100.0),
        (0.5, 1.0, 0.0),
    ],
)
def test_log_add_exp_with_base_scale_and_shift(base, scale, shift):
    a, b = f32(0, 1, -3, 7, 300), f32(0, 2.5, -4, -9, 2)
    log = 1 if abs(base) == 1 else np.log(base)
    power = (shift - scale * abs(a.astype(float) - b)) * log
    expected = np.maximum(a, b) + np.logaddexp(0, power) / log
    np.testing.assert_allclose(log_add_exp(a, b, base, scale, shift), expected, 2e-6, 4e-5)


def worst_acos_ulps(bits):
    worst = 0
    for sign in (1, -1):
        x, y = sign * bits.view(np.float32), np.empty(bits.shape, np.float32)
        call("Acos", x, y)
        exact = np.arccos(x, dtype=np.float64)
        ulp = np.ldexp(1.0, np.frexp(exact)[1] - 24)
        errors = abs(y - exact) / ulp
        assert not np.isnan(errors).any()
        worst = max(worst, errors.max())
    return worst


ONE = 0x3F800000


def test_acos_is_within_4_ulp():
    assert worst_acos_ulps(np.arange(0, ONE, 1009, dtype=np.uint32)) <= 4
    assert worst_acos_ulps(np.arange(ONE - 2**16, ONE + 1, dtype=np.uint32)) <= 4


@slow
def test_acos_is_within_4_ulp_for_every_float():
    starts = range(0, ONE + 1, 2**15)
    blocks = (np.arange(s, min(s + 2**15, ONE + 1), dtype=np.uint32) for s in starts)
    worst = max(map(worst_acos_ulps, blocks))
    print(f"worst: {worst:.2f} ulp")
    assert worst <= 4


@every_float
def test_acos_is_nan_outside_its_domain(dtype):
    x = np.array([1 + EPSILON[dtype], -1 - EPSILON[dtype], 3e4, INF, -INF, np.nan], dtype)
    call("Acos", x, x)
    assert np.isnan(x).all()


@slow
def test_more_than_2_to_the_31_elements():
    """Takes 4 GiB."""
    count = 2**31 + 1024
    x = np.zeros(count, np.float16)
    x[-1] = -1
    call("Acos", x, x)
    bits = x.view(np.uint16)
    assert bits[:-1].min() == bits[:-1].max()
    assert (x[0], x[-1]) == (np.float16(np.pi / 2), np.float16(np.pi))

    x[:], x[-1] = 0, 1024
    results = [np.zeros((), np.float32) for _ in range(2)]
    call("Welford", x, None, 0, 0, 0.0, *results)
    np.testing.assert_allclose(results, [2**10 / count, 2**20 / count], 1e-5)

    rows = x.reshape(-1, 1024)
    call("Softmax", rows, -1, None, rows)
    assert bits[:-1024].min() == bits[:-1024].max()
    assert (x[0], x[-2], x[-1]) == (2.0**-10, 0, 1)

    x[-1] = 60
    call("LogSoftmax", x, 0, None, x)
    assert (x[0], x[2**31], x[-1]) == (-60, -60, 0)
