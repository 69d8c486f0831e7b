"""Finds each attention layer's keys and values, where they are smallest."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from planish.analysis.axes import Axis, operand_axes
from planish.dialects import dims, nn
from planish.dialects.dims import Dim, Shape
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.rules.fusion.attention.scores import scaling
from planish.transforms.surgery.cache.refusals import cannot_follow
from planish.transforms.surgery.cache.text import TextFlow, plain


@dataclass(frozen=True)
class Cached:
    """Keys or values, in whatever layout the model has them."""

    value: SSAValue
    length_axis: int
    depth_axis: int

    def order(self, batch: Dim) -> tuple[int, ...]:
        """The axes of the batch and of the heads, then those of the length and the head size."""
        shape, last = facts(self.value).dims, (self.length_axis, self.depth_axis)
        leading = [axis for axis in range(len(shape)) if axis not in last]
        leading.sort(key=lambda axis: dims.symbols(shape[axis]).isdisjoint(dims.symbols(batch)))
        return *leading, *last

    def by_head(self, batch: Dim, length: Dim) -> Shape | None:
        *leading, _, depth = (facts(self.value).dims[axis] for axis in self.order(batch))
        heads = dims.exact_quotient(plain(dims.product(leading)), plain(batch))
        is_fixed = isinstance(heads, int) and isinstance(depth, int)
        return (batch, heads, length, depth) if heads and is_fixed else None

    def shape(self, batch: Dim, length: Dim) -> Shape:
        if (shape := self.by_head(batch, length)) is None:
            raise cannot_follow(self.value.owner)
        return shape


@dataclass(frozen=True)
class CrossLayer:
    op: NnOp
    """The op that weighs the values."""
    pair: tuple[Cached, Cached]


def attention_layers(ops: Iterable[Operation], text: TextFlow) -> list[tuple[Cached, Cached]]:
    """Returns each layer's keys and values, in order. Layers that share both are listed once."""
    found = (_operands(op, text) for op in ops)
    layers = (tuple(_before_repeats(each) for each in pair) for pair in found if pair)
    return [(keys, values) for keys, values in dict.fromkeys(layers)]


def cross_layers(
    ops: Iterable[Operation], changing: Container[SSAValue], encoded: Container[SSAValue]
) -> Iterator[CrossLayer]:
    """Yields each attention of `changing` queries to `encoded` keys and values."""
    for op in ops:
        if not isinstance(op, nn.Attention | nn.BatchedProduct) or op.operands[0] not in changing:
            continue
        if pair := _keys_and_values(op, changing, encoded):
            keys, values = (_before_repeats(each) for each in pair)
            if keys.value in encoded and values.value in encoded and keys.value is not values.value:
                yield CrossLayer(op, (keys, values))


def _operands(op: Operation, text: TextFlow) -> tuple[Cached, Cached] | None:
    if not isinstance(op, nn.Attention | nn.BatchedProduct):
        return None
    pair = _keys_and_values(op, text.on_tokens, text.on_tokens)
    return pair if pair and facts(pair[1].value).dims[pair[1].length_axis] == text.length else None


def _keys_and_values(
    op: nn.Attention | nn.BatchedProduct, scores: Container[SSAValue], among: Container[SSAValue]
) -> tuple[Cached, Cached] | None:
    """Finds them `among` some values, by way of those that may be `scores`."""
    if not all(facts(x).shape for x in op.operands[:3]) or op.operands[1] not in among:
        return None
    if isinstance(op, nn.Attention):
        return (Cached(op.key, 2, 3), Cached(op.value, 2, 3)) if facts(op.key).rank == 4 else None
    left, right = op.permutations(facts(op.lhs).rank, facts(op.rhs).rank)
    keys = _keys_behind(op.lhs, Axis(left[-1]), scores, among) if len(right) > 1 else None
    return (keys, Cached(op.rhs, right[-2], right[-1])) if keys else None


def _keys_behind(
    weights: SSAValue, axis: Axis, scores: Container[SSAValue], among: Container[SSAValue]
) -> Cached | None:
    """The operand of the product that gives the scores their axis of keys."""
    found, seen = [(weights, axis)], {weights}
    for value, keys in found:
        if not isinstance(op := value.owner, NnOp):
            continue
        axes = [keys] if isinstance(op, nn.Softmax) else operand_axes(value, keys) or []
        for index, (operand, own) in enumerate(zip(op.inputs, axes, strict=False)):
            wanted = among if isinstance(op, nn.BatchedProduct) else scores
            if operand is None or own is None or operand not in wanted or operand in seen:
                continue
            if isinstance(op, nn.BatchedProduct):
                order = op.permutations(facts(op.lhs).rank, facts(op.rhs).rank)[index]
                depth = [a for a in order[-2:] if a != own.index]
                is_plain = not own.is_merged and len(depth) == 1
                return Cached(operand, own.index, *depth) if is_plain else None
            seen.add(operand)
            found.append((operand, own))
    return None


def _before_repeats(operand: Cached) -> Cached:
    """Shared heads are stored once, and before they are scaled or widened."""
    best = at = operand
    while isinstance(op := at.value.owner, NnOp):
        source, factor = scaling(at.value)
        source = op.operands[0] if factor == 1 else source
        old, new = facts(source), facts(at.value)
        if old.shape is None:
            break
        repeats = isinstance(op, nn.Broadcast | nn.Tile | nn.Gather)
        gains = repeats and dims.at_most(2 * old.size, new.size)
        gains |= factor != 1 or (isinstance(op, nn.Cast) and 16 == old.dtype.bits < new.dtype.bits)
        index = op.inputs.index(source)
        both = (operand_axes(at.value, Axis(axis)) for axis in (at.length_axis, at.depth_axis))
        axes = [a.index for each in both if each and (a := each[index]) and not a.is_merged]
        if len(axes) < 2 or not (gains or isinstance(op, nn.Reshaping | nn.Transpose)):
            break
        at = Cached(source, *axes)
        best = at if gains else best
    return best
