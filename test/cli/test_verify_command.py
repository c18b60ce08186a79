"""`fusewell verify`: it accepts what `fuse` writes, and finds each kind of tampering."""

import onnx
import pytest
from command_line import (
    BLOCK,
    DIFFERS,
    LAYER_NORM,
    ROOT,
    SOFTMAX,
    edited,
    fusewell,
    report,
    write_graph,
)

CASES = sorted((ROOT / "test" / "cases").glob("*/*.onnx"))


@pytest.mark.parametrize("emit", ["fused", "builtin"])
@pytest.mark.parametrize("model", [BLOCK, SOFTMAX, LAYER_NORM, *CASES], ids=lambda path: path.name)
def test_a_fused_model_equals_its_original(model, emit, tmp_path):
    fused = tmp_path / model.name
    groups = report("fuse", model, "-o", fused, "--emit", emit, "--no-verify")["fused"]
    result = report("verify", model, fused)
    assert result["equal"]
    assert (result["equal_rewrites"] > 0) == bool(groups)


def test_a_converted_opset(tmp_path):
    fusewell("fuse", BLOCK, "-o", tmp_path / "out.onnx", "--emit", "builtin", "--opset", 23)
    assert fusewell("verify", BLOCK, tmp_path / "out.onnx").stdout.startswith("Equal: ")


def test_another_spelling_is_equal(tmp_path):
    whole = write_graph(
        tmp_path / "whole.txtpb",
        "input { name: 'x' type: 'f32[rows, 72]' }",
        "node { op: 'Softmax' input: 'x' output: 'y' } output: 'y'",
    )
    assert report("verify", SOFTMAX, whole)["equal_rewrites"] == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1e-05", "1e-06"),
        ("axes=[-1]", "axes=[0]"),
        ("fill: 1.5", "fill: 1.5001"),
        ("f32[batch, 256]", "f32[2, 256]"),
        ('"y"', '"z"'),
    ],
)
def test_an_edited_graph_differs(old, new, tmp_path):
    fused = tmp_path / "fused.txtpb"
    fusewell("fuse", LAYER_NORM, "-o", fused)
    result = fusewell("verify", LAYER_NORM, edited(fused, fused, (old, new)), code=DIFFERS)
    assert "Not shown to be equal" in result.stdout


def first(items, **fields):
    return next(i for i in items if all(getattr(i, k) == v for k, v in fields.items()))


def change_a_weight(model):
    weight = first(model.graph.initializer, name="up_weight")
    weight.raw_data = weight.raw_data[:-4] + b"\0\0\0\0"
    return "up_weight"


def swap_operands(model):
    node = first(model.graph.node, name="scores")
    node.input[:] = node.input[::-1]
    return "scores"


def change_an_attribute(model):
    first(model.graph.node, name="value").attribute[0].ints[:] = [2, 0, 1, 3]
    return "value"


def change_a_program(model):
    (node,) = [node for node in model.graph.node if node.output == ["attention"]]
    program = first(node.attribute, name="program")
    program.s = program.s.replace(b"0.25", b"0.26")
    return "attention"


def change_a_function_body(model):
    """What a runtime without Fusewell's library runs."""
    (node,) = [node for node in model.graph.node if node.output == ["attention"]]
    first(first(model.functions, name=node.op_type).node, op_type="Exp").op_type = "Abs"
    return "exponential"


@pytest.mark.parametrize(
    "tamper",
    [change_a_weight, swap_operands, change_an_attribute, change_a_program, change_a_function_body],
)
def test_a_tampered_model_differs_where_it_was_touched(tamper, tmp_path):
    fused = tmp_path / "fused.onnx"
    fusewell("fuse", BLOCK, "-o", fused)
    model = onnx.load(fused)
    name = tamper(model)
    onnx.save(model, fused)
    differences = report("verify", BLOCK, fused, code=DIFFERS)["differences"]
    assert [difference["name"] for difference in differences] == [name]


def test_two_exports_of_one_module_differ_only_in_a_name():
    old, new = (ROOT / f"test/cases/fuse/softmax.{form}.onnx" for form in ("opset13", "dynamo"))
    for files in [(old, new), (new, old)]:
        result = report("verify", *files, code=DIFFERS)
        assert result["equal_rewrites"] == 1
        (difference,) = result["differences"]
        assert difference["reason"].startswith("this output is now named")


def test_a_broken_rule_is_not_applied_and_would_be_found(tmp_path):
    rules = write_graph(
        tmp_path / "broken.txtpb",
        "rule { name: 'wrong' formula: 'y = softmax(x)' operand { name: 'x' } axes: LAST",
        "       op: 'LogSoftmax' input: 'x' output: 'y' }",
    )
    fuse = ("fuse", BLOCK, "-o", tmp_path / "out.onnx", "--rules", rules)
    assert "failed verification" in fusewell(*fuse, "--emit", "builtin").stderr
    assert "fused another way because its rewrite" in fusewell(*fuse).stderr
    result = report(*fuse)
    assert result["left"] == []
    assert {group["op"] for group in result["retried"]} == {"ReduceMax", "ReduceSum"}
    fusewell("verify", BLOCK, tmp_path / "out.onnx")
    fusewell(*fuse, "--no-verify")
    assert "'attention'" in fusewell("verify", BLOCK, tmp_path / "out.onnx", code=DIFFERS).stdout
