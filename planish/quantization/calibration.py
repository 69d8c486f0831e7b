"""Runs the float model on samples, and gathers what rounding needs to know of its activations."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial

from xdsl.ir import Operation, SSAValue

from planish.analysis.caches import is_cache
from planish.checking.inputs.samples import Sample
from planish.dialects import nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.tensor import is_tensor_type
from planish.execution.loaded_model import LoadedModel
from planish.quantization.application import integer_kernels
from planish.quantization.channels import Rescaling
from planish.quantization.equalization import ChannelSizes, Equalize, channel_groups
from planish.quantization.gates import along_channels, live_range
from planish.quantization.layers import Layer, LayerKind
from planish.quantization.observation import Observer, Watcher
from planish.quantization.outputs import Peaks, parts_of, require_one_scale
from planish.quantization.ranges import Histogram, ScaleAndZeroPoint
from planish.quantization.rounded import QuantizedWeights
from planish.quantization.schemes import Scheme
from planish.quantization.selection import Assignment, LayerSelection
from planish.quantization.smoothing import Smoothing, best_smoothing
from planish.quantization.static_region import StaticRegion, rectified_sum
from planish.quantization.statistics import InputStatistics
from planish.quantization.steady import steady_values
from planish.support.errors import PlanishError
from planish.transforms.rewrite.run import Run

LARGEST_RUN_WITHOUT_DATA = 10**9
"""Bytes of weights. Running the float model takes them all in memory, which streaming does not."""
_RANK_OF_A_PAST = 4


@dataclass
class Calibration:
    """What is known of the selected layers' inputs, and of the activations between them."""

    selection: LayerSelection
    observer: Observer | None
    """None without real samples."""
    statistics: dict[Layer, InputStatistics] = field(default_factory=dict)
    smoothings: dict[Layer, Smoothing] = field(default_factory=dict)
    histograms: dict[SSAValue | Layer, Histogram] = field(init=False)
    """Of each activation, and of each layer's input after smoothing."""
    outliers: list[SSAValue] = field(default_factory=list)
    """The activations that stay floats in spite of `--static`."""
    calibrated: set[Layer] = field(default_factory=set)
    """The products that take the fixed range of their smoothing, and no scale for each token."""
    rounded: dict[tuple[Layer, Scheme], QuantizedWeights] = field(default_factory=dict)
    """What the plans so far have rounded, since a search asks for the same again."""

    def __post_init__(self) -> None:
        self.kernels = integer_kernels(self.selection.module, self.selection.pipeline)
        is_symmetric = self.kernels.forms.symmetric_activations
        self.histograms = defaultdict(partial(Histogram, is_symmetric=is_symmetric))

    @cached_property
    def steady(self) -> set[SSAValue]:
        has_tokens = any(x.usual is Scheme.PER_TOKEN for x in self.selection.choices.values())
        return steady_values(self.selection.module) if has_tokens else set()

    @cached_property
    def has_cache(self) -> bool:
        outputs = LoadedModel(self.selection.module).outputs
        return any(is_tensor_type(port.value.type) and is_cache(port.value) for port in outputs)

    @cached_property
    def may_calibrate_scales(self) -> bool:
        """A fixed range would make a number of a NaN, so no input but a cache may hold floats."""
        options, inputs = self.selection.options, LoadedModel(self.selection.module).inputs
        if not all(is_tensor_type(port.value.type) for port in inputs):
            return False
        floats = (x for x in (facts(port.value) for port in inputs) if x.dtype.is_float)
        are_pasts = all(self.has_cache and len(x.shape or ()) == _RANK_OF_A_PAST for x in floats)
        is_wanted = options.keeps_floor and not options.has_budget
        return are_pasts and is_wanted and not (self.observer and self.observer.has_single_steps)

    def static_region(self, assignment: Assignment, *, only_needed: bool = False) -> StaticRegion:
        """The activations to hold in 8 bits. With `only_needed`, just those that layers need so."""
        uses = (use for layer, each in assignment.items() if each.is_static for use in layer.uses)
        if not (ops := {use.op for use in uses if use.kind is not LayerKind.TABLE}):
            return StaticRegion()
        selection = self.selection
        return StaticRegion.of(
            selection.module,
            ops,
            selection.stays_float,
            {*self.outliers, *(self.observer.unbounded if self.observer else ())},
            self.kernels,
            everywhere=selection.options.static and not only_needed,
            at_ports=selection.pipeline.convert_interface,
        )

    @property
    def weighted_ops(self) -> set[Operation]:
        """The ops whose weights may take factors."""
        layers = (layer for layer in self.selection.choices if LayerKind.OTHER not in layer.kinds)
        return {use.op for layer in layers for use in layer.uses}

    def input_parameters(
        self, layer: Layer, x: SSAValue, region: StaticRegion | None = None
    ) -> ScaleAndZeroPoint:
        """For the input `x` of a static layer. In a region, it may have those of its source."""
        source = region.results.get(x, x) if region else x
        return self.histograms[layer if layer in self.histograms else source].best_parameters

    def smoothing(self, layer: Layer, scheme: Scheme) -> Smoothing:
        if scheme.is_restored:
            return Smoothing()
        has_own_scales = scheme.is_in_blocks and LayerKind.TABLE not in layer.kinds
        return Smoothing() if has_own_scales else self.smoothings.get(layer, Smoothing())


def calibrate(selection: LayerSelection, samples: Sequence[Sample], run: Run) -> Calibration:
    """Cross-layer equalisation may rescale the model's weights. It otherwise stays as it is."""
    model = LoadedModel(selection.module)
    calibration = Calibration(selection, Observer(model, samples) if samples else None)
    if (observer := calibration.observer) is None:
        _smooth_on_random_tokens(calibration, model)
        return calibration
    if _equalize(calibration, observer, run):
        selection.find_layers()
        calibration.observer = observer = Observer(LoadedModel(selection.module), samples)
    calibration.statistics = observer.input_statistics(selection.watched)
    for layer, choices in list(selection.choices.items()):
        if choices.usual.is_static and layer.inputs and layer not in calibration.statistics:
            selection.keep_float_input(layer, "no sample of the data reaches it")
        elif choices.usual.is_static and not observer.unbounded.isdisjoint(layer.inputs):
            selection.keep_float_input(layer, "its input holds NaN, infinity or a huge number")
        if layer not in selection.choices:
            calibration.statistics.pop(layer, None)
    region = calibration.static_region(selection.at(8))
    _smooth(calibration, calibration.statistics, region)
    _find_ranges(calibration, observer, region)
    return calibration


def _equalize(calibration: Calibration, observer: Observer, run: Run) -> bool:
    selection, kernels = calibration.selection, calibration.kernels
    static = calibration.static_region(selection.at(8)).operands
    convolutions = (op for op in static if isinstance(op, nn.Conv))
    groups = channel_groups(convolutions, calibration.weighted_ops, kernels)
    fixed = {op: each.why_fixed for op, each in groups.items() if each.why_fixed}
    free = [ChannelSizes(each, kernels) for op, each in groups.items() if op not in fixed]
    observer.run("Equalising", (watcher for each in free for watcher in each.watchers()))
    rescaling = Rescaling()
    for each in free:
        if (factors := each.factors()) is not None:
            rescaling.divide(each.channels, factors)
    return Equalize(rescaling, fixed).with_options(selection.pipeline).run_on(selection.module, run)


def _smooth(
    calibration: Calibration, statistics: Mapping[Layer, InputStatistics], region: StaticRegion
) -> None:
    for shared, layers in by_statistics(statistics, statistics).items():
        usual = {calibration.selection.choices[layer].usual for layer in layers}
        has_floats = not any(x in region.results for layer in layers for x in layer.inputs)
        is_product = usual == {Scheme.PER_TOKEN} or all(
            LayerKind.PRODUCT in x.kinds for x in layers
        )
        if is_product and has_floats and Scheme.WEIGHTS_ONLY not in usual:
            is_static, is_real = Scheme.STATIC in usual, calibration.observer is not None
            is_steady = usual == {Scheme.PER_TOKEN} and _has_known_range(calibration, layers)
            smoothing = best_smoothing(
                shared,
                layers,
                is_static=is_static,
                is_real=is_real,
                is_steady=is_steady,
                wants_range=is_steady and calibration.may_calibrate_scales,
            )
            calibration.smoothings |= dict.fromkeys(layers, smoothing)


def _has_known_range(calibration: Calibration, layers: Sequence[Layer]) -> bool:
    """Whether the user's samples show how far the products' input reaches on any others."""
    if not (observer := calibration.observer) or observer.samples[0].is_own_text:
        return False
    inputs = {x for layer in layers for x in layer.inputs}
    are_products = all(LayerKind.CONVOLUTION not in layer.kinds for layer in layers)
    return are_products and inputs <= calibration.steady and inputs.isdisjoint(observer.unbounded)


def _smooth_on_random_tokens(calibration: Calibration, model: LoadedModel) -> None:
    choices = calibration.selection.choices
    layers = [layer for layer, each in choices.items() if each.usual is Scheme.PER_TOKEN]
    if layers and sum(layer.weights.nbytes for layer in choices) < LARGEST_RUN_WITHOUT_DATA:
        with suppress(PlanishError):  # the model takes no such inputs
            if observer := Observer.on_random_tokens(model):
                _smooth(calibration, observer.input_statistics(layers), StaticRegion())


def _find_ranges(calibration: Calibration, observer: Observer, region: StaticRegion) -> None:
    selection, histograms = calibration.selection, calibration.histograms
    operands = (op.operands[index] for op, indices in region.operands.items() for index in indices)
    values = dict.fromkeys([*operands, *region.results])
    watchers = [watcher for x in values for watcher in _range_watchers(x, histograms[x], region)]
    for layer, smoothing in calibration.smoothings.items():
        if selection.choices[layer].usual.is_static:
            watch = partial(_add_smoothed, histograms[layer], smoothing)
            watchers += ((x, watch) for x in layer.inputs)
    rounded_outputs = [port for port in observer.model.outputs if port.value in region.results]
    peaks = {x: Peaks(x) for port in rounded_outputs for x in parts_of(port.value)}
    watchers += ((x, each.add) for x, each in peaks.items())
    observer.run("Finding ranges", watchers)
    for port in rounded_outputs:
        scale = histograms[region.results[port.value]].best_parameters.scale
        require_one_scale(port, scale, peaks)
    needed = calibration.static_region(selection.at(8), only_needed=True).results
    optional = (x for x, source in region.results.items() if x is source and x not in needed)
    calibration.outliers = [x for x in optional if histograms[x].has_outliers]


def _range_watchers(x: SSAValue, histogram: Histogram, region: StaticRegion) -> list[Watcher]:
    if (total := rectified_sum(x)) is None:
        return [(x, partial(_add_live, histogram, live_range(x), region.gated.get(x)))]
    terms = list[Array]()
    return [(x, terms.append), (total, partial(histogram.add_term, terms))]


def _add_live(
    histogram: Histogram, bounds: tuple[float, float], factors: Array | None, x: Array
) -> None:
    x = x if bounds[0] == -math.inf else x.clip(*bounds)
    histogram.add(x if factors is None else x * along_channels(factors, x.ndim))


def _add_smoothed(histogram: Histogram, smoothing: Smoothing, x: Array) -> None:
    histogram.add(smoothing.of_input(x))


def by_statistics(
    layers: Iterable[Layer], statistics: Mapping[Layer, InputStatistics]
) -> dict[InputStatistics, list[Layer]]:
    """The layers that read the same inputs, together. One without statistics stands alone."""
    groups = defaultdict(list)
    for layer in layers:
        groups[statistics.get(layer) or InputStatistics()].append(layer)
    return groups
