"""The results as tables and a plot. Every ratio is another's time over ours: more is better."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from bench.operators.cases import ALL_THREADS, Case
from bench.operators.contestants import (
    ALL,
    ALONE,
    C_API,
    COPY,
    ORT_DECOMPOSED,
    OURS,
    PEERS,
    REWRITTEN,
)
from bench.operators.measure import Result
from bench.tables import ratio, table

_WORST = 15
_MOST_SHAPES = 40  # More do not get a row each.
_CORE_WORKS = {
    "Softmax": ["softmax"],
    "LayerNorm": ["layer_norm"],
    "RMSNorm": ["rms_norm"],
    "All three": ["softmax", "layer_norm", "rms_norm"],
}


def fastest_peer(result: Result) -> str | None:
    timed = [name for name in PEERS if name in result.seconds]
    return min(timed, key=result.seconds.__getitem__, default=None)


def speed_up(result: Result, other: str | None, ours: str = C_API) -> float | None:
    if other is None or other not in result.seconds or ours not in result.seconds:
        return None
    return result.seconds[other] / result.seconds[ours]


def _over_fastest(result: Result, ours: str = C_API) -> float | None:
    return speed_up(result, fastest_peer(result), ours)


def _mean(values: Iterable[float | None]) -> str:
    known = [value for value in values if value is not None]
    return ratio(statistics.geometric_mean(known) if known else None)


def line(result: Result) -> str:
    """One case, as it is shown while the benchmark runs."""
    times = "  ".join(f"{name} {seconds * 1e6:.1f}" for name, seconds in result.seconds.items())
    wrong = "".join(f"  {name} WRONG" for name in result.wrong)
    return f"{result.case!s:40} {ratio(_over_fastest(result)):>5}x  us: {times}{wrong}"


def _summary(title: str, key: Callable[[Result], str], results: list[Result]) -> str:
    def row(name: str, group: list[Result]) -> list[str]:
        ratios = [value for value in map(_over_fastest, group) if value is not None]
        return [
            name,
            str(len(group)),
            _mean(ratios),
            ratio(min(ratios, default=None)),
            str(sum(value < 1 for value in ratios)),
            _mean(speed_up(result, ORT_DECOMPOSED) for result in group),
            _mean(speed_up(result, COPY) for result in group if result.case.beyond_cache),
        ]

    head = [
        title,
        "Cases",
        "Fastest peer",
        "Worst",
        "Lost",
        "ORT decomposed",
        "Copy, beyond cache",
    ]
    names = dict.fromkeys(map(key, results))
    rows = [row(name, [result for result in results if key(result) == name]) for name in names]
    return table(head, [*rows, row("all", results)])


def _interfaces(results: list[Result]) -> str:
    rows = [
        [
            ours,
            _mean(_over_fastest(result, ours) for result in results),
            *(_mean(speed_up(result, peer, ours) for result in results) for peer in PEERS),
        ]
        for ours in OURS
    ]
    return table(["Interface", "Fastest peer", *PEERS], rows)


def _cases(results: list[Result]) -> str:
    def cell(result: Result, name: str) -> str:
        if name in result.seconds:
            return f"{result.seconds[name] * 1e6:.1f}"
        return "wrong" if name in result.wrong else ""

    rows = (
        [
            str(result.case),
            ratio(_over_fastest(result)),
            *(cell(result, name) for name in ALL),
        ]
        for result in results
    )
    return table(["Case (times in us)", "Fastest peer", *ALL], rows)


def _targets(results: list[Result]) -> str:
    ours = {result.case: result.seconds[C_API] for result in results if C_API in result.seconds}

    def time_over_layer_norm(case: Case) -> float | None:
        other = ours.get(replace(case, work="layer_norm"))
        return ours[case] / other if other else None

    plain = [result for result in results if (result.case.dtype, result.case.threads) == ("f32", 1)]
    means = {
        f"{work}, rewritten, against ORT decomposed (fp32, one thread)": _mean(
            speed_up(result, ORT_DECOMPOSED, REWRITTEN)
            for result in plain
            if result.case.work in works
        )
        for work, works in _CORE_WORKS.items()
    }
    means["Time of the unknown region over that of LayerNorm"] = _mean(
        time_over_layer_norm(case) for case in ours if case.work == "unknown_region"
    )
    means[f"Speed-up of {ALL_THREADS} threads over one"] = _mean(
        speed_up(result, ALONE) for result in results if not result.case.beyond_cache
    )
    return table(["Measure", "Geometric mean"], [list(item) for item in means.items()])


def _fixed_costs(results: list[Result]) -> str:
    costs = {
        name: [result.fixed_seconds[name] for result in results if name in result.fixed_seconds]
        for name in ALL
    }
    medians = {name: statistics.median(own) for name, own in costs.items() if own}
    row = ["Fixed cost of a call, us", *(f"{cost * 1e6:.1f}" for cost in medians.values())]
    return table(["", *medians], [row])


def summary(results: list[Result]) -> str:
    worst = sorted(results, key=lambda result: _over_fastest(result) or float("inf"))[:_WORST]
    few = len({result.case.shape_name for result in results}) <= _MOST_SHAPES
    parts = [
        "Geometric means of the other's time over that of Fusewell's C API.\n",
        _summary("Work", lambda result: result.case.work, results),
        _summary("Shape", lambda r: r.case.shape_name if few else "any", results),
        _summary("Type, threads", lambda r: f"{r.case.dtype}, {r.case.threads}", results),
        _interfaces(results),
        _targets(results),
        _fixed_costs(results),
        "The worst cases:\n",
        _cases(worst),
    ]
    return "\n".join(parts)


def write(results: list[Result], stem: Path) -> None:
    stem.with_suffix(".md").write_text(f"{summary(results)}\nAll cases:\n\n{_cases(results)}")
    _plot(results, stem.with_suffix(".png"))


def _plot(results: list[Result], path: Path) -> None:
    from matplotlib.figure import Figure

    works = list(dict.fromkeys(result.case.work for result in results))
    figure = Figure(figsize=(10, 1.5 + 0.35 * len(works)), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    rivals: dict[str, Callable[[Result], float | None]] = {
        "the fastest peer": _over_fastest,
        "ONNX Runtime, decomposed": lambda result: speed_up(result, ORT_DECOMPOSED),
    }
    for panel, (rival, measure) in zip(panels, rivals.items(), strict=True):
        for result in results:
            if value := measure(result):
                colour = "tab:blue" if value >= 1 else "tab:red"
                panel.plot(value, works.index(result.case.work), "o", color=colour, alpha=0.5)
        panel.axvline(1, color="black", linewidth=1)
        panel.set_xscale("log", base=2)
        panel.xaxis.set_major_formatter("{x:g}x")
        panel.set_xlabel(f"Speed-up over {rival} (a dot per case)")
    panels[0].set_yticks(range(len(works)), works)
    panels[0].invert_yaxis()
    figure.savefig(path, dpi=110)
