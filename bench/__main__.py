"""python -m bench: every benchmark, each in a process of its own. Tables go to build/bench."""

import subprocess
import sys
from pathlib import Path

from bench import ROOT

runs = [
    ["operators"],
    ["operators", "--random=300", "--rounds=3"],
    ["models"],
    ["loading"],
    ["comparison"],
    ["pass_scaling"],
]
if "avx512f" in Path("/proc/cpuinfo").read_text():
    runs.insert(1, ["operators", "--avx2", "--grid=small"])

statuses = [
    subprocess.call([sys.executable, "-m", f"bench.{name}", *flags], cwd=ROOT)
    for name, *flags in runs
]
sys.exit(any(statuses))
