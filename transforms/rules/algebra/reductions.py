"""Reductions that meet a transpose or another reduction, or have nothing to reduce."""

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import ROUNDING, Declined, Outcome, Rule, other_users
from planish.transforms.toolkit.reshape import reshaped_in_one_op

_PLAIN = (nn.ReduceSum, nn.ReduceMean, nn.ReduceProd, nn.ReduceMax, nn.ReduceMin)


def _kept_axes(op: nn.Reduction) -> list[int]:
    reduced = op.reduced_axes() or ()
    return [axis for axis in range(facts(op.x).rank) if axis not in reduced]


class ReduceBeforeTranspose(Rule):
    """reduce(transpose(x)) -> reduce(x), where the axes that are left keep their order"""

    numerics = ROUNDING
    roots = (nn.Reduction,)

    def match(self, op: nn.Reduction) -> Outcome:
        if not isinstance(inner := op.x.owner, nn.Transpose) or not (axes := op.reduced_axes()):
            return None
        order = inner.permutation
        if (kept := [order[axis] for axis in _kept_axes(op)]) != sorted(kept):
            return Declined("the transpose reorders the axes that are left")
        direct = op.with_inputs(inner.x, sorted(order[axis] for axis in axes))
        return other_users(inner, op) or (inner.with_inputs(direct) if op.keepdims else direct)


class ComposeReductions(Rule):
    """sum(sum(x)) -> sum(x) over the axes of both, and so for mean, product, max and min"""

    numerics = ROUNDING
    roots = _PLAIN

    def match(self, op: nn.Reduction) -> Outcome:
        inner = op.x.owner
        if not isinstance(inner, type(op)) or inner.keepdims != op.keepdims:
            return None
        first, second = inner.reduced_axes(), op.reduced_axes()
        if not first or not second:
            return None
        if isinstance(op, nn.ReduceMean) and not facts(op.x).dtype.is_float:
            return Declined("each mean of integers truncates")
        later = second if op.keepdims else [_kept_axes(inner)[axis] for axis in second]
        return other_users(inner, op) or op.with_inputs(inner.x, sorted({*first, *later}))


class RemoveUnitReduction(Rule):
    """A sum, mean, product, max or min of one element -> x, without those axes if they go"""

    numerics = ROUNDING
    roots = _PLAIN

    def match(self, op: nn.Reduction) -> Outcome:
        if facts(op.x).shape is None or not (axes := op.reduced_axes()):
            return None
        is_idle = all(facts(op.x).dims[axis] == 1 for axis in axes)
        return reshaped_in_one_op(op.x, facts(op.result).dims) if is_idle else None


class SimplifyReductions(Pass):
    """Merges reductions, and drops the transposes before them and those of one element."""

    name = "nn-simplify-reductions"
    rules = (RemoveUnitReduction, ComposeReductions, ReduceBeforeTranspose)
