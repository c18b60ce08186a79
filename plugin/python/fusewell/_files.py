"""Where the command and the ONNX Runtime library are."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def find(relative: str) -> Path:
    """A file of the build: inside the package when it is installed, else in the checkout."""
    for root in (
        _PACKAGE,
        Path(os.environ.get("FUSEWELL_BUILD", _PACKAGE / "../../../build")),
    ):
        if (root / relative).is_file():
            return (root / relative).resolve()
    raise FileNotFoundError(f"{_PACKAGE} has no {relative}; in a checkout, run `make` first")
