"""Finds the int64 arithmetic that would wrap around on a target that computes in int32.

The model's inputs and its open sizes are taken to fit. What it computes from them must be shown to.
"""

import math
import operator
import re
from collections.abc import Callable, Iterator

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import OpResult, SSAValue, Use

from planish.analysis.ranges import ANY, Bounds, Interval, corners, is_within
from planish.dialects import dims, expr, model, nn
from planish.dialects.dtypes import I32, I64, Array, DType
from planish.dialects.inference import facts
from planish.dialects.op import NnOp

_LONGEST_AXIS = 1 << 24
_ID = (0, I32.extremes[1] - 4 * _LONGEST_AXIS)
"""An id fits with room to spare, so that an offset or a size may be added to it."""
_LARGEST_SIZE_FACTOR = 1 << 16
_MASK = re.compile(r"(mask|padding)s?[\W_\d]*$", re.IGNORECASE)
_POSITION = re.compile("(?<![a-z])(pos|position|len|length|seqlen|size|shape)s?(?![a-z])", re.I)

_WRAP_ALIKE = (nn.Add, nn.Subtract, nn.Multiply, nn.Negate, nn.ReduceSum, nn.CumSum, nn.ReduceProd)
"""Their results are right in the last 32 bits, however far the operands have wrapped around."""
_MONOTONIC: dict[type, Callable[[float], float]] = {
    nn.Floor: np.floor,
    nn.Ceil: np.ceil,
    nn.Round: np.rint,
    nn.Exp: np.exp,
    nn.Sqrt: lambda x: np.sqrt(np.maximum(x, 0)),
    nn.Log: lambda x: np.log(np.maximum(x, np.finfo(np.float32).smallest_subnormal)),
}
_KEEPING_LENGTHS = (nn.Cast, nn.ReduceMax, nn.ReduceSum, nn.CumSum)
_SQUASHING = (nn.Sigmoid, nn.HardSigmoid, nn.Softmax, nn.Tanh, nn.Sin, nn.Cos, nn.Erf)


def wrapping_values(module: ModuleOp) -> dict[OpResult, Interval]:
    """The int64 values that may leave the range of int32 where that changes a result, in order."""
    outside = dict(_outside_int32(module, _AssumedBounds(module)))
    harmless: set[SSAValue] = set()
    for value in reversed(outside):
        if all(_is_harmless(use, outside, harmless) for use in value.uses):
            harmless.add(value)
    return {value: found for value, found in outside.items() if value not in harmless}


def why_wraps(found: Interval) -> str:
    largest = max(found, key=abs)
    if abs(largest) >= I64.extremes[1]:
        return "its result is not shown to fit int32"
    return f"its result may reach {largest:.3g}, which does not fit int32"


def _outside_int32(module: ModuleOp, bounds: Bounds) -> Iterator[tuple[OpResult, Interval]]:
    for op in module.walk(region_first=True):
        for value in op.results if isinstance(op, NnOp) and not isinstance(op, nn.Constant) else ():
            found = bounds.of(value)
            if facts(value).dtype is I64 and not is_within(found, I32.extremes):
                yield value, found


def _is_harmless(use: Use, outside: dict[OpResult, Interval], harmless: set[SSAValue]) -> bool:
    """Whether the user only passes the last 32 bits on to an index or a size.

    The model fails in any type on an index or a size that does not fit.
    """
    user = use.operation
    if not isinstance(user, NnOp) or isinstance(user, nn.Yield):
        return False
    is_data = any(v is user.operands[use.index] and user.slot(i).tied for i, v in _given(user))
    if not is_data:
        indexing = nn.Gathering | nn.Scattering | nn.Reshaping | nn.Broadcast | nn.Tile | nn.Split
        return isinstance(user, indexing | nn.Resize | nn.Pad | nn.ShapeOf | nn.Size)
    if isinstance(user, nn.ShapeOf | nn.Size):
        return True
    passes_on = user.moves_data or isinstance(user, (*_WRAP_ALIKE, nn.Where))
    return passes_on and all(r in harmless or r not in outside for r in user.results)


def _given(op: NnOp) -> Iterator[tuple[int, SSAValue]]:
    return ((index, value) for index, value in enumerate(op.inputs) if value is not None)


class _AssumedBounds(Bounds):
    """Takes ids and sizes to fit. It follows any float, since a cast may make an integer of it."""

    longest_axis = _LONGEST_AXIS
    most_in_a_tensor = _ID[1]

    def __init__(self, module: ModuleOp) -> None:
        super().__init__()
        functions = (op for op in module.ops if isinstance(op, FuncOp) and op.body.blocks)
        self._names = {port.value: port.name for f in functions for port in model.inputs(f)}
        self._lengths = _predicted_lengths(module)

    def of_input(self, value: SSAValue) -> Interval:
        name, loop = self._names.get(value, ""), value.owner.parent_op()
        if _MASK.search(name):
            return 0, 1
        is_trip = isinstance(loop, nn.Loop) and value is loop.regions[0].block.args[0]
        return (0, _LONGEST_AXIS) if is_trip or _POSITION.search(name) else _ID

    def of_floats(self, data: Array) -> Interval:
        return float(data.min()), float(data.max())

    def held_in(self, dtype: DType, found: Interval) -> Interval:
        is_number = dtype.kind not in "biu" and not any(map(math.isnan, found))
        return found if is_number else super().held_in(dtype, found)

    def follows_floats(self, op: NnOp) -> bool:
        return True

    def of_result(self, op: NnOp, value: OpResult, depth: int) -> Interval:
        dtype = facts(value).dtype
        if isinstance(op, nn.Opaque | nn.VendorOp | nn.Loop | nn.Scan | nn.Random):
            return _ID  # labels and token ids; the ops of a body are judged themselves
        if isinstance(op, nn.NonMaxSuppression) or value in self._lengths:
            return 0, _LONGEST_AXIS
        if isinstance(op, _SQUASHING):
            return -1, 1
        if function := _MONOTONIC.get(type(op)):
            with np.errstate(over="ignore"):
                return corners(lambda x: float(function(float(x))), self.of(op.operands[0], depth))
        if isinstance(op, nn.Divide) and dtype.is_float:
            return self._float_quotient(op, depth)
        if isinstance(op, nn.Power):
            return _power(self.of(op.lhs, depth), self.of(op.rhs, depth))
        if isinstance(op, nn.BitShift):
            return self._shifted(op, depth)
        if isinstance(op, nn.MatMul | nn.ReduceProd):
            found = self._product(op, depth)
        else:
            found = super().of_result(op, value, depth)
        if _is_size(value):
            return max(found[0], -_ID[1]), min(found[1], _ID[1])
        return found

    def _float_quotient(self, op: nn.Divide, depth: int) -> Interval:
        dividend, (low, high) = self.of(op.lhs, depth), self.of(op.rhs, depth)
        if isinstance(cast := op.rhs.owner, nn.Cast) and facts(cast.x).dtype.is_integer:
            low = low or 1  # a whole divisor is not between 0 and 1
        return corners(operator.truediv, dividend, (low, high)) if low > 0 or high < 0 else ANY

    def _shifted(self, op: nn.BitShift, depth: int) -> Interval:
        x, count = (self.of(value, depth) for value in op.operands)
        factor = _power((2, 2), count)[1] if op.direction == "LEFT" else 1
        return corners(operator.mul, x, (0, factor))

    def _product(self, op: nn.MatMul | nn.ReduceProd, depth: int) -> Interval:
        first, shape = self.of(op.operands[0], depth), facts(op.operands[0]).shape
        if isinstance(op, nn.ReduceProd):
            if isinstance(op.x.owner, nn.ShapeOf):
                return _ID
            return _power(first, (0, self.most_elements(op.x)))
        terms = self.longest(shape[-1]) if shape else _LONGEST_AXIS
        return corners(lambda a, b, n: a * b * n, first, self.of(op.rhs, depth), (0, terms))


def _predicted_lengths(module: ModuleOp) -> set[SSAValue]:
    """Sizes that the model computes in floats, such as the durations of sounds, and their sums."""
    lengths: set[SSAValue] = set()
    for op in (op for op in module.walk() if isinstance(op, nn.Range)):
        chain = [op.operands[1]]
        while isinstance(source := chain[-1].owner, NnOp) and facts(chain[-1]).dtype is I64:
            if not (source.moves_data or isinstance(source, _KEEPING_LENGTHS)):
                break
            chain.append(source.operands[0])
        if facts(chain[-1]).dtype.is_float:
            lengths.update(chain[:-1])
    return lengths


def _is_size(value: SSAValue) -> bool:
    """Whether each element is a number that fits, or a formula of sizes such as `batch * 12`."""

    def is_size(entry: dims.Dim) -> bool:
        if isinstance(entry, int):
            return abs(entry) <= _ID[1]
        is_moderate = all(abs(c) <= _LARGEST_SIZE_FACTOR for c in expr.terms_of(entry).values())
        return is_moderate and all(expr.low(symbol) >= 0 for symbol in dims.symbols(entry))

    contents = facts(value).contents
    return contents is not None and all(map(is_size, contents))


def _power(base: Interval, exponent: Interval) -> Interval:
    with np.errstate(all="ignore"):
        sizes = (max(base[0], -base[1], 0), max(-base[0], base[1]))
        _, high = corners(lambda x, y: float(np.float64(x) ** np.float64(y)), sizes, exponent)
    return (0 if base[0] >= 0 else -high), high
