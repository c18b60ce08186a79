"""Writes block.onnx: a small transformer block whose softmax and norms are all decomposed."""

from pathlib import Path

import numpy as np
import onnx

WIDTH = 64
HEADS = 4
HIDDEN = 128


def layer_norm(name: str, x: str) -> str:
    """As PyTorch exports it before opset 17."""
    return f"""
        {name}_mean = ReduceMean <axes = [-1]> ({x})
        {name}_centred = Sub ({x}, {name}_mean)
        {name}_square = Pow ({name}_centred, two)
        {name}_variance = ReduceMean <axes = [-1]> ({name}_square)
        {name}_padded = Add ({name}_variance, epsilon)
        {name}_sigma = Sqrt ({name}_padded)
        {name}_normal = Div ({name}_centred, {name}_sigma)
        {name}_scaled = Mul ({name}_normal, {name}_gain)
        {name} = Add ({name}_scaled, {name}_bias)
    """


def rms_norm(name: str, x: str) -> str:
    """As Llama writes it."""
    return f"""
        {name}_square = Pow ({x}, two)
        {name}_power = ReduceMean <axes = [-1]> ({name}_square)
        {name}_padded = Add ({name}_power, epsilon)
        {name}_root = Sqrt ({name}_padded)
        {name}_factor = Reciprocal ({name}_root)
        {name}_normal = Mul ({x}, {name}_factor)
        {name} = Mul ({name}_gain, {name}_normal)
    """


def heads(name: str, order: list[int]) -> str:
    """One projection of the first norm, split into heads."""
    return f"""
        {name}_flat = MatMul (norm1, {name}_weight)
        {name}_split = Reshape ({name}_flat, split_shape)
        {name} = Transpose <perm = {order}> ({name}_split)
    """


TEXT = f"""
<ir_version: 8, opset_import: ["" : 17]>
block (float[batch, seq, {WIDTH}] x, float[batch, 1, 1, seq] mask)
    => (float[batch, seq, {WIDTH}] y)
<
    float half = {{0.5}}, float one = {{1}}, float two = {{2}}, float root_two = {{{2**0.5}}},
    float epsilon = {{0.00001}}, float scale = {{{(WIDTH / HEADS) ** -0.5}}},
    int64[1] last_axis = {{-1}},
    int64[4] split_shape = {{0, 0, {HEADS}, {WIDTH // HEADS}}},
    int64[3] merged_shape = {{0, 0, {WIDTH}}}
>
{{
    {layer_norm("norm1", "x")}
    {heads("query", [0, 2, 1, 3])}
    {heads("key", [0, 2, 3, 1])}
    {heads("value", [0, 2, 1, 3])}
    scores = MatMul (query, key)
    scaled = Mul (scores, scale)
    masked = Add (scaled, mask)
    largest = ReduceMax <axes = [-1]> (masked)
    shifted = Sub (masked, largest)
    exponential = Exp (shifted)
    total = ReduceSum (exponential, last_axis)
    attention = Div (exponential, total)
    mixed = MatMul (attention, value)
    by_token = Transpose <perm = [0, 2, 1, 3]> (mixed)
    merged = Reshape (by_token, merged_shape)
    attended = MatMul (merged, attended_weight)
    residual1 = Add (x, attended)

    {layer_norm("norm2", "residual1")}
    up = MatMul (norm2, up_weight)
    gelu_scaled = Div (up, root_two)
    gelu_erf = Erf (gelu_scaled)
    gelu_gate = Add (gelu_erf, one)
    gelu_gated = Mul (up, gelu_gate)
    gelu = Mul (gelu_gated, half)
    down = MatMul (gelu, down_weight)
    residual2 = Add (residual1, down)

    {rms_norm("y", "residual2")}
}}
"""


def make_block() -> onnx.ModelProto:
    """The block, with seeded random weights."""
    model = onnx.parser.parse_model(TEXT)
    random = np.random.default_rng(0)

    def add_weight(name: str, mean: float, *shape: int) -> None:
        values = random.normal(mean, WIDTH**-0.5, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))

    for name in ("query", "key", "value", "attended"):
        add_weight(f"{name}_weight", 0, WIDTH, WIDTH)
    add_weight("up_weight", 0, WIDTH, HIDDEN)
    add_weight("down_weight", 0, HIDDEN, WIDTH)
    for name in ("norm1", "norm2", "y"):
        add_weight(f"{name}_gain", 1, WIDTH)
    for name in ("norm1", "norm2"):
        add_weight(f"{name}_bias", 0, WIDTH)
    for node in model.graph.node:
        node.name = node.output[0]
    onnx.checker.check_model(model, full_check=True)
    return model


if __name__ == "__main__":
    onnx.save(make_block(), Path(__file__).with_name("block.onnx"))
