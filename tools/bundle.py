"""Makes an installed tree relocatable: bundle.py TREE ENVIRONMENT.

The libraries that its binaries take from the conda environment are copied into lib/fusewell/, and
their licences into share/doc/fusewell/licenses/.
"""

import hashlib
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

# A process has one C++ runtime, and a plugin must use its host's.
FROM_THE_SYSTEM = {"libstdc++.so.6", "libgcc_s.so.1"}
# Conda packages whose code is compiled in from headers.
HEADER_ONLY = {"cli11", "fmt", "nlohmann_json", "onnxruntime-cpp", "spdlog", "xbyak"}


def needed_libraries(binaries: Iterable[Path], environment: Path) -> dict[str, Path]:
    """The environment's libraries that the binaries load, directly or not, by soname."""
    listing = subprocess.check_output(["ldd", *binaries], text=True)
    return {
        soname: file
        for soname, path in re.findall(r"(\S+) => (/.*) \(0x", listing)
        if (file := Path(path).resolve()).is_relative_to(environment)
        and soname not in FROM_THE_SYSTEM
    }


def private_name(soname: str, file: Path) -> str:
    """A soname that no other version of the library in the host's process can have."""
    digest = hashlib.sha256(file.read_bytes()).hexdigest()[:8]
    return soname.replace(".so", f"-{digest}.so", 1)


def patch(binary: Path, *arguments: str) -> None:
    subprocess.run(["patchelf", *arguments, binary], check=True)


def relink(binary: Path, names: dict[str, str], search_path: str) -> None:
    patch(binary, *(word for pair in names.items() for word in ("--replace-needed", *pair)))
    # Unlike a RUNPATH, an RPATH comes before the user's LD_LIBRARY_PATH.
    patch(binary, "--force-rpath", "--set-rpath", search_path)


def copy_licences(libraries: Iterable[Path], environment: Path, folder: Path) -> None:
    files = {str(library.relative_to(environment)) for library in libraries}
    for record in environment.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        if package["name"] not in HEADER_ONLY and files.isdisjoint(package["files"]):
            continue
        licences = Path(package["extracted_package_dir"], "info/licenses")
        if not licences.is_dir():
            sys.exit(f"{licences} has left conda's cache. Remove {environment} and try again.")
        shutil.copytree(licences, folder / f"{package['name']}-{package['version']}")


def bundle(tree: Path, environment: Path) -> None:
    binaries = [*tree.glob("bin/*"), *tree.glob("lib/*.so")]
    libraries = needed_libraries(binaries, environment)
    names = {soname: private_name(soname, file) for soname, file in libraries.items()}

    private = tree / "lib/fusewell"
    private.mkdir()
    for soname, file in libraries.items():
        copy = shutil.copyfile(file, private / names[soname])
        patch(copy, "--set-soname", copy.name)
        relink(copy, names, "$ORIGIN")
    for binary in binaries:
        relink(binary, names, "$ORIGIN/../lib/fusewell")
    copy_licences(libraries.values(), environment, tree / "share/doc/fusewell/licenses")


if __name__ == "__main__":
    bundle(Path(sys.argv[1]), Path(sys.argv[2]).resolve())
