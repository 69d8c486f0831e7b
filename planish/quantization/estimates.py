"""The loss to expect of each layer in each form, from rounding it in only one."""

from collections.abc import Mapping

from planish.checking.measuring.quality import Qualities
from planish.quantization import sensitivity
from planish.quantization.forms import Form
from planish.quantization.layers import Layer
from planish.quantization.quantizer import Assignment, Quantizer

_NOISE = {
    **dict.fromkeys((Form.BLOCKS_4, Form.TABLE_4), 1.0),
    **dict.fromkeys((Form.PER_TOKEN, Form.STATIC, Form.WEIGHTS_ONLY), 1 / 64),
    Form.BLOCKS: 1 / 256,
    Form.STATIC_4: 2.0,
    Form.FLOAT: 0.0,
}
"""The variance of a rounded weight. A channel's largest weight is about twice a block's."""


class Estimates:
    """Without data, a layer's loss is the squared relative error of its weights."""

    def __init__(
        self, quantizer: Quantizer, probes: Assignment, qualities: Qualities, sample_count: int
    ) -> None:
        self._quantizer, self._probes = quantizer, quantizer.rounded(probes)
        errors = {layer: rounded.error for layer, rounded in self._probes.items()}
        self._gains: Mapping[Layer, float]
        """The outputs' loss for each unit of squared error in the layer's result."""
        if calibration := quantizer.calibration:
            step = max(len(calibration.samples) // sample_count, 1)
            samples = calibration.samples[step // 2 :: step][:sample_count]
            losses = sensitivity.losses(calibration, samples, self._probes, qualities)
            self._gains = {layer: loss / (errors[layer] or 1) for layer, loss in losses.items()}
        else:
            self._gains = {layer: 1 / (each.signal or 1) for layer, each in self._probes.items()}

    def loss(self, layer: Layer, form: Form) -> float:
        if form is Form.FLOAT:
            return 0
        probe = self._probes[layer]
        of_weights = probe.error * self._noise(form) / self._noise(probe.form)
        return self._gains[layer] * (of_weights + self._quantizer.activation_error(layer, form))

    def _noise(self, form: Form) -> float:
        has_7_bits = self._quantizer.settings.portable and form.bits == 8
        return _NOISE[form] * (4 if has_7_bits and form is not Form.WEIGHTS_ONLY else 1)
