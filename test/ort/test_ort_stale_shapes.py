"""Models whose inputs were made dynamic while their value_info kept the extents of the trace."""

import fusewell
import numpy as np
import onnx
import onnxruntime
import ort_sessions as ort
import pytest

# Each has constants that suit the traced shape [1, 8], and only that one.
TRACED = {
    "a sum over the row's length": """
        m = ReduceMean(t, last)
        d = Sub(t, m)
        q = Mul(d, d)
        s = ReduceSum(q, last)
        r = Div(s, eight)""",
    "a mean spelled as a sum": """
        s = ReduceSum(t, last)
        m = Div(s, eight)
        d = Sub(t, m)
        q = Mul(d, d)
        r = ReduceMean(q, last)""",
    "a mean over a batch of one": """
        m = ReduceMean(t, both)
        d = Sub(t, m)
        q = Mul(d, d)
        r = ReduceMean(q, last)""",
    "a remainder of the row's length": """
        shape = Shape(t)
        n = Gather(shape, last)
        rest = Mod(n, five)
        k = Cast<to = 1>(rest)
        u = Mul(t, k)
        r = Softmax(u)""",
    "a tile of a batch of one": """
        e = Exp(t)
        u = Tile(e, thrice)
        s = ReduceSum(u, last)
        r = Div(u, s)""",
}


def made_dynamic(nodes, source):
    model = ort.parse(
        f"""g (float[1, 8] x) => (float[?, ?] y)
        <int64[1] five = {{5}}, int64[1] last = {{-1}}, int64[2] both = {{0, 1}},
         int64[2] thrice = {{3, 1}}, float eight = {{8}}>
        {{ t = {source}(x) {nodes} y = Sin(r) }}"""
    )
    model = onnx.shape_inference.infer_shapes(model)
    for value in (*model.graph.input, *model.graph.output):
        for dim in value.type.tensor_type.shape.dim:
            dim.Clear()
    return model


def unplanned():
    """Or ONNX Runtime would size one tensor's buffer by the stale shape of another."""
    settings = ort.options()
    settings.enable_mem_reuse = False
    settings.log_severity_level = 3
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return settings


# The stale shape is that of a region's input, or of a value inside it.
@pytest.mark.parametrize("source", ["Sin", "Tanh"])
@pytest.mark.parametrize("case", TRACED)
def test_other_extents_give_the_results_of_the_original(case, source):
    model = made_dynamic(TRACED[case], source)
    session = fusewell.session(model, unplanned())
    original = ort.on_cpu(model, unplanned())
    assert ort.reductions_on_cpu(session) == []
    for shape in [(1, 8), (1, 20), (3, 8), (2, 5)]:
        feeds = {"x": ort.normal(*shape)}
        ort.assert_close(session.run(None, feeds), original.run(None, feeds))


def test_the_declared_extents_still_get_the_stable_form():
    graph = """
        g (float[n, 8] x) => (float[n, 1] y) <int64[1] last = {-1}, float eight = {8}> {
            q = Mul(x, x)
            squares = ReduceSum(q, last)
            second = Div(squares, eight)
            m = ReduceMean(x, last)
            first = Mul(m, m)
            y = Sub(second, first)
        }"""
    x = ort.normal(3, 8) + np.float32(1e4)
    (y,) = ort.provider(ort.parse(graph)).run(None, {"x": x})
    np.testing.assert_allclose(y, x.astype(np.float64).var(-1, keepdims=True), rtol=1e-5)
