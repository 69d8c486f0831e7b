"""Rules for the tensors of positions that exporters build to make and to index masks."""

import math

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.analysis.positions import Positions, positions
from planish.dialects import dims, nn
from planish.dialects.dims import Shape
from planish.dialects.inference import facts
from planish.dialects.patterns import scalar, x, y
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, Outcome, Rule
from planish.transforms.rules.fusion.attention.needless_masks import DropIdleMask
from planish.transforms.toolkit.reshape import repeated, reshaped_from_source, without_units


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
        if not _counts_up(positions(y, shape), shape):
            return None
        return reshaped_from_source(x, facts(op.result).dims)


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


class DropListingGatherND(Rule):
    """gather_nd(x, a constant with every coordinate in order) -> a reshape of x"""

    numerics = EXACT
    pattern = nn.GatherND.of(x, y, batch_dims=0)

    def rewrite(self, op: nn.GatherND, x: SSAValue, y: SSAValue) -> Outcome:
        if not is_constant(y) or (shape := facts(x).static_shape) is None:
            return None
        listed, sizes = array(y), shape[: array(y).shape[-1]]
        if not listed.size or listed.size != math.prod(sizes) * len(sizes):
            return None
        every = np.moveaxis(np.indices(sizes), 0, -1)
        is_in_order = np.array_equal(listed.ravel(), every.ravel())
        return reshaped_from_source(x, facts(op.result).dims) if is_in_order else None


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
    """Removes the indexing, the tests and the masks that ranges of positions make needless."""

    name = "nn-simplify-positions"
    rules = (
        DropCountingGather,
        DropCountingGatherND,
        DropListingGatherND,
        ReadLastPosition,
        DropTrueCondition,
        DropBroadcastTrue,
        DropIdleMask,
    )
