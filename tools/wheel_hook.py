"""Hatchling's build hook: puts the command and the libraries inside the Python package."""

import os
import platform
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class StageHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # pip isolates its build through PYTHONPATH, which would hide pip itself from `make`.
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        subprocess.run(["make", "stage"], cwd=self.root, env=environment, check=True)
        if version != "editable":  # That one finds them in build/.
            build_data["force_include"][str(Path(self.root, "build/stage"))] = "fusewell"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-linux_{platform.machine()}"
