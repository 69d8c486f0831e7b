"""Bounds a mask, scores or attention weights, for a key before, at or after its query."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeAlias

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.axes import Axis, operand_axes
from planish.analysis.constants import array, is_constant
from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.rules.fusion.attention.positions import positions
from planish.transforms.surgery.cache import intervals
from planish.transforms.surgery.cache.intervals import ANY, EITHER, ONE, ZERO, Interval, hull
from planish.transforms.surgery.cache.text import Text

EARLIER, SAME, LATER = Interval(-math.inf, -1), ZERO, Interval(1, math.inf)

MODERATE = 1e3
"""Scores, and biases that are no masks, are taken to be smaller than this."""
_HIDING = 5e3
"""A score this far below another gets no weight. Some models mask with -10,000."""
_LARGEST_BIAS = 1e6
"""Of a constant that differs from key to key, as ALiBi's does over a long text."""
_DEPTH = 48

_KEEP_SCORES = (
    nn.Add,
    nn.Subtract,
    nn.Where,
    nn.Cast,
    nn.Maximum,
    nn.Minimum,
    nn.Clip,
    nn.Identity,
)


Token: TypeAlias = tuple[Interval, ...]
"""What each of the text's `flags` holds at one position."""


@dataclass(frozen=True)
class Pair:
    """A query and a key."""

    ahead: Interval
    """The key's position less the query's."""
    query: Token
    key: Token


@dataclass(frozen=True)
class Grid:
    """A value, with its axis of the queries and that of the keys, where it has them."""

    value: SSAValue
    rows: Axis | None
    columns: Axis | None


class Visibility:
    """`tokens` lists all that the masks may hold together."""

    def __init__(self, text: Text, tokens: Sequence[Token]) -> None:
        self._text, self._tokens = text, tokens
        self._cached = cache(self._bounds)

    def pairs(self, ahead: Interval, query: Token) -> list[Pair]:
        return [Pair(ahead, query, key) for key in ([query] if ahead == SAME else self._tokens)]

    def bounds(self, grid: Grid, pair: Pair, *, is_score: bool = False) -> Interval:
        """With `is_score`, each moderate term counts as 0."""
        return self._cached(grid, pair, is_score, _DEPTH)

    def is_hidden(self, scores: Grid, pair: Pair) -> bool:
        """Whether a softmax gives the key no weight, as the query's own key outweighs it."""
        own = self.bounds(scores, Pair(SAME, pair.query, pair.query), is_score=True)
        highest = self.bounds(scores, pair, is_score=True).high
        return highest == -math.inf or own.low - highest >= _HIDING

    def hides_from_itself(self, scores: Grid, token: Token, other: Token) -> bool:
        """Whether the token's score for its own key is masked, where that of `other` is not."""
        own, usual = (self.bounds(scores, Pair(SAME, t, t), is_score=True) for t in (token, other))
        return usual.low - own.high >= _HIDING

    def _bounds(self, grid: Grid, pair: Pair, is_score: bool, depth: int) -> Interval:
        value, op = grid.value, grid.value.owner
        if value in self._text.flags and (grid.rows is None) != (grid.columns is None):
            return (pair.query if grid.rows else pair.key)[self._text.flags.index(value)]
        if is_constant(value):
            return _of_constant(grid, pair, is_score)
        found = intervals.unknown(facts(value).dtype)
        if isinstance(op, NnOp) and depth and facts(value).shape is not None:
            found = self._of_op(op, grid, pair, is_score, depth - 1) or found
        return ZERO if is_score and found == ANY else found

    def _of_op(
        self, op: NnOp, grid: Grid, pair: Pair, is_score: bool, depth: int
    ) -> Interval | None:
        if isinstance(op, nn.Softmax) and grid.columns == Axis(facts(op.x).axis(op.axis)):
            return ZERO if self.is_hidden(replace(grid, value=op.x), pair) else EITHER
        if isinstance(op, nn.Trilu):
            is_kept = _is_in_triangle(op, grid, pair)
            inner = self._cached(replace(grid, value=op.x), pair, False, depth)
            return hull(*[inner] * (is_kept != ZERO), *[ZERO] * (is_kept != ONE))
        if (grids := operand_grids(op, grid)) is None:
            return None
        if isinstance(op, nn.Reduction):
            return self._of_reduction(op, grids[0], pair, is_score, depth)
        if op.moves_data:
            data = grids if isinstance(op, nn.Concat) else grids[:1]
            return hull(*(self._cached(each, pair, is_score, depth) for each in data))
        if not op.elementwise:
            return None
        if isinstance(op, intervals.COMPARISONS) and (gap := _difference(op, grid, grids, pair)):
            return intervals.result_interval(op, [gap, ZERO])
        scores = [
            is_score and isinstance(op, _KEEP_SCORES) and facts(each.value).dtype.is_float
            for each in grids
        ]
        if is_score and isinstance(op, nn.Multiply | nn.Divide):
            factors = [self._cached(each, pair, False, depth) for each in grids]
            if isinstance(op, nn.Multiply) and (large := _unknown_times_large(*factors)):
                return large
            scores = [factors[1].magnitude < MODERATE, factors[0].magnitude < MODERATE]
            scores = [scores[0], False] if isinstance(op, nn.Divide) or scores[0] else scores
        given = zip(grids, scores, strict=True)
        return intervals.result_interval(op, [self._cached(g, pair, s, depth) for g, s in given])

    def _of_reduction(
        self, op: nn.Reduction, x: Grid, pair: Pair, is_score: bool, depth: int
    ) -> Interval | None:
        """Over all keys, of which the query's own is sure to be there."""
        reduced = op.reduced_axes() or ()
        if x.columns or len(reduced) != 1 or reduced[0] not in self._text.growing_axes(x.value):
            return None
        x = replace(x, columns=Axis(reduced[0]))
        every = (p for ahead in (SAME, EARLIER, LATER) for p in self.pairs(ahead, pair.query))
        own, *others = (self._cached(x, each, is_score, depth) for each in every)
        low, high = hull(own, *others)
        if isinstance(op, nn.ReduceSum) and low >= 0:
            return Interval(own.low, math.inf if high else 0)
        if isinstance(op, nn.ReduceMax):
            return Interval(own.low, high)
        return Interval(low, own.high) if isinstance(op, nn.ReduceMin) else None


def _unknown_times_large(a: Interval, b: Interval) -> Interval | None:
    """A moderate score is moderate no longer once a large number multiplies it."""
    for unknown, factor in (a, b), (b, a):
        if unknown == ANY and MODERATE <= factor.magnitude < math.inf:
            return Interval(-MODERATE * factor.magnitude, MODERATE * factor.magnitude)
    return None


def operand_grids(op: NnOp, grid: Grid) -> list[Grid] | None:
    """For each operand. None if the op moves a query or a key."""
    rows, columns = (_sources(op, grid.value, axis) for axis in (grid.rows, grid.columns))
    if rows is None or columns is None:
        return None
    return [Grid(v, *axes) for v, *axes in zip(op.inputs, rows, columns, strict=True) if v]


def _sources(op: NnOp, result: SSAValue, axis: Axis | None) -> list[Axis | None] | None:
    nothing: list[Axis | None] = [None] * len(op.inputs)
    if axis is None:
        return nothing
    if isinstance(op, nn.Slice) and not axis.is_merged:
        start, _, step = (op.ranges() or {}).get(axis.index, (None, None, None))
        if (start, step) == (0, 1):
            return [axis, *nothing[1:]]
    return operand_axes(result, axis)


def _plain_axes(grid: Grid) -> tuple[int, int] | None:
    if grid.rows and grid.columns and not grid.rows.is_merged and not grid.columns.is_merged:
        return grid.rows.index, grid.columns.index
    return None


def _of_constant(grid: Grid, pair: Pair, is_score: bool) -> Interval:
    data = array(grid.value)
    if axes := _plain_axes(grid):
        data = np.moveaxis(data, axes, (-2, -1))
        up_to, before = (np.tri(data.shape[-2], data.shape[-1], k, np.bool_) for k in (0, -1))
        data = data[..., {EARLIER: before, SAME: up_to & ~before, LATER: ~up_to}[pair.ahead]]
    if not data.size or data.dtype.kind in "OSUc":
        return ANY
    found = Interval(float(data.min()), float(data.max()))
    is_bias = not found.is_point and found.magnitude < (MODERATE if axes else _LARGEST_BIAS)
    return ANY if math.isnan(found.low) else ZERO if is_score and is_bias else found


def _is_in_triangle(op: nn.Trilu, grid: Grid, pair: Pair) -> Interval:
    rank, k, axes = facts(op.x).rank, 0 if op.k is None else facts(op.k).item, _plain_axes(grid)
    if k is None or axes is None or sorted(axes) != [rank - 2, rank - 1]:
        return EITHER
    above = pair.ahead if axes[0] < axes[1] else Interval(-pair.ahead.high, -pair.ahead.low)
    inside = [side >= k if op.upper else side <= k for side in above]
    return Interval(min(inside), max(inside))


def _difference(op: NnOp, grid: Grid, operands: list[Grid], pair: Pair) -> Interval | None:
    """Of the two sides of a comparison, where it depends on the distance of key and query alone."""
    if (axes := _plain_axes(grid)) is None:
        return None
    shape = facts(op.result).dims
    if source := _mirrored(*operands):
        if pair.ahead == SAME:
            return ZERO
        if _counts_up(source):
            return pair.ahead if source.columns else Interval(-pair.ahead.high, -pair.ahead.low)
    lhs, rhs = (positions(each.value, shape) for each in operands)
    if lhs is None or rhs is None:
        return None
    gap = lhs.plus(rhs, -1)
    by_row, by_column = (gap.strides[axis] for axis in axes)
    if any(stride for axis, stride in enumerate(gap.strides) if axis not in axes):
        return None
    if not (isinstance(by_column, int) and isinstance(gap.offset, int)) or by_row != -by_column:
        return None
    ends = [gap.offset + (by_column and by_column * side) for side in pair.ahead]
    return Interval(min(ends), max(ends))


def _mirrored(a: Grid, b: Grid) -> Grid | None:
    """The source of `a`, if both are that one value, laid along the queries and along the keys."""
    leading = {facts(each.value).dims[:-2] for each in (a, b)}
    a, b = map(_before_reshapes, (a, b))
    is_swapped = (a.rows, a.columns) == (b.columns, b.rows) and None in (a.rows, a.columns)
    return a if a.value is b.value and is_swapped and len(leading) == 1 else None


def _counts_up(grid: Grid) -> bool:
    """Whether it is a running sum of ones, as positions are where a model gets no mask."""
    op, axis = grid.value.owner, grid.rows or grid.columns
    while isinstance(op, nn.Cast | nn.Add | nn.Subtract) and facts(op.result).dtype.bits >= 32:
        if not all(float(facts(v).item or math.nan).is_integer() for v in op.operands[1:]):
            return False
        op = op.operands[0].owner
    if not isinstance(op, nn.CumSum) or op.reverse or not isinstance(op.x.owner, nn.Broadcast):
        return False
    along, shape = facts(op.axis).item, facts(op.x).dims
    is_along = along is not None and axis == Axis(along % len(shape))
    return is_along and shape == facts(grid.value).dims and facts(op.x.owner.x).item == 1


def _before_reshapes(grid: Grid) -> Grid:
    while isinstance(op := grid.value.owner, nn.Reshaping) and (found := operand_grids(op, grid)):
        grid = found[0]
    return grid
