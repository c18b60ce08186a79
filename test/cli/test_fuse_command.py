"""`fusewell fuse` and `fusewell explain`."""

import onnx
from command_line import (
    BLOCK,
    LAYER_NORM,
    RMS_NORM,
    RULES,
    SOFTMAX,
    USAGE,
    edited,
    error,
    fusewell,
    report,
    write_graph,
)


def ops(result):
    return {group["op"] for group in result["fused"]}


def meanings(result):
    return {group["meaning"] for group in result["fused"]}


def test_the_summary(tmp_path):
    assert fusewell("fuse", SOFTMAX, "-o", "out.txtpb", cwd=tmp_path).stdout.splitlines() == [
        "Fused 1 region (verified): 5 nodes became 1.",
        "     1 x softmax -> FusedSoftmax",
        "Wrote out.txtpb",
    ]
    assert "(not verified)" in fusewell("explain", SOFTMAX, "--no-verify").stdout


def test_the_report_counts_the_nodes_of_both_files(tmp_path):
    result = report("fuse", BLOCK, "-o", tmp_path / "out.onnx")
    assert result["nodes_before"] == len(onnx.load(BLOCK).graph.node)
    assert result["nodes_after"] == len(onnx.load(tmp_path / "out.onnx").graph.node)
    assert meanings(result) >= {"layer_norm", "softmax", "rms_norm"}
    assert result["left"] == []


def test_text_and_binary_hold_the_same_and_fusing_twice_changes_nothing(tmp_path):
    fusewell("fuse", LAYER_NORM, "-o", tmp_path / "a.txtpb")
    fusewell("fuse", LAYER_NORM, "-o", tmp_path / "b.binpb")
    assert report("fuse", tmp_path / "b.binpb", "-o", tmp_path / "b.txtpb")["fused"] == []
    assert (tmp_path / "a.txtpb").read_text() == (tmp_path / "b.txtpb").read_text()


def test_builtin_ops_follow_the_opset():
    builtin = ("explain", BLOCK, "--emit", "builtin")
    assert ops(report(*builtin)) == {"LayerNormalization", "Softmax"}
    assert "RMSNormalization" in ops(report(*builtin, "--opset", 23))
    assert "opset" in error("explain", SOFTMAX, "--opset", 23)


def test_a_users_rule_matches_two_spellings(tmp_path):
    assert ops(report("explain", RMS_NORM, "--rules", RULES)) == {"MyRmsNorm"}
    fusewell("fuse", "--rules", RULES, BLOCK, "-o", tmp_path / "out.onnx")
    (node,) = [n for n in onnx.load(tmp_path / "out.onnx").graph.node if n.output == ["y"]]
    assert (node.domain, node.op_type) == ("com.example", "MyRmsNorm")
    assert [(a.name, round(a.f, 9)) for a in node.attribute] == [("epsilon", 1e-5)]


def test_a_bad_rules_file_is_named_with_its_line(tmp_path):
    rules = edited(RULES, tmp_path / "rules.txtpb", ("sqrt", "root"))
    line = error("explain", RMS_NORM, "--rules", rules)
    assert line.startswith(f"fusewell: {rules}: line 3")
    assert "'root'" in line


def test_disable():
    result = report("explain", BLOCK, "--disable", "softmax,rms_norm")
    assert meanings(result) & {"softmax", "rms_norm", "layer_norm"} == {"layer_norm"}
    assert all("disabled" in group["reason"] for group in result["left"])
    assert ops(report("explain", RMS_NORM, "--rules", RULES, "--disable", "my_rms_norm")) != {
        "MyRmsNorm"
    }
    assert "sofmax" in error("explain", BLOCK, "--disable", "sofmax")


def test_no_elementwise_leaves_what_has_no_reduction():
    def taken(*flags):
        groups = report("explain", BLOCK, *flags)["fused"]
        return {node for group in groups for nodes in group["instances"] for node in nodes}

    assert "gelu_erf" in taken()
    assert "gelu_erf" not in taken("--no-elementwise")


def test_explain_gives_formula_nodes_traffic_and_tmp_buffers():
    (group,) = report("explain", SOFTMAX, "--dim", "batch=1024")["fused"]
    full, row = 1024 * 72 * 4, 1024 * 4
    assert (group["bytes_before"], group["bytes_after"]) == (8 * full + 4 * row, 2 * full)
    text = fusewell("explain", SOFTMAX, "--dim", "batch=1024").stdout
    assert "largest, shifted, e, total, y" in text
    assert "saves 1.7 MiB of 2.3 MiB (75%)" in text
    for line in group["formula"].splitlines() + group["tmp_buffers"]:
        assert line in text
    assert "saves 1744 * batch bytes" in fusewell("explain", SOFTMAX).stdout
    assert "batch" in error("explain", SOFTMAX, "--dim", "bach=1", code=USAGE)


def test_repeated_layers_are_grouped(tmp_path):
    lines = []
    for dtype in ("f32", "f64"):
        for i in range(3):
            lines += [
                f"input {{ name: 'x{dtype}{i}' type: '{dtype}[n, 8]' }}",
                f"node {{ op: 'softmax' input: 'x{dtype}{i}' output: '{dtype}_{i}' axes: [1] }}",
                f"output: '{dtype}_{i}'",
            ]
    graph = write_graph(tmp_path / "g.txtpb", *lines)
    text = fusewell("explain", graph).stdout
    assert "3 x softmax -> FusedSoftmax" in text
    assert "softmax 'f64_0' and 2 more were left because " in text
    assert text.endswith("Left 3 reductions.\n")
    assert "f32_2" not in text
    assert {"f32_2", "f64_2"} <= set(fusewell("explain", graph, "--all").stdout.split())


def test_made_up_dimensions_do_not_split_a_group(tmp_path):
    lines = ["input { name: 'x0' type: 'f32[batch, 8]' } output: 'x3'"]
    for i in range(3):
        lines += [
            f"node {{ op: 'Mix' input: 'x{i}' output: 'm{i}' type: 'f32[unk__{i}, 8]' }}",
            f"node {{ op: 'add' input: ['x{i}', 'm{i}'] output: 's{i}' }}",
            f"node {{ op: 'softmax' input: 's{i}' output: 'x{i + 1}' axes: [1] }}",
        ]
    (group,) = report("explain", write_graph(tmp_path / "g.txtpb", *lines))["fused"]
    assert (group["count"], group["bytes_saved"]) == (3, "64 * batch")
    assert "unk" not in group["formula"]
