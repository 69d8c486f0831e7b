"""Calibration text that a causal model writes itself."""

from pathlib import Path

import numpy as np
import pytest

import planish
from planish.formats import models
from planish.quantization.own_text import written_samples
from tests.helpers.fitting import normal, parse
from tests.quantization.models import language_model

EXPORTS = Path(__file__).parents[1] / "transforms" / "surgery" / "cache" / "exports"


def written(model):
    return written_samples(models.load(model))


def counting(sees="LessOrEqual"):
    """Its next token is the last one plus 1, whatever its attention adds."""
    return parse(
        f"""(int64[b, n] words) => (float[b, n, 32] scores) {{
          x = Gather(table, words)  shape = Shape(words)  length = Gather(shape, one)
          key = Range(zero, length, one)  query = Unsqueeze(key, ones)  seen = {sees}(key, query)
          k = Transpose<perm = [0, 2, 1]>(x)  s = MatMul(x, k)  m = Where(seen, s, lowest)
          p = Softmax(m)  v = MatMul(x, small)  a = MatMul(p, v)  h = Add(x, a)
          scores = MatMul(h, head)
        }}""",
        table=np.eye(32, dtype="f"),
        small=normal(32, 32) / 100,
        head=50 * np.roll(np.eye(32, dtype="f"), 1, 1),
        one=np.array(1),
        zero=np.array(0),
        ones=np.array([1]),
        lowest=np.float32(-1e9),
    )


@pytest.mark.parametrize("kv_cache", [False, True])
@pytest.mark.parametrize("output_slice", [None, "scores[:, -1]"])
def test_the_text_is_the_models_own(kv_cache, output_slice):
    samples = written(planish.optimize(counting(), kv_cache=kv_cache, output_slice=output_slice))
    texts = np.concatenate([sample.feeds["words"] for sample in samples])
    assert texts.shape == (32, 48) and len(set(texts[:, 0])) > 8
    assert (np.diff(texts) % 32 == 1).all() and all(sample.is_own_text for sample in samples)


def test_only_a_causal_model_with_a_head_writes():
    headless = planish.optimize(counting(), outputs="h")
    for model in counting("GreaterOrEqual"), headless, language_model():
        assert not written(planish.optimize(model))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bloom_dynamo", "gemma2_dynamo", "opt_torchscript"])
def test_exports_write_the_same_text_each_time(name):
    model = planish.optimize(EXPORTS / f"{name}.onnx")
    first, second = ([s.feeds["input_ids"].tolist() for s in written(model)] for _ in range(2))
    assert len(first) == 32 and first == second


def test_the_report_rests_on_that_text_and_changes_no_byte():
    result, report = planish.quantize(counting(), return_report=True)
    assert report["samples"]["calibration"] > report["samples"]["held_out"] > 0
    assert result == planish.quantize(counting())
    assert not any("within the floor" in note for note in report["notes"])
