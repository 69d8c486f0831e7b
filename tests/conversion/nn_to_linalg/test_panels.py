"""Layers whose constant weights are large enough to be packed, against ONNX Runtime."""

import numpy as np
import onnx
import pytest

import planish
from planish.formats.text.printer import print_module
from tests.helpers.conformance import run_in_runtime
from tests.helpers.onnx_text import parsed
from tests.helpers.programs import need
from tests.oracles import mlir_runner

PRODUCT = "y = MatMul (x, w)"
WINDOWS = "y = Conv <strides = [2, 1], dilations = [1, 2], pads = [1, 0, 0, 3]> (x, w)"


def lowered(signature, body, weights):
    model = parsed(signature, body)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    return model, planish.to_module(model, target="linalg")


@pytest.mark.parametrize(
    ("body", "dims", "weights", "panels", "shapes"),
    [
        (PRODUCT, "n, m, 128", (128, 130), "9x128x16", [(2, 5, 128), (1, 8, 128), (0, 3, 128)]),
        (PRODUCT, "n, 7, 128", (128, 528), "33x128x16", [(2, 7, 128)]),
        (PRODUCT, "3, 128", (128, 129), "9x128x16", [(3, 128)]),
        (PRODUCT, "n, 64", (64, 32), "2x64x16", [(3, 64)]),
        (WINDOWS, "n, 16, 5, 4", (32, 16, 2, 2), "2x64x16", [(2, 16, 5, 4)]),
    ],
)
def test_packed_weights_give_the_same_layer(body, dims, weights, panels, shapes):
    need("mlir-runner-22", "mlir-runner")
    random = np.random.default_rng(0)
    signature = f"(float[{dims}] x) => (float[{', '.join('?' * len(shapes[0]))}] y)"
    model, module = lowered(signature, body, random.standard_normal(weights, np.float32))
    text = print_module(module)
    assert f"tensor<{panels}xf32>" in text
    inputs = [random.standard_normal(shape, np.float32) for shape in shapes]
    results = mlir_runner.run(text, [(module.body.block.first_op, [x]) for x in inputs])
    for x, (got,) in zip(inputs, results, strict=True):
        np.testing.assert_allclose(got.view(np.float32), *run_in_runtime(model, [x]), atol=1e-4)


def test_shared_weights_are_packed_once():
    weights = np.random.default_rng(0).standard_normal((64, 64), np.float32)
    body = "a = MatMul (x, w) b = Abs (a) y = MatMul (b, w)"
    _, module = lowered("(float[n, 64] x) => (float[n, 64] y)", body, weights)
    assert print_module(module).count("dense_resource<") == 1
