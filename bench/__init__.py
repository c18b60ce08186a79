"""Fusewell's benchmarks. They measure the checkout's own build."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("FUSEWELL_BUILD", ROOT / "build"))
RESULTS = ROOT / "build" / "bench"
MODELS = ROOT / "build" / "models"

sys.path.insert(0, str(ROOT / "plugin" / "python"))
# The peers report their use over the network unless told not to. OpenVINO goes by CI.
os.environ.update(CI="true", ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
