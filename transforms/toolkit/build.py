"""Small builders that many decompositions are made of."""

from typing import Any, TypeAlias

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import F32, I64, DType
from planish.dialects.errors import DynamicSize
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor
from planish.transforms.toolkit.reshape import reshaped

Value: TypeAlias = SSAValue | NnOp

TO_THE_END = 2**63 - 1


def tensor(x: Value) -> Tensor:
    return facts(x.result if isinstance(x, NnOp) else x)


def number(data: Any, like: Value) -> SSAValue:
    """Returns a constant with the element type of `like`."""
    return nn.constant(data, tensor(like).dtype)


def wrapped(factor: float, like: Value) -> SSAValue:
    """Builds a factor for `like`. In an integer type it wraps around, as a product does."""
    dtype = tensor(like).dtype
    with np.errstate(over="ignore"):
        data = np.asarray(int(factor) % 2**64 if dtype.is_integer else factor).astype(dtype.numpy)
    return nn.constant(data)


def cast(x: Value, to: DType) -> Value:
    return x if tensor(x).dtype is to else nn.Cast(x, to=to)


def in_32_bits(x: Value) -> Value:
    """Squares and long sums overflow narrower floats."""
    return cast(x, F32) if tensor(x).dtype.bits < 32 else x


def times(x: Value, factor: float) -> Value:
    return x if factor == 1 else nn.Multiply(x, factor)


def plus(x: Value, term: float) -> Value:
    return x if term == 0 else nn.Add(x, term)


def square(x: Value) -> Value:
    return nn.Multiply(x, x)


def sliced(x: Value, axis: int, start: int, end: int = TO_THE_END, step: int = 1) -> Value:
    return nn.Slice(x, [start], [end], [axis], None if step == 1 else [step])


def length(x: Value, axis: int) -> Value:
    """Returns the size of an axis, as a scalar."""
    size = tensor(x).dims[axis]
    if isinstance(size, int):
        return nn.constant(size, I64)
    return nn.Gather(nn.ShapeOf(x), tensor(x).axis(axis))


def positions(x: Value, axis: int) -> Value:
    """Returns the indices along an axis."""
    return nn.Range(0, length(x, axis), 1)


def static_size(x: Value, axis: int) -> int:
    if not isinstance(size := tensor(x).dims[axis], int):
        raise DynamicSize(f"axis {axis} of {tensor(x)} has no fixed size")
    return size


def along(values: Value, axis: int, rank: int) -> Value:
    """Returns a list, shaped so that it broadcasts along `axis`."""
    return reshaped(values, (*tensor(values).dims, *[1] * (rank - 1 - axis)))


def moved_axis(x: Value, source: int, destination: int) -> Value:
    order = list(range(tensor(x).rank))
    order.insert(tensor(x).axis(destination), order.pop(source))
    return x if order == sorted(order) else nn.Transpose(x, perm=order)


def swapped_with_last(x: Value, axis: int) -> Value:
    """Swaps `axis` with the last one. Doing so twice gives `x` back."""
    axis, last = tensor(x).axis(axis), tensor(x).rank - 1
    order = [*range(axis), last, *range(axis + 1, last), axis]
    return x if axis == last else nn.Transpose(x, perm=order)


def part(x: Value, index: int) -> Value:
    """Returns the slice at `index` of the last axis, which goes."""
    return nn.Gather(x, index, axis=tensor(x).rank - 1)
