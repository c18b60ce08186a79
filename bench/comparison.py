"""What each optimiser fuses and gets wrong, on the graphs in test/cases.

python -m bench.comparison

A graph counts as fused if its results are right and no Reduce op is left among other nodes. Right
is what ONNX Runtime gives for the original with its optimisations off.
"""

from __future__ import annotations

import contextlib
import functools
import io
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import fusewell
import numpy as np
import onnx
import onnxruntime

from bench import ROOT, sessions
from bench.tables import publish, table
from bench.zoo import Feeds

_BATCH = 9  # One graph broadcasts it with 9.
_FUSED, _LEFT, _WRONG, _FAILS = "fused", "left", "WRONG", "FAILS"


@dataclass(frozen=True)
class Optimised:
    ops: list[str]
    outputs: list[Any]


Tool = Callable[[Path, Feeds], Optimised]


def _ops(model: onnx.ModelProto) -> list[str]:
    return [node.op_type for node in model.graph.node if node.op_type != "Constant"]


def _run_as_it_is(model: onnx.ModelProto, feeds: Feeds) -> Optimised:
    session = sessions.with_library(model.SerializeToString(), sessions.unoptimised())
    return Optimised(_ops(model), session.run(None, feeds))


def _fusewell(emit: Any, path: Path, feeds: Feeds) -> Optimised:
    return _run_as_it_is(fusewell.fuse(path, emit=emit), feeds)


def _onnxruntime(path: Path, feeds: Feeds) -> Optimised:
    with tempfile.TemporaryDirectory() as folder:
        options = sessions.options(1)
        options.optimized_model_filepath = f"{folder}/optimised.onnx"
        outputs = sessions.plain(path, options).run(None, feeds)
        return Optimised(_ops(onnx.load(options.optimized_model_filepath)), outputs)


def _onnxscript(path: Path, feeds: Feeds) -> Optimised:
    from onnxscript import ir, optimizer
    from onnxscript.rewriter import onnx_fusions, ort_fusions

    model = ir.load(path)
    optimizer.optimize(model)
    onnx_fusions.fuse(model)
    ort_fusions.optimize_for_ort(model)
    return _run_as_it_is(ir.to_proto(model), feeds)


def _onnxslim(path: Path, feeds: Feeds) -> Optimised:
    import onnxslim

    return _run_as_it_is(onnxslim.slim(onnx.load(path)), feeds)


def _openvino(path: Path, feeds: Feeds) -> Optimised:
    import openvino

    settings = {"INFERENCE_PRECISION_HINT": openvino.Type.f32}
    compiled = openvino.Core().compile_model(path, "CPU", settings)
    layers = (
        op.get_rt_info()["layerType"].astype(str) for op in compiled.get_runtime_model().get_ops()
    )
    ops = [layer for layer in layers if layer not in ("Input", "Output", "Const")]
    return Optimised(ops, list(compiled(feeds).to_tuple()))


def _tools() -> dict[str, Tool]:
    return {
        "Fusewell": functools.partial(_fusewell, "fused"),
        "Fusewell, `--emit builtin`": functools.partial(_fusewell, "builtin"),
        f"ONNX Runtime {onnxruntime.__version__}": _onnxruntime,
        f"onnxscript {version('onnxscript')}": _onnxscript,
        f"onnxslim {version('onnxslim')}": _onnxslim,
        f"OpenVINO {version('openvino')}": _openvino,
    }


def _feeds(model: onnx.ModelProto) -> Feeds:
    """Random inputs. One that has a default keeps it, since OpenVINO takes it for a constant."""
    random, feeds = np.random.default_rng(0), {}
    defaults = {tensor.name for tensor in model.graph.initializer}
    for value in model.graph.input:
        if value.name not in defaults:
            tensor = value.type.tensor_type
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            x = random.normal(0.5, 2, [dim.dim_value or _BATCH for dim in tensor.shape.dim])
            feeds[value.name] = x > 0 if dtype.kind == "b" else x.astype(dtype)
    return feeds


def _agrees(actual: Any, expected: Any) -> bool:
    tolerance = 1e-2 if expected.dtype == np.float16 else 1e-3
    return actual.shape == expected.shape and np.allclose(
        actual, expected, tolerance, tolerance * np.abs(expected).mean(), equal_nan=True
    )


def _judge(tool: Tool, path: Path) -> str:
    model = onnx.load(path)
    feeds = _feeds(model)
    expected = _run_as_it_is(model, feeds).outputs
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            result = tool(path, feeds)
    except Exception as error:  # Whatever a tool raises is its verdict.
        print(f"{path.name}: {str(error).strip().splitlines()[0][:200]}")
        return _FAILS
    if not all(map(_agrees, result.outputs, expected)):
        return _WRONG
    reduces = any(op.startswith("Reduce") for op in result.ops)
    return _LEFT if reduces and len(result.ops) > 1 else _FUSED


def main() -> None:
    tools, cases = _tools(), ROOT / "test" / "cases"
    paths = sorted(cases.glob("*/*.onnx"))
    verdicts = {name: {path: _judge(tool, path) for path in paths} for name, tool in tools.items()}
    fusible = [path for path in paths if path.parent.name == "fuse"]
    totals = [
        [
            name,
            str(sum(own[path] == _FUSED for path in fusible)),
            *(str(list(own.values()).count(verdict)) for verdict in (_WRONG, _FAILS)),
        ]
        for name, own in verdicts.items()
    ]
    rows = [
        [
            str(path.relative_to(cases).with_suffix("")),
            *(own[path] for own in verdicts.values()),
        ]
        for path in paths
    ]
    head = ["Tool", f"Fused, of {len(fusible)}", f"Wrong, of {len(paths)}", "Fails"]
    publish("comparison", f"{table(head, totals)}\n{table(['Graph', *tools], rows)}")


if __name__ == "__main__":
    main()
