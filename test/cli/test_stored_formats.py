"""Files that an earlier release wrote. test/formats/vN holds one of each; never edit them."""

import numpy as np
import onnx
import pytest
from checkout import ROOT
from command_line import RMS_NORM, error, fusewell, report

V1 = ROOT / "test" / "formats" / "v1"
X = np.float16([[1, 2, 4, 8], [3, -1, 0, 2], [0, 0, 1, 0]])


@pytest.mark.parametrize("name", ["graph.txtpb", "fused.txtpb", "fused.binpb", "fused.onnx"])
def test_version_1_graphs_keep_their_meaning(name, tmp_path):
    x = X.astype(np.float64)
    normal = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 0.25)
    e = np.exp(normal * [1, 2, 3, 4] + 0.5)
    np.save(tmp_path / "x.npy", X)
    fusewell("fuse", V1 / name, "-o", tmp_path / name)
    for graph in (V1 / name, tmp_path / name):
        fusewell("run", graph, tmp_path / "x.npy", "-o", tmp_path / "y.npy")
        np.testing.assert_allclose(np.load(tmp_path / "y.npy"), (e / e.sum(0)).sum(1), rtol=1e-5)


def test_version_1_rules_keep_their_meaning():
    (group,) = report("explain", RMS_NORM, "--rules", V1 / "rules.txtpb")["fused"]
    assert group["op"] == "MyRmsNorm"


@pytest.mark.parametrize("name", ["program", "tmp_buffers"])
def test_a_newer_attribute_is_refused_by_its_version(name, tmp_path):
    model = onnx.load(V1 / "fused.onnx")
    (attribute,) = [a for a in model.graph.node[0].attribute if a.name == name]
    if attribute.strings:
        attribute.strings[0] = attribute.strings[0].replace(b"v1", b"v9")
    else:
        attribute.s = attribute.s.replace(b"v1", b"v9")
    onnx.save(model, tmp_path / "newer.onnx")
    assert "version 9" in error("explain", tmp_path / "newer.onnx")
