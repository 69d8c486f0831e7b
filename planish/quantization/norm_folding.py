"""Gives a normalisation's weights the factors and the centre that equalise its result."""

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.analysis.constants import array, is_constant
from planish.dialects import nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.quantization.plan import PlannedRule, named_after
from planish.transforms.rewrite.rule import Declined, Outcome, Replace
from planish.transforms.toolkit.uses import sole_user


class FoldEqualization(PlannedRule):
    """(norm(x, scale, bias) - centre) * f -> norm(x, scale * f, (bias - centre) * f)

    A residual sum that also reads the norm gets the centre back, by the bias of its other term.
    The factors of a gated product go into the scales of the product that is gated.
    """

    roots = (nn.Subtract, nn.Multiply)

    def match(self, op: NnOp) -> Outcome:
        if op not in self.plan.equalizing:
            return None
        x, values = op.operands[0], array(op.operands[1])
        if not isinstance(source := x.owner, NnOp) or source.parent is not op.parent:
            return None
        is_shift = isinstance(op, nn.Subtract)
        if (new := _shifted(x, -values) if is_shift else _scaled(x, values)) is None:
            return None
        others = (user for user in readers(x) if user is not op)
        biases = [_bias_of_other_term(user, x) if is_shift else None for user in others]
        if not all(biases):
            return Declined("another op needs the value as it is")
        moved = {b: named_after(b, "centred", array(b) + values) for b in filter(None, biases)}
        first = [bias.owner for bias in moved.values() if isinstance(bias.owner, Operation)]
        return Replace({x: new, op.result: new, **moved}, before=source, first=first)


def readers(x: SSAValue) -> list[Operation]:
    """The ops that take the elements of `x`."""
    users = dict.fromkeys(use.operation for use in x.uses)
    return [user for user in users if not isinstance(user, nn.ShapeOf | nn.Size)]


def _by_feature(op: object, kind: type[NnOp]) -> tuple[SSAValue, SSAValue] | None:
    """The operands of an op of this kind, if the second is a constant for each feature."""
    if not isinstance(op, kind) or op.is_pinned:
        return None
    x, constant = sorted(op.operands, key=is_constant)
    is_vector = is_constant(constant) and array(constant).shape == facts(op.result).dims[-1:]
    return (x, constant) if is_vector else None


def _parameters(op: object) -> list[SSAValue]:
    """The scale and any bias of a normalisation, if they are constants."""
    if not isinstance(op, nn.TrailingNormalization) or op.is_pinned or len(op.results) > 1:
        return []
    return list(op.operands[1:]) if all(map(is_constant, op.operands[1:])) else []


def _scaled(x: SSAValue, factors: Array) -> SSAValue | None:
    def times(constant: SSAValue) -> SSAValue:
        return named_after(constant, "equalized", array(constant) * factors)

    if isinstance(op := x.owner, NnOp) and (parameters := _parameters(op)):
        return op.with_inputs(op.operands[0], *map(times, parameters)).result
    if found := _by_feature(op, nn.Multiply):
        return nn.Multiply(found[0], times(found[1])).result
    if isinstance(op, nn.Multiply) and not op.is_pinned:  # as a gate is, or a product's scales
        for y, other in op.operands, op.operands[::-1]:
            is_own = y.has_one_use() and y.owner.parent is op.parent
            is_wide = (facts(y).shape or ())[-1:] == factors.shape
            if is_own and is_wide and (inner := _scaled(y, factors)):
                return op.with_inputs(*(inner if z is y else other for z in op.operands)).result
    for kind in nn.Add, nn.Subtract:
        found = _by_feature(op, kind)
        if found and sole_user(found[0]) is op and (inner := _scaled(found[0], factors)):
            assert isinstance(op, NnOp)
            return op.with_inputs(
                *(inner if y is found[0] else times(y) for y in op.operands)
            ).result
    return None


def _shifted(x: SSAValue, shift: Array) -> SSAValue | None:
    if isinstance(op := x.owner, nn.LayerNormalization) and (parameters := _parameters(op)):
        bias = (array(op.bias) if op.bias else np.zeros_like(array(op.scale))) + shift
        return op.with_inputs(op.x, op.scale, named_after(parameters[-1], "centred", bias)).result
    if found := _by_feature(op, nn.Add):
        return nn.Add(found[0], named_after(found[1], "centred", array(found[1]) + shift)).result
    return None


def _bias_of_other_term(total: Operation, x: SSAValue) -> SSAValue | None:
    """For `x + (y + bias)`, the bias, if nothing else depends on it."""
    if not isinstance(total, nn.Add) or total.is_pinned or total.parent is not x.owner.parent:
        return None
    for term in total.operands:
        found = _by_feature(term.owner, nn.Add) if term is not x and term.has_one_use() else None
        if found and found[1].has_one_use() and found[1].owner.parent is total.parent:
            return found[1] if facts(term).dims[-1:] == facts(x).dims[-1:] else None
    return None
