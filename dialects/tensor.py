"""What is known about a tensor, and how that maps to an MLIR type."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Final, cast

import numpy as np
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    IntegerAttr,
    NoneAttr,
    StringAttr,
    TensorType,
    UnrankedTensorType,
)
from xdsl.ir import Attribute

from planish.dialects import dims, terms
from planish.dialects.attributes import TYPES
from planish.dialects.dims import Dim, Expr, Shape
from planish.dialects.dtypes import BOOL, BY_MLIR, I32, I64, UNKNOWN, Array, DType
from planish.dialects.errors import InvalidOp, require
from planish.dialects.weights import InMemory, Stored, Weights
from planish.dialects.xdsl_internals import Attachment

LARGEST_CONTENTS = 64
"""Inference follows the elements of integer and boolean tensors up to this size."""

LARGEST_RANK = 64
"""NumPy's own limit."""


class UnknownRank(Exception):
    """Raised by `Tensor.dims`. Inference gives results of unknown rank, and a rule declines."""


@dataclass(slots=True, eq=False)  # a frozen one takes three times as long to build
class Tensor:
    """The facts about a value that hold for every input."""

    dtype: Final[DType]
    shape: Final[Shape | None] = None
    """The sizes, or None when the rank is unknown."""
    contents: Final[tuple[Dim, ...] | None] = None
    """The elements of a small integer or boolean tensor, in row-major order."""
    weights: Final[Weights | None] = None
    """The data, when the value is a constant."""

    @staticmethod
    def of(weights: Weights) -> Tensor:
        tensor = Tensor(weights.dtype, weights.shape)
        known = tensor.can_have_contents and isinstance(weights, InMemory | Stored)
        contents = tuple(map(int, weights.array().ravel().tolist())) if known else None
        return Tensor(weights.dtype, weights.shape, contents, weights)

    @property
    def dims(self) -> Shape:
        if self.shape is None:
            raise UnknownRank
        return self.shape

    @property
    def rank(self) -> int:
        return len(self.dims)

    @property
    def size(self) -> Dim:
        return dims.product(self.dims)

    @property
    def static_shape(self) -> tuple[int, ...] | None:
        return all_ints(self.shape)

    @property
    def ints(self) -> tuple[int, ...] | None:
        """The contents, when each element is a known number."""
        return all_ints(self.contents)

    @property
    def item(self) -> Any:
        """The only element as a Python number, when there is one and it is known; else None."""
        if self.weights is not None and self.weights.size == 1:
            return self.weights.first
        return ints[0] if (ints := self.ints) and len(ints) == 1 else None

    @property
    def can_have_contents(self) -> bool:
        if self.dtype not in (I64, I32, BOOL) or (shape := self.static_shape) is None:
            return False
        return extent(shape) <= LARGEST_CONTENTS

    def dims_of_rank(self, rank: int) -> Shape:
        """The dimensions of an operand that must have this rank, known or not."""
        if self.shape is None:
            return unknown_shape(rank)
        if len(self.shape) != rank:
            raise InvalidOp(f"{self} must have rank {rank}")
        return self.shape

    def entries(self) -> tuple[Dim, ...]:
        """The contents of a shape-like operand, with new unknowns where they are not known."""
        if self.contents is not None:
            return self.contents
        if not self.can_have_contents:
            raise UnknownRank
        if self.dtype is BOOL:
            return tuple(dims.unknown_truth() for _ in range(cast(int, self.size)))
        return tuple(dims.unknown(signed=True) for _ in range(cast(int, self.size)))

    def as_shape(self) -> Shape:
        """The shape that this operand spells."""
        require(self.rank == 1, f"a shape must have rank 1, not {self.rank}")
        return tuple(map(dims.as_size, self.entries()))

    def as_count(self) -> Dim:
        """The size that this operand of one element spells."""
        require(self.shape is None or not dims.differ(self.size, 1), f"{self} is not one number")
        if self.contents is not None:
            return dims.as_size(self.contents[0])
        is_known = self.item is not None and np.isfinite(self.item)
        return dims.as_size(int(self.item)) if is_known else dims.unknown()

    def entry_array(self) -> Array:
        return np.array(self.entries(), object).reshape(cast(tuple[int, ...], self.shape))

    def axis(self, axis: int, extra: int = 0) -> int:
        """`axis` counted from the front, in a tensor with `extra` more axes than this one."""
        rank = self.rank + extra
        if not -rank <= axis < rank:
            raise InvalidOp(f"axis {axis} is out of range for rank {rank}")
        return axis % rank

    def axes(self, axes: Iterable[int], extra: int = 0) -> tuple[int, ...]:
        counted = tuple(self.axis(axis, extra) for axis in axes)
        require(len(set(counted)) == len(counted), "an axis is listed twice")
        return counted

    def with_shape(self, shape: Iterable[Dim] | None) -> Tensor:
        return Tensor(self.dtype, None if shape is None else tuple(shape))

    def with_dtype(self, dtype: DType) -> Tensor:
        return Tensor(dtype, self.shape)

    def with_dim(self, axis: int, size: Dim) -> Tensor:
        return Tensor(self.dtype, (*self.dims[:axis], size, *self.dims[axis + 1 :]))

    def with_unknown_sizes(self) -> Tensor:
        return self.with_shape(None if self.shape is None else unknown_shape(self.rank))

    def __str__(self) -> str:
        if not terms.are_onnx():
            return str(type_of(self))
        if self.shape is None:
            return f"{self.dtype}[...]"
        sizes = (repr(d) if isinstance(d, int) or d.serial else dims.label(d) for d in self.shape)
        return f"{self.dtype}[{', '.join(sizes)}]"


def type_text(type: Attribute) -> str:
    """Any type for a message, as in `sequence(int64[seq])`."""
    if not terms.are_onnx():
        return str(type)
    if is_tensor_type(type):
        return str(tensor_from_type(type))
    if type in BY_MLIR:
        return str(BY_MLIR[type])
    if isinstance(type, TYPES):
        return f"{type.name.removeprefix('nn.')}({', '.join(map(type_text, type.parameters))})"
    return str(type)


def all_ints(values: tuple[Dim, ...] | None) -> tuple[int, ...] | None:
    if values is None or Expr in map(type, values):
        return None
    return cast(tuple[int, ...], values)


def extent(shape: Iterable[int]) -> int:
    """The size without the empty axes. NumPy may still loop over the others, or index them."""
    return math.prod(filter(None, shape))


def unknown_shape(rank: int) -> Shape:
    return tuple(dims.unknown() for _ in range(rank))


def broadcast_shapes(*shapes: Shape) -> Shape:
    result = max(shapes, key=len)
    for shape in shapes:
        if shape and shape != result:
            start = len(result) - len(shape)
            try:
                result = result[:start] + tuple(map(dims.broadcast, result[start:], shape))
            except InvalidOp:
                listed = " and ".join(str(list(shape)) for shape in shapes)
                raise InvalidOp(f"shapes {listed} do not broadcast") from None
    return result


def fits_into(shape: Shape, target: Shape) -> bool:
    """Whether broadcasting `shape` with `target` is shown to give `target`."""
    if len(shape) > len(target):
        return False
    try:
        return broadcast_shapes(target, shape) == target
    except InvalidOp:
        return False


def require_broadcasts_to(tensor: Tensor | None, target: Shape) -> None:
    """Checks an operand that is broadcast one way, and so cannot widen the result."""
    if tensor is not None and tensor.shape is not None:
        pairs = zip(reversed(tensor.shape), reversed(target), strict=False)
        clash = any(dims.differ(size, 1) and dims.differ(size, to) for size, to in pairs)
        if clash or tensor.rank > len(target):
            raise InvalidOp(f"cannot broadcast {tensor} to {list(target)}")


def agreed(a: Dim, b: Dim, what: str) -> Dim:
    """The better description of a size that an op needs `a` and `b` both to be."""
    if isinstance(a, int) and isinstance(b, int) and a != b:
        raise InvalidOp(f"{what} differ: {a} and {b}")
    dims.demand(a, b)
    return b if imprecision(b) < imprecision(a) else a


def imprecision(dim: Dim) -> int:
    return 0 if isinstance(dim, int) else 2 if dim.serial else 1


def type_of(tensor: Tensor) -> Attribute:
    """The MLIR type. Its encoding spells the dynamic dimensions, in order."""
    if tensor.shape is None:
        return _tensor_type(tensor.dtype, None)
    spelled = (d if isinstance(d, int) else "?" if d.serial else d.text for d in tensor.shape)
    return _tensor_type(tensor.dtype, tuple(spelled))


@lru_cache(maxsize=4096)
def _tensor_type(dtype: DType, shape: tuple[int | str, ...] | None) -> Attribute:
    if shape is None:
        return UnrankedTensorType(dtype.mlir)
    names = [dim for dim in shape if isinstance(dim, str)]
    encoding = ArrayAttr(map(StringAttr, names)) if set(names) - {"?"} else NoneAttr()
    sizes = [DYNAMIC_INDEX if isinstance(dim, str) else dim for dim in shape]
    return TensorType(dtype.mlir, sizes, encoding)


def is_tensor_type(type: Attribute) -> bool:
    return isinstance(type, TensorType | UnrankedTensorType)


_PARSED = Attachment[Tensor]("tensor")


def tensor_from_type(type: Attribute) -> Tensor:
    """What a type says. Each `?` without a name becomes a new unknown."""
    if (cached := _PARSED.get(type)) is not None:
        return cached
    if not isinstance(type, TensorType | UnrankedTensorType):
        return Tensor(UNKNOWN)
    dtype = BY_MLIR.get(type.element_type, UNKNOWN)
    tensor = Tensor(dtype, _shape_from_type(type) if isinstance(type, TensorType) else None)
    if not any(map(dims.is_anonymous, tensor.shape or ())):
        _PARSED.set(type, tensor)
    return tensor


def _shape_from_type(type: TensorType[Attribute]) -> Shape:
    sizes = type.get_shape()
    names = type.encoding.data if isinstance(type.encoding, ArrayAttr) else ()
    axes = [axis for axis, size in enumerate(sizes) if size == DYNAMIC_INDEX]
    if names and len(names) not in (len(axes), len(sizes)):
        raise InvalidOp(f"{type} has {len(axes)} dynamic dimensions but {len(names)} names")
    by_axis = dict(
        zip(range(len(sizes)) if len(names) == len(sizes) else axes, names, strict=False)
    )
    return tuple(_dim(by_axis.get(i)) if i in axes else size for i, size in enumerate(sizes))


def _dim(name: Attribute | None) -> Dim:
    if isinstance(name, StringAttr) and name.data not in ("", "?"):
        return dims.as_size(dims.parse(name.data))
    return dims.as_size(name.value.data) if isinstance(name, IntegerAttr) else dims.unknown()
