"""How much of the outputs' error each layer causes.

A run for each layer would take too long. So all run together: each variant of the model holds
only the values in which it differs, and variants that have come to differ in the same values go
on as one. Small errors add up, so each gets its share of the end by its size where they joined.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from xdsl.ir import Block, Operation, SSAValue

from planish.checking.inputs.padding import RealTokens
from planish.checking.inputs.samples import Sample
from planish.checking.measuring.held import deciding_values, held_ops
from planish.checking.measuring.quality import Qualities
from planish.dialects import nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import walk
from planish.execution.errors import Failed
from planish.execution.interpreter import last_uses
from planish.execution.subgraph import reads
from planish.execution.values import arguments_for
from planish.quantization.layers import Layer, LayerKind, WeightUse
from planish.quantization.observation import Observer
from planish.quantization.rounded import QuantizedWeights
from planish.support.progress import progress

Rounded: TypeAlias = Layer | SSAValue
"""A cause of error: a layer, or an activation in 8 bits."""
Roundings: TypeAlias = Mapping[SSAValue, Callable[[Array], Array]]

_MOST_APART = 6
"""So many variants that differ in the same values may still run apart."""


@dataclass(eq=False)
class _Variant:
    values: dict[SSAValue, Any]
    shares: dict[Rounded, float]


def losses(
    observer: Observer,
    samples: Sequence[Sample],
    rounded: Mapping[Layer, QuantizedWeights],
    qualities: Qualities,
    activations: Roundings | None = None,
) -> dict[Rounded, float]:
    """For each layer, the loss with its weights alone rounded, and alike for each activation."""
    activations, qualities = activations or {}, copy(qualities)
    causes: list[Rounded] = [*rounded, *activations]
    total = dict.fromkeys(causes, 0.0)
    model = observer.model
    ends = {port.name: port.value for port in model.outputs} | deciding_values(model)
    with progress("Ranking the layers", len(samples) * len(total)) as begin:
        for sample in map(observer.shortened, samples):
            real = observer.padding.real_tokens(sample.feeds)
            together = _Lockstep(observer, rounded, activations, real, begin)
            arguments = arguments_for(model.inputs, sample.feeds)
            together.values |= zip(model.function.args, arguments, strict=True)
            together.round(model.function.args)
            together.run(model.function.body.block)
            before = {name: together.values[value] for name, value in ends.items()}
            for variant in together.variants:
                after = {name: variant.values.get(x, before[name]) for name, x in ends.items()}
                qualities.reset()
                qualities.add(sample.feeds, before, after)
                loss = sum(min(quality.loss, 1e3) for quality in qualities.outputs.values())
                for layer, share in variant.shares.items():
                    total[layer] += share * loss / len(samples)
    return total


class _Lockstep:
    def __init__(
        self,
        observer: Observer,
        rounded: Mapping[Layer, QuantizedWeights],
        activations: Roundings,
        real: RealTokens,
        begin: Any,
    ) -> None:
        self.values: dict[SSAValue, Any] = {}
        self.variants: list[_Variant] = []
        self._interpreter, self._real, self._begin = observer.interpreter(), real, begin
        self._uses = defaultdict[Operation, list[tuple[WeightUse, QuantizedWeights]]](list)
        for layer, each in rounded.items():
            for use in layer.uses:
                self._uses[use.op].append((use, each))
        self._only_returned, self._activations = set[SSAValue](), activations
        self._lengths = {op for op in held_ops(observer.model) if isinstance(op, nn.Rounding)}
        """All variants take the float model's, or their outputs would not line up."""
        self._deciding = set(deciding_values(observer.model).values())

    def round(self, values: Sequence[SSAValue]) -> None:
        """Starts a variant for each of the `values` that is held in 8 bits."""
        for x in filter(self._activations.__contains__, values):
            self._begin(x.name_hint or "")
            self.variants.append(_Variant({x: self._activations[x](self.values[x])}, {x: 1}))

    def run(self, block: Block) -> None:
        dying, (*ops, end) = last_uses(block), block.ops
        returned = defaultdict(list)
        for value in dying.get(end, ()):
            users = {use.operation for use in value.uses}
            returned[next((op for op in reversed(ops) if op in users), value.owner)].append(value)
        for op in ops:
            if isinstance(op, nn.If):
                self._branch(op)
            else:
                self._step(op)
            self.round(op.results)
            self._only_returned.update(returned.get(op, ()))
            self._forget(dying.get(op, ()))
            if len(self.variants) > _MOST_APART:
                self._join()

    def _forget(self, values: Sequence[SSAValue]) -> None:
        self._only_returned.update(self._deciding.intersection(values))
        for held in (self.values, *(variant.values for variant in self.variants)):
            for value in set(values) - self._deciding:
                held.pop(value, None)

    def _branch(self, op: nn.If) -> None:
        region = op.regions[0 if self.values[op.condition].item() else 1]
        self.run(region.block)
        pairs = list(zip(op.results, nn.terminator(region).values, strict=True))
        for held in (self.values, *(variant.values for variant in self.variants)):
            held |= {result: held[source] for result, source in pairs if source in held}
        self._forget([source for _, source in pairs if op.is_ancestor(source.owner)])

    def _step(self, op: Operation) -> None:
        base = {value: self.values[value] for value in reads(op)}
        results = self._interpreter.evaluate(op, dict(base))
        self.values |= zip(op.results, results, strict=True)
        if isinstance(op, nn.ShapeOf | nn.Size | nn.Random) or op in self._lengths:
            return
        for variant in self.variants:
            if changed := {v: variant.values[v] for v in base if v in variant.values}:
                with suppress(Failed):  # a size that depends on the data has changed
                    variant.values |= zip(
                        op.results, self._interpreter.evaluate(op, base | changed), strict=True
                    )
        for inner in (op, *walk(op)):
            for use, rounded in self._uses.get(inner, ()):
                self._begin(rounded.layer.name)
                with suppress(Failed):
                    changed = dict(zip(op.results, self._with(op, base, use, rounded), strict=True))
                    self.variants.append(_Variant(changed, {rounded.layer: 1}))

    def _with(
        self, op: Operation, base: dict[SSAValue, Any], use: WeightUse, rounded: QuantizedWeights
    ) -> Any:
        """The results of `op`, which may be a loop around the use, with the rounded weights."""
        old, values = use.op.inputs[use.index], dict(base)
        assert old is not None
        values[old] = restored = rounded.restored(use.axis)

        def substitute(value: SSAValue, _: Any) -> None:
            if value is old:
                values[old] = restored
            elif value is use.op.result and use.kind is not LayerKind.TABLE:
                values[value] = _corrected(values[value], use, rounded)

        self._interpreter.observe = substitute
        try:
            values |= zip(op.results, self._interpreter.evaluate(op, values), strict=True)
        finally:
            self._interpreter.observe = None
        substitute(op.results[0], None)
        return [values[result] for result in op.results]

    def _join(self) -> None:
        alike = defaultdict(list)
        for variant in self.variants:
            alike[frozenset(variant.values.keys() - self._only_returned)].append(variant)
        for differing, group in alike.items():
            while len(group) > _MOST_APART and differing:
                counts = [len(a.shares) + len(b.shares) for a, b in pairwise(group)]
                first = counts.index(min(counts))
                if not self._join_two(group[first], group[first + 1], differing):
                    break
                self.variants.remove(group.pop(first + 1))

    def _join_two(self, kept: _Variant, other: _Variant, differing: frozenset[SSAValue]) -> bool:
        for variant in kept, other:
            if not all(_is_near(x, self.values[value]) for value, x in variant.values.items()):
                return False
        in_order = [value for value in kept.values if value in differing]
        sizes = [sum(self._size(value, each) for value in in_order) for each in (kept, other)]
        shares = defaultdict[Rounded, float](float)
        for variant, size in zip((kept, other), sizes, strict=True):
            for layer, share in variant.shares.items():
                shares[layer] += share * (size / sum(sizes) if sum(sizes) else 0.5)
        kept.shares = shares
        for value, x in other.values.items():
            base = self.values[value]
            kept.values[value] = kept.values.get(value, base) + (x - base)
        return True

    def _size(self, value: SSAValue, variant: _Variant) -> float:
        """The variant's squared difference, over each token's length as the next norm sees it."""
        base = self._real.of(self.values[value])
        difference = self._real.of(variant.values[value]) - base
        lengths = np.square(base).sum(-1)
        return float(
            (np.square(difference).sum(-1) / np.maximum(lengths, np.median(lengths) + 1e-30)).sum()
        )


def _is_near(x: Any, base: Any) -> bool:
    """Whether differences between the two can be added up."""
    is_float = isinstance(x, np.ndarray) and x.dtype.kind == "f" and x.ndim > 0
    return is_float and x.shape == base.shape and bool(np.isfinite(x).all())


def _corrected(result: Array, use: WeightUse, rounded: QuantizedWeights) -> Array:
    if rounded.mean_error is None or use.kind is LayerKind.OTHER:
        return result
    trailing = result.ndim - 2 if use.kind is LayerKind.CONVOLUTION else 0
    return np.asarray(result + rounded.mean_error.reshape(-1, *[1] * trailing))
