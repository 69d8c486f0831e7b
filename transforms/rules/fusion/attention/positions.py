"""Tensors of positions, as exporters build them from ranges to make and to index masks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.dialects import dims, nn
from planish.dialects.dims import Dim, Shape
from planish.dialects.dtypes import I64, Array
from planish.dialects.inference import facts
from planish.dialects.patterns import scalar, x, y
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, Outcome, Rule
from planish.transforms.toolkit.reshape import padded, repeated, reshaped_from_source, without_units

_DEPTH = 12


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


def positions(value: SSAValue, shape: Shape, depth: int = _DEPTH) -> Positions | None:
    """The elements of `value` broadcast to `shape`, if they are linear in their index."""
    tensor = facts(value)
    if tensor.dtype is not I64 or tensor.shape is None or not depth:
        return None
    if (found := _own_positions(value, tensor.shape, depth - 1)) is None:
        return None
    strides = (0,) * (len(shape) - tensor.rank) + found.strides
    axes = zip(strides, padded(tensor.shape, len(shape)), shape, strict=True)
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
        case nn.Range() if (start := facts(op.start).contents) and (step := facts(op.step).item):
            return Positions(start[0], (step,))
        case nn.Broadcast():
            return positions(op.x, shape, depth)
        case nn.Reshaping() if (source := facts(op.x).shape) is not None:
            found = positions(op.x, source, depth)
            if found and without_units(source) == without_units(shape):
                kept = (s for s, size in zip(found.strides, source, strict=True) if size != 1)
                return Positions(found.offset, tuple(0 if n == 1 else next(kept) for n in shape))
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


def _counts_up(index: Positions | None, shape: Shape) -> bool:
    """Whether the elements are 0, 1, 2 and so on, in row-major order."""
    strides = (0 if n == 1 else dims.product(shape[axis + 1 :]) for axis, n in enumerate(shape))
    return index == Positions(0, tuple(strides))


class DropCountingGather(Rule):
    """gather(x, 0, 1, 2 ... in any shape) of every index -> a reshape of x"""

    numerics = EXACT
    pattern = nn.Gather.of(x, y)

    def rewrite(self, op: nn.Gather, x: SSAValue, y: SSAValue) -> Outcome:
        shape = facts(y).shape
        if shape is None or facts(x).shape is None or facts(y).size != facts(x).dims[op.axis]:
            return None
        return (
            reshaped_from_source(x, facts(op.result).dims)
            if _counts_up(positions(y, shape), shape)
            else None
        )


class DropCountingGatherND(Rule):
    """gather_nd(x, every coordinate in order) -> a reshape of x"""

    numerics = EXACT
    pattern = nn.GatherND.of(x, nn.Concat.of(...).as_op("joined"), batch_dims=0)

    def rewrite(self, op: nn.GatherND, x: SSAValue, joined: nn.Concat) -> Outcome:
        *grid, count = facts(joined.result).dims
        if count != len(joined.values) or facts(joined.result).axis(joined.axis) != len(grid):
            return None
        shape, sizes = (*grid, 1), facts(x).dims[: len(joined.values)]
        if without_units(shape) != without_units(sizes):
            return None
        axes = (axis for axis, size in enumerate(shape) if size != 1)
        for coordinate, size in zip(joined.values, sizes, strict=True):
            along = None if size == 1 else next(axes)
            wanted = Positions(0, tuple(int(axis == along) for axis in range(len(shape))))
            if positions(coordinate, shape) != wanted:
                return None
        return reshaped_from_source(x, facts(op.result).dims)


class ReadLastPosition(Rule):
    """range(a, b)[-1] -> b - 1, which inference can follow"""

    numerics = EXACT
    pattern = nn.Gather.of(nn.Range.of(x, y, 1), -1)

    def rewrite(self, op: nn.Gather, y: SSAValue) -> Outcome:
        is_plain = facts(y).dtype.is_integer and facts(y).shape == facts(op.index).shape == ()
        return nn.Subtract(y, 1) if is_plain else None


class DropTrueCondition(Rule):
    """(positions >= 0) and y -> y, broadcast"""

    numerics = EXACT
    pattern = nn.LogicalAnd.of(nn.GreaterEqual.of(x, 0), y)

    def rewrite(self, op: nn.LogicalAnd, x: SSAValue, y: SSAValue) -> Outcome:
        found = positions(x, facts(x).dims)
        if found is None or not all(dims.at_most(0, n) for n in (found.offset, *found.strides)):
            return None
        return repeated(y, facts(x).dims, x)


class DropBroadcastTrue(Rule):
    """broadcast(true) and y -> y, broadcast"""

    numerics = EXACT
    pattern = nn.LogicalAnd.of(nn.Broadcast.of(scalar("truth"), x).alone(), y)

    def rewrite(self, op: nn.LogicalAnd, truth: bool, x: SSAValue, y: SSAValue) -> Outcome:
        same = nn.Broadcast(y, x, mode="bidirectional")
        return same if truth and facts(same.result).rank == facts(op.result).rank else None


class SimplifyPositions(Pass):
    """Removes the indexing and the tests that ranges of positions make needless."""

    name = "nn-simplify-positions"
    rules = (
        DropCountingGather,
        DropCountingGatherND,
        ReadLastPosition,
        DropTrueCondition,
        DropBroadcastTrue,
    )
