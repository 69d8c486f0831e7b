"""Finds the values that carry the same channels, and how to give those channels other sizes."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.analysis.constants import array, is_constant, weights
from planish.dialects import names, nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.quantization.gates import (
    GATES,
    SelfGate,
    along_channels,
    by_channel,
    scaling_after,
)
from planish.transforms.rewrite.rule import Outcome, Replace
from planish.transforms.toolkit.constants import derived

_COMMUTING = (nn.Relu, nn.LeakyRelu, nn.AveragePool, nn.MaxPool, nn.GlobalPool)


@dataclass(eq=False)
class Channels:
    """Values that carry the same channels from convolutions or activations to the next layers."""

    values: list[SSAValue]
    producers: list[NnOp] = field(default_factory=list)
    activations: list[SSAValue] = field(default_factory=list)
    """The results of activations. No factor passes through those, so a Mul after each takes it."""
    shifts: list[NnOp] = field(default_factory=list)
    consumers: list[NnOp] = field(default_factory=list)
    why_fixed: str | None = None

    @staticmethod
    def around(start: SSAValue, layers: Container[Operation]) -> Channels:
        """Only the weights of `layers` may take factors."""
        found = Channels([start])
        for value in found.values:
            users = dict.fromkeys(use.operation for use in value.uses)
            for op in (value.owner, *(u for u in users if not isinstance(u, nn.ShapeOf))):
                is_source = op is value.owner
                if not isinstance(op, NnOp) or op.parent is not start.owner.parent:
                    found.why_fixed = "its channels meet an op that cannot take the factors"
                elif is_source and (activation := activation_before(value)):
                    found.activations.append(activation)
                elif (sides := _carried_through(op)) and value in sides:
                    found.values += (v for v in dict.fromkeys(sides) if v not in found.values)
                    if is_source and isinstance(op, nn.Add) and by_channel(op):
                        found.shifts.append(op)
                elif op in layers and _takes_factors(op, value):
                    (found.producers if is_source else found.consumers).append(op)
                else:
                    found.why_fixed = "its channels meet an op that cannot take the factors"
        return found

    @property
    def weights(self) -> Iterator[SSAValue]:
        yield from (value for op in self.producers for value in op.operands[1:])
        yield from (op.operands[1] for op in self.consumers)


def activation_before(y: SSAValue) -> SSAValue | None:
    """The result of the activation that gives `y`, directly or through a factor by channel."""
    if isinstance(op := y.owner, Operation) and (scaled := by_channel(op)):
        x = scaled[0]
        if scaling_after(x) and _is_activated(x):
            return x
    return y if _is_activated(y) else None


def _is_activated(y: SSAValue) -> bool:
    if not isinstance(op := y.owner, NnOp) or op.is_pinned or len(facts(y).shape or ()) < 3:
        return False
    return SelfGate.before(y) is not None


def _carried_through(op: NnOp) -> tuple[SSAValue, ...]:
    """The result and the operands of `op` that keep in step if all get the same factors."""
    if op.is_pinned or not op.results or not op.operands:
        return ()
    if any(facts(v).shape is None for v in (*op.operands, *op.results)):
        return ()
    data, result = list(op.operands[:1]), facts(op.result).dims
    commutes = isinstance(op, _COMMUTING)
    if isinstance(op, nn.Add):
        data, commutes = [shifted[0]] if (shifted := by_channel(op)) else list(op.operands), True
    elif isinstance(op, nn.Multiply):
        data = [x for x in op.operands if not isinstance(x.owner, GATES)]
        commutes = len(data) == 1 and not is_constant(data[0]) and not SelfGate.after(data[0])
    elif isinstance(op, nn.Reshaping):
        x = facts(op.x).dims
        return (op.result, op.x) if len(x) > 1 and x[:2] == result[:2] else ()
    elif isinstance(op, nn.ReduceMean):
        axes = op.axes and facts(op.axes).ints
        return (op.result, op.x) if axes and min(facts(op.x).axes(axes)) > 1 else ()
    are_alike = (facts(x).dims[1:2] == result[1:2] and facts(x).rank == len(result) for x in data)
    return (op.result, *data) if commutes and all(are_alike) else ()


def _takes_factors(op: NnOp, value: SSAValue) -> bool:
    if op is value.owner:
        return isinstance(op, nn.Conv)
    is_input = [x is value for x in op.operands] == [True, *[False] * (len(op.operands) - 1)]
    return is_input and (isinstance(op, nn.Conv) or facts(value).rank == 2)


class Rescaling:
    """For each op, what its weights, its constant or its result must be multiplied by."""

    def __init__(self) -> None:
        self._operands = defaultdict[Operation, dict[int, list[Array]]](lambda: defaultdict(list))
        self._results = dict[SSAValue, Array]()

    def divide(self, channels: Channels, factors: Array) -> None:
        """Notes what it takes to divide the channels by `factors`, and keep the outputs."""
        for op in channels.producers:
            for index, value in list(enumerate(op.operands))[1:]:
                self._operands[op][index].append(along_channels(1 / factors, facts(value).rank + 1))
        for op in channels.consumers:
            self._operands[op][1].append(_along_inputs(op, factors))
        with_constants = list(channels.shifts)
        for y in channels.activations:
            if scaling := scaling_after(y):
                with_constants.append(scaling[0])
            else:
                self._results[y] = along_channels(1 / factors, facts(y).rank)
        for op in with_constants:
            index = list(map(is_constant, op.operands)).index(True)
            self._operands[op][index].append(along_channels(1 / factors, facts(op.result).rank))

    def of(self, op: NnOp) -> Outcome:
        """What takes the place of `op`."""
        if op.results and (factors := self._results.pop(op.result, None)) is not None:
            return Replace({op.result: nn.Multiply(op.result, factors)}, before=op.next_op)
        if not (changes := self._operands.pop(op, None)):
            return None
        inputs = [x and _times(x, changes.get(index, [])) for index, x in enumerate(op.inputs)]
        if isinstance(op, nn.Multiply):
            x, constant = sorted(filter(None, inputs), key=is_constant)
            if np.allclose(array(constant), 1, rtol=1e-6):
                return x
        return op.with_inputs(*inputs)


def _along_inputs(op: NnOp, factors: Array) -> Array:
    """The factors of a layer's input, shaped to broadcast with its weights."""
    if not isinstance(op, nn.Conv):
        return factors if op.field_values.get("trans_b") else factors[:, None]
    filters, _, *taps = facts(op.weight).static_shape or ()
    by_group = factors.reshape(op.group, -1, *[1] * len(taps))
    return by_group if op.group == 1 else by_group.repeat(filters // op.group, 0)


def _times(x: SSAValue, factors: list[Array]) -> SSAValue:
    if not factors or not is_constant(x):
        return reduce(lambda value, each: nn.Multiply(value, each).result, factors, x)
    shape = np.broadcast_shapes(weights(x).shape, *(each.shape for each in factors))
    scaled = derived(lambda data: math.prod(factors, start=data), x, shape=shape)
    names.set_value_name(scaled, names.value_name(x))
    return scaled
