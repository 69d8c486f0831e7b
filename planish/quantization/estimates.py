"""The loss to expect of each layer in each scheme, from rounding it in only one."""

from collections.abc import Mapping

from planish.checking.measuring.quality import Qualities
from planish.quantization import sensitivity
from planish.quantization.calibration import Calibration
from planish.quantization.layers import Layer
from planish.quantization.planning import round_layers
from planish.quantization.schemes import Scheme
from planish.quantization.selection import Assignment

_NOISE = {
    **dict.fromkeys((Scheme.BLOCKS_4, Scheme.TABLE_4), 1.0),
    **dict.fromkeys((Scheme.PER_TOKEN, Scheme.STATIC, Scheme.WEIGHTS_ONLY), 1 / 64),
    Scheme.BLOCKS: 1 / 256,
    Scheme.STATIC_4: 2.0,
    Scheme.FLOAT: 0.0,
}
"""The variance of a rounded weight. A channel's largest weight is about twice a block's."""


class Estimates:
    """Without data, a layer's loss is the squared relative error of its weights."""

    def __init__(
        self, calibration: Calibration, probes: Assignment, qualities: Qualities, sample_count: int
    ) -> None:
        self._calibration = calibration
        self._probes = round_layers(calibration, probes)
        errors = {layer: rounded.error for layer, rounded in self._probes.items()}
        self._gains: Mapping[Layer, float]
        """The outputs' loss for each unit of squared error in the layer's result."""
        if observer := calibration.observer:
            step = max(len(observer.samples) // sample_count, 1)
            samples = observer.samples[step // 2 :: step][:sample_count]
            losses = sensitivity.losses(observer, samples, self._probes, qualities)
            self._gains = {layer: loss / (errors[layer] or 1) for layer, loss in losses.items()}
        else:
            self._gains = {layer: 1 / (each.signal or 1) for layer, each in self._probes.items()}

    def loss(self, layer: Layer, scheme: Scheme) -> float:
        if scheme is Scheme.FLOAT:
            return 0
        probe = self._probes[layer]
        of_weights = probe.error * self._noise(scheme) / self._noise(probe.scheme)
        return self._gains[layer] * (of_weights + self._activation_error(layer, scheme))

    def _activation_error(self, layer: Layer, scheme: Scheme) -> float:
        """What rounding the layer's input adds to the mean squared error of a row of its result."""
        smoothing = self._calibration.smoothing(layer, scheme)
        noise = smoothing.input_noise if scheme is Scheme.PER_TOKEN else 0
        if scheme.is_static and layer.inputs:
            noise = self._calibration.input_parameters(layer, layer.inputs[0]).error
        factors = 1 if smoothing.factors is None else smoothing.factors
        return noise * float((layer.column_squares * factors**2).sum()) if noise else 0

    def _noise(self, scheme: Scheme) -> float:
        has_7_bits = self._calibration.selection.options.portable and scheme.bits == 8
        return _NOISE[scheme] * (4 if has_7_bits and scheme is not Scheme.WEIGHTS_ONLY else 1)
