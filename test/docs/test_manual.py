"""The manual's blocks marked sh, python or c run, a page at a time, and its links are whole."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from checkout import BUILD, ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

# Conda's linker looks for a library's own dependencies only inside its sysroot.
COMPILE_AND_RUN = (
    'printf %s "$0" > example.c && cc -std=c99 -Wall -Werror example.c -o example'
    ' -I"$1" -L"$2" -Wl,-rpath,"$2",--allow-shlib-undefined -lfusewell && ./example'
)
COMMANDS = {
    "sh": lambda code: ["sh", "-ec", code],
    "python": lambda code: [sys.executable, "-c", code],
    "c": lambda code: ["sh", "-c", COMPILE_AND_RUN, code, ROOT / "plugin/c_api", BUILD / "lib"],
}


def examples_of(page):
    return [block for block in FENCE.findall(page.read_text()) if block[0] in COMMANDS]


def name_of(page):
    return page.name


@pytest.mark.parametrize("page", list(filter(examples_of, PAGES)), ids=name_of)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = os.environ | {
        "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT / "plugin/python"),
        "FUSEWELL_BUILD": str(BUILD),
    }
    for language, code in examples_of(page):
        done = subprocess.run(
            COMMANDS[language](code), cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, code + done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files(page):
    prose = re.sub(r"`[^`]*`", "", FENCE.sub("", page.read_text()))
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
