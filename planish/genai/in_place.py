"""Gives each attention layer the form that updates its cache in place: GroupQueryAttention.

That op keeps each text's real tokens together at the start of one buffer, whose length says nothing
of the past. So nothing else in the model may read the mask, the positions or the past's length.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from xdsl.ir import Operation, SSAValue, Use

from planish.dialects import dims, names, nn
from planish.dialects.dtypes import BOOL, I32, I64
from planish.dialects.inference import facts
from planish.dialects.op import NnOp, building_detached
from planish.execution.subgraph import reads
from planish.genai.last_token import real_new_tokens
from planish.genai.ports import GenaiPorts
from planish.genai.step import NO_WINDOW, StepMasks, TextStep
from planish.genai.tables import PositionTables
from planish.support.traversal import reachable
from planish.transforms.decompositions.attention import split_heads, without_heads
from planish.transforms.surgery.editing.interface import Interface
from planish.transforms.toolkit.build import Value, cast, positions, static_size
from planish.transforms.toolkit.reshape import padded, reshaped
from planish.transforms.toolkit.sizes import shape_value

_LANES = 8
"""The kernel takes head sizes, and numbers of rotated pairs, that are multiples of this."""


class NotInPlace(Exception):
    """Says why the cache must be copied in each step."""


@dataclass
class _CachedAttention:
    op: nn.Attention
    query: SSAValue
    window: int
    rotary: nn.RotaryEmbedding | None
    """The rotation of the queries, if the keys have the same one and the new op can do both."""

    @property
    def operands(self) -> list[SSAValue]:
        key, value = self.op.operands[1:3]
        if self.rotary and isinstance(of_keys := key.owner, nn.RotaryEmbedding):
            return [self.rotary.x, of_keys.x, value]
        return [self.query, key, value]


@dataclass
class InPlacePlan:
    """Reads the graph, and raises `NotInPlace` before anything is changed."""

    interface: Interface
    ports: GenaiPorts
    step: TextStep
    layers: dict[Operation, _CachedAttention] = field(default_factory=dict)
    sizes: set[SSAValue] = field(default_factory=set)
    """The sizes that must be read from the tokens."""
    lookups: list[tuple[SSAValue, Use]] = field(default_factory=list)
    """Each function of the position that is not a rotation's table, with its use."""

    def __post_init__(self) -> None:
        self.tables, self._masks = PositionTables(self.step), StepMasks(self.step)
        caches = self.ports.caches
        for (keys, new_keys), (values, new_values) in zip(caches[::2], caches[1::2], strict=True):
            op = new_keys.value.owner
            own = [keys.value, values.value, new_keys.value, new_values.value]
            if not isinstance(op, nn.Attention) or [*op.inputs[4:6], *op.results[1:]] != own:
                raise NotInPlace(f"'{keys.name}' goes to no attention that could be fused")
            self.layers[op] = self._layer(op)
        for _ in reachable([self.ports.logits.value], self._sources):
            pass

    @property
    def by_position(self) -> list[SSAValue]:
        rotations = (layer.rotary for layer in self.layers.values() if layer.rotary)
        angles = (table for op in rotations for table in (op.cos, op.sin))
        return list(dict.fromkeys([*angles, *(value for value, _ in self.lookups)]))

    def _layer(self, op: nn.Attention) -> _CachedAttention:
        _, depth = self.ports.head_shape
        if depth % _LANES:
            raise NotInPlace(f"the head size {depth} is no multiple of {_LANES}")
        if any(facts(x).dims[-2] != self.step.length for x in op.operands[:3]):
            raise NotInPlace(f"{names.describe(op)} lacks a query or a key for some tokens")
        if op.key_lengths or (window := self._masks.window(op)) is None:
            raise NotInPlace(f"the mask of {names.describe(op)} is not shown to be only causal")
        query = self._masks.without_guard(op.query)
        rotary = None if depth % (2 * _LANES) else self._shared_rotation(query, op.key)
        return _CachedAttention(op, query, window, rotary)

    def _shared_rotation(self, query: SSAValue, key: SSAValue) -> nn.RotaryEmbedding | None:
        a, b = query.owner, key.owner
        if not isinstance(a, nn.RotaryEmbedding) or not isinstance(b, nn.RotaryEmbedding):
            return None
        is_same = (a.inputs[1:], a.interleaved) == (b.inputs[1:], b.interleaved)
        pairs = facts(a.cos).dims[-1]
        fits = a.positions is None and isinstance(pairs, int) and pairs % _LANES == 0
        is_known = fits and all(self.tables.token_axis(x) == 1 for x in (a.cos, a.sin))
        return a if is_same and is_known else None

    def _sources(self, value: SSAValue) -> Iterator[SSAValue]:
        """Yields what a value still needs once the plan is carried out."""
        if not isinstance(op := value.owner, Operation):
            return
        for x in self.layers[op].operands if op in self.layers else reads(op):
            if x not in self._on_past:
                continue
            if self._is_size(x):
                self.sizes.add(x)
            elif x in self._on_tokens and not self._has_past(x):
                yield x
            else:
                self.lookups += ((x, use) for use in self._uses_as_table(x, op))

    def _uses_as_table(self, x: SSAValue, user: Operation) -> list[Use]:
        uses, axis = [use for use in x.uses if use.operation is user], self.tables.token_axis(x)
        if uses and axis is not None and isinstance(user, NnOp):
            shape, wide = facts(x).dims, facts(user.results[0]).shape or ()
            has_batch = axis > 0 and shape[0] == self.step.batch
            broadcasts = user.elementwise and len(wide) - len(shape) + axis > 0
            if (has_batch or (broadcasts and wide[0] == self.step.batch)) and all(
                size == 1 or (place, size) == (0, self.step.batch)
                for place, size in enumerate(shape[:axis])
            ):
                return uses
        cause = "reads the mask, the past or the positions, and not as a table of positions"
        raise NotInPlace(f"{names.describe(user)} {cause}")

    def _is_size(self, value: SSAValue) -> bool:
        own = dims.symbols(self.step.batch) | dims.symbols(self.step.length)
        sizes = facts(value).contents
        return bool(sizes) and all(dims.symbols(size) <= own for size in sizes or ())

    def _has_past(self, value: SSAValue) -> bool:
        sizes = *(facts(value).shape or ()), *(facts(value).contents or ())
        return any(self.step.past in dims.symbols(size) for size in sizes)

    @cached_property
    def _on_past(self) -> set[SSAValue]:
        """The values that depend on any input but the tokens, if only by its shape."""
        others = (port.value for port in self.interface.inputs if port is not self.ports.tokens)
        return self._computed_from({*others}, lambda _: True)

    @cached_property
    def _on_tokens(self) -> set[SSAValue]:
        """The values that depend on which tokens there are, as the sizes of an expert's work do."""

        def passes_on(op: Operation) -> bool:
            sizes = facts(op.x).shape if isinstance(op, nn.ShapeOf | nn.Size) else None
            return sizes is None or any(map(dims.is_anonymous, sizes))

        return self._computed_from({self.ports.tokens.value}, passes_on)

    def _computed_from(
        self, found: set[SSAValue], passes_on: Callable[[Operation], bool]
    ) -> set[SSAValue]:
        for op in self.interface.block.ops:
            if passes_on(op) and not found.isdisjoint(reads(op)):
                found.update(op.results)
        return found


class InPlaceRewrite:
    """Carries a plan out. The mask may have padding anywhere among the new tokens."""

    def __init__(self, plan: InPlacePlan, mask: SSAValue, context: int) -> None:
        self._plan, self._interface, tokens = plan, plan.interface, plan.ports.tokens.value
        old_uses = list(tokens.uses)
        with self._interface.building():
            count, is_real = shape_value([plan.step.length], tokens), real_new_tokens(mask, tokens)
            order = nn.TopK(is_real, count, axis=1).results[1]  # of equals, the earlier is first
            gathered = nn.GatherElements(tokens, order, axis=1).result
            every = cast(cast(mask, BOOL), I64)
            past = nn.Subtract(nn.ReduceSum(every, [1]), nn.ReduceSum(is_real, [1]))
            # New padding counts as tokens, which the next step overwrites.
            self._last = cast(nn.Squeeze(nn.Add(past, nn.Subtract(count, 1)), [1]), I32)
            self._total = cast(nn.Gather(nn.ShapeOf(mask), 1), I32)
            self._positions = nn.Add(past, positions(tokens, 1))
            self._tables = {x: plan.tables.built(x, context) for x in plan.by_position}
            sizes = {x: self._size(x) for x in plan.sizes}
        for use in old_uses:
            if not isinstance(use.operation, nn.ShapeOf | nn.Size):
                use.operation.operands[use.index] = gathered
        for old, size in sizes.items():
            old.replace_all_uses_with(size)

    def _size(self, old: SSAValue) -> SSAValue:
        tensor, tokens = facts(old), self._plan.ports.tokens.value
        sizes = shape_value(tensor.entries(), tokens, is_readable=lambda value: value is tokens)
        return SSAValue.get(cast(reshaped(sizes, tensor.dims), tensor.dtype))

    def carry_out(self) -> None:
        for value, use in self._plan.lookups:
            user, shape = use.operation, facts(value).dims
            wide = facts(user.results[0]).rank if getattr(user, "elementwise", False) else 0
            shape = (self._plan.step.batch, *padded(shape, max(wide, len(shape)))[1:])
            with building_detached() as made:
                rows = nn.Gather(self._tables[value], self._positions)
                user.operands[use.index] = reshaped(rows, shape)
            self._interface.block.insert_ops_before(made, user)
        for layer in self._plan.layers.values():
            with building_detached() as made:
                results = self._attention(layer)
            self._interface.block.insert_ops_before(made, layer.op)
            for old, new in zip(layer.op.results, results, strict=True):
                self._interface.replace(old, new)

    def _attention(self, layer: _CachedAttention) -> list[SSAValue]:
        op, rotary = layer.op, layer.rotary
        shared, depth = self._plan.ports.head_shape
        is_split = facts(op.query).rank == 4
        heads = static_size(op.query, 1) if is_split else op.q_num_heads
        operands: list[Value] = [
            without_heads(nn.Transpose(x, perm=(0, 2, 1, 3))) if is_split else x
            for x in layer.operands
        ]
        fused = nn.GroupQueryAttention(
            *(*operands, op.past_key, op.past_value, self._last, self._total),
            *((self._tables[rotary.cos], self._tables[rotary.sin]) if rotary else ()),
            num_heads=heads,
            kv_num_heads=shared,
            scale=depth**-0.5 if op.scale is None else op.scale,
            softcap=op.softcap,
            local_window_size=-1 if layer.window == NO_WINDOW else layer.window,
            do_rotary=rotary is not None,
            rotary_interleaved=rotary is not None and rotary.interleaved,
        ).named(names.op_name(op))
        output, *presents = fused.results
        return [SSAValue.get(split_heads(output, heads)) if is_split else output, *presents]
