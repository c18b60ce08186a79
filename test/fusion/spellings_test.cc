// How exporters and models spell these ops. Each form must become one fused node of the right
// meaning that keeps its results. To add one, add a line; Short() in host.h defines the names.

#include <gmock/gmock.h>

#include "ops/fused_node.h"
#include "test/fusion/host.h"
#include "test/support/tensors.h"

namespace fusewell::test {
namespace {

using testing::ElementsAre;

struct Form {
  const char* name;
  const char* text;
};

void ExpectAll(std::string_view op, std::string_view meaning, std::initializer_list<Form> forms) {
  for (const auto& [name, text] : forms) {
    SCOPED_TRACE(absl::StrCat(name, ": ", text));
    const Fusion fusion(Short(text));
    EXPECT_THAT(fusion.Nodes(), ElementsAre(op)) << fusion.ToString();
    EXPECT_THAT(fusion.Meanings(), ElementsAre(meaning)) << fusion.ToString();
    EXPECT_EQ(fusion.Differences(), "");
  }
}

// clang-format off
TEST(Spellings, LayerNorm) {
  ExpectAll(kFusedWelford, "layer_norm", {
    {"torch", "return d / sqrt(v + eps) * g + b"},
    {"torch, no weights", "return d / sqrt(v + eps)"},
    {"torch, inverse root", "return d * (1 / sqrt(mean(d * d) + eps)) * g + b"},
    {"torch, two Subs", "return (x - m) / sqrt(mean((x - m)^2) + eps) * g + b"},
    {"torch, two means", "return (x - mean(x)) / sqrt(mean((x - mean(x))^2) + eps)"},
    {"torch, cast exponent", "return d / sqrt(mean(d^cast(f16(2), to=f32)) + eps)"},
    {"torch, integer exponent", "return d / sqrt(mean(d^i64(2)) + eps)"},
    {"torch, cast before Pow", "c = h - mean(h); return c / sqrt(cast(mean(widen(c)^2), to=f16) + eps)"},
    {"dynamo, gamma of ones", "one = broadcast(f32(1), slice(shape(x), axes=[-1, 9])); whole y = standardize(x, eps) * one; return y"},
    {"Keras 3", "k = rsqrt(v + eps) * g; return x * k + (-m * k + b)"},
    {"TensorFlow", "k = rsqrt(v + eps) * g; return x * k + (b - m * k)"},
    {"tf2onnx", "whole n = standardize(x, eps) * f32[5, 1](1, 1, 1, 1, 1) + f32[5, 1](0, 0, 0, 0, 0); return n * g + b"},
    {"Keras 2", "f = reshape(x, i64[4](1, 10, 24, 1)); whole n = standardize(f, eps, axes=[0, 2, 3]); return reshape(n, shape(x)) * g + b"},
    {"Flax", "u = mean(x, keepdims=0); s = maximum(0, mean(x * x, keepdims=0) - u * u);"
             "return (x - unsqueeze(u, axes=[2])) * (rsqrt(unsqueeze(s, axes=[2]) + eps) * g) + b"},
    {"moments", "return d * rsqrt(q - m^2 + eps)"},
    {"lowered mean", "m = reshape(sum(x, keepdims=0) * 0.041666667, i64[3](2, 5, 1)); return d / sqrt(sum(d^2) / 24 + eps)"},
    {"Paddle", "row 1 2; x = widen(h); weight w: f32[120]; return cast(d / sqrt(v + eps) * reshape(w, slice(shape(x), axes=[1, 3])), to=f16)"},
    {"Cohere", "x = widen(h); weight w: f16[24]; return cast(widen(w) * ((x - m) * rsqrt(v + eps)), to=f16)"},
    {"Cohere, cast epsilon", "return d * (1 / sqrt(v + cast(f16(1e-5), to=f32)))"},
    {"OLMo", "x = widen(h); whole n = standardize(x, eps); return cast(n, to=f16)"},
    {"Nemotron", "w = g + 1; whole y = standardize(x, eps) * w + b; return y"},
    {"DeBERTa", "x = widen(h); weight w: f16[24]; weight c: f16[24]; return w * cast(d / sqrt(v + eps), to=f16) + c"},
    {"ViTDet", "x: f32[2, 6, 4, 5]; row 1; weight w: f32[6, 1, 1]; weight c: f32[6, 1, 1]; return w * (d / sqrt(v + eps)) + c"},
    {"ConvNeXt", "i: f32[2, 24, 3, 5]; x = transpose(i, axes=[0, 2, 3, 1]); whole n = standardize(x, eps) * g + b; return transpose(n, axes=[0, 3, 1, 2])"},
    {"residual", "a: f32[2, 5, 24]; x = a + r; return d / sqrt(v + eps) * g + b, x"},
    {"centred twice", "return d / sqrt(mean((d - mean(d))^2) + eps)"},
    {"mean of x times d", "return d / sqrt(mean(x * d) + eps)"},
    {"squares the other way round", "return d / sqrt(mean((m - x)^2) + eps)"},
    {"scaled before the division", "return g * d / sqrt(v + eps) + b"},
    {"two quotients", "s = sqrt(v + eps); return x / s - m / s"},
    {"by an L2 norm", "whole n = sqrt(sum(d * d)); return d / sqrt(n * n / 24 + eps)"},
    {"root of the length", "return d * 4.8989795 / sqrt(sum(d^2) + 24e-5)"},
    {"divided before the sum", "m = sum(x / 24); return d / sqrt(sum(d^2 / 24) + eps)"},
    {"epsilon inside the mean", "return d / sqrt(mean(d^2 + eps))"},
    {"flattened", "x = reshape(r, i64[2](-1, 24)); return reshape(d / sqrt(v + eps), shape(r)) * g + b"},
    {"run-time epsilon", "s: f32[]; return d / sqrt(v + s) * g + b"},
    {"adaptive", "s: f32[2, 1, 24]; t: f32[2, 1, 24]; return d / sqrt(v + eps) * s + t"},
    {"by a logarithm", "return d * exp(-0.5 * log(v + eps))"},
    {"a mean of means", "x: f32[2, 5, 24]; c = x - mean(mean(x, axes=[2]), axes=[1]); return c / sqrt(mean(mean(c * c, axes=[1]), axes=[-1]) + eps)"},
    {"a mean of means, dropping axes", "x: f32[2, 5, 24]; c = x - unsqueeze(mean(mean(x, axes=[1], keepdims=0), axes=[1], keepdims=0), axes=[1, 2]);"
                                       "return c / sqrt(mean(c * c, axes=[1, 2]) + eps)"},
    {"root of the inverse", "return d * sqrt(1 / (v + eps))"},
    {"absolute moments", "return d / sqrt(abs(q - m^2) + eps)"},
    {"one row", "x: f32[24]; return d / sqrt(v + eps) * g + b"},
  });
}

TEST(Spellings, GroupNorm) {
  ExpectAll(kFusedWelford, "group_norm", {
    {"torch", "i: f32[2, 12, 3, 5]; weight w: f32[12, 1, 1]; weight c: f32[12, 1, 1]; x = reshape(i, i64[3](0, 4, -1));"
              "whole n = standardize(x, eps) * f32[4, 1](1, 1, 1, 1) + f32[4, 1](0, 0, 0, 0); return reshape(n, shape(i)) * w + c"},
    {"dynamo and Paddle", "i: f32[2, 12, 3, 5]; weight w: f32[12]; weight c: f32[12]; x = reshape(i, i64[3](0, 4, -1)); one = broadcast(f32(1), i64[2](4, 1));"
               "whole n = standardize(x, eps) * one; return reshape(n, shape(i)) * unsqueeze(w, axes=[1, 2]) + unsqueeze(c, axes=[1, 2])"},
    {"by hand", "i: f32[2, 12, 3, 5]; x = reshape(i, i64[5](2, 4, 3, 3, 5)); row 2 3 4; return reshape(d / sqrt(v + eps), shape(i))"},
  });
}

TEST(Spellings, InstanceNorm) {
  ExpectAll(kFusedWelford, "instance_norm", {
    {"by hand", "x: f32[2, 6, 4, 5]; row 2 3; weight w: f32[6, 1, 1]; weight c: f32[6, 1, 1]; return d / sqrt(v + eps) * w + c"},
  });
}

TEST(Spellings, Variance) {
  ExpectAll(kFusedWelford, "variance", {
    {"biased", "return mean(d * d)"},
    {"with its mean", "return m, v"},
    {"moments", "return q - m * m"},
    {"torch, unbiased", "n = cast(product(gather(shape(x), i64[1](2)), keepdims=0), to=f32); return v * n / (n - 1)"},
    {"sums", "return (sum(x * x) - sum(x)^2 / 24) / 23"},
    {"sums, multiplied out", "return (24 * sum(x^2) - sum(x) * sum(x)) / 576"},
    {"clamped", "return relu(q - m^2)"},
    {"of all elements", "return mean((x - mean(x, axes=[], keepdims=0))^2, axes=[], keepdims=0)"},
    {"of columns", "row 0; m = mean(x, keepdims=0); return mean(d^2, keepdims=0)"},
    {"unbiased, as a sum", "return sum(d^2, keepdims=0) / 23"},
  });
}

TEST(Spellings, StandardDeviation) {
  ExpectAll(kFusedWelford, "std", {
    {"torch", "return sqrt(mean(d * d))"},
    {"a look-alike of RMS: Keras rms_scaling", "return x * rsqrt(v + eps) * g"},
    {"a look-alike of LayerNorm: the tutorial's", "return g * d / (sqrt(v * count(x) / (count(x) - 1)) + eps) + b"},
  });
}

TEST(Spellings, RmsNorm) {
  ExpectAll(kFusedRegion, "rms_norm", {
    {"plain", "return x / sqrt(q + eps) * g"},
    {"Flax", "return (x - 0) * (rsqrt(q + eps) * g)"},
    {"lowered mean", "return x * rsqrt(reshape(sum(x^2, keepdims=0) * 0.041666667, i64[3](2, 5, 1)) + eps)"},
    {"T5", "weight w: f16[24]; return w * cast(widen(h) * rsqrt(mean(widen(h)^2) + eps), to=f16)"},
    {"Llama", "x = widen(h); weight w: f16[24]; return w * cast(x * rsqrt(q + eps), to=f16)"},
    {"OLMo 2", "x = widen(h); return cast(g * (x * rsqrt(q + eps)), to=f16)"},
    {"Gemma", "x = widen(h); weight w: f16[24]; return cast(x * rsqrt(q + eps) * (1 + widen(w)), to=f16)"},
    {"Gemma 4", "x = widen(h); weight w: f16[24]; return cast(x * (q + eps)^-0.5 * widen(w), to=f16)"},
  });
  ExpectAll(kFusedRegion, "silu + rms_norm", {
    {"Mamba 2", "x = widen(h) * (r * sigmoid(r)); weight w: f16[24]; return w * cast(x * rsqrt(q + eps), to=f16)"},
  });
}

TEST(Spellings, L2Norm) {
  ExpectAll(kFusedRegion, "l2_norm", {
    {"torch", "whole n = sqrt(sum(x * x)); return x / broadcast(maximum(n, 1e-12), shape(x))"},
    {"Keras", "return x * rsqrt(maximum(sum(x^2), 1e-14))"},
    {"Flax", "return x * rsqrt(sum(x * x) + eps)"},
    {"Paddle", "return x / maximum(sum(abs(x)^2)^0.5, 1e-12)"},
  });
}

TEST(Spellings, Softmax) {
  ExpectAll(kFusedSoftmax, "softmax", {
    {"shifted", "return e / sum(e)"},
    {"dynamo 2.1", "return exp(x - M) / sum(exp(x - M))"},
    {"by reciprocal", "return e * (1 / sum(e))"},
    {"unshifted", "return exp(x) / sum(exp(x))"},
    {"JAX", "e = exp(x - broadcast(maximum(-inf, M), shape(x))); return e / broadcast(sum(e), shape(x))"},
    {"inner axis at opset 11", "t = transpose(x, axes=[0, 2, 1]); whole p = softmax(t); return transpose(p, axes=[0, 2, 1])"},
    {"dynamo attention", "mask: bool[2, 5, 24]; s = x + where(mask, 0, -3.4028235e38); whole p = softmax(s); return where(is_nan(p), 0, p)"},
    {"negated minimum", "e = exp(x + min(-x)); return e / sum(e)"},
    {"softmin", "e = exp(min(x) - x); return e / sum(e)"},
    {"temperature after the shift", "e = exp((x - M) / 0.7); return e / sum(e)"},
    {"temperature on both", "e = exp(x * 0.5 - M * 0.5); return e / sum(e)"},
    {"run-time temperature", "t: f32[]; return softmax(x / t)"},
    {"power of e", "e = 2.7182817^(x - M); return e / sum(e)"},
    {"power of e, unshifted", "e = 2.7182817^x; return e / sum(e)"},
    {"power of 2", "e = 2^(x - M); return e / sum(e)"},
    {"power of 2, unshifted", "e = 2^(x * 1.442695); return e / sum(e)"},
    {"power of a half", "e = 0.5^(x - min(x)); return e / sum(e)"},
    {"by a mean", "return e / (mean(e) * 24)"},
    {"flattened", "x = reshape(r, i64[2](2, -1)); return reshape(e / sum(e), shape(r))"},
    {"fp16 with an fp32 sum", "x: f16[2, 5, 24]; return e / cast(sum(widen(e)), to=f16)"},
    {"added mask", "return softmax(x * 0.125 + r)"},
    {"selected mask", "return softmax(where(mask, -inf, x))"},
    {"BERT mask", "k: i64[2, 5, 24]; return softmax(x + (1 - cast(k, to=f32)) * -10000)"},
    {"Gemma 2", "k: f16[2, 1, 24]; return cast(softmax(widen(50 * tanh(h / 50) + k)), to=f16)"},
    {"GPT-OSS, between its Concat and Slice", "z = x - M; whole p = softmax(z); return p"},
    {"PyTorch's safe softmax", "return where(cast(min(cast(equal(x, -inf), to=i64)), to=bool), 0, softmax(x))"},
  });
}

TEST(Spellings, LogSoftmax) {
  ExpectAll(kFusedSoftmax, "log_softmax", {
    {"shifted", "return (x - M) - log(sum(e))"},
    {"by logsumexp", "whole l = log_sum_exp(x); return x - l"},
    {"by logsumexp, decomposed", "return x - (M + log(sum(e)))"},
    {"logarithm of a softmax", "return log(softmax(x))"},
    {"unshifted", "return x - log(sum(exp(x)))"},
  });
}

TEST(Spellings, LogSumExp) {
  ExpectAll(kFusedSoftmax, "logsumexp", {
    {"shifted", "return M + log(sum(e))"},
    {"finite shift", "c = where(is_inf(M), 0, M); return c + log(sum(exp(x - c)))"},
    {"axes dropped", "return log(sum(e, keepdims=0)) + squeeze(M, axes=[-1])"},
    {"unshifted", "return log(sum(exp(x)))"},
  });
}

TEST(Spellings, LogAddExp) {
  ExpectAll(kFusedRegion, "logaddexp", {
    {"dynamo", "return log(exp(x) + exp(r))"},
    {"stable", "return maximum(x, r) + log1p(exp(-abs(x - r)))"},
    {"guarded", "return log_add_exp(x, r)"},
    {"both broadcast", "a: f32[5, 1]; c: f32[1, 24]; return log_add_exp(a, c)"},
  });
}

TEST(Spellings, AtanGrad) {
  ExpectAll(kFusedRegion, "atan_grad", {
    {"quotient", "return r / (1 + x * x)"},
    {"TensorFlow", "return r * (1 / (x^2 + 1))"},
    {"power", "return (x^2 + 1)^-1 * r"},
  });
}

TEST(Spellings, TheExponentialOfALogSoftmax) {
  ExpectAll(kFusedSoftmax, "softmax", {
    {"whole", "whole l = log_sum_exp(x); return exp(x - l)"},
    {"through a view", "l = reshape(log_softmax(x), i64[2](10, 24)); return reshape(exp(l), shape(x))"},
    {"as a power", "return 2.7182817^log_softmax(x)"},
  });
}

TEST(Spellings, ARowIsShiftedOnce) {
  for (const char* text : {"return e / sum(e)", "return log(softmax(x))", "return M + log(sum(e))",
                           "return log_sum_exp(x)", "return log_softmax(x)", "return exp(x) / sum(exp(x))",
                           "e = exp((x - M) * 0.125); return e / sum(e)"}) {
    const Graph body = Parse(Fusion(Short(text)).report().fused.at(0).formula);
    int maxima = 0;
    for (ValueId id = 0; id < body.size(); ++id) maxima += int{body[id].op == Op::kMax};
    EXPECT_EQ(maxima, 1) << ToText(body);
  }
}

TEST(Spellings, WhatHasNoNameIsFusedAsWritten) {
  for (const char* text : {
    "return sum(abs(x)^3)^0.33333334",  // Paddle's p-norm.
    "s: f32[5, 1]; top = maximum(M, s); e = exp(x - top); return e / (sum(e) + exp(s - top))",  // ggml's sinks.
    "x: f32[2, 4, 5, 24]; n = sqrt(sum(x^2, axes=[1, 2])); return g * x * (n / (mean(n) + eps)) + b + x",  // ConvNeXt V2.
  }) {
    const Fusion fusion(Short(text));
    EXPECT_THAT(fusion.Meanings(), testing::Not(testing::Contains(testing::AnyOf("softmax", "layer_norm", "rms_norm")))) << text;
    EXPECT_EQ(fusion.Reasons(), "") << text;
    EXPECT_EQ(fusion.Differences(), "") << text;
  }
}
// clang-format on

}  // namespace
}  // namespace fusewell::test
