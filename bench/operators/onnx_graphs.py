"""A case as an ONNX model with static shapes, which is the runtimes' best case."""

from __future__ import annotations

from typing import Any

import numpy as np
import onnx

from bench.operators.cases import Case, Tensors
from bench.operators.works import EPSILON, GROUPS, SCALE

ELEMENT_TYPES = {
    "f32": onnx.TensorProto.FLOAT,
    "f16": onnx.TensorProto.FLOAT16,
    "bf16": onnx.TensorProto.BFLOAT16,
}


def fed(tensors: Tensors) -> dict[str, Any]:
    """The inputs that are not weights."""
    return {name: x for name, x in tensors.inputs.items() if name not in ("scale", "bias")}


def build(text: str, case: Case, tensors: Tensors) -> onnx.ModelProto:
    element = ELEMENT_TYPES[case.dtype]
    lines = text.replace("$axis", str(case.axis)).splitlines()
    nodes = [onnx.parser.parse_node(line) for line in lines if line.strip()]

    floats = {"one": 1, "two": 2, "epsilon": EPSILON, "factor": SCALE}
    arrays: dict[str, Any] = {
        "group_ones": np.ones(GROUPS),
        "group_zeros": np.zeros(GROUPS),
    }
    arrays |= {n: x.float().numpy() for n, x in tensors.inputs.items() if n not in fed(tensors)}
    dtype = onnx.helper.tensor_dtype_to_np_dtype(element)
    constants = {name: np.array(value, dtype) for name, value in (floats | arrays).items()}
    constants["axes"] = np.array([case.axis])
    constants["groups_shape"] = np.array([case.shape[0], GROUPS, -1])
    constants["x_shape"] = np.array(case.shape)
    read = {name for node in nodes for name in node.input}

    def declare(values: dict[str, Any]) -> list[onnx.ValueInfoProto]:
        return [onnx.helper.make_tensor_value_info(n, element, x.shape) for n, x in values.items()]

    graph = onnx.helper.make_graph(
        nodes,
        case.work,
        declare(fed(tensors)),
        declare(tensors.outputs),
        [onnx.numpy_helper.from_array(x, name) for name, x in constants.items() if name in read],
    )
    opsets = [
        onnx.helper.make_opsetid("", 23),
        onnx.helper.make_opsetid("com.microsoft", 1),
    ]
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=11)
