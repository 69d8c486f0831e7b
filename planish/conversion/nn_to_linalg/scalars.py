"""Arithmetic on single elements, written with Python's operators and built as `arith` ops.

Upstream integers have no sign, so a `Scalar` remembers its element type and picks the op by it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

from xdsl.dialects import arith
from xdsl.dialects.builtin import AnyFloat, FloatAttr, IndexType, IntegerAttr, IntegerType
from xdsl.ir import Block, Operation, SSAValue

from planish.conversion.lowering.tensors import element_type
from planish.dialects.dtypes import BOOL, F32, I32, I64, DType
from planish.dialects.op import add_detached, building_detached
from planish.dialects.upstream import RemfOp

INDEX = DType("index", "i", 64, 0, IndexType())

Operand: TypeAlias = "Scalar | float"


def wide(dtype: DType) -> DType:
    """Returns the type to compute in: narrow floats count as float32, as in the ops' semantics."""
    return F32 if dtype.is_float and dtype.bits < 32 else dtype


def summed_in(dtype: DType) -> DType:
    """Returns the type for a sum of products."""
    return I32 if dtype.is_integer and dtype.bits < 32 else wide(dtype)


def emit(op: Operation) -> SSAValue:
    add_detached(op)
    return op.results[0]


@contextmanager
def filling(block: Block) -> Iterator[Sequence[SSAValue]]:
    """The ops built meanwhile go to the end of `block`. Gives the block's arguments."""
    with building_detached() as made:
        yield block.args
    block.add_ops(made)


def _arithmetic(floats: Any, signed: Any, unsigned: Any = None) -> Callable[..., Scalar]:
    def apply(a: Scalar, b: Operand) -> Scalar:
        op = floats if a.dtype.is_float else signed if a.dtype.kind == "i" else unsigned or signed
        return Scalar(emit(op(a.value, a.like(b).value)), a.dtype)

    return apply


def _comparison(floats: str, signed: str, unsigned: str) -> Callable[..., Scalar]:
    def compare(a: Scalar, b: Operand) -> Scalar:
        other = a.like(b).value
        if a.dtype.is_float:
            return Scalar(emit(arith.CmpfOp(a.value, other, floats)), BOOL)
        predicate = signed if a.dtype.kind == "i" else unsigned
        return Scalar(emit(arith.CmpiOp(a.value, other, predicate)), BOOL)

    return compare


@dataclass(frozen=True, eq=False)
class Scalar:
    """A number on the right of an operator takes the type of the left side."""

    value: SSAValue
    dtype: DType

    __add__ = _arithmetic(arith.AddfOp, arith.AddiOp)
    __sub__ = _arithmetic(arith.SubfOp, arith.SubiOp)
    __mul__ = _arithmetic(arith.MulfOp, arith.MuliOp)
    __truediv__ = _arithmetic(arith.DivfOp, arith.DivSIOp, arith.DivUIOp)
    """Integers are truncated towards zero."""
    __floordiv__ = _arithmetic(None, arith.FloorDivSIOp, arith.DivUIOp)
    __and__ = _arithmetic(None, arith.AndIOp)
    __or__ = _arithmetic(None, arith.OrIOp)
    __xor__ = _arithmetic(None, arith.XOrIOp)
    __lshift__ = _arithmetic(None, arith.ShLIOp)
    __rshift__ = _arithmetic(None, arith.ShRSIOp, arith.ShRUIOp)
    remainder = _arithmetic(RemfOp, arith.RemSIOp, arith.RemUIOp)
    """The remainder that has the sign of the dividend."""
    maximum = _arithmetic(arith.MaximumfOp, arith.MaxSIOp, arith.MaxUIOp)
    minimum = _arithmetic(arith.MinimumfOp, arith.MinSIOp, arith.MinUIOp)
    __lt__ = _comparison("olt", "slt", "ult")
    __le__ = _comparison("ole", "sle", "ule")
    __gt__ = _comparison("ogt", "sgt", "ugt")
    __ge__ = _comparison("oge", "sge", "uge")
    equals = _comparison("oeq", "eq", "eq")
    differs = _comparison("une", "ne", "ne")

    def __neg__(self) -> Scalar:
        return self.apply(arith.NegfOp) if self.dtype.is_float else self.like(0) - self

    def __invert__(self) -> Scalar:
        return self ^ -1

    def __mod__(self, divisor: Operand) -> Scalar:
        """Returns the remainder that has the sign of the divisor."""
        divisor = self.like(divisor)
        rest = self.remainder(divisor)
        if self.dtype.kind == "u":
            return rest
        return (rest.differs(0) & ((rest < 0) ^ (divisor < 0))).select(rest + divisor, rest)

    def __bool__(self) -> bool:
        raise TypeError("a scalar is known only at run time; use select")

    def like(self, other: Operand) -> Scalar:
        return other if isinstance(other, Scalar) else number(other, self.dtype)

    def apply(self, op: Any, *others: Scalar) -> Scalar:
        return Scalar(emit(op(self.value, *(other.value for other in others))), self.dtype)

    def select(self, if_true: Scalar, if_false: Operand) -> Scalar:
        chosen = arith.SelectOp(self.value, if_true.value, if_true.like(if_false).value)
        return Scalar(emit(chosen), if_true.dtype)

    def clamp(self, low: Operand, high: Operand) -> Scalar:
        """`low` wins where the bounds cross."""
        return self.minimum(high).maximum(low)

    def widened(self) -> Scalar:
        return self.to(wide(self.dtype))

    def to(self, dtype: DType) -> Scalar:
        if element_type(dtype) == self.value.type:
            return Scalar(self.value, dtype)
        if dtype is BOOL:
            return self.differs(0)
        if (between := _stepping_stone(self.dtype, dtype)) is not None:
            return self.to(between).to(dtype)
        return Scalar(emit(_conversion(self.dtype, dtype)(self.value, element_type(dtype))), dtype)


def _stepping_stone(source: DType, to: DType) -> DType | None:
    if INDEX in (source, to):
        return None if I64 in (source, to) else I64
    if source.is_float and to.is_float:
        return F32 if source.bits == to.bits else None
    if source.is_float and to.bits < 64 and to is not I32:
        return I32 if to.bits < 32 else I64  # so that a value out of range wraps, as in runtimes
    return None


def _conversion(source: DType, to: DType) -> Any:
    if INDEX in (source, to):
        return arith.IndexCastOp
    if source.is_float and to.is_float:
        return arith.ExtFOp if to.bits > source.bits else arith.TruncFOp
    if source.is_float:
        return arith.FPToSIOp if to.kind == "i" else arith.FPToUIOp
    if to.is_float:
        return arith.SIToFPOp if source.kind == "i" else arith.UIToFPOp
    if to.bits < source.bits:
        return arith.TruncIOp
    return arith.ExtSIOp if source.kind == "i" else arith.ExtUIOp


def number(value: float, dtype: DType) -> Scalar:
    type = element_type(dtype)
    if dtype.is_float:
        return Scalar(emit(arith.ConstantOp(FloatAttr(float(value), cast(AnyFloat, type)))), dtype)
    whole = IntegerAttr(int(value), cast(IntegerType, type), truncate_bits=True)
    return Scalar(emit(arith.ConstantOp(whole)), dtype)
