"""Ops that give the same elements, in the same order, another shape."""

import math

import numpy as np

from planish.dialects import dims
from planish.dialects.dims import Dim, Expr, Shape
from planish.dialects.dtypes import ANY, Array
from planish.dialects.errors import require
from planish.dialects.fields import Bool, Int, Operand, indices, optional_indices
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor, UnknownRank, unknown_shape


class Reshaping(NnOp):
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    moves_data = exactly_rounded = True
    x = Operand(ANY)


class Reshape(Reshaping):
    """`x` in the given shape. A -1 takes what is left; a 0 copies from `x`, unless `allowzero`."""

    name = "nn.reshape"
    shape = indices()
    allowzero = Bool(False)

    def infer(self, x: Tensor, shape: Tensor) -> Tensor:
        require(shape.rank == 1, f"a shape must have rank 1, not {shape.rank}")
        target = tuple(dims.bounded_by(entry, x.shape or ()) for entry in shape.entries())
        require(target.count(-1) <= 1, "the shape holds -1 twice")
        sizes = [self._size(axis, target, x.shape) for axis in range(len(target))]
        open_axes = [axis for axis, size in enumerate(sizes) if size is None]
        known = dims.product(size for size in sizes if size is not None)
        if x.shape is not None:
            if len(open_axes) == 1 and (target[open_axes[0]] == -1 or dims.at_most(1, known)):
                sizes[open_axes[0]] = rest = None if known == 0 else x.size // known
                known = x.size if rest is None else known * rest
            if None not in sizes and isinstance(known, int) and isinstance(x.size, int):
                require(known == x.size, f"cannot reshape {x} to {list(target)}")
        return x.with_shape(dims.unknown() if size is None else size for size in sizes)

    def _size(self, axis: int, target: Shape, source: Shape | None) -> Dim | None:
        size = target[axis]
        require(not dims.at_most(size, -2), f"the shape holds {size}")
        if not dims.at_most(0, size):
            return None
        if self.allowzero or dims.differ(size, 0):
            return size
        if source is None:
            return None
        if isinstance(size, int):
            require(axis < len(source), f"the 0 at axis {axis} of the shape has no size to copy")
            return source[axis]
        return None if _zero_could_copy(axis, size, target, source) else size

    def compute(self, x: Array, shape: Array) -> Array:
        target = shape.tolist()
        if not self.allowzero:
            target = [size or x.shape[axis] for axis, size in enumerate(target)]
        return x.reshape(target)


def _zero_could_copy(axis: int, size: Expr, target: Shape, source: Shape) -> bool:
    """Whether a reshape can succeed where `size` is 0 and so copies a different size.

    The tensor is empty then, so the result needs a 0 or a -1 on another axis. Two named
    dimensions are taken not to be empty at once, but an anonymous one may follow from any other.
    """
    if axis >= len(source) or dims.exact_quotient(source[axis], size) is not None:
        return False
    if size.terms.get((), 0) % math.gcd(*(c for monomial, c in size.terms.items() if monomial)):
        return False  # as 2*n - 1, it is never 0
    if dims.symbols(size) <= dims.never_empty(source) and dims.at_most(
        1, dims.substitute(size, {s: s + 1 for s in dims.symbols(size)})
    ):
        return False
    others = [(index, entry) for index, entry in enumerate(target) if index != axis]
    sizes = [source[i] if entry == 0 and i < len(source) else entry for i, entry in others]
    may_be_zero = (other for other in sizes if isinstance(other, Expr) and other.low < 1)
    if any(size.serial or other.serial for other in may_be_zero):
        return True
    if len(size.terms) > 1 or any(atom.function for atom in size.atoms()):
        related = (dims.symbols(other) & dims.symbols(size) for other in sizes)
        return any(related) or any(other == 0 or not dims.at_most(0, other) for other in sizes)
    for symbol in dims.symbols(size):
        try:
            copied = [dims.substitute(dim, {symbol: 0}) for dim in source]
            entries = [(i, dims.substitute(entry, {symbol: 0})) for i, entry in others]
        except ZeroDivisionError:
            continue
        sizes = [copied[i] if entry == 0 and i < len(source) else entry for i, entry in entries]
        has_rest = any(not dims.at_most(0, other) for other in sizes)
        if copied[axis] != 0 and (has_rest or 0 in sizes) and not (-1 in sizes and 0 in sizes):
            return True
    return False


class Flatten(Reshaping):
    """A matrix whose rows are the axes before `axis`, and whose columns are the others."""

    name = "nn.flatten"
    axis = Int(1)

    def infer(self, x: Tensor) -> Tensor:
        if x.shape is None:
            return x.with_shape(unknown_shape(2))
        require(-x.rank <= self.axis <= x.rank, f"axis {self.axis} is out of range for {x}")
        return x.with_shape(map(dims.product, (x.shape[: self.axis], x.shape[self.axis :])))

    def compute(self, x: Array) -> Array:
        return x.reshape(math.prod(x.shape[: self.axis]), math.prod(x.shape[self.axis :]))


class Squeeze(Reshaping):
    """`x` without the given axes of size 1, or without all of them."""

    name = "nn.squeeze"
    axes = optional_indices()

    def infer(self, x: Tensor, axes: Tensor | None) -> Tensor:
        if axes is None:
            if not all(size == 1 or dims.differ(size, 1) for size in x.dims):
                raise UnknownRank
            return x.with_shape(size for size in x.dims if size != 1)
        if axes.ints is None:
            return x.with_shape(unknown_shape(x.rank - len(axes.entries())))
        if not axes.ints:  # runtimes disagree on whether that means all or none
            raise UnknownRank
        dropped = x.axes(axes.ints)
        for axis in dropped:
            require(not dims.differ(x.dims[axis], 1), f"axis {axis} of {x} does not have size 1")
        return x.with_shape(size for axis, size in enumerate(x.dims) if axis not in dropped)

    def compute(self, x: Array, axes: Array | None) -> Array:
        return x.squeeze(None if axes is None else tuple(axes.ravel().tolist()) or None)

    def why_unspecified(self, x: Array, axes: Array | None) -> str | None:
        is_open = axes is not None and not axes.size and 1 in x.shape
        return "an empty list of axes may mean all or none" if is_open else None


class Unsqueeze(Reshaping):
    """`x` with new axes of size 1, counted in the result."""

    name = "nn.unsqueeze"
    axes = indices()

    def infer(self, x: Tensor, axes: Tensor) -> Tensor:
        if axes.ints is None:
            return x.with_shape(unknown_shape(x.rank + len(axes.entries())))
        shape = list(x.dims)
        for axis in sorted(x.axes(axes.ints, extra=len(axes.ints))):
            shape.insert(axis, 1)
        return x.with_shape(shape)

    def compute(self, x: Array, axes: Array) -> Array:
        return np.expand_dims(x, tuple(axes.ravel().tolist()))
