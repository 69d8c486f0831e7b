"""Finds the int64 arithmetic that would wrap around on a target that computes in int32.

The model's inputs and its open sizes are taken to fit. What it computes from them must be shown to.
"""

import math
import operator
import re
from collections.abc import Iterator

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, OpResult, SSAValue, Use

from planish.analysis.ranges import declared_range, range_analysis
from planish.dialects import dims, expr, model, nn
from planish.dialects.dtypes import I32, I64
from planish.dialects.inference import facts
from planish.dialects.interfaces import ZERO_TO_ONE, Interval, Ranges, corners, tied_operands
from planish.dialects.op import NnOp

_LONGEST_AXIS = 1 << 24
_ID = Interval(0, I32.extremes[1] - 4 * _LONGEST_AXIS)
"""An id fits with room to spare, so that an offset or a size may be added to it."""
_LARGEST_SIZE_FACTOR = 1 << 16
_LEAST_LOG = math.log(np.finfo(np.float32).smallest_subnormal)
_MASK = re.compile(r"(mask|padding)s?[\W_\d]*$", re.IGNORECASE)
_POSITION = re.compile("(?<![a-z])(pos|position|len|length|seqlen|size|shape)s?(?![a-z])", re.I)

_WRAP_ALIKE = (nn.Add, nn.Subtract, nn.Multiply, nn.Negate, nn.ReduceSum, nn.CumSum, nn.ReduceProd)
"""These ops' results are right in the last 32 bits, however far the operands have wrapped."""
_KEEPING_LENGTHS = (nn.Cast, nn.ReduceMax, nn.ReduceSum, nn.CumSum)


def wrapping_values(module: ModuleOp) -> dict[OpResult, Interval]:
    """The int64 values that may leave the range of int32 where that changes a result, in order."""
    outside = dict(_outside_int32(module))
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


def _outside_int32(module: ModuleOp) -> Iterator[tuple[OpResult, Interval]]:
    ranges = range_analysis(_IdsFit(module), open_size=_LONGEST_AXIS, open_count=_ID.high)
    for op in module.walk(region_first=True):
        for value in op.results if isinstance(op, NnOp) and not isinstance(op, nn.Constant) else ():
            if facts(value).dtype is I64 and not ranges.of(value).is_within(I32.extremes):
                yield value, ranges.of(value)


def _is_harmless(use: Use, outside: dict[OpResult, Interval], harmless: set[SSAValue]) -> bool:
    """Whether the user only passes the last 32 bits on to an index or a size.

    The model fails in any type on an index or a size that does not fit.
    """
    user = use.operation
    if not isinstance(user, NnOp) or isinstance(user, nn.Yield):
        return False
    if user.operands[use.index] not in tied_operands(user):
        indexing = nn.Gathering | nn.Scattering | nn.Reshaping | nn.Broadcast | nn.Tile | nn.Split
        return isinstance(user, indexing | nn.Resize | nn.Pad | nn.ShapeOf | nn.Size)
    if isinstance(user, nn.ShapeOf | nn.Size):
        return True
    passes_on = user.moves_data or isinstance(user, (*_WRAP_ALIKE, nn.Where))
    return passes_on and all(r in harmless or r not in outside for r in user.results)


class _IdsFit:
    """Assumes that ids and sizes fit, and that no float that becomes an integer meets a pole."""

    def __init__(self, module: ModuleOp) -> None:
        functions = (op for op in module.ops if isinstance(op, FuncOp) and op.body.blocks)
        self._names = {port.value: port.name for f in functions for port in model.inputs(f)}
        self._lengths = _predicted_lengths(module)

    def __call__(self, value: SSAValue, ranges: Ranges) -> Interval | None:
        if value in self._lengths:
            return Interval(0, _LONGEST_AXIS)
        match op := value.owner:
            case Block():
                return self._of_argument(value)
            case nn.Opaque() | nn.VendorOp() | nn.Loop() | nn.Scan() | nn.Random():
                return _ID  # labels and token ids; the ops of a body are judged themselves
            case nn.ReduceProd() if isinstance(op.x.owner, nn.ShapeOf):
                return _ID
            case nn.Log():
                low, high = declared_range(value, ranges)
                return Interval(max(low, _LEAST_LOG), max(high, _LEAST_LOG))
            case nn.Divide() if _is_whole_float(op.rhs) and ranges.of(op.rhs).low == 0:
                divisor = (1, max(ranges.of(op.rhs).high, 1))
                return corners(operator.truediv, ranges.of(op.lhs), divisor)
        if not _is_size(value):
            return None
        low, high = declared_range(value, ranges)
        return Interval(max(low, -_ID.high), min(high, _ID.high))

    def _of_argument(self, value: SSAValue) -> Interval:
        name, loop = self._names.get(value, ""), value.owner.parent_op()
        if _MASK.search(name):
            return ZERO_TO_ONE
        is_trip = isinstance(loop, nn.Loop) and value is loop.regions[0].block.args[0]
        return Interval(0, _LONGEST_AXIS) if is_trip or _POSITION.search(name) else _ID


def _is_whole_float(value: SSAValue) -> bool:
    cast = value.owner
    return isinstance(cast, nn.Cast) and cast.to.is_float and facts(cast.x).dtype.is_integer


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
            return abs(entry) <= _ID.high
        is_moderate = all(abs(c) <= _LARGEST_SIZE_FACTOR for c in expr.terms_of(entry).values())
        return is_moderate and all(expr.low(symbol) >= 0 for symbol in dims.symbols(entry))

    contents = facts(value).contents
    return contents is not None and all(map(is_size, contents))
