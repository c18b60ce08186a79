"""Installs a conda environment file with py-rattler: rattler_env.py FILE PREFIX."""

import asyncio
import sys
from pathlib import Path

import rattler
import yaml


async def create(file: Path, prefix: Path) -> None:
    wanted = yaml.safe_load(file.read_text())
    # Its strict grammar refuses conda's "name=1.*".
    specs = [rattler.MatchSpec(spec, strict=False) for spec in wanted["dependencies"]]
    records = await rattler.solve(
        wanted["channels"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))
