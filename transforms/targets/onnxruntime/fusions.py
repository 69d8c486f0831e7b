"""Rewrites that pay on one of ONNX Runtime's providers, whose profile names them.

Which of them pay differs: on the CPU, SkipLayerNormalization takes six times as long as the two
ops that it replaces.
"""

from collections.abc import Collection
from typing import ClassVar, NamedTuple

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.analysis.constants import is_constant, weights
from planish.dialects import dims, nn
from planish.dialects.dtypes import F16, F32
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.rewrite.passes import TargetPass
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome, Replace, Rule
from planish.transforms.rules.fusion.normalization.standardized import standardized
from planish.transforms.toolkit.constants import derived
from planish.transforms.toolkit.polynomials import Term, kept_alive
from planish.transforms.toolkit.subsets import has_window

LONG_ATTENTION = 1024


class _Normalized(NamedTuple):
    """`result` is `x` normalised along its last axis, times a scale and plus a shift, by `ops`."""

    x: SSAValue
    parameters: list[SSAValue]
    epsilon: float
    result: SSAValue
    ops: Collection[Operation]


def _residual_sum(x: SSAValue) -> nn.Add | None:
    """Returns the sum of two computed tensors of rank 2 or 3 that `x` is."""
    if not isinstance(total := x.owner, nn.Add) or any(map(is_constant, total.operands)):
        return None
    return total if len(facts(x).shape or ()) in (2, 3) and facts(x).dtype in (F16, F32) else None


def _is_along_last(op: nn.TrailingNormalization) -> bool:
    return facts(op.x).axis(op.axis) == facts(op.x).rank - 1 and len(op.results) == 1


class FuseSkipNormalization(Rule):
    numerics = ROUNDING
    is_optional = True
    respects_target = False  # it asks the target itself, which lets no other rule make these ops
    makes: ClassVar[type[NnOp]]

    def find(self, op: NnOp) -> _Normalized | None:
        if isinstance(op, nn.TrailingNormalization) and _is_along_last(op):
            return _Normalized(op.x, list(op.operands[1:]), op.epsilon, op.result, [op])
        return None

    def match(self, op: NnOp) -> Outcome:
        if (found := self.find(op)) is None or (total := _residual_sum(found.x)) is None:
            return None
        shape = facts(found.x).dims
        if total.parent is not op.parent or any(facts(x).shape != shape for x in total.operands):
            return Declined("the terms may differ in shape, or are summed in another block")
        if not all(is_constant(p) and facts(p).shape == shape[-1:] for p in found.parameters):
            return Declined("the scale and the shift must be constants, one for each feature")
        gives_sum = any(use.operation not in found.ops for use in found.x.uses)
        # The op stands where the sum does, which may be before the old constants.
        parameters = (nn.constant(weights(value)) for value in found.parameters)
        count = 4 if gives_sum else 1
        fused = self.makes(*total.operands, *parameters, epsilon=found.epsilon, results=count)
        if illegal := self.target.check(fused):
            return Declined(illegal.message)
        kept = {found.x: fused.results[3]} if gives_sum else {}
        return Replace({found.result: fused.results[0], **kept}, before=total)


class FuseSkipLayerNormalization(FuseSkipNormalization):
    """layer_normalization(x + skip) -> skip_layer_normalization(x, skip), which gives the sum"""

    roots = (nn.LayerNormalization,)
    makes = nn.SkipLayerNormalization


class FuseSkipRMSNormalization(FuseSkipNormalization):
    """rms_normalization(x + skip) -> skip_simplified_layer_normalization(x, skip)"""

    roots = (nn.RMSNormalization,)
    makes = nn.SkipSimplifiedLayerNormalization


class FuseSpelledSkipRMSNormalization(FuseSkipNormalization):
    """y / sqrt(mean(y * y) + e) * scale of y = x + skip -> skip_simplified_layer_normalization"""

    roots = (nn.Sqrt, nn.Power)
    makes = nn.SkipSimplifiedLayerNormalization

    def find(self, op: NnOp) -> _Normalized | None:
        assert isinstance(op, nn.Sqrt | nn.Power)
        found = standardized(op) if facts(op.result).dtype.is_float else None
        if found is None or found.is_centred or found.axes != (facts(found.x).rank - 1,):
            return None
        place = found.occurrence
        result, scale, ops = place.top, place.factor.value, list(place.ops)
        if scale is None and isinstance(user := result.get_user_of_unique_use(), nn.Multiply):
            (scale,) = (value for value in user.operands if value is not result)
            result, ops = user.result, [*ops, user]
        if scale is None or place.addend or place.factor != Term(1, place.factor.value):
            return None
        assert isinstance(result.owner, Operation)
        if kept_alive(ops, result.owner):
            return None
        return _Normalized(found.x, [scale], found.epsilon, result, ops)


class SumBeforeLayerNormalization(Rule):
    """layer_normalization(x + skip) -> the same with Sum, which the runtime does not fuse"""

    numerics = EXACT
    is_optional = True
    roots = (nn.LayerNormalization, nn.Sqrt)

    def match(self, op: nn.LayerNormalization | nn.Sqrt) -> Outcome:
        if isinstance(op, nn.LayerNormalization):
            x = op.x if op.x.has_one_use() else None
        else:  # the runtime fuses the spelled-out ops first
            found = standardized(op) if facts(op.result).dtype.is_float else None
            x = found.x if found and found.is_centred else None
        if x is None or (total := _residual_sum(x)) is None:
            return None
        return Replace({x: nn.EltwiseN(*total.operands, operation="sum")}, before=total)


class SubtractBeforeGelu(Rule):
    """gelu(x * scale + bias) -> gelu(x * scale - (-bias)), which the runtime does not fuse"""

    numerics = EXACT
    is_optional = True
    roots = (nn.Gelu,)

    def match(self, op: nn.Gelu) -> Outcome:
        """Its BiasGelu takes twice as long as its Gelu. A product could take the bias itself."""
        if not isinstance(total := op.x.owner, nn.Add) or facts(op.x).dtype is not F32:
            return None
        x, bias = sorted(total.operands, key=is_constant)
        if op.approximate != "none" or not isinstance(x.owner, nn.Multiply):
            return None
        if not (is_constant(bias) and facts(bias).rank == 1 and bias.has_one_use()):
            return None
        negated = derived(np.negative, bias, shape=weights(bias).shape)
        return Replace({op.x: nn.Subtract(x, negated)}, before=total)


class PackAttentionOperands(Rule):
    """group_query_attention(the three parts of a split of x) -> group_query_attention(x)"""

    numerics = EXACT
    is_optional = True
    roots = (nn.GroupQueryAttention,)

    def match(self, op: nn.GroupQueryAttention) -> Outcome:
        split = op.query.owner
        if not isinstance(split, nn.Split) or list(split.results) != list(op.inputs[:3]):
            return None
        if facts(split.x).axis(split.axis) != 2:
            return None
        return op.with_inputs(split.x, None, None, *op.inputs[3:])


def is_plain_attention(op: nn.Attention) -> bool:
    """Whether each query sees each key, and all operands are [batch, length, width] in 32 bits."""
    shapes = {(facts(x).shape or ())[1:] for x in op.operands}  # the batches must agree anyway
    if len(op.operands) > 3 or len(op.results) > 1 or has_window(op) or op.softcap:
        return False
    if op.scale == 0 or len(shapes) > 1 or len(shapes.pop()) != 2:
        return False
    return facts(op.query).dtype is F32 and op.softmax_precision in (None, F32)


class FuseLongAttention(Rule):
    """attention over many positions -> multi_head_attention, which takes the scores in blocks"""

    numerics = ROUNDING
    is_optional = True
    respects_target = False
    roots = (nn.Attention,)

    def why_not_round(self, values: Collection[SSAValue]) -> str | None:
        """Each kernel of attention rounds in its own way, so later ops cannot count on its bits."""
        return super().why_not_round(values) if self.options.exact else None

    def match(self, op: nn.Attention) -> Outcome:
        if not is_plain_attention(op):
            return None
        if not dims.at_most(LONG_ATTENTION, facts(op.query).dims[1]):
            return Declined(f"it gains only from {LONG_ATTENTION} positions on")
        fused = nn.MultiHeadAttention(*op.operands, num_heads=op.q_num_heads, scale=op.scale or 0.0)
        return Declined(illegal.message) if (illegal := self.target.check(fused)) else fused


class FuseForRuntime(TargetPass):
    """Makes ONNX Runtime's own ops, or keeps it from making them, as the target's profile says."""

    name = "nn-fuse-for-runtime"
    rules = (
        FuseSkipLayerNormalization,
        FuseSkipRMSNormalization,
        FuseSpelledSkipRMSNormalization,
        SumBeforeLayerNormalization,
        SubtractBeforeGelu,
        PackAttentionOperands,
        FuseLongAttention,
    )


class FuseQuantizedForRuntime(FuseForRuntime):
    """The same for a model that has just been quantised, whose levels nobody relies on yet."""

    name = "quantize-fuse-for-runtime"
    tolerated_discontinuities = (nn.QuantizeLinear, nn.DynamicQuantizeLinear)

    def applies(self) -> bool:
        return FuseForRuntime().with_options(self.options).is_selected
