"""Rewrites what JAX's libraries spell in their own way into what the fusions know."""

from xdsl.ir import SSAValue

from planish.conversion.stablehlo_to_nn.indices import clipped, known, unwrapped
from planish.conversion.stablehlo_to_nn.sizes import in_shape
from planish.conversion.stablehlo_to_nn.views import is_fixed
from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.patterns import Capture, x
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Outcome, Replace, Rule
from planish.transforms.toolkit.build import along
from planish.transforms.toolkit.reshape import padded, reshape_sources, without_units


class ShortenRangeCheck(Rule):
    """0 <= j and j < n, for j = i + n where i < 0 -> clip(i, -n, n - 1) == i"""

    numerics = EXACT
    pattern = nn.LogicalAnd.of(nn.GreaterEqual.of(x, 0), nn.LessEqual.of(x, Capture("last")))

    def rewrite(self, op: NnOp, x: SSAValue, last: SSAValue) -> Outcome:
        highest = known(last) if facts(last).size == 1 else None
        if highest is None or (plain := unwrapped(x, highest + 1)) is None:
            return None
        inside = nn.Equal(clipped(plain, -highest - 1, highest, last), plain)
        return in_shape(inside, facts(op.result).dims)


class DropNanCheckOfSoftmax(Rule):
    """sum(exp(x - min(max(x), l1(x)))) -> the same with max(x): a NaN reaches the sum anyway"""

    numerics = ROUNDING
    _peak = nn.Minimum.of(nn.ReduceMax.of(x, ...).named("peak"), nn.ReduceL1.of(x, ...))
    _shifted = nn.Subtract.of(x, _peak.alone()).as_op("shift")
    pattern = nn.ReduceSum.of(nn.Exp.of(_shifted).as_op("power"), ...)

    def rewrite(self, op: NnOp, shift: nn.Subtract, power: nn.Exp, peak: SSAValue) -> Outcome:
        users = (use.operation for value in (shift, power) for use in value.result.uses)
        takes_sum = (u in (op, power) or _is_from(u.operands[-1], op) for u in users)
        if not all(takes_sum) or facts(op.result).shape != facts(peak).shape:
            return None
        return Replace({shift.rhs: peak})


def _is_from(value: SSAValue, total: NnOp) -> bool:
    return value.owner is total or (
        isinstance(value.owner, nn.Log) and value.owner.x.owner is total
    )


class AddBiasBeforeSplit(Rule):
    """reshape(x @ w) + bias -> reshape(x @ w + bias), where the reshape splits the last axis"""

    numerics = EXACT
    _product = nn.MatMul.of(...).alone().named("x")
    pattern = nn.Add.of(nn.Reshape.of(_product, ...).as_op("split").alone(), Capture("bias"))

    def rewrite(self, op: NnOp, split: nn.Reshape, x: SSAValue, bias: SSAValue) -> Outcome:
        rows, shape = facts(x).dims[:-1], facts(op.result).dims
        if shape != facts(split.result).dims or shape[: len(rows)] != rows or not is_fixed(bias):
            return None
        if padded(facts(bias).dims, len(shape)) != padded(shape[len(rows) :], len(shape)):
            return None
        return split.with_inputs(nn.Add(x, in_shape(bias, facts(x).dims[-1:])), split.shape)


class NormalizeInGroups(Rule):
    """(x - repeat(mean)) * (f(repeat(variance)) * scale) -> the same on x split into its groups

    Flax takes the statistics of each group, and then repeats them for its channels.
    """

    numerics = ROUNDING
    pattern = nn.Multiply.of(nn.Subtract.of(x, Capture("mean")).alone(), Capture("factor"))

    def rewrite(self, op: NnOp, x: SSAValue, mean: SSAValue, factor: SSAValue) -> Outcome:
        shape, repeat = facts(x).dims, reshape_sources(mean)[-1].owner
        if not isinstance(repeat, nn.Broadcast) or len(shape) < 3 or facts(repeat.result).rank != 3:
            return None
        batch, groups, size = facts(repeat.result).dims
        split = (batch, groups, size, *shape[2:])
        per_group = (batch, groups, *[1] * (len(split) - 2))
        users = (use.operation for use in x.uses if isinstance(use.operation, nn.Reshaping))
        grouped = next((user.result for user in users if facts(user.result).dims == split), None)
        per_channel = (*shape[:2], *[1] * (len(shape) - 2))
        lined_up = (facts(each).dims == per_channel[-facts(each).rank :] for each in (mean, factor))
        if grouped is None or facts(op.result).dims != shape or not all(lined_up):
            return None
        if not grouped.owner.is_before_in_block(op):
            return None

        def by_group(value: SSAValue, depth: int = 6) -> SSAValue | None:
            source = reshape_sources(value)[-1].owner
            if isinstance(source, nn.Broadcast) and facts(source.result).dims == split[:3]:
                is_statistic = without_units(facts(source.x).dims) == without_units(split[:2])
                if not is_statistic or facts(source.x).dims[-1:] not in ((), (1,)):
                    return None
                return in_shape(reshape_sources(source.x)[-1], per_group)
            if not depth or not isinstance(source, NnOp) or not source.elementwise:
                return None
            parts = [v if not facts(v).rank else by_group(v, depth - 1) for v in source.operands]
            return None if None in parts else source.with_inputs(*parts).result

        scale, inverse = None, by_group(factor)
        product = reshape_sources(factor)[-1].owner
        if inverse is None and isinstance(product, nn.Multiply):
            inverse, scale = by_group(product.lhs), product.rhs
            if facts(scale).size != shape[1] or facts(product.result).size != facts(factor).size:
                return None
        if inverse is None or (centre := by_group(mean)) is None:
            return None
        y = in_shape(nn.Multiply(nn.Subtract(grouped, centre), inverse), shape)
        return nn.Multiply(y, along(in_shape(scale, shape[1:2]), 1, len(shape))) if scale else y


RULES = (ShortenRangeCheck, DropNanCheckOfSoftmax, AddBiasBeforeSplit, NormalizeInGroups)
