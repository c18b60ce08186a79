"""A rewritten model keeps the fusions that ONNX Runtime does better."""

from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx_algebra import (
    F32,
    I64,
    Value,
    build,
    const,
    f32,
    layer_norm,
    op,
    softmax,
    unsqueeze,
    weight,
)
from onnx_checks import LIBRARY, check, random_feeds

U8, I8 = onnx.TensorProto.UINT8, onnx.TensorProto.INT8


def optimized_ops(model, folder):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.optimized_model_filepath = str(folder / "optimized.onnx")
    options.register_custom_ops_library(str(LIBRARY))
    onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return Counter(node.op_type for node in onnx.load(folder / "optimized.onnx").graph.node)


def conv(x):
    return op.Conv(x, weight(16, 16, 1, 1) / 16, weight(16))


def residual_block(x):
    x = op.Relu(conv(x))
    y = op.BatchNormalization(conv(x), *(weight(16) for _ in range(4)))
    return op.Flatten(op.GlobalAveragePool(op.Relu(y + x)))


def squeeze_and_excite(x):
    x = conv(x)
    x = x * op.Sigmoid(x)
    return conv(x * op.Sigmoid(conv(op.GlobalAveragePool(x))))


def gemm_with_activation(x):
    return op.MatMul(op.Relu(op.MatMul(op.Flatten(x), weight(256, 8)) + weight(8)), weight(8, 8))


def quantized_softmax(x):
    def quantize(v, scale):
        small = op.QuantizeLinear(v, const(scale), const(0, U8))
        return op.DequantizeLinear(small, const(scale), const(0, U8))

    return quantize(op.Softmax(quantize(x, 0.1)), 1 / 256)


def dynamic_quantization(x):
    small, scale, zero = op.DynamicQuantizeLinear(x, outputs=3)
    product = op.MatMulInteger(small, const([[1] * 4] * 4, I8), zero, const(0, I8))
    return op.Sin(product.to(F32) * (Value(scale.name, F32) * 0.1) + weight(4))


@pytest.mark.parametrize(
    "formula",
    [
        residual_block,
        squeeze_and_excite,
        gemm_with_activation,
        quantized_softmax,
        dynamic_quantization,
    ],
)
def test_the_runtime_optimises_the_rewritten_model_as_it_did_the_original(formula, tmp_path):
    model = build(formula, x=f32(1, 16, 4, 4))
    assert optimized_ops(check(model).model, tmp_path) == optimized_ops(model, tmp_path)


def attention(x, mask, bias_first):
    def linear(v):
        product = op.MatMul(v, weight(24, 24) / 24)
        return weight(24) + product if bias_first else product + weight(24)

    def head(order):
        return op.Transpose(op.Reshape(linear(x), [0, 0, 2, 12]), perm=order)

    x = layer_norm(x)
    mask = (1 - unsqueeze(unsqueeze(mask, 1), 2).to(F32)) * -10000
    p = op.Softmax(op.MatMul(head([0, 2, 1, 3]), head([0, 2, 3, 1])) / 12**0.5 + mask, axis=3)
    y = op.Transpose(op.MatMul(p, head([0, 2, 1, 3])), perm=[0, 2, 1, 3])
    return op.Sin(layer_norm(linear(op.Reshape(y, [0, 0, 24])) + x))


@pytest.mark.parametrize("opset", [11, 12, 13, 17])
@pytest.mark.parametrize("bias_first", [False, True])
def test_attention_is_left_exactly_where_the_runtime_fuses_it(opset, bias_first, tmp_path):
    inputs = {"x": f32("batch", "seq", 24), "mask": (I64, ["batch", "seq"])}
    model = build(lambda x, mask: attention(x, mask, bias_first), opset, **inputs)
    fused = check(model, random_feeds(model) | {"mask": np.ones((3, 5), np.int64)})
    expected = optimized_ops(model, tmp_path)["Attention"]
    assert optimized_ops(fused.model, tmp_path)["Attention"] == expected
    assert fused.meanings.count("softmax") == 1 - expected


def test_a_norm_takes_the_bias_and_the_residual_before_it():
    def formula(x):
        return layer_norm(op.MatMul(x, weight(24, 24)) + weight(24) + x)

    assert check(build(formula, x=f32("batch", "seq", 24))).ops == [
        "MatMul",
        "FusedWelford",
    ]


def test_a_softmax_after_a_conv_is_taken():
    assert check(build(lambda x: softmax(conv(x), (1,)), x=f32(1, 16, 4, 4))).meanings == [
        "softmax"
    ]
