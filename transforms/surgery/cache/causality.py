"""Shows that what a model computes for a position stays the same as the text grows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.analysis.axes import Axis, operand_axes
from planish.analysis.constants import array, is_constant
from planish.analysis.diagonals import EARLIER, LATER, SAME, Matrix
from planish.analysis.masks import SCORE_LIMIT
from planish.analysis.ranges import bounds
from planish.analysis.visibility import Pair, Token, Visibility
from planish.dialects import names, nn
from planish.dialects.dtypes import BOOL
from planish.dialects.inference import facts
from planish.dialects.interfaces import ZERO
from planish.dialects.op import NnOp
from planish.support.errors import PlanishError
from planish.transforms.surgery.cache.padding import PaddingReading
from planish.transforms.surgery.cache.refusals import cannot_follow, mixes_positions, refusal
from planish.transforms.surgery.cache.text import TextFlow
from planish.transforms.toolkit.reshape import reshape_sources

_SIZE_SLOTS = {nn.Reshape: 1, nn.Broadcast: 1, nn.Tile: 1, nn.Range: 1, nn.Split: 1, nn.Slice: 2}
"""The operands that say how long the result is, and nothing of its elements."""

_CLOSED = (nn.Opaque, nn.ControlFlow, nn.ShapeOf, nn.Size)
"""The proof cannot follow these ops. It meets ShapeOf and Size only where a size is not known."""

_Axes = list[Axis | None]


@dataclass(frozen=True)
class _Claim:
    """An element depends on no token after its last place along `axes`, nor on the length."""

    axes: frozenset[Axis] = frozenset()
    keys: Axis | None = None
    """The axis of a softmax that follows. Adding one number all along it would not count."""


class Causality:
    """Proves that no real token depends on a later one. Padding may, where it sees no key."""

    def __init__(self, text: TextFlow, padding: PaddingReading) -> None:
        self._text = text
        self._visibility = Visibility(text.flags, padding.tokens, text.growing_axes)
        self._real = [token for token in padding.tokens if padding.is_real(token)]
        self._padding = [token for token in padding.tokens if not padding.is_real(token)]
        self._is_named = padding.is_named
        self._claims = defaultdict[SSAValue, dict[_Claim, None]](dict)
        self._padding_sees_ahead = False
        self._hides_padding = False
        """Whether a softmax masks the key of padding even for its own query."""
        self._reads_padding: NnOp | None = None

    def show(self, ops: Sequence[Operation], values: Iterable[tuple[SSAValue, Axis]]) -> None:
        """Raises unless each of `values` is causal along its axis."""
        for value, axis in values:
            self._claims[value][_Claim(frozenset([axis]))] = None
        for op in reversed(ops):
            for result in op.results:
                for claim in self._claims.pop(result, ()):
                    self._show(op, result, claim)
        if self._padding_sees_ahead and self._reads_padding:
            raise _not_causal(self._reads_padding, "reads padding that has seen later tokens")
        if not (self._is_named or self._hides_padding):
            raise refusal("a mask is not shown to mark padding")

    def _show(self, op: Operation, result: SSAValue, claim: _Claim) -> None:
        text, contents = self._text, facts(result).contents
        if contents is not None and text.is_known(contents):
            if any(map(text.grows, contents)):
                raise _depends_on_length(op)
            return
        if not isinstance(op, NnOp) or isinstance(op, _CLOSED):
            raise cannot_follow(op)
        if op.is_random:
            raise refusal(f"{names.describe(op)} draws new numbers for the past on each run", op)
        if _is_window_of_a_ramp(op, claim.keys):
            return
        sources = {axis: self._sources(op, result, axis, claim) for axis in claim.axes}
        for index, value in enumerate(op.inputs):
            if value is None or value not in text.on_text or index == _SIZE_SLOTS.get(type(op)):
                continue
            keys = _keys_of(op, index, claim.keys, sources)
            cancels = claim.keys and _only_shifts(op, index, sources[claim.keys])
            if cancels and value not in text.on_contents:
                continue
            if any(map(text.grows, facts(value).contents or ())):
                raise _depends_on_length(op)
            axes = self._axes_of(op, index, value, list(sources.values()))
            self._claims[value][_Claim(axes, keys if keys in axes else None)] = None

    def _axes_of(
        self, op: NnOp, index: int, value: SSAValue, sources: list[_Axes]
    ) -> frozenset[Axis]:
        """Each axis of an operand that grows with the text must be accounted for."""
        text = self._text
        if not text.is_known(facts(value).shape):
            raise cannot_follow(text.first_of_unknown_size(value))
        growing = text.growing_axes(value)
        axes = {axis for each in sources if (axis := each[index]) and axis.index in growing}
        if any(text.grows(axis.outer * axis.inner) for axis in axes):
            raise mixes_positions(op)
        for combined in map(Axis, set(growing) - {axis.index for axis in axes}):
            self._show_combining(op, value, combined, sources)
            axes.add(combined)
        return frozenset(axes)

    def _sources(self, op: NnOp, result: SSAValue, axis: Axis, claim: _Claim) -> _Axes:
        if (found := operand_axes(result, axis)) is not None:
            return found
        nothing: _Axes = [None] * len(op.inputs)
        own = [axis, *nothing[1:]]
        match None if axis.is_merged else op:
            case nn.Range():
                return nothing
            case nn.Trilu():
                return own
            case nn.Accumulation() as sums if not sums.reverse:
                return own
            case nn.Slice() as cut if self._keeps_a_prefix(cut, axis.index):
                return own
            case nn.Concat() as join if not any(map(self._text.growing_axes, join.values[:-1])):
                return [*nothing[1:], axis]
            case nn.Softmax() as softmax if len(claim.axes) == 2:
                (rows,) = claim.axes - {axis}
                scores = Matrix(softmax.x, rows, axis)
                self._require_blind(op, partial(self._visibility.is_hidden, scores), scores=scores)
                return own
        raise mixes_positions(op)

    def _keeps_a_prefix(self, op: nn.Slice, axis: int) -> bool:
        """Whether the slice starts at 0, or only reads ahead in a function of the positions."""
        start, _, step = (op.ranges() or {}).get(axis, (-1, 0, 0))
        if not isinstance(start, int) or not isinstance(step, int) or start < 0 or step < 1:
            return False
        return (start, step) == (0, 1) or op.x not in self._text.on_contents

    def _show_combining(self, op: NnOp, value: SSAValue, keys: Axis, sources: list[_Axes]) -> None:
        """Shows that later tokens do not count along an operand's axis that the result lacks."""
        visibility = self._visibility
        if isinstance(op, nn.Slice) and self._keeps_a_prefix(op, keys.index):
            return
        if isinstance(op, nn.Gather) and value not in self._text.on_contents:
            is_given = not isinstance(reshape_sources(op.index)[-1].owner, Operation)
            if is_given or bounds(op.index).low >= 0:  # position ids do not count from the end
                return
        weighing = 3 if isinstance(op, nn.Attention) else 0
        rows = next((each[weighing] for each in sources if each[0]), None)
        if isinstance(op, nn.Attention):
            if op.mask is None or not facts(op.mask).rank:
                raise _not_causal(op)
            mask = Matrix(op.mask, rows, Axis(facts(op.mask).rank - 1))
            self._require_blind(op, partial(self._is_masked, mask), scores=mask, reads=True)
        elif rows and isinstance(op, nn.BatchedProduct):
            inner = op.permutations(facts(op.lhs).rank, facts(op.rhs).rank)[0][-1]
            weights = Matrix(op.lhs, rows, Axis(inner))
            self._require_blind(
                op, lambda pair: visibility.bounds(weights, pair) == ZERO, reads=True
            )
        elif rows and isinstance(op, nn.ReduceSum | nn.ReduceMax | nn.ReduceMin):
            self._require_blind(
                op, lambda pair: self._is_neutral(op, Matrix(value, rows, keys), pair)
            )
        else:
            raise mixes_positions(op)

    def _is_masked(self, mask: Matrix, pair: Pair) -> bool:
        if facts(mask.value).dtype is BOOL:
            return self._visibility.bounds(mask, pair) == ZERO
        return self._visibility.is_hidden(mask, pair)

    def _is_neutral(self, op: NnOp, x: Matrix, pair: Pair) -> bool:
        if isinstance(op, nn.ReduceMax) and self._visibility.is_hidden(x, pair):
            return True
        same = Pair(SAME, pair.query, pair.query)
        later, own = (self._visibility.bounds(x, p) for p in (pair, same))
        if isinstance(op, nn.ReduceSum):
            return later == ZERO
        return later.high <= own.low if isinstance(op, nn.ReduceMax) else later.low >= own.high

    def _require_blind(
        self,
        op: NnOp,
        ignores: Callable[[Pair], bool],
        *,
        scores: Matrix | None = None,
        reads: bool = False,
    ) -> None:
        """A query that is padding may see ahead, as long as no token sees that query's results."""

        def sees_ahead(query: Token) -> bool:
            return not all(map(ignores, self._visibility.pairs(LATER, query)))

        if any(map(sees_ahead, self._real)):
            raise _not_causal(op)
        self._padding_sees_ahead |= any(map(sees_ahead, self._padding))
        if scores is not None and not self._is_named:
            hides = partial(self._visibility.hides_from_itself, scores, other=self._real[0])
            if not all(map(hides, self._padding)):
                raise _not_causal(op)
            self._hides_padding = True
        earlier = (Pair(EARLIER, query, key) for query in self._real for key in self._padding)
        if reads and not all(map(ignores, earlier)):
            self._reads_padding = op


def _keys_of(op: NnOp, index: int, keys: Axis | None, sources: dict[Axis, _Axes]) -> Axis | None:
    """Returns the operand's axis along which adding one number does the same to the result."""
    if isinstance(op, nn.Softmax):
        own = Axis(facts(op.x).axis(op.axis))
        return own if own in sources else None
    if isinstance(op, nn.Attention) and index == 3 and op.mask:
        mask = facts(op.mask)
        return Axis(mask.rank - 1) if mask.dtype.is_float and mask.rank else None
    if keys is None or keys not in sources:
        return None
    others = [i for i in range(len(op.operands)) if i != index]
    if isinstance(op, nn.Multiply | nn.Divide):
        is_linear = sources[keys][others[0]] is None and (op.commutative or index == 0)
    elif isinstance(op, nn.Where):
        is_linear = index > 0 and (facts(op.operands[others[1]]).item or 0) < -SCORE_LIMIT
    else:
        is_move = isinstance(op, nn.Reshaping | nn.Broadcast | nn.Transpose)
        is_sum = isinstance(op, nn.Add | nn.Subtract)
        is_linear = is_move or is_sum or (isinstance(op, nn.Cast) and op.to.is_float)
    return sources[keys][index] if is_linear else None


def _only_shifts(op: NnOp, index: int, keys: _Axes) -> bool:
    """Whether the operand adds the same to every key."""
    is_sum = isinstance(op, nn.Add | nn.Subtract) and keys[index] is None
    return is_sum or (isinstance(op, nn.Range) and index == 0)


def _is_window_of_a_ramp(op: NnOp, keys: Axis | None) -> bool:
    """Whether moving the slice adds one number to all keys, as in a table of ALiBi's biases."""
    if not isinstance(op, nn.Slice) or keys is None or keys.is_merged or not is_constant(op.x):
        return False
    ranges, table = op.ranges(), array(op.x).astype(float)
    if not ranges or any(axis != keys.index and table.shape[axis] > 1 for axis in ranges):
        return False
    bends = np.diff(table, 2, keys.index)
    is_whole_steps = all(step == 1 for _, _, step in ranges.values())
    return is_whole_steps and bool((np.abs(bends) <= 1e-6 * np.abs(table).max(initial=0)).all())


def _not_causal(op: Operation, how: str = "is not shown to hide the later tokens") -> PlanishError:
    return refusal(f"the model is not causal: {names.describe(op)} {how}", op)


def _depends_on_length(op: Operation) -> PlanishError:
    cause = "computes with the length of the text, so each new token would change the past"
    return refusal(f"{names.describe(op)} {cause}", op)
