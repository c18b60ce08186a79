"""Single operators: Fusewell against its peers, case by case."""

import ctypes

from bench import ROOT

# Loaded before NumPy and PyTorch, since it brings a newer libstdc++ than the system's.
ONEDNN = ctypes.CDLL(str(ROOT / "build/onednn/lib/libdnnl.so"))
