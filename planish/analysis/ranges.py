"""The least and the greatest value that a tensor of whole numbers can hold."""

import math
import operator
from collections.abc import Callable, Iterable
from itertools import product
from typing import TypeAlias

import numpy as np
from xdsl.ir import OpResult, SSAValue

from planish.dialects import dims, expr, nn
from planish.dialects.dims import Dim
from planish.dialects.dtypes import Array, DType, widened
from planish.dialects.inference import facts
from planish.dialects.op import NnOp

Interval: TypeAlias = tuple[float, float]

ANY = (-math.inf, math.inf)
_DEEPEST = 6
_MOST_FLOATS_READ = 1 << 16
_EXACT_IN_ANY_FLOAT = (-256, 256)
_ARITHMETIC: dict[type, Callable[[float, float], float]] = {
    nn.Add: operator.add,
    nn.Subtract: operator.sub,
    nn.Multiply: lambda a, b: a * b if a and b else 0,
    nn.Minimum: min,
    nn.Maximum: max,
}
_PICKING = (
    *(nn.Where, nn.ReduceMax, nn.ReduceMin, nn.ReduceMean, nn.TopK, nn.MaxPool, nn.Compress),
    *(nn.OneHot, nn.TensorScatter, nn.Scattering),
)
"""Their results lie between the elements of their operands."""
_LIMITING = (nn.Clip, nn.Minimum, nn.Maximum, nn.FloorMod, nn.Fmod, nn.Range)


def bounds(value: SSAValue) -> Interval:
    """What holds for `value` whatever the model's inputs are."""
    return Bounds().of(value)


def gives_positions(result: OpResult) -> bool:
    """Whether it holds sizes or indices, for which ONNX has no other type than int64."""
    if isinstance(result.op, nn.TopK | nn.MaxPool):
        return result.index == 1
    return isinstance(result.op, nn.ShapeOf | nn.Size | nn.ArgReduction | nn.NonZero)


def is_within(inner: Interval, outer: Interval) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def hull(intervals: Iterable[Interval]) -> Interval:
    lows, highs = zip(*intervals, strict=True)
    return min(lows), max(highs)


def corners(function: Callable[..., float], *operands: Interval) -> Interval:
    """The range of a function that is monotonic in each operand."""
    values = [function(*corner) for corner in product(*operands)]
    return ANY if any(value != value for value in values) else (min(values), max(values))


class Bounds:
    """Interval arithmetic on integers, and on the floats that hold small whole numbers.

    A subclass adds assumptions. Results are remembered, so one instance serves one state of the
    graph. Asking in the order of the ops gives each value its sharpest bounds.
    """

    longest_axis: float = dims.LARGEST_SIZE
    most_in_a_tensor: float = math.inf
    """Both are for sizes that are open."""

    def __init__(self) -> None:
        self._known: dict[SSAValue, Interval] = {}

    def of(self, value: SSAValue, depth: int = _DEEPEST) -> Interval:
        if value not in self._known:
            self._known[value] = self._find(value, depth)
        return self._known[value]

    def of_input(self, value: SSAValue) -> Interval:
        """For an argument of a function or a region."""
        return ANY

    def of_floats(self, data: Array) -> Interval:
        is_whole = bool((data == np.rint(data)).all())
        return (float(data.min()), float(data.max())) if is_whole else ANY

    def follows_floats(self, op: NnOp) -> bool:
        """Whether `op` gives whole numbers for whole numbers."""
        divides = isinstance(op, nn.Divide | nn.ReduceMean | nn.Scattering)
        # These would give bounds for an operand that has none, and so may hold fractions.
        return not divides and not isinstance(op, _LIMITING)

    def held_in(self, dtype: DType, found: Interval) -> Interval:
        """What is left of `found` once the type has rounded it or wrapped it around."""
        if dtype.kind not in "biu":
            return found if is_within(found, _EXACT_IN_ANY_FLOAT) else ANY
        limits = (0, 1) if dtype.kind == "b" else dtype.extremes
        return found if is_within(found, limits) else limits

    def _find(self, value: SSAValue, depth: int) -> Interval:
        known = facts(value)
        if known.weights is not None and known.dtype.kind in "biu":
            data = known.weights.array()
            return (int(data.min()), int(data.max())) if data.size else (0, 0)
        if known.weights is not None:
            is_read = known.dtype.is_float and 0 < known.weights.size <= _MOST_FLOATS_READ
            found = self.of_floats(widened(known.weights.array())) if is_read else ANY
        elif not isinstance(value, OpResult):
            found = self.of_input(value)
        elif depth and isinstance(value.op, NnOp) and known.dtype.kind != "b":
            found = self.of_result(value.op, value, depth - 1)
        else:
            found = ANY
        return self.held_in(known.dtype, found)

    def of_result(self, op: NnOp, value: OpResult, depth: int) -> Interval:
        if gives_positions(value):
            return 0, self._last_position(op)
        if isinstance(op, nn.If):
            branches = (nn.terminator(region).values for region in op.regions)
            return hull(self.of(values[value.index], depth) for values in branches)
        if isinstance(op, nn.Cast):
            return self.of(op.x, depth)
        if isinstance(op, nn.EyeLike):
            return 0, 1
        if facts(value).dtype.is_float and not self.follows_floats(op):
            return ANY
        if isinstance(op, nn.Clip):
            return self._clipped(op, depth)
        each = [self.of(v, depth) for i, v in enumerate(op.inputs) if v and op.slot(i).tied]
        return self.combined(op, each) if each else ANY

    def combined(self, op: NnOp, each: list[Interval]) -> Interval:
        """The bounds of a result, from those of the operands that share its type."""
        if function := _ARITHMETIC.get(type(op)):
            return corners(function, *each)
        low, high = each[0]
        largest = max(-low, high)
        match op:
            case nn.Negate():
                return -high, -low
            case nn.Abs():
                return max(low, -high, 0), largest
            case nn.Relu():
                return max(low, 0), max(high, 0)
            case nn.Sign():
                return -1, 1
            case nn.Divide():
                return _quotient(each[0], each[1])
            case nn.FloorMod() | nn.Fmod():
                most = max(-each[1][0], each[1][1], 1) - 1
                signed = each[1] if isinstance(op, nn.FloorMod) else each[0]
                return (0 if signed[0] >= 0 else -most), most
            case nn.ReduceSum() | nn.CumSum():
                count = self._terms(op)
                return corners(_ARITHMETIC[nn.Multiply], each[0], (0, count))
            case nn.Scattering() if op.reduction in ("add", "mul"):
                count = self.most_elements(op.updates)
                added = corners(_ARITHMETIC[nn.Multiply], each[1], (0, count))
                return corners(operator.add, each[0], added) if op.reduction == "add" else ANY
            case nn.BitwiseAnd() if any(low >= 0 for low, _ in each):
                return 0, min(high for low, high in each if low >= 0)
            case nn.BitwiseAnd() | nn.BitwiseOr() | nn.BitwiseXor() | nn.BitwiseNot():
                return _same_bits(hull(each), is_signed=isinstance(op, nn.BitwiseNot))
            case nn.Range():
                return hull(each[:2])
            case nn.Pad() | nn.Trilu():
                return hull([*each, (0, 0)])
        return hull(each) if op.moves_data or isinstance(op, _PICKING) else ANY

    def _clipped(self, op: nn.Clip, depth: int) -> Interval:
        found = self.of(op.x, depth)
        if op.low:
            found = corners(max, found, self.of(op.low, depth))
        return corners(min, found, self.of(op.high, depth)) if op.high else found

    def longest(self, size: Dim) -> float:
        return size if isinstance(size, int) else min(expr.high(size), self.longest_axis)

    def most_elements(self, value: SSAValue) -> float:
        shape = facts(value).static_shape
        return math.prod(shape) if shape is not None else self.most_in_a_tensor

    def _last_position(self, op: NnOp) -> float:
        source = op.operands[0]
        if isinstance(op, nn.Size | nn.MaxPool):
            return min(self.most_elements(source), dims.LARGEST_SIZE)
        shape = facts(source).shape
        return self.longest_axis if shape is None else max(map(self.longest, shape), default=1)

    def _terms(self, op: nn.ReduceSum | nn.CumSum) -> float:
        """The most elements that one sum can have."""
        if isinstance(op, nn.CumSum):
            return self._last_position(op)
        source, axes = facts(op.x), op.axes and facts(op.axes).ints
        if source.shape is None or not axes:
            return self.most_elements(op.x)
        return min(math.prod(self.longest(source.dims[a]) for a in axes), self.most_elements(op.x))


def _quotient(dividend: Interval, divisor: Interval) -> Interval:
    """A whole divisor is at least 1 in size."""
    low, high = dividend
    if divisor[0] < 0:
        return -max(-low, high), max(-low, high)
    least = max(divisor[0], 1)
    return min(low / least, 0), max(high / least, 0)


def _same_bits(operands: Interval, *, is_signed: bool) -> Interval:
    """Every number that needs no more bits than the operands do."""
    largest = max(-operands[0] - 1, operands[1], 0)
    if largest == math.inf:
        return ANY
    limit = 1 << int(largest).bit_length()
    return (-limit if is_signed or operands[0] < 0 else 0), limit - 1
