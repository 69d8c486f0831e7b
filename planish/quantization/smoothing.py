"""Evens out the channels of a product's input, and gives the weights the difference.

The method is SmoothQuant's, with its strength chosen for each input by the error to expect.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from planish.dialects.dtypes import Array
from planish.quantization.layers import Layer
from planish.quantization.ranges import ScaleAndZeroPoint, likely_peaks
from planish.quantization.statistics import InputStatistics
from planish.quantization.zero_points import HIGHEST_LEVEL, best_zero_point

_STRENGTHS = (0.25, 0.5, 0.75)
_GAIN_FOR_FACTORS, _GAIN_FOR_CENTRE = 1.25, 2.0
"""Each costs a pass over the input, so it must divide the error by this much."""
_GAIN_ON_RANDOM_INPUTS, _LEFT_BY_FEEDBACK = 2.0, 0.5
_PEAK_OVER_USUAL = 4
_FEWEST_FOR_STATIC = 256
"""Factors from fewer rows would push later inputs out of a fixed range."""
_HEADROOM = 1.15
"""Other inputs reach further than the samples."""
_PRICE_OF_A_FIXED_END = 1.2
"""It saves a pass over the input, so it may multiply the noise by this much."""
_CANCELLATION = np.float32(1e-3)
"""Covers the rounding error of a variance that is far below its mean's square."""
_MOST_CHANNELS = 2048
"""So many of a layer's channels are sampled. Far fewer would miss those with its outliers."""
_NOISE = 1 / 127**2 / 12
"""The variance of rounding to 8 bits, where the largest magnitude is 1."""


@dataclass(frozen=True)
class Smoothing:
    """The product takes `(x - centre) / factors`, and its weights times `factors`."""

    centre: Array | None = None
    factors: Array | None = None
    input_noise: float = 0
    """The variance that rounding adds to each element of that input."""
    zero_point: int | None = None
    """The best zero point for that input, where each token has its own scale."""
    least_peak: float | None = None
    """If set, a peak this large leaves room for all negative values, so none need be sought."""
    fixed_range: ScaleAndZeroPoint | None = None
    """What could serve all tokens."""

    @property
    def is_plain(self) -> bool:
        return self.centre is None and self.factors is None

    def of_input(self, x: Array) -> Array:
        x = x if self.centre is None else x - self.centre
        return x if self.factors is None else x / self.factors

    def hessian(self, statistics: InputStatistics) -> Array:
        hessian = statistics.hessian()
        if self.centre is not None:
            hessian -= np.outer(self.centre, self.centre)
            hessian += np.diag(_CANCELLATION * self.centre**2)
        return hessian if self.factors is None else hessian / self.factors / self.factors[:, None]


def best_smoothing(
    statistics: InputStatistics,
    layers: Sequence[Layer],
    *,
    is_static: bool,
    is_real: bool,
    is_steady: bool = False,
) -> Smoothing:
    """One smoothing for all `layers`, so that they share the quantised input.

    Statistics that are not of real inputs must promise more, and bring no Hessian for GPTQ.
    """
    weights = np.abs(np.concatenate([_some_rows(layer) for layer in layers]))
    weight_energy, weight_sizes = np.square(weights).sum(0), _floored(weights.max(0))
    candidates: list[tuple[float, Smoothing]] = []
    for centre, centre_cost in (None, 1), (statistics.mean[0], _GAIN_FOR_CENTRE):
        shift = 0 if centre is None else centre
        x = statistics.examples()[:, 0] - shift
        squares = np.square(x)
        energy = np.maximum(squares.mean(0), statistics.mean_square[0] - shift**2)
        usual = np.square(squares / (scale := squares.max() or 1)).mean(0) ** 0.25 * np.sqrt(scale)
        # The examples may miss a channel that is seldom active.
        sizes = _floored(
            np.maximum(usual, (statistics.peaks[0] - np.abs(shift)) / _PEAK_OVER_USUAL)
        )
        ends = statistics.ends[:, 0] - shift
        if is_static:  # one range must hold every peak, also of inputs to come
            sizes = _floored(likely_peaks(np.abs(ends).max(0), statistics.count))
        for factors in (None, *(sizes**a / weight_sizes ** (1 - a) for a in _STRENGTHS)):
            s = 1 if factors is None else factors
            zero_point, squared_scale = best_zero_point(x / s)
            noise = _static_noise(ends / s) if is_static else squared_scale / 12
            of_weights = _NOISE * np.square((weights * s).max(1)).sum() * (energy / s**2).sum()
            error = noise * (weight_energy * s**2).sum() + of_weights * (
                _LEFT_BY_FEEDBACK if is_real else 1
            )
            cost = centre_cost * (1 if factors is None else _GAIN_FOR_FACTORS)
            cost *= _GAIN_ON_RANDOM_INPUTS if candidates and not is_real else 1
            candidates.append((error * cost, Smoothing(centre, factors, noise, zero_point)))
    if is_static and statistics.count < _FEWEST_FOR_STATIC:
        return candidates[0][1]
    best = min(candidates, key=lambda candidate: candidate[0])[1]
    has_range = is_steady and statistics.count >= _FEWEST_FOR_STATIC
    return _with_ranges(best, statistics) if has_range else best


def _with_ranges(smoothing: Smoothing, statistics: InputStatistics) -> Smoothing:
    ends = _HEADROOM * smoothing.of_input(statistics.ends)
    lowest, highest = float(ends.min()), float(ends.max())
    whole = ScaleAndZeroPoint.between(lowest, highest)
    smoothing = replace(smoothing, fixed_range=replace(whole, error=whole.scale**2 / 12))
    zero, square = best_zero_point(smoothing.of_input(statistics.examples()[:, 0]), lowest)
    if square / 12 > _PRICE_OF_A_FIXED_END * smoothing.input_noise:
        return smoothing
    least_peak = -lowest / zero * (HIGHEST_LEVEL - zero)
    return replace(smoothing, zero_point=zero, input_noise=square / 12, least_peak=least_peak)


def _static_noise(x: Array) -> float:
    half_range = (max(float(x.max()), 0) - min(float(x.min()), 0)) / 2
    return _NOISE * half_range**2


def _some_rows(layer: Layer) -> Array:
    step = -(-layer.channels // _MOST_CHANNELS)
    return np.concatenate([rows[::step].copy() for rows in layer.rows()])


def _floored(sizes: Array) -> Array:
    """The sizes over a lively one, floored: a channel that was silent may not be so later."""
    typical = np.quantile(sizes, 0.75) or sizes.max() or 1
    return np.asarray(np.maximum(sizes / typical, 0.1), np.float32)
