"""`fusewell tile` and `fusewell ops`."""

import json
import subprocess

import onnx
import pytest
from checkout import COMMAND, ROOT


def run(line, *more):
    command = [COMMAND, *line.split(), *more]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


def report(line, *more):
    result = run(line, *more, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_every_listed_op_can_be_shown_and_tiled():
    ops = report("ops")["ops"]
    assert [line.split()[0] for line in run("ops").stdout.splitlines()] == [o["name"] for o in ops]
    for op in ops:
        assert op["summary"] in run("ops", op["name"]).stdout
        if op["inputs"]:
            assert report("tile --shape 10x100", op["name"])["block_dim"] == 1


def test_ops_shows_tmp_buffers_as_expressions():
    buffers = report("ops welford_update")["tmp_buffers"]
    assert "v1 Ascend910B fast tile: 512 * ceildiv(cols * rows, 64)" in buffers


def test_the_plan_of_an_op():
    plan = report("tile WelfordUpdate --shape 10x100 --dtype float32 --platform Ascend910B4")
    assert (plan["block_dim"], plan["tmp_bytes"]) == (1, 8192)
    assert 8192 < plan["ub_bytes"] <= 188416
    text = run("tile Acos --shape 2094081 --platform 910B4").stdout
    assert "39 cores x 52352 elements, in 12 loops of 4736 (the last 256)" in text


def test_each_input_may_have_its_own_shape_and_type():
    plan = report(
        "tile LogAddExp --shape 4x1 --shape scalar --dtype int8 --dtype bf16 --attr base=2"
    )
    assert plan["inputs"] == ["i8[4, 1]", "bf16[]"]


def test_a_tile_and_an_axis():
    (stage,) = report("tile Softmax --shape 5x32x1x256 --tile 1x4x1x64 --platform 910B1")["stages"]
    assert (stage["mode"], stage["tile"]) == ("streamed", {"rows": 4, "cols": 64})
    (stage,) = report("tile Softmax --shape 5x32x256 --attr axis=1")["stages"]
    assert stage["work"] == {"rows": 1280, "cols": 32}


def test_a_platform_file(tmp_path):
    ini = tmp_path / "board.INI"
    ini.write_text(
        "[version]\nSoC_version=Board\nNpuArch=2201\n"
        "[SoCInfo]\nai_core_cnt=3\n[AICoreSpec]\nub_size=32768\n"
    )
    plan = report("tile AtanGrad --shape 100000 --platform", ini)
    assert (plan["platform"], plan["block_dim"], plan["stages"][0]["ub_factor"]) == (
        "Board",
        3,
        864,
    )


def test_a_model_is_tiled_alike_before_and_after_fusing(tmp_path):
    fused = tmp_path / "fused.onnx"
    count = sum(
        len(group["instances"]) for group in report("fuse examples/block.onnx -o", fused)["fused"]
    )
    line = "tile --dim batch=8 --dim seq=128 --platform Ascend950"
    nodes = report(line, fused)["nodes"]
    assert len(nodes) == count > 0
    assert all(node["block_dim"] > 1 and node["ub_bytes"] <= 253952 for node in nodes)
    assert report(line, "examples/block.onnx")["nodes"] == nodes


def test_a_ge_graph_is_tiled_with_the_shapes_that_the_pass_infers(tmp_path):
    text = (ROOT / "examples/ge_rms_norm.txt").read_text().replace("[2, -1, 4]", "[2, 3, 4]")
    transpose = """op {
      name: "turned" type: "TransposeD" input: ["x:0"]
      attr { key: "perm" value { list { i: [1, 0, 2] val_type: VT_LIST_INT } } }
      output_desc { dtype: DT_FLOAT layout: "ND" }
    }"""
    text = text.replace('"x:0"', '"turned:0"').rstrip().removesuffix("}") + transpose + "}"
    (tmp_path / "in.txt").write_text(text)
    done = run("fuse --emit fused", tmp_path / "in.txt", "-o", tmp_path / "out.txt")
    assert done.returncode == 0, done.stderr
    (node,) = report("tile", tmp_path / "out.txt")["nodes"]
    assert node["stages"][0]["work"] == {"rows": 6, "cols": 4}


def test_extents_settle_shapes_that_symbols_cannot(tmp_path):
    """Position embeddings are cut to the sequence's length like this."""
    text = """<ir_version: 9, opset_import: ["": 18]>
    g (float[seq, 8] x, float[512, 8] table) => (float[?, 8] y) <int64[1] zero = {0}> {
      length = Shape<end = 1>(x)
      part = Slice(table, zero, length, zero)
      sum = Add(x, part)
      y = Softmax(sum)
    }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "model.onnx")
    (node,) = report("tile --dim seq=5", tmp_path / "model.onnx")["nodes"]
    assert node["stages"][0]["work"] == {"rows": 5, "cols": 8}


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("ops Frob", 2, "no op 'Frob'"),
        ("tile Acos", 2, "needs --shape"),
        ("tile Acos --shape 3x-1", 2, "not '3x-1'"),
        ("tile Acos --shape 3 --dtype float8", 2, "not 'float8'"),
        ("tile Acos --shape 3 --platform Ascend1", 2, "unknown platform"),
        ("tile Acos --shape 3 --platform missing.ini", 3, "missing.ini"),
        ("tile Acos --shape 3 --dtype int32", 3, "x must be f32, f16 or bf16"),
        ("tile Acos --shape 3 --dtype bfloat16 --platform Ascend310P", 3, "Ascend310P has no bf16"),
        ("tile Acos --shape 4294967296x4294967296", 3, "overflow"),
        ("tile LogAddExp --shape 4294967296x1 --shape 4294967296", 3, "overflow"),
        ("tile Softmax --shape 999x999 --tile 999x999 --platform 910B4", 3, "bytes of UB"),
        ("tile Softmax --shape 3 --attr axis=last", 3, "axis must be an integer"),
        ("tile examples/block.onnx", 2, "--dim NAME=N for batch, seq"),
        ("tile examples/block.onnx --dim bach=1", 2, "'bach'"),
        ("tile missing.onnx", 3, "missing.onnx"),
    ],
)
def test_a_mistake_gets_one_line(line, code, message):
    result = run(line)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (code, "", 1)
    assert message in result.stderr
