"""What an op's `needs` can ask for: the limits that relate several of its parts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from xdsl.ir import Operation, SSAValue

from planish.analysis import masks
from planish.analysis.constants import array, is_constant
from planish.analysis.origins import is_computed_from, source_of
from planish.analysis.positions import holds_a_range
from planish.dialects import dims, nn
from planish.dialects.dtypes import F16
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Elementwise
from planish.transforms.decompositions.attention import may_hide_all
from planish.transforms.decompositions.workarounds import (
    early_addend_conv,
    empty_constant_results,
    ends_spelled_log_softmax,
    has_bias_of_high_rank,
    has_known_amounts,
    holds_open_sizes,
    is_dequantized,
    repeated_operands,
    resembles_group_normalization,
    size_factors,
    tests_for_infinite_maximum,
    unequal_axes,
)
from planish.transforms.rewrite.legality import DYNAMIC_SIZE, UNSUPPORTED, Violation


@dataclass(frozen=True)
class Condition:
    ops: tuple[type[NnOp], ...]
    demand: str
    """The words that follow the op's name in a message."""
    holds: Callable[[Any], bool]
    limit: str
    """The limit that a workaround `lifts`. Most conditions have one of their own name."""
    kind: Violation


CONDITIONS: dict[str, Condition] = {}
"""The conditions by the names that profiles give them."""


def _needs(
    name: str,
    demand: str,
    *ops: type[NnOp],
    limit: str | None = None,
    kind: Violation = UNSUPPORTED,
) -> Callable[[Callable[[Any], bool]], None]:
    def register(holds: Callable[[Any], bool]) -> None:
        CONDITIONS[name] = Condition(ops, demand, holds, limit or name, kind)

    return register


@_needs("equal_shapes", "does not broadcast, but for a single number", Elementwise)
def equal_shapes(op: Elementwise) -> bool:
    return all(facts(v).size == 1 or facts(v).shape == facts(op.result).shape for v in op.operands)


@_needs("symmetric_pads", "needs the same padding at both ends", nn.Window)
def symmetric_pads(op: nn.Window) -> bool:
    pads = op.explicit_pads
    return pads is not None and pads[: len(pads) // 2] == pads[len(pads) // 2 :]


@_needs("window_inside_input", "needs a window that is no longer than its input", nn.Pool)
def window_inside_input(op: nn.Pool) -> bool:
    if facts(op.x).shape is None or op.pads_to_same:
        return True
    return not any(isinstance(axis.slack, int) and axis.slack < 0 for axis in op.axes)


@_needs(
    "auto_pad_on_fixed_axes",
    "works out no padding for an axis that has no fixed size",
    nn.Window,
    kind=DYNAMIC_SIZE,
)
def auto_pad_on_fixed_axes(op: nn.Window) -> bool:
    shape = facts(op.operands[0]).shape
    is_fixed = shape is not None and all(isinstance(size, int) for size in shape[2:])
    return is_fixed or not op.pads_to_same


@_needs(
    "windows_start_inside",
    "needs a last window that starts inside its input",
    nn.Pool,
    limit="ceil_mode",
)
def windows_start_inside(op: nn.Pool) -> bool:
    if facts(op.x).shape is None or op.disputed_ceil:
        return True
    return not any(map(op.may_start_in_padding, op.axes))


@_needs("plain_or_depthwise", "needs one group, or one for each channel", nn.Conv)
def plain_or_depthwise(op: nn.Conv) -> bool:
    return op.group == 1 or (facts(op.weight).shape or ())[1:2] == (1,)


@_needs("initial_states", "needs its initial states", nn.Recurrent)
def initial_states(op: nn.Recurrent) -> bool:
    return None not in op.inputs[5 : 5 + op.states]


@_needs(
    "steps_on_fixed_axes",
    "takes no steps along an axis that has no fixed size",
    nn.Slice,
    kind=DYNAMIC_SIZE,
)
def steps_on_fixed_axes(op: nn.Slice) -> bool:
    if (shape := facts(op.x).shape) is None:
        return True
    ranges = (op.ranges() or {}).items()
    return all(step == 1 or isinstance(shape[axis], int) for axis, (_, _, step) in ranges)


@_needs(
    "known_parts",
    "needs the sizes of its parts where the axis has no fixed size",
    nn.Split,
    kind=DYNAMIC_SIZE,
)
def known_parts(op: nn.Split) -> bool:
    length = (facts(op.x).shape or ())[op.axis :][:1]
    is_even = bool(length) and (isinstance(length[0], int) or length[0] % len(op.results) == 0)
    return op.sizes is not None or is_even


@_needs("equal_size_formulas", "needs operands whose sizes have the same formulas", nn.Concat)
def equal_size_formulas(op: nn.Concat) -> bool:
    if any(facts(value).shape is None for value in op.values):
        return True
    return not any(unequal_axes(op, value) for value in op.values)


@_needs("equal_branch_shapes", "needs branches whose results have the same shapes", nn.If)
def equal_branch_shapes(op: nn.If) -> bool:
    pairs = zip(*(nn.terminator(region).values for region in op.regions), strict=True)
    return all(facts(a).shape == facts(b).shape for a, b in pairs)


@_needs("no_empty_constant", "gives no empty constant", nn.If)
def no_empty_constant(op: nn.If) -> bool:
    return not empty_constant_results(op)


@_needs(
    "one_open_size", "merges one axis at most that has no fixed size", nn.Flatten, kind=DYNAMIC_SIZE
)
def one_open_size(op: nn.Flatten) -> bool:
    return sum(not isinstance(size, int) for size in facts(op.x).shape or ()) < 2


@_needs(
    "no_size_operand",
    "does not mix open sizes with data",
    nn.Multiply,
    nn.Divide,
    nn.FloorMod,
    nn.Fmod,
)
def no_size_operand(op: NnOp) -> bool:
    return not size_factors(op)


@_needs("not_on_sizes", "does not compute on what has no fixed size", NnOp, kind=DYNAMIC_SIZE)
def not_on_sizes(op: NnOp) -> bool:
    return not holds_open_sizes(op.result)


@_needs(
    "whole_scales",
    "scales only by whole numbers an axis that has no fixed size",
    nn.Resize,
    kind=DYNAMIC_SIZE,
)
def whole_scales(op: nn.Resize) -> bool:
    x, scales = facts(op.x), facts(op.scales).weights if op.scales else None
    if x.shape is None or scales is None:
        return True
    pairs = zip(op.axes or range(x.rank), scales.array().tolist(), strict=False)
    return all(scale.is_integer() or isinstance(x.dims[axis], int) for axis, scale in pairs)


@_needs(
    "whole_sizes_for_corners",
    "aligns corners only where the scaled sizes are whole numbers",
    nn.Resize,
)
def whole_sizes_for_corners(op: nn.Resize) -> bool:
    if op.coordinate_transformation_mode != "align_corners" or op.scales is None:
        return True
    x, scales = facts(op.x), facts(op.scales).weights
    if x.shape is None or scales is None:
        return False
    pairs = zip(op.axes or range(x.rank), scales.array().tolist(), strict=False)
    sized = ((x.dims[axis], scale) for axis, scale in pairs if not scale.is_integer())
    return all(isinstance(size, int) and (size * scale).is_integer() for size, scale in sized)


@_needs("no_crop_with_wrap", "does not both crop and wrap", nn.Pad, limit="pads")
def no_crop_with_wrap(op: nn.Pad) -> bool:
    return op.mode != "wrap" or min(facts(op.pads).ints or [0]) >= 0


@_needs(
    "no_repeated_operand",
    "does not work along an axis that a broadcast fills",
    nn.Slice,
    nn.Split,
    nn.MatMul,
    nn.Recurrent,
)
def no_repeated_operand(op: NnOp) -> bool:
    return not repeated_operands(op)


@_needs("one_range_at_most", "does not take two ranges", NnOp)
def one_range_at_most(op: NnOp) -> bool:
    return not all(map(holds_a_range, op.operands))


@_needs("no_range_first", "does not take a range as its first operand", NnOp)
def no_range_first(op: NnOp) -> bool:
    return not holds_a_range(op.operands[0])


@_needs("nonzero_coefficients", "needs coefficients other than 0", nn.HardSigmoid, nn.Selu)
def nonzero_coefficients(op: NnOp) -> bool:
    return 0 not in op.field_values.values()


@_needs("causal_alone", "is causal only without a mask and a past", nn.Attention)
def causal_alone(op: nn.Attention) -> bool:
    return not op.is_causal or (op.mask is None and op.past_key is None)


@_needs(
    "fixed_head_counts",
    "shares no key heads where their count has no fixed size",
    nn.Attention,
    kind=DYNAMIC_SIZE,
)
def fixed_head_counts(op: nn.Attention) -> bool:
    query, key = (facts(value).shape or () for value in (op.query, op.key))
    if len(query) != 4 or len(key) != 4 or query[1] == key[1]:
        return True
    return not (dims.symbols(query[1]) or dims.symbols(key[1]))


@_needs("no_hidden_rows", "needs each query to see a key", nn.Attention)
def no_hidden_rows(op: nn.Attention) -> bool:
    keys = [facts(value).shape for value in (op.key, op.past_key) if value is not None]
    if op.mask is None:
        return not may_hide_all(op, 0)
    if facts(op.mask).shape is None or None in keys:
        return False
    if may_hide_all(op, sum(shape[-2] for shape in keys if shape)):
        return False
    if not facts(op.mask).dtype.is_float or masks.is_causal(op.mask):
        return True
    # A runtime may take the lowest float16 for minus infinity, whatever the mask's type.
    if is_constant(op.mask):
        return masks.least_row_peak(array(op.mask)) > masks.lowest(F16)
    return masks.least(op.mask) > masks.lowest(F16)


@_needs(
    "no_test_for_infinite_maximum", "does not test a maximum for minus infinity", nn.Less, nn.Equal
)
def no_test_for_infinite_maximum(op: nn.Less | nn.Equal) -> bool:
    return not tests_for_infinite_maximum(op)


@_needs("no_spelled_log_softmax", "does not end a log softmax that is spelled out", nn.Subtract)
def no_spelled_log_softmax(op: nn.Subtract) -> bool:
    return not ends_spelled_log_softmax(op)


@_needs(
    "known_signed_shifts", "shifts signed integers only by constants below their width", nn.BitShift
)
def known_signed_shifts(op: nn.BitShift) -> bool:
    return facts(op.result).dtype.kind == "u" or has_known_amounts(op)


@_needs("no_narrow_left_shift", "does not shift integers of 8 or 16 bits to the left", nn.BitShift)
def no_narrow_left_shift(op: nn.BitShift) -> bool:
    is_narrow = op.direction == "LEFT" and facts(op.result).dtype.bits < 32
    return not is_narrow or is_computed_from(op.result, nn.Constant)


@_needs("bias_of_low_rank", "takes no bias of rank 3 or more for a product", nn.Add)
def bias_of_low_rank(op: nn.Add) -> bool:
    return not has_bias_of_high_rank(op)


@_needs(
    "true_group_normalization", "does not end what only looks like a group normalisation", nn.Add
)
def true_group_normalization(op: nn.Add) -> bool:
    return not resembles_group_normalization(op)


@_needs("addend_after_conv", "does not broadcast an earlier value onto a convolution", nn.Add)
def addend_after_conv(op: nn.Add) -> bool:
    return early_addend_conv(op) is None


@_needs("gelu_in_usual_order", "starts a Gelu only as (erf(x / c) + 1) * x * 0.5", nn.Divide)
def gelu_in_usual_order(op: nn.Divide) -> bool:
    chain: list[Operation] = [op]
    for kind in nn.Erf, nn.Add, nn.Multiply, nn.Multiply:
        if (user := _user(chain[-1].results[0], kind)) is None:
            return True
        chain.append(user)
    return is_constant(chain[2].operands[1]) and is_constant(chain[4].operands[1])


@_needs("not_on_dequantized", "does not work on dequantised values alone", Elementwise)
def not_on_dequantized(op: Elementwise) -> bool:
    data = op.operands[:1] if isinstance(op, nn.PRelu) else op.operands
    return not all(map(is_dequantized, data))


@_needs(
    "not_after_dequantize",
    "does not follow a DequantizeLinear, or activations of its result",
    nn.AlongAxis,
)
def not_after_dequantize(op: nn.AlongAxis) -> bool:
    value = source_of(op.x, through=lambda f: isinstance(f, Elementwise) and len(f.operands) == 1)
    return not is_dequantized(value)


@_needs(
    "no_bias_when_quantized",
    "takes no bias on dequantised values that have no fixed size",
    nn.Conv,
    kind=DYNAMIC_SIZE,
)
def no_bias_when_quantized(op: nn.Conv) -> bool:
    is_quantized = is_dequantized(op.x) and is_dequantized(op.weight)
    return op.bias is None or not is_quantized or facts(op.x).static_shape is not None


@_needs(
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


@_needs("one_weight_scale", "takes one scale for all its filters", nn.QLinearConv)
def one_weight_scale(op: nn.QLinearConv) -> bool:
    return facts(op.weight_scale).size == 1


@_needs("last_axis_before_opset_13", "takes only the last axis before opset 13", nn.Opaque)
def last_axis_before_opset_13(op: nn.Opaque) -> bool:
    if op.version is None or op.version >= 13:
        return True
    return op.attrs.get("axis", 1) in (-1, len(facts(op.operands[0]).shape or ()) - 1)


@_needs(
    "inverse_when_unsorted",
    "leaves its result unsorted only where the inverse indices are used",
    nn.Opaque,
)
def inverse_when_unsorted(op: nn.Opaque) -> bool:
    return bool(op.attrs.get("sorted", 1)) or any(r.first_use for r in op.results[2:3])


def _user(value: SSAValue, kind: type[NnOp]) -> Operation | None:
    return next((use.operation for use in value.uses if isinstance(use.operation, kind)), None)
