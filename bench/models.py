"""Whole models in ONNX Runtime, with and without Fusewell.

python -m bench.models [NAME ...]
"""

from __future__ import annotations

import argparse
import functools
import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

import fusewell
import numpy as np
import onnxruntime

from bench import MODELS, sessions, timing, zoo
from bench.tables import publish, ratio, table

Opener = Callable[[onnxruntime.SessionOptions], onnxruntime.InferenceSession]

_PRODUCTS = ("MatMul", "Gemm", "Conv", "LSTM")  # Parts of op types, as in FusedMatMul.
_PROFILED_RUNS = 10
_PLAIN, _FLUSHING = "plain", "flushing"
_OURS = ("provider", "rewritten")


def _openers(model: Path, scratch: Path) -> dict[str, Opener]:
    rewritten = scratch / model.name
    fusewell.fuse(model, rewritten)
    return {
        _PLAIN: functools.partial(sessions.plain, model),
        "provider": functools.partial(fusewell.session, model),
        "rewritten": functools.partial(sessions.with_library, rewritten),
    }


def _error(session: onnxruntime.InferenceSession, feeds: zoo.Feeds, expected: np.ndarray) -> float:
    """The root mean square of the difference, over that of the output."""
    return float(np.linalg.norm(session.run(None, feeds)[0] - expected) / np.linalg.norm(expected))


def _whole_runs(
    opened: dict[str, onnxruntime.InferenceSession],
    feeds: zoo.Feeds,
    threads: int,
    rounds: int,
) -> dict[str, float]:
    def turn(session: onnxruntime.InferenceSession, flush: bool = False) -> float:
        with timing.flushing_denormals(flush):
            seconds = timing.one_turn(lambda: session.run(None, feeds))
        if threads > 1:
            timing.wait_for_idle_threads()
        return seconds

    turns = {name: functools.partial(turn, session) for name, session in opened.items()}
    if threads == 1:
        turns[_FLUSHING] = functools.partial(turn, opened[_PLAIN], flush=True)
    return timing.race(turns, rounds)


def _profiled(opener: Opener, prefix: Path) -> onnxruntime.InferenceSession:
    options = sessions.options(1)
    options.enable_profiling = True
    options.profile_file_prefix = str(prefix)
    return opener(options)


def _outside_products(session: onnxruntime.InferenceSession) -> Counter[str]:
    """Microseconds per op type, by ONNX Runtime's profiler, with each node's best time."""
    nodes = defaultdict(list)
    for event in json.loads(Path(session.end_profiling()).read_text()):
        if event["name"].endswith("_kernel_time"):
            details = event["args"]
            claimed = details["provider"] == fusewell.get_ep_name()
            nodes["Fusewell" if claimed else details["op_name"], event["name"]].append(event["dur"])
    totals: Counter[str] = Counter()
    for (op, _), times in nodes.items():
        if not any(product in op for product in _PRODUCTS):
            totals[op] += min(times)
    return totals


def _measure(name: str, threads: int, rounds: int) -> list[str]:
    model = zoo.ensure(MODELS, name)
    feeds = zoo.load_feeds(model)
    with tempfile.TemporaryDirectory() as folder:
        openers = _openers(model, Path(folder))
        opened = {way: opener(sessions.options(threads)) for way, opener in openers.items()}
        expected = sessions.plain(model, sessions.unoptimised()).run(None, feeds)[0]
        errors = {way: _error(session, feeds, expected) for way, session in opened.items()}
        seconds = _whole_runs(opened, feeds, threads, rounds)
        profiled = [_profiled(openers[way], Path(folder, way)) for way in (_PLAIN, "provider")]
        for session in profiled * _PROFILED_RUNS:
            session.run(None, feeds)
        before, after = map(_outside_products, profiled)
    return [
        name,
        f"{seconds[_PLAIN] * 1e3:.1f}",
        *(ratio(seconds[_PLAIN] / seconds[way]) for way in _OURS),
        ratio(seconds[_FLUSHING] / seconds["provider"] if threads == 1 else None),
        f"{before.total() / 1e3:.2f}",
        f"{after.total() / 1e3:.2f}",
        ratio(before.total() / after.total()),
        ", ".join(f"{op} {time / after.total():.0%}" for op, time in after.most_common(4)),
        f"{errors[_PLAIN]:.0e}",
        f"{max(errors[way] for way in _OURS):.0e}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Time whole models with and without Fusewell.")
    parser.add_argument("names", nargs="*", default=zoo.NAMES, metavar="NAME")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    head = [
        "Model",
        "ORT, ms",
        "Provider",
        "Rewritten",
        "Provider, against flushing ORT",
    ]
    head += ["Outside products: ORT, ms", "Provider, ms", "Ratio", "What remains"]
    head += ["Difference from unoptimised: ORT", "Ours"]
    rows = (_measure(name, arguments.threads, arguments.rounds) for name in arguments.names)
    publish("models", table(head, rows))


if __name__ == "__main__":
    main()
