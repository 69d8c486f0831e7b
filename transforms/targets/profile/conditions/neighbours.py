"""Needs on the ops around an op, which a runtime's optimizer looks at."""

from xdsl.ir import Operation, SSAValue

from planish.analysis.constants import array, is_constant
from planish.analysis.origins import source_of
from planish.analysis.positions import holds_a_range
from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Elementwise
from planish.transforms.decompositions.extremes import (
    tests_for_infinite_maximum,
)
from planish.transforms.decompositions.repeats import repeated_operands
from planish.transforms.decompositions.unfusing import (
    early_addend_conv,
    ends_spelled_log_softmax,
    has_bias_of_high_rank,
    is_dequantized,
    resembles_group_normalization,
    shifts_tanh_of_cubic,
)
from planish.transforms.rewrite.legality import DYNAMIC_SIZE
from planish.transforms.targets.profile.conditions.base import needs


@needs(
    "no_repeated_operand",
    "does not work along an axis that a broadcast fills",
    nn.Slice,
    nn.Split,
    nn.MatMul,
    nn.Recurrent,
)
def no_repeated_operand(op: NnOp) -> bool:
    return not repeated_operands(op)


@needs("one_range_at_most", "does not take two ranges", NnOp)
def one_range_at_most(op: NnOp) -> bool:
    return not all(map(holds_a_range, op.operands))


@needs("no_range_first", "does not take a range as its first operand", NnOp)
def no_range_first(op: NnOp) -> bool:
    return not holds_a_range(op.operands[0])


@needs(
    "no_test_for_infinite_maximum", "does not test a maximum for minus infinity", nn.Less, nn.Equal
)
def no_test_for_infinite_maximum(op: nn.Less | nn.Equal) -> bool:
    return not tests_for_infinite_maximum(op)


@needs("no_spelled_log_softmax", "does not end a log softmax that is spelled out", nn.Subtract)
def no_spelled_log_softmax(op: nn.Subtract) -> bool:
    return not ends_spelled_log_softmax(op)


@needs("bias_of_low_rank", "takes no bias of rank 3 or more for a product", nn.Add)
def bias_of_low_rank(op: nn.Add) -> bool:
    return not has_bias_of_high_rank(op)


@needs(
    "true_group_normalization", "does not end what only looks like a group normalisation", nn.Add
)
def true_group_normalization(op: nn.Add) -> bool:
    return not resembles_group_normalization(op)


@needs(
    "no_spelled_tanh_gelu", "does not shift the tanh of a cubic that is spelled as products", nn.Add
)
def no_spelled_tanh_gelu(op: nn.Add) -> bool:
    return not shifts_tanh_of_cubic(op)


@needs("addend_after_conv", "does not broadcast an earlier value onto a convolution", nn.Add)
def addend_after_conv(op: nn.Add) -> bool:
    return early_addend_conv(op) is None


@needs("gelu_in_usual_order", "starts a Gelu only as (erf(x / c) + 1) * x * 0.5", nn.Divide)
def gelu_in_usual_order(op: nn.Divide) -> bool:
    chain: list[Operation] = [op]
    for kind in nn.Erf, nn.Add, nn.Multiply, nn.Multiply:
        if (user := _user(chain[-1].results[0], kind)) is None:
            return True
        chain.append(user)
    return is_constant(chain[2].operands[1]) and is_constant(chain[4].operands[1])


@needs("not_on_dequantized", "does not work on dequantised values alone", Elementwise)
def not_on_dequantized(op: Elementwise) -> bool:
    data = op.operands[:1] if isinstance(op, nn.PRelu) else op.operands
    return not all(map(is_dequantized, data))


@needs(
    "not_after_dequantize",
    "does not follow a DequantizeLinear, or activations of its result",
    nn.AlongAxis,
)
def not_after_dequantize(op: nn.AlongAxis) -> bool:
    value = source_of(op.x, through=lambda f: isinstance(f, Elementwise) and len(f.operands) == 1)
    return not is_dequantized(value)


@needs(
    "no_bias_when_quantized",
    "takes no bias on dequantised values that have no fixed size",
    nn.Conv,
    kind=DYNAMIC_SIZE,
)
def no_bias_when_quantized(op: nn.Conv) -> bool:
    is_quantized = is_dequantized(op.x) and is_dequantized(op.weight)
    return op.bias is None or not is_quantized or facts(op.x).static_shape is not None


@needs(
    "no_bias_list_when_quantized",
    "takes no list of biases on dequantised values",
    nn.Conv,
    nn.ConvTranspose,
    nn.Gemm,
)
def no_bias_list_when_quantized(op: nn.Conv | nn.ConvTranspose | nn.Gemm) -> bool:
    is_list = op.bias is not None and len(facts(op.bias).shape or ()) == 1
    return not is_list or not is_dequantized(op.operands[0])


@needs(
    "no_padding_when_quantized",
    "counts no padding around dequantised values with a zero point",
    nn.AveragePool,
)
def no_padding_when_quantized(op: nn.AveragePool) -> bool:
    source = op.x.owner
    if isinstance(source, nn.Pad):
        source = source.x.owner
    elif not op.count_include_pad or not (op.pads_to_same or any(op.pads or ())):
        return True
    if not isinstance(source, nn.DequantizeLinear) or source.zero_point is None:
        return True
    return is_constant(source.zero_point) and not array(source.zero_point).any()


def _user(value: SSAValue, kind: type[NnOp]) -> Operation | None:
    return next((use.operation for use in value.uses if isinstance(use.operation, kind)), None)
