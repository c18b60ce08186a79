"""The archive and the wheel in dist/, away from the checkout and its conda environment."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from checkout import ROOT

SYSTEM = {
    "ld-linux-x86-64",
    "libc",
    "libdl",
    "libgcc_s",
    "libm",
    "libpthread",
    "librt",
    "libstdc++",
}
# The process that loads the Graph Engine pass has these already.
CANN = {"libge_compiler", "libgraph", "libgraph_base", "libregister"}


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


@pytest.fixture(params=["*.tar.gz", "*.whl"])
def binaries(request, tmp_path):
    (package,) = ROOT.glob(f"dist/{request.param}")
    shutil.unpack_archive(package, tmp_path, "zip" if package.suffix == ".whl" else None)
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    found = [file for file in files if file.read_bytes().startswith(b"\x7fELF")]
    assert {file.name for file in found} >= {"fusewell", "libfusewell.so", "libfusewell_ort.so"}
    return found


def test_the_archive_fuses(tree, tmp_path):
    check_main_job(tree / "bin/fusewell", tree / "share/fusewell/examples", tmp_path)


def test_every_binary_needs_only_the_systems_runtimes_and_what_is_bundled(binaries):
    bundled = {file.name for file in binaries if file.parent.match("lib/fusewell")}
    for file in binaries:
        dynamic = run("readelf", "--dynamic", file)
        needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)) - bundled
        allowed = SYSTEM | (CANN if file.name == "libfusewell_ge.so" else set())
        assert {name.split(".so")[0] for name in needed} <= allowed, file
        (search_path,) = re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", dynamic)
        assert search_path in ("$ORIGIN", "$ORIGIN/../lib/fusewell"), file


def test_every_binary_runs_on_the_oldest_runtimes_that_the_manual_names(binaries):
    newest = {"GLIBC": (2, 28), "GLIBCXX": (3, 4, 30), "CXXABI": (1, 3, 13)}  # Those of GCC 12.
    listing = run("readelf", "--version-info", *binaries)
    for library, limit in newest.items():
        versions = re.findall(rf"Name: {library}_([\d.]+)", listing)
        assert max(tuple(map(int, version.split("."))) for version in versions) <= limit


def test_the_graph_engine_pass_finds_its_libraries_in_a_vendors_folder(tree, tmp_path):
    if not (tree / "lib/libfusewell_ge.so").exists():
        pytest.skip("built without CANN")
    passes = tmp_path / "vendor/custom_fusion_passes"
    passes.mkdir(parents=True)
    shutil.copytree(tree / "lib/fusewell", tmp_path / "vendor/lib/fusewell")
    listing = run("ldd", shutil.copy(tree / "lib/libfusewell_ge.so", passes))
    assert set(re.findall(r"(\S+)\.so\S* => not found", listing)) <= CANN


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
