"""A bad model gets one line that names the file and the cause, and no output."""

import random

import onnx
import pytest
from onnx import helper
from onnx_algebra import F32, build, f32, layer_norm, parse
from onnx_checks import assert_refused, command, fuse


def good():
    return build(layer_norm, x=f32("batch", 24))


@pytest.fixture
def refuses(tmp_path):
    def check(contents, cause):
        path = tmp_path / "bad.onnx"
        path.write_bytes(contents if isinstance(contents, bytes) else contents.SerializeToString())
        assert_refused(path, cause)

    return check


def test_a_missing_file_or_a_folder(tmp_path):
    assert_refused(tmp_path / "model.onnx", "No such file")
    (tmp_path / "model.onnx").mkdir()
    assert_refused(tmp_path / "model.onnx", "directory")


def test_a_file_of_another_kind(refuses):
    refuses(b"", "empty")
    refuses(b"version https://git-lfs.github.com/spec/v1\n", "not an ONNX model")
    refuses(b"PK\x03\x04" + bytes(100), "not an ONNX model")
    refuses(good().graph.initializer[0], "not an ONNX model")


def test_a_truncated_file(refuses):
    whole = good().SerializeToString()
    for length in (2, 40, len(whole) // 2, len(whole) - 6, len(whole) - 1):
        refuses(whole[:length], "truncated")


def test_a_failure_leaves_the_input_intact_when_it_is_also_the_output(tmp_path):
    path, contents = tmp_path / "model.onnx", good().SerializeToString()[:-9]
    path.write_bytes(contents)
    assert command("fuse", path, "-o", path).returncode == 3
    assert path.read_bytes() == contents


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("a = Add(x, y)  y = Neg(a)", "cycle"),
        ("y = Neg(y)", "cycle"),
        ("y = Add(x, ghost)", "'ghost', which nothing defines"),
        ("z = Neg(x)", "nothing defines the output 'y'"),
        ("y = Neg(x)  y = Abs(x)", "'y' is defined twice"),
        ("x = Neg(y)  y = Abs(x)", "'x' is defined twice"),
        ("y = If(x) <then_branch = t () => (float a) { a = Neg(y) }>", "cycle"),
        ("y = If(x) <then_branch = t () => (float a) { a = Neg(ghost) }>", "'ghost'"),
    ],
)
def test_a_graph_that_does_not_hang_together(refuses, body, cause):
    refuses(parse(f"g (float[4] x) => (float[4] y) {{ {body} }}"), cause)


def test_two_initializers_of_one_name(refuses):
    model = good()
    model.graph.initializer.append(model.graph.initializer[0])
    refuses(model, "defined twice")


def test_an_input_shape_that_overflows(refuses):
    refuses(build(layer_norm, x=f32(2**40, 2**40, 24)), "overflows")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"dims": [2**40, 2**40]}, "overflows"),
        ({"dims": [-1]}, "negative"),
        ({"dims": [2**40], "raw_data": bytes(4)}, "but it has 4"),
        ({"dims": [3], "float_data": [1, 2]}, "needs 12 bytes"),
        ({"dims": [3], "int64_data": [1, 2, 3]}, "needs 12 bytes"),
    ],
)
@pytest.mark.parametrize("as_node", [False, True])
def test_a_constant_that_does_not_fit_its_shape(refuses, fields, cause, as_node):
    model, tensor = good(), onnx.TensorProto(name="w", data_type=F32, **fields)
    if as_node:
        model.graph.node.append(helper.make_node("Constant", [], ["w"], value=tensor))
    else:
        model.graph.initializer.append(tensor)
    refuses(model, cause)


def nested(depth):
    model = parse("g (bool c) => (bool y) { y = Not(c) }")
    graph = model.graph
    for level in range(depth):
        node = graph.node.add(op_type="If", input=["c"], output=[f"r{level}"])
        graph = node.attribute.add(name="then_branch", type=onnx.AttributeProto.GRAPH).g
        graph.name = "branch"
    return model


def test_graphs_nested_past_the_limit(refuses):
    assert not fuse(nested(30)).meanings
    refuses(nested(40), "more than 30 graphs deep")


def chain_of_functions(depth, body):
    header = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'
    functions = [f"{header} F{i} (x) => (y) {{ {body.format(i + 1)} }}" for i in range(depth)]
    last = f"{header} F{depth} (x) => (y) {{ y = Neg(x) }}"
    return parse("g (float[4] x) => (float[4] y) { y = local.F0(x) }" + "".join(functions) + last)


def test_an_attribute_that_calls_multiply(refuses):
    model = chain_of_functions(
        12, "t = local.F{0} <a: string = @a> (x)  y = local.F{0} <a: string = @a> (t)"
    )
    model.graph.node[0].attribute.append(helper.make_attribute("a", "x" * 2**20))
    refuses(model, "MiB of attributes")


def test_functions_that_never_end(refuses):
    refuses(chain_of_functions(1, "y = local.F0(x)"), "recursive")
    refuses(chain_of_functions(1000, "y = local.F{0}(x)"), "more than 64 deep")
    refuses(
        chain_of_functions(50, "t = local.F{0}(x)  y = local.F{0}(t)"),
        "expand to more than",
    )


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        (b"", "damaged"),
        (b"v1; x0: f32; return exp(", "damaged"),
        (b"v1; x0: f32; return exp(x0)", "damaged"),
        (b"v9; x0: f32; return x0", "version 9"),
    ],
)
def test_a_damaged_or_newer_program(refuses, program, cause):
    model = fuse(good()).model
    (attribute,) = [a for a in model.graph.node[0].attribute if a.name == "program"]
    attribute.s = program
    refuses(model, cause)


def test_a_newer_version_of_the_domain(refuses):
    model = fuse(good()).model
    model.opset_import[-1].version = 2
    refuses(model, "version 2 of the domain ai.fusewell")


def test_damaged_bytes_never_crash_the_command(tmp_path):
    whole, generator = good().SerializeToString(), random.Random(0)
    for _ in range(40):
        damaged = bytearray(whole)
        damaged[generator.randrange(len(whole))] ^= 1 << generator.randrange(8)
        (tmp_path / "model.onnx").write_bytes(damaged)
        result = command("fuse", tmp_path / "model.onnx", "-o", tmp_path / "out.onnx")
        assert result.returncode in (0, 3), result.stderr


@pytest.mark.parametrize(
    ("constant", "call"),
    [
        ("float[0] c = {}", "OneHot(x, c, x)"),
        ("int64[1] c = {0}", "GatherND<batch_dims = -7>(x, c)"),
        ("int64 c = {0}", "SplitToSequence(x, c)"),
        ("int64 c = {0}", "DepthToSpace<blocksize = 4294967296>(x)"),
        ("float c = {1}", "LayerNormalization<axis = 2147483648>(x, c)"),
    ],
)
def test_a_node_that_would_crash_onnxs_inference_stays(constant, call):
    outputs = "y, mean" if call.startswith("LayerNorm") else "y"
    model = parse(f"g (float[1,4,2,2] x) => (float y) <{constant}> {{ {outputs} = {call} }}")
    assert fuse(model).model == model
