"""What the provider and the custom ops both owe a session."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import ort_sessions as ort
import pytest

pytestmark = pytest.mark.parametrize("way", [ort.provider, ort.rewritten])

MASKED_SOFTMAX = ort.parse("""
    g (float[rows, length] x, float[mask_rows, mask_length] mask) => (float[a, b] y) {
        axes = Constant<value_ints = [-1]>()
        scores = Add(x, mask)
        top = ReduceMax(scores, axes)
        shifted = Sub(scores, top)
        e = Exp(shifted)
        total = ReduceSum(e, axes)
        y = Div(e, total)
    }""")


def masked(rows, length):
    return {"x": ort.normal(rows, length), "mask": ort.normal(1, length)}


def test_takes_more_shapes_than_it_keeps_plans_for(way):
    feeds = [masked(rows, length) for length in range(1, 36) for rows in range(1, 61)]
    ort.assert_same_results(way(MASKED_SOFTMAX), MASKED_SOFTMAX, *feeds, feeds[0])


def test_resolves_broadcasting_at_run_time(way):
    shapes = [((4, 9), (4, 9)), ((4, 9), (4, 1)), ((1, 9), (4, 9)), ((4, 1), (1, 9))]
    feeds = [{"x": ort.normal(*x), "mask": ort.normal(*mask)} for x, mask in shapes]
    ort.assert_same_results(way(MASKED_SOFTMAX), MASKED_SOFTMAX, *feeds)


def test_takes_an_empty_batch(way):
    assert way(MASKED_SOFTMAX).run(None, masked(0, 9))[0].shape == (0, 9)


def test_takes_any_rank_where_the_model_names_none(way):
    model = ort.parse("""
        g (float[] x) => (float[] y) {
            t = Tanh(x)
            y = Softmax<axis = -1>(t)
        }""")
    session = way(model)
    assert ort.reductions_on_cpu(session) == []
    feeds = [{"x": ort.normal(*shape)} for shape in [(7,), (2, 3, 7), (2, 1, 3, 2, 7)]]
    ort.assert_same_results(session, model, *feeds)


def test_shapes_that_do_not_fit_are_an_error_and_the_session_lives_on(way):
    session = way(MASKED_SOFTMAX)
    with pytest.raises(Exception, match=r"Fusewell: .*broadcast"):
        session.run(None, {"x": ort.normal(4, 9), "mask": ort.normal(4, 8)})
    ort.assert_same_results(session, MASKED_SOFTMAX, masked(4, 9))


@pytest.mark.parametrize("shape", [(700, 333), (1, 400_000), (3, 100_001)])
def test_results_do_not_depend_on_the_threads(way, shape):
    feeds = masked(*shape)
    one, many = (way(MASKED_SOFTMAX, threads).run(None, feeds)[0] for threads in (1, 5))
    np.testing.assert_array_equal(one, many)
    e = np.exp(feeds["x"].astype(np.float64) + feeds["mask"])
    np.testing.assert_allclose(many, e / e.sum(-1, keepdims=True), rtol=1e-5)


def test_concurrent_runs_give_what_serial_ones_do(way):
    feeds = [masked(1 + 13 * (i % 11), 100 + i) for i in range(200)]
    serial = way(MASKED_SOFTMAX)
    expected = [serial.run(None, one)[0] for one in feeds]
    session = way(MASKED_SOFTMAX, threads=3)

    def run_all(seed):
        for i in np.random.default_rng(seed).permutation(len(feeds)):
            np.testing.assert_array_equal(session.run(None, feeds[i])[0], expected[i])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run_all, range(4)))


@pytest.mark.parametrize("source_type", ["float", "int32"])
def test_outputs_may_take_the_memory_of_inputs(way, source_type):
    # Transposes on both sides make the node's tensors ONNX Runtime's own, which it may reuse.
    model = ort.parse(f"""
        g ({source_type}[300, n] x, float[300, n] z) => (float[300, n] y, float[300, n] s) {{
            axes = Constant<value_ints = [-1]>()
            a = Transpose(x)
            b = Transpose(z)
            wide = Cast<to = 1>(a)
            sum = Add(wide, b)
            mean = ReduceMean(sum, axes)
            centred = Sub(sum, mean)
            both = Mul(centred, wide)
            y = Einsum<equation = "ij->ji">(both)
            s = Einsum<equation = "ij->ji">(sum)
        }}""")
    dtype = np.float32 if source_type == "float" else np.int32
    feeds = {
        "x": ort.normal(300, 50, dtype=dtype),
        "z": ort.normal(300, 50)[::-1].copy(),
    }
    ort.assert_same_results(way(model), model, feeds, feeds)


def test_fuses_in_the_branches_of_an_if_and_the_body_of_a_loop(way):
    model = ort.parse("""
        g (float[n, 40] x, bool flag) => (float[n, 40] y)
            <int64[1] axes = {-1}, int64 trips = {3}> {
            square = Mul(x, x)
            power = ReduceMean(square, axes)
            first = Div(x, power)
            chosen = If(flag) <
                then_branch = a () => (float[n, 40] p) {
                    e = Exp(first)
                    total = ReduceSum(e, axes)
                    p = Div(e, total)
                },
                else_branch = b () => (float[n, 40] q) {
                    mean = ReduceMean(first, axes)
                    q = Sub(first, mean)
                }>
            y = Loop(trips, "", chosen) <
                body = c (int64 i, bool go, float[n, 40] v) => (bool again, float[n, 40] w) {
                    again = Identity(go)
                    sum = Add(v, x)
                    top = ReduceMax(sum, axes)
                    w = Sub(sum, top)
                }>
        }""")
    session = way(model)
    feeds = [{"x": ort.normal(5, 40), "flag": np.array(flag)} for flag in (True, False)]
    ort.assert_same_results(session, model, *feeds)
    if way is ort.rewritten or ort.RUNTIME_VERSION >= (1, 26):
        assert ort.reductions_on_cpu(session) == []


def test_fuses_in_local_functions(way):
    model = ort.parse("""
        g (float[n, 40] x) => (float[n, 40] y) {
            t = local.Centre(x)
            u = Einsum<equation = "ij->ij">(t)
            y = local.Centre(u)
        }
        <domain: "local", opset_import: ["" : 18]>
        Centre (v) => (w) {
            axes = Constant<value_ints = [-1]>()
            mean = ReduceMean(v, axes)
            w = Sub(v, mean)
        }""")
    session = way(model)
    ort.assert_same_results(session, model, {"x": ort.normal(5, 40)})
    assert ort.reductions_on_cpu(session) == []


def test_a_shape_that_others_read_survives(way):
    model = ort.parse("""
        g (float[n, 40] x) => (float[n, 40] y, float[n, 40] filled) {
            axes = Constant<value_ints = [-1]>()
            e = Exp(x)
            shape = Shape(e)
            total = ReduceSum(e, axes)
            wide = Expand(total, shape)
            y = Div(e, wide)
            filled = ConstantOfShape(shape)
        }""")
    ort.assert_same_results(way(model), model, {"x": ort.normal(5, 40)})


@pytest.mark.parametrize("shape", ["n, 40", ""])
def test_float16_between_ops_that_onnx_runtime_computes_in_float32(way, shape):
    model = ort.parse(f"""
        g (float16[{shape}] x, float16[40, 40] w, float16[40] bias, bool[40] keep)
            => (float16[{shape}] y, float16[{shape}] z) {{
            product = MatMul(x, w)
            sum = Add(product, bias)
            kept = Where(keep, sum, bias)
            p = Softmax(kept)
            y = MatMul(p, w)
            z = MatMul(sum, w)
        }}""")
    feeds = {
        "x": ort.normal(5, 40, dtype=np.float16) / 8,
        "w": np.eye(40, dtype=np.float16),
        "bias": ort.normal(40, dtype=np.float16) / 8,
        "keep": np.arange(40) % 3 > 0,
    }
    session = way(model)
    assert ort.reductions_on_cpu(session) == []
    ort.assert_same_results(session, model, feeds)


@pytest.mark.parametrize("placeholder", ["None", "?", "-1", "*"])
def test_dimensions_with_one_placeholder_for_a_name_may_differ(way, placeholder):
    # This would be the variance if the rows were as many as they are long.
    model = ort.parse("""
        g (float[a, b] x) => (float[c, 1] y) {
            axes = Constant<value_ints = [1]>()
            mean = ReduceMean(x, axes)
            centred = Sub(x, mean)
            square = Mul(centred, centred)
            total = ReduceSum(square, axes)
            rows = Shape<end = 1>(x)
            count = Cast<to = 1>(rows)
            y = Div(total, count)
        }""")
    for dim in model.graph.input[0].type.tensor_type.shape.dim:
        dim.dim_param = placeholder
    ort.assert_same_results(way(model), model, {"x": ort.normal(3, 8)})
