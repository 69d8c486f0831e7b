"""Stored exports in generic form, each with an input and JAX's result. They need no jax."""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import planish as api

EXPORTS = Path(__file__).parent / "exports"
DECODER = {"Attention", "LayerNormalization"}
FUSED = {"cnn": {"GroupNormalization", "Relu"}, "decoder": DECODER, "decoder-dynamic": DECODER}


def assert_as_jax(model, name, part=()):
    stored = np.load(EXPORTS / f"{name}.npz")
    session = onnxruntime.InferenceSession(model.SerializeToString())
    (result,) = session.run(None, {session.get_inputs()[0].name: stored["input"][part]})
    np.testing.assert_allclose(result, stored["expected"][part], atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", FUSED)
def test_it_matches_jax_and_is_fused(planish, tmp_path, name):
    out = tmp_path / "out.onnx"
    planish("optimize", EXPORTS / f"{name}.mlir", "-o", out, "--max-opset", 23, "--check")
    assert_as_jax(model := onnx.load(out), name)
    types = {node.op_type for node in model.graph.node}
    assert FUSED[name] <= types and types.isdisjoint({"Sqrt", "Exp", "Expand"})


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"max_opset": 13}, {"opset": 17}, {"exact": True}])
def test_symbolic_sizes_are_named_and_stay_open(options):
    model = api.optimize(EXPORTS / "decoder-dynamic.mlir", **options)
    assert [dim.dim_param for dim in model.graph.input[0].type.tensor_type.shape.dim] == ["b", "s"]
    assert model.opset_import[0].version == options.get("opset", options.get("max_opset", 20))
    for part in (), np.s_[1:, :4]:  # it is causal
        assert_as_jax(model, "decoder-dynamic", part)


@pytest.mark.slow
def test_every_command_converts_by_itself(planish, tmp_path):
    source, out = EXPORTS / "cnn.mlir", tmp_path / "out.onnx"
    assert "float32[2, 10]" in planish("run", source).out
    assert "nn.conv" in planish("inspect", source).out
    planish("optimize", source, "-o", out)
    for pair in (source, out), (out, source):
        assert planish("check", *pair).out.startswith("same")
    assert "Cosine" in planish("compare", source, out).out
    planish("quantize", EXPORTS / "decoder.mlir", "-o", out)
    assert any(t.data_type == t.INT8 for t in onnx.load(out).graph.initializer)


def test_a_file_saved_on_windows_gives_the_same_model(tmp_path):
    clean, saved = EXPORTS / "cnn.mlir", tmp_path / "CNN.MLIR"
    saved.write_bytes(b"\xef\xbb\xbf\r\n" + clean.read_bytes().replace(b"\n", b"\r\n"))
    assert api.optimize(saved).graph.node == api.optimize(clean).graph.node


@pytest.mark.parametrize(
    ("data", "form"),
    [
        (b"%1 = stablehlo.tanh %0 : tensor<f32>", "StableHLO's custom form"),
        (b"ML\xefR\x0dStableHLO_v1.0.0\0", "serialized StableHLO"),
    ],
)
def test_the_other_forms_name_the_extra(planish, tmp_path, monkeypatch, data, form):
    monkeypatch.setitem(sys.modules, "jax", None)
    (path := tmp_path / "model.mlir").write_bytes(data)
    message = planish("inspect", path, status=1).err
    assert str(path) in message and f"{form} takes jaxlib: pip install 'planish[jax]'" in message
