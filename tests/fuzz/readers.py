"""Gives damaged files to each reader. It refuses them by name, or reads something that holds up.

For a long run: python -m tests.fuzz.readers READER FIRST_SEED COUNT
"""

import io
import re
import shutil
import sys
import tempfile
import traceback
import warnings
import zipfile
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import onnx

from planish.checking.inputs.samples import SampleReader
from planish.conversion import frontends
from planish.dialects import model
from planish.dialects.weights import InMemory
from planish.formats import models
from planish.formats.text import safetensors
from planish.formats.text.printer import print_module
from planish.formats.text.reader import new_context, parse_module
from planish.support.errors import PlanishError, located
from planish.transforms.targets.profile.reader import read_profile
from tests.formats.onnx.models import optimize, weighted
from tests.fuzz.damage import Texts, damaged, damaged_bytes, damaged_model
from tests.helpers import paths


def _parts(*files):
    texts = (re.sub(r"// (?!-----).*\n", "", path.read_text("utf-8")) for path in files)
    return [part for text in texts for part in text.split("// -----")]


def _parsed(text, name="fuzz.mlir"):
    return parse_module(text, name, new_context(allow_unregistered=True))


def _generic(module):
    return print_module(module, generic=True, debuginfo=True)


@cache
def _textual_ir():
    parts = _parts(paths.FILECHECK / "tools" / "round-trip.mlir")
    return Texts([*parts, *(_generic(_parsed(part)) for part in parts)])


def textual_ir(random, path):
    module = _parsed(_textual_ir().damaged(random), str(path))
    try:
        assert _generic(_parsed(printed := _generic(module))) == printed
        _parsed(print_module(module))
    except PlanishError as error:
        raise AssertionError(f"what was printed cannot be read: {error}") from error


@cache
def _stablehlo():
    folder = paths.FILECHECK / "conversion" / "stablehlo_to_nn"
    return Texts(_parts(*sorted(folder.glob("*.mlir"))))


def stablehlo(random, path):
    texts = _stablehlo()
    text = random.choice((texts.altered, texts.altered, texts.damaged))(random)
    with located(path):
        models.to_proto(frontends.to_nn(_parsed(text, str(path))))


def weights(random, path):
    arrays = {"a": np.ones((2, 3), "f"), "s": np.array([b"x", b"yz"], object), "e": np.ones((0,))}
    tensors = {key: InMemory(array) for key, array in arrays.items()}
    (stream := io.BytesIO()).writelines(safetensors.chunks(tensors))
    whole = stream.getvalue()
    end = 8 + int.from_bytes(whole[:8], "little")
    odd = "null", "true", "[]", "{}", "[" * 5000, "9" * 5000
    header = Texts([whole[8:end].decode()], odd).damaged(random).encode()
    data = len(header).to_bytes(8, "little") + header + whole[end:]
    path.write_bytes(bytes(damaged(data, range(256), random)) if random.random() < 0.3 else data)
    for key, entry in safetensors.read(path).items():
        wanted = tensors.get(key, entry)
        if (found := entry.read_as(wanted.dtype, wanted.shape)) is not None:
            assert found.array().shape == wanted.shape


@cache
def _profiles():
    files = sorted(
        path for f in ("examples", "transforms") for path in paths.ROOT.glob(f"{f}/**/*.toml")
    )
    odd = "true", "[]", "{}", "[[1]]", "nan", "1.5", "1979-05-27"
    return Texts([re.sub(r"#.*", "", path.read_text("utf-8")) for path in files], odd)


def profile(random, path):
    texts = _profiles()
    path.write_text(random.choice((texts.altered, texts.damaged))(random), "utf-8")
    read_profile(str(path))


@cache
def _ports():
    arguments = '%ids: tensor<?x3xi64, ["batch"]>, %x: tensor<1x2xf32>'
    return model.inputs(model.main_function(_parsed(f"func.func @main({arguments}) {{ return }}")))


def samples(random, path):
    """Calibration data. An archive's checksums would hide most damage, so its members get some."""
    arrays = {"ids": np.ones((4, 3), np.int64), "x": np.ones((4, 2), np.float32)}
    hit, stream = random.choice([*arrays, None]), io.BytesIO()
    with zipfile.ZipFile(stream, "w", random.choice((0, zipfile.ZIP_DEFLATED))) as archive:
        for name, array in arrays.items():
            np.save(member := io.BytesIO(), array)
            data = _damaged_array(member.getvalue(), random) if name == hit else member.getvalue()
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), data, archive.compression)
    path.write_bytes(stream.getvalue() if hit else damaged_bytes(stream.getvalue(), random))
    _read_samples(path)


def sample_folder(random, path):
    """A file for each input, as NumPy or ONNX saves it, and in types that need converting."""
    arrays = {"ids": np.ones((4, 3), np.int32, order=random.choice("CF")), "x": np.ones((4, 2))}
    shutil.rmtree(path, ignore_errors=True)
    hit, is_onnx = random.choice(list(arrays)), random.random() < 0.5
    (folder := path / "test_data_set_0" if is_onnx else path).mkdir(parents=True)
    for index, (name, array) in enumerate(arrays.items()):
        np.save(stream := io.BytesIO(), array)
        file, data, damage = f"{name}.npy", stream.getvalue(), _damaged_array
        if is_onnx:
            tensor = onnx.numpy_helper.from_array(array, random.choice((name, "")))
            file, data, damage = f"input_{index}.pb", tensor.SerializeToString(), damaged_bytes
        (folder / file).write_bytes(damage(data, random) if name == hit else data)
    _read_samples(path)


def _read_samples(path):
    for sample in SampleReader(_ports()).read(path):
        assert {n: x.dtype for n, x in sample.feeds.items()} == {"ids": "int64", "x": "float32"}


def _damaged_array(data, random):
    if random.random() < 0.3:
        return damaged_bytes(data, random)
    odd = "True", "()", "U0", "V4", "O", "M8", "c8", ">", "[('a', 'f4')]", str(2**40)
    header = Texts([data[10:128].decode().rstrip()], odd).damaged(random).encode()
    return data[:8] + len(header).to_bytes(2, "little") + header + data[128:]


@cache
def _onnx_texts():
    return [case.read_text("utf-8") for case in sorted(paths.CASES.glob("*.onnxtxt"))]


@cache
def _onnx_models():
    return [
        m.SerializeToString() for m in (weighted(), *map(onnx.parser.parse_model, _onnx_texts()))
    ]


def _optimize(data, path):
    """Through the command, which must not leave half a file."""
    path.write_bytes(data)
    (output := path.with_name("out.onnx")).unlink(missing_ok=True)
    with redirect_stderr(io.StringIO()) as errors, redirect_stdout(io.StringIO()):
        status = optimize(path, output)
    if status == 0:
        assert onnx.load(output).opset_import
        return
    # A crash, which the command reports too, names no file.
    last = errors.getvalue().splitlines()[-1]
    assert last.startswith((str(path), str(output), "  ")), errors.getvalue()
    assert not output.exists()
    raise PlanishError(last, str(path))


def onnx_binary(random, path):
    damage = random.choice((damaged_bytes, damaged_model, damaged_model))
    _optimize(damage(random.choice(_onnx_models()), random), path)


def onnx_text(random, path):
    _optimize(damaged_bytes(random.choice(_onnx_texts()).encode(), random), path)


READERS = {
    "textual-ir": (textual_ir, ".mlir"),
    "stablehlo": (stablehlo, ".mlir"),
    "weights": (weights, ".safetensors"),
    "profile": (profile, ".toml"),
    "samples": (samples, ".npz"),
    "sample-folder": (sample_folder, ""),
    "onnx": (onnx_binary, ".onnx"),
    "onnx-text": (onnx_text, ".onnxtxt"),
}


def is_accepted(name, seed, folder):
    """Raises anything but a refusal that names the file."""
    read, suffix = READERS[name]
    path = folder / f"damaged{suffix}"
    try:
        read(Random(seed), path)
    except PlanishError as error:
        assert str(error).startswith(str(path)), f"it names no file: {error}"
        return False
    return True


def main(name, first, count):
    outcomes, faults = Counter(), set()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for seed in range(first, first + count):
            try:
                outcomes["read" if is_accepted(name, seed, Path(folder)) else "refused"] += 1
            except Exception as error:
                outcomes["failed"] += 1
                at = traceback.extract_tb(error.__traceback__)[-1]
                if (fault := f"{type(error).__name__} at {at.filename}:{at.lineno}") not in faults:
                    print(seed, fault, " ".join(str(error).split())[:200], flush=True)
                faults.add(fault)
    print(dict(outcomes))
    return outcomes["failed"] > 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
