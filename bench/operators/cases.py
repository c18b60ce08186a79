"""The grid of work, shape, type and threads, and the tensors of one case."""

from __future__ import annotations

import itertools
import math
import os
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch

from bench.operators.works import GROUPS, WORKS, Shape

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
# Loose enough for a peer that rounds its intermediates; Fusewell's own bound is in its tests.
_TOLERANCES = {"f32": 2e-4, "f16": 1e-2, "bf16": 6e-2}
ALL_THREADS = len(os.sched_getaffinity(0))

# The first of each list is also run in the narrow types and on all threads. The last is far
# beyond any cache.
_ROWS: list[Shape] = [
    (1024, 768),
    (257, 1001),
    (8, 512),
    (128, 768),
    (6144, 128),
    (65536, 4),
    (8192, 17),
    (50000, 6),
    (256, 4096),
]
_ROWS += [(1, 2**20), (2**20, 16), (12000, 1500), (4096, 4096)]
_INNER = [(16, 64, 256), (32, 1000, 7), (2, 1024, 1024)]
_CHANNELS: list[Shape] = [(1, 320, 1024), (2, 64, 49), (8, 128, 784), (1, 256, 65536)]
_FLAT: list[Shape] = [(1024, 768), (257, 1001), (8, 512), (4096, 4096)]
_SHAPES = {
    "group_norm": _CHANNELS,
    "acos": _FLAT,
    "atan_grad": _FLAT,
    "logaddexp": _FLAT,
}

_BEYOND_CACHE_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Case:
    work: str
    shape: Shape
    axis: int = -1
    dtype: str = "f32"
    threads: int = 1

    @property
    def shape_name(self) -> str:
        return "x".join(map(str, self.shape)) + ("" if self.axis == -1 else f"@{self.axis}")

    @property
    def beyond_cache(self) -> bool:
        return bool(math.prod(self.shape) * DTYPES[self.dtype].itemsize >= _BEYOND_CACHE_BYTES)

    def __str__(self) -> str:
        return f"{self.work}/{self.shape_name}/{self.dtype}/t{self.threads}"

    def emptied(self) -> Case:
        """The same call with next to nothing to do."""
        shape = (2, 2 * GROUPS, 3) if self.work == "group_norm" else (2, 3, 4)[: len(self.shape)]
        return replace(self, shape=shape, threads=1)


def grid(size: str) -> Iterator[Case]:
    """The "full" grid has every combination. In the "sample" only fp32 on one thread meets every
    shape, and the "small" one has just two shapes of those.
    """
    for name, work in WORKS.items():
        shapes = [(shape, -1) for shape in _SHAPES.get(name, _ROWS)]
        shapes += [(shape, 1) for shape in _INNER if work.any_axis]
        if size == "small":
            yield from (Case(name, shape, axis) for shape, axis in shapes[:2])
            continue
        for dtype, threads in itertools.product(DTYPES, sorted({1, ALL_THREADS})):
            if size == "full" or (dtype, threads) == ("f32", 1):
                yield from (Case(name, shape, axis, dtype, threads) for shape, axis in shapes)
            elif dtype == "f32" or threads == 1:
                yield Case(name, *shapes[0], dtype, threads)


def drawn(count: int, seed: int) -> Iterator[Case]:
    """Cases of 20,000 to 6 million elements, with shapes that nothing was tuned to."""
    generator = random.Random(seed)

    def between(least: float, most: float) -> int:
        return int(math.exp(generator.uniform(math.log(least), math.log(most))))

    for _ in range(count):
        name, elements = generator.choice(list(WORKS)), between(2e4, 6e6)
        length = generator.choice(
            [
                between(3, 70000),
                between(3, 300),
                2 ** generator.randint(2, 15),
                64 * between(1, 200),
            ]
        )
        axis = -1
        if name == "group_norm":
            block: Shape = (GROUPS * between(1, 40), between(4, 6000))
        elif WORKS[name].any_axis and generator.random() < 0.4:
            block, axis = (min(length, 3000), between(2, 2500)), 1
        else:
            block = (length,)
        shape = (max(1, elements // math.prod(block)), *block)
        dtype = generator.choice(["f32", "f32", "f32", "f16", "bf16"])
        yield Case(name, shape, axis, dtype, generator.choice([1, 1, 1, ALL_THREADS]))


class Tensors:
    """A case's inputs, the outputs that contestants write to, and the right result."""

    def __init__(self, case: Case) -> None:
        work = WORKS[case.work]
        torch.manual_seed(0)
        self.inputs = {name: _input(case, name).to(DTYPES[case.dtype]) for name in work.inputs}
        exact = as_tuple(work.torch(*(x.double() for x in self.inputs.values()), case.axis))
        self._expected = [y.float() for y in exact]
        self._allowed = [
            _TOLERANCES[case.dtype] * (y.abs() + y.abs().mean()) for y in self._expected
        ]
        self.outputs = {
            name: torch.empty(y.shape, dtype=DTYPES[case.dtype])
            for name, y in zip(work.outputs, exact, strict=True)
        }

    @property
    def bytes(self) -> int:
        return sum(x.nbytes for x in [*self.inputs.values(), *self.outputs.values()])

    def spoil_outputs(self) -> None:
        for y in self.outputs.values():
            y.fill_(math.nan)

    def are_right(self, results: tuple[Any, ...]) -> bool:
        return all(
            y.shape == expected.shape and bool(((y - expected).abs_() <= allowed).all())
            for y, expected, allowed in zip(results, self._expected, self._allowed, strict=True)
        )


def as_tuple(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def _input(case: Case, name: str) -> Any:
    if name in ("scale", "bias", "row"):
        return torch.randn(case.shape[1 if case.work == "group_norm" else -1])
    if name == "mask":
        hidden = torch.rand(case.shape) < 0.25
        hidden[..., 0] = False
        return hidden * -1e4
    return torch.rand(case.shape) * 2 - 1 if case.work == "acos" else torch.randn(case.shape) * 2
