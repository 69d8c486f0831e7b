"""Pieces that many decompositions are made of."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from xdsl.ir import SSAValue

from planish.dialects import dims, nn
from planish.dialects.dims import Dim
from planish.dialects.dtypes import F32, I64, DType
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor

Value: TypeAlias = SSAValue | NnOp

TO_THE_END = 2**63 - 1


def tensor(x: Value) -> Tensor:
    return facts(x.result if isinstance(x, NnOp) else x)


def number(data: Any, like: Value) -> SSAValue:
    """A constant with the element type of `like`."""
    return nn.constant(data, tensor(like).dtype)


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
    """The size of an axis, as a scalar."""
    size = tensor(x).dims[axis]
    if isinstance(size, int):
        return nn.constant(size, I64)
    return nn.Gather(nn.ShapeOf(x), tensor(x).axis(axis))


def positions(x: Value, axis: int) -> Value:
    """The indices along an axis."""
    return nn.Range(0, length(x, axis), 1)


def static_size(x: Value, axis: int) -> int:
    if not isinstance(size := tensor(x).dims[axis], int):
        raise InvalidOp(f"axis {axis} of {tensor(x)} has no fixed size")
    return size


def reshaped(x: Value, shape: Sequence[Dim]) -> Value:
    """`x` in a shape that is given in terms of its own sizes.

    A constant shape is preferred, though its -1 fails where a size that it copies is 0.
    """
    source = tensor(x).dims
    if tuple(shape) == source:
        return x
    entries = [
        size if isinstance(size, int) else 0 if source[axis : axis + 1] == (size,) else -1
        for axis, size in enumerate(shape)
    ]
    if entries.count(-1) <= 1 and 0 not in shape:
        return nn.Reshape(x, nn.constant(entries, I64))
    parts = [nn.constant([n], I64) if isinstance(n, int) else _computed(x, n) for n in shape]
    return nn.Reshape(x, nn.Concat(*parts, axis=0), allowzero=True)


def _computed(x: Value, size: Dim) -> Value:
    """A size that is a fixed multiple or part of a run of the sizes of `x`, as a list of one."""
    source = tensor(x).dims
    for count in range(1, len(source) + 1):
        for start in range(len(source) - count + 1):
            run = dims.product(source[start : start + count])
            if isinstance(parts := dims.exact_quotient(run, size), int):
                sizes = nn.ShapeOf(x, start=start, end=start + count)
                whole = sizes if count == 1 else nn.ReduceProd(sizes)
                return whole if parts == 1 else nn.Divide(whole, parts)
    raise InvalidOp(f"cannot compute the size {size} from {tensor(x)}")


def along(values: Value, axis: int, rank: int) -> Value:
    """A list, shaped so that it broadcasts along `axis`."""
    return reshaped(values, (*tensor(values).dims, *[1] * (rank - 1 - axis)))
