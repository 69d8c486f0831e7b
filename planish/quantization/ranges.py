"""Chooses the scale and zero point of a static activation, from a histogram of its values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from planish.dialects.dtypes import Array

MIDDLE = 128
"""The level that is 0 in a signed type."""


@dataclass(frozen=True)
class ScaleAndZeroPoint:
    """How an activation is stored in 8 bits. The zero point counts from the lowest level."""

    scale: float
    zero_point: int
    error: float = 0
    """The mean squared error of an element."""

    @staticmethod
    def between(
        lowest: float, highest: float, error: float = 0, *, is_symmetric: bool = False
    ) -> "ScaleAndZeroPoint":
        lowest, highest = min(lowest, 0), max(highest, 0)
        if is_symmetric:
            highest = max(highest, -lowest)
            lowest = -highest * MIDDLE / (255 - MIDDLE)
        scale = float(np.float32((highest - lowest) / 255))
        scale = scale if scale > 1e-20 else 1.0
        return ScaleAndZeroPoint(scale, MIDDLE if is_symmetric else round(-lowest / scale), error)


_DROPPED_BITS = 17
"""A bin is a float's sign, exponent and six leading digits, so no range need be known ahead."""
_BINS = 1 << 32 - _DROPPED_BITS
_SHARES = np.geomspace(1, 1 / 32, 61)

_HEADROOM = 1.1
"""Other inputs reach further than those to which the range and the factors were fitted."""
_FEWEST_TYPICAL_STEPS = 3
_CLIPPING_COST = 32.0
"""Clipping errs one way, and where a feature is strongest, so it harms more than rounding."""
_FEWEST_TO_TRUST = 850
"""A channel that has shown so few values may later be as large as the large ones."""


def likely_peaks(peaks: Array, count: int) -> Array:
    """How far each channel may reach on other inputs, if `count` values of it reached `peaks`."""
    doubt = min(_FEWEST_TO_TRUST / count, 1) ** 0.5
    return np.asarray(np.hypot(peaks, doubt * np.quantile(peaks, 0.9)) + 1e-3 * peaks.max())


class Histogram:
    def __init__(self, *, is_symmetric: bool = False) -> None:
        self._is_symmetric = is_symmetric
        self._counts = np.zeros(_BINS, np.int64)
        self._lowest = self._highest = 0.0
        self.is_reached = False

    def add(self, values: Array) -> None:
        self.is_reached = True
        bits = np.ravel(values, "K").view(np.uint32)
        self._counts += np.bincount(bits >> _DROPPED_BITS, minlength=_BINS)
        self._lowest = min(self._lowest, float(values.min(initial=0)))
        self._highest = max(self._highest, float(values.max(initial=0)))

    def add_term(self, terms: list[Array], total: Array) -> None:
        """Adds a term of a sum before a Relu, clipped to where the sum reaches 0."""
        term = terms.pop()
        if term.shape == total.shape:
            term = np.minimum(term - np.minimum(total, 0), np.maximum(term, 0))
        self.add(term)

    @cached_property
    def best_parameters(self) -> ScaleAndZeroPoint:
        """The range with the least squared error, from rounding inside it and clipping outside."""
        total = max(self._counts.sum(), 1)
        self._counts[:: _BINS // 2] = 0  # zero is always exact
        bins = np.flatnonzero(self._counts).astype(np.uint32)
        values = ((2 * bins + 1) << _DROPPED_BITS - 1).view(np.float32).astype(np.float64)
        values, shares = values.clip(self._lowest, self._highest), self._counts[bins] / total
        lows, highs = self._lowest * _SHARES, self._highest * _SHARES
        if self._is_symmetric:
            return self._best_symmetric(np.abs(values), shares)
        below = np.maximum(lows[:, None] - values, 0) ** 2 @ shares
        above = np.maximum(values - highs[:, None], 0) ** 2 @ shares
        clipping = below[:, None] + above
        rounding = ((highs - lows[:, None]) / 255) ** 2 / 12 * shares.sum()
        costs = _CLIPPING_COST * clipping + rounding
        low, high = np.unravel_index(costs.argmin(), costs.shape)
        ends = _HEADROOM * float(lows[low]), _HEADROOM * float(highs[high])
        return ScaleAndZeroPoint.between(*ends, float((clipping + rounding)[low, high]))

    def _best_symmetric(self, sizes: Array, shares: Array) -> ScaleAndZeroPoint:
        ends = max(self._highest, -self._lowest) * _SHARES
        clipping = np.maximum(sizes - ends[:, None], 0) ** 2 @ shares
        rounding = (ends / 127) ** 2 / 12 * shares.sum()
        best = (_CLIPPING_COST * clipping + rounding).argmin()
        end, error = _HEADROOM * float(ends[best]), float((clipping + rounding)[best])
        return ScaleAndZeroPoint.between(0, end, error, is_symmetric=True)

    @property
    def has_outliers(self) -> bool:
        """Whether a few values stretch the range so far that the typical ones get no detail."""
        step = self.best_parameters.scale
        running = np.cumsum(self._counts.reshape(2, -1).sum(0))
        middle = np.uint32(np.searchsorted(running, running[-1] / 2) << _DROPPED_BITS)
        return bool(running[-1] and middle.view(np.float32) < _FEWEST_TYPICAL_STEPS * step)
