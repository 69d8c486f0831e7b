"""Multiplies by constant weights that are packed in panels, as a BLAS packs them at run time.

A panel holds a few columns, so a compiler's innermost loop reads it in one run. The forms are
generics: IREE gives `linalg.mmt4d` a microkernel only where the tile is that of the processor, and
is a hundred times slower on any other.
"""

import numpy as np
from xdsl.ir import SSAValue

from planish.conversion.lowering.tensors import SOURCE_NAME, static
from planish.conversion.nn_to_linalg import generics, sizes, values, views
from planish.conversion.nn_to_linalg.scalars import INDEX, Scalar, number
from planish.dialects.dtypes import Array
from planish.dialects.expr import exact_quotient
from planish.dialects.inference import facts
from planish.dialects.weights import Derived, InMemory, Stacked, Weights, derive

_ROWS, _COLUMNS = 8, 16
"""The block of the result that IREE keeps in registers."""
_PANELS_AT_ONCE = 32
_DEEP = 64
"""Shallower weights stay in the cache as they lie."""
_LARGE = 128
"""From this depth and width on, a product is worth a copy of its input and of its result."""


def pay_for(weights: SSAValue) -> bool:
    """Whether `weights` is a constant matrix of floats that is worth packing."""
    known = facts(weights)
    if known.weights is None or known.rank != 2 or not known.dtype.is_float:
        return False
    depth, columns = known.weights.shape
    return _is_large(weights) or (depth >= _DEEP and columns > _COLUMNS and not columns % _COLUMNS)


def _is_large(weights: SSAValue) -> bool:
    return min(static(facts(weights).dims)) >= _LARGE


def multiply(x: SSAValue, weights: SSAValue) -> SSAValue:
    """Builds the product along the last axis of `x`."""
    outer, (depth, columns) = sizes.shape(x)[:-1], sizes.shape(weights)
    rows, panels = sizes.count(outer), _packed(weights)
    is_even = isinstance(rows, int) and (rows <= _ROWS or rows % (2 * _ROWS) == 0)
    if is_even or not _is_large(weights):
        padded = views.reshape(_contracted(x, panels), (*outer, columns + -columns % _COLUMNS))
        return views.extract_slice(padded, (0,) * facts(x).rank, (*outer, columns))
    padded = _in_blocks(views.reshape(x, (rows, depth)), panels)
    return views.reshape(views.extract_slice(padded, (0, 0), (rows, columns)), (*outer, columns))


def _packed(weights: SSAValue) -> SSAValue:
    """Builds the constant [panels, depth, columns]. Stored weights are packed part by part."""
    source = facts(weights).weights
    assert source is not None
    depth, count = source.shape[0], -(-source.shape[1] // _COLUMNS)

    def part(start: int, stop: int) -> Weights:
        def pack(data: Array) -> Array:
            own = data[:, start * _COLUMNS : stop * _COLUMNS]
            own = np.pad(own, [(0, 0), (0, -own.shape[1] % _COLUMNS)])
            return own.reshape(depth, -1, _COLUMNS).swapaxes(0, 1)

        return derive(source.dtype, (stop - start, depth, _COLUMNS), pack, source)

    # Each part would compute derived weights anew.
    step = count if isinstance(source, Derived) else _PANELS_AT_ONCE
    parts = tuple(part(start, min(start + step, count)) for start in range(0, count, step))
    whole = Stacked(source.dtype, (count, depth, _COLUMNS), lambda *p: np.concatenate(p), parts)
    return values.constant(whole, SOURCE_NAME.get(weights) or "")


def _in_blocks(x: SSAValue, panels: SSAValue) -> SSAValue:
    """Multiplies whole blocks of rows. With masks on the rows, IREE takes half as long again."""
    (rows, depth), dtype = sizes.shape(x), facts(x).dtype
    height = next((n for n in (_ROWS, _ROWS - 1) if exact_quotient(rows, n)), _ROWS)
    blocks = (rows + height - 1) // height
    padded = views.pad(x, [(0, blocks * height - rows), (0, 0)], number(0, dtype))
    sums = _contracted(views.reshape(padded, (blocks, height, depth)), panels)

    def unless_added(total: Scalar, place: Scalar) -> Scalar:
        row = generics.position(0) * height + place.to(INDEX)
        return (row < sizes.index(rows)).select(total, 0)

    # Only an operand that runs along a block keeps IREE from merging the blocks again.
    places = values.constant(InMemory(np.arange(height, dtype=np.int32).reshape(-1, 1, 1)))
    sums = generics.elementwise(dtype, unless_added, sums, places)
    return views.reshape(sums, (blocks * height, sizes.count(sizes.shape(sums)[2:])))


def _contracted(x: SSAValue, panels: SSAValue) -> SSAValue:
    """The panels come first, since IREE takes the last loops for the rows, columns and depth."""
    outer, count = sizes.shape(x)[:-1], sizes.shape(panels)[0]
    panel, *rows, column, depth = loops = range(len(outer) + 3)
    terms = [*rows, depth], [panel, depth, column], [*rows, panel, column]
    maps = [generics.over(len(loops), term) for term in terms]
    zeros = values.full((*outer, count, _COLUMNS), number(0, facts(x).dtype))
    return generics.generic([x, panels], zeros, maps, lambda a, b, total: total + a * b)
