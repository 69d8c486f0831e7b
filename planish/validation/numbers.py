"""The numbers that are tried: ordinary ones, edge values, and every 16-bit pattern."""

import math
from collections.abc import Iterable
from functools import cache
from itertools import permutations

import numpy as np

from planish.dialects.dtypes import BF16, F16, F64, Array, DType
from planish.validation.rewrites.rewrite import Leaf, Rewrite
from planish.validation.rewrites.rounding import ORDINARY

_INTEGER_RANGES = ((1, 3), (0, 1), (-3, 3), (-9, 9), (0, 0))
_MOST_CONSTANTS = 16
_MOST_COMBINED = 4


def ordinary(random: np.random.Generator, dtype: DType, count: int, variant: int) -> Array:
    """Numbers near 1. The variants differ in their signs, and in how large integers get."""
    if dtype.is_float:
        signs = 1 if variant % 4 == 1 else random.choice((-1, 1), count)
        return np.asarray(random.uniform(*ORDINARY, count) * signs).astype(dtype.numpy)
    low, high = _INTEGER_RANGES[variant % len(_INTEGER_RANGES)] if dtype.is_integer else (0, 1)
    least, most = dtype.extremes
    limits = int(max(low, least)), int(min(high, most))
    return random.integers(*limits, count, endpoint=True).astype(dtype.numpy)


def constants_in(rewrite: Rewrite) -> list[float]:
    """The numbers in the ops' fields and constants, and those at which two of them meet."""
    found: list[float] = []
    for array in (rewrite.before.constants | rewrite.after.constants).values():
        if array.dtype.kind not in "OSUc":
            found += array.reshape(-1)[:_MOST_COMBINED].tolist()
    for op in rewrite.ops:
        fields = getattr(op, "field_values", {}).values()
        found += (value for value in fields if isinstance(value, float))
    found = [number for number in dict.fromkeys(found) if math.isfinite(number)][:_MOST_CONSTANTS]
    pairs = list(permutations(found[:_MOST_COMBINED], 2))
    return [*found, *(a - b for a, b in pairs), *(a / b for a, b in pairs if b)]


def edges(dtype: DType, constants: Iterable[float] = ()) -> Array:
    """The numbers that break careless rules, and each constant between its neighbours."""
    if not dtype.is_float:
        low, high = map(int, dtype.extremes)
        widths = (2**bits for bits in (7, 8, 15, 16, 24, 31, 32, 53))
        centres = (
            low,
            high,
            0,
            high // 2,
            *widths,
            *(int(c) for c in constants if math.isfinite(c)),
        )
        near = {sign * c + step for c in centres for sign in (1, -1) for step in (-1, 0, 1)}
        whole = sorted(number for number in near if low <= number <= high)
        return np.array(whole, np.uint64 if low == 0 else np.int64).astype(dtype.numpy)
    if dtype.bits < 16:
        return patterns(dtype)
    limits = dtype.limits
    tiny, large, first_whole = float(limits.tiny), float(limits.max), 1 / float(limits.eps)
    sizes = [0, tiny, tiny**0.5, 1e-3, 0.5, 1, 1.5, 2, 2.5, 100, first_whole, large**0.5, large]
    with np.errstate(all="ignore"):
        bits = np.abs(np.array([*sizes, *constants], float)).astype(dtype.numpy)
        bits = bits.view(f"u{dtype.bits // 8}")
        found = np.unique([np.maximum(bits, 1) - 1, bits, bits + 1]).view(dtype.numpy)
        found = found[~np.isnan(found)]
    return np.concatenate([found, -found, np.array([np.nan], dtype.numpy)])


@cache
def patterns(dtype: DType) -> Array:
    """Every value of a narrow type. A wider one gets those of the 16-bit types, and some others."""
    random = np.random.default_rng(0)
    if not dtype.is_float:
        low, high = map(int, dtype.extremes)
        found = np.arange(max(low, -(1 << 15)), min(high + 1, 1 << 16)).astype(dtype.numpy)
    elif dtype.bits <= 16:
        found = np.arange(1 << dtype.bits).astype(f"u{dtype.numpy.itemsize}").view(dtype.numpy)
    else:
        halves = (patterns(half).astype(dtype.numpy) for half in (F16, BF16))
        found = np.concatenate([*halves, ordinary(random, F64, 1 << 12, 0).astype(dtype.numpy)])
    if dtype.bits > 16:
        found = np.concatenate([found, np.frombuffer(random.bytes(1 << 15), dtype.numpy)])
    if dtype.is_float and dtype.bits >= 16:  # no op makes a signalling NaN
        with np.errstate(invalid="ignore"):
            found = np.where(np.isnan(found), np.asarray(np.nan, dtype.numpy), found)
    return found


def within(leaf: Leaf, numbers: Array) -> Array:
    """Moves the numbers that the ops upstream cannot give to the nearest that they can."""
    low, high = leaf.bounds
    with np.errstate(invalid="ignore"):
        if low > leaf.dtype.extremes[0]:
            numbers = np.where(numbers < low, np.asarray(low, numbers.dtype), numbers)
        if high < leaf.dtype.extremes[1]:
            numbers = np.where(numbers > high, np.asarray(high, numbers.dtype), numbers)
    return numbers
