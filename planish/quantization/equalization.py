"""Cross-layer equalisation: evens out channels, since a static activation has one scale for all."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.analysis.constants import array, is_constant
from planish.dialects import nn
from planish.dialects.dtypes import Array
from planish.dialects.op import NnOp
from planish.quantization.channels import Channels, Rescaling
from planish.quantization.gates import SelfGate, scaling_after
from planish.quantization.kernels import IntegerKernels
from planish.quantization.ranges import likely_peaks
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import BEHAVIOUR, Outcome, Rule
from planish.transforms.rewrite.run import Run

_GAIN_FOR_A_MUL = 2
"""Factors after an activation take an op, so they must divide the squared error by this much."""


@dataclass(eq=False)
class ChannelSizes:
    """The largest magnitude that calibration saw in each channel."""

    channels: Channels
    kernels: IntegerKernels
    _peaks: Array | None = None
    _counts: Counter[SSAValue] = field(default_factory=Counter)

    def watchers(self) -> Iterator[tuple[SSAValue, Callable[[Array], None]]]:
        for x in dict.fromkeys(op.operands[0] for op in self.channels.consumers):
            yield x, partial(self._watch, x, -math.inf, 1)
        for y in self.channels.activations:
            if self.kernels.scales_by_convolving and (gate := SelfGate.before(y)):
                scaling = scaling_after(y)  # the gate's input will have the same factors
                factors = scaling[1] if scaling else 1
                yield gate.x, partial(self._watch, gate.x, gate.lowest, factors)

    def _watch(self, value: SSAValue, lowest: float, factors: Array | int, x: Array) -> None:
        axes = (0, *range(2, x.ndim))
        below = -np.maximum(x.min(axes, initial=0), lowest)
        peaks = np.maximum(x.max(axes, initial=0), below) * factors
        self._peaks = peaks if self._peaks is None else np.maximum(self._peaks, peaks)
        self._counts[value] += x.size // len(peaks)

    def factors(self) -> Array | None:
        """What to divide each channel by, or None if that is not worth the ops that it takes.

        A depthwise convolution takes any factors into its scales, so its channels become even.
        Other weights round worse for them, so those get a share.
        """
        consumers, peaks = self.channels.consumers, self._peaks
        if peaks is None or not peaks.any() or not consumers:
            return None
        reach = np.sqrt(sum(_relative(_column_sizes(op)) ** 2 for op in consumers))
        is_free = self.kernels.forms.per_channel_weights and all(map(_is_depthwise, consumers))
        if not is_free and not self.channels.activations:
            return np.asarray(_relative(peaks) ** 0.5 / _relative(reach) ** 0.25, np.float32)
        sizes = likely_peaks(peaks, max(self._counts.values()))
        factors = sizes if is_free else sizes**0.6 / _relative(reach) ** 0.25
        plain, even = (np.square((sizes / s).max() * s * reach).sum() for s in (1, factors))
        if self.channels.activations and plain < _GAIN_FOR_A_MUL * even:
            return None
        return np.asarray(factors / np.median(factors), np.float32)


def channel_groups(
    convolutions: Iterable[nn.Conv], layers: Container[Operation], kernels: IntegerKernels
) -> dict[Operation, Channels]:
    """The channels of the results and of the activated inputs, each by the op that starts them."""
    found, seen = dict[Operation, Channels](), set[SSAValue]()
    for conv in convolutions:
        for start in conv.result, conv.x:
            if start in seen or not isinstance(start.owner, Operation):
                continue
            channels = Channels.around(start, layers)
            if start is conv.result or channels.activations:
                seen.update(channels.values)
                found[start.owner] = channels
            if channels.why_fixed:
                continue
            if channels.activations and not kernels.scales_activations:
                channels.why_fixed = "the target has no factors by channel for an activation"
            elif not all(is_constant(each) and each.has_one_use() for each in channels.weights):
                channels.why_fixed = "a layer on its channels has shared or computed weights"
    return found


def _is_depthwise(op: NnOp) -> bool:
    return isinstance(op, nn.Conv) and op.group > 1 and array(op.weight).shape[1] == 1


def _column_sizes(op: NnOp) -> Array:
    data = array(op.operands[1])
    if isinstance(op, nn.Conv):
        grouped = data.reshape(op.group, len(data) // op.group, data.shape[1], -1)
    else:
        grouped = data[None, :, :, None] if op.field_values.get("trans_b") else data[None, None]
    return np.ravel(np.sqrt(np.einsum("gfct,gfct->gc", grouped, grouped)))


def _relative(sizes: Array) -> Array:
    """The sizes over their median, floored: a channel that was silent may not be so later."""
    typical = np.median(sizes) or sizes.max() or 1
    return np.asarray(np.maximum(sizes / typical, 0.25))


class EqualizeChannels(Rule):
    """conv(relu(conv(x, a)), b) -> conv(relu(conv(x, a / s)), b * s); a Swish gets a Mul for s"""

    numerics = BEHAVIOUR
    roots = (NnOp,)
    respects_target = False  # the ops of a group change together

    def __init__(self, source: Equalize, options: Options, run: Run) -> None:
        super().__init__(options, run, is_asked_for=True)
        self.source = source

    def match(self, op: NnOp) -> Outcome:
        if reason := self.source.fixed.get(op):  # it may still take the factors of its input
            self.run.decline(self, op, reason, {op}, warn=False)
        return self.source.rescaling.of(op)


@dataclass(frozen=True)
class Equalize(Pass):
    """Equalises the channels that calibration has measured."""

    name = "quantize-equalize"
    rules = (EqualizeChannels,)
    single_sweep = True

    rescaling: Rescaling = field(default_factory=Rescaling)
    fixed: Mapping[Operation, str] = field(default_factory=dict)
    """Why the channels of an op's result keep their sizes."""

    def make_rules(self, run: Run) -> list[Rule]:
        return [EqualizeChannels(self, self.options, run) for _ in self.selected_rules()]
