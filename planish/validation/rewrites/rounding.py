"""Tells a difference that rounding explains from one that it does not.

No fixed tolerance can: near a pole, or where terms cancel, a last bit becomes any amount. So the
sides are run again with their last bits disturbed, and may differ by as much as that moves them.
"""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import Array, dtype_of
from planish.dialects.inference import facts, walk
from planish.support.errors import PlanishError
from planish.validation.rewrites.rewrite import Rewrite, Side
from planish.validation.rewrites.running import Disturbance

TOLERANCES = {16: 3e-2, 32: 1e-4, 64: 1e-9}
"""Relative and absolute, by the bits of the narrowest float before the rewrite."""
_COARSEST = 0.25

ORDINARY = 0.1, 3.0
"""On inputs of these magnitudes, and on 0, the new ops may not be less stable than the old."""

_OF_LARGEST = 0.02
_DISTURBED_ULPS = 4
_NOISE_FACTOR = 8
_ROUNDS = 24
"""A comparison that ties flips in every other round, so it escapes once in millions."""
_LARGEST_EXACT = 256
"""Whole inputs and constants up to this are counts, exponents or masks, which no type rounds."""

Rerun: TypeAlias = Callable[[Side, Disturbance], Array]


def tolerance(rewrite: Rewrite) -> float:
    ops = (op for outer in rewrite.before.ops for op in (outer, *walk(outer)))
    dtypes = (facts(value).dtype for op in ops for value in (*op.operands, *op.results))
    return TOLERANCES.get(min((t.bits for t in dtypes if t.is_float), default=64), _COARSEST)


def is_unexplained(
    rewrite: Rewrite,
    inputs: Sequence[Array],
    values: Sequence[Mapping[SSAValue, Any]],
    results: tuple[Array, Array],
    rerun: Rerun,
) -> Array:
    """Marks the elements that differ by more than rounding. `values` has all of each side."""
    if dtype_of(results[0]).kind not in "biuf":
        return np.asarray(results[0] != results[1])
    old, new = (result.astype(np.float64) for result in results)
    if dtype_of(results[0]).is_float:
        allowed = tolerance(rewrite) * (1 + np.abs(old))
        left = np.isfinite(old) & ~(np.abs(new - old) <= allowed)
    else:
        allowed, left = np.asarray(0.0), results[0] != results[1]
    if not left.any():
        return np.asarray(left)

    def anywhere(test: Callable[[Array], Array], arrays: Iterable[Any]) -> Any:
        marks = [test(array) for array in arrays if _holds_floats(array)]
        if rewrite.is_elementwise and all(_fits(mark, old) for mark in marks):
            return reduce(operator.or_, marks, np.asarray(False))
        return np.bool_(any(mark.any() for mark in marks))

    # A product spreads an infinity to all its results, in an order that the contract leaves open.
    left &= ~anywhere(np.isnan if rewrite.is_elementwise else lambda a: ~np.isfinite(a), inputs)
    if (is_far := anywhere(is_extreme, inputs)).any():
        left &= ~(is_far & anywhere(_is_out_of_range, (*values[0].values(), *values[1].values())))
    if rewrite.is_elementwise:  # an original that overflows on the way is not defined either
        computed = (values[0][value] for value in _on_the_way(rewrite.before))
        left &= ~anywhere(np.isinf, computed) | anywhere(np.isinf, inputs)
    is_odd = anywhere(_is_odd, inputs)
    if is_odd.any() and not rewrite.is_elementwise:  # a sum is only as exact as its largest term
        largest = np.abs(old).max(initial=0, where=np.isfinite(old))
        left &= ~(np.abs(new - old) <= tolerance(rewrite) * _OF_LARGEST * largest)
    random = np.random.default_rng(0)
    for _ in range(_ROUNDS):
        if not left.any():
            break
        disturb = partial(_disturbed, random)
        moved = _rerun(rerun, rewrite.before, disturb, old)
        left &= np.isfinite(moved) & ~_is_near(old, new, moved - old, allowed)
        if (left & is_odd).any():
            moved = _rerun(rerun, rewrite.after, disturb, new)
            is_near = _is_near(old, new, moved - new, allowed) | _is_near(old, moved, 0, allowed)
            left &= ~(is_odd & is_near)
    return np.asarray(left)


def _on_the_way(side: Side) -> list[SSAValue]:
    """The computed values, but for those that a `where` only chooses from: it may guard a pole."""
    read = {v for op in side.ops if not isinstance(op, nn.Where) for v in op.operands}
    read.update(side.results)
    return [v for op in side.ops if op.operands for v in op.results if v in read]


def _rerun(rerun: Rerun, side: Side, disturb: Disturbance, plain: Array) -> Array:
    """A float that decides a size may not bear the disturbance, which then shows nothing."""
    try:
        moved = rerun(side, disturb)
    except PlanishError:
        return plain
    return moved.astype(np.float64) if moved.shape == plain.shape else plain


def _is_near(old: Array, new: Array, noise: Any, allowed: Array) -> Array:
    spread = np.nan_to_num(np.abs(noise), nan=0, posinf=0)
    return np.asarray(np.abs(new - old) <= allowed + _NOISE_FACTOR * spread)


def _disturbed(random: np.random.Generator, array: Any, is_rounded: bool) -> Any:
    if not _holds_floats(array) or dtype_of(array).bits < 16:
        return array
    wide = array.astype(np.float64)
    limits = dtype_of(array).limits
    # A subnormal has fewer bits, so its last one weighs more.
    last_bit = np.maximum(np.abs(wide), float(limits.tiny)) * float(limits.eps) * np.sign(wide)
    steps = random.uniform(-_DISTURBED_ULPS, _DISTURBED_ULPS, array.shape)
    moved = np.asarray(wide + last_bit * steps).astype(array.dtype)
    is_exact = (wide == np.round(wide)) & (np.abs(wide) <= _LARGEST_EXACT) & (not is_rounded)
    return np.where(is_exact | ~np.isfinite(moved), array, moved)


def _holds_floats(array: Any) -> bool:
    return isinstance(array, np.ndarray) and dtype_of(array).is_float


def _fits(mark: Array, result: Array) -> bool:
    sizes = zip(mark.shape[::-1], result.shape[::-1], strict=False)
    return mark.ndim <= result.ndim and all(a in (1, b) for a, b in sizes)


def _magnitudes(array: Array) -> Array:
    return np.asarray(np.abs(array.astype(np.float64)))


def _is_odd(array: Array) -> Array:
    size = _magnitudes(array)
    return np.asarray((size > ORDINARY[1]) | ((size > 0) & (size < ORDINARY[0])))


def is_extreme(array: Array) -> Array:
    """Whether a product of four such numbers may leave the type's range."""
    size, limits = _magnitudes(array), dtype_of(array).limits
    is_huge = (size > float(limits.max) ** 0.25) & (size < np.inf)
    return np.asarray(is_huge | ((size > 0) & (size < float(limits.tiny) ** 0.25)))


def _is_out_of_range(array: Array) -> Array:
    size = _magnitudes(array)
    return np.asarray(~np.isfinite(size) | (size < float(dtype_of(array).limits.tiny)))
