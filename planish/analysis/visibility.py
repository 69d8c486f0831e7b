"""Bounds a mask, scores or attention weights, for a key before, at or after its query.

It adds to the analysis of diagonals what attention's authors assume: scores are moderate, no float
is NaN, and no count wraps around.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from xdsl.ir import SSAValue

from planish.analysis.axes import Axis
from planish.analysis.constants import is_constant
from planish.analysis.diagonals import (
    EARLIER,
    LATER,
    SAME,
    DiagonalRanges,
    Diagonals,
    Matrix,
    elementwise_range,
)
from planish.analysis.masks import HIDING_GAP, SCORE_LIMIT
from planish.analysis.positions import is_running_count
from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.interfaces import UNBOUNDED, ZERO, ZERO_TO_ONE, Interval, hull
from planish.dialects.op import NnOp

_LARGEST_BIAS = 1e6
"""A constant that differs from key to key may reach this, as ALiBi's does over a long text."""

_KEEP_SCORES = (nn.Add, nn.Subtract, nn.Where, nn.Cast, nn.Maximum, nn.Minimum, nn.Clip)
"""The ops for which a moderate term of an operand is a moderate term of the result."""
_KEEP_MASKS = (*_KEEP_SCORES, nn.Multiply, nn.Divide, nn.Negate)
"""The ops whose infinite bound may come from a mask. Any other op's is taken for a score."""

Token: TypeAlias = tuple[Interval, ...]
"""What each of the flags holds at one position."""


@dataclass(frozen=True)
class Pair(Diagonals):
    """A query and a key, each with what the masks hold for its token."""

    query: Token
    key: Token
    is_score: bool = False
    """Whether each moderate term counts as 0."""


class Visibility(DiagonalRanges[Pair]):
    """Shows which keys a query sees.

    `flags` are masks with an element for each token, and `tokens` all that they may hold together.
    `text_axes` gives the axes of a value that run along the text.
    """

    def __init__(
        self,
        flags: Sequence[SSAValue],
        tokens: Sequence[Token],
        text_axes: Callable[[SSAValue], Sequence[int]],
    ) -> None:
        super().__init__()
        self._flags, self._tokens, self._text_axes = flags, tokens, text_axes

    def pairs(self, ahead: Interval, query: Token) -> list[Pair]:
        return [Pair(ahead, query, key) for key in ([query] if ahead == SAME else self._tokens)]

    def is_hidden(self, scores: Matrix, pair: Pair) -> bool:
        """Whether a softmax gives the key no weight, as the query's own key outweighs it."""
        own = self._own_score(scores, pair.query)
        highest = self.bounds(scores, replace(pair, is_score=True)).high
        return highest == -math.inf or own.low - highest >= HIDING_GAP

    def hides_from_itself(self, scores: Matrix, token: Token, other: Token) -> bool:
        """Whether the token's score for its own key is masked, where that of `other` is not."""
        own, usual = self._own_score(scores, token), self._own_score(scores, other)
        return usual.low - own.high >= HIDING_GAP

    def _own_score(self, scores: Matrix, token: Token) -> Interval:
        return self.bounds(scores, Pair(SAME, token, token, is_score=True))

    def find(self, matrix: Matrix, at: Pair) -> Interval:
        flags = self._flags
        if matrix.value in flags and (matrix.rows is None) != (matrix.columns is None):
            return (at.query if matrix.rows else at.key)[flags.index(matrix.value)]
        found = super().find(matrix, at)
        if not at.is_score:
            return found
        if is_constant(matrix.value):
            limit = SCORE_LIMIT if matrix.plain_axes else _LARGEST_BIAS
            return ZERO if not found.is_point and found.magnitude < limit else found
        return ZERO if found == UNBOUNDED else found

    def of_op(self, op: NnOp, matrix: Matrix, at: Pair) -> Interval | None:
        if isinstance(op, nn.Softmax) and matrix.columns == Axis(facts(op.x).axis(op.axis)):
            return ZERO if self.is_hidden(replace(matrix, value=op.x), at) else ZERO_TO_ONE
        if isinstance(op, nn.Reduction):
            operands = matrix.operands(op)
            return self._of_reduction(op, operands[0], at) if operands else None
        if isinstance(op, nn.Trilu):
            at = replace(at, is_score=False)
        return super().of_op(op, matrix, at)

    def of_elementwise(self, op: NnOp, operands: list[Matrix], at: Pair) -> Interval | None:
        plain = replace(at, is_score=False)
        if at.is_score and isinstance(op, nn.Multiply | nn.Divide):
            lhs, rhs = (self.bounds(each, plain) for each in operands)
            if isinstance(op, nn.Multiply) and (large := _unknown_times_large(lhs, rhs)):
                return large
            if rhs.magnitude < SCORE_LIMIT:
                lhs = self.bounds(operands[0], at)
            elif lhs.magnitude < SCORE_LIMIT and isinstance(op, nn.Multiply):
                rhs = self.bounds(operands[1], at)
            return elementwise_range(op, [lhs, rhs])
        given = []
        for each in operands:
            keeps_scores = isinstance(op, _KEEP_SCORES) and facts(each.value).dtype.is_float
            given.append(self.bounds(each, at if keeps_scores else plain))
        found = elementwise_range(op, given)
        is_open = found and not found.is_point and found.magnitude == math.inf
        return None if is_open and not isinstance(op, _KEEP_MASKS) else found

    def difference(
        self, matrix: Matrix, operands: list[Matrix], ahead: Interval
    ) -> Interval | None:
        if matrix.plain_axes and (source := _mirrored(*operands)):
            if ahead == SAME:
                return ZERO
            if is_running_count(source.value, source.rows or source.columns):
                return ahead if source.columns else -ahead
        return super().difference(matrix, operands, ahead)

    def _of_reduction(self, op: nn.Reduction, x: Matrix, at: Pair) -> Interval | None:
        """Bounds a reduction over all keys, of which the query's own is sure to be there."""
        reduced = op.reduced_axes() or ()
        if x.columns or len(reduced) != 1 or reduced[0] not in self._text_axes(x.value):
            return None
        x = replace(x, columns=Axis(reduced[0]))
        every = (p for ahead in (SAME, EARLIER, LATER) for p in self.pairs(ahead, at.query))
        own, *others = (self.bounds(x, replace(each, is_score=at.is_score)) for each in every)
        low, high = hull(own, *others)
        if isinstance(op, nn.ReduceSum) and low >= 0:
            return Interval(own.low, math.inf if high else 0)
        if isinstance(op, nn.ReduceMax):
            return Interval(own.low, high)
        return Interval(low, own.high) if isinstance(op, nn.ReduceMin) else None


def _unknown_times_large(a: Interval, b: Interval) -> Interval | None:
    """A moderate score is moderate no longer once a large number multiplies it."""
    for unknown, factor in (a, b), (b, a):
        if unknown == UNBOUNDED and SCORE_LIMIT <= factor.magnitude < math.inf:
            return Interval(-SCORE_LIMIT * factor.magnitude, SCORE_LIMIT * factor.magnitude)
    return None


def _mirrored(a: Matrix, b: Matrix) -> Matrix | None:
    """Returns the source of `a`, if both are that value, laid along the queries and the keys."""
    leading = {facts(each.value).dims[:-2] for each in (a, b)}
    a, b = map(_before_reshapes, (a, b))
    is_swapped = (a.rows, a.columns) == (b.columns, b.rows) and None in (a.rows, a.columns)
    return a if a.value is b.value and is_swapped and len(leading) == 1 else None


def _before_reshapes(matrix: Matrix) -> Matrix:
    while isinstance(op := matrix.value.owner, nn.Reshaping) and (found := matrix.operands(op)):
        matrix = found[0]
    return matrix
