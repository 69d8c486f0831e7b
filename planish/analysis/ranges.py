"""Range analysis: the least and the greatest element of a value, from each op's `value_range`."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from xdsl.ir import OpResult, SSAValue

from planish.analysis.memo import Memo
from planish.dialects import dims, nn
from planish.dialects.dtypes import BOOL, Array, DType, widened
from planish.dialects.inference import facts
from planish.dialects.interfaces import UNBOUNDED, Interval, Ranges
from planish.dialects.op import NnOp

Assumption: TypeAlias = Callable[[SSAValue, Ranges], Interval | None]
"""Gives the range that a caller takes a value to have, or None to leave it to the value's op."""


def range_analysis(
    assume: Assumption | None = None,
    *,
    open_size: float = dims.LARGEST_SIZE,
    open_count: float = math.inf,
    most_floats_read: float = 1 << 16,
) -> Ranges:
    """Returns an analysis for one state of the graph. By default it holds for any inputs.

    A float constant of more than `most_floats_read` elements is taken for weights, and not read.
    """

    def find(value: SSAValue) -> Interval:
        dtype, weights = facts(value).dtype, facts(value).weights
        if weights is not None:
            is_read = not dtype.is_float or weights.size <= most_floats_read
            found = range_of_data(weights.array()) if is_read else UNBOUNDED
        elif dtype is BOOL:
            found = UNBOUNDED  # bounds do not decide a comparison, since a float may be NaN
        else:
            found = (assume and assume(value, ranges)) or declared_range(value, ranges)
        return held_in(dtype, found)

    ranges = Ranges(Memo(find), open_size, open_count)
    return ranges


def bounds(value: SSAValue) -> Interval:
    """Returns the range of one value, whatever the model's inputs are."""
    return range_analysis().of(value)


def declared_range(value: SSAValue, ranges: Ranges) -> Interval:
    """Returns what the value's op claims, before the element type rounds it or wraps it around."""
    if not isinstance(value, OpResult) or not isinstance(value.op, NnOp):
        return UNBOUNDED
    with np.errstate(all="ignore"):
        found = value.op.value_range(ranges)
    return found[value.index] if isinstance(found, list) else found


def range_of_data(data: Array) -> Interval:
    if data.dtype.kind in "OSUc":
        return UNBOUNDED
    if not data.size:
        return Interval(0, 0)
    if data.dtype.kind in "biu":
        return Interval(int(data.min()), int(data.max()))
    found = Interval(float(widened(data).min()), float(widened(data).max()))
    return UNBOUNDED if math.isnan(found.low) else found


def held_in(dtype: DType, found: Interval) -> Interval:
    """Returns what is left of `found` once the type has rounded it, or wrapped it around."""
    if dtype.kind in "biu":
        fits = found.is_within(dtype.extremes)
        return Interval(*map(int, found if fits else dtype.extremes))
    if not dtype.is_float or dtype.bits < 16:  # some narrower floats saturate, and others do not
        return UNBOUNDED
    with np.errstate(over="ignore"):
        return Interval(*map(float, np.array(found, float).astype(dtype.numpy)))


def gives_positions(result: OpResult) -> bool:
    """Whether it holds sizes or indices, for which ONNX has no other type than int64."""
    if isinstance(result.op, nn.TopK | nn.MaxPool):
        return result.index == 1
    return isinstance(result.op, nn.ShapeOf | nn.Size | nn.ArgReduction | nn.NonZero)
