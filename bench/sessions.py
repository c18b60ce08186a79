"""The ways to open a model in ONNX Runtime."""

from __future__ import annotations

from pathlib import Path

import onnxruntime

import fusewell

Source = Path | bytes


def options(threads: int) -> onnxruntime.SessionOptions:
    result = onnxruntime.SessionOptions()
    result.intra_op_num_threads = threads
    result.log_severity_level = 4  # Errors are raised as well.
    return result


def plain(
    model: Source, settings: onnxruntime.SessionOptions
) -> onnxruntime.InferenceSession:
    return onnxruntime.InferenceSession(
        model, settings, providers=["CPUExecutionProvider"]
    )


def with_library(
    model: Source, settings: onnxruntime.SessionOptions
) -> onnxruntime.InferenceSession:
    settings.register_custom_ops_library(fusewell.get_library_path())
    return plain(model, settings)
