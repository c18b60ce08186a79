"""`fusewell emit-ascend` as a user runs it."""

import json
import re
import shutil
import subprocess

import onnx
import pytest
from checkout import COMMAND, ROOT

CASES = ROOT / "test/cases/fuse"


def run(*args, code=0):
    result = subprocess.run([COMMAND, *args], capture_output=True, text=True, check=False)
    assert result.returncode == code, result.stderr
    return result


def fused_ops(*args):
    report = json.loads(run("emit-ascend", *args, "--json").stdout)
    assert report["without_kernel"] == []
    return [op for op in report["ops"] if op["type"].startswith("Fused")]


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("with space") / "ops"
    run("emit-ascend", CASES / "layer_norm.dynamo.onnx", "-o", folder, "--platform", "910_9391")
    return folder


def test_has_canns_layout(package):
    unit, stems = re.findall(r"set\(\w+\s(.*?)\)", (package / "ops.cmake").read_text(), re.DOTALL)
    assert unit == "ascend910_93"
    assert {"fusewell_softmax", "fusewell_rms_norm", "fusewell_l2_norm"} < set(stems.split())
    for stem in stems.split():
        assert f" void {stem}(" in (package / f"op_kernel/{stem}.cpp").read_text()
        assert "OP_ADD(" in (package / f"op_host/{stem}/{stem}_def.cpp").read_text()
        assert "IMPL_OP_OPTILING(" in (package / f"op_host/{stem}/{stem}_tiling.cpp").read_text()
        assert f'"aclnn_{stem}.h"' in (package / "test/cases.cpp").read_text()


def test_its_tiler_builds_alone_as_cpp17(package, tmp_path):
    folder = package / "op_host/fusewell"
    sources = sorted(folder.rglob("*.cc"))
    assert folder / "tiling/tiler.cc" in sources
    flags = ["-std=c++17", "-pedantic-errors", "-D_GLIBCXX_USE_CXX11_ABI=0", "-fPIC", "-shared"]
    command = ["g++", *flags, "-Wl,--no-undefined", "-I", folder, *sources, "-o", tmp_path / "t.so"]
    subprocess.run(command, check=True)


def test_a_fused_model_gets_the_same_ops_with_the_promised_tmp_buffers(tmp_path):
    model = CASES / "rms_norm_fp16_casts.dynamo.onnx"
    run("fuse", model, "-o", tmp_path / "fused.onnx")
    (op,) = fused_ops(tmp_path / "fused.onnx", "-o", tmp_path / "ops")
    assert fused_ops(model, "-o", tmp_path / "ops") == [op]

    (node,) = [n for n in onnx.load(tmp_path / "fused.onnx").graph.node if n.domain]
    assert (len(op["inputs"]), len(op["outputs"])) == (len(node.input), len(node.output))
    (promise,) = [b"\n".join(a.strings).decode() for a in node.attribute if a.name == "tmp_buffers"]
    kernel = (tmp_path / "ops" / op["kernel"]).read_text()
    tiles, rows = map(int, re.search(r"tiles=\*/(\d+), /\*rows=\*/(\d+)", kernel).groups())
    assert f"Ascend fast tile: {256 * tiles} * ceildiv(" in promise
    assert f"Ascend fast row: {256 * rows} * ceildiv(" in promise


def test_serves_the_op_types_and_ports_of_a_ge_graph(tmp_path):
    model = ROOT / "examples/ge_rms_norm.txt"
    run("fuse", model, "-o", tmp_path / "fused.txt", "--emit", "fused")
    text = (tmp_path / "fused.txt").read_text()
    (op,) = fused_ops(model, "-o", tmp_path / "ops")
    assert re.findall(r'type: "(Fused\w+)"', text) == [op["type"]]
    for port in op["inputs"] + op["outputs"]:
        assert f's: "{port["name"]}"' in text


def test_a_region_without_a_kernel_is_reported(tmp_path):
    text = """<ir_version: 9, opset_import: ["" : 13]>
        g (uint32[4, 8] x) => (float[4, 1] y) {
            f = Cast<to = 1>(x)  e = Exp(f)  y = ReduceMean<axes = [-1]>(e)
        }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "m.onnx")
    result = run("emit-ascend", tmp_path / "m.onnx", "-o", tmp_path / "ops", "--json")
    (left,) = json.loads(result.stdout)["without_kernel"]
    assert "cannot convert u32" in left["reason"]
    assert "gets no kernel" in result.stderr


def test_rewrites_its_own_files_but_keeps_edits(package, tmp_path):
    folder = shutil.copytree(package, tmp_path / "ops")
    run("emit-ascend", "-o", folder)
    assert "ascend910b" in (folder / "ops.cmake").read_text()

    kernel = folder / "op_kernel/fusewell_acos.h"
    kernel.write_text("// mine")
    assert "--force" in run("emit-ascend", "-o", folder, "--platform", "950", code=3).stderr
    assert kernel.read_text() == "// mine"
    assert "ascend910b" in (folder / "ops.cmake").read_text()
    run("emit-ascend", "-o", folder, "--force")
    assert "Acos(" in kernel.read_text()


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        (["--platform", "Ascend310P3"], 2, "DataCopyPad"),
        (["--platform", "CPU"], 2, "Ascend910B"),
        (["--platform", "nonsense"], 2, "unknown platform"),
        (["missing.onnx"], 3, "missing.onnx"),
    ],
)
def test_bad_arguments_write_nothing(tmp_path, args, code, message):
    assert message in run("emit-ascend", "-o", tmp_path / "ops", *args, code=code).stderr
    assert not (tmp_path / "ops").exists()
