"""Convolutions, products and normalisations with constant weights, seen as one kind of layer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant, weights
from planish.dialects import nn
from planish.dialects.dtypes import Array, widened
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.weights import Weights
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.rule import Declined
from planish.transforms.toolkit.constants import derived, growth


@dataclass(frozen=True)
class LinearLayer:
    """An op whose second operand is its weight, and whose third, if it takes one, its bias."""

    op: NnOp
    axis: int
    """The axis of the result's channels."""
    spread: Callable[[Array], Array]
    """Shapes one number for each of those channels to broadcast against the weight."""

    @property
    def weight(self) -> SSAValue:
        return self.op.operands[1]

    @property
    def takes_bias(self) -> bool:
        return len(self.op.slots) > 2

    @property
    def bias(self) -> Array | None:
        """Returns the bias in float64, as it is added to the result."""
        if not self.takes_bias or (value := self.op.inputs[2]) is None:
            return None
        factor = self.op.beta if isinstance(self.op, nn.Gemm) else 1
        return array(value).astype(np.float64) * factor

    def rebuilt(
        self, options: Options, x: SSAValue, factor: Array | None, bias: Array | None, *folded: NnOp
    ) -> SSAValue | Declined:
        """Builds the layer on `x`, its weight times `factor`, with a new bias. `folded` go too."""
        weight, old = self.weight, weights(self.weight)
        if factor is not None:
            if too_large := growth(options, old.nbytes, [self.op, *folded]):
                return too_large
            if not _scales_safely(old, factor):
                return Declined(f"the scaled weights are out of the range of {old.dtype}")
            precise = factor.astype(np.float64 if old.dtype.bits == 64 else np.float32)
            weight = derived(lambda data: widened(data) * precise, weight, shape=old.shape)
        inputs: list[Any] = [x, weight, *self.op.inputs[2:]]
        if bias is not None:
            with np.errstate(over="ignore"):
                inputs[2] = bias.astype(old.dtype.numpy)
            if not np.isfinite(inputs[2]).all():
                return Declined(f"the new bias is out of the range of {old.dtype}")
        changes = {"beta": 1.0} if isinstance(self.op, nn.Gemm) else {}
        return self.op.with_inputs(*inputs, **changes).result


def _scales_safely(weight: Weights, factor: Array) -> bool:
    sizes = np.abs(factor[factor != 0])
    if weight.dtype.bits >= 32 and ((sizes > 1e-12) & (sizes <= 1)).all():
        return True  # without reading the weights
    with np.errstate(all="ignore"):
        data = weight.array()
        if weight.dtype.bits >= 32 and (sizes > 1e-12).all():
            largest = max(float(data.max(initial=0)), -float(data.min(initial=0)))
            return bool(largest * sizes.max() < np.finfo(data.dtype).max)
        # Narrow floats also lose small values, so measure what rounding does.
        exact = data.astype(np.float64) * factor
        error = np.linalg.norm(exact.astype(data.dtype).astype(np.float64) - exact)
        return bool(error <= np.linalg.norm(exact) * float(np.spacing(np.ones((), data.dtype))))


def as_layer(op: object) -> LinearLayer | None:
    kinds = (nn.Conv, nn.ConvTranspose, nn.Gemm, nn.MatMul, nn.ChannelNormalization)
    if not isinstance(op, NnOp) or not isinstance(op, kinds) or len(op.results) > 1:
        return None
    if not all(map(is_constant, op.operands[1:3])) or not facts(op.result).dtype.is_float:
        return None
    shape = weights(op.operands[1]).shape
    units = (1,) * (len(shape) - 2)
    match op:
        case nn.ConvTranspose(group=group):
            depth = shape[0] // group
            return LinearLayer(op, 1, lambda c: c.reshape(group, -1, *units).repeat(depth, 0))
        case nn.Conv():
            return LinearLayer(op, 1, lambda c: c.reshape(-1, 1, *units))
        case nn.Gemm(trans_b=True):
            return LinearLayer(op, -1, lambda c: c[:, None])
        case nn.Gemm() | nn.MatMul():
            return LinearLayer(op, -1, lambda c: c) if len(shape) > 1 else None
    return LinearLayer(op, 1, lambda c: c) if shape == facts(op.result).dims[1:2] else None
