"""What every command does: help, exit codes, logs, progress, ordinary files and bad ones."""

import contextlib
import os
import pty
import re
import resource
import shutil
import subprocess
import termios
import time

import pytest
from checkout import COMMAND
from command_line import (
    BLOCK,
    RMS_NORM,
    RULES,
    SOFTMAX,
    USAGE,
    edited,
    error,
    fusewell,
    report,
)


@pytest.mark.parametrize("name", ["fuse", "explain", "verify", "run", "golden", "view"])
def test_help_has_examples(name):
    assert name in fusewell("--help").stdout
    assert f"Examples:\n  fusewell {name} " in fusewell(name, "--help").stdout


def test_version():
    assert re.fullmatch(r"fusewell \d+\.\d+\.\d+\n", fusewell("--version").stdout)


def test_a_wrong_command_line_says_what_is_wrong():
    assert "--output" in error("fuse", SOFTMAX, code=USAGE)
    assert "builtin" in error("explain", SOFTMAX, "--emit", "fast", code=USAGE)
    assert "fuze" in error("fuze", code=USAGE)


def test_logs_go_to_stderr_at_the_level_asked_for():
    quiet = fusewell("explain", SOFTMAX)
    loud = fusewell("explain", SOFTMAX, env=os.environ | {"FUSEWELL_LOG": "INFO"})
    assert quiet.stderr == ""
    assert f"reading {SOFTMAX}" in loud.stderr
    assert loud.stdout == quiet.stdout
    wrong = os.environ | {"FUSEWELL_LOG": "loud"}
    assert "FUSEWELL_LOG" in error("explain", SOFTMAX, env=wrong, code=USAGE)


def shown_on_a_terminal_after(seconds):
    """A suspended terminal holds the command up at its first log line, which makes it slow."""
    reader, terminal = pty.openpty()
    termios.tcflow(terminal, termios.TCOOFF)
    with subprocess.Popen(
        [COMMAND, "explain", SOFTMAX],
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        env=os.environ | {"FUSEWELL_LOG": "info"},
    ):
        time.sleep(seconds)
        termios.tcflow(terminal, termios.TCOON)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(reader, 4096):
            shown += chunk
    os.close(reader)
    return shown


def test_slow_work_shows_progress_on_a_terminal_and_erases_it():
    attempts = map(shown_on_a_terminal_after, (0.5, 3, 20))
    assert next(shown for shown in attempts if b"Reading..." in shown).endswith(b"\r\x1b[K")


def windows_text(source, target):
    target.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n"))
    return target


def test_windows_text_spaces_and_capitals_change_nothing(tmp_path):
    graph = windows_text(RMS_NORM, tmp_path / "my gräph.TXTPB")
    rules = windows_text(RULES, tmp_path / "my rules.TXTPB")
    assert report("explain", graph, "--rules", rules) == report(
        "explain", RMS_NORM, "--rules", RULES
    )


def test_names_may_be_any_text(tmp_path):
    graph = edited(SOFTMAX, tmp_path / "g.txtpb", ('"x"', '"输入 é"'), ("batch", "批"))
    fusewell("fuse", graph, "-o", graph)
    assert '"输入 é"' in graph.read_text()
    assert report("run", graph, "--random", "--dim", "批=3")["outputs"][0]["shape"] == [3, 72]


def test_names_cannot_steer_the_terminal(tmp_path):
    graph = edited(SOFTMAX, tmp_path / "g.txtpb", ('"total"', r'"a\033[2J\nb"'))
    assert "a [2J b" in fusewell("explain", graph).stdout


def test_a_link_into_a_cache_is_read_and_its_blob_is_kept(tmp_path):
    blob = tmp_path / "0123abcd"
    shutil.copy(BLOCK, blob)
    link = tmp_path / "model.ONNX"
    link.symlink_to(blob.name)
    assert report("fuse", link, "-o", link) == report("explain", BLOCK)
    assert blob.read_bytes() == BLOCK.read_bytes()


@pytest.mark.parametrize("name", ["fuse", "view"])
def test_standard_output_gets_the_file_and_nothing_else(name, tmp_path):
    fusewell(name, SOFTMAX, "-o", tmp_path / "expected")
    expected = (tmp_path / "expected").read_text()
    # What /dev/stdout is, in a place where a failing test can do no harm.
    stdout = tmp_path / "stdout"
    stdout.symlink_to("/proc/self/fd/1")
    assert fusewell(name, SOFTMAX, "-o", stdout).stdout == expected
    with (tmp_path / "redirected").open("w") as file:
        subprocess.run([COMMAND, name, SOFTMAX, "-o", stdout], stdout=file, check=True)
    assert (tmp_path / "redirected").read_text() == expected
    assert stdout.is_symlink()


BAD_FILES = {
    "missing.onnx": None,
    "empty.onnx": b"",
    "truncated.onnx": BLOCK.read_bytes()[:5000],
    "text.onnx": b"<html>404</html>",
    "empty.txtpb": b"",
    "truncated.txtpb": SOFTMAX.read_bytes()[:150],
    "onnx.txtpb": BLOCK.read_bytes(),
    "onnx.binpb": BLOCK.read_bytes(),
    "rules.txtpb": RULES.read_bytes(),
    "latin1.air": b"\x0a\x04caf\xe9",
    "model.pt": b"PK",
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_gives_one_line_and_no_output(name, tmp_path):
    bad = tmp_path / name
    if BAD_FILES[name] is not None:
        bad.write_bytes(BAD_FILES[name])
    for arguments in [
        ("fuse", bad, "-o", tmp_path / "out.onnx"),
        ("fuse", bad, "-o", bad),
        ("explain", bad),
        ("verify", SOFTMAX, bad),
        ("run", bad, "--random", "-o", tmp_path / "out"),
        ("view", bad, "-o", tmp_path / "out.html"),
    ]:
        assert error(*arguments).startswith(f"fusewell: {bad}: ")
    left = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert left == ({} if BAD_FILES[name] is None else {name: BAD_FILES[name]})


@pytest.mark.parametrize("source", [BLOCK, SOFTMAX], ids=["onnx", "txtpb"])
def test_a_failed_write_leaves_the_input_whole(source, tmp_path):
    model = tmp_path / source.name
    shutil.copy(source, model)

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert str(model) in error("fuse", model, "-o", model, preexec_fn=fill_the_disk)
    assert model.read_bytes() == source.read_bytes()
    assert list(tmp_path.iterdir()) == [model]


def test_an_output_that_cannot_be_written_is_named(tmp_path):
    for source, name in [(SOFTMAX, "no/out.txtpb"), (SOFTMAX, "out.onnx"), (BLOCK, "out.txtpb")]:
        assert str(tmp_path / name) in error("fuse", source, "-o", tmp_path / name)
    assert list(tmp_path.iterdir()) == []
