"""The cost model: which layers gain time from 8-bit activations, on the target.

No choice rests on a measured time, so the same input gives the same bytes. A layer gains by its
kernel, and pays for the activations that it rounds and for the borders of its region.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import TypeAlias

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.analysis import cost
from planish.analysis.constants import is_constant
from planish.analysis.origins import source_of
from planish.dialects import nn
from planish.dialects.dtypes import F32, Array
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Elementwise
from planish.dialects.tensor import UnknownRank, is_tensor_type
from planish.quantization.calibration import Calibration
from planish.quantization.layers import Layer, LayerKind, WeightUse
from planish.quantization.observation import Observer
from planish.quantization.schemes import Scheme
from planish.quantization.selection import Assignment, is_head
from planish.quantization.sensitivity import Rounded
from planish.support.min_cut import best_subset
from planish.transforms.toolkit.uses import sole_user

_Node: TypeAlias = Rounded | Operation

_USUAL_ROWS = 128
_OPS_OF_A_PEAK, _OPS_OF_A_RESULT = 6, 2
"""The ops that a scale for each token adds before a product, and after it."""
_LEAST_GAIN, _LEAST_GAIN_AT_RISK = 0.04, 0.1
"""The share of the time that the convolutions, or the products, must save to be worth any error.
It is more where the error is not known, or has proved large."""
_FEWEST_FAST_CHANNELS, _CHANNELS_IN_A_VECTOR = 4, 16
_FAST_DEPTHWISE_TAPS, _TAPS_OF_A_COPY = (9, 25), 3


class CostModel:
    """Its unit of time is one multiply-add in floats."""

    def __init__(self, calibration: Calibration, usual: Assignment) -> None:
        self._calibration, self._usual = calibration, usual
        self._costs = calibration.selection.forms.costs
        self._gains = defaultdict[_Node, float](float)
        """What each layer or op saves in integers, and each activation costs to round."""
        self._edges = list[tuple[_Node, _Node, float]]()
        """Each with what it costs if its start is in integers and its end is not."""
        self._region = calibration.static_region(usual)
        self._layers: dict[Operation, Layer] = {
            use.op: layer
            for layer, scheme in usual.items()
            if scheme.rounds_activations
            for use in _computing(layer)
        }
        ops = [op for op in walk(calibration.selection.module) if isinstance(op, NnOp)]
        self._results = [y for op in ops for y in op.results if _is_activation(y)]
        self._sizes: Mapping[SSAValue, int] = {}
        convolves = any(isinstance(op, nn.Convolution) for op in self._layers)
        if calibration.observer and (convolves or self._region.operands):
            inputs = (layer.inputs for layer in usual)
            self._sizes = _sizes(calibration.observer, [*self._results, *sum(inputs, ())])
        self._float_time = sum(self._pass(y) for y in self._results)
        for layer, scheme in usual.items():
            for use in _computing(layer):
                self._add_layer(layer, use, scheme)
        if convolves:
            self._add_borders(ops)
        self._pay_for_error()

    def fastest(self, prices: Mapping[Rounded, float]) -> tuple[Assignment, set[Rounded]]:
        """The schemes with the least time if rounding has these prices, and what they round."""
        chosen, choices = self._chosen(prices), self._calibration.selection.choices
        floats = (x for x in self._usual if self._is_open(x) and x not in chosen)
        return {**self._usual, **{x: choices[x].on_floats for x in floats}}, prices.keys() & chosen

    @property
    def least_time(self) -> float:
        return self._float_time - self._gain(self._chosen({}))

    def _is_open(self, layer: Layer) -> bool:
        """Whether the layer may keep float activations. One in 4 bits was asked for."""
        return self._usual[layer] in (Scheme.PER_TOKEN, Scheme.STATIC)

    def _chosen(self, prices: Mapping[Rounded, float]) -> set[_Node]:
        gains = self._gains | {x: self._gains[x] - price for x, price in prices.items()}
        chosen = best_subset(gains, self._edges)
        least = _LEAST_GAIN if self._calibration.observer and not prices else _LEAST_GAIN_AT_RISK
        for kind in LayerKind.PRODUCT, LayerKind.CONVOLUTION:
            layers = (x for x in self._usual if x in chosen and kind in x.kinds)
            if shut := dict.fromkeys(filter(self._is_open, layers), -math.inf):
                without = best_subset(gains | shut, self._edges)
                gain = self._gain(chosen)
                if gain - self._gain(without) < least * (self._float_time - gain):
                    gains, chosen = gains | shut, without
        return chosen

    def _gain(self, chosen: set[_Node]) -> float:
        borders = sum(time for a, b, time in self._edges if a in chosen and b not in chosen)
        return sum(gain for node, gain in self._gains.items() if node in chosen) - borders

    def _add_layer(self, layer: Layer, use: WeightUse, scheme: Scheme) -> None:
        costs, x, rows = self._costs, use.op.operands[0], self._rows(layer, use)
        work = layer.weights.size * (rows + costs.weight)
        self._float_time += work
        if not scheme.rounds_activations:
            return
        self._gains[layer] -= costs.convolution if use.kind is LayerKind.CONVOLUTION else 0
        self._gains[layer] += work * (1 - costs.multiply_add) - self._overhead(layer, use, rows)
        if scheme is Scheme.PER_TOKEN:
            self._gains[layer] -= _OPS_OF_A_RESULT * costs.op
            self._gains[layer] -= rows * layer.channels * costs.conversion
            self._gains[x] = -rows * layer.depth * costs.per_token - _OPS_OF_A_PEAK * costs.op
            self._edges.append((layer, x, math.inf))
        elif x not in self._region.results:
            self._gains[x] = -self._pass(x)
        end = self._rounded_result(use.op) if scheme.is_static else None
        if end in self._region.gated:
            self._gains[end] = -self._elements(end) * costs.gate - costs.op
        elif end and any(each.operation not in self._region.operands for each in end.uses):
            self._gains[end] = -self._pass(end)

    def _overhead(self, layer: Layer, use: WeightUse, rows: float) -> float:
        """What the integer kernel takes beside its multiply-adds."""
        costs, op = self._costs, use.op
        if not isinstance(op, nn.Conv):
            return 0
        _, inputs, *kernel = layer.weights.shape
        taps, usual = math.prod(kernel), layer.weights.size * costs.multiply_add
        if inputs == 1 and op.group > 1:
            is_even = layer.channels % _CHANNELS_IN_A_VECTOR == 0
            has_kernel = len(kernel) == 1 or (is_even and taps in _FAST_DEPTHWISE_TAPS)
            each = costs.depthwise if has_kernel else costs.uneven_depthwise
            return rows * (layer.weights.size * each - usual) + costs.op
        least = costs.narrow_tap * taps * op.group
        if op.group > 1:
            added = least + layer.weights.size * costs.gathering
        elif inputs % _FEWEST_FAST_CHANNELS:  # each row of a window is copied in one piece
            added = least * min(_TAPS_OF_A_COPY / kernel[-1], 1)
            added += layer.weights.size * costs.gathering
        else:
            added = max(least - usual, 0)
        return rows * (added + layer.channels * costs.conversion / 2) + costs.op

    def _pay_for_error(self) -> None:
        """Makes each static op take along the activations that it rounds, and so their prices."""
        for op, indices in self._region.operands.items():
            values = [op.operands[index] for index in indices] if op in self._layers else []
            if end := self._rounded_result(op):
                values.append(end)
            self._edges += ((self._layers.get(op, op), x, math.inf) for x in values)

    def _rounded_result(self, op: Operation | None) -> SSAValue | None:
        """The op's result in 8 bits, which may come after a bias and a clip."""
        for _ in range(3):
            if op is None or op.results[0] in self._region.results:
                break
            op = sole_user(op.results[0])
            if op is None or op in self._region.operands or not op.results:
                return None
        return op.results[0] if op and op.results[0] in self._region.results else None

    def _add_borders(self, ops: list[NnOp]) -> None:
        """Integer convolutions have a layout of their own, which the ops between them may keep."""

        def node(op: object) -> _Node | None:
            if isinstance(op, nn.Convolution):
                return self._layers.get(op)
            return op if isinstance(op, NnOp) and _takes_any_layout(op) else None

        for op in ops:
            if isinstance(op, nn.MaxPool):
                self._add_pool(op)
            for x in filter(_is_activation, () if isinstance(op, nn.ShapeOf) else op.operands):
                time = self._elements(x) * self._costs.border + self._costs.op
                for a, b in (node(op), node(x.owner)), (node(x.owner), node(op)):
                    if a and b:
                        self._edges.append((a, b, time))
                    elif a:
                        self._gains[a] -= time

    def _add_pool(self, op: nn.MaxPool) -> None:
        """A runtime rounds before a max pool what a layer takes from it, also after floats."""
        x, source = op.operands[0], None
        time = self._elements(x) * self._costs.pool_border
        if op in self._region.operands:
            layer = source_of(x, lambda each: _takes_any_layout(each) and each not in self._layers)
            source = self._layers.get(layer.owner) if isinstance(layer.owner, NnOp) else None
        for user in filter(None, (self._layers.get(use.operation) for use in op.results[0].uses)):
            if source:
                self._edges.append((user, source, time))
            elif op not in self._region.operands:
                self._gains[user] -= time

    def _pass(self, x: SSAValue) -> float:
        """The time of an op that goes over `x` once."""
        return self._elements(x) * self._costs.conversion + self._costs.op

    def _elements(self, x: SSAValue) -> int:
        if self._sizes:
            return self._sizes.get(x, 0)
        with suppress(UnknownRank):
            return cost.estimate(facts(x).size)
        return 0

    def _rows(self, layer: Layer, use: WeightUse) -> float:
        """How often one run multiplies by each weight."""
        calibration, op = self._calibration, use.op
        if self._sizes and op.results[0] in self._sizes:
            if isinstance(op, nn.ConvTranspose):
                return self._sizes[op.operands[0]] / layer.weights.shape[0]
            return self._sizes[op.results[0]] / layer.channels
        statistics = calibration.statistics.get(layer)
        if calibration.observer and statistics and use.kind is LayerKind.PRODUCT:
            return statistics.count / len(calibration.observer.samples) / len(layer.inputs)
        if use.kind is LayerKind.PRODUCT and is_head(use):
            return rows if isinstance(rows := (facts(op.result).shape or (1,))[0], int) else 1
        with suppress(UnknownRank):
            if (count := cost.estimate(op.multiply_adds() or 0)) > 0:
                return count / layer.weights.size
        return _USUAL_ROWS


def _computing(layer: Layer) -> Iterator[WeightUse]:
    return (use for use in layer.uses if use.kind is not LayerKind.TABLE)


def _is_activation(x: SSAValue) -> bool:
    return is_tensor_type(x.type) and facts(x).dtype is F32 and not is_constant(x)


def _takes_any_layout(op: NnOp) -> bool:
    pools = nn.Window | nn.GlobalAveragePool | nn.GlobalMaxPool | nn.Reduction
    return isinstance(op, Elementwise | pools | nn.Concat | nn.Split | nn.Resize | nn.Pad)


def _sizes(observer: Observer, values: list[SSAValue]) -> dict[SSAValue, int]:
    """The elements of each value that a sample of middling size reaches."""
    by_size = sorted(observer.samples, key=lambda each: sum(map(np.size, each.feeds.values())))
    found = dict[SSAValue, int]()

    def note(value: SSAValue, x: Array) -> None:
        found[value] = x.size

    one = Observer(observer.model, [by_size[len(by_size) // 2]])
    one.run("Weighing the layers", ((x, partial(note, x)) for x in values))
    return found
