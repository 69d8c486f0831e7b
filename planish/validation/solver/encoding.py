"""What the two encodings of terms for z3 share: booleans, and integers as bit-vectors.

A term that has no entry is an uninterpreted function of its operands. What is proved for every such
function holds for the real one, and a counterexample may be false, which its replay shows.
"""

import operator
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, ClassVar, TypeAlias

import numpy as np
import z3

from planish.dialects.dtypes import BF16, BOOL, F16, F32, F64, DType
from planish.validation.solver.terms import CAST, CONSTANT, VARIABLE, ElementTerm

Formula: TypeAlias = Any
Table: TypeAlias = dict[Any, Callable[..., Formula]]

FLOATS = (BF16, F16, F32, F64)
"""Narrower floats are only bits to the solver, as are integers of less than a byte."""

_LARGEST_EXPONENT = 8


def is_whole(dtype: DType) -> bool:
    return dtype.is_integer and dtype.bits >= 8


ORDER: Table = {
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
}
_EQUALITY: Table = {np.equal: operator.eq, np.not_equal: operator.ne}
RING: Table = {
    **_EQUALITY,
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.negative: operator.neg,
    np.positive: lambda a: a,
    np.square: lambda a: a * a,
}
SIGNED: Table = {
    **ORDER,
    np.maximum: lambda a, b: z3.If(a < b, b, a),
    np.minimum: lambda a, b: z3.If(b < a, b, a),
    np.absolute: lambda a: z3.If(a < 0, -a, a),
    np.sign: lambda a: z3.If(a < 0, a.sort().cast(-1), z3.If(a > 0, a.sort().cast(1), a)),
}

BOOLEANS: Table = {
    **_EQUALITY,
    **dict.fromkeys((np.logical_and, np.bitwise_and, np.multiply, np.minimum), z3.And),
    **dict.fromkeys((np.logical_or, np.bitwise_or, np.add, np.maximum), z3.Or),
    **dict.fromkeys((np.logical_xor, np.bitwise_xor), z3.Xor),
    **dict.fromkeys((np.logical_not, np.invert), z3.Not),
}


def _or_zero(divide: Callable[..., Formula]) -> Callable[..., Formula]:
    """NumPy gives 0 for a division by 0."""
    return lambda a, b: z3.If(b == 0, b, divide(a, b))


_BITS: Table = {
    **RING,
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.bitwise_xor: operator.xor,
    np.invert: operator.invert,
    np.left_shift: operator.lshift,
}
_UNSIGNED_UNARY: Table = {np.absolute: lambda a: a, np.sign: lambda a: z3.If(a == 0, a, 1)}
INTEGERS: dict[str, Table] = {
    "i": {
        **_BITS,
        **SIGNED,
        np.right_shift: operator.rshift,
        np.fmod: _or_zero(z3.SRem),
        np.remainder: _or_zero(operator.mod),
        np.floor_divide: _or_zero(lambda a, b: z3.If(z3.SRem(a, b) == a % b, a / b, a / b - 1)),
    },
    "u": {
        **_BITS,
        np.less: z3.ULT,
        np.less_equal: z3.ULE,
        np.greater: z3.UGT,
        np.greater_equal: z3.UGE,
        np.maximum: lambda a, b: z3.If(z3.ULT(a, b), b, a),
        np.minimum: lambda a, b: z3.If(z3.ULT(b, a), b, a),
        **_UNSIGNED_UNARY,
        np.right_shift: z3.LShR,
        np.fmod: _or_zero(z3.URem),
        np.remainder: _or_zero(z3.URem),
        np.floor_divide: _or_zero(z3.UDiv),
    },
}


@dataclass
class Encoding:
    """Turns terms into formulas. A subclass says what a float is."""

    cut: Container[ElementTerm]
    """The terms that stand as variables, whatever they are made of."""
    formulas: dict[ElementTerm, Formula] = field(default_factory=dict)
    axioms: list[Formula] = field(default_factory=list)
    _functions: dict[Any, Formula] = field(default_factory=dict)

    floats: ClassVar[Table]

    def float_sort(self, dtype: DType) -> Any:
        raise NotImplementedError

    def float_constant(self, term: ElementTerm) -> Formula:
        raise NotImplementedError

    def float_value(self, model: Any, term: ElementTerm) -> Any:
        raise NotImplementedError

    def float_bounds(self, x: Formula, dtype: DType, low: float, high: float) -> Formula:
        raise NotImplementedError

    def float_cast(self, term: ElementTerm, x: Formula) -> Formula | None:
        """Returns a cast from a float, to one or both, if it is modelled."""
        raise NotImplementedError

    def differs(self, terms: Sequence[ElementTerm], old: ElementTerm, new: ElementTerm) -> Formula:
        """Returns the condition under which `new` may not stand for `old`."""
        raise NotImplementedError

    def sort(self, dtype: DType) -> Any:
        if dtype in FLOATS:
            return self.float_sort(dtype)
        return z3.BoolSort() if dtype is BOOL else z3.BitVecSort(8 * dtype.numpy.itemsize)

    def add(self, terms: Sequence[ElementTerm]) -> None:
        """Encodes `terms`, which come after their operands."""
        for term in terms:
            if term.op is VARIABLE or term in self.cut:
                self.formulas[term] = self.variable(term)
            elif term.op is CONSTANT:
                self.formulas[term] = self._constant(term)
            else:
                self.formulas[term] = self.operation(term, [self.formulas[t] for t in term.args])

    def variable(self, term: ElementTerm) -> Formula:
        dtype, x = term.dtype, z3.Const(f"x{len(self.formulas)}", self.sort(term.dtype))
        if term.op is VARIABLE and term.detail is not None:
            low, high = term.detail
            if dtype in FLOATS:
                self.axioms.append(self.float_bounds(x, dtype, low, high))
            elif is_whole(dtype):
                at_most = INTEGERS[dtype.kind][np.less_equal]
                self.axioms += at_most(x.sort().cast(low), x), at_most(x, x.sort().cast(high))
            elif dtype is BOOL and low == high:
                self.axioms.append(x == bool(low))
        return x

    def _constant(self, term: ElementTerm) -> Formula:
        if term.dtype in FLOATS:
            return self.float_constant(term)
        return z3.BoolVal(bool(term.value)) if term.dtype is BOOL else bits_of(term)

    def operation(self, term: ElementTerm, args: list[Formula]) -> Formula:
        if term.op is np.where:
            return z3.If(*args)
        source = term.args[0].dtype if term.args else term.dtype
        found = None
        if term.op is CAST:
            found = self._cast(term, source, args[0])
        elif source in FLOATS:
            found = self.float_operation(term, args)
        elif term.op is np.power and is_whole(source) and term.args[1].op is CONSTANT:
            if 0 <= (exponent := int(term.args[1].value)) <= _LARGEST_EXPONENT:
                found = reduce(operator.mul, args[:1] * exponent, args[0].sort().cast(1))
        elif source is BOOL or is_whole(source):
            table = BOOLEANS if source is BOOL else INTEGERS[source.kind]
            found = table[term.op](*args) if term.op in table else None
        return self.uninterpreted(term, args) if found is None else found

    def float_operation(self, term: ElementTerm, args: list[Formula]) -> Formula | None:
        return self.floats[term.op](*args) if term.op in self.floats else None

    def uninterpreted(self, term: ElementTerm, args: list[Formula]) -> Formula:
        key = term.op, term.detail, term.dtype, *(arg.dtype for arg in term.args)
        if key not in self._functions:
            sorts = (*(arg.sort() for arg in args), self.sort(term.dtype))
            self._functions[key] = z3.Function(f"f{len(self._functions)}", *sorts)
        return self._functions[key](*args)

    def _cast(self, term: ElementTerm, source: DType, x: Formula) -> Formula | None:
        to = term.dtype
        if not all(t is BOOL or t in FLOATS or is_whole(t) for t in (source, to)):
            return None
        if source is BOOL:
            return z3.If(x, self.sort(to).cast(1), self.sort(to).cast(0))
        if source.is_float or to.is_float:
            return self.float_cast(term, x)
        if to is BOOL:
            return x != 0
        if to.bits <= source.bits:
            return z3.Extract(to.bits - 1, 0, x)
        return (z3.SignExt if source.kind == "i" else z3.ZeroExt)(to.bits - source.bits, x)

    def value(self, model: Any, term: ElementTerm) -> Any:
        """Returns the number that a model of the formulas gives to a term."""
        if term.dtype in FLOATS:
            return self.float_value(model, term)
        found = model.eval(self.formulas[term], True)
        return z3.is_true(found) if term.dtype is BOOL else from_bits(found, term.dtype)


def bits_of(constant: ElementTerm) -> Formula:
    return z3.BitVecVal(int.from_bytes(constant.detail, "little"), 8 * len(constant.detail))


def from_bits(bits: Formula, dtype: DType) -> Any:
    return np.frombuffer(bits.as_long().to_bytes(dtype.numpy.itemsize, "little"), dtype.numpy)[0]
