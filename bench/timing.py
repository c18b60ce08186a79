"""Interleaved timing. A machine's speed drifts, so contestants take turns and only ratios count."""

from __future__ import annotations

import ctypes
import functools
import random
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

Key = TypeVar("Key")
Call = Callable[[], object]

_BATCH_SECONDS = 0.001
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # From malloc.h.


def keep_freed_memory() -> None:
    """Spares contestants that allocate their outputs the page faults of fresh memory."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


@contextmanager
def flushing_denormals(flush: bool) -> Iterator[None]:
    import torch

    torch.set_flush_denormal(flush)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def wait_for_idle_threads() -> None:
    """Returns when the last contestant's pool has stopped spinning, or after a second."""
    for _ in range(200):
        before = time.process_time()
        time.sleep(0.005)
        if time.process_time() - before < 0.001:
            return


def _seconds(call: Call, repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def one_turn(call: Call) -> float:
    """The seconds that a call takes once its data, code and threads are warm."""
    first = _seconds(call, 1)
    if first > 8 * _BATCH_SECONDS:  # No cache holds what so long a call touches.
        return first
    repeats = max(1, int(_BATCH_SECONDS / _seconds(call, 1)))
    return min(_seconds(call, repeats) for _ in range(2))


def race(turns: Mapping[Key, Callable[[], float]], rounds: int) -> dict[Key, float]:
    """Each contestant's best time over `rounds` turns, since noise only ever adds time."""
    # The last cache takes many calls to let go of one contestant's tensors for another's, so
    # nobody keeps the same place in the order.
    shuffled = functools.partial(random.Random(0).sample, list(turns), len(turns))
    times = [{key: turns[key]() for key in shuffled()} for _ in range(rounds)]
    return {key: min(round_[key] for round_ in times) for key in turns}
