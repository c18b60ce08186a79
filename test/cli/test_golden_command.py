"""`fusewell golden`, on a user's folder. ctest runs it on test/golden."""

import shutil

import pytest
from command_line import BLOCK, DIFFERS, RMS_NORM, RULES, SOFTMAX, edited, error, fusewell, report


@pytest.fixture
def folder(tmp_path):
    shutil.copy(SOFTMAX, tmp_path)
    shutil.copy(BLOCK, tmp_path)
    fusewell("golden", tmp_path, "--update")
    return tmp_path


def statuses(folder, code):
    return [graph["status"] for graph in report("golden", folder, code=code)["graphs"]]


def test_unchanged_graphs_pass_with_either_line_end(folder):
    golden = folder / "softmax.txtpb.golden"
    golden.write_bytes(golden.read_bytes().replace(b"\n", b"\r\n"))
    assert fusewell("golden", folder).stdout == "2 of 2 graphs as expected.\n"


def test_a_change_shows_as_a_diff_until_it_is_accepted(folder):
    edited(SOFTMAX, folder / SOFTMAX.name, ("72", "80"))
    lines = fusewell("golden", folder, code=DIFFERS).stdout.splitlines()
    assert lines[0] == f"--- {folder}/softmax.txtpb.golden"
    assert [line for line in lines[2:] if line[0] in "@-+"] == [
        "@@ line 1 @@",
        '-input { name: "x" type: "f32[batch, 72]" }',
        '+input { name: "x" type: "f32[batch, 80]" }',
    ]
    fusewell("golden", folder, "--update")
    assert statuses(folder, 0) == ["same", "same"]


def test_a_file_without_its_partner_fails(folder):
    (folder / "block.onnx").unlink()
    (folder / "softmax.txtpb.golden").unlink()
    assert statuses(folder, DIFFERS) == ["no graph", "no golden"]


def test_a_folder_has_its_own_flags(folder):
    inner = folder / "mine"
    inner.mkdir()
    shutil.copy(RMS_NORM, inner)
    shutil.copy(RULES, inner / "my rules.txtpb")
    (inner / "fuse.flags").write_bytes(b'\xef\xbb\xbf--rules "my rules.txtpb"\r\n--no-verify\r\n')
    fusewell("golden", folder, "--update")
    assert "MyRmsNorm" in (inner / "rms_norm.txtpb.golden").read_text()
    assert "MyRmsNorm" not in (folder / "block.onnx.golden").read_text()
    (inner / "fuse.flags").write_text("--fast")
    assert f"{inner}/fuse.flags" in error("golden", folder)


def test_a_folder_with_nothing_to_check_fails(tmp_path):
    assert "no graph file" in error("golden", tmp_path)
    assert "No such file" in error("golden", tmp_path / "missing")
