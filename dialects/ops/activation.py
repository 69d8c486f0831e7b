"""Activation functions."""

import math

import numpy as np

from planish.dialects.arrays import as_array
from planish.dialects.axis_maps import AxisMap, aligned, along_axis
from planish.dialects.dtypes import FLOAT, NUMBER, SIGNED, Array, dtype_of, widened
from planish.dialects.fields import Choice, Float, Int, Operand
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.interfaces import always, monotonic
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Elementwise, Unary
from planish.dialects.ops.unary import erf
from planish.dialects.ops.unspecified import why_unordered
from planish.dialects.tensor import Tensor, agreed


def sigmoid(x: Array) -> Array:
    small = np.exp(-np.abs(x))
    return as_array(np.maximum(small, x >= 0) / (1 + small))


def softplus(x: Array) -> Array:
    return as_array(np.logaddexp(x, 0))


def softmax(x: Array, axis: int) -> Array:
    """It works in one new array, since the scores of a long text are large."""
    powers = as_array(x - x.max(axis, keepdims=True, initial=-np.inf))
    np.exp(powers, out=powers)
    powers /= powers.sum(axis, keepdims=True)
    return powers


def gelu(x: Array, approximate: str) -> Array:
    if approximate == "tanh":
        gate = np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x))
    else:
        gate = erf(as_array(x / math.sqrt(2)))
    return as_array(0.5 * x * (1 + gate))


class Activation(Unary):
    """An activation with fields defines `activate`, which gets narrow floats as float32."""

    def activate(self, x: Array) -> Array:
        raise NotImplementedError

    def compute(self, x: Array) -> Array:
        return self.activate(widened(x))


class Relu(Unary):
    """`maximum(x, 0)`, so which zero it gives for -0.0 is unspecified."""

    name = "nn.relu"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    x = Operand(SIGNED)
    exactly_rounded = True
    function = lambda x: np.maximum(x, 0)
    value_range = monotonic(lambda x: max(x, 0))


class LeakyRelu(Activation):
    """`x`, times `negative_slope` where it is negative."""

    name = "nn.leaky_relu"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    exactly_rounded = True
    negative_slope = Float()

    def activate(self, x: Array) -> Array:
        return np.where(x < 0, x * self.negative_slope, x)


class PRelu(Elementwise):
    """`x`, times `slope` where it is negative."""

    name = "nn.prelu"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    exactly_rounded = True
    x = Operand(NUMBER)
    slope = Operand(NUMBER)
    function = lambda x, slope: np.where(x < 0, x * slope, x)


class ThresholdedRelu(Activation):
    """`x` where it is above `alpha`, and 0 elsewhere."""

    name = "nn.thresholded_relu"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    exactly_rounded = True
    alpha = Float(1.0)

    def activate(self, x: Array) -> Array:
        return np.where(x > self.alpha, x, 0)


class Elu(Activation):
    """`x`, or `alpha * (exp(x) - 1)` where it is negative."""

    name = "nn.elu"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    alpha = Float(1.0)

    def activate(self, x: Array) -> Array:
        return np.where(x < 0, self.alpha * np.expm1(x), x)


class Selu(Activation):
    """`gamma * elu(x)`."""

    name = "nn.selu"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    alpha = Float(1.67326319217681884765625)
    gamma = Float(1.05070102214813232421875)

    def activate(self, x: Array) -> Array:
        return self.gamma * np.where(x < 0, self.alpha * np.expm1(x), x)


class Celu(Activation):
    """`maximum(x, 0) + minimum(alpha * (exp(x / alpha) - 1), 0)`."""

    name = "nn.celu"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    alpha = Float(1.0)

    def activate(self, x: Array) -> Array:
        return as_array(np.maximum(x, 0) + np.minimum(self.alpha * np.expm1(x / self.alpha), 0))


class Sigmoid(Unary):
    """`1 / (1 + exp(-x))`."""

    name = "nn.sigmoid"
    half_precision = HalfPrecision.SAFE
    function = sigmoid
    value_range = always(0, 1)


class HardSigmoid(Activation):
    """`clip(alpha * x + beta, 0, 1)`."""

    name = "nn.hard_sigmoid"
    half_precision = HalfPrecision.SAFE
    alpha = Float(0.2)
    beta = Float(0.5)
    value_range = always(0, 1)

    def activate(self, x: Array) -> Array:
        return as_array(np.clip(self.alpha * x + self.beta, 0, 1))


class Swish(Activation):
    """`x * sigmoid(alpha * x)`."""

    name = "nn.swish"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    alpha = Float(1.0)

    def activate(self, x: Array) -> Array:
        return as_array(x * sigmoid(self.alpha * x))


class HardSwish(Unary):
    """`x * clip(x / 6 + 1 / 2, 0, 1)`."""

    name = "nn.hard_swish"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    function = lambda x: x * np.clip(x / 6 + 0.5, 0, 1)


class Softplus(Unary):
    """`log(1 + exp(x))`."""

    name = "nn.softplus"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    function = softplus


class Softsign(Unary):
    """`x / (1 + abs(x))`."""

    name = "nn.softsign"
    half_precision = HalfPrecision.SAFE
    function = lambda x: x / (1 + np.abs(x))


class Mish(Unary):
    """`x * tanh(softplus(x))`."""

    name = "nn.mish"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    function = lambda x: x * np.tanh(softplus(x))


class Gelu(Activation):
    """`x * (1 + erf(x / sqrt(2))) / 2`, or its approximation with `tanh`."""

    name = "nn.gelu"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    approximate = Choice("none", "tanh", default="none")

    def activate(self, x: Array) -> Array:
        return gelu(x, self.approximate)


class Gated(NnOp):
    half_precision = HalfPrecision.LAYER | HalfPrecision.KEEPS_MAGNITUDE
    gate = Operand(FLOAT)
    x = Operand(FLOAT)

    def infer(self, gate: Tensor, x: Tensor) -> Tensor:
        pairs = zip(gate.dims, x.dims_of_rank(gate.rank), strict=True)
        return gate.with_shape(agreed(*pair, "the sizes of 'gate' and 'x'") for pair in pairs)

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        return aligned(self.inputs, axis, rank)


class SwiGLU(Gated):
    """`swish(gate) * x`, for operands of one shape."""

    name = "nn.swiglu"
    alpha = Float(1.0)

    def compute(self, gate: Array, x: Array) -> Array:
        return as_array(widened(gate) * sigmoid(self.alpha * widened(gate)) * widened(x))


class GeGLU(Gated):
    """`gelu(gate) * x`, for operands of one shape."""

    name = "nn.geglu"
    approximate = Choice("none", "tanh", default="none")

    def compute(self, gate: Array, x: Array) -> Array:
        return as_array(gelu(widened(gate), self.approximate) * widened(x))


class Shrink(Activation):
    """0 within `lambd` of zero, and elsewhere `x` moved towards zero by `bias`."""

    name = "nn.shrink"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    x = Operand(NUMBER)
    bias = Float(0.0)
    lambd = Float(0.5)

    def activate(self, x: Array) -> Array:
        return np.where(x < -self.lambd, x + self.bias, np.where(x > self.lambd, x - self.bias, 0))

    def why_unspecified(self, x: Array) -> str | None:
        return "integers are shrunk in floats of no given type" if dtype_of(x).is_integer else None


class AlongAxis(NnOp):
    half_precision = HalfPrecision.SAFE
    x = Operand(FLOAT)
    axis = Int(-1)
    axis_map = along_axis

    def infer(self, x: Tensor) -> Tensor:
        x.axis(self.axis)
        return x


class Softmax(AlongAxis):
    """`exp(x)` over its sum along `axis`."""

    name = "nn.softmax"
    value_range = always(0, 1)

    def compute(self, x: Array) -> Array:
        return softmax(widened(x), self.axis)


class LogSoftmax(AlongAxis):
    """`log(softmax(x))`."""

    name = "nn.log_softmax"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE

    def compute(self, x: Array) -> Array:
        x = widened(x)
        shifted = x - x.max(self.axis, keepdims=True, initial=-np.inf)
        # The largest element adds exactly 1, which would swallow the small ones.
        is_peak = shifted == 0
        others = np.where(is_peak, 0, np.exp(shifted)).sum(self.axis, keepdims=True)
        ties = is_peak.sum(self.axis, x.dtype, keepdims=True) - 1
        return as_array(shifted - np.log1p(others + ties))


class Hardmax(AlongAxis):
    """1 at the first largest element along `axis`, and 0 elsewhere."""

    name = "nn.hardmax"
    exactly_rounded = True

    def compute(self, x: Array) -> Array:
        result = np.zeros_like(x)
        if x.size:
            np.put_along_axis(result, x.argmax(self.axis, keepdims=True), 1, self.axis)
        return result

    def why_unspecified(self, x: Array) -> str | None:
        return why_unordered(x)
