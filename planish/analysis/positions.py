"""Tensors of positions, as exporters build them from ranges to make and to index masks."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.axes import Axis
from planish.analysis.constants import array, is_constant
from planish.dialects import dims, nn
from planish.dialects.dims import Dim, Shape
from planish.dialects.dtypes import I64, Array
from planish.dialects.inference import facts
from planish.dialects.interfaces import UNBOUNDED, Interval
from planish.dialects.op import NnOp

_DEPTH = 12
"""Bounds the size of the formulas, which may double with each op."""


@dataclass(frozen=True)
class Positions:
    """The element at index `i` is `offset + sum(strides * i)`. A unit axis has the stride 0."""

    offset: Dim
    strides: tuple[Dim, ...]

    def plus(self, other: Positions, sign: int = 1) -> Positions:
        strides = (a + sign * b for a, b in zip(self.strides, other.strides, strict=True))
        return Positions(self.offset + sign * other.offset, tuple(strides))

    def times(self, factor: Dim) -> Positions:
        return Positions(self.offset * factor, tuple(stride * factor for stride in self.strides))

    def bounds(self, shape: Shape) -> Interval:
        """Bounds the elements in `shape`. Of a bound that depends on sizes, it keeps the sign."""
        low = high = self.offset
        for stride, size in zip(self.strides, shape, strict=True):
            if dims.at_most(0, stride):
                high += stride * (size - 1)
            elif dims.at_most(stride, 0):
                low += stride * (size - 1)
            else:
                return UNBOUNDED
        return Interval(_least(low), -_least(-high))


def _least(size: Dim) -> float:
    if isinstance(size, int):
        return size
    return next((bound for bound in (1, 0) if dims.at_most(bound, size)), -math.inf)


def positions(value: SSAValue, shape: Shape, depth: int = _DEPTH) -> Positions | None:
    """The elements of `value` broadcast to `shape`, if they are linear in their index."""
    tensor = facts(value)
    if tensor.dtype is not I64 or tensor.shape is None or not depth:
        return None
    if (found := _own_positions(value, tensor.shape, depth - 1)) is None:
        return None
    added = len(shape) - tensor.rank
    strides = added * (0,) + found.strides
    axes = zip(strides, added * (1,) + tensor.shape, shape, strict=True)
    # An axis whose size is another symbol might be a unit axis, and repeat.
    is_shown = all(stride == 0 or size == wanted for stride, size, wanted in axes)
    return Positions(found.offset, strides) if is_shown else None


def _own_positions(value: SSAValue, shape: Shape, depth: int) -> Positions | None:
    tensor = facts(value)
    if tensor.contents is not None and len(tensor.contents) == 1:
        return Positions(tensor.contents[0], (0,) * len(shape))
    if is_constant(value):
        return _constant_positions(array(value))
    match op := value.owner:
        case nn.Range() if (first := facts(op.start).contents) and (step := facts(op.step).item):
            return Positions(first[0], (step,))
        case nn.Broadcast():
            return positions(op.x, shape, depth)
        case nn.Reshaping() if (source := facts(op.x).shape) is not None:
            found = positions(op.x, source, depth)
            if found and [n for n in source if n != 1] == [n for n in shape if n != 1]:
                kept = (s for s, size in zip(found.strides, source, strict=True) if size != 1)
                return Positions(found.offset, tuple(0 if n == 1 else next(kept) for n in shape))
        case nn.Slice() if len(shape) == 1 and (ranges := op.ranges()):
            (begin, _, by), whole = ranges[0], positions(op.x, facts(op.x).shape or (), depth)
            if whole and by == 1 and dims.at_most(0, begin):
                (stride,) = whole.strides
                return Positions(whole.offset + stride * begin, (0 if shape == (1,) else stride,))
        case nn.Add() | nn.Subtract() | nn.Multiply():
            a, b = (positions(operand, shape, depth) for operand in op.operands)
            if a and b and not isinstance(op, nn.Multiply):
                return a.plus(b, 1 if isinstance(op, nn.Add) else -1)
            if a and b and not (any(a.strides) and any(b.strides)):
                return a.times(b.offset) if any(a.strides) else b.times(a.offset)
    return None


def _constant_positions(data: Array) -> Positions | None:
    if not data.size:
        return None
    first = int(data.flat[0])
    strides = [
        int(data.take(1, axis).flat[0]) - first if size > 1 else 0
        for axis, size in enumerate(data.shape)
    ]
    if max(map(abs, (first, *strides))) > dims.LARGEST_SIZE:
        return None
    indices = np.indices(data.shape, sparse=True)
    linear = first + sum(map(np.multiply, strides, indices))
    return Positions(first, tuple(strides)) if (data == linear).all() else None


def counts_from_zero(value: SSAValue, count: Dim) -> bool:
    """Whether the elements of `value` are 0, 1, ..., `count` - 1."""
    if facts(value).shape is None or facts(value).size != count:
        return False
    if isinstance(op := value.owner, nn.Range):
        return (facts(op.start).item, facts(op.step).item) == (0, 1)
    return is_constant(value) and np.array_equal(array(value).ravel(), np.arange(array(value).size))


def holds_a_range(value: SSAValue, *, however_moved: bool = False) -> bool:
    """Whether it is a Range, perhaps reshaped, cast or shifted by one number."""
    while isinstance(op := value.owner, NnOp):
        if isinstance(op, nn.Reshaping) or (however_moved and op.moves_data):
            value = op.operands[0]
        elif isinstance(op, nn.Cast | nn.Add | nn.Subtract):
            varying = [v for v in op.operands if facts(v).shape is None or facts(v).size != 1]
            if len(varying) != 1:
                return False
            value = varying[0]
        else:
            break
    return isinstance(op, nn.Range)


def is_running_count(value: SSAValue, axis: Axis | None) -> bool:
    """Whether it is a running sum of ones along `axis`, as positions are where no mask is given."""
    op = value.owner
    while isinstance(op, nn.Cast | nn.Add | nn.Subtract) and facts(op.result).dtype.bits >= 32:
        if not all(float(facts(v).item or math.nan).is_integer() for v in op.operands[1:]):
            return False
        op = op.operands[0].owner
    if not isinstance(op, nn.CumSum) or op.reverse or not isinstance(op.x.owner, nn.Broadcast):
        return False
    along, shape = facts(op.axis).item, facts(op.x).dims
    is_along = along is not None and axis == Axis(along % len(shape))
    return is_along and shape == facts(value).dims and facts(op.x.owner.x).item == 1
