"""OpenCV runs a GRU on a batch only if it is given its initial state."""

import numpy as np
import onnx

from tests.helpers.onnx_text import parsed
from tests.helpers.programs import need_runtime


def test_the_target_spells_out_the_state(planish, tmp_path):
    need_runtime("opencv")
    body = "y = GRU <hidden_size = 2, linear_before_reset = 1> (x, w, r, b)"
    model, random = (
        parsed("(float[4, n, 3] x) => (float[4, 1, n, 2] y)", body),
        np.random.default_rng(0),
    )
    for name, shape in {"w": (1, 6, 3), "r": (1, 6, 2), "b": (1, 12)}.items():
        weights = random.standard_normal(shape, np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    onnx.save(model, source := tmp_path / "in.onnx")
    planish("optimize", source, result := tmp_path / "out.onnx", "--target", "opencv", "--check")
    (gru,) = (node for node in onnx.load(result).graph.node if node.op_type == "GRU")
    assert len(gru.input) == 6
