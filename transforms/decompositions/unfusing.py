"""Spellings that keep a runtime's optimizer from a fusion that it gets wrong."""

from xdsl.ir import Operation, SSAValue

from planish.analysis.constants import is_constant
from planish.dialects import nn
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Elementwise
from planish.dialects.patterns import Capture, Captures, Pattern, anything, constant
from planish.transforms.decompositions.base import Workaround
from planish.transforms.decompositions.softmax import below_peak
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Outcome
from planish.transforms.toolkit.build import along, tensor
from planish.transforms.toolkit.reshape import padded, reshaped


def early_addend_conv(op: nn.Add) -> nn.Conv | None:
    """Returns the convolution onto which `op` broadcasts a value that is computed before it."""
    for value, addend in (op.lhs, op.rhs), (op.rhs, op.lhs):
        conv, source = value.owner, addend.owner
        if not isinstance(conv, nn.Conv) or conv.parent is None or not value.has_one_use():
            continue
        if is_constant(addend) or tensor(addend).shape == tensor(value).shape:
            continue
        if not isinstance(source, Operation) or source.parent is not conv.parent:
            return conv if source.parent is not None else None
        if source.is_before_in_block(conv):
            return conv
    return None


class SubtractNegatedAddend(Workaround):
    """conv(x) + b -> conv(x) - b * -1, which a runtime does not take into the convolution"""

    numerics = EXACT
    roots = (nn.Add,)
    lifts = ("addend_after_conv",)

    def decompose(self, op: nn.Add) -> Outcome:
        if (conv := early_addend_conv(op)) is None:
            return None
        return nn.Subtract(conv, nn.Multiply(op.rhs if op.lhs is conv.result else op.lhs, -1))


def _match(pattern: Pattern, op: NnOp) -> Captures | None:
    return next(pattern.match(op.result, op, {}), None)


_BIAS = constant("bias")
_BIASED = nn.Add.of(Capture("x"), _BIAS)
_BIASED_PRODUCT = nn.Add.of(nn.MatMul.of(anything, constant("weight")), _BIAS)


def has_bias_of_high_rank(op: nn.Add) -> bool:
    """Whether `op` adds a constant row of rank 3 or more to a product with constant weights."""
    shape = tensor(found["bias"]).dims if (found := _match(_BIASED_PRODUCT, op)) else ()
    return len(shape) > 2 and set(shape[:-1]) == {1}


class FlattenBias(Workaround):
    """x @ w + b -> the same with b as a vector, where its other axes have size 1"""

    numerics = EXACT
    roots = (nn.Add,)
    lifts = ("bias_of_low_rank",)

    def decompose(self, op: nn.Add) -> Outcome:
        if (found := _match(_BIASED, op)) is None:
            return None
        product, bias = found["x"], found["bias"]
        total = nn.Add(product, reshaped(bias, tensor(bias).dims[-1:]))
        added = tensor(bias).rank - tensor(product).rank
        return nn.Unsqueeze(total, list(range(added))) if added > 0 else total


def _past_unit_axes(source: Pattern) -> Pattern:
    """Also matches past a Squeeze or an Unsqueeze, which may merge into a Reshape."""
    return source | nn.Squeeze.of(source, ...) | nn.Unsqueeze.of(source, ...)


_NORMALIZED = nn.InstanceNormalization.of(_past_unit_axes(nn.Reshape.of(Capture("x"), ...)), ...)
_UNGROUPED = nn.Reshape.of(_past_unit_axes(_NORMALIZED), ...)
_GROUP_NORMALIZATION = nn.Add.of(nn.Multiply.of(_UNGROUPED, constant("scale")), _BIAS)


def resembles_group_normalization(op: nn.Add) -> bool:
    """Whether `op` ends the ops that exporters write for a group normalisation, but is none.

    A true one reshapes back to the shape of its input, and has a scale and a bias for each channel.
    """
    if (found := _match(_GROUP_NORMALIZATION, op)) is None:
        return False
    shape, parameters = tensor(found["x"]).shape, (found["scale"], found["bias"])
    if shape is None or len(shape) < 2 or shape != tensor(op).shape:
        return True
    per_channel = (1, shape[1], *[1] * (len(shape) - 2))
    return any(padded(tensor(c).dims, len(shape)) != per_channel for c in parameters)


_PRODUCT = nn.Multiply.of
_CUBIC = nn.Add.of(_PRODUCT(_PRODUCT(_PRODUCT(anything, anything), anything), anything), anything)
_SHIFTED_TANH = nn.Add.of(nn.Tanh.of(_PRODUCT(_CUBIC, anything)), anything)


def shifts_tanh_of_cubic(op: nn.Add) -> bool:
    """Whether `op` is the `1 + tanh(...)` of a Gelu whose cube is spelled as products."""
    return _match(_SHIFTED_TANH, op) is not None


class SubtractNegatedConstant(Workaround):
    """x + c -> x - (-c), which a runtime does not take for the bias of the layer before"""

    numerics = EXACT
    roots = (nn.Add,)
    lifts = ("true_group_normalization", "no_spelled_tanh_gelu")

    def decompose(self, op: nn.Add) -> Outcome:
        if (found := _match(_BIASED, op)) is None:
            return None
        return nn.Subtract(found["x"], nn.Negate(found["bias"]))


def is_dequantized(value: SSAValue) -> bool:
    return isinstance(value.owner, nn.DequantizeLinear)


class MultiplyDequantizedByOne(Workaround):
    """f(dequantize(x), ...) -> f(dequantize(x) * 1, ...), which a runtime leaves in floats"""

    numerics = EXACT
    roots = (Elementwise,)
    lifts = ("not_on_dequantized",)

    def decompose(self, op: Elementwise) -> Outcome:
        first = next(filter(is_dequantized, op.operands))
        same = nn.Multiply(first, 1)
        same.pin()  # or it would be dropped again
        return op.with_inputs(*(same if value is first else value for value in op.inputs))


class AddBiasAfterConv(Workaround):
    """conv(x, w, b) -> conv(x, w) + b"""

    numerics = ROUNDING
    roots = (nn.Conv, nn.ConvTranspose)
    lifts = ("no_bias_when_quantized", "no_bias_list_when_quantized")

    def decompose(self, op: nn.Conv | nn.ConvTranspose) -> Outcome:
        if op.bias is None:
            return None
        return nn.Add(op.with_inputs(op.x, op.weight), along(op.bias, 1, tensor(op).rank))


class GemmBiasAsRow(Workaround):
    """gemm(a, b, c) with a list c -> the same with a matrix of one row"""

    numerics = EXACT
    roots = (nn.Gemm,)
    lifts = ("no_bias_list_when_quantized",)

    def decompose(self, op: nn.Gemm) -> Outcome:
        if op.bias is None or tensor(op.bias).rank != 1:
            return None
        return op.with_inputs(*op.inputs[:2], nn.Unsqueeze(op.bias, [0]))


class SubtractLogSumExp(Workaround):
    """log_softmax(x) -> d - log_sum_exp(d) with d = x - max(x), which no runtime fuses again"""

    numerics = ROUNDING
    roots = (nn.LogSoftmax,)
    lifts = ("gives_wrong_values",)

    def decompose(self, op: nn.LogSoftmax) -> Outcome:
        shifted = below_peak(op)
        return nn.Subtract(shifted, nn.ReduceLogSumExp(shifted, [op.axis]))


_LOG_SUM_EXP = nn.Log.of(nn.ReduceSum.of(nn.Exp.of(Capture("d")), ...))
_LOG_SOFTMAX = nn.Subtract.of(Capture("d"), _LOG_SUM_EXP)


def ends_spelled_log_softmax(op: nn.Subtract) -> bool:
    """Whether `op` is `d - log(sum(exp(d)))`."""
    return _match(_LOG_SOFTMAX, op) is not None
