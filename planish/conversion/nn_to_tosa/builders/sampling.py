"""Finds the integers with which TOSA's resize samples just where an nn resize does."""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from planish.dialects import nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts

_LARGEST_NUMERATOR, _LARGEST_SCALE, _LONGEST_SIDE = 2048, 256, 16383
_CLOSE = 2e-4
"""The tolerance for a place, in pixels: runtimes compute the places in 32-bit floats."""


class Sampling(NamedTuple):
    """Element `i` lies at `(i * denominator + offset) / numerator` among the old ones."""

    numerator: int = 1
    denominator: int = 1
    offset: int = 0
    border: int = 0
    """How far the last element lies past the old end, over `numerator`."""


def samplings(op: nn.Resize) -> dict[int, Sampling] | None:
    """Returns the sampling of two axes of an image, in order, or None if TOSA has none."""
    old, new = facts(op.x).static_shape, facts(op.result).static_shape
    given = [facts(x).weights if x else None for x in (op.scales, op.sizes)]
    if old is None or new is None or len(old) != 4 or max(*old, *new) > _LONGEST_SIDE:
        return None
    rounds_integers = op.mode != "nearest" and facts(op.result).dtype.bits == 8
    has_filter = op.mode == "cubic" or op.antialias
    if has_filter or op.crops or old == new or rounds_integers or not any(given):
        return None
    found = {}
    for axis, places, scale in op.samplings(old, None, *(x.array() if x else None for x in given)):
        if (sampling := _fitted(op, old[axis], places, scale)) is None:
            return None
        found[axis % 4] = sampling
    pairs = ((2, 3), (1, 2), sorted(found))
    axes = next((pair for pair in pairs if len(pair) == 2 and found.keys() <= set(pair)), None)
    return {axis: found.get(axis, Sampling()) for axis in axes} if axes else None


def _fitted(op: nn.Resize, size: int, places: Array, scale: Any) -> Sampling | None:
    count = len(places)
    slope = float(places[-1] - places[0]) / (count - 1) if count > 1 else 1
    step = Fraction(slope).limit_denominator(_LARGEST_NUMERATOR // 2)
    for multiple in (1, 2):
        n, d = multiple * step.denominator, multiple * step.numerator
        near = round(float(places[0]) * n)
        for offset in _offsets(near, n) if op.mode == "nearest" else [near]:
            border = (count - 1) * d + offset - (size - 1) * n
            is_allowed = n <= _LARGEST_SCALE * d and d < 16 * n
            is_allowed &= -n <= offset < 16 * n and -16 * n <= border < n
            own = (np.arange(count) * d + offset) / n
            if is_allowed and _agrees(op, size, own, places, scale):
                return Sampling(n, d, offset, border)
    return None


def _offsets(near: int, numerator: int) -> list[int]:
    """TOSA takes the nearest element and sends ties up, so any other rounding needs a shift."""
    half = numerator // 2
    return [near, near - 1, near - half, near + half - 1]


def _agrees(op: nn.Resize, size: int, own: Array, places: Array, scale: Any) -> bool:
    if op.mode != "nearest":
        return bool(np.allclose(own, places, 0, _CLOSE))
    nearest = np.floor(own + 0.5).clip(0, size - 1)
    return np.array_equal(nearest, op.sample(np.arange(size), places, scale))
