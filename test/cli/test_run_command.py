"""`fusewell run`, against NumPy."""

import numpy as np
import pytest
from command_line import BLOCK, LAYER_NORM, SOFTMAX, USAGE, error, fusewell, report, write_graph


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def layer_norm(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * 1.5 + 0.25


def run(graph, x, folder, *flags):
    np.save(folder / "x.npy", x)
    fusewell("run", graph, folder / "x.npy", "-o", folder / "y.npy", *flags)
    return np.load(folder / "y.npy")


@pytest.fixture
def difference(tmp_path):
    return write_graph(
        tmp_path / "difference.txtpb",
        "input { name: 'a' type: 'f32[n]' } input { name: 'b' type: 'f32[n]' }",
        "node { op: 'sub' input: ['a', 'b'] output: '../d' }",
        "node { op: 'neg' input: '../d' output: '.._d' }",
        "output: ['../d', '.._d']",
    )


@pytest.mark.parametrize(
    ("graph", "width", "formula"), [(SOFTMAX, 72, softmax), (LAYER_NORM, 256, layer_norm)]
)
@pytest.mark.parametrize("batch", [0, 1, 301])
def test_graphs_give_numpys_result_before_and_after(graph, width, formula, batch, tmp_path):
    x = np.random.default_rng(0).normal(size=(batch, width)).astype(np.float32)
    expected = formula(x.astype(np.float64))
    fused = tmp_path / "fused.binpb"
    fusewell("fuse", graph, "-o", fused)
    for model, flags in [(graph, ()), (fused, ()), (fused, ("--threads", 3))]:
        y = run(model, x, tmp_path, *flags)
        assert (y.dtype, y.shape) == (x.dtype, x.shape)
        np.testing.assert_allclose(y, expected, rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(run(fused, x, tmp_path, "--float64"), expected, atol=1e-11)


@pytest.mark.parametrize("code", ["<f2", "<f4", ">f4", ">f8", "?", "i1", ">i4", "<i8", "<u2"])
@pytest.mark.parametrize("order", "CF")
def test_npy_files_of_any_type_and_order(code, order, tmp_path):
    x = np.asarray(np.arange(24).reshape(2, 3, 4) % 5, dtype=code, order=order)
    graph = write_graph(
        tmp_path / "g.txtpb",
        f"input {{ name: 'x' type: '{x.dtype.name}' }}",
        "node { op: 'transpose' input: 'x' output: 'y' axes: [1, 0, 2] } output: 'y'",
    )
    y = run(graph, x, tmp_path)
    assert y.dtype.name == x.dtype.name
    np.testing.assert_array_equal(y, x.transpose(1, 0, 2))


def test_inputs_go_by_name_or_in_order_and_outputs_stay_in_their_folder(difference, tmp_path):
    np.save(tmp_path / "five.npy", np.float32([5]))
    np.save(tmp_path / "n=2.npy", np.float32([2]))
    for inputs in [("five.npy", "n=2.npy"), ("b=n=2.npy", "a=five.npy"), ("n=2.npy", "a=five.npy")]:
        printed = fusewell("run", difference, *inputs, cwd=tmp_path).stdout
        assert printed == "../d: f32[1] = 3\n.._d: f32[1] = -3\n"
    fusewell("run", difference, "five.npy", "n=2.npy", "-o", "out", cwd=tmp_path)
    written = {path.name: np.load(path).item() for path in (tmp_path / "out").iterdir()}
    assert written == {".._d.npy": 3, ".._d.2.npy": -3}


def test_wrong_inputs_are_explained(difference, tmp_path):
    one, two, wide = (tmp_path / f"{name}.npy" for name in ("one", "two", "wide"))
    np.save(one, np.float32([1]))
    np.save(two, np.float32([1, 2]))
    np.save(wide, np.float64([1]))
    assert "input 'b' (f32[n]) needs a .npy file" in error("run", difference, one, code=USAGE)
    assert "the graph has: a, b" in error("run", difference, f"c={one}", code=USAGE)
    assert "'b' must be f32[n] with n = 1, not f32[2]" in error("run", difference, one, two)
    assert "not f64[1]" in error("run", difference, wide, one)
    assert f"{SOFTMAX}: it is not a .npy file" in error("run", difference, SOFTMAX, one)
    assert "folder" in error("run", difference, one, one, "-o", two, code=USAGE)


def test_an_opaque_node_is_named():
    assert "(MatMul)" in error("run", BLOCK, "--random")


def test_random_inputs_and_timing():
    result = report("run", SOFTMAX, "--random", "--dim", "batch=9", "--repeat", 3)
    assert result["outputs"] == [{"name": "y", "dtype": "f32", "shape": [9, 72], "file": None}]
    assert (result["kernels"], result["interpreted"]) == (5, 0)
    assert result["microseconds"] > 0
