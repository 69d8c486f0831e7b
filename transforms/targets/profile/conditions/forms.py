"""Needs on an op's own attributes and operands."""

from planish.analysis import masks
from planish.analysis.constants import array, is_constant
from planish.analysis.origins import is_computed_from
from planish.dialects import dims, nn
from planish.dialects.dtypes import F16, F32
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Elementwise
from planish.transforms.decompositions.attention import may_hide_all
from planish.transforms.decompositions.extremes import (
    has_known_amounts,
    may_mix_signs,
)
from planish.transforms.rewrite.legality import DYNAMIC_SIZE
from planish.transforms.targets.profile.conditions.base import needs


@needs("equal_shapes", "does not broadcast, but for a single number", Elementwise)
def equal_shapes(op: Elementwise) -> bool:
    return all(facts(v).size == 1 or facts(v).shape == facts(op.result).shape for v in op.operands)


@needs("symmetric_pads", "needs the same padding at both ends", nn.Window)
def symmetric_pads(op: nn.Window) -> bool:
    pads = op.explicit_pads
    return pads is not None and pads[: len(pads) // 2] == pads[len(pads) // 2 :]


@needs("window_inside_input", "needs a window that is no longer than its input", nn.Pool)
def window_inside_input(op: nn.Pool) -> bool:
    if facts(op.x).shape is None or op.pads_to_same:
        return True
    return not any(isinstance(axis.slack, int) and axis.slack < 0 for axis in op.axes)


@needs(
    "auto_pad_on_fixed_axes",
    "works out no padding for an axis that has no fixed size",
    nn.Window,
    kind=DYNAMIC_SIZE,
)
def auto_pad_on_fixed_axes(op: nn.Window) -> bool:
    shape = facts(op.operands[0]).shape
    is_fixed = shape is not None and all(isinstance(size, int) for size in shape[2:])
    return is_fixed or not op.pads_to_same


@needs(
    "windows_start_inside",
    "needs a last window that starts inside its input",
    nn.Pool,
    limit="ceil_mode",
)
def windows_start_inside(op: nn.Pool) -> bool:
    if facts(op.x).shape is None or op.disputed_ceil:
        return True
    return not any(map(op.may_start_in_padding, op.axes))


@needs("plain_or_depthwise", "needs one group, or one for each channel", nn.Conv)
def plain_or_depthwise(op: nn.Conv) -> bool:
    return op.group == 1 or (facts(op.weight).shape or ())[1:2] == (1,)


@needs("initial_states", "needs its initial states", nn.Recurrent)
def initial_states(op: nn.Recurrent) -> bool:
    return None not in op.inputs[5 : 5 + op.states]


@needs(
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


@needs("no_crop_with_wrap", "does not both crop and wrap", nn.Pad, limit="pads")
def no_crop_with_wrap(op: nn.Pad) -> bool:
    return op.mode != "wrap" or min(facts(op.pads).ints or [0]) >= 0


@needs("nonzero_coefficients", "needs coefficients other than 0", nn.HardSigmoid, nn.Selu)
def nonzero_coefficients(op: NnOp) -> bool:
    return 0 not in op.field_values.values()


@needs("causal_alone", "is causal only without a mask and a past", nn.Attention)
def causal_alone(op: nn.Attention) -> bool:
    return not op.is_causal or (op.mask is None and op.past_key is None)


@needs(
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


@needs("no_hidden_rows", "needs each query to see a key", nn.Attention)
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


@needs(
    "known_signed_shifts", "shifts signed integers only by constants below their width", nn.BitShift
)
def known_signed_shifts(op: nn.BitShift) -> bool:
    return facts(op.result).dtype.kind == "u" or has_known_amounts(op)


@needs(
    "no_negative_operand", "takes no integer that may be negative", nn.FloorMod, is_cautious=True
)
def no_negative_operand(op: nn.FloorMod) -> bool:
    return not may_mix_signs(op)


@needs("no_narrow_left_shift", "does not shift integers of 8 or 16 bits to the left", nn.BitShift)
def no_narrow_left_shift(op: nn.BitShift) -> bool:
    is_narrow = op.direction == "LEFT" and facts(op.result).dtype.bits < 32
    return not is_narrow or is_computed_from(op.result, nn.Constant)


@needs("one_weight_scale", "takes one scale for all its filters", nn.QLinearConv)
def one_weight_scale(op: nn.QLinearConv) -> bool:
    return facts(op.weight_scale).size == 1


@needs("last_axis_before_opset_13", "takes only the last axis before opset 13", nn.Opaque)
def last_axis_before_opset_13(op: nn.Opaque) -> bool:
    if op.version is None or op.version >= 13:
        return True
    return op.attrs.get("axis", 1) in (-1, len(facts(op.operands[0]).shape or ()) - 1)


@needs(
    "inverse_when_unsorted",
    "leaves its result unsorted only where the inverse indices are used",
    nn.Opaque,
)
def inverse_when_unsorted(op: nn.Opaque) -> bool:
    return bool(op.attrs.get("sorted", 1)) or any(r.first_use for r in op.results[2:3])


@needs("plain_gates", "takes no clip, and no coefficients for its activations", NnOp)
def plain_gates(op: NnOp) -> bool:
    given = op.attrs if isinstance(op, nn.Opaque) else op.field_values
    return all(given.get(name) is None for name in ("clip", "activation_alpha", "activation_beta"))


@needs("blocks_in_4_bits", "has a scale for each block only in 4 bits", nn.LinearQuantization)
def blocks_in_4_bits(op: nn.LinearQuantization) -> bool:
    return not op.block_size or 4 in (facts(op.x).dtype.bits, facts(op.result).dtype.bits)


@needs("single_zero_points", "takes one zero point for each operand", nn.MatMulInteger)
def single_zero_points(op: nn.MatMulInteger) -> bool:
    return all(facts(value).shape in ((), (1,)) for value in op.operands[2:])


@needs("spatial_interpolation", "interpolates neither the batch nor the channels", nn.Resize)
def spatial_interpolation(op: nn.Resize) -> bool:
    old, new = facts(op.x).shape or (), facts(op.result).shape or ()
    if op.mode == "nearest" or op.antialias or len(old) < 4:
        return True
    return old[:2] == new[:2] if is_constant(op.scales) else not any(map(dims.differ, old[:2], new))


@needs("reduces_only_floats", "reduces only float32 and float16", nn.ScatterND)
def reduces_only_floats(op: nn.ScatterND) -> bool:
    return op.reduction == "none" or facts(op.result).dtype in (F16, F32)
