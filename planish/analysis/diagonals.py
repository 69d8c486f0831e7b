"""Bounds a matrix of queries by keys on one side of its diagonal, or on the diagonal itself."""

import math
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.axes import Axis, operand_axes
from planish.analysis.constants import array, is_constant
from planish.analysis.memo import Memo
from planish.analysis.positions import positions
from planish.analysis.ranges import declared_range, held_in, range_of_data
from planish.dialects import nn
from planish.dialects.dims import Dim
from planish.dialects.dtypes import BOOL, Array
from planish.dialects.inference import facts
from planish.dialects.interfaces import (
    UNBOUNDED,
    ZERO,
    ZERO_TO_ONE,
    Interval,
    Ranges,
    corners,
    hull,
    times,
)
from planish.dialects.op import NnOp

EARLIER, SAME, LATER = Interval(-math.inf, -1), ZERO, Interval(1, math.inf)
NOT_LATER = hull(EARLIER, SAME)

COMPARISONS = (nn.Less, nn.LessEqual, nn.Greater, nn.GreaterEqual, nn.Equality)


@dataclass(frozen=True)
class Matrix:
    """A value, with its axis of the queries and that of the keys, where it has them."""

    value: SSAValue
    rows: Axis | None
    columns: Axis | None
    first_query: Dim = 0
    """The position among the keys of the first row's query: the length of the past."""

    @property
    def plain_axes(self) -> tuple[int, int] | None:
        """The axes of the queries and the keys, if it has both and neither is merged."""
        if self.rows and self.columns and not self.rows.is_merged and not self.columns.is_merged:
            return self.rows.index, self.columns.index
        return None

    def operands(self, op: NnOp) -> list["Matrix"] | None:
        """Returns a matrix for each operand of its op, or None if the op moves a query or a key."""
        rows, columns = (_sources(op, self.value, axis) for axis in (self.rows, self.columns))
        if rows is None or columns is None:
            return None
        each = zip(op.inputs, rows, columns, strict=True)
        return [Matrix(v, row, column, self.first_query) for v, row, column in each if v]


@dataclass(frozen=True)
class Diagonals:
    """The elements of a matrix for which the key's position less the query's lies in `ahead`."""

    ahead: Interval


Elements = TypeVar("Elements", bound=Diagonals)


class DiagonalRanges(Generic[Elements]):
    """Assumes nothing. A subclass adds assumptions, and may tell more kinds of element apart."""

    def __init__(self) -> None:
        self._memo = Memo[tuple[Matrix, Elements], Interval](lambda asked: self.find(*asked))

    def bounds(self, matrix: Matrix, at: Elements) -> Interval:
        return self._memo((matrix, at))

    def anywhere(self: "DiagonalRanges[Diagonals]", value: SSAValue) -> Interval:
        """Bounds all elements."""
        return self.bounds(Matrix(value, None, None), Diagonals(UNBOUNDED))

    def find(self, matrix: Matrix, at: Elements) -> Interval:
        tensor, op = facts(matrix.value), matrix.value.owner
        if is_constant(matrix.value):
            return _of_constant(matrix, at.ahead)
        found = None
        if isinstance(op, NnOp) and not op.is_random and tensor.shape is not None:
            found = self.of_op(op, matrix, at)
        return found or (ZERO_TO_ONE if tensor.dtype is BOOL else UNBOUNDED)

    def of_op(self, op: NnOp, matrix: Matrix, at: Elements) -> Interval | None:
        if isinstance(op, nn.Trilu):
            is_kept = _is_in_triangle(op, matrix, at.ahead)
            if is_kept == ZERO:
                return ZERO
            inner = self.bounds(replace(matrix, value=op.x), at)
            return inner if is_kept.is_point else hull(inner, ZERO)
        if isinstance(op, nn.Slice) and (whole := _with_past_rows(op, matrix)):
            return self.bounds(whole, at)
        if (operands := matrix.operands(op)) is None:
            return self._of_uniform_sources(op, at)
        if op.moves_data:
            data = operands if isinstance(op, nn.Concat) else operands[:1]
            return hull(*(self.bounds(each, at) for each in data))
        if not op.elementwise or matrix.value is not op.result:
            return self._of_uniform_sources(op, at)
        if isinstance(op, COMPARISONS) and (gap := self.difference(matrix, operands, at.ahead)):
            return claim_on(op, [gap, ZERO])
        if isinstance(op, COMPARISONS) and (truth := _decided_everywhere(op)):
            return truth
        return self.of_elementwise(op, operands, at)

    def _of_uniform_sources(self, op: NnOp, at: Elements) -> Interval | None:
        """However an op moves its elements, they stay the same if they are all one number."""
        found = {
            self.bounds(Matrix(x, None, None), at) if isinstance(x, SSAValue) else Interval(x, x)
            for x in op.element_sources() or ()
        }
        return only if len(found) == 1 and (only := found.pop()).is_point else None

    def of_elementwise(self, op: NnOp, operands: list[Matrix], at: Elements) -> Interval | None:
        """Only single numbers and truths are followed: a wider range may hide NaN, or wrap."""
        given = [self.bounds(each, at) for each in operands]
        pairs = zip(op.operands, given, strict=True)
        is_exact = all(each.is_point or facts(value).dtype is BOOL for value, each in pairs)
        return elementwise_range(op, given) if is_exact else None

    def difference(
        self, matrix: Matrix, operands: list[Matrix], ahead: Interval
    ) -> Interval | None:
        """Bounds `lhs - rhs` of a comparison, if it depends on `ahead` alone."""
        return position_gap(matrix, operands, ahead, matrix.first_query)


def position_gap(
    matrix: Matrix, operands: list[Matrix], ahead: Interval, first_query: Dim = 0
) -> Interval | None:
    """Bounds `lhs - rhs` of two tensors of positions, whose first row is that of `first_query`."""
    lhs, rhs = (positions(each.value, facts(matrix.value).dims) for each in operands)
    if (axes := matrix.plain_axes) is None or lhs is None or rhs is None:
        return None
    gap = lhs.plus(rhs, -1)
    by_row, by_column = gap.strides[axes[0]], gap.strides[axes[1]]
    if any(stride for axis, stride in enumerate(gap.strides) if axis not in axes):
        return None
    offset = gap.offset + by_column * first_query
    if not (isinstance(by_column, int) and isinstance(offset, int)) or by_row != -by_column:
        return None
    return corners(lambda distance: offset + times(by_column, distance), ahead)


def _decided_everywhere(op: NnOp) -> Interval | None:
    """Returns the truth of a comparison of positions that is the same for all of them."""
    shape = facts(op.result).dims
    lhs, rhs = (positions(operand, shape) for operand in op.operands)
    truth = claim_on(op, [lhs.plus(rhs, -1).bounds(shape), ZERO]) if lhs and rhs else None
    return truth if truth and truth.is_point else None


def _with_past_rows(op: nn.Slice, matrix: Matrix) -> Matrix | None:
    """Returns the operand, if the slice cuts off the rows of the past, and moves nothing else."""
    if matrix.first_query == 0 or not matrix.rows or matrix.rows.is_merged:
        return None
    starts = {axis: (start, step) for axis, (start, _, step) in (op.ranges() or {}).items()}
    is_of_past = starts.pop(matrix.rows.index, None) == (matrix.first_query, 1)
    is_whole = matrix.plain_axes is not None or matrix.columns is None
    if not (is_of_past and is_whole) or set(starts.values()) - {(0, 1)}:
        return None
    return replace(matrix, value=op.x, first_query=0)


def claim_on(op: NnOp, operands: list[Interval]) -> Interval:
    """Returns what an op with one result claims, given a range for each of its operands."""
    given: dict[SSAValue, Interval] = dict(zip(op.operands, operands, strict=True))
    return declared_range(op.result, Ranges(lambda value: given.get(value, UNBOUNDED)))


def elementwise_range(op: NnOp, operands: list[Interval]) -> Interval | None:
    """Returns the range of the result. An infinite bound of an integer is taken not to wrap."""
    dtype = facts(op.result).dtype
    if all(each.is_point for each in operands):
        pairs = zip(op.operands, operands, strict=True)
        points: dict[SSAValue | None, Array] = {
            v: np.array(each.low, facts(v).dtype.numpy) for v, each in pairs
        }
        try:
            return range_of_data(np.asarray(op.evaluate(*map(points.get, op.inputs))[0]))
        except ValueError:  # an integer is divided by zero
            return None
    found = claim_on(op, operands)
    if dtype.is_integer and found.magnitude == math.inf and not isinstance(op, nn.Cast):
        return found
    if dtype.is_integer and not found.is_within(dtype.extremes):
        return None
    return held_in(dtype, found)


def _sources(op: NnOp, result: SSAValue, axis: Axis | None) -> list[Axis | None] | None:
    nothing: list[Axis | None] = [None] * len(op.inputs)
    if axis is None:
        return nothing
    if isinstance(op, nn.Slice) and not axis.is_merged and op.keeps_prefix(axis.index):
        return [axis, *nothing[1:]]
    return operand_axes(result, axis)


def _of_constant(matrix: Matrix, ahead: Interval) -> Interval:
    data = array(matrix.value)
    if (axes := matrix.plain_axes) and isinstance(past := matrix.first_query, int):
        data = np.moveaxis(data, axes, (-2, -1))
        rows, columns = data.shape[-2:]
        first, last = int(max(ahead.low + past, -rows)), int(min(ahead.high + past, columns))
        band = np.tri(rows, columns, last, np.bool_) & ~np.tri(rows, columns, first - 1, np.bool_)
        data = data[np.broadcast_to(band, data.shape)]
    return range_of_data(data) if data.size else UNBOUNDED


def _is_in_triangle(op: nn.Trilu, matrix: Matrix, ahead: Interval) -> Interval:
    rank, axes = facts(op.x).rank, matrix.plain_axes
    given = (0,) if op.k is None else facts(op.k).contents
    if not given or axes is None or sorted(axes) != [rank - 2, rank - 1]:
        return ZERO_TO_ONE
    above, sign = (ahead, 1) if axes[0] < axes[1] else (-ahead, -1)
    if not isinstance(k := given[0] - sign * matrix.first_query, int):
        return ZERO_TO_ONE
    return corners(lambda side: side >= k if op.upper else side <= k, above)
