"""The ops that no conformance case runs: their NumPy semantics against their ONNX form."""

import numpy as np
import pytest

from planish.dialects import model, nn
from planish.execution.interpreter import Interpreter
from planish.formats.onnx.writer import write_model
from planish.formats.text.reader import parse_module
from tests.helpers.conformance import assert_close, run_in_runtime

A = np.float32([[1, -2, 3], [0.5, 4, -6]])
B = np.float32([[1, 3, -2], [2, 4, 5]])

PLAIN = (
    "nn.not_equal %a, %b : tensor<*xi1>",
    "nn.floor_mod %a, %b : tensor<*xf32>",
    "nn.attributed_power %a {scale = 2.0, shift = -1.0, power = 3.0} : tensor<*xf32>",
    'nn.eltwise_n %a, %b, %a {operation = "sum", coeff = [2.0, -1.0, 1.0]} : tensor<*xf32>',
    'nn.eltwise_n %a, %b, %a {operation = "mul"} : tensor<*xf32>',
    *(
        f'nn.eltwise %a, %b {{operation = "{name}"}} : '
        f"tensor<*x{'i1' if issubclass(plain, nn.Predicate) else 'f32'}>"
        for name, plain in nn.ELTWISE_OPERATIONS.items()
        if not name.startswith("logical")
    ),
)
RANDOM = (
    "nn.random_normal %size {mean = 3.0, scale = 2.0, seed = 1.0} : tensor<*xf32>",
    "nn.random_uniform %size {low = -1.0, high = 5.0, seed = 1.0} : tensor<*xf32>",
    "nn.multinomial %a {sample_size = 20000, seed = 1.0} : tensor<*xi32>",
)


def both_results(op):
    result = op.rpartition(" : ")[2]
    text = f"""
        func.func @main(%a: tensor<2x3xf32>, %b: tensor<2x3xf32>) -> {result} {{
          %size = nn.constant dense<[2, 20000]> : tensor<2xi64>
          %y = {op}
          func.return %y : {result}
        }}"""
    module = parse_module(text, "case.mlir")
    (ours,) = Interpreter().run(model.main_function(module), [A, B])
    (theirs,) = run_in_runtime(write_model(module).whole(), [A, B])
    return ours, theirs


@pytest.mark.parametrize("op", PLAIN)
def test_values_agree(op):
    assert_close(*both_results(op), rtol=1e-6, atol=0)


@pytest.mark.parametrize("op", RANDOM)
def test_distributions_agree(op):
    ours, theirs = both_results(op)
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    for statistic in (np.mean, np.std):
        np.testing.assert_allclose(statistic(ours, 1), statistic(theirs, 1), atol=0.1)
