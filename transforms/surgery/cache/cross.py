"""Lets a step attend to an encoder's keys and values, which only the first step computes.

One If computes them all where their past is empty. Passing a past through an If would copy it, so
each layer has an If of its own, whose branches attend to the present and to the past.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from xdsl.ir import Operation, SSAValue

from planish.dialects import dims, names, nn
from planish.dialects.cache_ports import ENCODER_PAST_LENGTH, LENGTH_AXIS, PAST_LENGTH
from planish.dialects.dims import Dim, Shape
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.op import NnOp, add_detached, building_detached
from planish.dialects.tensor import type_of
from planish.execution.subgraph import reads
from planish.support.traversal import reachable
from planish.transforms.rewrite.target import Target
from planish.transforms.rules.fusion.attention.scores import scaling
from planish.transforms.rules.layout.composing import inverse_order, transposed
from planish.transforms.surgery.cache.layers import Cached, CrossLayer, cross_layers
from planish.transforms.surgery.cache.step import never_empty
from planish.transforms.surgery.cache.text import TextFlow, plain
from planish.transforms.surgery.editing.interface import Interface
from planish.transforms.toolkit.build import sliced
from planish.transforms.toolkit.loops import either
from planish.transforms.toolkit.sizes import shape_value


class EncoderCache:
    """The cross-attention of a step's graph. `changing` are the inputs that differ by step."""

    def __init__(
        self, interface: Interface, text: TextFlow, changing: Iterable[SSAValue], *, exact: bool
    ) -> None:
        self._interface, self._block, self._text = interface, interface.block, text
        self._changing = set(changing)
        self._encoded = set[SSAValue](self._block.args) - self._changing
        """The values that follow from the elements of the other inputs alone."""
        for op in self._block.ops:
            self._classify(op)
        for op in () if exact else list(self._block.ops):
            if isinstance(op, nn.MatMul) and op.lhs in self._changing and op.rhs in self._encoded:
                self._scale_the_queries(op)
        found = cross_layers(self._block.ops, self._changing, self._encoded)
        self._layers = [layer for layer in found if all(map(self._shape, layer.pair))]
        self.pairs = list(dict.fromkeys(layer.pair for layer in self._layers))
        """The keys and values of each layer. Layers that share both are listed once."""

    def _classify(self, op: Operation) -> None:
        sizes = facts(op.results[0]).contents if len(op.results) == 1 else None
        if sizes is not None and self._text.is_known(sizes) and not any(map(self._grows, sizes)):
            return
        if not isinstance(op, NnOp) or op.is_random or not self._changing.isdisjoint(reads(op)):
            self._changing.update(op.results)
        elif not self._encoded.isdisjoint(reads(op)):
            self._encoded.update(op.results)

    def _scale_the_queries(self, op: nn.MatMul) -> None:
        """Scaling the keys would copy them in every step."""
        keys, factor = scaling(op.rhs)
        if factor < 1 and facts(keys).shape == facts(op.rhs).shape:
            with building_detached() as made:
                queries = nn.Multiply(op.lhs, factor).result
            self._block.insert_ops_before(made, op)
            self._changing.add(queries)
            op.operands = [queries, keys]

    def _grows(self, size: Dim) -> bool:
        return self._text.grows(size) or dims.named(PAST_LENGTH) in dims.symbols(size)

    def _shape(self, cached: Cached) -> Shape | None:
        """Returns [batch, heads, length, head size], if the inputs give those sizes."""
        own = facts(cached.value).dims
        shape = cached.by_head(self._batch(cached), own[cached.length_axis])
        return tuple(map(plain, shape)) if shape and self._text.is_known(shape) else None

    def _batch(self, cached: Cached) -> Dim:
        """An exporter may have named the encoder's batch differently."""
        inputs = (facts(x).shape for x in self._block.args if x in self._encoded)
        batches = [self._text.batch, *(shape[0] for shape in inputs if shape), 1]
        return next((batch for batch in batches if cached.by_head(batch, 1)), 1)

    def new_past(self, name: str, cached: Cached) -> Port:
        tensor = facts(cached.value).with_shape(self._shape(cached))
        type = type_of(tensor.with_dim(LENGTH_AXIS, dims.named(ENCODER_PAST_LENGTH)))
        return Port(name, self._interface.new_argument(name, type))

    def use(self, pasts: Sequence[SSAValue], target: Target) -> Sequence[SSAValue]:
        """Takes a past for each value in `pairs`, and returns its present."""
        stored = [cached for pair in self.pairs for cached in pair]
        # A size that is read from the keys would keep them alive in every step.
        self._interface.read_sizes_from_inputs(self._block.ops, plain)
        cone = self._in_order(reachable((each.value for each in stored), self._encoded_sources))

        def computed() -> list[SSAValue]:
            copy = _copied(cone, {})
            moved = (transposed(copy(c.value), c.order(self._batch(c))) for c in stored)
            return [
                never_empty(x, self._shape(c) or ()) for x, c in zip(moved, stored, strict=True)
            ]

        with building_detached() as made:
            past = shape_value([dims.named(ENCODER_PAST_LENGTH)], pasts[0])
            is_first = nn.Equal(nn.Squeeze(past, [0]), 0).result
            first = either(
                is_first, computed, lambda: [sliced(x, LENGTH_AXIS, 0, 0) for x in pasts]
            )
            if passes_on := target.check(first) is not None:  # it needs branches of equal shapes
                made.remove(first)
                first.drop_all_references()
                first = either(is_first, computed, lambda: list(map(self._whole, pasts, stored)))
            # The presents are then whole in every step, so the layers need no If.
            restored = list(map(self._restored, first.results, stored)) if passes_on else []
        self._insert_early(made)
        for cached, whole in zip(stored, restored, strict=False):
            cached.value.replace_all_uses_with(whole)
        for layer in () if passes_on else self._layers:
            at = 2 * self.pairs.index(layer.pair)
            self._attend(layer, is_first, first.results[at : at + 2], pasts[at : at + 2])
        self._interface.follow_outputs()
        return first.results

    def _insert_early(self, made: Sequence[Operation]) -> None:
        """Inserts the ops at the start, after what they read. No layer's result is among that."""
        outer = (v for op in made for v in reads(op) if v.owner.parent is self._block)
        needed = self._in_order(reachable(outer, _sources))
        for op in needed:
            op.detach()
        self._block.insert_ops_before([*needed, *made], next(iter(self._block.ops)))

    def _encoded_sources(self, value: SSAValue) -> list[SSAValue]:
        return [source for source in _sources(value) if source in self._encoded]

    def _in_order(self, values: Iterable[SSAValue]) -> list[Operation]:
        owners = {value.owner for value in values}
        return [op for op in self._block.ops if op in owners]

    def _whole(self, x: SSAValue, cached: Cached) -> SSAValue:
        """Tells inference that `x` has the encoder's length. A step with any other length fails."""
        shape = self._shape(cached) or ()
        sizes = shape_value(shape, *self._block.args)
        is_open = not isinstance(shape[LENGTH_AXIS], int)
        return nn.Reshape(x, sizes, allowzero=is_open).result

    def _restored(self, x: SSAValue, cached: Cached) -> SSAValue:
        order, shape = cached.order(self._batch(cached)), facts(cached.value).dims
        split = never_empty(self._whole(x, cached), tuple(plain(shape[axis]) for axis in order))
        return transposed(split, inverse_order(order))

    def _attend(
        self,
        layer: CrossLayer,
        is_first: SSAValue,
        presents: Sequence[SSAValue],
        pasts: Sequence[SSAValue],
    ) -> None:
        ops = list(self._block.ops)
        earlier, later = ops[: (end := ops.index(layer.op) + 1)], set(ops[end:])
        reached = {cached.value for cached in layer.pair}
        needed = {value.owner for value in reachable(list[SSAValue](layer.op.results), _sources)}
        inner = []
        for op in earlier:
            if op in needed and not reached.isdisjoint(reads(op)):
                inner.append(op)
                reached.update(op.results)
        # The attention's weights may be an output too.
        own = (value for op in inner for value in op.results if value in self._changing)
        results = [value for value in own if any(use.operation in later for use in value.uses)]
        results += (v for v in layer.op.results if v not in results)

        def attended(given: Sequence[SSAValue]) -> list[SSAValue]:
            pairs = zip(given, layer.pair, strict=True)
            copy = _copied(inner, {cached.value: self._restored(x, cached) for x, cached in pairs})
            return list(map(copy, results))

        with building_detached() as made:
            choice = either(is_first, partial(attended, presents), partial(attended, pasts))
        self._block.insert_ops_after(made, layer.op)
        for old, new in zip(results, choice.results, strict=True):
            old.replace_uses_with_if(new, lambda use: use.operation in later)
            self._changing.add(new)


def _sources(value: SSAValue) -> Sequence[SSAValue]:
    return reads(value.owner) if isinstance(value.owner, Operation) else ()


def _copied(
    ops: Iterable[Operation], values: dict[SSAValue, SSAValue]
) -> Callable[[SSAValue], SSAValue]:
    """Builds copies of `ops` that read `values` in place of their keys, and maps old to new."""
    for op in ops:
        add_detached(copy := op.clone(values))
        names.set_origin(copy, names.origin(op))
    return lambda value: values.get(value, value)
