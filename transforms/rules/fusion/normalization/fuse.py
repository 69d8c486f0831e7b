"""Layer, RMS, instance and group normalisation."""

import math
from typing import ClassVar

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.dialects import nn
from planish.dialects.dtypes import F16, F32, Array
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.patterns import Capture, x
from planish.dialects.tensor import all_ints
from planish.transforms.rewrite.options import CREATING
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import ROUNDING, Declined, Outcome, Rule
from planish.transforms.rules.fusion.guards import needs_wider_numbers
from planish.transforms.rules.fusion.normalization import affine
from planish.transforms.rules.fusion.normalization.affine import filled, is_filled
from planish.transforms.rules.fusion.normalization.standardized import (
    Standardized,
    standardized,
    variance_below,
)
from planish.transforms.toolkit.reshape import padded

_LARGEST_SCALE = 1 << 15
"""The fused op needs a scale, if only of ones. A longer one would grow the file too much."""


class FuseStandardized(Rule):
    """Builds the op with a scale of 1. Other rules then take in the scale and bias that follow."""

    numerics = ROUNDING
    roots = (nn.Sqrt, nn.Power)

    def build(self, found: Standardized) -> NnOp | Declined | None:
        raise NotImplementedError

    def near_miss(self, op: nn.Sqrt | nn.Power) -> Declined | None:
        return None

    def match(self, op: nn.Sqrt | nn.Power) -> Outcome:
        if not facts(op.result).dtype.is_float:
            return None
        if (found := standardized(op)) is None:
            return self.near_miss(op)
        fused, place = self.build(found), found.occurrence
        if not isinstance(fused, NnOp):
            return fused
        return needs_wider_numbers(found.x) or place.replace(place.rebuilt(fused.result))


class FuseInstanceNormalization(FuseStandardized):
    """(x - mean(x)) / sqrt(variance(x) + e) -> instance_normalization(x), over the spatial axes"""

    fuses = nn.InstanceNormalization

    def build(self, found: Standardized) -> NnOp | Declined | None:
        shape = facts(found.x).dims
        if not found.is_centred or found.axes != tuple(range(2, len(shape))):
            return None
        if not isinstance(channels := shape[1], int) or not 0 < channels <= _LARGEST_SCALE:
            return None
        if self._suits_a_layer(found):
            return None
        ones, zeros = (filled(number, (channels,), found.x) for number in (1, 0))
        return nn.InstanceNormalization(found.x, ones, zeros, epsilon=found.epsilon)

    def _suits_a_layer(self, found: Standardized) -> bool:
        """Whether to prefer a layer normalisation. Where both fit, the scale after it decides."""
        if isinstance(layer := _trailing(nn.LayerNormalization, found), Declined):
            return False
        rank, place = facts(found.x).rank, found.occurrence
        users = (use.operation for use in place.top.uses)
        factors = [v for user in users if isinstance(user, nn.Multiply) for v in user.operands]
        for scale in (place.factor.value, *factors):
            if scale is not None and scale is not place.top:
                _, channels, *spatial = padded(facts(scale).dims, rank)[-rank:]
                if (channels != 1) != any(size != 1 for size in spatial):
                    return channels == 1
        return rank == 3 and not self.target.check_new(layer)


def _trailing(kind: type[nn.TrailingNormalization], found: Standardized) -> NnOp | Declined:
    shape, count = facts(found.x).dims, len(found.axes)
    if found.axes[0] != len(shape) - count:
        return Declined("it does not normalise the last axes")
    sizes = all_ints(shape[-count:])
    if sizes is None or not 0 < math.prod(sizes) <= _LARGEST_SCALE:
        return Declined(f"there can be no scale of shape {list(shape[-count:])}")
    return kind(found.x, filled(1, sizes, found.x), axis=-count, epsilon=found.epsilon)


class FuseLayerNormalization(FuseStandardized):
    """(x - mean(x)) / sqrt(variance(x) + e) -> layer_normalization(x), over the last axes"""

    fuses: ClassVar[type[nn.TrailingNormalization]] = nn.LayerNormalization
    formula = "(x - mean(x)) / sqrt(variance(x) + e)"
    is_centred = True

    def build(self, found: Standardized) -> NnOp | Declined | None:
        return _trailing(self.fuses, found) if found.is_centred == self.is_centred else None

    def near_miss(self, op: nn.Sqrt | nn.Power) -> Declined | None:
        ops = variance_below(op, is_centred=self.is_centred)
        return self.resembles(ops) if ops else None


class FuseRMSNormalization(FuseLayerNormalization):
    """x / sqrt(mean(x * x) + e) -> rms_normalization(x), over the last axes"""

    fuses = nn.RMSNormalization
    formula = "x / sqrt(mean(x * x) + e)"
    is_centred = False


class FuseGroupNormalization(Rule):
    """A normalisation of x reshaped to [batch, groups, ...] -> group_normalization(x)"""

    numerics = ROUNDING
    fuses = nn.GroupNormalization
    can_only_decline = False  # one group for each channel is an instance normalisation
    _grouped = nn.Reshaping.of(x, ...)
    pattern = nn.Reshaping.of(
        nn.InstanceNormalization.of(_grouped, ...).as_op("norm").alone()
        | nn.LayerNormalization.of(_grouped, ...).as_op("norm").alone(),
        ...,
    )

    def rewrite(
        self, op: nn.Reshaping, x: SSAValue, norm: nn.InstanceNormalization | nn.LayerNormalization
    ) -> Outcome:
        shape, grouped = facts(x).dims, facts(norm.x).dims
        if facts(op.result).shape != shape or min(len(shape), len(grouped)) < 3:
            return None
        channels, groups = shape[1], grouped[1]
        if not isinstance(channels, int) or not isinstance(groups, int) or not groups:
            return None
        if grouped[0] != shape[0] or channels % groups or (per_group := _by_group(norm)) is None:
            return None
        scale, bias = (np.repeat(np.resize(p, groups), channels // groups) for p in per_group)
        if groups == channels:
            return nn.InstanceNormalization(x, scale, bias, epsilon=norm.epsilon)
        return nn.GroupNormalization(x, scale, bias, num_groups=groups, epsilon=norm.epsilon)


def _by_group(norm: nn.InstanceNormalization | nn.LayerNormalization) -> list[Array] | None:
    """Returns the scale and the bias, where they are constant within each group."""
    if isinstance(norm, nn.InstanceNormalization):
        known = is_constant(norm.scale) and is_constant(norm.bias)
        return [array(norm.scale), array(norm.bias)] if known else None
    is_plain = is_filled(norm.scale, 1) and is_filled(norm.bias, 0)
    return [np.ones(1), np.zeros(1)] if is_plain and facts(norm.x).axis(norm.axis) == 2 else None


class AbsorbNormalizationCasts(Rule):
    """A normalisation between casts to f32 and back to f16: the op computes in f32 by itself."""

    numerics = ROUNDING
    _widened = nn.Cast.of(x, to=F32)
    _norm = nn.TrailingNormalization.of(_widened, Capture("scale"), stash_type=F32)
    pattern = nn.Cast.of(_norm.as_op("norm").alone(), to=F16)

    def rewrite(self, x: SSAValue, scale: SSAValue, norm: nn.TrailingNormalization) -> Outcome:
        if facts(x).dtype is not F16:
            return None
        if not is_filled(scale, 1):
            return Declined("the scale would lose precision")
        return norm.with_inputs(x, nn.constant(array(scale), F16))


class FuseNormalizations(Pass):
    """Recognises layer, RMS, instance and group normalisation, with their scale and bias."""

    name = "nn-fuse-normalizations"
    reads = CREATING | {"size_threshold"}
    rules = (
        FuseInstanceNormalization,
        FuseLayerNormalization,
        FuseRMSNormalization,
        FuseGroupNormalization,
        AbsorbNormalizationCasts,
        affine.AbsorbNormalizationScale,
        affine.AbsorbNormalizationBias,
    )
