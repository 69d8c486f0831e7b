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
_STRENGTHS_BY_ENERGY = (0.35, 0.5, 0.65)
"""With a scale for each token, a column's root mean square is a better guide than its largest."""
_GAIN_FOR_FACTORS, _GAIN_FOR_CENTRE = 1.25, 2.0
"""Each costs a pass over the input, so it must divide the error by this much."""
_GAIN_ON_RANDOM_INPUTS, _LEFT_BY_FEEDBACK = 2.0, 0.5
_PEAK_OVER_USUAL = 4
_FEWEST_FOR_STATIC = 256
"""Factors from fewer rows would push later inputs out of a fixed range."""
_HEADROOM, _MOST_ROOM = 1.15, 1.55
"""Other inputs reach further than the samples."""
_PRICE_OF_A_FIXED_END = 1.2
"""It saves a pass over the input, so it may multiply the noise by this much."""
_UNSHRUNK = 0.85
"""So many of the channels keep their factors for a fixed range, and with them room to spare."""
_PRICE_OF_SHRINKING, _PRICE_OF_A_RANGE = 1.25, 5.0
"""By how much that may multiply the error with a scale for each token, and with the range."""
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


@dataclass
class _ExpectedError:
    """What rounding is expected to add to a row of the layers' results."""

    weights: Array
    """[channels, depth]: the magnitudes."""
    weight_energy: Array
    energy: Array
    """The mean square of each column of the input."""
    has_feedback: bool

    def __call__(self, factors: Array | None, *noises: float) -> list[float]:
        """The error for each variance of the input's rounding."""
        s = 1 if factors is None else factors
        largest = np.square((self.weights * s).max(1)).sum()
        of_weights = _NOISE * largest * (self.energy / s**2).sum()
        of_weights *= _LEFT_BY_FEEDBACK if self.has_feedback else 1
        return [noise * (self.weight_energy * s**2).sum() + of_weights for noise in noises]


def best_smoothing(
    statistics: InputStatistics,
    layers: Sequence[Layer],
    *,
    is_static: bool,
    is_real: bool,
    is_steady: bool = False,
    wants_range: bool = False,
) -> Smoothing:
    """One smoothing for all `layers`, so that they share the quantised input.

    Statistics that are not of real inputs must promise more, and bring no Hessian for GPTQ.
    A steady input may get the lower end that its samples show and, if that is wanted, their range.
    """
    weights = np.abs(np.concatenate([_some_rows(layer) for layer in layers]))
    weight_energy, strengths = np.square(weights).sum(0), _STRENGTHS
    if is_real and not is_static:
        weight_sizes, strengths = _floored(np.sqrt(weight_energy)), _STRENGTHS_BY_ENERGY
    else:
        weight_sizes = _floored(weights.max(0))
    candidates: list[tuple[float, Smoothing, _ExpectedError]] = []
    for centre, centre_cost in (None, 1), (statistics.mean[0], _GAIN_FOR_CENTRE):
        shift = 0 if centre is None else centre
        x = statistics.examples()[:, 0] - shift
        squares = np.square(x)
        energy = np.maximum(squares.mean(0), statistics.mean_square[0] - shift**2)
        errors = _ExpectedError(weights, weight_energy, energy, is_real)
        usual = np.square(squares / (scale := squares.max() or 1)).mean(0) ** 0.25 * np.sqrt(scale)
        # The examples may miss a channel that is seldom active.
        sizes = _floored(
            np.maximum(usual, (statistics.peaks[0] - np.abs(shift)) / _PEAK_OVER_USUAL)
        )
        ends = statistics.ends[:, 0] - shift
        if is_static:  # one range must hold every peak, also of inputs to come
            sizes = _floored(likely_peaks(np.abs(ends).max(0), statistics.count))
        for factors in (None, *(sizes**a / weight_sizes ** (1 - a) for a in strengths)):
            s = 1 if factors is None else factors
            zero_point, squared_scale = best_zero_point(x / s)
            noise = _static_noise(ends / s) if is_static else squared_scale / 12
            [error] = errors(factors, noise)
            cost = centre_cost * (1 if factors is None else _GAIN_FOR_FACTORS)
            cost *= _GAIN_ON_RANDOM_INPUTS if candidates and not is_real else 1
            candidates.append((error * cost, Smoothing(centre, factors, noise, zero_point), errors))
    if is_static and statistics.count < _FEWEST_FOR_STATIC:
        return candidates[0][1]
    _, best, errors = min(candidates, key=lambda candidate: candidate[0])
    if not is_steady or statistics.count < _FEWEST_FOR_STATIC:
        return best
    if wants_range:
        best = _suited_to_a_range(best, statistics, errors)
        best = replace(best, fixed_range=_fixed_range(best, statistics))
    return _with_lower_end(best, statistics)


def _suited_to_a_range(
    smoothing: Smoothing, statistics: InputStatistics, errors: _ExpectedError
) -> Smoothing:
    """Shrinks the channels that reach furthest, if one range for all tokens then costs little."""
    if smoothing.factors is None:
        return smoothing
    peaks = np.abs(smoothing.of_input(statistics.ends[:, 0])).max(0)
    peaks *= np.sqrt(_room(statistics))  # all of it would cost the weights too much
    excess = np.maximum(peaks / (np.quantile(peaks, _UNSHRUNK) or peaks.max() or 1), 1)
    shrunk = replace(smoothing, factors=np.asarray(smoothing.factors * excess, np.float32))
    zero_point, square = best_zero_point(shrunk.of_input(statistics.examples()[:, 0]))
    fixed = _fixed_range(shrunk, statistics).error
    [before] = errors(smoothing.factors, smoothing.input_noise)
    by_token, by_range = errors(shrunk.factors, square / 12, fixed)
    if by_token > _PRICE_OF_SHRINKING * before or by_range > _PRICE_OF_A_RANGE * before:
        return smoothing
    return replace(shrunk, input_noise=square / 12, zero_point=zero_point)


def _room(statistics: InputStatistics) -> Array:
    """More headroom for the strong channels: they tell the kind of text, and grow with another."""
    sizes = np.sqrt(statistics.mean_square[0])
    return np.asarray(np.clip(sizes / (np.median(sizes) or 1), 1, _MOST_ROOM))


def _fixed_range(smoothing: Smoothing, statistics: InputStatistics) -> ScaleAndZeroPoint:
    ends = _HEADROOM * _room(statistics) * smoothing.of_input(statistics.ends)
    whole = ScaleAndZeroPoint.between(float(ends.min()), float(ends.max()))
    return replace(whole, error=whole.scale**2 / 12)


def _with_lower_end(smoothing: Smoothing, statistics: InputStatistics) -> Smoothing:
    lowest = min(_HEADROOM * float(smoothing.of_input(statistics.ends).min()), 0)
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
