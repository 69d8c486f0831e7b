"""ONNX Runtime's products and convolutions with a transpose or an activation fused in."""

from collections.abc import Callable, Sequence

from xdsl.ir import SSAValue

from planish.dialects.arrays import as_array
from planish.dialects.axis_maps import AxisMap, aligned, batch_first
from planish.dialects.dims import Dim
from planish.dialects.dtypes import FLOAT, Array
from planish.dialects.errors import require
from planish.dialects.fields import Bool, Choice, Float, ListOf, Operand, OptionalOperand
from planish.dialects.inference import facts
from planish.dialects.op import Input, NnOp, building_detached
from planish.dialects.ops import activation as functions
from planish.dialects.ops.arithmetic import Clip
from planish.dialects.ops.convolution import Convolution, per_channel
from planish.dialects.ops.microsoft.activation import biased
from planish.dialects.ops.products import BatchedProduct, blas_ready, product_cost, product_shape
from planish.dialects.ops.unary import Tanh
from planish.dialects.ops.vendor import VendorOp
from planish.dialects.tensor import Tensor, agreed, require_broadcasts_to


def _axis_order(rank: int, batch_is_inside: bool, is_transposed: bool) -> list[int]:
    require(rank >= 3 or not batch_is_inside, "only an operand of rank 3 or more has batch axes")
    order = [*range(1, rank - 1), 0, rank - 1] if batch_is_inside else list(range(rank))
    return order[:-2] + order[-2:][::-1] if is_transposed else order


class FusedMatMul(VendorOp, BatchedProduct):
    """`alpha * lhs @ rhs`.

    `trans_batch_a` first moves axis 0 of `lhs` behind its batch axes, and `trans_a` then swaps its
    last two axes. Likewise for `rhs`.
    """

    name = "nn.microsoft_fused_matmul"
    lhs = Operand(FLOAT)
    rhs = Operand(FLOAT)
    alpha = Float(1.0)
    trans_a = Bool(False)
    trans_b = Bool(False)
    trans_batch_a = Bool(False)
    trans_batch_b = Bool(False)

    @property
    def factor(self) -> float:
        return self.alpha

    def permutations(self, lhs_rank: int, rhs_rank: int) -> tuple[list[int], list[int]]:
        return (
            _axis_order(lhs_rank, self.trans_batch_a, self.trans_a),
            _axis_order(rhs_rank, self.trans_batch_b, self.trans_b),
        )

    def infer(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        pairs = zip((lhs, rhs), self.permutations(lhs.rank, rhs.rank), strict=True)
        return lhs.with_shape(product_shape(*(tuple(t.dims[a] for a in axes) for t, axes in pairs)))

    def compute(self, lhs: Array, rhs: Array) -> Array:
        left, right = self.permutations(lhs.ndim, rhs.ndim)
        product = blas_ready(lhs).transpose(left) @ blas_ready(rhs).transpose(right)
        return as_array(self.alpha * product)


_ACTIVATIONS: dict[str, tuple[int, Callable[..., NnOp]]] = {
    "Clip": (2, Clip),
    "Elu": (1, lambda x, a: functions.Elu(x, alpha=a)),
    "HardSigmoid": (2, lambda x, a, b: functions.HardSigmoid(x, alpha=a, beta=b)),
    "LeakyRelu": (1, lambda x, a: functions.LeakyRelu(x, negative_slope=a)),
    "Relu": (0, functions.Relu),
    "Selu": (2, lambda x, a, g: functions.Selu(x, alpha=a, gamma=g)),
    "Sigmoid": (0, functions.Sigmoid),
    "Softplus": (0, functions.Softplus),
    "Softsign": (0, functions.Softsign),
    "Tanh": (0, Tanh),
    "ThresholdedRelu": (1, lambda x, a: functions.ThresholdedRelu(x, alpha=a)),
}
"""The number of parameters that each takes, and how to build it from them."""


class Activated(VendorOp):
    activation = Choice(*_ACTIVATIONS).optional()

    @property
    def parameters(self) -> Sequence[float]:
        raise NotImplementedError

    def check_activation(self) -> None:
        count = _ACTIVATIONS[self.activation][0] if self.activation else 0
        require(len(self.parameters) == count, f"its activation takes {count} parameters")

    def activation_op(self, x: Input) -> NnOp | None:
        """The standard op that applies the activation to `x`."""
        return _ACTIVATIONS[self.activation][1](x, *self.parameters) if self.activation else None

    def activate(self, x: Array) -> Array:
        with building_detached():
            op = self.activation_op(x)
        if op is None:
            return x
        constants = (facts(value).weights for value in op.operands)
        return op.evaluate(*(weights.array() for weights in constants if weights))[0]


class FusedGemm(Activated):
    """`activation(alpha * lhs @ rhs + beta * bias)`, with either matrix perhaps transposed."""

    name = "nn.microsoft_fused_gemm"
    lhs = Operand(FLOAT)
    rhs = Operand(FLOAT)
    bias = OptionalOperand(FLOAT)
    alpha = Float(1.0)
    beta = Float(1.0)
    trans_a = Bool(False)
    trans_b = Bool(False)
    activation_alpha = Float().optional()
    activation_beta = Float().optional()
    activation_gamma = Float().optional()

    @property
    def parameters(self) -> Sequence[float]:
        given = (self.activation_alpha, self.activation_beta, self.activation_gamma)
        return [number for number in given if number is not None]

    def infer(self, lhs: Tensor, rhs: Tensor, bias: Tensor | None) -> Tensor:
        self.check_activation()
        a, b = lhs.dims_of_rank(2), rhs.dims_of_rank(2)
        shape = product_shape(a[::-1] if self.trans_a else a, b[::-1] if self.trans_b else b)
        require_broadcasts_to(bias, shape)
        return rhs.with_shape(shape)

    def multiply_adds(self) -> Dim:
        return product_cost(self.result, self.rhs, trans_b=self.trans_b)

    def compute(self, lhs: Array, rhs: Array, bias: Array | None) -> Array:
        a, b = blas_ready(lhs), blas_ready(rhs)
        product = self.alpha * (a.T if self.trans_a else a) @ (b.T if self.trans_b else b)
        is_ignored = bias is None or self.beta == 0
        return self.activate(product if is_ignored else product + self.beta * as_array(bias))

    def sample_map(self, result: SSAValue, axis: int) -> AxisMap:
        return [int(self.trans_a), None, *aligned([self.bias], 0, 2)] if axis == 0 else None


class FusedConv(Activated, Convolution):
    """`activation(conv(x, weight, bias) + residual)`."""

    name = "nn.microsoft_fused_conv"
    x = Operand(FLOAT)
    weight = Operand(FLOAT)
    bias = OptionalOperand(FLOAT)
    residual = OptionalOperand(FLOAT)
    activation_params = ListOf(Float(), ())
    sample_map = batch_first("x", "residual")

    @property
    def parameters(self) -> Sequence[float]:
        return self.activation_params

    def infer(
        self, x: Tensor, weight: Tensor, bias: Tensor | None, residual: Tensor | None
    ) -> Tensor:
        self.check_activation()
        shape = self.output_shape_for(x, weight, bias)
        if residual is not None:
            for pair in zip(shape, residual.dims_of_rank(len(shape)), strict=True):
                agreed(*pair, "the sizes of the convolution and of 'residual'")
        return weight.with_shape(shape)

    def compute(self, x: Array, weight: Array, bias: Array | None, residual: Array | None) -> Array:
        result = self.convolve(blas_ready(x), weight)
        result = result if bias is None else result + per_channel(bias, x.ndim)
        return self.activate(biased(result, residual))
