"""Measures how `fusewell fuse` grows with the size of an ONNX model.

    python bench/pass_scaling.py [--command build/bin/fusewell] [--gigabytes 4]

Each figure covers the whole command, with verification on. The exit status is 1 if a target is
missed: 100,000 nodes in 2 s, and 300 MB of memory for a model with external weights.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

WIDTH = 1024
MAX_SECONDS = 2.0
MAX_MEGABYTES = 300.0

# (op type, inputs, output). "#" stands for the layer's number and "@" for its input.
Layer = list[tuple[str, str, str]]
BLOCK: Layer = [
    ("ReduceMean", "@ axes", "mean#"),
    ("Sub", "@ mean#", "centred#"),
    ("Mul", "centred# centred#", "square#"),
    ("ReduceMean", "square# axes", "variance#"),
    ("Add", "variance# epsilon", "padded#"),
    ("Sqrt", "padded#", "deviation#"),
    ("Div", "centred# deviation#", "unit#"),
    ("Mul", "unit# gamma", "scaled#"),
    ("Add", "scaled# beta", "normal#"),
    ("MatMul", "normal# weight", "scores#"),
    ("ReduceMax", "scores# axes", "peak#"),
    ("Sub", "scores# peak#", "shifted#"),
    ("Exp", "shifted#", "exp#"),
    ("ReduceSum", "exp# axes", "sum#"),
    ("Div", "exp# sum#", "attention#"),
    ("MatMul", "attention# weight", "out#"),
]
CHAINS: dict[str, Layer] = {
    "LayerNorm, MatMul, softmax, MatMul": BLOCK,
    "Elementwise ops": [("Tanh", "@", "out#")],
    "Reductions": [("ReduceMean", "@ axes", "mean#"), ("Sub", "@ mean#", "out#")],
    "Opaque ops": [("Sin", "@", "out#")],
}


def write_model(path: Path, layer: Layer, layers: int, own_weights: bool) -> None:
    """The matrices are external: one for all layers, or one for each."""
    nodes, previous = [], "x"
    for index in range(layers):
        for op_type, inputs, output in layer:
            names = f"{inputs} {output}".replace("@", previous)
            names = names.replace("weight", "weight#" if own_weights else "weight0")
            *operands, result = names.replace("#", str(index)).split()
            nodes.append(helper.make_node(op_type, operands, [result], f"{op_type}_{result}"))
        previous = f"out{index}"

    row = np.linspace(0.5, 1.5, WIDTH, dtype=np.float32)
    weights = [
        helper.make_tensor("axes", TensorProto.INT64, [1], [-1]),
        helper.make_tensor("epsilon", TensorProto.FLOAT, [], [1e-5]),
        numpy_helper.from_array(row, "gamma"),
        numpy_helper.from_array(row, "beta"),
    ]
    with path.with_suffix(".bin").open("wb") as file:
        for index in range(layers if own_weights else 1):
            tensor = TensorProto(name=f"weight{index}", data_type=TensorProto.FLOAT)
            tensor.dims.extend([WIDTH, WIDTH])
            tensor.data_location = TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value=Path(file.name).name)
            tensor.external_data.add(key="offset", value=str(file.tell()))
            file.write(np.roll(row, index).tobytes() * WIDTH)
            weights.append(tensor)

    x, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", "seq", WIDTH])
        for name in ("x", previous)
    )
    graph = helper.make_graph(nodes, "scaling", [x], [y], weights)
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])
    path.write_bytes(model.SerializeToString())


def make_model(path: Path, layer: Layer, layers: int, own_weights: bool = False) -> None:
    """In another process, because the command would inherit this one's peak memory."""
    with get_context("spawn").Pool(1) as pool:
        pool.apply(write_model, (path, layer, layers, own_weights))


@dataclass(order=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} | {self.cpu_seconds:.2f} | {self.megabytes:.0f}"


def measure(*command: str | Path) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(map(str, command))} failed")
    seconds = time.perf_counter() - start
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def graph_sizes(command: Path, folder: Path, sizes: list[int]) -> bool:
    print("| One chain of | Nodes | Seconds | CPU seconds | Peak MB |\n|---|--:|--:|--:|--:|")
    model, met = folder / "model.onnx", True
    for name, layer in CHAINS.items():
        for nodes in sizes:
            make_model(model, layer, nodes // len(layer))
            cost = min(measure(command, "fuse", model, "-o", folder / "out.onnx") for _ in range(2))
            print(f"| {name} | {nodes:,} | {cost} |", flush=True)
            met &= nodes > 100_000 or cost.seconds < MAX_SECONDS
    return met


def external_weights(command: Path, folder: Path, gigabytes: int) -> bool:
    print(f"\n| {gigabytes} GiB of external weights | Seconds | CPU seconds | Peak MB |")
    print("|---|--:|--:|--:|")
    model, elsewhere = folder / "large.onnx", folder / "elsewhere" / "out.onnx"
    elsewhere.parent.mkdir()
    make_model(model, BLOCK, gigabytes * 2**30 // (4 * WIDTH * WIDTH), own_weights=True)
    runs: dict[str, list[str | Path]] = {
        "`fuse` into the same folder": ["fuse", model, "-o", folder / "out.onnx"],
        "`fuse` into another folder": ["fuse", model, "-o", elsewhere],
        "`verify` of that copy against the original": ["verify", model, elsewhere],
    }
    met = True
    for name, arguments in runs.items():
        cost = measure(command, *arguments)
        print(f"| {name} | {cost} |", flush=True)
        met &= cost.megabytes < MAX_MEGABYTES
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description="How the command grows with the size of a model")
    default = Path(__file__).resolve().parents[1] / "build" / "bin" / "fusewell"
    parser.add_argument("--command", type=Path, default=default)
    parser.add_argument("--nodes", type=int, nargs="+", default=[10_000, 100_000, 300_000])
    parser.add_argument(
        "--gigabytes", type=int, default=4, help="of external weights; 0 skips them"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        met = graph_sizes(options.command, Path(folder), options.nodes)
        if options.gigabytes:
            met &= external_weights(options.command, Path(folder), options.gigabytes)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
