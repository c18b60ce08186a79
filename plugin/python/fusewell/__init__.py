"""Fusewell fuses softmax, norms and other reductions in ONNX models and graph files.

`session` opens a model in ONNX Runtime with the pass on. `fuse` rewrites a model ahead of time, and
`explain` tells what that would do.
"""

from fusewell._command import Error, Options, Report, explain, fuse
from fusewell._runtime import get_ep_name, get_ep_names, get_library_path, session

__all__ = [
    "Error",
    "Options",
    "Report",
    "explain",
    "fuse",
    "get_ep_name",
    "get_ep_names",
    "get_library_path",
    "session",
]
