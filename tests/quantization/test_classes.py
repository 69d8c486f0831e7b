"""A classifier's scores are known by their values, whatever their name."""

import numpy as np
import pytest

import planish
from tests.helpers.fitting import normal, parse

PATTERNS = normal(100, 64) / 8
OF_CLASSES = 8 * PATTERNS[:64] + normal(64, 64, seed=1) / 4


@pytest.mark.parametrize(
    ("x", "bias", "metric"),
    [
        (OF_CLASSES, 0, "kl"),
        (OF_CLASSES / 20, 0, "relative"),
        (2 * normal(64, 64, seed=1), 0, "relative"),
        (2 * normal(64, 64, seed=1), 30, "relative"),
    ],
    ids=["scores", "small numbers", "an embedding", "an embedding with an outlier"],
)
def test_the_metric_of_a_plain_head(x, bias, metric):
    model = parse(
        "(float[n, 64] x) => (float[n, 100] y) { y = Gemm<transB = 1>(x, w, b) }",
        w=PATTERNS,
        b=np.float32(bias * (np.arange(100) == 7)),
    )
    _, report = planish.quantize(model, {"x": x}, return_report=True)
    assert report["outputs"]["y"]["metric"] == metric


def test_an_offset_hides_no_error_of_the_scores():
    """A softmax ignores the offset, but the relative error is small beside it."""
    x, w = np.tile(OF_CLASSES, 8), np.tile(PATTERNS, 8) / 8
    x[:, 3], w[:, 3] = 3000, 0
    model = parse(
        "(float[64, 512] x) => (float[64, 100] y) { a = Neg(x)  y = Gemm<transB = 1>(a, w, b) }",
        w=-w,
        b=np.full(100, -100, np.float32),
    )
    _, report = planish.quantize(model, [{"x": x}, {"x": x[::-1]}], return_report=True)
    assert report["outputs"]["y"]["kl"] < 0.1 and report["outputs"]["y"]["top1_agreement"] > 0.9
