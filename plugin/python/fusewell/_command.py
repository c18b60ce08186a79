"""The `fuse` and `explain` commands as functions."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, overload

from fusewell import _files

if TYPE_CHECKING:
    import onnx

StrPath = str | os.PathLike[str]
Report = dict[str, Any]


class Error(Exception):
    """A model could not be read, rewritten or written. The message names the file and the cause."""


class Options(TypedDict, total=False):
    """The command's options of the same names."""

    emit: Literal["fused", "builtin"]
    opset: int
    platform: str
    rules: StrPath | Iterable[StrPath]
    disable: str | Iterable[str]
    elementwise: bool
    verify: bool


def _text(value: object) -> str:
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def _flags(options: Options) -> Iterator[str]:
    for name, value in options.items():
        if name not in Options.__annotations__:
            raise TypeError(f"Fusewell has no option {name!r}")
        if value is None:
            continue
        if name in ("elementwise", "verify"):
            if not value:
                yield f"--no-{name}"
        elif isinstance(value, Iterable) and not isinstance(value, str):
            yield from (f"--{name}={_text(item)}" for item in value)
        else:
            yield f"--{name}={_text(value)}"


def _run(command: str, model: StrPath, options: Options, *flags: str) -> Report:
    program = _files.find("bin/fusewell")
    done = subprocess.run(
        [program, command, "--json", *flags, *_flags(options), "--", model],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode != 0:
        cause = done.stderr.strip().removeprefix("fusewell: ")
        raise Error(cause or f"fusewell ended with status {done.returncode}")
    report: Report = json.loads(done.stdout)
    return report


@contextmanager
def _as_file(model: StrPath | onnx.ModelProto) -> Iterator[StrPath]:
    if isinstance(model, str | os.PathLike):
        yield model
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(model.SerializeToString())
        yield path


@overload
def fuse(
    model: StrPath | onnx.ModelProto, output: None = None, **options: Unpack[Options]
) -> onnx.ModelProto: ...
@overload
def fuse(
    model: StrPath | onnx.ModelProto, output: StrPath, **options: Unpack[Options]
) -> Report: ...
def fuse(
    model: StrPath | onnx.ModelProto,
    output: StrPath | None = None,
    **options: Unpack[Options],
) -> onnx.ModelProto | Report:
    """Returns the rewritten ONNX model, or writes it to `output` and returns the report.

    A ModelProto that is passed in is not changed.
    """
    if output is not None:
        with _as_file(model) as path:
            return _run("fuse", path, options, f"--output={os.fspath(output)}")

    import onnx

    with tempfile.TemporaryDirectory() as folder:
        fused = Path(folder, "fused.onnx")
        fuse(model, fused, **options)
        return onnx.load(fused)


def explain(model: StrPath | onnx.ModelProto, **options: Unpack[Options]) -> Report:
    """What `fuse` would fuse, and why it would leave the rest: `fusewell explain --json`."""
    with _as_file(model) as path:
        return _run("explain", path, options)
