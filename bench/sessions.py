"""The ways to open a model in ONNX Runtime."""

from __future__ import annotations

from pathlib import Path

import fusewell
import onnxruntime

Source = Path | bytes


def options(threads: int) -> onnxruntime.SessionOptions:
    result = onnxruntime.SessionOptions()
    result.intra_op_num_threads = threads
    result.log_severity_level = 4  # Errors are raised as well.
    return result


def unoptimised() -> onnxruntime.SessionOptions:
    result = options(1)
    result.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return result


def plain(model: Source, settings: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
    return onnxruntime.InferenceSession(model, settings, providers=["CPUExecutionProvider"])


def with_library(
    model: Source, settings: onnxruntime.SessionOptions
) -> onnxruntime.InferenceSession:
    settings.register_custom_ops_library(fusewell.get_library_path())
    return plain(model, settings)
