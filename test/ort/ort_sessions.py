"""The ways to run a model in ONNX Runtime, and the check that they agree."""

import fusewell
import numpy as np
import onnx
import onnxruntime
from arrays import assert_within, random_array

RUNTIME_VERSION = tuple(map(int, onnxruntime.__version__.split(".")[:2]))


def parse(graph, opset=18):
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>'
    return onnx.parser.parse_model(header + graph)


def options(threads=1):
    result = onnxruntime.SessionOptions()
    result.intra_op_num_threads = threads
    result.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    return result


def on_cpu(model, settings):
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return onnxruntime.InferenceSession(source, settings, providers=["CPUExecutionProvider"])


def reference(model):
    settings = options()
    settings.log_severity_level = 3
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return on_cpu(model, settings)


def provider(model, threads=1, **keywords):
    return fusewell.session(model, options(threads), **keywords)


def with_library(model, threads=1):
    settings = options(threads)
    settings.register_custom_ops_library(fusewell.get_library_path())
    return on_cpu(model, settings)


def rewritten(model, threads=1):
    return with_library(fusewell.fuse(model), threads)


def ops_of(session, provider_name):
    return [
        node.op_type
        for group in session.get_provider_graph_assignment_info()
        if group.ep_name == provider_name
        for node in group.get_nodes()
    ]


def cpu_ops(session):
    return ops_of(session, "CPUExecutionProvider")


def claimed_ops(session):
    return ops_of(session, fusewell.get_ep_name())


def reductions_on_cpu(session):
    ops = (op for op in cpu_ops(session) if not op.startswith("Fused") and op != "ReduceProd")
    return [op for op in ops if "Reduce" in op or "Softmax" in op or "Normalization" in op]


def normal(*shape, dtype=np.float32):
    return random_array(np.random.default_rng(shape), shape, dtype)


def random_feeds(session, **dims):
    dtypes = {
        "tensor(float)": np.float32,
        "tensor(float16)": np.float16,
        "tensor(bool)": bool,
    }
    random, feeds = np.random.default_rng(0), {}
    for value in session.get_inputs():
        shape = [dims.get(dim, dim) for dim in value.shape]
        feeds[value.name] = random_array(random, shape, dtypes[value.type])
    return feeds


def assert_close(actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        assert_within(ours, theirs, 4e-3 if theirs.dtype == np.float16 else 5e-5)


def assert_same_results(session, model, *feeds):
    original = reference(model)
    for one in feeds:
        assert_close(session.run(None, one), original.run(None, one))
