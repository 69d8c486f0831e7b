"""Merged products, folded factors and calibrated scales keep the answers, and rows apart."""

from functools import cache

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import TensorProto, numpy_helper

import planish
from planish.quantization import token_scales
from planish.quantization.speed import CostModel
from tests.helpers.fitting import normal, op_types, parse, run
from tests.quantization.models import error, quantize_all, stored, weights

WIDTH = 64
NORMS = {
    "layer": "n = LayerNormalization(e, gain, shift)",
    "rms": "n = RMSNormalization(e, gain)",
    "spelled": """square = Mul(e, e)  mean = ReduceMean(square, last)  safe = Add(mean, tiny)
        root = Sqrt(safe)  unit = Div(e, root)  n = Mul(unit, gain)""",
}


def block(norm="layer", *, tokens=True, residual="e", rows="b, t", opset=23, spiky=False):
    """A gated feed-forward layer after a norm that has loud channels, far off centre."""
    gain = np.where(np.arange(WIDTH) % 16, 1, 30).astype(np.float32)
    source = f"int64[{rows}] x" if tokens else f"float[{rows}, 64] x"
    return parse(
        f"""({source}) => (float[{rows}, 64] y) {{
          e = {"Gather(table, x)" if tokens else "Identity(x)"}
          {NORMS[norm]}
          g = MatMul(n, gate)  u = MatMul(n, up)  v = Add(u, up_bias)
          r = Relu(g)  p = Mul(r, v)  h = {"Mul(p, p)" if spiky else "Identity(p)"}
          d = MatMul(h, down)  o = Add(d, bias)
          y = Add({residual}, o)
        }}""",
        opset,
        table=normal(512, WIDTH),
        gain=gain,
        shift=8 * gain * normal(WIDTH, seed=5),
        gate=weights(WIDTH, 128, seed=1) / gain[:, None],
        up=weights(WIDTH, 128, seed=2) / gain[:, None],
        down=weights(128, WIDTH, seed=3),
        up_bias=normal(128),
        bias=normal(WIDTH, seed=4),
        last=np.array([-1]),
        tiny=np.float32(1e-6),
    )


def ids(count=32, length=32, among=(0, 256)):
    return {"x": np.random.default_rng(length).integers(*among, (count, length))}


def readers(model, kind):
    [result] = (node.output[0] for node in model.graph.node if node.op_type == kind)
    return sorted(node.op_type for node in model.graph.node if result in node.input)


@pytest.fixture(autouse=True)
def every_layer_gains(monkeypatch):
    monkeypatch.setattr(CostModel, "fastest", lambda self, _: (self._usual, set()))
    monkeypatch.setattr(token_scales, "_MOST_ADDED", 0.5)  # one input is a large share here


@cache
def calibrated(norm):
    model = block(norm, opset=18 if norm == "spelled" else 23)
    return model, *planish.quantize(model, ids(), return_report=True)


@pytest.mark.parametrize("norm", ["rms", "spelled"])
def test_a_calibrated_scale_serves_other_tokens_in_any_batch(norm):
    original, result, report = calibrated(norm)
    forms = {each["form"]: each["layers"] for each in report["forms"]}
    assert forms["8 bits, a calibrated scale"] == 2 and op_types(result)["ReduceMax"] == 1
    unseen = ids(4, 200, among=(256, 512))
    assert error(original, result, unseen) < 0.03
    assert np.array_equal(run(result, unseen["x"])[0][:1], run(result, unseen["x"][:1])[0])


@pytest.mark.parametrize("norm", ["layer", "rms"])
def test_factors_go_into_the_norm(norm):
    original, result, _ = calibrated(norm)
    kind = "LayerNormalization" if norm == "layer" else "RMSNormalization"
    assert not {"Mul", "Sub"} & set(readers(result, kind))
    assert error(original, result, ids(4, 9)) < 0.02


def test_the_factors_of_a_gated_product_go_into_the_scales_before_it():
    original = block("rms")
    [down] = (x for x in original.graph.initializer if x.name == "down")
    [up] = (x for x in original.graph.initializer if x.name == "up")
    loud = np.where(np.arange(128) % 16, 1, 40).astype(np.float32)
    for each, factors in (up, loud), (down, 1 / loud[:, None]):
        each.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(each) * factors, each.name))
    folded, plain = (
        planish.quantize(original, ids(), disable=x) for x in ([], "fold-equalization")
    )
    [gated] = (x.output[0] for x in folded.graph.node if "r" in x.input)
    assert "Mul" not in [node.op_type for node in folded.graph.node if gated in node.input]
    [gated] = (x.output[0] for x in plain.graph.node if "r" in x.input)
    assert "Mul" in [node.op_type for node in plain.graph.node if gated in node.input]
    assert error(original, folded, ids(4, 9)) < 1.1 * error(original, plain, ids(4, 9))


def test_the_runtime_fuses_each_product_and_computes_one_constant(tmp_path):
    options = ort.SessionOptions()
    options.optimized_model_filepath = path = str(tmp_path / "fused.onnx")
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    ort.InferenceSession(calibrated("spelled")[1].SerializeToString(), options)
    kinds = op_types(onnx.load(path))
    assert kinds["MatMulIntegerToFloat"] == 3 and kinds["DequantizeLinear"] == 1


def test_a_residual_sum_gets_the_centre_back():
    original = block(residual="n")
    result = quantize_all(original, ids())
    assert readers(result, "LayerNormalization") == ["Add", "Mul"]
    assert error(original, result, ids(4, 9)) < 0.005


@pytest.mark.parametrize("norm", NORMS)
def test_float_inputs_keep_a_scale_for_each_token_and_so_their_nan(norm):
    original = block(norm, tokens=False, residual="bias")
    result = planish.quantize(original, {"x": normal(32, 32, WIDTH)})
    x = normal(1, WIDTH + 1, WIDTH, seed=1)
    assert error(original, result, {"x": 1000 * x}) < 0.03
    x[0, range(WIDTH), range(WIDTH)] = np.nan
    [[y]] = run(result, x)
    assert np.isnan(y[:WIDTH]).all() and np.isfinite(y[WIDTH]).all()


def test_a_layer_that_would_err_far_more_keeps_its_scales_within_any_budget(monkeypatch):
    monkeypatch.setattr(token_scales, "_MOST_ADDED", 1e6)
    assert op_types(planish.quantize(block("rms", spiky=True), ids()))["ReduceMax"] == 1


def test_single_steps_calibrate_no_scale():
    assert op_types(planish.quantize(block(), ids(320, 1)))["ReduceMax"] == 2


def test_few_tokens_calibrate_no_scale():
    assert op_types(planish.quantize(block(), ids(8, 8)))["ReduceMax"] == 2


@pytest.mark.parametrize("bits", [8, 4])
def test_products_merge_on_few_rows_alone(bits):
    one, many = (quantize_all(block(rows=rows), bits=bits) for rows in ("1, 1", "b, t"))
    kind = TensorProto.INT8 if bits == 8 else TensorProto.INT4
    assert (WIDTH, 256) in [x.shape for x in stored(one, kind)] and op_types(one)["Split"] == 1
    assert not op_types(many)["Split"]
    np.testing.assert_allclose(run(one, np.array([[7]]))[0], run(many, np.array([[7]]))[0], 0.02, 1)


@pytest.mark.parametrize("opset", [13, 21])
def test_a_row_of_zeros_gives_the_bias(opset):
    text = "(float[n, 64] x) => (float[n, 64] y) { a = MatMul(x, w)  y = Add(a, bias) }"
    result = quantize_all(parse(text, opset, w=weights(64, 64), bias=normal(64)))
    assert op_types(result)["Div"] == (opset < 21)
    x = np.stack([np.zeros(64, np.float32), normal(64), np.full(64, np.nan, np.float32)])
    [y] = run(result, x)
    assert np.array_equal(y[0], normal(64)) and np.isfinite(y[1]).all() and np.isnan(y[2]).all()
    assert run(result, x[:0])[0].shape == (0, 64)
