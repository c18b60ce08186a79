"""The archive and the wheel in dist/, away from the checkout and its conda environment."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def run(*command, cwd=None):
    done = subprocess.run(
        command, cwd=cwd, env={"PATH": "/usr/bin:/bin"}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_main_job(command, examples, folder):
    assert "FusedSoftmax" in run(command, "fuse", examples / "block.onnx", "-o", folder / "f.onnx")
    run(command, "verify", examples / "block.onnx", folder / "f.onnx")
    run(command, "view", examples / "block.onnx", "-o", folder / "report.html")
    assert "<svg" in (folder / "report.html").read_text()


@pytest.fixture
def tree(tmp_path):
    (archive,) = ROOT.glob("dist/*.tar.gz")
    run("tar", "-xzf", archive, cwd=tmp_path)
    (unpacked,) = tmp_path.iterdir()
    return unpacked.rename(tmp_path / "moved elsewhere")


def test_the_archive_fuses(tree, tmp_path):
    check_main_job(tree / "bin/fusewell", tree / "share/fusewell/examples", tmp_path)


def test_the_archive_needs_only_the_systems_c_and_cxx_runtimes(tree):
    listing = run("ldd", "bin/fusewell", "lib/libfusewell.so", "lib/libfusewell_ort.so", cwd=tree)
    assert "not found" not in listing
    assert str(ROOT) not in listing
    outside = {
        name
        for name, path in re.findall(r"(\S+)\.so\S* => (.*)", listing)
        if "lib/fusewell/" not in path
    }
    assert outside <= {"libc", "libdl", "libgcc_s", "libm", "libpthread", "librt", "libstdc++"}


def test_the_archive_has_schemas_and_licences(tree):
    assert (tree / "share/fusewell/proto/native/graph.proto").is_file()
    licensed = {path.name.rsplit("-", 1)[0] for path in tree.glob("share/doc/fusewell/licenses/*")}
    assert licensed >= {"graphviz", "libabseil", "libhwy", "libonnx", "libprotobuf", "spdlog"}


def test_a_c_program_builds_against_the_archive(tree, tmp_path):
    cmake, build = shutil.which("cmake"), tmp_path / "build"
    run(cmake, Path(__file__).parent / "consumer", "-B", build, f"-DCMAKE_PREFIX_PATH={tree}")
    run(cmake, "--build", build)
    assert run(build / "consumer") == "0.090 0.245 0.665\n"


def test_the_wheel_fuses_in_a_new_venv(tmp_path):
    (wheel,) = ROOT.glob("dist/*.whl")
    scripts = tmp_path / "venv/bin"
    run(sys.executable, "-m", "venv", scripts.parent)
    install = [scripts / "pip", "install", "--quiet", "--no-compile", f"{wheel}[onnxruntime]"]
    subprocess.run(install, check=True)

    examples = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    check_main_job(scripts / "fusewell", examples, tmp_path)
    output = run(scripts / "python", examples / "demo.py", cwd=tmp_path)
    assert float(re.search(r"Largest difference: (\S+)", output)[1]) < 1e-4
