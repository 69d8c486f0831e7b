"""Respelled 1-D convolutions give the same values on ONNX Runtime, in its blocked layout."""

import numpy as np
import onnx
import pytest

import planish
from tests.helpers.onnx_text import parsed
from tests.oracles import judge

CONV, TRANSPOSED = "Conv", "ConvTranspose"
LAYERS = [
    (CONV, (1024, 208, 6), "pads = [7, 4], dilations = [2]"),
    (CONV, (1024, 96, 4), 'strides = [3], auto_pad = "SAME_LOWER"'),
    (CONV, (16, 1, 5), "group = 16, pads = [6, 0]"),
    (TRANSPOSED, (16, 8, 8), "strides = [4], pads = [2, 2]"),
    (TRANSPOSED, (16, 8, 8), "strides = [4]"),
    (TRANSPOSED, (16, 16, 9), "strides = [3], pads = [4, 2], output_padding = [2]"),
    (TRANSPOSED, (16, 16, 6), 'strides = [3], auto_pad = "SAME_UPPER"'),
    (TRANSPOSED, (16, 16, 6), 'strides = [3], auto_pad = "SAME_LOWER"'),
    (TRANSPOSED, (16, 16, 3), "pads = [0, 2]"),
]


def channels(op_type, shape):
    return max(shape[1], 16) if op_type == CONV else shape[0]


def layer(op_type, shape, attributes):
    rng = np.random.default_rng(0)
    model = parsed(
        f"(float[n, {channels(op_type, shape)}, l] x) => (float[n, ?, ?] y)",
        f"c = {op_type} <{attributes}> (x, w, b)\ny = LeakyRelu (c)",
    )
    for name, sizes in ("w", shape), ("b", shape[op_type == TRANSPOSED]):
        data = rng.standard_normal(sizes, np.float32) / 4
        model.graph.initializer.append(onnx.numpy_helper.from_array(data, name))
    return model


def kernel_ranks(model):
    ranks = {tensor.name: len(tensor.dims) for tensor in model.graph.initializer}
    return [ranks.get(node.input[1]) for node in model.graph.node if CONV in node.op_type]


@pytest.mark.parametrize("case", LAYERS, ids=lambda case: f"{case[0]} {case[2]}")
def test_values_stay_at_every_length_and_around_infinities(case):
    model = layer(*case)
    result = planish.optimize(model, target="onnxruntime", check=False)
    assert kernel_ranks(result) == [4]
    before, after = (judge.session(each, optimized=True) for each in (model, result))
    rng = np.random.default_rng(1)
    for batch, length in (2, 37), (1, 8), (1, 1), (0, 5), (1, 0):
        x = rng.standard_normal((batch, channels(*case[:2]), length), np.float32)
        x[:, 3, 7::29] = np.inf
        try:
            (expected,) = before.run(None, {"x": x})
        except Exception:  # the runtime refuses some empty inputs
            assert length == 0
            continue
        np.testing.assert_allclose(after.run(None, {"x": x})[0], expected, atol=1e-4, strict=True)


@pytest.mark.parametrize(
    "options",
    [{}, {"target": "openvino"}, {"target": "onnxruntime", "exact": True}],
    ids=["default", "another runtime", "exact"],
)
def test_only_a_profile_that_names_the_rules_gets_them(options):
    assert kernel_ranks(planish.optimize(layer(*LAYERS[0]), check=False, **options)) == [3]
