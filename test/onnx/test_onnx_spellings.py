"""How exporters and model families spell each op.

A spelling must come out as one fused op with the stated meaning. Where it names an op of ONNX,
`--emit builtin` must find that op too.
"""

import pytest
from onnx import helper
from onnx_algebra import (
    BOOL,
    F16,
    F32,
    I64,
    INF,
    build,
    const,
    f16,
    f32,
    flags,
    layer_norm,
    mean,
    op,
    peak,
    reduce,
    rms,
    rsqrt,
    softmax,
    squeeze,
    standardize,
    total,
    unsqueeze,
    weight,
)
from onnx_checks import check, check_builtin

N = 24
EPS = 1e-5
ROWS = f32("batch", "seq", N)
HALF_ROWS = f16("batch", "seq", N)
IMAGES = f32("batch", 8, 3, 5)
LN, RMS, GN = "LayerNormalization", "RMSNormalization", "GroupNormalization"
SPELLINGS = []


def spelling(meaning, builtin=None, opset=18, around=(), **inputs):
    """`around` lists the ops that may stay beside the fused one."""

    def add(function):
        arguments = (
            function,
            meaning,
            builtin,
            opset,
            set(around),
            inputs or {"x": ROWS},
        )
        SPELLINGS.append(pytest.param(*arguments, id=function.__name__))
        return function

    return add


def moments(x, axes=(-1,)):
    d = x - mean(x, axes)
    return d, mean(d * d, axes)


def row_length(x):
    return reduce("Prod", op.Gather(op.Shape(x), [-1]), None, keep=0).to(F32)


def grouped(x):
    rows = op.Reshape(x, [0, 4, -1])
    return op.Reshape(op.InstanceNormalization(rows, const([1] * 4), const([0] * 4)), op.Shape(x))


# PyTorch's TorchScript exporter.


@spelling("layer_norm", LN, opset=11)
def torch_layer_norm(x):
    return layer_norm(x)


@spelling("layer_norm", LN, opset=13)
def torch_layer_norm_without_weights(x):
    return standardize(x)


@spelling("layer_norm", LN, opset=13, x=f32("batch", 4, 6))
def torch_layer_norm_over_two_axes(x):
    return standardize(x, (-2, -1)) * weight(4, 6) + weight(4, 6)


@spelling("rms_norm", RMS, opset=13)
def torch_inverse_root(x):
    return x * (1 / op.Sqrt(mean(x * x) + EPS)) * weight(N)


@spelling("std", opset=13)
def torch_biased_deviation(x):
    return op.Sqrt(moments(x)[1])


@spelling("variance", opset=13, x=f32("batch", "width"))
def torch_unbiased_variance(x):
    n = row_length(x)
    return moments(x)[1] * n / (n - 1)


@spelling("group_norm", GN, opset=13, x=IMAGES)
def torch_group_norm(x):
    return grouped(x) * weight(8, 1, 1) + weight(8, 1, 1)


@spelling("group_norm", GN, opset=17, x=f32("batch", 8, "height", "width"))
def torch_group_norm_of_any_size(x):
    return grouped(x) * weight(8, 1, 1) + weight(8, 1, 1)


@spelling("l2_norm", opset=13)
def torch_l2_norm(x):
    return x / op.Expand(op.Clip(reduce("L2", x), 1e-12), op.Shape(x))


@spelling("softmax", opset=11, around=["Transpose"], x=IMAGES)
def torch_inner_softmax(x):
    order = [0, 3, 2, 1]
    return op.Transpose(op.Softmax(op.Transpose(x, perm=order), axis=3), perm=order)


@spelling("layer_norm", LN, opset=12)
def old_torch_two_subs_and_casts(x):
    m = mean(x)
    v = mean((x - m).to(F32) ** const(2, I64).to(F32))
    return (x - m) / op.Sqrt(v + EPS) * weight(N) + weight(N)


# PyTorch's dynamo exporter.


@spelling("rms_norm", RMS)
def dynamo_rms_norm(x):
    return weight(N) * rms(x)


@spelling("layer_norm", LN)
def dynamo_layer_norm_without_gamma(x):
    return op.LayerNormalization(x, op.Expand(const(1.0), op.Shape(x, start=-1)))


@spelling("rms_norm", RMS, opset=23)
def dynamo_whole_rms_norm(x):
    return op.RMSNormalization(x, weight(N))


@spelling("group_norm", GN, x=IMAGES)
def dynamo_group_norm(x):
    one, zero = (op.Expand(op.CastLike(const(c), x), [4]) for c in (1.0, 0.0))
    y = op.Reshape(op.InstanceNormalization(op.Reshape(x, [0, 4, -1]), one, zero), op.Shape(x))
    g, b = (op.CastLike(unsqueeze(weight(8), 1, 2), y) for _ in range(2))
    return y * g + b


@spelling("group_norm", GN, opset=21, x=IMAGES)
def dynamo_whole_group_norm(x):
    return op.GroupNormalization(x, weight(8), weight(8), num_groups=4)


@spelling(None, a=ROWS, b=ROWS)
def dynamo_logaddexp(a, b):
    return op.Log(op.Exp(a) + op.Exp(b))


@spelling("softmax", "Softmax", around=["Where"], s=ROWS, mask=flags("batch", 1, N))
def dynamo_attention_mask(s, mask):
    p = op.Softmax(s + op.Where(mask, 0.0, -3.4028235e38))
    return op.Where(op.IsNaN(p), 0.0, p)


# Keras and tf2onnx.


@spelling("layer_norm", LN, opset=15)
def keras_layer_norm(x):
    m = mean(x)
    k = rsqrt(mean((x - m) ** 2) + EPS) * weight(N)
    return x * k + (-m * k + weight(N))


@spelling("layer_norm", LN, opset=15)
def tensorflow_batch_norm_form(x):
    m = mean(x)
    d = x - m
    k = rsqrt(mean(d * d) + EPS) * weight(N)
    return x * k + (weight(N) - m * k)


@spelling("layer_norm", LN, opset=13)
def tf2onnx_pooled_means(x):
    d = x - op.GlobalAveragePool(x)
    return d * rsqrt(op.GlobalAveragePool(d * d) + EPS) * weight(N) + weight(N)


@spelling("layer_norm", LN, opset=13, x=f32("batch", 5, N))
def tf2onnx_instance_norm(x):
    return op.InstanceNormalization(x, const([1] * 5), const([0] * 5)) * weight(N) + weight(N)


@spelling("layer_norm", opset=15, x=f32(3, 5, N))
def keras_training_batch_norm(x):
    one, zero = const([1] * 15), const([0] * 15)
    running = weight(15), weight(15)
    rows = op.Reshape(x, [1, 15, N, 1])
    y, _, _ = op.BatchNormalization(rows, one, zero, *running, training_mode=1, outputs=3)
    return op.Reshape(y, op.Shape(x)) * weight(N) + weight(N)


@spelling("l2_norm")
def keras_l2_norm(x):
    return x * rsqrt(op.Max(total(x * x), 1e-12))


# JAX and Flax.


@spelling("layer_norm", LN)
def flax_layer_norm(x):
    m = mean(x, keep=0)
    v = op.Max(0.0, mean(x * x, keep=0) - m * m)
    return (x - unsqueeze(m, -1)) * (rsqrt(unsqueeze(v, -1) + EPS) * weight(1, 1, N)) + weight(N)


@spelling("rms_norm", RMS)
def flax_rms_norm(x):
    return (x - 0) * (rsqrt(mean(x * x) + EPS) * weight(N))


@spelling("l2_norm")
def flax_l2_norm(x):
    return x * rsqrt(total(x * x) + EPS)


@spelling("softmax", "Softmax")
def jax_softmax(x):
    shift = unsqueeze(op.Max(-INF, peak(x, keep=0)), 2)
    e = op.Exp(x - op.Expand(shift, op.Shape(x)))
    return e / op.Expand(unsqueeze(total(e, keep=0), 2), op.Shape(x))


@spelling("rms_norm", RMS, x=f32(3, 5, N))
def lowered_mean(x):
    return x * rsqrt(op.Reshape(total(x * x, keep=0) * (1 / N), [3, 5, 1]) + EPS) * weight(N)


# Paddle.


@spelling("layer_norm", opset=13, x=f32("batch", 4, 6))
def paddle_layer_norm(x):
    row = op.Slice(op.Shape(x), [1], [3])
    return standardize(x.to(F32), (1, 2)) * op.Reshape(weight(N), row) + op.Reshape(weight(N), row)


@spelling("group_norm", GN, opset=11, x=IMAGES)
def paddle_group_norm(x):
    return grouped(x) * unsqueeze(weight(8), 1, 2) + unsqueeze(weight(8), 1, 2)


@spelling(None, opset=13)
def paddle_p_norm(x):
    return total(op.Abs(x) ** 3) ** (1 / 3)


# Model families.


@spelling("rms_norm", x=HALF_ROWS)
def t5(x):
    return weight(N, dtype=F16) * (x.to(F32) * rsqrt(mean(x.to(F32) ** 2) + EPS)).to(F16)


@spelling("rms_norm", RMS, x=HALF_ROWS)
def llama(x):
    return weight(N, dtype=F16) * rms(x.to(F32)).to(F16)


@spelling("rms_norm", RMS, x=HALF_ROWS)
def olmo_2(x):
    return (weight(N, dtype=F16).to(F32) * rms(x.to(F32))).to(F16)


@spelling("rms_norm", RMS, x=HALF_ROWS)
def gemma(x):
    return (rms(x.to(F32)) * (1 + weight(N, dtype=F16).to(F32))).to(F16)


@spelling("rms_norm", RMS, x=HALF_ROWS)
def gemma_4(x):
    w = x.to(F32)
    return (w * (mean(w**2) + EPS) ** -0.5 * weight(N, dtype=F16).to(F32)).to(F16)


@spelling("layer_norm", LN, x=HALF_ROWS)
def cohere(x):
    w = x.to(F32)
    m = mean(w)
    return (weight(N, dtype=F16).to(F32) * ((w - m) * rsqrt(mean((w - m) ** 2) + EPS))).to(F16)


@spelling("layer_norm", LN, x=HALF_ROWS)
def olmo(x):
    return op.LayerNormalization(x.to(F32), const([1] * N)).to(F16)


@spelling("layer_norm", LN)
def nemotron(x):
    return op.LayerNormalization(x, weight(N) + 1, weight(N))


@spelling("layer_norm", LN, x=HALF_ROWS)
def deberta(x):
    return weight(N, dtype=F16) * standardize(x.to(F32)).to(F16) + weight(N, dtype=F16)


@spelling("silu + rms_norm", RMS, x=ROWS, gate=ROWS)
def mamba_2(x, gate):
    return weight(N) * rms(x * (gate * op.Sigmoid(gate)))


@spelling("layer_norm", x=IMAGES)
def channels_first(x):
    return weight(8, 1, 1) * standardize(x, (1,)) + weight(8, 1, 1)


@spelling("layer_norm", LN, around=["Transpose"], x=IMAGES)
def convnext(x):
    return op.Transpose(layer_norm(op.Transpose(x, perm=[0, 2, 3, 1]), 8), perm=[0, 3, 1, 2])


@spelling(None, x=f32("batch", "width"))
def tutorial_layer_norm(x):
    d, v = moments(x)
    n = row_length(x)
    return d / (op.Sqrt(v * n / (n - 1)) + EPS)


# The softmax family.


@spelling("softmax", "Softmax", s=ROWS, mask=f32("batch", 1, N))
def added_mask(s, mask):
    return softmax(s * 0.125 + mask)


@spelling("softmax", "Softmax", s=ROWS, mask=flags("seq", N))
def selected_mask(s, mask):
    return softmax(op.Where(mask, -INF, s))


@spelling("softmax", "Softmax", s=HALF_ROWS, mask=f16(N))
def soft_cap(s, mask):
    return softmax((5 * op.Tanh(s / 5) + mask).to(F32)).to(F16)


@spelling(
    "softmax",
    "Softmax",
    around=["Concat", "Slice"],
    s=ROWS,
    sink=f32("batch", "seq", 1),
)
def sinks(s, sink):
    z = op.Concat(s, sink, axis=-1)
    return op.Slice(op.Softmax(z - peak(z)), [0], [-1], [-1])


@spelling(None, s=ROWS, sink=f32("seq", 1))
def sinks_in_closed_form(s, sink):
    shift = op.Max(peak(s), sink)
    e = op.Exp(s - shift)
    return e / (total(e) + op.Exp(sink - shift))


@spelling("softmax", "Softmax")
def safe_softmax(s):
    masked = reduce("Min", op.Equal(s, -INF).to(I64)).to(BOOL)
    return op.Where(masked, 0.0, softmax(s))


@spelling("softmax")
def unshifted_softmax(x):
    e = op.Exp(x)
    return e / total(e)


@spelling("softmax", "Softmax")
def softmax_by_reciprocal(x):
    e = op.Exp(x - peak(x))
    return e * (1 / total(e))


@spelling("softmax", "Softmax", s=ROWS, mask=flags("batch", "seq", N))
def old_bert_mask(s, mask):
    return softmax(s + (1 - mask.to(F32)) * -10000)


@spelling("log_softmax", "LogSoftmax")
def shifted_log_softmax(x):
    z = x - peak(x)
    return z - op.Log(total(op.Exp(z)))


@spelling("log_softmax")
def log_softmax_by_logsumexp(x):
    return x - reduce("LogSumExp", x)


@spelling("log_softmax")
def log_of_softmax(x):
    return op.Log(softmax(x))


@spelling("logsumexp")
def shifted_logsumexp(x):
    c = peak(x)
    return c + op.Log(total(op.Exp(x - c)))


@spelling("logsumexp", "ReduceLogSumExp")
def guarded_logsumexp(x):
    m = peak(x)
    c = op.Where(op.IsInf(m), 0.0, m)
    return squeeze(c, -1) + op.Log(total(op.Exp(x - c), keep=0))


@spelling(None, a=ROWS, b=ROWS)
def stable_logaddexp(a, b):
    return op.Max(a, b) + op.Log(1 + op.Exp(op.Where(op.Equal(a, b), 0.0, -op.Abs(a - b))))


# Written by hand.


def expanded_softmax(x, expand):
    e = op.Exp(x - expand(peak(x)))
    return e / expand(total(e))


def torch_expand(x, shape):
    ones = op.ConstantOfShape(op.Shape(shape), value=helper.make_tensor("", I64, [1], [1]))
    return op.Expand(x, op.Where(op.Equal(shape, ones * -1), ones, shape))


@spelling("softmax", "Softmax", opset=13)
def softmax_expanded_to_a_shape(x):
    return expanded_softmax(x, lambda v: torch_expand(v, op.Reshape(op.Shape(x), [-1])))


@spelling("softmax", "Softmax", opset=13, x=f32("batch", "width"))
def softmax_expanded_to_a_list_of_sizes(x):
    width = unsqueeze(op.Gather(op.Shape(x), const(1, I64)), 0)
    return expanded_softmax(x, lambda v: torch_expand(v, op.Concat([-1], width, axis=0)))


@spelling("softmax", "Softmax")
def softmax_expanded_to_a_split_shape(x):
    batch, rest = op.Split(op.Shape(x), [1, 2], outputs=2)
    return expanded_softmax(x, lambda v: op.Expand(v, op.Concat(batch, rest, axis=0)))


@spelling("softmax", "Softmax")
def softmax_with_axes_counted_from_the_front(x):
    axes = op.Concat(op.Mod([-1], op.Size(op.Shape(x))), axis=0)
    e = op.Exp(x - op.ReduceMax(x, axes))
    return e / op.ReduceSum(e, axes)


@spelling("softmax", "Softmax")
def softmax_tiled(x):
    return expanded_softmax(x, lambda v: op.Tile(v, [1, 1, N]))


@spelling("softmax", "Softmax", opset=13, x=f32("batch", "width"))
def softmax_repeated_by_torch(x):
    times = op.Concat([1], op.Slice(op.Shape(x), [1], [2]), axis=0)
    ones = op.ConstantOfShape(op.Shape(times), value=helper.make_tensor("", I64, [1], [1]))
    return expanded_softmax(x, lambda v: op.Tile(op.Expand(v, ones), times))


@spelling("softmax", "Softmax")
def softmax_adding_the_negated_maximum(x):
    e = op.Exp(-peak(x, (2,)) + x)
    return total(e) ** -1 * e


@spelling("softmax", "Softmax")
def softmax_with_two_exponentials(x):
    return op.Exp(x - peak(x)) / total(op.Exp(x - peak(x)))


@spelling("softmax", "Softmax")
def softmax_through_identities(x):
    e = op.Identity(op.Exp(op.Dropout(x - op.Identity(peak(x)))))
    return e / total(op.Reshape(e, op.Shape(e)))


@spelling("softmax")
def softmax_as_exp_of_log_softmax(x):
    return op.Exp(op.LogSoftmax(x))


@spelling("softmax", x=IMAGES)
def softmax_over_separate_axes(x):
    return softmax(x, (1, 3))


@spelling("softmax", "Softmax", x=f32(N))
def softmax_of_a_vector_to_scalars(x):
    e = op.Exp(x - peak(x, None, keep=0))
    return e / total(e, None, keep=0)


@spelling("softmax", "Softmax", x=f32(N, "batch"))
def softmax_over_the_first_axis_without_kept_axes(x):
    e = op.Exp(x - peak(x, (0,), keep=0))
    return e / total(e, (0,), keep=0)


@spelling("softmax", "Softmax")
def softmax_with_axes_from_a_constant_node(x):
    axes = op.Constant(value_ints=[-1])
    e = op.Exp(x - op.ReduceMax(x, axes))
    return e / op.ReduceSum(e, axes)


@spelling("layer_norm", LN)
def layer_norm_by_sums(x):
    d = x - total(x) / N
    return d / op.Sqrt(reduce("SumSquare", d) / N + EPS) * weight(N) + weight(N)


@spelling("layer_norm", x=f32("batch", "width"))
def layer_norm_by_sums_of_any_length(x):
    n = op.Gather(op.Shape(x), const(1, I64)).to(F32)
    d = x - total(x) / n
    return d / op.Sqrt(total(d * d) / n + EPS)


@spelling("layer_norm", LN)
def layer_norm_with_the_scale_first(x):
    d, v = moments(x)
    return op.Sum(weight(N), weight(N) * d / (EPS + v) ** 0.5)


@spelling("layer_norm", LN)
def layer_norm_squaring_the_reversed_difference(x):
    m = mean(x)
    return (x - m) * rsqrt(mean(op.Abs(m - x) ** 2) + EPS)


@spelling("layer_norm", LN)
def layer_norm_by_raw_moments(x):
    m = mean(x)
    return (x - m) / op.Sqrt(mean(x**2) - m**2 + EPS) * weight(N) + weight(N)


@spelling("layer_norm", LN)
def layer_norm_as_rms_of_the_centred(x):
    return rms(x - mean(x)) * weight(N)


@spelling("layer_norm", around=["Add"], x=ROWS, shift=f32("batch", 1, N), scale=f32("batch", 1, N))
def adaptive_layer_norm(x, shift, scale):
    return standardize(x) * (1 + scale) + shift


@spelling("instance_norm", "InstanceNormalization", x=IMAGES)
def instance_norm_by_hand(x):
    return standardize(x, (2, 3)) * weight(1, 8, 1, 1) + weight(1, 8, 1, 1)


@spelling("instance_norm", x=IMAGES)
def instance_norm_by_nested_means(x):
    d = x - mean(mean(x, (3,)), (2,))
    return d / op.Sqrt(mean(mean(d * d, (3,)), (2,)) + EPS)


@spelling("group_norm", GN, x=IMAGES)
def group_norm_by_hand(x):
    y = standardize(op.Reshape(x, [-1, 4, 2, 3, 5]), (2, 3, 4))
    return op.Reshape(y, [-1, 8, 3, 5]) * weight(8, 1, 1) + weight(8, 1, 1)


@spelling("rms_norm", RMS)
def rms_norm_by_the_l2_norm(x):
    return x / op.Sqrt(reduce("L2", x) ** 2 / N + EPS) * weight(N)


@spelling("rms_norm", RMS)
def rms_norm_with_a_filled_epsilon(x):
    q = mean(x * x)
    eps = op.ConstantOfShape(op.Shape(q), value=helper.make_tensor("", F32, [1], [EPS]))
    return x / op.Sqrt(q + eps)


@spelling("rms_norm", x=ROWS, eps=f32())
def rms_norm_with_a_fed_epsilon(x, eps):
    return rms(x, eps * eps)


@spelling("variance")
def variance_by_raw_moments(x):
    return mean(x * x, keep=0) - mean(x, keep=0) ** 2


@spelling(None, x=ROWS, mask=flags("batch", "seq", 1))
def masked_mean_pooling(x, mask):
    m = op.Expand(mask.to(F32), op.Shape(x))
    return total(x * m, (1,), keep=0) / op.Clip(total(m, (1,), keep=0), 1e-9)


@spelling(None, a=ROWS, b=ROWS)
def cosine_similarity(a, b):
    return total(a * b, keep=0) / op.Max(reduce("L2", a, keep=0) * reduce("L2", b, keep=0), 1e-8)


@spelling(None)
def min_max_scaling(x):
    low = reduce("Min", x)
    return (x - low) / (peak(x) - low)


@spelling("log_softmax", logits=ROWS, target=ROWS)
def cross_entropy(logits, target):
    return -total(op.Abs(target) * op.LogSoftmax(logits), keep=0)


PARAMETERS = ("function", "meaning", "builtin", "opset", "around", "inputs")


@pytest.mark.parametrize(PARAMETERS, SPELLINGS)
def test_a_spelling_becomes_one_op(function, meaning, builtin, opset, around, inputs):
    model = build(function, opset, **inputs)
    fused = check(model)
    assert not fused.reasons
    assert len(fused.meanings) == 1
    if meaning:
        assert fused.meanings == [meaning]
    # Arithmetic on weights stays outside, where the runtime folds it.
    constants = {tensor.name for tensor in fused.model.graph.initializer}
    for node in fused.model.graph.node:
        if constants.issuperset(node.input[:1] if node.op_type == "CastLike" else node.input):
            constants.update(node.output)
        else:
            assert node.domain == "ai.fusewell" or node.op_type in around


@pytest.mark.parametrize(PARAMETERS, SPELLINGS)
def test_a_spelling_becomes_a_builtin(function, meaning, builtin, opset, around, inputs):
    fused = check_builtin(build(function, opset, **inputs), flags=("--opset", "23"))
    if builtin:
        assert builtin in fused.ops, fused.reasons
