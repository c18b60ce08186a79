"""Runs the command on ONNX models, and ONNX Runtime on what it writes."""

import json
import resource
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from arrays import assert_within, random_array
from checkout import BUILD, COMMAND

LIBRARY = BUILD / "lib" / "libfusewell_ort.so"
SYMBOLS = {"batch": 3, "seq": 5, "width": 19}  # Any other is 4.


def command(*arguments, limits=None):
    def set_limits():
        for kind, limit in (limits or {}).items():
            resource.setrlimit(kind, (limit, limit))

    return subprocess.run(
        [COMMAND, *arguments],
        capture_output=True,
        text=True,
        errors="replace",
        preexec_fn=set_limits if limits else None,
        check=False,
    )


def fuse_file(source, target, *flags):
    result = command("fuse", source, "-o", target, "--json", *flags)
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    assert not [group for group in report["left"] if group["failed_verification"]]
    return report


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


@dataclass
class Fused:
    model: onnx.ModelProto
    report: dict

    @property
    def ops(self):
        """Those of every graph, without constants and without the numbers of fused ops."""
        types = (node.op_type.split("_")[0] for node in nodes_of(self.model.graph))
        return [op_type for op_type in types if op_type != "Constant"]

    @property
    def meanings(self):
        return sorted(g["meaning"] for g in self.report["fused"] for _ in g["instances"])

    @property
    def reasons(self):
        return [group["reason"] for group in self.report["left"]]


def fuse(model, *flags):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        path.write_bytes(model.SerializeToString())
        report = fuse_file(path, path, *flags)
        return Fused(onnx.load(path), report)


def session(model, kernels=False, optimize=False):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if kernels:
        options.register_custom_ops_library(str(LIBRARY))
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def run(model, feeds, kernels=False):
    return session(model, kernels).run(None, feeds)


def random_feeds(model, **symbols):
    random, feeds = np.random.default_rng(0), {}
    weights = {tensor.name for tensor in model.graph.initializer}
    for value in model.graph.input:
        if value.name in weights:
            continue
        type_ = value.type.tensor_type
        shape = [
            d.dim_value if d.HasField("dim_value") else (SYMBOLS | symbols).get(d.dim_param, 4)
            for d in type_.shape.dim
        ]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(type_.elem_type)
        feeds[value.name] = random_array(random, shape, dtype)
    return feeds


def assert_close(actual, expected, half=False):
    for ours, theirs in zip(actual, expected, strict=True):
        assert_within(ours, theirs, 6e-3 if half or theirs.dtype == np.float16 else 5e-5)


def assert_valid(model):
    # The checker wants a shape on the main graph's inputs and outputs; the runtime does not.
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    unranked = [
        v
        for v in (*copy.graph.input, *copy.graph.output)
        if not v.type.tensor_type.HasField("shape")
    ]
    for value in unranked:
        if value.type.HasField("tensor_type"):
            value.type.tensor_type.shape.SetInParent()
    onnx.checker.check_model(copy, full_check=not unranked)


def check(model, *feeds, flags=(), valid=True):
    """Fuses a model, and asserts all that must hold whatever was fused.

    The result is valid, a second run leaves it alone, and it gives the original's outputs both
    with Fusewell's kernels and without.
    """
    fused = fuse(model, *flags)
    if valid:
        assert_valid(fused.model)
    assert fuse(fused.model, "--no-verify", *flags).model == fused.model
    original = session(model)
    sessions = [session(fused.model)]
    if fused.model.functions:
        sessions.append(session(fused.model, kernels=True))
    half = any(v.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16 for v in model.graph.input)
    for one in feeds or [random_feeds(model)]:
        expected = original.run(None, one)
        for rewritten in sessions:
            assert_close(rewritten.run(None, one), expected, half)
    return fused


def check_builtin(model, *feeds, flags=()):
    fused = check(model, *feeds, flags=("--emit", "builtin", *flags))
    assert "ai.fusewell" not in [entry.domain for entry in fused.model.opset_import]
    return fused


def assert_refused(path, cause, *flags):
    """The command fails with one line that names the file and the cause, and writes nothing."""
    before = set(path.parent.iterdir())
    output = path.parent / "out.onnx"
    result = command("fuse", path, "-o", output, *flags, limits={resource.RLIMIT_CPU: 20})
    assert result.returncode == 3, result.stderr
    assert len(result.stderr.splitlines()) == 1, result.stderr
    assert path.name in result.stderr
    assert cause in result.stderr
    assert set(path.parent.iterdir()) == before
