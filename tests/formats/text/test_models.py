"""A model as text and a weights file."""

import filecmp
import json
import shutil
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

from planish.formats import models
from planish.formats.text.printer import print_module
from planish.formats.text.reader import parse_module
from tests.helpers import paths

TESTS = paths.ROOT / "tests"
STORED = TESTS.parent / "examples" / "text-format" / "dense.mlir"


def odd_floats(seed):
    bits = np.random.default_rng(seed).integers(0, 2**32, 600, np.uint32)
    bits[:5] = 0x7FA00001, 0xFFC12345, 0x7F800000, 0xFF800000, 0x80000000
    return bits.view(np.float32)


def save_model(path, seed=0):
    """Large data in each place where it can stand, under names that need care."""
    arrays = {
        "权重/é": odd_floats(seed),
        "__metadata__": odd_floats(seed + 1),
        "small": odd_floats(seed)[:5],
        "narrow": (np.arange(3001) % 16 - 8).astype(ml_dtypes.int4),
        "words": np.array(["é" * n for n in range(60)], object),
        "mask": np.arange(2000) % 3 == 0,
    }
    tensors = [numpy_helper.from_array(array, name) for name, array in arrays.items()]
    table = numpy_helper.from_array(odd_floats(seed + 2))
    node = helper.make_node("Op", list(arrays), ["出"], '"é"\n', domain="vendor", table=table)
    ports = [helper.make_tensor_value_info(n, 1, [600]) for n in ("__metadata__", "出")]
    graph = helper.make_graph([node], "g", ports[:1], ports[1:], tensors)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("vendor", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
    return path


@pytest.fixture
def pair(planish_opt, tmp_path):
    planish_opt(save_model(tmp_path / "m.onnx"), "-o", tmp_path / "m.mlir")
    return tmp_path / "m.mlir", tmp_path / "m.mlir.safetensors"


def proto_of(path):
    return models.to_proto(models.load(path)).SerializeToString(deterministic=True)


def test_the_pair_holds_the_model_bit_for_bit_and_can_move(pair, tmp_path):
    text, weights = pair
    assert text.read_text().count("#nn.weights<") == 6 and text.stat().st_size < 3000
    assert load_file(weights)["权重/é"].tobytes() == odd_floats(0).tobytes()
    assert load_file(weights)["__metadata___1"].tobytes() == odd_floats(1).tobytes()
    (folder := tmp_path / "other pláce").mkdir()
    for path in pair:
        shutil.move(path, folder)
    assert proto_of(folder / text.name) == proto_of(tmp_path / "m.onnx")


def test_the_pair_survives_mlir_opt(planish_opt, mlir_opt, pair, tmp_path):
    generic = planish_opt(pair[0], "--mlir-print-op-generic", "--mlir-print-debuginfo").out
    done = mlir_opt(generic, "--allow-unregistered-dialect", "--mlir-print-debuginfo")
    (tmp_path / "back.mlir").write_text(done.stdout)
    assert proto_of(tmp_path / "back.mlir") == proto_of(tmp_path / "m.onnx"), done.stderr


def test_minilm_is_the_same_after_text(planish_opt, minilm, tmp_path):
    planish_opt(minilm, "-o", tmp_path / "m.mlir")
    assert "%encoder.layer.0.output.dense.MatMul = nn.matmul" in (tmp_path / "m.mlir").read_text()
    planish_opt(tmp_path / "m.mlir", "-o", tmp_path / "a.onnx")
    planish_opt(minilm, "-o", tmp_path / "b.onnx")
    assert filecmp.cmp(tmp_path / "a.onnx", tmp_path / "b.onnx", shallow=False)


def test_text_loses_nothing_of_the_trap_cases():
    for case in sorted((TESTS / "cases").glob("*.onnxtxt")):
        module = models.load(case)
        expected = models.to_proto(module)
        del module.attributes["nn.format"]
        for generic in (False, True):
            text = print_module(module, generic=generic, debuginfo=True)
            assert models.to_proto(parse_module(text, case.name)) == expected, case.name


def test_the_output_may_be_the_input(planish_opt, pair, tmp_path):
    before = [path.read_bytes() for path in pair]
    planish_opt(pair[0], "-o", pair[0])
    assert [path.read_bytes() for path in pair] == before
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("failing", range(3))
def test_a_failed_rename_leaves_a_whole_pair(planish_opt, pair, tmp_path, monkeypatch, failing):
    new, rename, calls = save_model(tmp_path / "new.onnx", 7), Path.replace, iter(range(9))

    def replace(source, target):
        if next(calls) == failing:
            raise OSError(28, "No space left on device")
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    assert "No space left" in planish_opt(new, "-o", pair[0], status=1).err
    assert proto_of(pair[0]) in (proto_of(tmp_path / "m.onnx"), proto_of(new))


@pytest.mark.parametrize("flags", [[], ["-o", "-"], ["--print-op-generic"]])
def test_printed_text_is_the_whole_model(planish_opt, pair, tmp_path, flags):
    (folder := tmp_path / "elsewhere").mkdir()
    for source in (tmp_path / "m.onnx", pair[0]):
        (folder / "m.mlir").write_text(printed := planish_opt(source, *flags).out)
        assert proto_of(folder / "m.mlir") == proto_of(tmp_path / "m.onnx")
    assert planish_opt(*flags, stdin=printed).out == printed


@pytest.mark.parametrize("ending", ["> out.mlir", "| cat > out.mlir"])
def test_text_written_to_a_descriptor_is_whole(pair, tmp_path, ending):
    command = f"{Path(sys.executable).with_name('planish-opt')} m.mlir -o /dev/stdout {ending}"
    subprocess.run(command, shell=True, check=True, cwd=tmp_path)
    pair[1].unlink()
    assert proto_of(tmp_path / "out.mlir") == proto_of(tmp_path / "m.onnx")


def test_the_saved_parts_of_a_split_input_keep_their_data(planish_opt, pair, tmp_path):
    whole = planish_opt(pair[0]).out
    text = f"{whole}// -----\n{whole}"
    planish_opt("--split-input-file", "-o", tmp_path / "out.mlir", stdin=text)
    assert (tmp_path / "out.mlir").read_text() == text


@pytest.fixture
def terminal(capsys, monkeypatch):
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda self: True)


def test_a_terminal_gets_no_large_data(planish_opt, pair, tmp_path, terminal):
    for source in (tmp_path / "m.onnx", pair[0]):
        done = planish_opt(source, "--cse", "--mlir-print-ir-after-all")
        assert done.out.count("#nn.weights<") == 6 and len(done.out + done.err) < 6000
    printed = planish_opt(tmp_path / "m.onnx").out
    assert planish_opt(stdin=printed).out == printed
    err = planish_opt("-o", tmp_path / "x.onnx", stdin=printed, status=1).err
    assert "the text has no weights file" in err


def test_printed_text_never_passes_old_data_off_as_new(planish_opt, tmp_path, terminal):
    shutil.copytree(STORED.parent, tmp_path, dirs_exist_ok=True)
    edit(text := tmp_path / STORED.name, "%w = ", "%old = ")
    edit(
        text,
        "    %fc.MatMul = ",
        '%w = nn.negate %old : tensor<128x4xf32> loc(""("w")) %fc.MatMul = ',
    )
    text.write_text(planish_opt(text, "--nn-fold-constants").out)
    assert "only -o saves new weights" in planish_opt(text, status=1).err


def test_hand_written_constants_stay_inline(planish_opt, tmp_path):
    text = f"%c = nn.constant dense<{list(range(900))}> : tensor<900xi32>"
    planish_opt("-o", tmp_path / "out.mlir", stdin=text)
    assert [path.read_text() for path in tmp_path.iterdir()] == [planish_opt(stdin=text).out]
    assert 'dense<"0x0000000001' in planish_opt(stdin=text).out


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def take_another_models(text, weights):
    models.save(models.load(save_model(text.with_name("b.onnx"), 7)), text.with_name("b.mlir"))
    text.with_name("b.mlir.safetensors").replace(weights)


DAMAGE = {
    "m.mlir.safetensors is missing": lambda text, weights: weights.unlink(),
    "belongs to another model": take_another_models,
    "its checksum differs": lambda _, w: w.write_bytes(w.read_bytes()[:-1] + b"?"),
    "the file is cut short": lambda _, w: w.write_bytes(w.read_bytes()[:-1]),
    "not a whole safetensors file": lambda _, w: w.write_text("version https://git-lfs"),
    "has no tensor 'musk'; did you mean 'mask'?": lambda t, _: edit(t, '<"mask">', '<"musk">'),
    "not a tensor<1999xi1>": lambda t, _: edit(t, "2000xi1", "1999xi1"),
    "must be in the text's own folder": lambda t, _: edit(t, '"m.mlir.', '"../m.mlir.'),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_wrong_weights_file(planish_opt, pair, message):
    DAMAGE[message](*pair)
    err = planish_opt(pair[0], status=1).err
    assert message in err and err.startswith(str(pair[0])) and err.count("\n") == 1


def test_the_stored_example_of_version_one(planish):
    (weight,) = (t for t in models.to_proto(models.load(STORED)).graph.initializer if t.name == "w")
    assert numpy_helper.to_array(weight).ravel().tolist() == [n / 512 for n in range(512)]
    assert json.loads(planish("inspect", STORED, "--json").out)["total_ops"] == 3
