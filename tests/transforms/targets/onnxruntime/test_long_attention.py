"""A long attention in 8 bits stays close, and keeps its samples apart."""

import numpy as np
import onnx
import pytest

import planish
from tests.helpers.onnx_text import parsed
from tests.oracles import judge


@pytest.mark.slow
def test_values_and_samples():
    rng = np.random.default_rng(0)
    ports = ", ".join(f"float[n, 1030, 32] {name}" for name in "qkv")
    body = "a = Attention <q_num_heads = 2, kv_num_heads = 2> (q, k, v)  y = MatMul (a, w)"
    model = parsed(f"({ports}) => (float[n, 1030, 64] y)", body, opset=23)
    weights = rng.standard_normal((32, 64), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    result = planish.quantize(model, target="onnxruntime", enable="quantize-long-attention")
    assert "Scan" in [node.op_type for node in result.graph.node]

    feeds = {name: rng.standard_normal((2, 1030, 32), np.float32) for name in "qkv"}
    feeds["k"][0] += 50  # what all keys share takes none of their levels
    feeds["v"][1] += 3
    feeds["q"][1] *= 100
    feeds["k"][1] = 0
    before, after = (judge.session(each, optimized=True) for each in (model, result))
    (expected,), (found,) = before.run(None, feeds), after.run(None, feeds)
    for want, got in zip(expected, found, strict=True):
        assert np.linalg.norm(got - want) < 0.04 * np.linalg.norm(want)
    (alone,) = after.run(None, {name: x[:1] for name, x in feeds.items()})
    np.testing.assert_array_equal(alone, found[:1])
