"""The name and the permissions of a data file, for ONNX and for textual IR."""

import os
import stat
from pathlib import Path

import onnx
import pytest

from planish.formats import models
from tests.formats.onnx.models import answer, weighted

KINDS = {
    "onnx": (".onnx", ".data", ["--save-as-external-data"]),
    "text": (".mlir", ".safetensors", []),
}


@pytest.fixture(params=KINDS)
def kind(request):
    return KINDS[request.param]


@pytest.fixture
def model(kind, tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out" / f"mé{kind[0]}"


@pytest.fixture
def write(planish, kind, model, tmp_path):
    def run(seed, *flags):
        onnx.save(weighted(seed), source := tmp_path / "source.onnx")
        return planish("optimize", source, model, *(flags or kind[2])).err

    return run


def holds(path, seed):
    return answer(models.to_proto(models.load(path))) == answer(weighted(seed))


def names(folder):
    return {path.name for path in folder.iterdir()}


def test_a_renamed_model_keeps_its_weights(write, model, kind):
    write(1)
    first = model.rename(model.with_stem("v1"))
    assert f"of {first.name}, so the new weights go to {model.name}.1{kind[1]}" in write(2)
    second = model.rename(model.with_stem("v2"))
    write(3)
    files = names(model.parent)
    write(4)
    assert names(model.parent) == files
    assert holds(first, 1) and holds(second, 2) and holds(model, 4)


@pytest.mark.parametrize("copy", ["hard link", "copy with another suffix"])
def test_a_backup_keeps_its_weights_when_the_model_is_replaced(copy, planish, write, model, kind):
    write(1)
    backup = model.with_name("backup.old")
    backup.hardlink_to(model) if copy == "hard link" else backup.write_bytes(model.read_bytes())
    planish("optimize", model, model, "--dtype", "fp16", *kind[2])
    assert holds(backup.rename(backup.with_suffix(kind[0])), 1)


def test_a_numbered_name_replaces_no_unknown_file(write, model, kind):
    write(1)
    model.rename(model.with_stem("v1"))
    (unknown := Path(f"{model}.1{kind[1]}")).write_text("mine")
    write(2)
    assert unknown.read_text() == "mine" and holds(model, 2)


def test_other_neighbours_do_not_change_the_name(write, model, kind):
    write(1)
    whole, folder = model.read_bytes(), model.parent
    contents = {
        "empty": b"",
        "cut": whole[:40],
        "noise": b"\x08\x01\x3a\x05\xff\xff\xff\xff\xff",
        "endless": b"\x08" * 2**22,
        "escape": b'builtin.module nn.format = {weights = "\\q\xff"}',
        "zero": b'builtin.module nn.format = {weights = "\\00"}',
        "similar": whole.replace(b"m\xc3", b"n\xc3").replace(b"m\\C3", b"n\\C3"),
    }
    for name, data in contents.items():
        (folder / f"{name}{kind[0]}").write_bytes(data)
    (folder / f"folder{kind[0]}").mkdir()
    os.mkfifo(folder / f"pipe{kind[0]}")
    for name, target in (("latest", model.name), ("loop", f"loop{kind[0]}"), ("dead", "gone")):
        (folder / f"{name}{kind[0]}").symlink_to(target)
    files = names(folder)
    assert write(2) == ""
    assert names(folder) == files and holds(model, 2)


def test_the_generic_form_and_onnx_text_count_as_models(planish, planish_opt, tmp_path):
    onnx.save(weighted(1), source := tmp_path / "source.onnx")
    planish_opt(source, "--print-op-generic", "-o", tmp_path / "m.mlir")
    (tmp_path / "m.mlir").rename(tmp_path / "v1.mlir")
    assert "weights of v1.mlir" in planish_opt(source, "-o", tmp_path / "m.mlir").err
    linalg = ["--target", "linalg", "--weights", "parameters"]
    assert "weights of v1.mlir" in planish("optimize", source, tmp_path / "m.mlir", *linalg).err
    assert holds(tmp_path / "v1.mlir", 1)
    (tmp_path / "t.onnxtxt").write_text('<float[9] w = ["location": "./m.onnx.data"]>')
    said = planish("optimize", source, tmp_path / "m.onnx", "--save-as-external-data").err
    assert "weights of t.onnxtxt" in said


@pytest.mark.parametrize("mode", [0o600, 0o664])
@pytest.mark.parametrize("has_old_data", [False, True])
def test_a_data_file_is_never_more_open_than_its_model(
    mode, has_old_data, write, model, monkeypatch
):
    write(1) if has_old_data else model.touch()
    model.chmod(mode)
    create, created = os.open, []

    def watched(path, *arguments, **keywords):
        descriptor = create(path, *arguments, **keywords)
        if Path(path).parent == model.parent:
            created.append(stat.S_IMODE(os.fstat(descriptor).st_mode))
        return descriptor

    monkeypatch.setattr(os, "open", watched)
    write(2)
    assert set(created) == {0o600} and len(created) == (4 if has_old_data else 2)
    assert [stat.S_IMODE(path.stat().st_mode) for path in model.parent.iterdir()] == [mode] * 2


def test_parameters_for_iree_get_the_permissions_of_the_model(planish, tmp_path):
    onnx.save(weighted(), source := tmp_path / "source.onnx")
    (model := tmp_path / "m.mlir").touch(0o600)
    planish("optimize", source, model, "--target", "linalg", "--weights", "parameters")
    assert stat.S_IMODE((tmp_path / "m.mlir.safetensors").stat().st_mode) == 0o600
