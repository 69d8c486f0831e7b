"""The numerical methods, against their definitions."""

import math

import numpy as np
import pytest

from planish.checking.metrics import Metric, Quality
from planish.dialects.ops.unary import erf
from planish.quantization.ranges import Histogram
from planish.quantization.rounding import Gptq, WeightFormat
from tests.helpers.fitting import normal


@pytest.mark.parametrize("depth", [40, 300])
def test_error_feedback_beats_plain_rounding_on_correlated_inputs(depth):
    x = normal(4000, 8) @ normal(8, depth) + 0.3 * normal(4000, depth)
    matrix, storage = normal(24, depth), WeightFormat(-8, 7, 32)
    steps = storage.spread(storage.scales(matrix, None), depth)
    levels, _ = Gptq((x.T @ x / len(x))[None], len(x)).round(matrix, steps, storage)
    fed_back, plain = (
        np.square(x @ (matrix - each * steps).T).mean()
        for each in (levels, storage.nearest(matrix / steps))
    )
    assert fed_back < 0.3 * plain and levels.min() >= -8 and levels.max() <= 7


def test_a_range_clips_a_lone_value_but_not_a_common_one():
    for count, is_kept in (1, False), (1000, True):
        histogram = Histogram()
        histogram.add(np.concatenate([np.abs(normal(4 * 10**6)), np.full(count, 100, "f")]))
        assert (histogram.best_parameters.scale * 255 > 99) == is_kept
        assert histogram.best_parameters.zero_point == 0 and histogram.has_outliers


def test_kl_divergence_and_top_1_agreement():
    quality, p, q = Quality(Metric.KL), np.array([0.7, 0.2, 0.1]), np.array([0.3, 0.4, 0.3])
    quality.add(np.log([p, p]) + 5, np.log([q, p]))
    assert quality.error == pytest.approx(p @ np.log(p / q) / 2)
    assert quality.as_data()["top1_agreement"] == 0.5


def test_erf_of_a_large_array_is_right_to_the_last_place():
    x = np.concatenate([2 * normal(70_000), np.float32([1e-30, -0.0, np.inf, -50, np.nan])])
    np.testing.assert_array_max_ulp(erf(x)[:-1], np.float32(list(map(math.erf, x[:-1]))), 1)
    assert np.isnan(erf(x)[-1])
