"""A result outlives the temporary folder in which its rounded weights waited."""

from contextvars import Context

import onnx
from onnx import TensorProto

import planish
from tests.quantization.models import language_model, stored


def test_python_gets_the_large_weights():
    # An empty context has no workspace, as a user's program has none.
    result = Context().run(planish.quantize, language_model())
    assert len(stored(result, TensorProto.INT8)) == 3


def test_the_pass_leaves_the_large_weights(planish_opt, tmp_path):
    onnx.save(language_model(), tmp_path / "m.onnx")
    Context().run(planish_opt, tmp_path / "m.onnx", "-p", "nn-quantize", "-o", tmp_path / "q.onnx")
    assert len(stored(onnx.load(tmp_path / "q.onnx"), TensorProto.INT8)) == 3
