"""ONNX Runtime's Gelu family."""

from planish.dialects.arrays import as_array
from planish.dialects.axis_maps import on_rows
from planish.dialects.dtypes import FLOAT, Array, widened
from planish.dialects.fields import Float, Operand, OptionalOperand
from planish.dialects.ops.activation import gelu, sigmoid
from planish.dialects.ops.vendor import VendorOp
from planish.dialects.tensor import Tensor, agreed


def require_one_per_feature(x: Tensor, *vectors: Tensor | None) -> None:
    """Each of `vectors` that is given has the size of the last axis of `x`."""
    for vector in filter(None, vectors):
        agreed(x.dims[x.axis(-1)], vector.dims_of_rank(1)[0], "the sizes of the last axes")


def biased(x: Array, bias: Array | None) -> Array:
    return widened(x) if bias is None else widened(x) + widened(bias)


class VendorActivation(VendorOp):
    x = Operand(FLOAT)
    axis_map = on_rows

    def infer(self, x: Tensor, bias: Tensor | None = None) -> Tensor:
        require_one_per_feature(x, bias)
        return x


class MicrosoftGelu(VendorActivation):
    """`gelu(x)`."""

    name = "nn.microsoft_gelu"

    def compute(self, x: Array) -> Array:
        return gelu(widened(x), "none")


class BiasGelu(VendorActivation):
    """`gelu(x + bias)`."""

    name = "nn.microsoft_bias_gelu"
    bias = Operand(FLOAT)

    def compute(self, x: Array, bias: Array) -> Array:
        return gelu(biased(x, bias), "none")


class FastGelu(VendorActivation):
    """`gelu(x + bias)`, approximated with `tanh`."""

    name = "nn.microsoft_fast_gelu"
    bias = OptionalOperand(FLOAT)

    def compute(self, x: Array, bias: Array | None) -> Array:
        return gelu(biased(x, bias), "tanh")


class QuickGelu(VendorActivation):
    """`x * sigmoid(alpha * x)`."""

    name = "nn.microsoft_quick_gelu"
    alpha = Float(1.702)

    def compute(self, x: Array) -> Array:
        return as_array(widened(x) * sigmoid(self.alpha * widened(x)))
