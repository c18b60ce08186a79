"""The work that is timed, spelled once for each kind of contestant."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import functional

Shape = tuple[int, ...]

EPSILON = 1e-5
SCALE = 0.125
GROUPS = 32


@dataclass(frozen=True)
class Work:
    # x has the case's shape, as have `other` and `mask`. `scale` and `bias` are weights along the
    # last axis, or along the channels, and `row` is an input along the last axis.
    inputs: tuple[str, ...]
    # PyTorch's own op where it has one, of the inputs and the axis. Also the float64 reference.
    torch: Callable[..., Any]
    # ONNX nodes in the text syntax, with the constants of onnx_graphs.py: primitives only, and the
    # runtime's own op where there is one.
    decomposed: str
    whole: str | None = None
    outputs: tuple[str, ...] = ("y",)
    any_axis: bool = False


_EXPONENTIALS = """
    top = ReduceMax({0}, axes)
    shifted = Sub({0}, top)
    e = Exp(shifted)
    total = ReduceSum(e, axes)
"""
_MOMENTS = """
    mean = ReduceMean({0}, axes)
    centred = Sub({0}, mean)
    square = Pow(centred, two)
    variance = ReduceMean(square, axes)
"""
_STANDARD = f"""{_MOMENTS}
    padded = Add(variance, epsilon)
    deviation = Sqrt(padded)
    unit = Div(centred, deviation)
"""
_AFFINE = """
    scaled = Mul({0}, scale)
    y = Add(scaled, bias)
"""
_MASKED = """
    product = Mul(x, factor)
    scores = Add(product, mask)
"""
_GROUPED = "grouped = Reshape(x, groups_shape)"
_UNGROUPED = """
    back = Reshape(unit, x_shape)
    scale_column = Unsqueeze(scale, axes)
    bias_column = Unsqueeze(bias, axes)
    scaled = Mul(back, scale_column)
    y = Add(scaled, bias_column)
"""
_LOG_ADD_EXP = """
    top = Max(x, {0})
    difference = Sub(x, {0})
    distance = Abs(difference)
    negative = Neg(distance)
    tail = Softplus(negative)
    y = Add(top, tail)
"""


def _layer_norm(x: Any, scale: Any, bias: Any) -> Any:
    return functional.layer_norm(x, scale.shape, scale, bias, EPSILON)


def _mean_deviation_norm(x: Any, scale: Any, bias: Any, axis: int) -> Any:
    centred = x - x.mean(axis, keepdim=True)
    return centred / (centred.abs().mean(axis, keepdim=True) + EPSILON) * scale + bias


WORKS = {
    "softmax": Work(
        ("x",),
        lambda x, axis: x.softmax(axis),
        _EXPONENTIALS.format("x") + "y = Div(e, total)",
        "y = Softmax<axis = $axis>(x)",
        any_axis=True,
    ),
    "masked_softmax": Work(
        ("x", "mask"),
        lambda x, mask, axis: torch.add(mask, x, alpha=SCALE).softmax(axis),
        _MASKED + _EXPONENTIALS.format("scores") + "y = Div(e, total)",
        _MASKED + "y = Softmax<axis = $axis>(scores)",
    ),
    "log_softmax": Work(
        ("x",),
        lambda x, axis: x.log_softmax(axis),
        _EXPONENTIALS.format("x") + "log = Log(total)\ny = Sub(shifted, log)",
        "y = LogSoftmax<axis = $axis>(x)",
        any_axis=True,
    ),
    "logsumexp": Work(
        ("x",),
        lambda x, axis: x.logsumexp(axis, keepdim=True),
        _EXPONENTIALS.format("x") + "log = Log(total)\ny = Add(log, top)",
        "y = ReduceLogSumExp(x, axes)",
        any_axis=True,
    ),
    "mean_variance": Work(
        ("x",),
        lambda x, axis: torch.var_mean(x, axis, correction=0, keepdim=True)[::-1],
        _MOMENTS.format("x"),
        outputs=("mean", "variance"),
        any_axis=True,
    ),
    "layer_norm": Work(
        ("x", "scale", "bias"),
        lambda x, scale, bias, axis: _layer_norm(x, scale, bias),
        _STANDARD.format("x") + _AFFINE.format("unit"),
        "y = LayerNormalization(x, scale, bias)",
    ),
    "add_layer_norm": Work(
        ("x", "other", "scale", "bias"),
        lambda x, other, scale, bias, axis: _layer_norm(x + other, scale, bias),
        "sum = Add(x, other)" + _STANDARD.format("sum") + _AFFINE.format("unit"),
        f"y = com.microsoft.SkipLayerNormalization<epsilon = {EPSILON:f}>(x, other, scale, bias)",
    ),
    "rms_norm": Work(
        ("x", "scale"),
        lambda x, scale, axis: functional.rms_norm(x, scale.shape, scale, EPSILON),
        """
        square = Pow(x, two)
        mean = ReduceMean(square, axes)
        padded = Add(mean, epsilon)
        root = Sqrt(padded)
        inverse = Reciprocal(root)
        unit = Mul(x, inverse)
        y = Mul(unit, scale)
        """,
        "y = RMSNormalization(x, scale)",
    ),
    "group_norm": Work(
        ("x", "scale", "bias"),
        lambda x, scale, bias, axis: functional.group_norm(x, GROUPS, scale, bias, EPSILON),
        _GROUPED + _STANDARD.format("grouped") + _UNGROUPED,
        _GROUPED + "\nunit = InstanceNormalization(grouped, group_ones, group_zeros)" + _UNGROUPED,
    ),
    "l2_norm": Work(
        ("x",),
        lambda x, axis: functional.normalize(x, dim=axis, eps=EPSILON),
        "length = ReduceL2(x, axes)\nfloored = Max(length, epsilon)\ny = Div(x, floored)",
        "y = LpNormalization<axis = $axis>(x)",
        any_axis=True,
    ),
    # LayerNorm's work with the mean absolute deviation, which no rule knows.
    "unknown_region": Work(
        ("x", "scale", "bias"),
        _mean_deviation_norm,
        """
        mean = ReduceMean(x, axes)
        centred = Sub(x, mean)
        distance = Abs(centred)
        spread = ReduceMean(distance, axes)
        padded = Add(spread, epsilon)
        unit = Div(centred, padded)
        """
        + _AFFINE.format("unit"),
    ),
    "acos": Work(("x",), lambda x, axis: x.acos(), "y = Acos(x)"),
    "atan_grad": Work(
        ("x", "other"),
        lambda x, other, axis: other / (x * x + 1),
        "square = Mul(x, x)\npadded = Add(square, one)\ny = Div(other, padded)",
    ),
    "logaddexp": Work(
        ("x", "other"),
        lambda x, other, axis: torch.logaddexp(x, other),
        _LOG_ADD_EXP.format("other"),
    ),
    "logaddexp_broadcast": Work(
        ("x", "row"),
        lambda x, row, axis: torch.logaddexp(x, row),
        _LOG_ADD_EXP.format("row"),
    ),
}
