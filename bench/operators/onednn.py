"""oneDNN's own primitives, through its C API."""

from __future__ import annotations

import ctypes
import functools
from ctypes import byref, c_float, c_int, c_int64, c_size_t, c_void_p
from typing import Any

import torch

from bench.operators import ONEDNN
from bench.operators.cases import Case, Tensors
from bench.operators.works import EPSILON, GROUPS

# From dnnl_types.h.
_CPU, _IN_ORDER, _INFERENCE, _UNIMPLEMENTED = 1, 1, 96, 3
_SOFTMAX, _LOG_SOFTMAX = 0x30000, 0x30001
_USE_SCALE, _USE_SHIFT, _RMS = 0x2, 0x4, 0x20
_ARGUMENTS = {"x": 1, "y": 17, "scale": 51, "bias": 52}
_DTYPES = {torch.float16: 1, torch.bfloat16: 2, torch.float32: 3}


class _Argument(ctypes.Structure):
    _fields_ = (("kind", c_int), ("memory", c_void_p))


def _create(function: str, *arguments: Any) -> c_void_p:
    handle = c_void_p()
    status = ONEDNN[f"dnnl_{function}"](byref(handle), *arguments)
    if status:
        raise (NotImplementedError if status == _UNIMPLEMENTED else RuntimeError)(function)
    return handle


@functools.cache
def _engine() -> c_void_p:
    return _create("engine_create", _CPU, c_size_t(0))


def _describe(x: Any) -> c_void_p:
    dims = (c_int64 * 12)(*x.shape)
    return _create("memory_desc_create_with_strides", x.ndim, dims, _DTYPES[x.dtype], None)


class Primitive:
    def __init__(self, case: Case, tensors: Tensors) -> None:
        layout = _describe(tensors.inputs["x"])
        both, axis, epsilon = (
            (layout, layout),
            case.axis % len(case.shape),
            c_float(EPSILON),
        )
        affine = _USE_SCALE | _USE_SHIFT
        kinds: dict[str, tuple[Any, ...]] = {
            "softmax": ("softmax", _SOFTMAX, *both, axis),
            "log_softmax": ("softmax", _LOG_SOFTMAX, *both, axis),
            "layer_norm": ("layer_normalization", *both, None, epsilon, affine),
            "rms_norm": (
                "layer_normalization",
                *both,
                None,
                epsilon,
                _USE_SCALE | _RMS,
            ),
            "group_norm": (
                "group_normalization",
                *both,
                c_int64(GROUPS),
                epsilon,
                affine,
            ),
        }
        if case.work not in kinds:
            raise NotImplementedError(case.work)
        kind, *settings = kinds[case.work]
        plan = _create(
            f"{kind}_forward_primitive_desc_create",
            _engine(),
            _INFERENCE,
            *settings,
            None,
        )

        # oneDNN wants its weights in fp32.
        self._tensors = {
            name: x if name in ("x", "y") else x.float()
            for name, x in (tensors.inputs | tensors.outputs).items()
        }
        bound = [
            _Argument(
                _ARGUMENTS[name],
                _create("memory_create", _describe(x), _engine(), c_void_p(x.data_ptr())),
            )
            for name, x in self._tensors.items()
        ]
        self._run = functools.partial(
            ONEDNN.dnnl_primitive_execute,
            _create("primitive_create", plan),
            _create("stream_create", _engine(), _IN_ORDER),
            len(bound),
            (_Argument * len(bound))(*bound),
        )

    def __call__(self) -> None:
        self._run()
