"""Comparisons, boolean ops and selection."""

import operator

import numpy as np

from planish.dialects import dims
from planish.dialects.arrays import as_array
from planish.dialects.dims import Dim
from planish.dialects.dtypes import ANY, BOOLEAN, FLOAT, Array
from planish.dialects.fields import Bool, Operand
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.interfaces import (
    ONE,
    Interval,
    Ranges,
    corners,
    equality_range,
    hull,
    monotonic,
    tied_operands,
)
from planish.dialects.ops.elementwise import Binary, Elementwise, Predicate


def _decided(is_true: bool, is_false: bool) -> Dim:
    return 1 if is_true else 0 if is_false else dims.unknown_truth()


def _less(a: Dim, b: Dim) -> Dim:
    return _decided(dims.at_most(a + 1, b), dims.at_most(b, a))


class Less(Predicate, Binary):
    """`lhs < rhs`."""

    name = "nn.less"
    function = np.less
    symbolic = _less
    value_range = monotonic(operator.lt)


class LessEqual(Predicate, Binary):
    """`lhs <= rhs`."""

    name = "nn.less_equal"
    function = np.less_equal
    symbolic = lambda a, b: _less(a, b + 1)
    value_range = monotonic(operator.le)


class Greater(Predicate, Binary):
    """`lhs > rhs`."""

    name = "nn.greater"
    function = np.greater
    symbolic = lambda a, b: _less(b, a)
    value_range = monotonic(operator.gt)


class GreaterEqual(Predicate, Binary):
    """`lhs >= rhs`."""

    name = "nn.greater_equal"
    function = np.greater_equal
    symbolic = lambda a, b: _less(b, a + 1)
    value_range = monotonic(operator.ge)


class Equality(Predicate):
    commutative = True
    is_discontinuous = True
    lhs = Operand(ANY)
    rhs = Operand(ANY)


class Equal(Equality):
    """`lhs == rhs`."""

    name = "nn.equal"
    function = np.equal
    symbolic = lambda a, b: _decided(a == b, dims.differ(a, b))

    def value_range(self, ranges: Ranges) -> Interval:
        return equality_range(ranges.of(self.lhs), ranges.of(self.rhs))


class NotEqual(Equality):
    """`lhs != rhs`."""

    name = "nn.not_equal"
    function = np.not_equal
    symbolic = lambda a, b: _decided(dims.differ(a, b), a == b)

    def value_range(self, ranges: Ranges) -> Interval:
        return corners(operator.not_, equality_range(ranges.of(self.lhs), ranges.of(self.rhs)))


class Logical(Predicate):
    commutative = True
    lhs = Operand(BOOLEAN)
    rhs = Operand(BOOLEAN)


class LogicalAnd(Logical):
    """`lhs and rhs`."""

    name = "nn.logical_and"
    function = np.logical_and
    symbolic = lambda a, b: _decided(a == b == 1, 0 in (a, b))
    value_range = monotonic(min)


class LogicalOr(Logical):
    """`lhs or rhs`."""

    name = "nn.logical_or"
    function = np.logical_or
    symbolic = lambda a, b: _decided(1 in (a, b), a == b == 0)
    value_range = monotonic(max)


class LogicalXor(Logical):
    """Whether exactly one operand is true."""

    name = "nn.logical_xor"
    function = np.logical_xor
    symbolic = lambda a, b: _decided({a, b} == {0, 1}, a == b)
    value_range = monotonic(operator.ne)


class LogicalNot(Predicate):
    """`not x`."""

    name = "nn.logical_not"
    x = Operand(BOOLEAN)
    function = np.logical_not
    symbolic = lambda a: _decided(a == 0, a == 1)
    value_range = monotonic(operator.not_)


class IsNaN(Predicate):
    """Whether an element is NaN."""

    name = "nn.is_nan"
    x = Operand(FLOAT)
    function = np.isnan


class IsInf(Predicate):
    """Whether an element is an infinity of a sign that is asked for."""

    name = "nn.is_inf"
    x = Operand(FLOAT)
    detect_negative = Bool(True)
    detect_positive = Bool(True)

    def compute(self, x: Array) -> Array:
        return as_array(np.isinf(x) & np.where(x > 0, self.detect_positive, self.detect_negative))


def _selected(condition: Dim, a: Dim, b: Dim) -> Dim:
    return a if condition == 1 or a == b else b if condition == 0 else dims.unknown(signed=True)


class Where(Elementwise):
    """`if_true` where `condition` holds, and `if_false` elsewhere."""

    name = "nn.where"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    exactly_rounded = True
    condition = Operand(BOOLEAN, tied=False)
    if_true = Operand(ANY)
    if_false = Operand(ANY)
    function = np.where
    symbolic = _selected
    element_sources = tied_operands

    def value_range(self, ranges: Ranges) -> Interval:
        if (condition := ranges.of(self.condition)).is_point:
            return ranges.of(self.if_true if condition == ONE else self.if_false)
        return hull(ranges.of(self.if_true), ranges.of(self.if_false))
