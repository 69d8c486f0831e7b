"""The loss to expect of each layer in each scheme, from rounding it in only one."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from planish.checking.inputs.samples import Sample
from planish.checking.measuring.quality import Qualities
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.quantization import sensitivity
from planish.quantization.calibration import Calibration
from planish.quantization.gates import along_channels
from planish.quantization.layers import Layer, LayerKind
from planish.quantization.observation import Observer
from planish.quantization.planning import plan, round_layers
from planish.quantization.ranges import ScaleAndZeroPoint
from planish.quantization.schemes import Scheme
from planish.quantization.selection import Assignment
from planish.quantization.sensitivity import Rounded
from planish.quantization.trials import Trials

_NOISE = {
    **dict.fromkeys((Scheme.BLOCKS_4, Scheme.TABLE_4), 1.0),
    **dict.fromkeys((Scheme.PER_TOKEN, Scheme.STATIC, Scheme.WEIGHTS_ONLY), 1 / 64),
    Scheme.BLOCKS: 1 / 256,
    Scheme.WIDE: 1 / 64 / 256**2,
    Scheme.STATIC_4: 2.0,
    Scheme.FLOAT: 0.0,
}
"""The variance of a rounded weight. A channel's largest weight is about twice a block's."""
_MOST_RANKING_SAMPLES, _RANKING_WORK = 4, 2 * 10**8
"""A large model's layers are ranked on fewer samples: their number times its weights is bounded."""


class Estimates:
    """Without data, a layer's loss is the squared relative error of its weights."""

    def __init__(
        self,
        calibration: Calibration,
        probes: Assignment,
        qualities: Qualities,
        sample_count: int | None = None,
        activations: sensitivity.Roundings | None = None,
        samples: Sequence[Sample] = (),
        observer: Observer | None = None,
    ) -> None:
        """An `observer` stands in for that of the data."""
        self._calibration = calibration
        self._probes = round_layers(calibration, probes)
        errors = {layer: rounded.error for layer, rounded in self._probes.items()}
        self._gains: Mapping[Layer, float]
        """The outputs' loss for each unit of squared error in the layer's result."""
        self.measured: Mapping[Rounded, float] = {}
        if observer := observer or calibration.observer:
            affordable = _RANKING_WORK // sum(x.weights.size for x in calibration.selection.choices)
            sample_count = sample_count or max(
                min(affordable, _MOST_RANKING_SAMPLES * (2 if activations else 1)), 1
            )
            samples = samples or observer.samples
            step = max(len(samples) // sample_count, 1)
            samples = samples[step // 2 :: step][:sample_count]
            found = sensitivity.losses(observer, samples, self._probes, qualities, activations)
            self.measured = found
            self._gains = {layer: found[layer] / (error or 1) for layer, error in errors.items()}
        else:
            self._gains = {layer: 1 / (each.signal or 1) for layer, each in self._probes.items()}

    def loss(self, layer: Layer, scheme: Scheme) -> float:
        if scheme is Scheme.FLOAT:
            return 0
        probe = self._probes[layer]
        of_weights = probe.error * self._noise(scheme) / self._noise(probe.scheme)
        return self._gains[layer] * of_weights + self.input_loss(layer, scheme)

    def form(self, layer: Layer, scheme: Scheme) -> str:
        """What the report calls the layer's form."""
        is_calibrated = scheme is Scheme.PER_TOKEN and layer in self._calibration.calibrated
        return "8 bits, a calibrated scale" if is_calibrated else scheme.value

    def input_loss(self, layer: Layer, scheme: Scheme) -> float:
        return self._gains[layer] * self._activation_error(layer, scheme)

    def _activation_error(self, layer: Layer, scheme: Scheme) -> float:
        """What rounding the layer's input adds to the mean squared error of a row of its result."""
        smoothing = self._calibration.smoothing(layer, scheme)
        noise = smoothing.input_noise if scheme is Scheme.PER_TOKEN else 0
        if noise and smoothing.fixed_range and layer in self._calibration.calibrated:
            noise = smoothing.fixed_range.error
        if scheme.is_static and layer.inputs:
            noise = self._calibration.input_parameters(layer, layer.inputs[0]).error
        factors = 1 if smoothing.factors is None else smoothing.factors
        return noise * float((layer.column_squares * factors**2).sum()) if noise else 0

    def _noise(self, scheme: Scheme) -> float:
        has_7_bits = self._calibration.selection.options.portable and scheme.bits == 8
        return _NOISE[scheme] * (4 if has_7_bits and scheme is not Scheme.WEIGHTS_ONLY else 1)


def activation_losses(
    calibration: Calibration, assignment: Assignment, trials: Trials
) -> dict[Rounded, float]:
    """What each rounded activation adds to the loss. A product answers for its own input.

    Only held-out samples show what a range clips.
    """
    planned = plan(calibration, assignment)
    rounding = {x: each for x, each in assignment.items() if each.rounds_activations}
    products = {
        x: each
        for x, each in rounding.items()
        if LayerKind.PRODUCT in x.kinds or not each.is_static
    }
    own = {use.op for layer in products for use in layer.uses}
    inputs = ((op, each) for op, each in planned.operands.items() if op not in own)
    ranges = {op.operands[index]: x for op, each in inputs for index, x in each.items()}
    ranges |= {op.results[0]: each for op, each in planned.results.items()}
    # An op that only moves 8-bit values adds no error.
    region = calibration.static_region(assignment)
    moved = {x for x, source in region.results.items() if x is not source}
    roundings = {x: partial(_through_8_bits, each) for x, each in ranges.items() if x not in moved}
    for op, each in planned.gated.items():
        factors = along_channels(region.gated[y := op.results[0]], facts(y).rank)
        roundings[y] = partial(_through_8_bits, each, factors=factors)
    estimates = Estimates(calibration, products, trials.qualities, None, roundings, trials.samples)
    found = dict(estimates.measured)
    found.update((layer, estimates.input_loss(layer, each)) for layer, each in products.items())
    # Labels that no sample flips, and values inside loops, show no loss.
    least = 1e-3 * sum(found.values()) / max(len(found), 1) or 1
    return {x: max(loss, least) for x, loss in found.items()}


def _through_8_bits(parameters: ScaleAndZeroPoint, x: Array, factors: Array | int = 1) -> Array:
    steps = np.float32(parameters.scale) / factors
    kept = np.rint(x / steps).clip(-parameters.zero_point, 255 - parameters.zero_point)
    return np.asarray(kept * steps)
