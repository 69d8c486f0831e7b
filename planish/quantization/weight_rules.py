"""Rules for weights that are turned back into floats: tables, and those of any other op."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import F32
from planish.dialects.op import NnOp
from planish.quantization.plan import PlannedRule, levels_of, named_after
from planish.transforms.rewrite.rule import Declined, Outcome
from planish.transforms.toolkit.build import Value, cast, tensor
from planish.transforms.toolkit.reshape import reshaped

if TYPE_CHECKING:
    from planish.quantization.rounded import QuantizedWeights


def unpacked(packed: Value) -> Value:
    """Each byte's two levels. Gather takes no 4-bit type, and not every runtime has bit ops."""
    both = nn.Cast(packed, to=F32)
    high = nn.Floor(nn.Multiply(both, 1 / 16))
    return nn.Subtract(nn.Concat(nn.Subtract(both, nn.Multiply(high, 16)), high, axis=-1), 8)


class QuantizeTable(PlannedRule):
    """gather(table, i) -> gather(levels, i) * gather(scales, i) + the mean row, and slices alike"""

    roots = (nn.Gather, nn.Slice)

    def match(self, op: NnOp) -> Outcome:
        if not (planned := self.planned(op)):
            return None
        rounded, (table, *others) = planned[1], op.inputs
        assert table is not None

        def rows(constant: SSAValue) -> Value:
            if isinstance(op, nn.Gather):
                return nn.Gather(constant, op.index)
            return nn.Slice(constant, *others[:2], [0], *others[3:])

        scales = rounded.scales.array()
        if rounded.scheme.is_in_blocks:
            levels = unpacked(rows(named_after(table, "quantized", rounded.packed_levels)))
            steps = cast(rows(named_after(table, "scale", scales[..., None])), F32)
            result: Value = _without_blocks(nn.Multiply(levels, steps), rounded.layer.depth)
        else:
            levels = nn.Cast(rows(named_after(table, "quantized", rounded.stored_levels)), to=F32)
            result = nn.Multiply(levels, rows(named_after(table, "scale", scales)))
        if rounded.smoothing.factors is not None:
            result = nn.Multiply(result, 1 / rounded.smoothing.factors)
        return result if rounded.row_mean is None else nn.Add(result, rounded.row_mean)


def _without_blocks(x: Value, depth: int) -> Value:
    return reshaped(x, (*tensor(x).dims[:-2], depth))


class QuantizeWeightsOnly(PlannedRule):
    """op(weights) -> op(cast(levels) * scales), which a runtime computes once, as it loads"""

    roots = (NnOp,)

    def match(self, op: NnOp) -> Outcome:
        if op in self.plan.left_alone and op not in self.plan.weights:
            return Declined(self.plan.left_alone[op])
        planned = self.plan.weights.get(op, ())
        uses = [(use, each) for use, each in planned if each.scheme.is_restored]
        if not uses or isinstance(op, QuantizeTable.roots):
            return None
        inputs: list[Value | None] = list(op.inputs)
        for use, rounded in uses:
            old = op.inputs[use.index]
            assert old is not None
            inputs[use.index] = _restored(rounded, old, use.axis)
        return op.with_inputs(*inputs)


def _restored(rounded: QuantizedWeights, old: SSAValue, axis: int) -> Value:
    scales = np.reshape(rounded.scales.array(), (-1, *[1] * (tensor(old).rank - 1 - axis)))
    levels = nn.Cast(levels_of(rounded, old, axis), to=F32)
    return nn.Multiply(levels, named_after(old, "scale", scales))
