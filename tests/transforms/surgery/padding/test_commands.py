"""`--skip-padding` with `--check` and `quantize`, and the report's hint."""

import json

import numpy as np
import onnx
import pytest

from planish.transforms.surgery.padding.packing import Packing
from tests.transforms.surgery.padding.models import MASK, POOLED, encoder, run


@pytest.fixture
def command(planish, tmp_path):
    def call(name, model, *flags, **how):
        onnx.save(model, tmp_path / "m.onnx")
        return planish(name, tmp_path / "m.onnx", "-o", tmp_path / "o.onnx", *flags, **how)

    return call


def test_the_check_expects_zeros_at_padding(command, monkeypatch):
    flags = "--skip-padding", "--check", "--rename", "out=y", "attention_mask=m"
    assert "zeros at padding" in command("optimize", encoder(), *flags).out
    padded = Packing.padded  # A text with no real token now shows the one that stands in.
    monkeypatch.setattr(Packing, "padded", lambda *given, real: padded(*given, real=False))
    assert "a text with no real token" in command("optimize", encoder(), *flags, status=1).err


@pytest.mark.parametrize("name", ["optimize", "quantize"])
def test_the_hint_is_given_where_the_flag_works(command, name):
    flags = ["--bits", "8"] * (name == "quantize")
    assert "Hint: --skip-padding" in command(name, wide(encoder()), *flags).out
    mean = encoder("out = ReduceMean <keepdims = 0> (x2, a1)", POOLED)
    for model, more in (mean, []), (encoder(), ["--skip-padding"]):
        report = json.loads(command(name, wide(model), "--json", *flags, *more).out)
        assert report["skip_padding_hint"] is False


def test_quantizing_with_padded_samples(command, tmp_path):
    ids = np.random.default_rng(0).integers(0, 20, (40, 6))
    np.savez(tmp_path / "data.npz", ids=ids, attention_mask=np.tile(MASK, (8, 1)))
    model = wide(encoder())
    flags = "--skip-padding", "--exclude", "u", "--data", tmp_path / "data.npz"
    report = command("quantize", model, *flags).out
    assert "2 MatMul" in report and "--exclude names it" in report
    result = onnx.load(tmp_path / "o.onnx")
    want = run(model, MASK)[0] * MASK[..., None]
    np.testing.assert_allclose(run(result, MASK)[0], want, atol=0.05 * np.abs(want).max())


def wide(model):
    """Puts two layers that are worth quantising behind the output."""
    (last,) = (node for node in model.graph.node if node.output[0] == "out")
    last.output[0], rng = "narrow", np.random.default_rng(0)
    for name, shape in {"up": (8, 256), "across": (256, 256), "down": (256, 8)}.items():
        data = rng.normal(0, shape[0] ** -0.5, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(data, name))
    body = (
        "u = MatMul(narrow, up) v = Tanh(u) w = MatMul(v, across) y = Tanh(w) out = MatMul(y, down)"
    )
    model.graph.node.extend(onnx.parser.parse_graph(f"g () => () {{ {body} }}").node)
    return model
