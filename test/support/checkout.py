"""Where the tests find the checkout and its build. FUSEWELL_BUILD names another build."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FUSEWELL_BUILD", ROOT / "build")).resolve()
COMMAND = BUILD / "bin/fusewell"
