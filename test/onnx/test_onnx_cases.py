"""The exported graphs of test/cases."""

import onnx
import pytest
from checkout import ROOT
from onnx.reference import ReferenceEvaluator
from onnx_checks import assert_close, check, check_builtin, fuse, random_feeds

FUSE = sorted((ROOT / "test/cases/fuse").glob("*.onnx"))
TRAPS = sorted((ROOT / "test/cases/trap").glob("*.onnx"))


def load(path):
    """A model and its feeds. One trap is legal only if its batch is as long as its rows."""
    model = onnx.load(path)
    return model, random_feeds(model, batch=9)


def cases(paths):
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


@cases(FUSE)
def test_every_reduction_ends_up_in_a_fused_op(path):
    fused = check(*load(path))
    assert not fused.reasons
    assert any(op.startswith("Fused") for op in fused.ops)
    left = [op for op in fused.ops if not op.startswith("Fused")]
    assert not [op for op in left if "Reduce" in op or "Softmax" in op or "Norm" in op]


@cases(TRAPS)
def test_a_trap_keeps_its_results(path):
    check(*load(path))


@cases(FUSE + TRAPS)
def test_builtin_ops_keep_the_results(path):
    check_builtin(*load(path), flags=("--opset", "23"))


@cases(TRAPS)
def test_builtin_ops_keep_the_results_at_the_models_own_opset(path):
    check_builtin(*load(path))


@cases(FUSE[::4])
def test_a_runtime_that_has_never_heard_of_fusewell_runs_the_result(path):
    model, feeds = load(path)
    outputs = [ReferenceEvaluator(m).run(None, feeds) for m in (fuse(model).model, model)]
    assert_close(*outputs)


def test_the_output_is_the_same_from_run_to_run():
    model = onnx.load(ROOT / "test/cases/fuse/layer_norm_residual.opset13.onnx")
    assert len({fuse(model).model.SerializeToString() for _ in range(3)}) == 1
