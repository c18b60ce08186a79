"""Markdown tables."""

from collections.abc import Iterable, Sequence

from bench import RESULTS


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def ratio(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"


def publish(name: str, text: str) -> None:
    print(text)
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{name}.md").write_text(text)
