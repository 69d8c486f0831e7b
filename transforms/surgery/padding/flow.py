"""Follows the tokens of a batch of texts from the inputs, through every value."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

from xdsl.ir import Operation, OpResult, SSAValue

from planish.analysis.axes import Axis, operand_axes, result_axis
from planish.dialects import dims, nn
from planish.dialects.dims import Shape
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.op import NnOp
from planish.execution.subgraph import reads
from planish.transforms.surgery.padding.flags import PaddingFlag

_KEEP_AXES = (nn.AlongAxis, nn.Accumulation, nn.Window, nn.Attention, nn.ChannelNormalization)
"""These may mix the tokens, and still give a result for each."""


@dataclass(frozen=True)
class TokenAxes:
    """Two axes of a value, which together run over the tokens. A single text needs no batch."""

    batch: Axis | None
    position: Axis

    @property
    def is_merged(self) -> bool:
        return self.position.is_merged or bool(self.batch and self.batch.is_merged)


def batch_axes(result: SSAValue, batch: Axis | None) -> Sequence[Axis | None]:
    """Returns each operand's axis that holds the same texts as `batch`, where it has one."""
    op = result.owner
    assert isinstance(op, NnOp)
    if isinstance(op, nn.Attention) and batch and batch.index == 0:
        own = op.sample_map(result, 0) or ()
        return [None if index is None else replace(batch, index=index) for index in own]
    return (batch and operand_axes(result, batch)) or [None] * len(op.inputs)


def operand_tokens(result: SSAValue, tokens: TokenAxes) -> list[TokenAxes | None]:
    """Returns each operand's axes with the same tokens, where the op keeps those apart."""
    op, shape = result.owner, facts(result).shape
    if isinstance(op, NnOp) and op.elementwise and shape:  # most ops, and the report waits for this
        shapes = [facts(value).shape if value else None for value in op.inputs]
        reach = len(shape) - tokens.position.index
        if all(own == shape or (own is not None and len(own) < reach) for own in shapes):
            return [tokens if own == shape else None for own in shapes]
    batches = batch_axes(result, tokens.batch)
    positions = operand_axes(result, tokens.position) or [None] * len(batches)
    return [
        TokenAxes(batch, position) if position and (batch or not tokens.batch) else None
        for batch, position in zip(batches, positions, strict=True)
    ]


class TokenFlow:
    """Where each value has its tokens, and which values are the network's activations.

    The others, such as ids, masks and positions, cost little, and are computed as before.
    """

    def __init__(self, inputs: Sequence[Port], ops: Sequence[Operation], flag: PaddingFlag) -> None:
        self.inputs, self.ops, self.flag = inputs, ops, flag
        self.batch, self.length = facts(flag.port.value).dims
        self.axes = defaultdict[SSAValue, list[TokenAxes]](list)
        self.activations = set[SSAValue]()
        self.layers: list[SSAValue] = []
        """The activations that are inputs, or come straight from weights."""
        self.known_sizes = {
            symbol
            for port in inputs
            for size in facts(port.value).shape or ()
            for symbol in dims.symbols(size)
        }
        self._on_contents = set[SSAValue]()
        for port in inputs:
            self._add_input(port)
        for op in ops:
            self._add_results(op)

    def tokens_at(self, batch: int, position: int) -> TokenAxes:
        return TokenAxes(None if self.batch == 1 else Axis(batch), Axis(position))

    def is_known(self, sizes: Shape | None) -> bool:
        return sizes is not None and all(dims.symbols(size) <= self.known_sizes for size in sizes)

    def only_measures(self, op: Operation) -> bool:
        """Whether the op gives sizes that the inputs have too."""
        return isinstance(op, nn.ShapeOf | nn.Size) and self.is_known(facts(op.result).contents)

    def _add_input(self, port: Port) -> None:
        value = port.value
        if (tokens := next(self._by_size(facts(value).shape or ()), None)) is None:
            return
        self.axes[value].append(tokens)
        if value is self.flag.value or "mask" in port.name.lower():
            return
        self._on_contents.add(value)
        if facts(value).dtype.is_float:
            self.activations.add(value)
            self.layers.append(value)

    def _add_results(self, op: Operation) -> None:
        if not op.results or self.only_measures(op) or not (operands := reads(op)):
            return
        is_later = not self.activations.isdisjoint(operands)
        if not self._on_contents.isdisjoint(operands):
            self._on_contents.update(r for r in op.results if r is not self.flag.value)
        for result in op.results:
            self.axes[result] = list(dict.fromkeys(self._followed(result)))
            is_layer = self.axes[result] and result in self._on_contents and _has_weights(op)
            if is_layer:
                self.layers.append(result)
            if is_layer or is_later:
                self.activations.add(result)

    def _followed(self, result: OpResult) -> Iterator[TokenAxes]:
        op, shape, is_lost = result.op, facts(result).shape or (), False
        for place, value in enumerate(op.inputs if isinstance(op, NnOp) else op.operands):
            if place and isinstance(op, nn.Attention):
                break
            if value and isinstance(op, NnOp) and op.elementwise and facts(value).shape == shape:
                yield from self.axes[value]
                continue
            for tokens in self.axes[value] if value else ():
                batch = tokens.batch and result_axis(result, place, tokens.batch)
                position = result_axis(result, place, tokens.position)
                if position and (batch or not tokens.batch):
                    yield TokenAxes(batch, position)
                elif isinstance(op, _KEEP_AXES) and value and _keeps(tokens, value, shape):
                    yield tokens
                else:
                    is_lost = True
        # A fixed size may equal the length by chance.
        if is_lost and not isinstance(self.length, int) and not isinstance(op, _KEEP_AXES):
            yield from self._by_size(shape)

    def _by_size(self, shape: Shape) -> Iterator[TokenAxes]:
        for batch, position in permutations(range(len(shape)), 2):
            if (shape[batch], shape[position]) == (self.batch, self.length):
                yield self.tokens_at(batch, position)


def _keeps(tokens: TokenAxes, operand: SSAValue, shape: Shape) -> bool:
    old, axes = facts(operand).dims, filter(None, (tokens.batch, tokens.position))
    return len(old) == len(shape) and all(old[axis.index] == shape[axis.index] for axis in axes)


def _has_weights(op: Operation) -> bool:
    weights = (facts(value).weights for value in op.operands)
    return any(each and each.dtype.is_float and each.size > 1 for each in weights)
