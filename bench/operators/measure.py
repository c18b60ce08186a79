"""Checks and times the contestants of one case."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field

import torch

from bench import timing
from bench.operators import contestants
from bench.operators.cases import Case, Tensors, as_tuple


@dataclass
class Result:
    case: Case
    # Per contestant: a call's time less its fixed cost, and that fixed cost.
    seconds: dict[str, float] = field(default_factory=dict)
    fixed_seconds: dict[str, float] = field(default_factory=dict)
    wrong: list[str] = field(default_factory=list)  # These are not timed.


@dataclass(frozen=True)
class _Entry:
    name: str
    case: Case
    tensors: Tensors  # Kept alive for the call, which may hold only their addresses.
    call: timing.Call

    def turn(self) -> float:
        torch.set_num_threads(self.case.threads)  # oneDNN shares PyTorch's OpenMP pool.
        # Flushing denormals only ever helps a peer. Fusewell runs without it.
        with timing.flushing_denormals(self.name in contestants.PEERS):
            seconds = timing.one_turn(self.call)
        if self.case.threads > 1:
            timing.wait_for_idle_threads()
        return seconds


def _prepare(name: str, case: Case, tensors: Tensors) -> tuple[_Entry, bool]:
    """A contestant that has run once, and whether it was right."""
    torch.set_num_threads(case.threads)
    with timing.flushing_denormals(False):  # Opening a session may change the mode.
        call = contestants.ALL[name](case, tensors)
    tensors.spoil_outputs()
    returned = call()
    results = tuple(tensors.outputs.values()) if returned is None else as_tuple(returned)
    return _Entry(name, case, tensors, call), name == contestants.COPY or tensors.are_right(results)


@functools.cache
def _idle_entry(name: str, case: Case) -> _Entry:
    return _prepare(name, case, Tensors(case))[0]


def measure(case: Case, names: Iterable[str], rounds: int) -> Result:
    """Python and the runtimes add up to tens of microseconds to a call, which would decide the
    small cases. So each contestant is also timed on a tensor of a few elements, and that fixed cost
    is taken off.
    """
    result, tensors = Result(case), Tensors(case)
    turns = {}
    for name in names:
        if name == contestants.ALONE and case.threads == 1:
            continue
        try:
            entry, is_right = _prepare(name, case, tensors)
        except NotImplementedError:
            continue
        if is_right:
            turns[name, "work"] = entry.turn
            turns[name, "idle"] = _idle_entry(name, case.emptied()).turn
        else:
            result.wrong.append(name)
    best = timing.race(turns, min(rounds, 3) if case.beyond_cache else rounds)
    for name in dict.fromkeys(name for name, _ in best):
        work, idle = best[name, "work"], best[name, "idle"]
        # A difference of nearly equal times is noise, and must not come out as no time at all.
        result.seconds[name] = max(work - idle, work / 20)
        result.fixed_seconds[name] = idle
    return result
