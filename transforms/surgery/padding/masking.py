"""Bounds a mask, scores or attention weights, for a key that is real or padding."""

from dataclasses import dataclass, replace

from xdsl.ir import SSAValue

from planish.analysis.axes import Axis
from planish.analysis.diagonals import EARLIER, LATER, SAME, Matrix
from planish.analysis.masks import lowest
from planish.analysis.visibility import Pair, Token, Visibility
from planish.dialects import nn
from planish.dialects.dtypes import BOOL, F32
from planish.dialects.inference import facts
from planish.dialects.interfaces import ONE, ZERO, ZERO_TO_ONE, Interval, hull
from planish.dialects.op import NnOp
from planish.transforms.surgery.padding.flow import TokenAxes, TokenFlow, batch_axes


@dataclass(frozen=True, kw_only=True)
class TextMatrix(Matrix):
    """The queries and keys of one text. Without `rows`, it stands for any query."""

    batch: Axis | None = None
    has_real_token: bool = True
    """False if the text may be all padding."""

    def operands(self, op: NnOp) -> list[Matrix] | None:
        if (found := super().operands(op)) is None:
            return None
        pairs = zip(op.inputs, batch_axes(self.value, self.batch), strict=True)
        batches = (batch for value, batch in pairs if value)
        return [replace(self, **vars(each), batch=next(batches)) for each in found]


class PaddingVisibility(Visibility):
    """Shows what a real query makes of padding, under the assumptions of `Visibility`."""

    def __init__(self, flow: TokenFlow) -> None:
        self._real: Token = (ONE,) if flow.flag.real else (ZERO,)
        self._padding: Token = (ZERO,) if flow.flag.real else (ONE,)

        def text_axes(x: SSAValue) -> list[int]:
            return [axis for axis, size in enumerate(facts(x).shape or ()) if size == flow.length]

        super().__init__([], [self._real, self._padding], text_axes)
        self._flag = flow.flag.value
        self._axes = flow.tokens_at(0, facts(self._flag).rank - 1)
        floats = (port for port in flow.inputs if facts(port.value).dtype.is_float)
        self._other_masks = {port.value for port in floats if "mask" in port.name.lower()}
        self.assumes_a_real_token = False
        """Whether padding was taken to be outweighed, in a text that may have nothing else."""

    def at_padding(self, matrix: Matrix, *, is_score: bool = False) -> Interval:
        pairs = (Pair(side, self._real, self._padding, is_score) for side in (EARLIER, LATER))
        return hull(*(self.bounds(matrix, pair) for pair in pairs))

    def at_real_keys(self, matrix: Matrix, *sides: Interval) -> Interval:
        return hull(*(self.bounds(matrix, Pair(side, self._real, self._real)) for side in sides))

    def hides_padding(self, scores: Matrix) -> bool:
        return all(self.hides(scores, side, self._padding) for side in (EARLIER, LATER))

    def hides_later_keys(self, scores: Matrix) -> bool:
        return self.hides(scores, LATER, self._real)

    def hides(self, scores: Matrix, side: Interval, key: Token) -> bool:
        pair = Pair(side, self._real, key)
        if facts(scores.value).dtype is BOOL:
            return self.bounds(scores, pair) == ZERO
        return self.is_hidden(scores, pair)

    def is_hidden(self, scores: Matrix, pair: Pair) -> bool:
        found = super().is_hidden(scores, pair)
        has_real_token = isinstance(scores, TextMatrix) and scores.has_real_token
        self.assumes_a_real_token |= found and not has_real_token
        return found

    def find(self, matrix: Matrix, at: Pair) -> Interval:
        if matrix.value is self._flag:
            if not isinstance(matrix, TextMatrix):  # an op on the way has moved the tokens
                return ZERO_TO_ONE
            for axis, token in (matrix.rows, at.query), (matrix.columns, at.key):
                if axis and TokenAxes(matrix.batch, axis) == self._axes:
                    return token[0]
            return ZERO_TO_ONE
        if matrix.value in self._other_masks:  # it may hide the real keys as well
            return Interval(lowest(F32), -lowest(F32))
        return super().find(matrix, at)

    def of_op(self, op: NnOp, matrix: Matrix, at: Pair) -> Interval | None:
        """Also knows a query's distance from its own key, which a sliding window tests."""
        operands = isinstance(op, nn.Subtract) and at.ahead == SAME and matrix.operands(op)
        gap = operands and self.difference(matrix, operands, SAME)
        return gap or super().of_op(op, matrix, at)
