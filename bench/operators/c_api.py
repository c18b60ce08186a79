"""Fusewell's C API, planned once and called through a repeatable executor."""

from __future__ import annotations

import ctypes
import functools
from ctypes import POINTER, byref, c_double, c_int32, c_int64, c_uint64, c_void_p
from typing import Any

import torch

from bench import BUILD
from bench.operators.cases import Case, Tensors
from bench.operators.works import EPSILON, GROUPS, SCALE

_DTYPES = {torch.float32: 0, torch.float16: 1, torch.bfloat16: 27}

# The work that has no named op. $T is the case's type.
_PROGRAMS = {
    "masked_softmax": f"""
        x: $T; mask: $T
        return softmax(x * {SCALE} + mask, axes=[-1])""",
    "unknown_region": f"""
        x: $T; scale: $T; bias: $T
        c = x - mean(x, axes=[-1])
        return c / (mean(abs(c), axes=[-1]) + {EPSILON}) * scale + bias""",
}


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("dtype", c_int32),
        ("rank", c_int32),
        ("dims", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
    )


def _views(*tensors: Any) -> Any:
    return (_Tensor * len(tensors))(
        *(
            _Tensor(x.data_ptr(), _DTYPES[x.dtype], x.ndim, (c_int64 * x.ndim)(*x.shape))
            for x in tensors
        )
    )


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(BUILD / "lib/libfusewell.so"))
    library.fwGetLastError.restype = ctypes.c_char_p
    return library


def _op_and_arguments(case: Case, tensors: Tensors) -> tuple[Any, ...]:
    ins, outs = list(tensors.inputs.values()), list(tensors.outputs.values())
    if case.work in _PROGRAMS:
        text = _PROGRAMS[case.work].replace("$T", case.dtype).encode()
        return "Program", text, _views(*ins), len(ins), _views(*outs), len(outs)
    x, y = [_views(tensor) for tensor in ins], [_views(tensor) for tensor in outs]
    axis, epsilon = c_int64(case.axis), c_double(EPSILON)
    axes = (byref(axis), 1, True)
    log_add_exp = ("LogAddExp", *x, c_double(-1), c_double(1), c_double(0), *y)
    return {
        "softmax": ("Softmax", *x, axis, None, *y),
        "log_softmax": ("LogSoftmax", *x, axis, None, *y),
        "logsumexp": ("LogSumExp", *x, *axes, *y),
        "mean_variance": ("Welford", *x, *axes, c_double(0), *y),
        "layer_norm": ("LayerNorm", *x, axis, epsilon, *y, None, None),
        "add_layer_norm": ("AddLayerNorm", *x, axis, epsilon, *y, None, None, None),
        "rms_norm": ("RMSNorm", *x, axis, epsilon, *y, None),
        "group_norm": ("GroupNorm", *x, c_int64(GROUPS), epsilon, *y),
        "l2_norm": ("L2Norm", *x, axis, epsilon, *y),
        "acos": ("Acos", *x, *y),
        "atan_grad": ("AtanGrad", *x, *y),
        "logaddexp": log_add_exp,
        "logaddexp_broadcast": log_add_exp,
    }[case.work]


class Executor:
    def __init__(self, case: Case, tensors: Tensors) -> None:
        library = self._library = _library()
        self._handle, size = c_void_p(), c_uint64()
        library.fwSetThreadCount(case.threads)
        op, *arguments = _op_and_arguments(case, tensors)
        if library[f"fw{op}GetWorkspaceSize"](*arguments, byref(size), byref(self._handle)):
            raise RuntimeError(library.fwGetLastError().decode())
        library.fwSetExecutorRepeatable(self._handle)
        self._workspace = ctypes.create_string_buffer(size.value)
        self._run = functools.partial(library.fwExecute, self._workspace, size, self._handle)

    def __call__(self) -> None:
        self._run()

    def __del__(self) -> None:
        self._library.fwDestroyExecutor(self._handle)
