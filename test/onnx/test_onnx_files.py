"""External data, links, and writing all or nothing."""

import os
import resource
import subprocess
import sys

import onnx
import pytest
from onnx_algebra import F32, build, f32, layer_norm, op, weight
from onnx_checks import (
    COMMAND,
    assert_close,
    assert_refused,
    command,
    fuse_file,
    random_feeds,
    run,
)


def model_with_weights(layers=1):
    def formula(x):
        for _ in range(layers):
            x = op.MatMul(layer_norm(x, 200), weight(200, 200))
        return x

    return build(formula, 13, x=f32("batch", 200))


def save_external(model, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    options = {"location": "weights.bin", "size_threshold": 0} | options
    onnx.save(model, path, save_as_external_data=True, **options)
    return path


def assert_same_model(path, layers=1):
    model = model_with_weights(layers)
    feeds = random_feeds(model)
    assert_close(run(path, feeds, kernels=True), run(model, feeds))


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def set_external(path, **entries):
    model = onnx.load(path, load_external_data=False)
    for entry in model.graph.initializer[-1].external_data:
        entry.value = entries.get(entry.key, entry.value)
    path.write_bytes(model.SerializeToString())


@pytest.fixture
def source(tmp_path):
    return save_external(model_with_weights(), tmp_path / "source" / "model.onnx")


@pytest.mark.parametrize("name", ["model.onnx", "fused.onnx"])
def test_beside_the_original_the_weights_are_shared(source, name):
    weights = (source.parent / "weights.bin").read_bytes()
    assert fuse_file(source, source.parent / name)["fused"]
    assert names_in(source.parent) == sorted({name, "model.onnx", "weights.bin"})
    assert (source.parent / "weights.bin").read_bytes() == weights
    assert_same_model(source.parent / name)


@pytest.mark.parametrize("one_file", [True, False])
@pytest.mark.parametrize("flags", [(), ("--emit", "builtin", "--opset", "21")])
def test_in_another_folder_the_model_opens_without_the_original(tmp_path, one_file, flags):
    source = tmp_path / "a" / "model.onnx"
    save_external(model_with_weights(), source, all_tensors_to_one_file=one_file)
    assert fuse_file(source, tmp_path / "out.onnx", *flags)["fused"]
    assert command("verify", source, tmp_path / "out.onnx").returncode == 0
    for path in source.parent.iterdir():
        path.unlink()
    assert names_in(tmp_path) == ["a", "out.onnx", "out.onnx.data"]
    assert_same_model(tmp_path / "out.onnx")


def test_weights_of_an_earlier_output_are_reused_or_left_alone(source, tmp_path):
    output = tmp_path / "out.onnx"
    fuse_file(source, output)
    first = output.read_bytes()
    fuse_file(source, output)
    assert output.read_bytes() == first
    (tmp_path / "copy.onnx").write_bytes(first)
    fuse_file(save_external(model_with_weights(2), tmp_path / "other" / "model.onnx"), output)
    assert_same_model(output, layers=2)
    assert_same_model(tmp_path / "copy.onnx")


@pytest.mark.parametrize(
    "target", ["snapshots/main/fused.onnx", "snapshots/main/model.onnx", "a.onnx"]
)
def test_a_hugging_face_cache_works_and_its_blobs_stay(source, tmp_path, target):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots" / "main"
    blobs.mkdir()
    snapshot.mkdir(parents=True)
    for number, path in enumerate(source.parent.iterdir()):
        path.rename(blobs / str(number))
        (snapshot / path.name).symlink_to(f"../../blobs/{number}")
    contents = {path: path.read_bytes() for path in blobs.iterdir()}
    assert fuse_file(snapshot / "model.onnx", tmp_path / target)["fused"]
    assert {path: path.read_bytes() for path in blobs.iterdir()} == contents
    assert_same_model(tmp_path / target)


def test_names_may_have_spaces_capitals_and_any_letters(tmp_path):
    source = tmp_path / "my models" / "größe 模型.ONNX"
    save_external(model_with_weights(), source, location="gewichte ü.bin")
    assert fuse_file(source, tmp_path / "é.Onnx")["fused"]
    assert_same_model(tmp_path / "é.Onnx")


def test_weights_outside_the_models_folder_are_refused(source, tmp_path):
    outside = tmp_path / "outside.bin"
    outside.write_bytes((source.parent / "weights.bin").read_bytes())
    (source.parent / "link.bin").symlink_to(outside)
    (source.parent / "up").symlink_to(tmp_path)
    for location, cause in [
        (str(outside), "absolute"),
        ("../outside.bin", "outside the model's folder"),
        ("a/../../outside.bin", "outside the model's folder"),
        ("link.bin", "outside the model's folder"),
        ("up/outside.bin", "outside the model's folder"),
    ]:
        set_external(source, location=location)
        assert_refused(source, cause)


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "missing.bin"}, "missing.bin"),
        ({"location": ""}, "no valid name"),
        ({"location": "."}, "not a regular file"),
        ({"location": "pipe"}, "not a regular file"),
        ({"offset": str(2**63 - 1)}, "truncated"),
        ({"offset": "-1"}, "offset"),
        ({"length": "many"}, "length"),
        ({"length": "8"}, "needs 160000 bytes"),
    ],
)
def test_bad_external_data_is_refused(source, entries, cause):
    os.mkfifo(source.parent / "pipe")
    set_external(source, **entries)
    assert_refused(source, cause)


def test_the_output_may_not_replace_the_weights(tmp_path):
    source = save_external(model_with_weights(), tmp_path / "model.onnx", location="out.onnx")
    assert "keeps its weights" in command("fuse", source, "-o", tmp_path / "out.onnx").stderr
    assert_same_model(source)


@pytest.mark.parametrize("external", [True, False])
def test_a_write_that_fails_midway_leaves_the_old_output_whole(source, tmp_path, external):
    if not external:
        onnx.save(model_with_weights(), source)
    output = tmp_path / "out.onnx"
    output.write_bytes(b"old")
    result = command("fuse", source, "-o", output, limits={resource.RLIMIT_FSIZE: 50_000})
    assert result.returncode != 0
    assert output.read_bytes() == b"old"
    assert names_in(tmp_path) == ["out.onnx", "source"]


def test_a_full_disk_is_reported(tmp_path):
    onnx.save(model_with_weights(), tmp_path / "model.onnx")
    result = command("fuse", tmp_path / "model.onnx", "-o", "/dev/full")
    assert result.returncode == 3
    assert "No space left" in result.stderr


def test_weights_beyond_protobufs_limit_are_never_loaded(tmp_path):
    model = build(lambda x, w: op.MatMul(layer_norm(x, 1024), w), x=f32(1, 1024), w=f32())
    del model.graph.input[1]
    tensor = model.graph.initializer.add(name="w", data_type=F32, dims=[1024, 2**20])
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="w.bin")
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    with (tmp_path / "w.bin").open("wb") as file:
        file.truncate(2**32)
    # A child inherits its parent's peak memory, so a small process starts the command.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    fuse = [COMMAND, "fuse", tmp_path / "model.onnx", "-o", tmp_path / "out.onnx"]
    printed = subprocess.check_output([sys.executable, "-c", measure, *fuse], text=True)
    assert "layer_norm" in printed
    assert int(printed.split()[-1]) < 1024 * 1024  # KiB: a quarter of the weights.
