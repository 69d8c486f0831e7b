"""Activations. No exponential here overflows unless the result does."""

import math

from xdsl.ir import SSAValue

from planish.analysis.ranges import bounds
from planish.dialects import nn
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.rewrite.rule import BEHAVIOUR, EXACT, ROUNDING, Declined, Outcome
from planish.transforms.toolkit.build import Value, number, square, tensor, times


class ReluToMaximum(Decomposition):
    """relu(x) -> max(x, 0)"""

    numerics = EXACT
    roots = (nn.Relu,)

    def decompose(self, op: nn.Relu) -> Outcome:
        return nn.Maximum(op.x, 0)


class ReluToAbs(Decomposition):
    """relu(x) -> x / 2 + abs(x / 2), where x is never minus infinity"""

    numerics = ROUNDING
    roots = (nn.Relu,)

    def decompose(self, op: nn.Relu) -> Outcome:
        if not tensor(op).dtype.is_float:
            return None
        if not isinstance(op.x.owner, nn.Tanh | nn.Erf | nn.Sin | nn.Cos):
            return Declined("it would give NaN for minus infinity")
        half = nn.Multiply(op.x, 0.5)
        return nn.Add(half, nn.Abs(half))


def _slope(op: nn.LeakyRelu | nn.PRelu) -> Value:
    return op.slope if isinstance(op, nn.PRelu) else number(op.negative_slope, op)


class LeakyReluToWhere(Decomposition):
    """leaky_relu(x) -> where(x < 0, x * slope, x), and the same for prelu"""

    numerics = EXACT
    roots = (nn.LeakyRelu, nn.PRelu)

    def decompose(self, op: nn.LeakyRelu | nn.PRelu) -> Outcome:
        if isinstance(op, nn.LeakyRelu) and tensor(_slope(op)).item != op.negative_slope:
            return Declined("the element type does not hold the slope")
        return nn.Where(nn.Less(op.x, 0), nn.Multiply(op.x, _slope(op)), op.x)


class LeakyReluToMaximum(Decomposition):
    """leaky_relu(x) -> max(x, x * slope), for 0 < slope <= 1"""

    numerics = EXACT
    roots = (nn.LeakyRelu,)

    def decompose(self, op: nn.LeakyRelu) -> Outcome:
        fits = 0 < op.negative_slope <= 1 and tensor(_slope(op)).item == op.negative_slope
        return nn.Maximum(op.x, nn.Multiply(op.x, _slope(op))) if fits else None


class LeakyReluToRelu(Decomposition):
    """leaky_relu(x) -> relu(x) + relu(-x) * -slope, and the same for prelu"""

    numerics = ROUNDING
    roots = (nn.LeakyRelu, nn.PRelu)

    def decompose(self, op: nn.LeakyRelu | nn.PRelu) -> Outcome:
        if not tensor(op).dtype.is_float:
            return None
        if not bounds(SSAValue.get(slope := _slope(op))).magnitude < math.inf:
            return Declined("the slope may be infinite, which would make NaN of positive results")
        return nn.Add(nn.Relu(op.x), nn.Multiply(nn.Relu(nn.Negate(op.x)), nn.Negate(slope)))


class LeakyReluToPrelu(Decomposition):
    """leaky_relu(x) -> prelu(x, slope)"""

    numerics = ROUNDING
    roots = (nn.LeakyRelu,)

    def decompose(self, op: nn.LeakyRelu) -> Outcome:
        return nn.PRelu(op.x, _slope(op))


class ThresholdedReluToWhere(Decomposition):
    """thresholded_relu(x) -> where(alpha < x, x, 0)"""

    numerics = EXACT
    roots = (nn.ThresholdedRelu,)

    def decompose(self, op: nn.ThresholdedRelu) -> Outcome:
        if tensor(alpha := number(op.alpha, op)).item != op.alpha:
            return Declined("the element type does not hold the threshold")
        return nn.Where(nn.Less(alpha, op.x), op.x, 0)


class ShrinkToWhere(Decomposition):
    """shrink(x) -> where(x < -lambd, x + bias, where(lambd < x, x - bias, 0))"""

    numerics = ROUNDING
    roots = (nn.Shrink,)

    def decompose(self, op: nn.Shrink) -> Outcome:
        if not tensor(op).dtype.is_float or tensor(number(op.lambd, op)).item != op.lambd:
            return Declined("the element type does not hold the threshold")
        above = nn.Where(nn.Less(op.lambd, op.x), nn.Subtract(op.x, op.bias), 0)
        return nn.Where(nn.Less(op.x, -op.lambd), nn.Add(op.x, op.bias), above)


class EluToExp(Decomposition):
    """elu(x) -> relu(x) + alpha * (exp(-relu(-x)) - 1)"""

    numerics = ROUNDING
    roots = (nn.Elu,)

    def decompose(self, op: nn.Elu) -> Outcome:
        below = nn.Exp(nn.Negate(nn.Relu(nn.Negate(op.x))))
        return nn.Add(nn.Relu(op.x), times(nn.Add(below, -1), op.alpha))


class SeluToElu(Decomposition):
    """selu(x) -> gamma * elu(x)"""

    numerics = ROUNDING
    roots = (nn.Selu,)

    def decompose(self, op: nn.Selu) -> Outcome:
        return times(nn.Elu(op.x, alpha=op.alpha), op.gamma)


class CeluToElu(Decomposition):
    """celu(x) -> alpha * elu(x / alpha), for a positive alpha"""

    numerics = ROUNDING
    roots = (nn.Celu,)

    def decompose(self, op: nn.Celu) -> Outcome:
        if not op.alpha > 0:
            return Declined("alpha is not positive")
        return times(nn.Elu(times(op.x, 1 / op.alpha)), op.alpha)


class SigmoidToExp(Decomposition):
    """sigmoid(x) -> 1 / (1 + exp(-x)), where an overflow gives the right 0"""

    numerics = ROUNDING
    roots = (nn.Sigmoid,)

    def decompose(self, op: nn.Sigmoid) -> Outcome:
        return nn.Reciprocal(nn.Add(nn.Exp(nn.Negate(op.x)), 1))


class SigmoidToTanh(Decomposition):
    """sigmoid(x) -> tanh(x / 2) / 2 + 1 / 2, which is coarse far below zero"""

    numerics = ROUNDING
    roots = (nn.Sigmoid,)
    penalty = 2

    def decompose(self, op: nn.Sigmoid) -> Outcome:
        return nn.Add(nn.Multiply(nn.Tanh(nn.Multiply(op.x, 0.5)), 0.5), 0.5)


class TanhToSigmoid(Decomposition):
    """tanh(x) -> 2 * sigmoid(2 * x) - 1"""

    numerics = ROUNDING
    roots = (nn.Tanh,)

    def decompose(self, op: nn.Tanh) -> Outcome:
        return nn.Add(nn.Multiply(nn.Sigmoid(nn.Multiply(op.x, 2)), 2), -1)


class HardSigmoidToClip(Decomposition):
    """hard_sigmoid(x) -> clip(alpha * x + beta, 0, 1)"""

    numerics = ROUNDING
    roots = (nn.HardSigmoid,)

    def decompose(self, op: nn.HardSigmoid) -> Outcome:
        return nn.Clip(nn.Add(times(op.x, op.alpha), op.beta), 0, 1)


class SwishToSigmoid(Decomposition):
    """swish(x) -> x * sigmoid(alpha * x)"""

    numerics = ROUNDING
    roots = (nn.Swish,)

    def decompose(self, op: nn.Swish) -> Outcome:
        return nn.Multiply(op.x, nn.Sigmoid(times(op.x, op.alpha)))


class HardSwishToHardSigmoid(Decomposition):
    """hard_swish(x) -> x * hard_sigmoid(x)"""

    numerics = ROUNDING
    roots = (nn.HardSwish,)

    def decompose(self, op: nn.HardSwish) -> Outcome:
        if tensor(op).dtype.bits > 32:  # `alpha` has only 32 bits
            return nn.Multiply(op.x, nn.Clip(nn.Add(nn.Divide(op.x, 6), 0.5), 0, 1))
        return nn.Multiply(op.x, nn.HardSigmoid(op.x, alpha=1 / 6))


class SoftplusToLog(Decomposition):
    """softplus(x) -> relu(x) + log(1 + exp(-abs(x)))"""

    numerics = ROUNDING
    roots = (nn.Softplus,)

    def decompose(self, op: nn.Softplus) -> Outcome:
        return nn.Add(nn.Relu(op.x), nn.Log(nn.Add(nn.Exp(nn.Negate(nn.Abs(op.x))), 1)))


class SoftsignToQuotient(Decomposition):
    """softsign(x) -> x * (1 / (1 + abs(x)))"""

    numerics = ROUNDING
    roots = (nn.Softsign,)

    def decompose(self, op: nn.Softsign) -> Outcome:
        return nn.Multiply(op.x, nn.Reciprocal(nn.Add(nn.Abs(op.x), 1)))


class MishToSoftplus(Decomposition):
    """mish(x) -> x * tanh(softplus(x))"""

    numerics = ROUNDING
    roots = (nn.Mish,)

    def decompose(self, op: nn.Mish) -> Outcome:
        return nn.Multiply(op.x, nn.Tanh(nn.Softplus(op.x)))


class GeluToGate(Decomposition):
    """gelu(x) -> x * (erf(x / sqrt(2)) + 1) / 2, or its form with tanh"""

    numerics = ROUNDING
    roots = (nn.Gelu,)

    def decompose(self, op: nn.Gelu) -> Outcome:
        gate: Value
        if op.approximate == "tanh":
            scale = math.sqrt(2 / math.pi)
            factor = nn.Add(nn.Multiply(square(op.x), 0.044715 * scale), scale)
            gate = nn.Tanh(nn.Multiply(op.x, factor))
        else:
            gate = nn.Erf(nn.Divide(op.x, math.sqrt(2)))
        return nn.Multiply(nn.Multiply(op.x, 0.5), nn.Add(gate, 1))


class GatedToProduct(Decomposition):
    """swiglu(gate, x) -> swish(gate) * x, and geglu likewise"""

    numerics = ROUNDING
    roots = (nn.SwiGLU, nn.GeGLU)

    def decompose(self, op: nn.Gated) -> Outcome:
        activation = nn.Swish if isinstance(op, nn.SwiGLU) else nn.Gelu
        return nn.Multiply(activation(op.gate, **op.field_values), op.x)


class ApproximateErf(Decomposition):
    """erf(x) -> tanh(x * p(x * x)), with a polynomial fitted to within 6e-8 everywhere"""

    numerics = BEHAVIOUR
    roots = (nn.Erf,)
    coefficients = (
        *(1.58961127e-7, -5.98570561e-6, 8.97126732e-5, -6.25719786e-4),
        *(-1.84383466e-4, 0.102765481, 1.12837971),
    )

    def decompose(self, op: nn.Erf) -> Outcome:
        if tensor(op).dtype.bits != 32:
            return Declined("the polynomial is fitted for 32 bits")
        squared, total = square(op.x), number(self.coefficients[0], op)
        for coefficient in self.coefficients[1:]:
            total = nn.Add(nn.Multiply(squared, total), coefficient).result
        return nn.Tanh(nn.Multiply(op.x, total))
