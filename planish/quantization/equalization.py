"""Cross-layer equalisation: evens out channels, since a static activation has one scale for all."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.analysis.constants import array, is_constant, weights
from planish.dialects import nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import BEHAVIOUR, Declined, Outcome, Replace, Rule
from planish.transforms.rewrite.run import Run
from planish.transforms.toolkit.constants import derived
from planish.transforms.toolkit.uses import in_block_order

_COMMUTING = (nn.Relu, nn.LeakyRelu, nn.AveragePool, nn.MaxPool, nn.GlobalPool, nn.Add)
"""A positive factor for each channel of the operands comes out as the same on the result."""


@dataclass(eq=False)
class Channels:
    """Values that carry the same channels from some convolutions to the next layers."""

    values: list[SSAValue]
    producers: list[NnOp] = field(default_factory=list)
    consumers: list[NnOp] = field(default_factory=list)
    why_fixed: str | None = None
    peaks: Array | None = None
    """The largest magnitude that calibration saw in each channel."""

    @staticmethod
    def around(conv: NnOp, layers: Collection[Operation]) -> Channels:
        """The channels of `conv`'s result. Only the weights of `layers` may take factors."""
        found = Channels([conv.result])
        for value in found.values:
            users = dict.fromkeys(use.operation for use in value.uses)
            for op in (value.owner, *(u for u in users if not isinstance(u, nn.ShapeOf))):
                if isinstance(op, NnOp) and _commutes(op):
                    sides = (op.result, *op.operands[: 1 + isinstance(op, nn.Add)])
                    found.values += (v for v in dict.fromkeys(sides) if v not in found.values)
                elif not isinstance(op, NnOp) or op not in layers or op.parent is not conv.parent:
                    found.why_fixed = "its channels meet an op that cannot take the factors"
                elif not _may_change(op, is_producer=op is value.owner):
                    found.why_fixed = "a layer on its channels has shared or computed weights"
                else:
                    (found.producers if op is value.owner else found.consumers).append(op)
        return found

    def watch(self, x: Array) -> None:
        peaks = np.abs(x).max((0, *range(2, x.ndim)), initial=0)
        self.peaks = peaks if self.peaks is None else np.maximum(self.peaks, peaks)

    @property
    def watched(self) -> Iterable[SSAValue]:
        return dict.fromkeys(op.operands[0] for op in self.consumers)

    def factors(self) -> Array:
        """What to divide each channel by: between its own size and its weights' inverse."""
        assert self.peaks is not None
        reach = np.sqrt(sum(_relative(_column_sizes(op)) ** 2 for op in self.consumers))
        return np.asarray(_relative(self.peaks) ** 0.5 / _relative(reach) ** 0.25, np.float32)


def _commutes(op: NnOp) -> bool:
    if op.is_pinned or not op.results:
        return False
    if any(facts(v).shape is None for v in (*op.operands, *op.results)):
        return False
    x, result = facts(op.operands[0]).dims if op.operands else (), facts(op.result).dims
    if isinstance(op, nn.Add):
        return all(
            facts(v).dims[1:2] == result[1:2] and facts(v).rank == len(result) for v in op.operands
        )
    if isinstance(op, nn.Reshaping):
        return len(x) > 1 and x[:2] == result[:2]
    if isinstance(op, nn.ReduceMean):
        axes = op.axes and facts(op.axes).ints
        return bool(axes and min(facts(op.x).axes(axes)) > 1)
    return isinstance(op, _COMMUTING)


def _may_change(op: NnOp, *, is_producer: bool) -> bool:
    changed = op.operands[1 : 3 if is_producer else 2]
    is_fit = isinstance(op, nn.Conv) or (not is_producer and facts(op.operands[0]).rank == 2)
    return is_fit and all(is_constant(value) and value.has_one_use() for value in changed)


def _by_input(op: NnOp, data: Array) -> Array:
    """A view of a consumer's weights as [groups, filters, channels, taps], or the like."""
    if isinstance(op, nn.Conv):
        return data.reshape(op.group, len(data) // op.group, data.shape[1], -1)
    return data[None, :, :, None] if op.field_values.get("trans_b") else data[None, None]


def _column_sizes(op: NnOp) -> Array:
    grouped = _by_input(op, array(op.operands[1]))
    return np.ravel(np.sqrt(np.einsum("gfct,gfct->gc", grouped, grouped)))


def _relative(sizes: Array) -> Array:
    """The sizes over their median, floored: a channel that was silent may not be so later."""
    typical = np.median(sizes) or sizes.max() or 1
    return np.asarray(np.maximum(sizes / typical, 0.25))


def _times_inputs(op: NnOp, factors: Array, data: Array) -> Array:
    grouped = _by_input(op, data)
    return np.asarray(grouped * factors.reshape(len(grouped), 1, -1, 1))


def _over_outputs(factors: Array, data: Array) -> Array:
    return np.asarray(data / factors.reshape(-1, *[1] * (data.ndim - 1)))


class EqualizeChannels(Rule):
    """conv(relu(conv(x, a)), b) -> conv(relu(conv(x, a / s)), b * s), also across residual sums"""

    numerics = BEHAVIOUR
    roots = (nn.Conv,)

    def __init__(self, pending: dict[Operation, Channels], options: Options, run: Run) -> None:
        super().__init__(options, run, is_asked_for=True)
        self.pending = pending

    def match(self, op: nn.Conv) -> Outcome:
        if (channels := self.pending.pop(op, None)) is None:
            return None
        if channels.why_fixed:
            return Declined(channels.why_fixed)
        factors, new = channels.factors(), dict[SSAValue, SSAValue]()
        changes = [
            *(
                (v, partial(_over_outputs, factors))
                for p in channels.producers
                for v in p.operands[1:]
            ),
            *((c.operands[1], partial(_times_inputs, c, factors)) for c in channels.consumers),
        ]
        for old, change in changes:
            new[old] = derived(change, new.get(old, old), shape=weights(old).shape)
        return Replace(new, before=in_block_order(channels.producers)[0])


@dataclass(frozen=True)
class Equalize(Pass):
    """Equalises the channels that calibration has measured."""

    name = "quantize-equalize"
    rules = (EqualizeChannels,)
    single_sweep = True

    pending: dict[Operation, Channels] = field(default_factory=dict)

    def make_rules(self, run: Run) -> list[Rule]:
        return [EqualizeChannels(self.pending, self.options, run) for _ in self.selected_rules()]
