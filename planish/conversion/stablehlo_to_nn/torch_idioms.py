"""Rewrites what torch-mlir spells in its own way into what the fusions know."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.polynomial import Polynomial
from xdsl.ir import SSAValue

from planish.conversion.stablehlo_to_nn.views import is_fixed, number_in
from planish.dialects import nn
from planish.dialects.dtypes import F32, F64
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.patterns import Capture, x
from planish.transforms.rewrite.rule import ROUNDING, Declined, Outcome, Rule
from planish.transforms.toolkit.build import Value, cast

_MOST_STEPS = 24
_ERF_ERROR = 5e-7
"""A few units in the last place of a float32 near 1, as kernels of erf have too."""


class RecognizeErf(Rule):
    """clip(p(z) / q(z), -1, 1) for z = clip(x, -b, b) -> erf(x), where the quotient is that"""

    numerics = ROUNDING
    _quotient = nn.Divide.of(Capture("above"), Capture("below"))
    pattern = nn.Clip.of(_quotient, -1, 1)

    def rewrite(self, op: NnOp, above: SSAValue, below: SSAValue) -> Outcome:
        clip = next(_clips_under(below), None)
        if clip is None or facts(op.result).dtype is not F32 or not (clip.low and clip.high):
            return None
        known: dict[SSAValue, Polynomial] = {clip.result: Polynomial([0, 1])}
        p, q = (_polynomial(value, known) for value in (above, below))
        low, high = number_in(clip.low), number_in(clip.high)
        if p is None or q is None or low is None or high is None:
            return None
        if facts(clip.x).shape != facts(op.result).shape:
            return None
        # Even powers of one sign have no root, so no pole lies between the points that are tried.
        has_no_root = not q.coef[1::2].any() and (q.coef[::2] * q.coef[0] > 0).all()
        points = np.linspace(-8, 8, 4000)
        inside, erf = points.clip(low, high), np.vectorize(math.erf)(points)
        is_bounded = low >= -8 and high <= 8
        if not (has_no_root and is_bounded) or not np.allclose(
            (p(inside) / q(inside)).clip(-1, 1), erf, rtol=_ERF_ERROR, atol=0
        ):
            return Declined("the quotient is not erf")
        return nn.Erf(clip.x)


def _clips_under(value: SSAValue) -> Iterator[nn.Clip]:
    found = [value]
    for each in found:
        if isinstance(op := each.owner, nn.Clip):
            yield op
        elif isinstance(op, nn.Add | nn.Multiply) and len(found) < _MOST_STEPS:
            found += (operand for operand in op.operands if operand not in found)


def _polynomial(
    value: SSAValue, known: dict[SSAValue, Polynomial], steps: int = _MOST_STEPS
) -> Polynomial | None:
    """Reads sums and products of numbers and of the values that are `known`."""
    op = value.owner
    if value in known:
        return known[value]
    if isinstance(op, nn.Constant):
        return None if (number := number_in(value)) is None else Polynomial([number])
    if not steps or not isinstance(op, nn.Add | nn.Multiply):
        return None
    if (a := _polynomial(op.lhs, known, steps - 1)) is None:
        return None
    if (b := _polynomial(op.rhs, known, steps - 1)) is None or len(a) + len(b) > _MOST_STEPS:
        return None
    known[value] = a + b if isinstance(op, nn.Add) else a * b
    return known[value]


class NarrowVariance(Rule):
    """sqrt(f32(variance(f64(x))) + epsilon) -> sqrt(variance(x) + epsilon), as PyTorch's norms"""

    numerics = ROUNDING
    pattern = nn.Sqrt.of(nn.Add.of(nn.Cast.of(x, to=F32), Capture("epsilon")))

    def rewrite(self, x: SSAValue, epsilon: SSAValue) -> Outcome:
        if facts(x).dtype is not F64 or is_fixed(x) or not is_fixed(epsilon):
            return None
        if (narrow := _narrowed(x, {})) is None:
            return Declined("it is no variance of centred elements, so it may need its 64 bits")
        return nn.Sqrt(nn.Add(narrow, epsilon))


def _narrowed(value: SSAValue, built: dict[SSAValue, Value], steps: int = 12) -> Value | None:
    """Builds `value` in 32 bits, if it takes differences only from the elements themselves.

    A difference of two means of squares would lose the digits that the 64 bits are there for.
    """
    op = value.owner
    if value in built or facts(value).dtype is not F64:
        return built.get(value, value)
    if is_fixed(value):
        return cast(value, F32)
    if isinstance(op, nn.Cast):
        return cast(op.x, F32) if facts(op.x).dtype is not F64 else None
    is_centring = isinstance(op, nn.Subtract) and isinstance(op.lhs.owner, nn.Cast)
    kinds = nn.Multiply | nn.Divide | nn.ReduceSum | nn.ReduceMean | nn.Reshaping | nn.Broadcast
    if not steps or not isinstance(op, NnOp) or not (is_centring or isinstance(op, kinds)):
        return None
    operands = [_narrowed(each, built, steps - 1) for each in op.operands]
    if None in operands:
        return None
    built[value] = op.with_inputs(*operands)
    return built[value]


RULES = (RecognizeErf, NarrowVariance)
