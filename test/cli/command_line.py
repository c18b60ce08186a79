"""Runs the `fusewell` command for the tests in this folder."""

import json
import subprocess

from checkout import COMMAND, ROOT

EXAMPLES = ROOT / "examples"
BLOCK = EXAMPLES / "block.onnx"
SOFTMAX = EXAMPLES / "softmax.txtpb"
LAYER_NORM = EXAMPLES / "layer_norm.txtpb"
RMS_NORM = EXAMPLES / "rms_norm.txtpb"
RULES = EXAMPLES / "rules.txtpb"

DIFFERS, USAGE, FAILURE = 1, 2, 3


def fusewell(*arguments, code=0, **options):
    result = subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )
    assert result.returncode == code, result.stdout + result.stderr
    return result


def report(*arguments, code=0):
    return json.loads(fusewell(*arguments, "--json", code=code).stdout)


def error(*arguments, code=FAILURE, **options):
    """The one line that a failing command prints."""
    result = fusewell(*arguments, code=code, **options)
    assert result.stdout == ""
    (line,) = result.stderr.splitlines()
    return line


def edited(source, target, *replacements):
    """A copy of a text file, with each (old, new) replaced."""
    text = source.read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    target.write_text(text)
    return target


def write_graph(path, *lines):
    path.write_text("\n".join(["version: 1", *lines, ""]))
    return path
