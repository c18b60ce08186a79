"""libfusewell.so through ctypes, with each op's arguments and its float64 reference in NumPy."""

import ctypes as c
import os
from dataclasses import dataclass, field

import numpy as np
import pytest
from checkout import BUILD
from ml_dtypes import bfloat16

LIBRARY = BUILD / "lib" / "libfusewell.so"
lib = c.CDLL(str(LIBRARY))
lib.fwGetLastError.restype = c.c_char_p

NULLPTR, INVALID = 161001, 161002
FLOATS = [np.float32, np.float16, bfloat16]
TYPE_NUMBERS = {
    "float32": 0, "float16": 1, "int8": 2, "int32": 3, "uint8": 4, "int16": 6, "uint16": 7,
    "uint32": 8, "int64": 9, "uint64": 10, "float64": 11, "bool": 12, "bfloat16": 27,
}  # fmt: skip
EPSILON = {np.float32: 2.0**-23, np.float16: 2.0**-10, bfloat16: 2.0**-7}

slow = pytest.mark.skipif("FUSEWELL_SLOW" not in os.environ, reason="FUSEWELL_SLOW=1 runs it")


class Tensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("dtype", c.c_int32),
        ("rank", c.c_int32),
        ("dims", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
    )


class CallError(Exception):
    def __init__(self, status):
        super().__init__(f"{status} {lib.fwGetLastError().decode()}")


def check(status):
    if status != 0:
        raise CallError(status)


def ints(values):
    return (c.c_int64 * len(values))(*values)


def tensor(array, **changes):
    strides = ints([stride // array.itemsize for stride in array.strides])
    number = TYPE_NUMBERS[array.dtype.name]
    result = Tensor(array.ctypes.data, number, array.ndim, ints(array.shape), strides)
    for name, value in changes.items():
        setattr(result, name, value)
    return result


def to_c(argument):
    if isinstance(argument, np.ndarray):
        argument = tensor(argument)
    if isinstance(argument, Tensor):
        return c.byref(argument)
    if isinstance(argument, list):
        return ints(argument)
    if isinstance(argument, int):
        return c.c_int64(argument)
    return c.c_double(argument) if isinstance(argument, float) else argument


class Executor:
    """A first phase. Its workspace is misaligned, and has guard bytes on both sides."""

    def __init__(self, op, *arguments):
        self.op, self.size, self.handle = op, c.c_uint64(), c.c_void_p()
        self.arguments = arguments  # Keeps the arrays alive.
        first_phase = getattr(lib, f"fw{op}GetWorkspaceSize")
        check(first_phase(*map(to_c, arguments), c.byref(self.size), c.byref(self.handle)))
        self.memory = np.full(self.size.value + 2 * 129, 0xFF, np.uint8)
        self.workspace = c.c_void_p(self.memory[129:].ctypes.data if self.size.value else None)

    def run(self):
        check(getattr(lib, f"fw{self.op}")(self.workspace, self.size, self.handle))
        assert (self.memory[:129] == 0xFF).all() and (self.memory[-129:] == 0xFF).all()
        return self


def call(op, *arguments):
    return Executor(op, *arguments).run()


def call_program(text, inputs, outputs):
    arrays = [(Tensor * len(side))(*map(tensor, side)) for side in (inputs, outputs)]
    return call("Program", text.encode(), arrays[0], len(inputs), arrays[1], len(outputs))


def normal(shape, dtype=np.float32, seed=0):
    return np.asarray(np.random.default_rng(seed).normal(size=shape)).astype(dtype)


def assert_close(actual, expected, dtype=np.float32):
    assert actual.shape == np.shape(expected)
    tolerance = max(EPSILON[dtype], 4e-6)
    np.testing.assert_allclose(actual.astype(np.float64), expected, tolerance, tolerance)


def last_axis(x):
    return (-1,) if x.ndim else ()


def total(x, axes=None):
    return x.sum(last_axis(x) if axes is None else axes, keepdims=True)


def mean(x, axes=None):
    return total(x, axes) / total(np.ones_like(x), axes)


def variance(x, axes=None):
    return mean((x - mean(x, axes)) ** 2, axes)


def log_sum_exp(x):
    return np.log(total(np.exp(x)))


def layer_norm(x, scale, bias):
    return (x - mean(x)) / np.sqrt(variance(x) + 1e-5) * scale + bias


def instance_norm(x):
    axes = tuple(range(1, x.ndim))
    return (x - mean(x, axes)) / np.sqrt(variance(x, axes) + 1e-5)


def welford_update(x, old_mean, m2):
    new_mean = old_mean + (x - old_mean) / 3
    return [new_mean, m2 + (x - old_mean) * (x - new_mean)]


def welford_finalize(means, m2):
    return [np.squeeze(v, last_axis(means)) for v in (mean(means), mean(m2) / 3 + variance(means))]


@dataclass
class Op:
    """A usual call of one op, over the last axis."""

    name: str
    # A letter for each input: normal, unit (within [-1, 1]), positive, or one row.
    inputs: str
    reference: object
    attributes: list = field(default_factory=list)
    absent_outputs: int = 0

    def make_inputs(self, shape, dtype):
        def make(seed, kind):
            x = normal(shape[-1:] if kind == "r" else shape, np.float64, seed)
            return np.asarray({"u": np.sin(9 * x), "p": x * x}.get(kind, x)).astype(dtype)

        return [make(seed, kind) for seed, kind in enumerate(self.inputs)]

    def expected(self, inputs):
        with np.errstate(all="ignore"):
            results = self.reference(*(x.astype(np.float64) for x in inputs))
        return [np.asarray(r) for r in (results if isinstance(results, list) else [results])]

    def plan(self, inputs, outputs):
        absent = [None] * self.absent_outputs
        return Executor(self.name, *inputs, *self.attributes, *outputs, *absent)

    def compute(self, inputs):
        outputs = [np.full(e.shape, 77, inputs[0].dtype) for e in self.expected(inputs)]
        self.plan(inputs, outputs).run()
        return outputs


OPS = [
    Op("Softmax", "n", lambda x: np.exp(x - log_sum_exp(x)), [-1, None]),
    Op("LogSoftmax", "n", lambda x: x - log_sum_exp(x), [-1, None]),
    Op("LogSumExp", "n", log_sum_exp, [[-1], 1, 1]),
    Op("Welford", "n", lambda x: [mean(x), variance(x)], [[-1], 1, 1, 0.0]),
    Op("WelfordUpdate", "nnp", welford_update, [np.array(3), -1]),
    Op("WelfordFinalize", "np", welford_finalize, [None, 3, -1, 0, 0.0]),
    Op("LayerNorm", "nrr", layer_norm, [-1, 1e-5], 2),
    Op(
        "AddLayerNorm",
        "nnrr",
        lambda x, r, s, b: layer_norm(x + r, s, b),
        [-1, 1e-5],
        3,
    ),
    Op("RMSNorm", "nr", lambda x, s: x / np.sqrt(mean(x * x) + 1e-5) * s, [-1, 1e-5], 1),
    Op("GroupNorm", "n", instance_norm, [None, None, 1, 1e-5]),
    Op(
        "L2Norm",
        "n",
        lambda x: x / np.maximum(np.sqrt(total(x * x)), 1e-12),
        [-1, 1e-12],
    ),
    Op("Acos", "u", np.arccos),
    Op("AtanGrad", "nn", lambda x, dy: dy / (1 + x * x)),
    Op("LogAddExp", "nn", np.logaddexp, [-1.0, 1.0, 0.0]),
]

every_op = pytest.mark.parametrize("op", OPS, ids=lambda op: op.name)
every_float = pytest.mark.parametrize("dtype", FLOATS)
