"""Builds the ops that take the kept tokens out of a batch, as one long text, and put them back."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.axes import Axis
from planish.dialects import dims, inference, nn
from planish.dialects.dims import Dim, Shape
from planish.dialects.dtypes import BOOL, I64, Array
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import type_of
from planish.dialects.xdsl_internals import set_type
from planish.transforms.surgery.padding.flow import TokenAxes, TokenFlow
from planish.transforms.toolkit.build import Value, cast, length, moved_axis, positions, tensor
from planish.transforms.toolkit.reshape import repeated, reshaped


class Packing:
    """The indices that all layers share. It builds each when it is first needed.

    A text with no real token keeps its first, so that no op meets an empty text. It keeps them
    all with `empty_texts_whole`, as does one whose padding is picked with `picked_texts_whole`.
    """

    def __init__(
        self,
        flow: TokenFlow,
        picks: Mapping[NnOp, TokenAxes],
        *,
        empty_texts_whole: bool,
        picked_texts_whole: bool,
    ) -> None:
        self._flow, self._grid = flow, (flow.batch, flow.length)
        self.attends_to_padding = empty_texts_whole or bool(picks)
        """Whether a text may keep padding whose results count, so that attention needs its mask."""
        is_real = cast(reshaped(flow.flag.value, self._grid), BOOL)
        self._is_real = is_real if flow.flag.real else nn.LogicalNot(is_real)
        self._real = nn.Cast(self._is_real, to=I64)
        counts: Value = nn.ReduceSum(self._real, [1])
        if not self.attends_to_padding:
            counts = nn.Add(counts, positions(self._real, 1))
        is_kept = nn.LogicalOr(self._is_real, nn.Equal(counts, 0))
        if picks:
            is_kept = nn.LogicalOr(is_kept, self._picked(picks, picked_texts_whole))
        self._kept = nn.Cast(is_kept, to=I64)
        found = nn.NonZero(self._flat(is_kept)).result
        self.count = dims.named("kept_tokens")
        while self.count in flow.known_sizes:
            self.count = dims.named(f"{dims.label(self.count)}_")
        set_type(found, type_of(facts(found).with_shape((1, self.count))))
        inference.forget(found)
        self._index = reshaped(found, (self.count,))

    def _flat(self, x: Value) -> SSAValue:
        return reshaped(x, (tensor(x).size,))

    def _picked(self, picks: Mapping[NnOp, TokenAxes], whole_texts: bool) -> Value:
        """Runs each pick on the tokens' numbers, to learn which it takes."""
        marks: Value = self._flat(self._real)
        numbers = reshaped(positions(marks, 0), self._grid)
        for op, tokens in picks.items():
            data, axes = op.operands[0], _indices(tokens)
            laid = nn.Transpose(numbers) if _is_batch_last(tokens) else numbers
            shape = facts(data).dims
            laid = reshaped(laid, [size if i in axes else 1 for i, size in enumerate(shape)])
            if _cut_axis(op) not in axes:
                laid = repeated(laid, shape, laid)
            taken = self._flat(op.with_inputs(laid, *op.inputs[1:]))
            marks = nn.ScatterElements(marks, taken, nn.Add(taken, 1))
        is_added = nn.LogicalXor(nn.Greater(reshaped(marks, self._grid), 0), self._is_real)
        if not whole_texts:
            return is_added
        return nn.Greater(nn.ReduceSum(nn.Cast(is_added, to=I64), [1]), 0)

    @cached_property
    def kept_places(self) -> Value:
        """Each kept token's position in its text."""
        return nn.FloorMod(self._index, nn.Maximum(length(self._real, 1), 1))

    @cached_property
    def spans(self) -> tuple[Value, Value]:
        """Where each text starts and ends among the kept tokens, as [batch, 1]."""
        counts = nn.ReduceSum(self._kept, [1])
        ends = nn.CumSum(counts, 0)
        return nn.Subtract(ends, counts), ends

    @cached_property
    def keeps_padding(self) -> Value:
        """Whether this run has kept any."""
        return nn.Greater(nn.Size(self._index), nn.ReduceSum(self._real, keepdims=False))

    @cached_property
    def texts(self) -> Value:
        return length(self._real, 0)

    @cached_property
    def is_one_text(self) -> Value:
        return nn.Equal(self.texts, 1)

    @cached_property
    def is_one_real_text(self) -> Value:
        return nn.LogicalAnd(self.is_one_text, nn.LogicalNot(self.keeps_padding))

    @cached_property
    def _rows(self) -> Value:
        """How many tokens are kept, up to and with each one of the batch."""
        return nn.Add(nn.CumSum(self._kept, 1), self.spans[0])

    def shape(self, shape: Shape, tokens: TokenAxes) -> Shape:
        """Returns the packed form of a padded shape."""
        sizes = list(shape)
        for axis, new in (tokens.batch, 1), (tokens.position, self.count):
            if axis:
                sizes[axis.index] = sizes[axis.index] // axis.length(shape) * new
        return tuple(sizes)

    def packed(self, x: SSAValue, tokens: TokenAxes) -> SSAValue:
        sizes, batch, position = _apart(facts(x).dims, tokens)
        at = position - (batch < position)
        together = moved_axis(reshaped(x, sizes), batch, at)
        rest = tensor(together).dims
        flat = reshaped(together, (*rest[:at], 1, rest[at] * rest[at + 1], *rest[at + 2 :]))
        kept = nn.Gather(flat, self._index, axis=at + 1)
        return reshaped(kept, self.shape(facts(x).dims, tokens))

    def padded(self, x: SSAValue, tokens: TokenAxes, shape: Shape, *, real: bool) -> SSAValue:
        """Returns `x` in `shape`, with zeros for the tokens that are not kept, or not `real`."""
        rows, batch, at = self._as_rows(x, tokens, shape)
        zeros = np.zeros(facts(rows).with_dim(at, 1).static_shape or (), facts(x).dtype.numpy)
        index = nn.Multiply(self._rows, self._real if real else self._kept)
        spread = nn.Gather(nn.Concat(nn.constant(zeros), rows, axis=at), index, axis=at)
        return reshaped(moved_axis(spread, at, batch), shape)

    def picked(self, op: NnOp, x: SSAValue, tokens: TokenAxes) -> SSAValue | None:
        """Returns the result of a pick of one position in each text, from its packed operand."""
        shape, wanted = facts(op.operands[0]).dims, facts(op.result).dims
        if tokens.is_merged or _cut_axis(op) != tokens.position.index:
            return None
        if isinstance(op, nn.Gather) and facts(op.index).size == 1:
            index: Value = op.with_inputs(self._rows, op.index, axis=1)
        elif isinstance(op, nn.Slice) and wanted[tokens.position.index] == 1:
            index = nn.Slice(self._rows, op.starts, op.ends, [1], *op.inputs[4:])
        else:
            return None
        rows, batch, at = self._as_rows(x, tokens, shape)
        taken = nn.Gather(rows, nn.Subtract(self._flat(index), 1), axis=at)
        return reshaped(moved_axis(taken, at, batch - (batch > at)), wanted)

    def _as_rows(self, x: SSAValue, tokens: TokenAxes, shape: Shape) -> tuple[SSAValue, int, int]:
        """Drops the batch axis. Also returns where it stood, and the axis of the tokens."""
        sizes, batch, position = _apart(shape, tokens)
        rest = [self.count if i == position else n for i, n in enumerate(sizes) if i != batch]
        return reshaped(x, rest), batch, position - (batch < position)

    def zeroed(self, x: SSAValue, tokens: TokenAxes) -> SSAValue:
        """Returns a padded value with zeros at its padding."""
        sizes, batch, position = _apart(facts(x).dims, tokens)
        is_real = nn.Transpose(self._is_real) if batch > position else self._is_real
        laid = reshaped(is_real, [n if i in (batch, position) else 1 for i, n in enumerate(sizes)])
        chosen = nn.Where(laid, reshaped(x, sizes), nn.constant(0, facts(x).dtype))
        return reshaped(chosen, facts(x).dims)


def with_zeros(shape: Shape, axes: Sequence[TokenAxes], x: Array, is_real: Array) -> Array:
    """Does to an array of this `shape` what `Packing.zeroed` builds."""
    for tokens in axes:
        sizes, batch, position = _apart(shape, tokens)
        known = dict(zip(shape, x.shape, strict=True))
        known |= {sizes[batch]: len(is_real), sizes[position]: is_real.shape[1]}
        split = x.reshape([size if isinstance(size, int) else known[size] for size in sizes]).copy()
        np.moveaxis(split, (batch, position), (0, 1))[~is_real] = 0
        x = split.reshape(x.shape)
    return x


def has_fixed_width(shape: Shape, tokens: TokenAxes) -> bool:
    """Whether each token has the same, known number of elements."""
    sizes, *axes = _apart(shape, tokens)
    return all(isinstance(size, int) for i, size in enumerate(sizes) if i not in axes)


def _apart(shape: Shape, tokens: TokenAxes) -> tuple[Shape, int, int]:
    """Returns a shape in which the batch and the positions have axes of their own, and those."""
    axes = [axis for axis in (tokens.batch, tokens.position) if axis]
    if _is_batch_last(tokens):
        axes.reverse()
    sizes: list[Dim] = [] if tokens.batch else [1]
    places: dict[Axis | None, int] = {None: 0}
    for index, size in enumerate(shape):
        done: Dim = 1
        own = [axis for axis in axes if axis.index == index]
        for axis in own:
            sizes += [axis.outer // done] * (axis.outer != done)
            places[axis], done = len(sizes), axis.outer * axis.length(shape)
            sizes.append(axis.length(shape))
        sizes += [own[-1].inner] * (own[-1].inner != 1) if own else [size]
    return tuple(sizes), places[tokens.batch], places[tokens.position]


def _is_batch_last(tokens: TokenAxes) -> bool:
    batch, position = tokens.batch, tokens.position
    if batch is None or batch.index != position.index:
        return batch is not None and batch.index > position.index
    return dims.exact_quotient(batch.outer, position.outer) not in (None, 1)


def _indices(tokens: TokenAxes) -> set[int]:
    return {axis.index for axis in (tokens.batch, tokens.position) if axis}


def _cut_axis(op: NnOp) -> int | None:
    """The one axis along which a pick takes its elements."""
    if isinstance(op, nn.Gather):
        return facts(op.data).axis(op.axis)
    axes = list(op.ranges() or ()) if isinstance(op, nn.Slice) else []
    return axes[0] if len(axes) == 1 else None
