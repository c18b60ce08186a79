"""libfusewell_ort.so as a guest in someone else's process."""

import os
import re
import subprocess
import sys
from pathlib import Path

import fusewell
from checkout import ROOT


def python(*arguments):
    environment = os.environ | {"PYTHONPATH": str(Path(fusewell.__file__).parents[1])}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def test_exports_only_its_entry_points():
    command = ["nm", "--dynamic", "--defined-only", fusewell.get_library_path()]
    names = {line.split()[-1] for line in subprocess.check_output(command, text=True).splitlines()}
    assert names == {"CreateEpFactories", "RegisterCustomOps", "ReleaseEpFactory"}


def test_is_silent_and_can_be_unregistered_and_used_again():
    script = """
import sys, fusewell, numpy, onnxruntime
for _ in range(2):
    session = fusewell.session(sys.argv[1])
    session.run(None, {"x": numpy.ones((1, 5, 72), numpy.float32)})
    del session
    onnxruntime.unregister_execution_provider_library(fusewell.get_ep_name())
"""
    done = python("-c", script, ROOT / "test/cases/fuse/layer_norm.dynamo.onnx")
    assert done.stdout == ""
    assert "usewell" not in done.stderr  # ONNX Runtime itself warns on some machines.


def test_the_demo_fuses_and_keeps_the_results():
    output = python(ROOT / "examples/demo.py").stdout
    assert "FusedSoftmax" in output
    assert "FusedWelford" in output
    assert float(re.search(r"Largest difference: (\S+)", output)[1]) < 1e-4
