"""What ops use to declare `value_range` and `element_sources`: interval arithmetic."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import dims, expr
from planish.dialects.inference import facts

if TYPE_CHECKING:
    from planish.dialects.op import NnOp


class Interval(NamedTuple):
    """The numbers from `low` to `high`, both included. A float may be NaN besides."""

    low: float
    high: float

    @property
    def is_point(self) -> bool:
        return self.low == self.high

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high)

    def is_within(self, outer: tuple[float, float]) -> bool:
        return outer[0] <= self.low and self.high <= outer[1]

    def __neg__(self) -> Interval:
        return Interval(-self.high, -self.low)


UNBOUNDED = Interval(-math.inf, math.inf)
ZERO, ONE, ZERO_TO_ONE = Interval(0, 0), Interval(1, 1), Interval(0, 1)


@dataclass(frozen=True)
class Ranges:
    """What an op may ask in `value_range`: the range of a value, and how large a tensor may be."""

    of: Callable[[SSAValue], Interval]
    open_size: float = dims.LARGEST_SIZE
    """The most that a size can be where it is not fixed."""
    open_count: float = math.inf
    """The most elements that a tensor with such a size can have."""

    def longest(self, size: dims.Dim) -> float:
        return size if isinstance(size, int) else min(expr.high(size), self.open_size)

    def longest_axis(self, value: SSAValue) -> float:
        shape = facts(value).shape
        return self.open_size if shape is None else max(map(self.longest, shape), default=1)

    def most_elements(self, value: SSAValue) -> float:
        shape = facts(value).static_shape
        return self.open_count if shape is None else math.prod(shape)


def hull(*intervals: Interval) -> Interval:
    return Interval(min(each.low for each in intervals), max(each.high for each in intervals))


def corners(function: Callable[..., float], *operands: tuple[float, float]) -> Interval:
    """Returns the range of a function that is monotonic in each operand."""
    values = [function(*corner) for corner in product(*operands)]
    return UNBOUNDED if any(map(math.isnan, values)) else Interval(min(values), max(values))


def times(a: float, b: float) -> float:
    """Multiplies two bounds. An infinite one also stands for numbers, and 0 times those is 0."""
    return a * b if a and b else 0


def power_range(base: Interval, exponent: Interval) -> Interval:
    sizes = (max(base.low, -base.high, 0), base.magnitude)
    high = corners(lambda x, y: float(np.float64(x) ** np.float64(y)), sizes, exponent).high
    high *= 1 + 2**-50  # a double may round a large integer down
    may_be_negative = base.low < 0 or (base.low == 0 and exponent.low < 0)  # as -0 ** -1 is
    return Interval(-high if may_be_negative else 0, high)


def equality_range(a: Interval, b: Interval) -> Interval:
    """Returns the range of `a == b`."""
    if a.high < b.low or b.high < a.low:
        return ZERO
    return ONE if a.is_point and b.is_point else ZERO_TO_ONE


def monotonic(function: Callable[..., float]) -> Callable[..., Interval]:
    """Returns the `value_range` of an op that applies `function`, monotonic in each operand."""
    return lambda op, ranges: corners(function, *map(ranges.of, op.operands))


def always(low: float, high: float) -> Callable[..., Interval]:
    """Returns the `value_range` of an op whose result is so bounded, whatever its operands."""
    return lambda op, ranges: Interval(low, high)


def tied_operands(op: NnOp) -> list[SSAValue]:
    """Returns the operands that share the op's element type."""
    return [value for index, value in enumerate(op.inputs) if value and op.slot(index).tied]
