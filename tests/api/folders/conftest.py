import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from planish.checking.measuring import timing
from tests.helpers.onnx_text import parsed

WIDTH = 64


def layer(path, x="x", y="y", size="n", *, data=None, width=WIDTH):
    """Saves a product with two needless negations. `data` names a file for its weights."""
    signature = f"(float[{size}, {WIDTH}] {x}) => (float[{size}, {width}] {y})"
    model = parsed(signature, f"a = Neg({x}) b = Neg(a) {y} = MatMul(b, w_{x})")
    weights = np.random.default_rng(0).normal(size=(WIDTH, width)).astype("f")
    model.graph.initializer.append(numpy_helper.from_array(weights, f"w_{x}"))
    return _saved(model, path, data)


def quantized(path, *, data=None):
    signature = f"(float[n, {WIDTH}] x) => (float[n, {WIDTH}] y)"
    model = parsed(signature, "d = DequantizeLinear(w, s) y = MatMul(x, d)", "float s = {0.5}")
    model.graph.initializer.append(numpy_helper.from_array(np.ones((WIDTH, WIDTH), "i1"), "w"))
    return _saved(model, path, data)


def _saved(model, path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path, "protobuf", save_as_external_data=bool(data), location=data)
    return path


def held(folder):
    """The contents of each file, less the record of a result."""
    files = (p for p in folder.rglob("*") if p.is_file() and p.name != ".planish-result.json")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def ops(path):
    return [node.op_type for node in onnx.load(path, "protobuf").graph.node]


@pytest.fixture(autouse=True)
def _in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(timing, "_MOST_ROUNDS", 3)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pair(tmp_path):
    """The folder `in`, whose two models share no name of a port or of a size."""
    layer(tmp_path / "in/encoder.onnx")
    layer(tmp_path / "in/decoder.onnx", "h", "z", "m", width=4 * WIDTH)
    (tmp_path / "in/config.json").write_text("{}")
    return tmp_path / "in"
