"""Recognises LeakyRelu."""

import math

from xdsl.ir import SSAValue

from planish.dialects.inference import facts
from planish.dialects.nn import LeakyRelu, Maximum, Multiply
from planish.dialects.patterns import scalar, x
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome, Rule


class FuseLeakyReluExactly(Rule):
    """max(x, a * x) -> leaky_relu(x, a), for 0 < a <= 1"""

    numerics = EXACT
    pattern = Maximum.of(x, Multiply.of(x, scalar("slope")))

    def rewrite(self, x: SSAValue, slope: float) -> Outcome:
        if not facts(x).dtype.is_float:
            return Declined("leaky_relu works on floats only")
        if facts(x).dtype.bits > 32:
            return Declined("ONNX stores the slope as a float of 32 bits")
        if not math.isfinite(slope):
            return Declined("the slope is not finite")
        if slope > 1:
            return Declined("the slope is above 1")
        return LeakyRelu(x, negative_slope=slope) if slope > 0 else None


class FuseLeakyReluUpToZero(Rule):
    """The same for a <= 0, where the two differ at infinity or in the sign of zero"""

    numerics = ROUNDING
    pattern = FuseLeakyReluExactly.pattern

    def rewrite(self, x: SSAValue, slope: float) -> Outcome:
        is_narrow_float = facts(x).dtype.is_float and facts(x).dtype.bits <= 32
        fits = is_narrow_float and -math.inf < slope <= 0
        return LeakyRelu(x, negative_slope=slope) if fits else None


class FuseLeakyRelu(Pass):
    """Turns `maximum(x, a * x)` into `leaky_relu`."""

    name = "nn-fuse-leaky-relu"
    rules = (FuseLeakyReluExactly, FuseLeakyReluUpToZero)
