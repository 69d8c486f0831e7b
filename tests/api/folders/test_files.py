"""Which files a folder's result gets, and where it may be written."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import planish as api
from tests.api.folders.conftest import held, layer, ops, quantized
from tests.helpers.onnx_text import parsed, saved
from tests.helpers.paths import ROOT

OUT = Path("out")


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


@pytest.mark.parametrize("command", ["optimize", "quantize"])
def test_the_hubs_layout(planish, tmp_path, command):
    hub = tmp_path / "hub"
    floats = "onnx/model.onnx", "onnx/model_quantized.onnx", "unet/MODEL.ONNX"
    for name in floats:
        layer(hub / name)
    quantized(hub / "onnx/model_O3.onnx")
    others = ".gitattributes", "1_Pooling/config.json", "model.safetensors", "onnx/._model.onnx"
    write(hub, *others, ".git/HEAD", ".cache/huggingface/model.metadata")
    (hub / "2_Normalize").mkdir()
    before = held(hub)
    report = json.loads(planish(command, "hub", "-o", "out", "--json").out)
    assert tuple(report["models"]) == floats
    assert report["skipped"] == {"onnx/model_O3.onnx": "quantised already"}
    copies = {name: before[name] for name in (*others, "onnx/model_O3.onnx")}
    assert {name: data for name, data in held(OUT).items() if name not in floats} == copies
    assert sorted(report["copied"]) == sorted(copies) and (OUT / "2_Normalize").is_dir()
    planish(command, "hub/onnx/model.onnx", "-o", "lone.onnx")
    assert {(OUT / name).read_bytes() for name in floats} == {Path("lone.onnx").read_bytes()}
    assert held(hub) == before


def test_data_files_keep_their_names_and_stale_ones_go(planish, tmp_path):
    layer(tmp_path / "in/a.onnx", data="a.onnx_data")
    layer(tmp_path / "in/b.onnx", data="b.onnx.data")
    layer(tmp_path / "in/c.onnx", data="weights.bin")
    layer(tmp_path / "in/d.onnx")
    write(tmp_path / "in", "d.onnx_data", "gone.onnx_data_1")
    planish("optimize", "in", "out")
    models = {f"{name}.onnx" for name in "abcd"}
    assert held(OUT).keys() == {*models, "a.onnx_data", "b.onnx.data", "c.onnx_data"}
    assert all(api.check(f"in/{name}", OUT / name) for name in models)


def test_a_data_file_that_a_skipped_model_shares_stays_its_own(planish, tmp_path):
    layer(tmp_path / "in/model.onnx", data="model.onnx_data")
    onnx.save(onnx.load(quantized(tmp_path / "q.onnx")), "in/q.onnx", **_INTO_SHARED)
    planish("optimize", "in", "out")
    assert held(OUT)["model.onnx_data"] == held(tmp_path / "in")["model.onnx_data"]
    assert all(api.check(f"in/{name}", OUT / name) for name in ("model.onnx", "q.onnx"))


_INTO_SHARED = {"save_as_external_data": True, "location": "model.onnx_data"}


def test_a_quantised_table_is_skipped(planish, pair):
    body = "r = Gather(t, i) y = DequantizeLinear(r, s)"
    constants = "uint8[2, 2] t = {1, 2, 3, 4}, float s = {0.5}"
    saved(pair / "embed.onnx", "(int64[n] i) => (float[n, 2] y)", body, constants)
    assert "Skipped embed.onnx: quantised already." in planish("optimize", "in", "out").out


def test_weights_that_are_cast_and_scaled_are_skipped(planish, pair):
    planish("quantize", "in/encoder.onnx", "in/small.onnx", "--target", "tract", "--no-check")
    assert ops("in/small.onnx") == ["Cast", "Mul", "MatMul"]
    assert "Skipped small.onnx: quantised already." in planish("quantize", "in", "out").out
    assert "already quantised" in planish("quantize", "in/small.onnx", "o.onnx", status=1).err


def test_weights_that_are_packed_into_bytes_are_skipped(planish, pair):
    model = parsed("(float[n, 64] x) => (float[n, 64] y)", "y = vendor.MatMulBnb4(x, w)")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(2048, "u1"), "w"))
    onnx.save(model, "in/packed.onnx")
    assert "Skipped packed.onnx: quantised already." in planish("optimize", "in", "out").out


def test_links_into_the_cache_are_followed(planish, tmp_path):
    layer(tmp_path / "real/onnx/model.onnx", data="model.onnx_data")
    write(tmp_path / "real", "config.json")
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots/1"
    blobs.mkdir()
    (snapshot / "onnx").mkdir(parents=True)
    for number, (name, contents) in enumerate(held(tmp_path / "real").items()):
        (blobs / str(number)).write_bytes(contents)
        (snapshot / name).symlink_to(blobs / str(number))
    before = held(blobs)
    for _ in range(2):
        planish("optimize", snapshot, "out")
    assert held(blobs) == before and held(OUT).keys() == held(snapshot).keys()
    assert not any(path.is_symlink() for path in OUT.rglob("*"))
    assert ops(OUT / "onnx/model.onnx") == ["MatMul"]


@pytest.mark.parametrize("key", ["private/key", "private/blobs/key"])
def test_a_link_to_another_place_stays_a_link(planish, pair, tmp_path, key):
    write(tmp_path, key)
    (pair / "notes.txt").symlink_to(f"../{key}")
    for _ in range(2):
        assert "lead elsewhere: notes.txt" in planish("optimize", "in", "out").out
    assert (OUT / "notes.txt").readlink() == (tmp_path / key).resolve()


@pytest.mark.parametrize(
    ("target", "cause"), [(".", "leads back"), ("link", "to no file"), ("gone", "to no file")]
)
def test_a_bad_link_is_named(planish, pair, target, cause):
    (pair / "link").symlink_to(target)
    said = planish("optimize", "in", "out", status=1).err
    assert said.startswith("in/link: error") and cause in said


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        *(
            (name, "would change in")
            for name in ("in", "in/small", "in/../in", "link", "link/a", "in/far/a")
        ),
        ("copy", "'config.json', 'decoder.onnx', 'encoder.onnx', which would be lost"),
        ("out.onnx", "so is the result"),
        ("in/..", "current folder"),
    ],
)
def test_what_is_no_place_for_the_result(planish, pair, tmp_path, output, cause):
    shutil.copytree(pair, "copy")
    Path("link").symlink_to("in")
    Path("far").mkdir()
    Path("in/far").symlink_to("../far")
    before = held(tmp_path)
    assert cause in planish("optimize", "in", "-o", output, status=1).err
    assert held(tmp_path) == before


def test_an_earlier_result_is_replaced_whole(planish, pair):
    planish("optimize", "in", "out")
    (pair / "decoder.onnx").unlink()
    planish("optimize", "in", "out")
    assert held(OUT).keys() == {"config.json", "encoder.onnx"}


@pytest.mark.parametrize("name", ["config.json", "notes.txt", "sub/notes.txt"])
def test_a_result_that_the_user_changed_stays(planish, pair, name):
    write(pair, "sub/own.txt")
    planish("optimize", "in", "out")
    write(OUT, name)
    before = held(OUT)
    assert f"holds '{name}', which would be lost" in planish("optimize", "in", "out", status=1).err
    assert held(OUT) == before


def test_a_result_that_the_input_links_to_stays(planish, pair):
    planish("optimize", "in", "out")
    (pair / "third.onnx").symlink_to("../out/encoder.onnx")
    assert "is an input of this command" in planish("optimize", "in", "out", status=1).err


def test_an_output_that_is_a_link_is_not_written_through(planish, pair):
    Path("empty").mkdir()
    OUT.symlink_to("empty")
    planish("optimize", "in", "out")
    assert not OUT.is_symlink() and not held(Path("empty")) and len(held(OUT)) == 3


def test_a_model_that_fails_leaves_the_earlier_result(planish, pair, tmp_path):
    planish("optimize", "in", "out")
    saved(pair / "last.onnx", "(float[2] x) => (float[2] y)", "y = vendor.Op(x)")
    before = held(tmp_path)
    said = planish("optimize", "in", "out", "--target", "tract", "--no-check", status=1).err
    assert said.startswith("in/last.onnx: error") and held(tmp_path) == before


_KILLED = """
import signal
from planish.api.folders import conversion
from planish.tools import cli
conversion.RecordedFolder.commit = lambda *_: signal.raise_signal(signal.SIGTERM)
cli.main(["optimize", "in", "out"])
"""


def test_a_kill_leaves_nothing(pair, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    assert subprocess.run([sys.executable, "-c", _KILLED]).returncode == -signal.SIGTERM
    assert list(tmp_path.iterdir()) == [pair]


@pytest.mark.parametrize(
    "words", ["optimize in out", "quantize in out", "inspect in", "compare in in", "run in"]
)
def test_a_folder_without_a_model(planish, tmp_path, words):
    write(tmp_path / "in", "config.json", "model.safetensors")
    assert "optimum-cli export onnx --model in " in planish(*words.split(), status=1).err


def test_a_folder_without_a_float_model(planish, tmp_path):
    quantized(tmp_path / "in/model.onnx")
    assert "every model of the folder is quantised" in planish("quantize", "in", "o", status=1).err


@pytest.mark.parametrize("function", [api.optimize, api.quantize, api.to_module])
def test_a_function_takes_one_model(pair, function):
    with pytest.raises(api.PlanishError, match=r"one of its models: decoder\.onnx, encoder\.onnx"):
        function(pair)
