"""Joins the reshapes and the casts that stand between two ops which were each legalized."""

from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import I32, I64
from planish.dialects.inference import facts
from planish.transforms.rewrite.rule import EXACT, Outcome, Rule
from planish.transforms.toolkit.reshape import (
    needs_allowzero,
    reshape_sources,
    reshaped_in_one_op,
)
from planish.transforms.toolkit.sizes import shape_value


class _Bridge(Rule):
    numerics = EXACT
    respects_target = False  # the search goes on from what it makes
    rewrites_pinned = True

    def is_held(self, value: SSAValue) -> bool:
        shape = facts(value).shape
        return shape is not None and self.target.holds_rank(len(shape))


class SkipHighRank(_Bridge):
    """reshape(reshape(x)) -> reshape(x), past a tensor whose rank is too high"""

    roots = (nn.Reshaping,)

    def match(self, op: nn.Reshaping) -> Outcome:
        if self.is_held(op.operands[0]) or not self.is_held(op.result):
            return None
        source = next(filter(self.is_held, reversed(reshape_sources(op.operands[0]))), None)
        if source is None:
            return None
        shape = facts(op.result).dims
        if (result := reshaped_in_one_op(source, shape)) is not None:
            return result
        sizes = shape_value(shape, source, *op.operands, is_readable=self.is_held)
        return nn.Reshape(source, sizes, allowzero=needs_allowzero(facts(source).dims, shape))


class ReadSizesAtLowRank(_Bridge):
    """shape_of(x) -> the same sizes from other tensors, where the rank of `x` is too high"""

    roots = (nn.ShapeOf,)

    def match(self, op: nn.ShapeOf) -> Outcome:
        if facts(op.x).shape is None or self.is_held(op.x):
            return None
        return shape_value(facts(op.result).entries(), op.x, is_readable=self.is_held)


class SkipWideIntegers(_Bridge):
    """cast(cast(x, int64), int32) -> x, for int32"""

    roots = (nn.Cast,)

    def match(self, op: nn.Cast) -> Outcome:
        inner = op.x.owner
        if op.to is I32 and isinstance(inner, nn.Cast) and inner.to is I64:
            return inner.x if facts(inner.x).dtype is I32 else None
        return None


BRIDGES = (SkipHighRank, ReadSizesAtLowRank, SkipWideIntegers)
