"""ONNX's own node tests, on our kernels: as they are, and after `fusewell fuse`."""

import importlib
import json
import pkgutil
import re
import subprocess
import warnings

import numpy as np
import onnx
import pytest
from checkout import COMMAND
from onnx.backend.test.case import node as node_cases

FLOATS = {"float32", "float16", "bfloat16"}

REDUCING = """Softmax LogSoftmax LayerNormalization RMSNormalization InstanceNormalization
GroupNormalization BatchNormalization LpNormalization MeanVarianceNormalization ReduceSum ReduceMean
ReduceMax ReduceMin ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum ReduceLogSumExp"""
ELEMENTWISE = """Neg Abs Exp Log Sqrt Tanh Erf Acos Reciprocal Add Sub Mul Div Pow Sum Max Min Mean
Clip Equal Less LessOrEqual Greater GreaterOrEqual IsNaN IsInf Not And Or Xor Where Relu PRelu
Sigmoid Softplus Softsign Mish LeakyRelu ThresholdedRelu Elu Selu Celu HardSigmoid HardSwish Swish
Gelu"""

# These want a log-probability of -3e-8 to three digits. ONNX's own function body misses that too
# before opset 29.
SUM_NEAR_ONE = r"test_logsoftmax_small_log_probability_(float32_axis_-?\d|.*_expanded(_ver18)?)"
ROUNDS_TO_ONE = pytest.mark.xfail(reason="the sum of exponentials rounds to 1", strict=True)


def plain(name):
    return name.replace("_", "").lower()


def collect():
    """The cases of the ops above in the kernels' types, and the expansions of those that reduce."""
    # collect_testcases() would compute the cases of every op, which takes long.
    modules = {plain(m.name): m.name for m in pkgutil.iter_modules(node_cases.__path__)}
    for op in f"{REDUCING} {ELEMENTWISE}".split():
        known = len(node_cases._NodeTestCases)
        with warnings.catch_warnings(action="ignore"):
            importlib.import_module(f"{node_cases.__name__}.{modules[plain(op)]}")
        cases = node_cases._NodeTestCases[known:]
        assert cases, f"ONNX has no cases for {op}"
        for case in cases:
            inputs, outputs = case.data_sets[0]
            data = inputs[:1] if op.startswith("Reduce") else inputs
            types = {value.dtype.name for value in (*data, *outputs)}
            reduces = op in REDUCING.split()
            # BatchNormalization is covered only where it keeps no running statistics.
            left_out = "training_mode" in case.name or ("expanded" in case.name and not reduces)
            if types <= FLOATS | {"bool"} and not left_out:
                marks = [ROUNDS_TO_ONE] if re.fullmatch(SUM_NEAR_ONE, case.name) else []
                yield pytest.param(case, reduces, id=case.name, marks=marks)


def fusewell(*arguments):
    command = [COMMAND, *arguments, "--json"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize(("case", "reduces"), list(collect()))
def test_backend_case(case, reduces, tmp_path):
    inputs, outputs = case.data_sets[0]
    model, files = case.model, []
    for declared, value in zip(list(model.graph.input), inputs, strict=True):
        if value.dtype == np.int64:  # A reduction's axes must be constant.
            model.graph.initializer.append(onnx.numpy_helper.from_array(value, declared.name))
            model.graph.input.remove(declared)
        else:
            files.append(tmp_path / f"{len(files)}.npy")
            np.save(files[-1], value)
    # And, Or, Xor and Not have not changed since opsets that Fusewell does not read.
    model.opset_import[0].version = max(model.opset_import[0].version, 11)
    models = [tmp_path / "model.onnx"]
    onnx.save(model, models[0])
    if reduces:
        models.append(tmp_path / "fused.onnx")
        fusewell("fuse", models[0], "-o", models[1])

    for path in models:
        report = fusewell("run", path, *files, "-o", tmp_path / "outputs")
        # Some expansions compute in float64 or count in integers.
        assert report["interpreted"] == 0 or "expanded" in case.name
        for output, expected in zip(report["outputs"], outputs, strict=True):
            actual = np.load(output["file"]).view(expected.dtype)
            assert actual.shape == expected.shape
            rtol = max(case.rtol, 2**-6) if expected.dtype.name == "bfloat16" else case.rtol
            np.testing.assert_allclose(
                actual.astype(float), expected.astype(float), rtol, case.atol
            )
