"""Rewritten models, whole and damaged."""

import fusewell
import onnx
import ort_sessions as ort
import pytest
from checkout import ROOT


@pytest.fixture
def model():
    return fusewell.fuse(ROOT / "test/cases/fuse/softmax.dynamo.onnx")


def set_program(model, text):
    (node,) = model.graph.node
    next(a for a in node.attribute if a.name == "program").s = text.encode()


def test_the_kernel_runs_with_the_library_and_the_body_without(model):
    assert ort.cpu_ops(ort.with_library(model)) == ["FusedSoftmax_0"]
    assert "Exp" in ort.cpu_ops(ort.reference(model))


def test_shapes_are_known_after_a_fused_node(model):
    model.graph.output[0].type.tensor_type.ClearField("shape")
    del model.graph.value_info[:]
    assert ort.with_library(model).get_outputs()[0].shape == ["batch", 5, 72]


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("", "FusedSoftmax_0"),
        ("v1; x: f32; return exp(", "FusedSoftmax_0"),
        ("v99; x: f32; return exp(x)", "99"),
        (
            "v1; x: bf16; return cast(x, to=f32)",
            "input 0 is f32, but its program says bf16",
        ),
        (
            "v1; x: f32; return cast(x, to=f16)",
            "float16",
        ),
        ("v1; x: f32; z: f32; return x + z", "it has 1 inputs, but its program has 2"),
    ],
)
def test_a_damaged_program_is_refused_when_the_model_loads(model, program, message):
    set_program(model, program)
    with pytest.raises(Exception, match=message):
        ort.with_library(model)


def test_a_missing_program_is_refused_when_the_model_loads(model):
    del model.graph.node[0].attribute[:]
    with pytest.raises(Exception, match="program"):
        ort.with_library(model)


def test_a_program_that_does_not_fit_the_rank_is_an_error(model):
    set_program(model, "v1; x: f32; return x / sum(x, axes=[5])")
    with pytest.raises(Exception, match=r"Fusewell: .*axis"):
        ort.with_library(model).run(None, {"x": ort.normal(1, 5, 72)})


def test_a_number_beyond_the_pool_runs_as_its_function(model):
    original = onnx.ModelProto.FromString(model.SerializeToString())
    model.graph.node[0].op_type = model.functions[0].name = "FusedSoftmax_100000"
    ort.assert_same_results(ort.with_library(model), original, {"x": ort.normal(2, 5, 72)})
