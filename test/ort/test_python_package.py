"""The Python package's own logic."""

import fusewell
import onnx
import ort_sessions as ort
import pytest
from checkout import ROOT

SOFTMAX = ROOT / "test/cases/fuse/softmax.dynamo.onnx"


def ops(model):
    return [node.op_type for node in model.graph.node]


def test_names_its_provider():
    assert fusewell.get_ep_names() == [fusewell.get_ep_name()] == ["FusewellExecutionProvider"]
    assert fusewell.session(SOFTMAX).get_providers()[0] == fusewell.get_ep_name()


def test_fuse_returns_a_new_model():
    model = onnx.load(SOFTMAX)
    assert ops(fusewell.fuse(model)) == ["FusedSoftmax_0"]
    assert model == onnx.load(SOFTMAX)


def test_fuse_writes_a_file_and_returns_the_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.load(SOFTMAX), "-in put.onnx")
    report = fusewell.fuse("-in put.onnx", "-é.onnx", emit="builtin")
    assert [group["op"] for group in report["fused"]] == ops(onnx.load("-é.onnx")) == ["Softmax"]


@pytest.mark.parametrize("load", [str, onnx.load])
def test_explain_takes_a_path_or_a_model(load):
    assert [group["meaning"] for group in fusewell.explain(load(SOFTMAX))["fused"]] == ["softmax"]


def test_options_reach_the_command():
    assert fusewell.explain(SOFTMAX, disable=["softmax", "region"])["fused"] == []
    assert fusewell.explain(SOFTMAX, disable={"softmax", "region"}, opset=None)["fused"] == []
    assert fusewell.explain(SOFTMAX)["fused"][0]["verified"]
    assert not fusewell.explain(SOFTMAX, verify=False)["fused"][0]["verified"]
    with pytest.raises(TypeError, match="emits"):
        fusewell.explain(SOFTMAX, emits="builtin")


def test_a_bad_file_raises_an_error_that_names_it(tmp_path):
    with pytest.raises(fusewell.Error, match=r"missing\.onnx"):
        fusewell.fuse(tmp_path / "missing.onnx")


def test_a_session_keeps_the_callers_disabled_optimisers():
    options = ort.options()
    key = "optimization.disable_specified_optimizers"
    options.add_session_config_entry(key, "GeluFusionL2")
    disabled = (
        fusewell.session(SOFTMAX, options).get_session_options().get_session_config_entry(key)
    )
    assert {"GeluFusionL2", "LayerNormFusionL1"} <= set(disabled.split(";"))


def test_one_set_of_options_serves_several_sessions():
    options = ort.options()
    for _ in range(2):
        assert ort.cpu_ops(fusewell.session(SOFTMAX, options)) == []
