"""Every graph of test/cases, through the provider and through the custom ops."""

import fusewell
import numpy as np
import onnx
import ort_sessions as ort
import pytest
from checkout import ROOT

CASES = sorted((ROOT / "test/cases").glob("*/*.onnx"))


def rewritten_in_provider(path):
    return ort.provider(fusewell.fuse(path))


@pytest.mark.parametrize("way", [ort.provider, ort.rewritten, rewritten_in_provider])
@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_keeps_the_results_and_leaves_no_reduction(path, way):
    session = way(path)
    batches = (9, 1) if "square" in path.name else (3, 1, 37, 3)  # That one broadcasts it with 9.
    feeds = [ort.random_feeds(session, batch=batch) for batch in batches]
    ort.assert_same_results(session, path, *feeds)
    if path.parent.name == "fuse":
        assert ort.reductions_on_cpu(session) == []


@pytest.mark.parametrize("way", [ort.provider, ort.rewritten])
def test_an_initializer_that_is_an_input_can_be_overridden(way):
    model = onnx.load(ROOT / "test/cases/trap/norm_eps_is_overridable.onnx")
    feeds = {"x": ort.normal(3, 8), "eps": np.array(7, np.float32)}
    ort.assert_same_results(way(model), model, feeds)
