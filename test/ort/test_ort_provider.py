"""What the provider claims, and its options."""

import fusewell
import onnx
import onnxruntime
import ort_sessions as ort
import pytest
from checkout import ROOT

SOFTMAX = ROOT / "test/cases/fuse/softmax.dynamo.onnx"


def with_weights(model, **shapes):
    for name, shape in shapes.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(ort.normal(*shape), name))
    return model


def residual_block():
    graph = """
        g (float[b, s, 200] x) => (float[b, s, 200] y) {
            product = MatMul(x, w)
            biased = Add(product, bias)
            sum = Add(biased, x)
            y = LayerNormalization(sum, scale, shift)
        }"""
    return with_weights(ort.parse(graph), w=(200, 200), bias=(200,), scale=(200,), shift=(200,))


def test_takes_the_residual_adds_with_a_norm_and_leaves_the_rest():
    model = residual_block()
    session = ort.provider(model)
    assert ort.cpu_ops(session) == ["MatMul"]
    ort.assert_same_results(session, model, ort.random_feeds(session, b=2, s=5))


def test_reads_external_weights(tmp_path):
    path = tmp_path / "model with spaces.onnx"
    onnx.save(residual_block(), path, save_as_external_data=True, size_threshold=0)
    session = ort.provider(path)
    assert ort.cpu_ops(session) == ["MatMul"]
    ort.assert_same_results(session, path, ort.random_feeds(session, b=2, s=5))


def test_leaves_the_epilogue_of_a_conv():
    graph = """
        g (float[1, 16, 8, 8] x) => (float[1, 16, 8, 8] y) {
            c = Conv(x, w)
            sum = Add(c, x)
            y = Relu(sum)
        }"""
    assert ort.claimed_ops(ort.provider(with_weights(ort.parse(graph), w=(16, 16, 1, 1)))) == []


def test_takes_the_transposes_around_attention_heads():
    model = ort.parse("""
        g (float[b, s, 96] x) => (float[b, s, 3, 32] y) <int64[4] heads = {0, 0, 3, 32}> {
            split = Reshape(x, heads)
            queries = Transpose<perm = [0, 2, 1, 3]>(split)
            keys = Transpose<perm = [0, 2, 3, 1]>(split)
            scores = MatMul(queries, keys)
            context = MatMul(scores, queries)
            y = Transpose<perm = [0, 2, 1, 3]>(context)
        }""")
    session = ort.provider(model)
    assert "Transpose" not in ort.cpu_ops(session)
    feeds = [ort.random_feeds(session, b=b, s=s) for b, s in [(1, 1), (2, 3), (3, 11), (1, 50)]]
    ort.assert_same_results(session, model, *feeds)
    assert ort.claimed_ops(ort.provider(model, elementwise=False)) == []


def test_leaves_a_transpose_that_a_matmul_can_do_for_nothing():
    graph = """
        g (float[b, 3, s, 32] x, float[32, 32] w) => (float[b, 3, s, s] y) {
            projected = MatMul(x, w)
            keys = Transpose<perm = [0, 1, 3, 2]>(projected)
            y = MatMul(x, keys)
        }"""
    assert ort.claimed_ops(ort.provider(ort.parse(graph))) == []


def test_leaves_the_transpose_of_an_image():
    graph = """
        g (float[1, 16, 32, 32] x) => (float[1, 32, 32, 16] y) {
            c = Conv(x, w)
            y = Transpose<perm = [0, 2, 3, 1]>(c)
        }"""
    assert ort.claimed_ops(ort.provider(with_weights(ort.parse(graph), w=(16, 16, 1, 1)))) == []


def test_survives_a_second_round_of_partitioning(tmp_path):
    # ONNX Runtime has no kernel for Mish, so it expands it and then asks the provider again.
    graph = """
        g (float[n, 40] x) => (float[n, 40] y) {
            t = Tanh(x)
            p = Softmax(t)
            q = Einsum<equation = "ij->ij">(p)
            y = Mish(q)
        }"""
    path = tmp_path / "model.onnx"
    onnx.save(ort.parse(graph), path)
    ort.assert_same_results(ort.provider(path), path, {"x": ort.normal(5, 40)})


def test_leaves_float64_to_the_cpu_provider():
    model = ort.parse("g (double[n, 40] x) => (double[n, 40] y) { t = Neg(x) y = Softmax(t) }")
    assert ort.claimed_ops(ort.provider(model)) == []


def test_disable_leaves_a_meaning_alone():
    assert "ReduceSum" in ort.cpu_ops(ort.provider(SOFTMAX, disable=["softmax", "region"]))


def test_elementwise_chains_can_be_left_alone():
    model = ort.parse("g (float[n] x) => (float[n] y) { a = Exp(x) b = Mul(a, x) y = Add(b, x) }")
    assert ort.cpu_ops(ort.provider(model)) == []
    assert ort.claimed_ops(ort.provider(model, elementwise=False)) == []


def by_hand(settings):
    fusewell.session(SOFTMAX)  # Registers the library.
    devices = [d for d in onnxruntime.get_ep_devices() if d.ep_name == fusewell.get_ep_name()]
    options = ort.options()
    options.add_provider_for_devices(devices, settings)
    return onnxruntime.InferenceSession(SOFTMAX, options, enable_fallback=False)


def test_can_be_added_by_hand():
    assert ort.cpu_ops(by_hand({})) == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"verify": "perhaps"}, "'verify' must be 0 or 1"),
        ({"disable": "sofmax"}, "sofmax"),
        ({"verfy": "0"}, "no option 'verfy'"),
    ],
)
def test_a_bad_option_is_an_error(settings, message):
    with pytest.raises(Exception, match=message):
        by_hand(settings)
