"""Loops on dynamic tensors, compiled by IREE, against ONNX Runtime."""

import numpy as np
import onnx
import onnx.parser
import pytest

from tests.helpers.conformance import run_in_runtime
from tests.helpers.onnx_text import parsed
from tests.helpers.paths import ROOT
from tests.helpers.programs import need_packages
from tests.oracles import iree

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def keras_loop():
    text = (ROOT / "tests" / "conversion" / "nn_to_linalg" / "keras-loop.onnxtxt").read_text()
    return onnx.parser.parse_model(text), [normal(2, 5, 3)]


def wide_lstm():
    """IREE cannot bound the size of a state this wide, and so may mistake one for the other."""
    inputs = "float[t, n, 8] x, float[1, n, 600] h, float[1, n, 600] c"
    body = "a = Tanh(h) b = Sin(c) y = LSTM <hidden_size = 600> (x, w, r, , , a, b)"
    model = parsed(f"({inputs}) => (float[t, 1, n, 600] y)", body)
    for name, width in ("w", 8), ("r", 600):
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(normal(1, 2400, width) / 20, name)
        )
    return model, [normal(3, 2, 8), normal(1, 2, 600), normal(1, 2, 600)]


def suppression():
    signature = "(float[n, k, 4] boxes, float[n, 2, k] scores) => (int64[found, 3] y)"
    body = "y = NonMaxSuppression(boxes, scores, most, overlap)"
    model = parsed(signature, body, "int64 most = {5}, float overlap = {0.2}")
    return model, [normal(2, 30, 4), normal(2, 2, 30)]


@pytest.mark.parametrize("case", [keras_loop, wide_lstm, suppression])
def test_it_matches_onnx_runtime(case, tmp_path):
    need_packages("iree")
    model, inputs = case()
    onnx.save(model, path := tmp_path / "model.onnx")
    results = iree.load(iree.through_planish(path, tmp_path))(*inputs)
    for got, wanted in zip(results, run_in_runtime(model, inputs), strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-4)
