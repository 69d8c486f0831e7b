"""Other spellings of patterns on which a runtime's own shape inference or optimizer fails.

Each comes with the function that finds its pattern, which a target's limits use too.
"""

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.analysis.constants import array, is_constant
from planish.analysis.origins import is_computed_from
from planish.dialects import dims, inference, nn
from planish.dialects.dtypes import I32, I64
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Elementwise
from planish.dialects.patterns import Capture, Captures, Pattern, anything, constant
from planish.transforms.decompositions.base import Workaround
from planish.transforms.decompositions.softmax import below_peak
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome, Replace
from planish.transforms.toolkit.build import Value, along, cast, number, tensor
from planish.transforms.toolkit.reshape import padded, reshaped
from planish.transforms.toolkit.sizes import function_inputs, shape_value


def unequal_axes(op: nn.Concat, value: Value) -> list[int]:
    """Returns the axes where an operand's size is not spelled as the result's, nor cut to that."""
    own, wanted, joined = tensor(value).dims, tensor(op).dims, tensor(op).axis(op.axis)
    source = value if isinstance(value, nn.Slice) else getattr(value, "owner", None)
    cuts = (source.ranges() or {}) if isinstance(source, nn.Slice) else {}
    return [
        axis
        for axis, size in enumerate(wanted)
        if axis != joined and own[axis] != size and cuts.get(axis) != (0, size, 1)
        if not dims.is_anonymous(size) and not dims.is_anonymous(own[axis])
    ]


class CutToAgreedSizes(Workaround):
    """concat(a, b) -> concat(a, b cut to the sizes of a), which it has wherever the op runs"""

    numerics = EXACT
    roots = (nn.Concat,)
    lifts = ("equal_size_formulas",)

    def decompose(self, op: nn.Concat) -> Outcome:
        parts: list[Value] = list(op.values)
        for index, value in enumerate(op.values):
            if axes := unequal_axes(op, value):
                ends = shape_value([tensor(op).dims[axis] for axis in axes], *op.values)
                parts[index] = nn.Slice(value, [0] * len(axes), ends, axes)
        return None if parts == list(op.values) else op.with_inputs(*parts)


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


class SubtractNegatedConstant(Workaround):
    """x + c -> x - (-c), which a runtime does not take for the bias of the layer before"""

    numerics = EXACT
    roots = (nn.Add,)
    lifts = ("true_group_normalization",)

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
    roots = (nn.Conv,)
    lifts = ("no_bias_when_quantized",)

    def decompose(self, op: nn.Conv) -> Outcome:
        if op.bias is None:
            return None
        return nn.Add(op.with_inputs(op.x, op.weight), along(op.bias, 1, tensor(op).rank))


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


def tests_for_infinite_maximum(op: nn.Less | nn.Equal) -> bool:
    """Whether it is `max(x) == -inf` or `max(x) < lowest float`, which say the same."""
    dtype = tensor(op.lhs).dtype
    if not isinstance(op.lhs.owner, nn.ReduceMax) or not dtype.is_float:
        return False
    bound = float(dtype.limits.min) if isinstance(op, nn.Less) else -np.inf
    return is_constant(op.rhs) and tensor(op.rhs).item == bound


class HalveBeforeMaximum(Workaround):
    """max(x) == -inf -> max(x / 2) < lowest * 3 / 4, for a maximum that starts at the lowest"""

    numerics = EXACT
    roots = (nn.Less, nn.Equal)
    lifts = ("no_test_for_infinite_maximum",)

    def decompose(self, op: nn.Less | nn.Equal) -> Outcome:
        peak, bound = op.lhs.owner, tensor(op.rhs)
        assert isinstance(peak, nn.ReduceMax)
        halved = peak.with_inputs(nn.Multiply(peak.x, 0.5), *peak.inputs[1:])
        below = np.full(bound.static_shape or (), 0.75 * float(bound.dtype.limits.min))
        return nn.Less(halved, number(below, op.rhs))


def has_known_amounts(op: nn.BitShift) -> bool:
    """Whether it shifts by constants, from 0 to one less than the width of its elements."""
    if not is_constant(op.rhs):
        return False
    return bool(((array(op.rhs) >= 0) & (array(op.rhs) < tensor(op).dtype.bits)).all())


class MultiplyInPlaceOfShift(Workaround):
    """x << n -> (x mod 2^(bits - n)) * 2^n, in which nothing overflows"""

    numerics = EXACT
    roots = (nn.BitShift,)
    lifts = ("no_narrow_left_shift",)

    def decompose(self, op: nn.BitShift) -> Outcome:
        dtype = tensor(op).dtype
        if dtype.kind != "u" or not has_known_amounts(op):
            return Declined("it needs unsigned integers, and constant amounts below their width")
        amounts = array(op.rhs).astype(np.int32)
        kept = nn.FloorMod(cast(op.lhs, I32), np.asarray(1 << dtype.bits - amounts))
        return cast(nn.Multiply(kept, np.asarray(1 << amounts)), dtype)


def holds_open_sizes(value: SSAValue) -> bool:
    """The unknown elements of a few integers have symbols too, but may be of any magnitude."""
    is_open = any(map(dims.symbols, tensor(value).contents or ()))
    return is_open and is_computed_from(value, nn.ShapeOf, nn.Size, nn.Constant)


def size_factors(op: NnOp) -> list[SSAValue]:
    """Returns the operands that hold open sizes in 64 bits, where `op` computes on data too."""
    if all(tensor(value).contents is not None for value in op.operands):
        return []
    return [v for v in op.operands if tensor(v).dtype is I64 and holds_open_sizes(v)]


class HideSizeBehindCasts(Workaround):
    """x * size -> x * cast(cast(size, int32), int64), which a runtime takes for plain data"""

    numerics = EXACT
    lifts = ("no_size_operand",)
    roots = (nn.Multiply, nn.Divide, nn.FloorMod, nn.Fmod)

    def decompose(self, op: NnOp) -> Outcome:
        sizes = size_factors(op)
        return op.with_inputs(*(_as_data(v) if v in sizes else v for v in op.operands))


def _as_data(sizes: SSAValue) -> Value:
    narrow = nn.Cast(sizes, to=I32)
    narrow.pin()  # or the casts would be folded again
    inference.forget(narrow.result)
    return nn.Cast(narrow, to=I64)


def repeated_operands(op: NnOp) -> dict[SSAValue, list[int]]:
    """Maps each operand to the axes that `op` works along, if a broadcast repeats it along all."""
    along: dict[SSAValue, list[int]] = {}
    if isinstance(op, nn.Recurrent):
        along = {state: [0] for state in op.inputs[5 : 5 + op.states] if state}
    elif not isinstance(op.operands[0].owner, nn.Broadcast) or tensor(op.operands[0]).shape is None:
        return {}
    elif isinstance(op, nn.Slice | nn.Split):
        along[op.x] = [op.axis] if isinstance(op, nn.Split) else list(op.ranges() or ())
    elif isinstance(op, nn.MatMul) and min(len(tensor(v).shape or ()) for v in op.operands) > 1:
        along[op.lhs] = [-2]
    return {value: axes for value, axes in along.items() if axes and _repeats(value, axes)}


def _repeats(value: SSAValue, axes: list[int]) -> bool:
    source, shape = value.owner, tensor(value).shape
    if not isinstance(source, nn.Broadcast) or shape is None or tensor(source.x).shape is None:
        return False
    own = padded(tensor(source.x).dims, len(shape))
    return all(own[axis] == 1 != shape[axis] for axis in axes)


def _expanded(x: SSAValue, shape: dims.Shape, *near: SSAValue) -> Value:
    """Broadcasts `x` to `shape`, and computes only the sizes that `x` does not have."""
    if (own := tensor(x).shape) is not None:
        if (own := padded(own, len(shape))) == shape:
            return reshaped(x, shape)
        shape = tuple(1 if size == old else size for size, old in zip(shape, own, strict=True))
    return nn.Broadcast(x, shape_value(shape, *near), mode="bidirectional")


def _repeated_to(value: SSAValue, shape: dims.Shape) -> Value:
    """Returns what a broadcast repeats into `value`, in another shape."""
    source = value.owner
    assert isinstance(source, nn.Broadcast)
    return _expanded(source.x, shape, source.shape, source.x)


class BroadcastInPlaceOfSlice(Workaround):
    """A slice or a split of broadcast(x) -> broadcast(x) to the smaller shape"""

    numerics = EXACT
    roots = (nn.Slice, nn.Split)
    lifts = ("no_repeated_operand",)

    def decompose(self, op: nn.Slice | nn.Split) -> Outcome:
        return [_repeated_to(op.x, tensor(result).dims) for result in op.results]


class BroadcastAfterProduct(Workaround):
    """broadcast(row) @ w -> broadcast(row @ w)"""

    numerics = ROUNDING
    roots = (nn.MatMul,)
    lifts = ("no_repeated_operand",)

    def decompose(self, op: nn.MatMul) -> Outcome:
        source, shape = op.lhs.owner, tensor(op.lhs).dims
        assert isinstance(source, nn.Broadcast)
        row = _repeated_to(op.lhs, (*padded(tensor(source.x).dims, len(shape))[:-1], shape[-1]))
        product = op.with_inputs(row, op.rhs).result
        return _expanded(product, tensor(op).dims, source.shape, *op.operands)


class JoinRepeatedStates(Workaround):
    """A recurrent layer whose initial state is broadcast -> one with a concat for its directions"""

    numerics = EXACT
    roots = (nn.Recurrent,)
    lifts = ("no_repeated_operand",)

    def decompose(self, op: nn.Recurrent) -> Outcome:
        if op.layout:
            return None
        joined = {}
        for state in repeated_operands(op):
            one = _repeated_to(state, tensor(state).with_dim(0, 1).dims)
            joined[state] = nn.Concat(*[one] * op.directions, axis=0)
        return op.with_inputs(*(value and joined.get(value, value) for value in op.inputs))


def empty_constant_results(op: nn.If) -> list[SSAValue]:
    yielded = (value for region in op.regions for value in nn.terminator(region).values)
    return [value for value in yielded if is_constant(value) and tensor(value).size == 0]


class FillEmptyResults(Workaround):
    """An empty constant that a branch gives -> a broadcast to its shape, which keeps its rank"""

    numerics = EXACT
    roots = (nn.If,)
    lifts = ("no_empty_constant",)

    def decompose(self, op: nn.If) -> Outcome:
        empty = empty_constant_results(op)[0]
        if not isinstance(empty.owner, nn.Constant) or tensor(empty).dtype.kind not in "biuf":
            return None
        filled = nn.Broadcast(number(0, empty), shape_value(tensor(empty).dims))
        filled.pin()  # or it would be folded again
        return Replace({empty: filled}, before=empty.owner)


class ComputeSizesFromInputs(Workaround):
    """An op on sizes -> the formula of its result, from the sizes of the model's inputs"""

    numerics = EXACT
    roots = (nn.FloorMod, nn.Fmod, nn.ReduceProd)
    lifts = ("not_on_sizes",)

    def decompose(self, op: NnOp) -> Outcome:
        sizes = shape_value(tensor(op).entries(), *function_inputs(op.operands[0]))
        return reshaped(cast(sizes, tensor(op).dtype), tensor(op).dims)


class CompareDifference(Workaround):
    """i < j -> i - j < 0, and so on, for two ranges of integers"""

    numerics = EXACT
    lifts = ("one_range_at_most",)
    roots = (nn.Less, nn.LessEqual, nn.Greater, nn.GreaterEqual, nn.Equal)

    def decompose(self, op: NnOp) -> Outcome:
        if tensor(op.operands[0]).dtype is not I64:
            return None
        return op.with_inputs(nn.Subtract(*op.operands), 0)
