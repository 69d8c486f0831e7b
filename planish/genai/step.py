"""Which keys a query of a decoding step sees, for a text without padding.

The library's meaning of a batch is that each text gives what it gives alone. So the analysis takes
the padding mask to hold ones, and a rewrite that relies on it sees to the padding itself.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace

from xdsl.ir import SSAValue

from planish.analysis.axes import Axis, spans
from planish.analysis.diagonals import (
    LATER,
    SAME,
    DiagonalRanges,
    Diagonals,
    Matrix,
    elementwise_range,
)
from planish.analysis.masks import MASK_LEVEL
from planish.analysis.positions import positions
from planish.dialects import dims, nn
from planish.dialects.dims import Dim
from planish.dialects.dtypes import BOOL
from planish.dialects.inference import facts
from planish.dialects.interfaces import ONE, UNBOUNDED, ZERO, Interval, hull
from planish.dialects.op import NnOp

NO_WINDOW = 2**31 - 1


@dataclass(frozen=True)
class TextStep:
    """`length` new tokens after `past` others."""

    batch: Dim
    past: Dim
    length: Dim
    mask: SSAValue | None
    positions: SSAValue | None

    def grows(self, sizes: Sequence[Dim]) -> bool:
        """Whether any size may change from step to step."""
        return any(dims.symbols(size) - dims.symbols(self.batch) for size in sizes)

    def whole(self, value: SSAValue, axis: Axis) -> tuple[SSAValue, Axis] | None:
        """Returns the value for the whole text, of which `value` keeps the new tokens."""
        op, index = value.owner, axis.index
        if isinstance(op, nn.Slice) and index in (ranges := op.ranges() or {}):
            start, _, step = ranges[index]
            is_whole = facts(op.x).dims[index] == self.past + self.length
            is_new = start == self.past or (is_whole and start == -self.length)
            others = all(op.keeps_prefix(other) for other in ranges if other != index)
            return (op.x, axis) if is_new and step == 1 and others and not axis.is_merged else None
        if isinstance(op, nn.Gather) and axis == Axis(facts(op.data).axis(op.axis)):
            found = positions(op.index, facts(op.index).dims)
            if found and (found.offset, found.strides) == (self.past, (1,)):
                return op.data, axis
        return None


class StepMasks(DiagonalRanges[Diagonals]):
    def __init__(self, step: TextStep) -> None:
        super().__init__()
        self._step = step

    def window(self, op: nn.Attention) -> int | None:
        """Returns how many keys up to its own a query sees, if it sees just those, with no bias."""
        own = op.left_window_size + 1 if op.left_window_size >= 0 else NO_WINDOW
        if op.mask is None:
            return own if op.is_causal else None
        mask, step = facts(op.mask), self._step
        if len(mask.shape or ()) < 2 or not spans(mask.dims[-1], step.past + step.length):
            return None
        rows = None if mask.dims[-2] == 1 else Axis(mask.rank - 2)
        matrix = Matrix(op.mask, rows, Axis(mask.rank - 1), step.past)

        def within(ahead: Interval) -> Interval:
            return self.bounds(matrix, Diagonals(ahead))

        def hides(ahead: Interval) -> bool:
            return within(ahead).high <= (0 if mask.dtype is BOOL else -MASK_LEVEL)

        def is_cut_short(distance: int) -> bool:
            return within(Interval(-distance, 0)) != (ONE if mask.dtype is BOOL else ZERO)

        if not (op.is_causal or hides(LATER)):
            return None
        seen = bisect_left(range(own), True, key=is_cut_short) if is_cut_short(own - 1) else own
        return seen if seen == own or (seen and hides(Interval(-math.inf, -seen))) else None

    def without_guard(self, query: SSAValue) -> SSAValue:
        """Drops a factor that is 0 only for a query that sees no key, as `--dtype` adds."""
        if isinstance(op := query.owner, nn.Multiply) and facts(op.rhs).shape is not None:
            rows = [
                axis for axis, size in enumerate(facts(op.rhs).dims) if size == self._step.length
            ]
            factor = Matrix(op.rhs, Axis(rows[0]) if rows else None, None, self._step.past)
            is_one = self.bounds(factor, Diagonals(UNBOUNDED)) == ONE
            return op.lhs if is_one and facts(op.lhs).shape == facts(query).shape else query
        return query

    def find(self, matrix: Matrix, at: Diagonals) -> Interval:
        return ONE if matrix.value is self._step.mask else super().find(matrix, at)

    def of_op(self, op: NnOp, matrix: Matrix, at: Diagonals) -> Interval | None:
        step, axes, past = self._step, matrix.plain_axes, matrix.first_query
        if past != 0 and matrix.rows and (whole := step.whole(matrix.value, matrix.rows)):
            return self.bounds(Matrix(*whole, matrix.columns), at)
        if isinstance(op, nn.Concat) and axes and facts(op.result).axis(op.axis) == axes[1]:
            if [facts(x).dims[axes[1]] for x in op.operands] != [past, step.length]:
                return None
            earlier, new = op.operands
            found = self.bounds(replace(matrix, value=new, first_query=0), at)
            return found if at.ahead.low >= 0 else hull(found, self.anywhere(earlier))
        rank = facts(matrix.value).rank
        if isinstance(op, nn.Trilu) and op.upper and axes == (rank - 2, rank - 1):
            # A past only moves a later key further above the triangle's own diagonal.
            k = 0 if op.k is None else facts(op.k).item
            if k is not None and at.ahead.low >= k:
                return self.bounds(replace(matrix, value=op.x), at)
        if isinstance(op, nn.ReduceMax | nn.ReduceMin):
            return self._over_keys(op, matrix)
        return super().of_op(op, matrix, at)

    def _over_keys(self, op: nn.Reduction, matrix: Matrix) -> Interval | None:
        """The query's own key is sure to be among those of its row."""
        last, operands = facts(op.x).rank - 1, matrix.operands(op)
        if not operands or operands[0].columns or tuple(op.reduced_axes() or ()) != (last,):
            return None
        if not spans(facts(op.x).dims[-1], self._step.past + self._step.length):
            return None
        x = replace(operands[0], columns=Axis(last))
        own, every = (self.bounds(x, Diagonals(ahead)) for ahead in (SAME, UNBOUNDED))
        is_max = isinstance(op, nn.ReduceMax)
        return Interval(own.low, every.high) if is_max else Interval(every.low, own.high)

    def of_elementwise(self, op: NnOp, operands: list[Matrix], at: Diagonals) -> Interval | None:
        given = [self.bounds(each, at) for each in operands]
        # An open range may hide NaN. What a selection leaves out does not count.
        is_closed = all(each.is_point or each.magnitude < math.inf for each in given)
        return elementwise_range(op, given) if is_closed or isinstance(op, nn.Where) else None
