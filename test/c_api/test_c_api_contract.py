"""Statuses, executors, views and the shared object itself."""

import ctypes as c
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from c_api_binding import (
    INVALID,
    LIBRARY,
    NULLPTR,
    OPS,
    CallError,
    Executor,
    assert_close,
    call,
    call_program,
    check,
    every_float,
    every_op,
    ints,
    lib,
    normal,
    tensor,
)
from checkout import ROOT
from numpy.lib.stride_tricks import as_strided

X, Y = normal((2, 3)), normal((2, 3))
ADD = (-1.0, 1.0, 0.0)


def fails(status, message):
    return pytest.raises(CallError, match=f"^{status} .*{re.escape(message)}")


def addresses(*arrays):
    return (c.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))


def test_exports_are_the_functions_of_the_header():
    header = (ROOT / "plugin/c_api/fusewell.h").read_text()
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True)
    exported = {line.split()[-1] for line in symbols.splitlines()}
    assert exported == set(re.findall(r"^FW_API .*?(fw\w+)\(", header, re.MULTILINE))
    planned = set(re.findall(r"fw(\w+)GetWorkspaceSize", symbols))
    assert planned == {op.name for op in OPS} | {"Program"}


def test_needs_no_newer_libstdcxx_than_debian_12():
    symbols = subprocess.check_output(["nm", "-D", "-u", LIBRARY], text=True)
    assert max(map(int, re.findall(r"GLIBCXX_3\.4\.(\d+)", symbols))) <= 30
    assert max(map(int, re.findall(r"CXXABI_1\.3\.(\d+)", symbols))) <= 13


def test_checks_come_in_the_order_of_cann():
    a = tensor(X, rank=9, dims=ints([1] * 9), strides=None)
    b, y = normal((4,)), tensor(Y, dtype=3)
    with fails(NULLPTR, "LogAddExp: b is NULL"):
        call("LogAddExp", a, None, *ADD, y)
    with fails(INVALID, "y must be f32, f16 or bf16, not i32"):
        call("LogAddExp", a, b, *ADD, y)
    with fails(INVALID, "a has rank 9"):
        call("LogAddExp", a, b, *ADD, Y.T)
    with fails(INVALID, "broadcast"):
        call("LogAddExp", X, b, *ADD, Y.T)
    with fails(INVALID, "y must be f32[2, 3], not f32[3, 2]"):
        call("LogAddExp", X, X, *ADD, Y.T)


@every_op
@pytest.mark.parametrize(
    ("status", "message", "changes"),
    [
        (NULLPTR, "->data is NULL", {"data": None}),
        (NULLPTR, "->dims is NULL", {"dims": None}),
        (INVALID, "unsupported data type 16", {"dtype": 16}),
        (INVALID, "has rank -1", {"rank": -1}),
        (INVALID, "negative dimension", {"dims": ints([2, -3])}),
        (INVALID, "size overflows", {"dims": ints([2**32, 2**32])}),
        (INVALID, "size overflows", {"dims": ints([2**62, 1])}),
        (INVALID, "strides that overflow", {"strides": ints([1, -(2**63)])}),
        (INVALID, "not aligned", {"data": X.ctypes.data + 1}),
    ],
)
def test_a_bad_input_gives_a_status_and_a_message(op, status, message, changes):
    inputs = op.make_inputs((2, 3), np.float32)
    outputs = op.compute(inputs)
    with fails(status, message):
        op.plan([tensor(inputs[0], **changes), *inputs[1:]], outputs)


@pytest.mark.parametrize(
    ("message", "arguments"),
    [
        ("x must be f32, f16 or bf16, not f64", ("Acos", X.astype(float), Y)),
        ("y must be f32[2, 3], not f16[2, 3]", ("Acos", X, Y.astype(np.float16))),
        ("elements overlap", ("Acos", X, as_strided(Y, strides=(0, 4)))),
        ("axis 2", ("Softmax", X, 2, None, Y)),
        ("axis", ("Softmax", X, -(2**63), [1, 1], Y)),
        ("at least 1", ("Softmax", X, 1, [0, 1], Y)),
        ("axis_count", ("LogSumExp", X, [0], -1, 1, Y)),
        ("mean and variance overlap", ("Welford", X, [0], 1, 0, 0.0, Y[0], Y[0])),
        ("scale [2] does not broadcast", ("RMSNorm", X, X[:, 0], -1, 1e-5, Y, None)),
        ("3 channels do not make 2", ("GroupNorm", X, None, None, 2, 1e-5, Y)),
        ("do not make 0", ("GroupNorm", X, None, None, 0, 1e-5, Y)),
        ("base must be a positive number", ("LogAddExp", X, X, -2.0, 1.0, 0.0, Y)),
        ("length must be", ("WelfordUpdate", X, X, X, X, 4, Y, Y.copy())),
    ],
)
def test_a_bad_call_says_why(message, arguments):
    with fails(INVALID, message):
        call(*arguments)


def test_null_results_are_refused():
    x, size, handle = c.byref(tensor(X)), c.c_uint64(1), c.c_void_p(1)
    assert lib.fwAcosGetWorkspaceSize(x, x, None, c.byref(handle)) == NULLPTR
    assert lib.fwAcosGetWorkspaceSize(x, x, c.byref(size), None) == NULLPTR
    assert (size.value, handle.value) == (0, None)


def test_a_failed_second_phase_leaves_the_executor_alive():
    x = normal(9)
    e = Executor("Softmax", x[:-1], 0, None, x[1:])
    assert lib.fwSoftmax(e.workspace, e.size, None) == NULLPTR
    assert lib.fwSoftmax(None, e.size, e.handle) == NULLPTR
    assert lib.fwSoftmax(e.workspace, c.c_uint64(e.size.value - 1), e.handle) == INVALID
    assert lib.fwAcos(e.workspace, e.size, e.handle) == INVALID
    assert lib.fwGetLastError() == b"Acos: the executor was planned for Softmax"
    e.run()
    assert x[1:].sum() == pytest.approx(1)


def test_a_kept_executor_runs_again_and_on_other_memory():
    x, y, other = np.zeros(5, np.float32), normal(5), np.ones(6, np.float32)
    e = Executor("Acos", x, y)
    check(lib.fwSetExecutorRepeatable(e.handle))
    for value in (0.5, -1):
        x[:] = value
        e.run()
        assert_close(y, np.arccos(x))
    with fails(INVALID, "plan again"):
        check(lib.fwSetExecutorAddresses(e.handle, addresses(other), addresses(other[1:])))
    y[:] = 0
    e.run()
    assert_close(y, np.arccos(x))
    check(lib.fwSetExecutorAddresses(e.handle, addresses(other), addresses(other)))
    e.run()
    assert other.tolist() == [0, 0, 0, 0, 0, 1]
    check(lib.fwDestroyExecutor(e.handle))


@every_op
@every_float
@pytest.mark.parametrize("shape", [(), (1,), (0,), (0, 5), (5, 0), (2, 0, 3)], ids=str)
def test_empty_and_scalar_tensors(op, dtype, shape):
    inputs = op.make_inputs(shape, dtype)
    expected = op.expected(inputs)
    outputs = [np.full(e.shape, 77, dtype) for e in expected]
    executor = op.plan(inputs, outputs).run()
    assert executor.size.value == 0 or 0 not in shape
    for actual, wanted in zip(outputs, expected, strict=True):
        assert_close(actual, wanted, dtype)


def scattered(array, random):
    """A copy with permuted, stepped and reversed axes, and the array that it is a view of."""
    order = random.permutation(array.ndim)
    steps = random.choice([1, 1, 2, -1, -3], array.ndim)
    shape = [array.shape[axis] * abs(step) + 1 for axis, step in zip(order, steps, strict=True)]
    base = np.full(shape, 77, array.dtype)
    view = base[tuple(slice(None, None, step) for step in steps)]
    view = view[tuple(slice(array.shape[axis]) for axis in order)].transpose(np.argsort(order))
    view[...] = array
    return view, base


@every_op
@every_float
def test_strided_views_touch_only_their_elements(op, dtype):
    random = np.random.default_rng(1)
    for _ in range(10):
        inputs = op.make_inputs(tuple(random.integers(1, [5, 20, 70])), dtype)
        expected = op.expected(inputs)
        outputs = [scattered(np.zeros(e.shape, dtype), random) for e in expected]
        op.plan([scattered(x, random)[0] for x in inputs], [view for view, _ in outputs]).run()
        for (view, base), wanted in zip(outputs, expected, strict=True):
            assert_close(view, wanted, dtype)
            view[...] = 77
            assert (base == 77).all()


@every_op
@pytest.mark.parametrize("shift", [0, 1, -1, 700])
@pytest.mark.parametrize("shape", [(40, 300), (1, 400001)], ids=str)
def test_an_output_may_overlap_an_input(op, shape, shift):
    x, *others = op.make_inputs(shape, np.float32)
    expected = op.expected([x, *others])
    memory = np.concatenate([[0], x.ravel(), np.zeros(700)], dtype=np.float32)
    outputs = [np.zeros(e.shape, np.float32) for e in expected]
    outputs[0] = memory[1 + shift :][: expected[0].size].reshape(expected[0].shape)
    op.plan([memory[1:-700].reshape(shape), *others], outputs).run()
    for actual, wanted in zip(outputs, expected, strict=True):
        assert_close(actual, wanted)


def test_outputs_are_refused_exactly_when_they_share_memory():
    random = np.random.default_rng(2)
    memory, x = np.zeros(400, np.float32), normal((3, 2, 4))
    verdicts = set()
    for _ in range(500):
        a, b = (
            as_strided(
                memory[random.integers(190, 210) :],
                (3, 2),
                4 * random.integers(-7, 8, 2),
            )
            for _ in range(2)
        )
        a[...], b[...] = np.arange(12).reshape(2, 3, 2)
        distinct = len({*a.ravel(), *b.ravel()}) == 12
        verdicts.add(distinct)
        if distinct:
            call("Welford", x, [2], 1, 0, 0.0, a, b)
            assert_close(np.stack([a, b]), np.stack([x.mean(2), x.var(2)]))
        else:
            with fails(INVALID, "overlap"):
                call("Welford", x, [2], 1, 0, 0.0, a, b)
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("text", "formula"),
    [
        ("x: f32; return x / max(x, axes=[-1])", lambda x: x / x.max(1, keepdims=True)),
        ("v1; x: f32; return -x", lambda x: -x),
        ("v: f32; return transpose(v) + v", lambda x: x.T + x),
        ("x: f32; return x - mean(x, axes=[1], keepdims=0)", lambda x: x - x.mean(1)),
    ],
)
def test_a_program_runs_in_place(text, formula):
    x = normal((200, 200))
    expected = formula(x.astype(np.float64))
    call_program(text, [x], [x])
    assert_close(x, expected)


@pytest.mark.parametrize(
    ("message", "text"),
    [
        ("frob", "x: f32; return frob(x)"),
        ("version 2", "v2; x: f32; return x"),
        ("input 0 must be f16", "x: f16; return x"),
        ("takes 2 inputs, not 1", "x: f32; y: f32; return x + y"),
        ("has 2 outputs, not 1", "x: f32; return x, -x"),
    ],
)
def test_a_bad_program_says_why(message, text):
    with fails(INVALID, message):
        call_program(text, [X], [Y])


@every_op
def test_callers_on_several_threads_get_the_bits_of_one(op):
    inputs = op.make_inputs((3, 150001), np.float32)
    try:
        check(lib.fwSetThreadCount(1))
        expected = op.compute(inputs)
        check(lib.fwSetThreadCount(3))
        assert lib.fwGetThreadCount() == 3
        with ThreadPoolExecutor(3) as callers:
            for outputs in callers.map(op.compute, [inputs] * 3):
                np.testing.assert_array_equal(outputs, expected)
    finally:
        lib.fwSetThreadCount(0)
    assert lib.fwSetThreadCount(-1) == INVALID
