"""Calibrates a model, rounds its layers in the forms asked for, and plans the rewrites."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING, TypeAlias, cast

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from planish.checking.inputs.samples import Sample
from planish.dialects import dims, names, nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.execution.loaded_model import LoadedModel
from planish.quantization.calibration import Calibration, Watcher
from planish.quantization.choices import Choices, Chooser
from planish.quantization.equalization import Channels
from planish.quantization.forms import Form
from planish.quantization.layers import (
    Kind,
    Layer,
    LeftAlone,
    find_layers,
    refuse_quantized,
)
from planish.quantization.outputs import Peaks, parts_of, require_one_scale
from planish.quantization.plan import Plan
from planish.quantization.ranges import Histogram, Range
from planish.quantization.rounded import (
    Inputs,
    Rounded,
    StaticBias,
    grid_for,
    round_layer,
)
from planish.quantization.rounding import ErrorFeedback
from planish.quantization.smoothing import Smoothing, best_smoothing
from planish.quantization.static_part import StaticPart, rectified_sum
from planish.quantization.static_rules import bias_sizes
from planish.quantization.statistics import InputStatistics
from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError, first_few
from planish.support.progress import progress
from planish.transforms.rewrite.run import Run
from planish.transforms.toolkit.reshape import reshape_sources

if TYPE_CHECKING:
    from planish.quantization.quantize import Quantize

Assignment: TypeAlias = Mapping[Layer, Form]

_LONGEST_WIDE_MEAN = 128
_LARGEST_RUN = 10**9
"""Bytes of weights. Without data, a larger model is only streamed."""


class Quantizer:
    """It may equalise the channels of `module`, which otherwise stays as it is."""

    def __init__(
        self,
        settings: Quantize,
        module: ModuleOp,
        samples: Sequence[Sample],
        excluded: Collection[Operation],
        run: Run,
        *,
        has_wide_integers: bool = False,
    ) -> None:
        """With `has_wide_integers`, a later step holds in 32 bits what stays a float here."""
        refuse_quantized(module)
        if settings.static and not samples:
            raise PlanishError("--static needs --data, from which it takes the ranges")
        self.settings, self.module, self._excluded = settings, module, excluded
        self._has_wide_integers = has_wide_integers
        self.calibration = Calibration(LoadedModel(module), samples) if samples else None
        self.why_lacking = cache(partial(settings.why_lacking, module))
        self.choices: dict[Layer, Choices] = {}
        self.left_alone: list[LeftAlone] = []
        self.too_wide: list[SSAValue] = []
        """The activations that stay floats in spite of `--static`."""
        self._statistics: dict[Layer, InputStatistics] = {}
        self._smoothings: dict[Layer, Smoothing] = {}
        self._histograms = defaultdict[SSAValue | Layer, Histogram](Histogram)
        self._rounded: dict[tuple[Layer, Form], Rounded] = {}
        self._find_layers()
        if settings.bits == 4 and self.choices:
            self._require_narrow()
        if self.calibration:
            if self._equalize(self.calibration, run):
                self._find_layers()
            self._calibrate(self.calibration)
        else:
            self._smooth_without_data()
        for message in self._warnings():
            run.say(module, Diagnostic("warning", message))

    def _warnings(self) -> Iterator[str]:
        if self.too_wide and not self._has_wide_integers:
            ops = (f"'{names.display_name(cast(Operation, x.owner))}'" for x in self.too_wide)
            yield f"outliers do not fit 8 bits, so floats are kept after {first_few(ops, 1)}"
        if (
            self.settings.bits == 4
            and self.choices
            and all(f.bits > 4 for f in self.at(4).values())
        ):
            yield "no layer of this model takes 4 bits, so all have 8"

    # What to quantise.

    def _find_layers(self) -> None:
        layers, self.left_alone = find_layers(self.module, self._excluded.__contains__)
        function, has_data = LoadedModel(self.module).function, self.calibration is not None
        chooser = Chooser(function, layers, self.why_lacking, has_data, self.settings.static)
        self.choices = {}
        for layer in layers:
            if (choices := chooser.choices(layer)) is None:
                self._leave_alone(layer, self.why_lacking(Form.WEIGHTS_ONLY) or "")
            elif not choices.usual.is_static and chooser.is_too_small(layer):
                self._leave_alone(layer, "it is too small to gain")
            else:
                self.choices[layer] = choices

    def _leave_alone(self, layer: Layer, reason: str) -> None:
        self.choices.pop(layer, None)
        self.left_alone += (LeftAlone(use.op, layer.weights, reason) for use in layer.uses)

    def _require_narrow(self) -> None:
        multiplies = any(layer.inputs for layer in self.choices)
        is_static = any(choices.usual.is_static for choices in self.choices.values())
        form = Form.STATIC_4 if is_static else Form.BLOCKS_4 if multiplies else Form.TABLE_4
        if reason := self.why_lacking(form):
            raise PlanishError(f"4 bits are not possible here: {reason}")

    def require_layers(self) -> None:
        if not self.choices:
            reasons = Counter(each.reason for each in self.left_alone).most_common(1)
            why = (
                f"its weights are left alone, since {reasons[0][0]}"
                if reasons
                else "it has no matrix of weights"
            )
            raise PlanishError(f"the model has nothing to quantise: {why}")

    def at(self, bits: int) -> Assignment:
        return {layer: choices.at(bits) for layer, choices in self.choices.items()}

    def _stays_float(self, op: Operation) -> bool:
        return op in self._excluded or (isinstance(op, NnOp) and op.is_pinned)

    def _static_part(self, assignment: Assignment, *, only_needed: bool = False) -> StaticPart:
        static = (layer for layer, form in assignment.items() if form.is_static)
        ops = {use.op for layer in static for use in layer.uses if use.kind is not Kind.TABLE}
        if not ops:
            return StaticPart()
        everywhere = self.settings.static and not only_needed
        unbounded = self.calibration.unbounded if self.calibration else ()
        return StaticPart.of(
            self.module,
            ops,
            self._stays_float,
            {*self.too_wide, *unbounded},
            everywhere=everywhere,
            at_ports=self.settings.options.convert_interface,
        )

    # Calibration.

    def _equalize(self, calibration: Calibration, run: Run) -> bool:
        layers = dict.fromkeys(op for op in self._static_part(self.at(8)).operands)
        weighted = {
            use.op for layer in self.choices if Kind.OTHER not in layer.kinds for use in layer.uses
        }
        found, seen = dict[Operation, Channels](), set[Operation]()
        for op in layers:
            if isinstance(op, nn.Conv) and op not in seen:
                found[op] = Channels.around(op, weighted)
                seen.update(found[op].producers)
        free = (channels for channels in found.values() if not channels.why_fixed)
        calibration.run("Equalising", ((x, each.watch) for each in free for x in each.watched))
        pending = {op: c for op, c in found.items() if c.why_fixed or c.peaks is not None}
        return self.settings.equalize(self.module, pending, run)

    def _calibrate(self, calibration: Calibration) -> None:
        self._statistics = calibration.input_statistics(self.choices)
        for layer, choices in list(self.choices.items()):
            if choices.usual.is_static and layer.inputs and layer not in self._statistics:
                self._leave_alone(layer, "no sample of the data reaches it")
            elif choices.usual.is_static and not calibration.unbounded.isdisjoint(layer.inputs):
                self._keep_float_input(layer)
        part = self._static_part(self.at(8))
        self._smooth(self._statistics, part)
        taken = (op.operands[index] for op, indices in part.operands.items() for index in indices)
        values = dict.fromkeys([*taken, *part.results])
        watchers = [watcher for x in values for watcher in self._range_watchers(x)]
        for layer, smoothing in self._smoothings.items():
            if self.choices[layer].usual.is_static:
                watch = partial(_add_smoothed, self._histograms[layer], smoothing)
                watchers += ((x, watch) for x in layer.inputs)
        ports = calibration.model.outputs if self.settings.options.convert_interface else ()
        rounded_ports = [port for port in ports if port.value in part.results]
        peaks = {x: Peaks(x) for port in rounded_ports for x in parts_of(port.value)}
        watchers += ((x, each.add) for x, each in peaks.items())
        calibration.run("Finding ranges", watchers)
        for port in rounded_ports:
            scale = self._histograms[part.results[port.value]].best_range.scale
            require_one_scale(port, scale, peaks)
        needed = self._static_part(self.at(8), only_needed=True)
        optional = (
            x for x, source in part.results.items() if x is source and x not in needed.results
        )
        self.too_wide = [x for x in optional if self._histograms[x].has_outliers]

    def _keep_float_input(self, layer: Layer) -> None:
        """A fixed range would turn the NaN or infinity in its input into an ordinary number."""
        if self.why_lacking(Form.WEIGHTS_ONLY):
            self._leave_alone(layer, "its input holds NaN, infinity or a huge number")
        else:
            self.choices[layer] = Choices(Form.WEIGHTS_ONLY)

    def _smooth(self, statistics: Mapping[Layer, InputStatistics], part: StaticPart) -> None:
        for shared, layers in _by_statistics(statistics, statistics).items():
            usual = {self.choices[layer].usual for layer in layers}
            has_floats = not any(x in part.results for layer in layers for x in layer.inputs)
            is_product = all(Kind.PRODUCT in layer.kinds for layer in layers)
            if is_product and has_floats and Form.WEIGHTS_ONLY not in usual:
                smoothing = best_smoothing(
                    shared, layers, is_static=Form.STATIC in usual, is_real=bool(self.calibration)
                )
                self._smoothings |= dict.fromkeys(layers, smoothing)

    def _smooth_without_data(self) -> None:
        layers = [layer for layer, each in self.choices.items() if each.usual is Form.PER_TOKEN]
        if layers and sum(layer.weights.nbytes for layer in self.choices) < _LARGEST_RUN:
            with suppress(PlanishError):  # the model takes no such inputs
                if calibration := Calibration.on_random_tokens(LoadedModel(self.module)):
                    self._smooth(calibration.input_statistics(layers), StaticPart())

    def _range_watchers(self, x: SSAValue) -> list[Watcher]:
        histogram, terms = self._histograms[x], list[Array]()
        if (total := rectified_sum(x)) is None:
            return [(x, histogram.add)]
        return [(x, terms.append), (total, partial(histogram.add_term, terms))]

    def _input_range(self, layer: Layer, x: SSAValue, part: StaticPart) -> Range:
        source = layer if layer in self._histograms else part.results.get(x, x)
        return self._histograms[source].best_range

    # Rounding.

    def _smoothing(self, layer: Layer, form: Form) -> Smoothing:
        is_own_scale = form.is_in_blocks and Kind.TABLE not in layer.kinds
        return Smoothing() if is_own_scale else self._smoothings.get(layer, Smoothing())

    def rounded(self, assignment: Assignment) -> dict[Layer, Rounded]:
        """But for the layers that stay floats."""
        wanted = {layer: form for layer, form in assignment.items() if form is not Form.FLOAT}
        missing = [layer for layer, form in wanted.items() if (layer, form) not in self._rounded]
        part = self._static_part(self.at(8))
        with progress("Rounding", len(missing)) as begin:
            for statistics, layers in _by_statistics(missing, self._statistics).items():
                known: dict[bool, Inputs] = {}
                for layer in layers:
                    begin(layer.name)
                    smoothing = self._smoothing(layer, form := wanted[layer])
                    is_plain = smoothing.centre is None and smoothing.factors is None
                    if statistics.count and is_plain not in known:
                        feedback = ErrorFeedback(smoothing.of_moments(statistics), statistics.count)
                        known[is_plain] = Inputs(feedback, statistics.mean)
                    grid = grid_for(layer, form, portable=self.settings.portable)
                    bias = self._largest_bias(layer, part) if form.is_static else None
                    rounded = round_layer(layer, form, grid, smoothing, known.get(is_plain), bias)
                    self._rounded[layer, form] = rounded
        return {layer: self._rounded[layer, form] for layer, form in wanted.items()}

    def _largest_bias(self, layer: Layer, part: StaticPart) -> StaticBias:
        # A budget may end the static part elsewhere, and an input then has its own range.
        inputs = [use.op.operands[0] for use in layer.uses if use.kind is not Kind.TABLE]
        ranges = (self._input_range(layer, x, p) for x in inputs for p in (part, StaticPart()))
        sizes = [bias_sizes(use.op, layer.channels) for use in layer.uses]
        return StaticBias(np.max(sizes, 0), min(each.scale for each in ranges))

    def activation_error(self, layer: Layer, form: Form) -> float:
        """What rounding the layer's input adds to the mean squared error of a row of its result."""
        smoothing = self._smoothing(layer, form)
        noise = smoothing.input_noise if form is Form.PER_TOKEN else 0
        if form.is_static and layer.inputs:
            noise = self._input_range(layer, layer.inputs[0], StaticPart()).error
        factors = 1 if smoothing.factors is None else smoothing.factors
        return noise * float((layer.column_squares * factors**2).sum()) if noise else 0

    # The plan.

    def _takes_wide_input(self, layer: Layer, x: SSAValue) -> bool:
        """A short mean of bytes fits two bytes, which keeps its outliers and costs little."""
        if not self._has_wide_integers or layer.kinds != {Kind.PRODUCT}:
            return False
        smoothing, mean = self._smoothings.get(layer, Smoothing()), reshape_sources(x)[-1]
        if (
            smoothing.factors is not None
            or smoothing.centre is not None
            or mean not in self.too_wide
        ):
            return False
        is_mean = isinstance(mean.owner, nn.GlobalAveragePool | nn.ReduceMean)
        count = is_mean and facts(cast(NnOp, mean.owner).operands[0]).size // facts(mean).size
        return is_mean and dims.at_most(count, _LONGEST_WIDE_MEAN)

    def plan(self, assignment: Assignment) -> Plan:
        plan, part = Plan(), self._static_part(assignment)
        plan.left_alone = {each.op: each.reason for each in self.left_alone}
        ranges = {
            x: self._histograms[source].best_range
            for x, source in part.results.items()
            if self._histograms[source].is_reached
        }
        plan.results = {
            x.owner: range_ for x, range_ in ranges.items() if isinstance(x.owner, Operation)
        }
        for op, indices in part.operands.items():
            histograms = {index: self._histograms[op.operands[index]] for index in indices}
            if all(histogram.is_reached for histogram in histograms.values()):
                plan.operands[op] = {index: each.best_range for index, each in histograms.items()}
        for layer, rounded in self.rounded(assignment).items():
            for use in layer.uses:
                plan.weights.setdefault(use.op, []).append((use, rounded))
                if self._takes_wide_input(layer, use.op.operands[0]):
                    plan.operands.pop(use.op, None)
                elif use.op in part.operands:
                    plan.operands[use.op] = {0: self._input_range(layer, use.op.operands[0], part)}
        return plan


def _by_statistics(
    layers: Iterable[Layer], statistics: Mapping[Layer, InputStatistics]
) -> dict[InputStatistics, list[Layer]]:
    groups = defaultdict(list)
    for layer in layers:
        groups[statistics.get(layer) or InputStatistics()].append(layer)
    return groups


def _add_smoothed(histogram: Histogram, smoothing: Smoothing, x: Array) -> None:
    histogram.add(smoothing.of_input(x))
