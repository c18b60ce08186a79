"""Who is timed. Each contestant prepares a case and returns the call that runs it.

A call writes to the case's outputs and returns None, or returns tensors of its own. A contestant
that cannot run a case raises NotImplementedError.
"""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import fusewell
import onnx
import onnxruntime
import torch
from onnxruntime.capi import onnxruntime_pybind11_state as ort_errors

from bench import sessions
from bench.operators import c_api, onednn, onnx_graphs
from bench.operators.cases import Case, Tensors
from bench.operators.works import WORKS
from bench.timing import Call

Contestant = Callable[[Case, Tensors], Call]


def _decomposed(case: Case, tensors: Tensors) -> onnx.ModelProto:
    return onnx_graphs.build(WORKS[case.work].decomposed, case, tensors)


def _bound(session: onnxruntime.InferenceSession, case: Case, tensors: Tensors) -> Call:
    binding = session.io_binding()
    element = onnx_graphs.ELEMENT_TYPES[case.dtype]
    for name, x in onnx_graphs.fed(tensors).items():
        binding.bind_input(name, "cpu", 0, element, tuple(x.shape), x.data_ptr())
    for name, y in tensors.outputs.items():
        binding.bind_output(name, "cpu", 0, element, tuple(y.shape), y.data_ptr())
    return functools.partial(session.run_with_iobinding, binding)


def _ort(text: str | None, case: Case, tensors: Tensors) -> Call:
    if text is None:
        raise NotImplementedError(case.work)
    options = sessions.options(case.threads)
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    model = onnx_graphs.build(text, case, tensors).SerializeToString()
    try:
        return _bound(sessions.plain(model, options), case, tensors)
    except (ort_errors.NotImplemented, ort_errors.InvalidGraph) as error:
        raise NotImplementedError(case.dtype) from error


def _rewritten(case: Case, tensors: Tensors) -> Call:
    model = fusewell.fuse(_decomposed(case, tensors))
    if not model.functions:
        raise NotImplementedError("a single node is left as it is")
    options = sessions.options(case.threads)
    return _bound(sessions.with_library(model.SerializeToString(), options), case, tensors)


def _provider(case: Case, tensors: Tensors) -> Call:
    model = _decomposed(case, tensors)
    if len(model.graph.node) == 1:
        raise NotImplementedError("a single node is left as it is")
    return _bound(fusewell.session(model, sessions.options(case.threads)), case, tensors)


@functools.cache
def _openvino_core() -> Any:
    import openvino

    return openvino.Core()


def _openvino(case: Case, tensors: Tensors) -> Call:
    import openvino

    work, core = WORKS[case.work], _openvino_core()
    try:
        graph = onnx_graphs.build(work.whole or work.decomposed, case, tensors)
        model = core.read_model(graph.SerializeToString())
    except RuntimeError:  # It does not know ONNX Runtime's op.
        model = core.read_model(_decomposed(case, tensors).SerializeToString())
    settings = {"INFERENCE_NUM_THREADS": case.threads, "ENABLE_CPU_PINNING": False}
    if case.dtype == "f32":  # Else it would compute in bf16 where the CPU can.
        settings["INFERENCE_PRECISION_HINT"] = openvino.Type.f32
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    element = getattr(openvino.Type, case.dtype)
    for name, x in (onnx_graphs.fed(tensors) | tensors.outputs).items():
        memory = x.view(torch.float16).numpy() if case.dtype == "bf16" else x.numpy()
        request.set_tensor(name, openvino.Tensor(memory, openvino.Shape(x.shape), element))

    def call() -> None:
        request.infer(share_inputs=True, share_outputs=True)

    return call


def _eager(case: Case, tensors: Tensors) -> Call:
    return functools.partial(WORKS[case.work].torch, *tensors.inputs.values(), case.axis)


@functools.cache
def _compiled_work(name: str) -> Any:
    from torch._inductor import cpu_vec_isa

    if not cpu_vec_isa.pick_vec_isa():
        raise RuntimeError("torch.compile would fall back to scalar code; is g++ installed?")
    torch._dynamo.config.recompile_limit = 64
    torch._inductor.config.compile_threads = 1
    # Static shapes are its best case.
    return torch.compile(WORKS[name].torch, dynamic=False, fullgraph=True)


def _compiled(case: Case, tensors: Tensors) -> Call:
    return functools.partial(_compiled_work(case.work), *tensors.inputs.values(), case.axis)


def copy(case: Case, tensors: Tensors) -> Call:
    """The limit: reads and writes as many bytes in all as the work must."""
    if case.threads > 1:
        raise NotImplementedError("memmove has one thread")
    source, target = torch.ones((2, tensors.bytes // 2), dtype=torch.uint8)
    addresses = target.data_ptr(), source.data_ptr(), source.nbytes

    def call(_alive: Any = source) -> None:
        ctypes.memmove(*addresses)

    return call


def _alone(case: Case, tensors: Tensors) -> Call:
    """The C API on one thread, in the same turns as on several."""
    return c_api.Executor(replace(case, threads=1), tensors)


ALONE = "one_thread"
C_API, REWRITTEN, ORT_DECOMPOSED, COPY = "c_api", "rewritten", "ort_decomposed", "copy"
OURS: dict[str, Contestant] = {
    C_API: c_api.Executor,
    REWRITTEN: _rewritten,
    "provider": _provider,
}
PEERS: dict[str, Contestant] = {
    ORT_DECOMPOSED: lambda case, tensors: _ort(WORKS[case.work].decomposed, case, tensors),
    "ort_op": lambda case, tensors: _ort(WORKS[case.work].whole, case, tensors),
    "openvino": _openvino,
    "onednn": onednn.Primitive,
    "torch": _eager,
    "torch_compile": _compiled,
}
ALL: dict[str, Contestant] = OURS | PEERS | {COPY: copy, ALONE: _alone}
