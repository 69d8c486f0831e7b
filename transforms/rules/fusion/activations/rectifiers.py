"""Activations that keep `x` where it is positive, and scale it where it is negative."""

import math
from collections.abc import Iterator

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.analysis.constants import array, is_constant
from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.literals import is_splat
from planish.dialects.op import NnOp
from planish.dialects.patterns import Capture, constant, splat, x
from planish.dialects.tensor import fits_into
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome, Rule
from planish.transforms.rules.fusion.guards import needs_wider_numbers
from planish.transforms.toolkit.polynomials import Polynomial, Term, number, occurrences

_POSITIVE = (
    nn.Greater.of(x, 0) | nn.GreaterEqual.of(x, 0) | nn.Less.of(0, x) | nn.LessEqual.of(0, x)
)
_NEGATIVE = (
    nn.Less.of(x, 0) | nn.LessEqual.of(x, 0) | nn.Greater.of(0, x) | nn.GreaterEqual.of(0, x)
)


def _rectifier(x: SSAValue, slope: Term) -> SSAValue | Declined:
    if declined := needs_wider_numbers(x):
        return declined
    if slope.value is None:
        return nn.LeakyRelu(x, negative_slope=slope.coefficient).result
    slopes = facts(slope.value)
    if slopes.dims and not fits_into(slopes.dims, facts(x).dims):
        return Declined("the slope would widen the result")
    if is_constant(slope.value) and not np.isfinite(array(slope.value)).all():
        return Declined("the slope is not finite")
    if slopes.weights is not None and slopes.size and is_splat(array(slope.value)):
        return nn.LeakyRelu(x, negative_slope=slope.coefficient * slopes.weights.first).result
    return nn.PRelu(x, Term(slope.coefficient).times(slope.value)).result


class FuseSelectedSlope(Rule):
    """where(x > 0, x, a * x) -> prelu(x, a), or leaky_relu for a number"""

    numerics = ROUNDING
    _scaled = nn.Multiply.of(x, Capture("slope")).alone()
    pattern = nn.Where.of(_POSITIVE, x, _scaled) | nn.Where.of(_NEGATIVE, _scaled, x)

    def rewrite(self, x: SSAValue, slope: SSAValue) -> Outcome:
        return _rectifier(x, Term(1, slope))


class FuseSelectedZero(Rule):
    """where(x < 0, 0, x) -> relu(x)"""

    numerics = ROUNDING
    pattern = nn.Where.of(_NEGATIVE, 0, x)

    def rewrite(self, x: SSAValue) -> Outcome:
        return nn.Relu(x)


class FuseSelectedPositive(Rule):
    """where(x > 0, x, 0) -> thresholded_relu(x, 0), which unlike relu also turns NaN into 0"""

    numerics = ROUNDING
    pattern = nn.Where.of(_POSITIVE, x, 0)

    def rewrite(self, x: SSAValue) -> Outcome:
        return nn.ThresholdedRelu(x, alpha=0.0)


class FuseLargerSlope(Rule):
    """max(x, a * x) -> prelu(x, a), for several slopes of at most 1"""

    numerics = ROUNDING
    pattern = nn.Maximum.of(x, nn.Multiply.of(x, constant("slope")).alone())

    def rewrite(self, x: SSAValue, slope: SSAValue) -> Outcome:
        if facts(slope).size == 1:
            return None
        if not (array(slope) <= 1).all():
            return Declined("a slope is above 1")
        return _rectifier(x, Term(1, slope))


class FuseSummedSlope(Rule):
    """relu(x) + a * min(x, 0) -> prelu(x, a), or leaky_relu for a number"""

    numerics = ROUNDING
    pattern = nn.Relu.of(x) | nn.Maximum.of(x, 0) | nn.Clip.of(x, 0, None)

    def rewrite(self, op: NnOp, x: SSAValue) -> Outcome:
        for formula, inner in _negative_parts(x) if facts(x).dtype.is_float else ():
            for found in occurrences(formula, inner[-1].results[0], x):
                if found.addend is op.result:
                    fused = _rectifier(x, found.factor)
                    return fused if isinstance(fused, Declined) else found.replace(fused, *inner)
        return None


def _negative_parts(x: SSAValue) -> Iterator[tuple[Polynomial, list[Operation]]]:
    """Yields each spelling of min(x, 0) that the users of `x` begin, and its ops."""
    for user in (use.operation for use in x.uses):
        match user:
            case nn.Minimum() if 0 in (number(value, user) for value in user.operands):
                yield Polynomial.of(user.result), [user]
            case nn.Clip(low=None, high=SSAValue() as high) if number(high, user) == 0:
                yield Polynomial.of(user.result), [user]
            case nn.Abs():
                yield (Polynomial.of(x) - Polynomial.of(user.result)) * 0.5, [user]
            case nn.Negate():
                for relu in (use.operation for use in user.result.uses):
                    if isinstance(relu, nn.Relu):
                        yield Polynomial.of(relu.result) * -1, [user, relu]


class FuseLeakyReluExactly(Rule):
    """max(x, a * x) -> leaky_relu(x, a), for 0 < a <= 1"""

    numerics = EXACT
    pattern = nn.Maximum.of(x, nn.Multiply.of(x, splat("slope")))

    def rewrite(self, x: SSAValue, slope: float) -> Outcome:
        if not facts(x).dtype.is_float:
            return Declined("leaky_relu works on floats only")
        if facts(x).dtype.bits > 32:
            return Declined("ONNX stores the slope as a float of 32 bits")
        if not math.isfinite(slope):
            return Declined("the slope is not finite")
        if slope > 1:
            return Declined("the slope is above 1")
        return nn.LeakyRelu(x, negative_slope=slope) if slope > 0 else None


class FuseLeakyReluUpToZero(Rule):
    """max(x, a * x) -> leaky_relu(x, a), for a <= 0, but for infinity and the sign of zero"""

    numerics = ROUNDING
    pattern = FuseLeakyReluExactly.pattern

    def rewrite(self, x: SSAValue, slope: float) -> Outcome:
        is_narrow_float = facts(x).dtype.is_float and facts(x).dtype.bits <= 32
        fits = is_narrow_float and -math.inf < slope <= 0
        return nn.LeakyRelu(x, negative_slope=slope) if fits else None
