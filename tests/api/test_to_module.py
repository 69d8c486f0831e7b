"""`planish.to_module`."""

import io

import numpy as np
import onnx
import pytest
from xdsl.dialects.builtin import Builtin
from xdsl.printer import Printer

import planish
from planish.extend import save_module
from tests.helpers.onnx_text import parsed


def scaled():
    body = "one = Constant <value_float = 1.0> () a = Mul(x, one) y = MatMul(a, w)"
    model = parsed("(float[n, 16] x) => (float[n, 16] y)", body)
    weights = np.arange(256, dtype=np.float32).reshape(16, 16)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    return model


def names(module):
    return {op.name for op in module.walk()}


def test_it_is_optimized_unless_told_otherwise():
    assert "nn.multiply" not in names(planish.to_module(scaled()))
    module = planish.to_module(scaled(), optimize=False, dim={"n": 3})
    assert "nn.multiply" in names(module) and "tensor<3x16xf32>" in str(module)


@pytest.mark.parametrize("optimize", [True, False])
def test_a_lowered_module_prints_with_its_weights(mlir_opt, tmp_path, optimize):
    module = planish.to_module(scaled(), target="linalg", optimize=optimize)
    module.verify()
    assert "linalg.matmul" in names(module)
    assert not any(name.startswith("nn.") for name in names(module))
    printer = Printer(stream := io.StringIO())
    printer.print_op(module)
    printer.print_metadata([Builtin])
    save_module(module, path := tmp_path / "lowered.mlir")
    for text in stream.getvalue(), path.read_text():
        assert np.float32(255).tobytes().hex() in text.lower()
        assert mlir_opt(text).stderr == ""


def test_bad_arguments():
    with pytest.raises(TypeError, match="check"):
        planish.to_module(scaled(), check=True)
    with pytest.raises(planish.PlanishError, match="to_module"):
        planish.optimize(scaled(), target="linalg")
