"""What a target's integer kernels take: its profile's table, and what its other limits imply."""

from dataclasses import dataclass

import numpy as np

from planish.dialects import nn
from planish.dialects.dtypes import F32, I8, I32, U8, DType
from planish.dialects.op import building_detached
from planish.transforms.rewrite.quantized_forms import QuantizedForms
from planish.transforms.rewrite.target import Target


@dataclass(frozen=True)
class IntegerKernels:
    forms: QuantizedForms = QuantizedForms()  # noqa: RUF009
    activations: DType = U8
    has_integer_bias: bool = True
    has_global_pool: bool = True
    scales_activations: bool = True
    """Whether a Mul may give the channels of an activation their own factors."""
    scales_by_convolving: bool = True
    """Whether a depthwise convolution of one tap is the way to scale and shift channels."""

    @staticmethod
    def of(target: Target) -> "IntegerKernels":
        forms = target.quantization
        with building_detached():
            x, taps = (nn.constant(np.ones(shape), F32) for shape in ((1, 4, 2, 2), (4, 1, 1, 1)))
            bias = nn.DequantizeLinear(nn.constant([0], I32), nn.constant(1, F32))
            scales = forms.per_channel_weights and not target.check(nn.Multiply(x, taps))
            convolves = not forms.float_results and not target.check(nn.Conv(x, taps, group=4))
            return IntegerKernels(
                forms,
                activation_type(target),
                has_integer_bias=not target.check(bias),
                has_global_pool=not target.check(nn.GlobalAveragePool(x)),
                scales_activations=scales,
                scales_by_convolving=scales and convolves,
            )


def activation_type(target: Target) -> DType:
    with building_detached():
        unit = nn.constant(1, F32), nn.constant(0, U8)
        levels = nn.QuantizeLinear(nn.constant([0], F32), *unit)
        lacks_unsigned = target.check(levels) or target.check(nn.DequantizeLinear(levels, *unit))
    return I8 if lacks_unsigned or target.quantization.symmetric_activations else U8
