"""Fuses a model, runs it in ONNX Runtime before and after, and compares results and speed.

python demo.py [MODEL.onnx]
"""

import sys
import tempfile
import timeit
from pathlib import Path

import fusewell
import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

Feeds = dict[str, NDArray[np.generic]]


def open_session(model: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.register_custom_ops_library(fusewell.get_library_path())
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def random_inputs(model: Path) -> Feeds:
    """An open dimension is 1 if it comes first, as a batch does, and else 256."""
    random, feeds = np.random.default_rng(0), {}
    graph = onnx.load(model, load_external_data=False).graph
    weights = {tensor.name for tensor in graph.initializer}
    for value in graph.input:
        tensor = value.type.tensor_type
        shape = [dim.dim_value or (256 if i else 1) for i, dim in enumerate(tensor.shape.dim)]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        x = random.standard_normal(shape) if dtype.kind == "f" else np.ones(shape)
        if value.name not in weights:
            feeds[value.name] = x.astype(dtype)
    return feeds


def main() -> None:
    model = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("block.onnx")
    with tempfile.TemporaryDirectory() as folder:
        fused = Path(folder, "fused.onnx")
        report = fusewell.fuse(model, fused)
        before, after = open_session(model), open_session(fused)

    print(f"Fused in {model.name}:")
    for group in report["fused"]:
        places = group["instances"]
        print(
            f"  {len(places)} x {group['meaning']:<12} {len(places[0]):>2} nodes -> {group['op']}"
        )

    feeds = random_inputs(model)
    pairs = zip(before.run(None, feeds), after.run(None, feeds), strict=True)
    print(f"Largest difference: {max(np.abs(old - new).max() for old, new in pairs):.1e}")

    def milliseconds(session: onnxruntime.InferenceSession) -> float:
        return timeit.timeit(lambda: session.run(None, feeds), number=3) / 3 * 1e3

    turns = [(milliseconds(before), milliseconds(after)) for _ in range(30)]
    old, new = np.min(turns, axis=0)
    print(f"ONNX Runtime {onnxruntime.__version__}, one thread: {old:.3f} ms -> {new:.3f} ms")
    print(f"Speed-up: {old / new:.2f}x")


if __name__ == "__main__":
    main()
