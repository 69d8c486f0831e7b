"""A tiled chain of 1-D convolutions gives the same values on ONNX Runtime, at every length."""

import numpy as np
import onnx
import pytest

import planish
from tests.helpers.onnx_text import parsed
from tests.oracles import judge

WEIGHTS = {"u": (16, 16, 8), "v": (16, 16, 4), "w": (16, 16, 5), "z": (1, 16, 7), "b": (16,)}
VOCODER = """
    times = Constant <value = int64[3] {{1, 1, 8}}> ()
    long = Tile (x, times)
    up = ConvTranspose <strides = [4], pads = {up}> (long, u, b)
    a = LeakyRelu (up)
    c = Conv <pads = {first}, dilations = [2]> (a, w, b)
    sum = Add (c, up)
    d = LeakyRelu (sum)
    e = Conv <pads = {second}> (d, v)
    total = Add (sum, e)
    three = Constant <value = float {{3}}> ()
    mean = Div (total, three)
    f = LeakyRelu (mean)
    y = Conv <pads = [3, 3]> (f, z)
"""
CENTRED = {"up": [2, 2], "first": [4, 4], "second": [2, 1]}
CAUSAL = {"up": [0, 4], "first": [8, 0], "second": [3, 0]}


def vocoder(pads, outputs="float[n, 1, ?] y", sizes="n, 16, l"):
    rng = np.random.default_rng(0)
    model = parsed(f"(float[{sizes}] x) => ({outputs})", VOCODER.format(**pads))
    for name, shape in WEIGHTS.items():
        data = rng.standard_normal(shape, np.float32) / 4
        model.graph.initializer.append(onnx.numpy_helper.from_array(data, name))
    return model


def op_types(model):
    return [node.op_type for node in model.graph.node]


def assert_same(model, result, sizes):
    before, after = (judge.session(each, optimized=True) for each in (model, result))
    rng = np.random.default_rng(1)
    for batch, length in sizes:
        x = rng.standard_normal((batch, 16, length), np.float32)
        x[:, 3, 7::97] = np.nan
        for found, expected in zip(*(s.run(None, {"x": x}) for s in (after, before)), strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-4, strict=True)


@pytest.mark.slow
@pytest.mark.parametrize("pads", [CENTRED, CAUSAL], ids=["centred", "causal"])
def test_values_stay_with_any_number_of_tiles(pads):
    model = vocoder(pads)
    result = planish.optimize(model, target="onnxruntime", check=False)
    assert "Range" in op_types(result)
    assert_same(model, result, [(0, 9), (3, 50), (1, 411), *((1, n) for n in range(1, 45))])


def test_fixed_sizes_fix_the_tiles():
    model = vocoder(CENTRED, "float[2, 1, ?] y", "2, 16, 101")
    result = planish.optimize(model, target="onnxruntime", check=False)
    assert "Gather" in op_types(result)
    assert "Shape" not in op_types(result)
    assert_same(model, result, [(2, 101)])


def test_a_value_that_is_read_elsewhere_ends_a_chain():
    model = vocoder(CENTRED, "float[n, 1, ?] y, float[n, 16, ?] c")
    assert_same(model, planish.optimize(model, target="onnxruntime", check=False), [(2, 50)])
