"""Carries a scalar factor back through linear ops, to a weight that can take it."""

from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.rewrite.options import CREATING
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import ROUNDING, Declined, Outcome, Rule
from planish.transforms.rules.linear.layers import as_layer
from planish.transforms.toolkit.affine import Affine, absorbs, as_affine, survives

_FARTHEST = 6


class FoldDistantScale(Rule):
    """transpose(reshape(x @ w + b)) @ k * s -> the same on w * s and b * s"""

    numerics = ROUNDING
    roots = (nn.Multiply, nn.Divide)

    def match(self, op: NnOp) -> Outcome:
        affine = as_affine(op)
        if affine is None or affine.scale is None or affine.scale.size != 1:
            return None
        if facts(affine.x).shape != facts(op.result).shape:
            return None
        scaled = self._scaled(affine.x, affine.scale.reshape(()), _FARTHEST)
        # Models place their scales with care where the range is narrow.
        if scaled and facts(scaled).dtype.bits < 32:
            return Declined("moving a scale could overflow or underflow a 16-bit float")
        return scaled

    def _scaled(self, value: SSAValue, factor: Array, reach: int) -> SSAValue | None:
        op = value.owner
        if not reach or not isinstance(op, NnOp) or not value.has_one_use():
            return None
        layer = as_layer(op)
        biased = as_affine(op) if isinstance(op, nn.Add) else None
        own = Affine(value, None, layer.bias) if layer else biased
        if own and absorbs(own, Affine(value, factor), facts(value).dtype):
            return None
        if layer:
            bias = None if layer.bias is None else layer.bias * factor
            rebuilt = layer.rebuilt(self.options, op.operands[0], factor, bias)
            return None if isinstance(rebuilt, Declined) else rebuilt
        if biased and biased.shift is not None:
            shift = biased.shift * factor
            if not survives(shift, facts(value).dtype):
                return None
            inner = self._scaled(biased.x, factor, reach - 1)
            return nn.Add(inner, shift).result if inner else None
        if not isinstance(op, nn.MatMul | nn.Reshaping | nn.Transpose):
            return None
        for index in (0, 1) if isinstance(op, nn.MatMul) else (0,):
            if inner := self._scaled(op.operands[index], factor, reach - 1):
                return op.with_inputs(*op.inputs[:index], inner, *op.inputs[index + 1 :]).result
        return None


class FoldDistantScales(Pass):
    """Folds a scalar factor into a weight that lies a few linear ops before it."""

    name = "nn-fold-distant-scales"
    reads = CREATING | {"size_threshold"}
    rules = (FoldDistantScale,)
