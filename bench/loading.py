"""How much longer a deep model takes to load with the provider.

python -m bench.loading [NAME ...]
"""

from __future__ import annotations

import argparse
import functools
import time
from collections.abc import Callable

import fusewell

from bench import MODELS, sessions, timing, zoo
from bench.tables import publish, table

_ROUNDS = 3


def _seconds_to_open(opener: Callable[..., object], name: str) -> float:
    model = zoo.ensure(MODELS, name)
    start = time.perf_counter()
    session = opener(model, sessions.options(1))
    seconds = time.perf_counter() - start
    del session  # Closing it is not timed.
    return seconds


def _measure(name: str) -> list[str]:
    openers: list[Callable[..., object]] = [sessions.plain, fusewell.session]
    turns = {opener: functools.partial(_seconds_to_open, opener, name) for opener in openers}
    without, with_provider = timing.race(turns, _ROUNDS).values()
    return [
        name,
        f"{without:.2f}",
        f"{with_provider:.2f}",
        f"{with_provider - without:+.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the loading of models.")
    parser.add_argument("names", nargs="*", default=zoo.DEEP_NAMES, metavar="NAME")
    rows = map(_measure, parser.parse_args().names)
    publish(
        "loading",
        table(["Model", "ORT, s", "With the provider, s", "Difference, s"], rows),
    )


if __name__ == "__main__":
    main()
