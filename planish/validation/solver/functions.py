"""What NumPy's functions give on symbolic arrays.

Result types are NumPy's own, found by a call on dummies. A model takes only the arguments that it
knows, so any other ends the proof.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from itertools import accumulate, groupby
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from planish.dialects.arrays import as_strided
from planish.dialects.dtypes import widened
from planish.dialects.ops.products import blas_ready
from planish.dialects.ops.unary import erf
from planish.validation.solver.array import (
    MOVING,
    SymbolicArray,
    arrays_in,
    element_type,
    lift,
    replaced,
)
from planish.validation.solver.paths import SymbolicPath
from planish.validation.solver.terms import Unmodelled

_UNSET: Any = object()


def _path(*args: Any) -> SymbolicPath:
    return next(arrays_in(args)).path


def _dummy(x: Any) -> Any:
    return np.ones((1,) * x.ndim, x.dtype) if hasattr(x, "dtype") else x


def _moving(model: Callable[..., Any]) -> Callable[..., Any]:
    MOVING.add(model)
    return model


def _mover(function: Any) -> Callable[..., Any]:
    """Models a function that only moves the elements of its first argument."""

    def move(x: SymbolicArray, *args: Any, **keywords: Any) -> Any:
        moved = function(x.terms, *replaced(args, np.asarray), **keywords)
        return [x.like(part) for part in moved] if isinstance(moved, list) else x.like(moved)

    return _moving(move)


def _join(function: Any, parts: Any, axis: int = 0) -> SymbolicArray:
    dtype = np.result_type(*(part.dtype for part in parts))
    arrays = [lift(_path(parts), part, dtype) for part in parts]
    return arrays[0].like(function([x.terms for x in arrays], axis))


def _pad(x: SymbolicArray, amounts: Any, mode: Any = "constant", constant_values: Any = 0) -> Any:
    if mode not in ("constant", "edge", "reflect", "wrap"):
        raise Unmodelled(f"it pads by the mode '{mode}'")
    places = np.pad(np.arange(1, x.size + 1).reshape(x.shape), amounts, mode)
    fill = lift(x.path, constant_values, x.dtype).reshape(1)
    return x.like(np.concatenate([fill.terms, x.terms.ravel()])[places])


def _take(x: SymbolicArray, index: Any, axis: int, mode: str = "raise") -> Any:
    axis, x = normalize_axis_index(axis, x.ndim), lift(_path(x, index), x)
    if isinstance(index, SymbolicArray) and mode == "raise":
        return x[*[slice(None)] * axis, index.astype(np.int64)].copy()
    return x.like(np.take(x.terms, np.asarray(index), axis, mode=mode))  # type: ignore[call-overload]


def _along_axis(x: Any, index: Any, axis: int) -> tuple[Any, ...]:
    key: list[Any] = list(np.indices(x.shape, sparse=True))
    key[axis] = index
    return tuple(key)


def _put_along_axis(x: SymbolicArray, index: Any, value: Any, axis: int) -> None:
    if np.ndim(value) or index.shape[axis] != 1:
        raise Unmodelled("it writes several elements by a symbolic index")
    places = lift(x.path, np.indices(x.shape)[axis])
    chosen = places[_along_axis(x, index, axis)]  # which checks the bounds
    x[places == chosen] = value


def _where(condition: Any, a: Any, b: Any) -> SymbolicArray:
    path, dtype = _path(condition, a, b), np.where(True, _dummy(a), _dummy(b)).dtype
    arms = lift(path, a, dtype), lift(path, b, dtype)
    return lift(path, condition, bool).mapped(np.where, dtype, *arms)


def _operands(ufunc: np.ufunc, args: Any) -> tuple[list[SymbolicArray], np.dtype[Any]]:
    """Returns the operands in the type of the loop that NumPy picks, and the result's type."""
    kinds = (type(x) if type(x) in (int, float) else np.asarray(_dummy(x)).dtype for x in args)
    *loop, dtype = ufunc.resolve_dtypes((*kinds, None))
    if len(set(loop)) > 1:
        raise Unmodelled(f"it calls {ufunc.__name__} on mixed types")
    return [lift(_path(args), x, loop[0]) for x in args], dtype


def _call(ufunc: np.ufunc, *args: Any) -> SymbolicArray:
    if ufunc.signature:
        raise Unmodelled(f"it calls {ufunc.__name__}")
    (first, *others), dtype = _operands(ufunc, args)
    return first.mapped(ufunc, dtype, *others)


def _unordered(op: Any, rows: SymbolicArray, layout: Any) -> SymbolicArray:
    """Combines floats along the last axis, in an order that only NumPy and BLAS know.

    So each result equals only one with the same elements, in the same order and layout.
    """
    table, dtype = rows.path.table, element_type(rows.dtype)
    table.spend(rows.size // 4)
    flat = rows.terms.reshape(math.prod(rows.shape[:-1]), rows.shape[-1])
    terms = [table.intern(op, dtype, tuple(row), layout(i)) for i, row in enumerate(flat.tolist())]
    return rows.like(np.array(terms, object).reshape(rows.shape[:-1]))


def _runs(shape: tuple[int, ...], axes: list[int]) -> tuple[int, ...]:
    """Returns the lengths in which reduced and kept axes take turns, from the first reduced one."""
    turns = groupby((i for i, size in enumerate(shape) if size > 1), axes.__contains__)
    runs = [(is_reduced, math.prod(shape[i] for i in run)) for is_reduced, run in turns]
    return tuple(size for i, (is_reduced, size) in enumerate(runs) if i or is_reduced)


def _reduce(
    ufunc: np.ufunc,
    x: SymbolicArray,
    axis: Any = None,
    dtype: Any = None,
    *,
    keepdims: bool = False,
    initial: Any = _UNSET,
) -> Any:
    axes = sorted(normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim))
    x = x.astype(ufunc.reduce(np.ones(1, x.dtype), dtype=dtype).dtype)
    kept = [size for i, size in enumerate(x.shape) if i not in axes]
    moved = np.moveaxis(x.terms, axes, range(-len(axes), 0))
    rows: Any = x.like(moved.reshape(*kept, math.prod(x.shape[i] for i in axes)))
    if ufunc in (np.add, np.multiply) and element_type(x.dtype).is_float:
        if initial is not _UNSET:
            raise Unmodelled("it starts a sum from a number")
        layout = _runs(x.shape, axes)
        result = _unordered(np.sum if ufunc is np.add else np.prod, rows, lambda _: layout)
    else:
        parts = [rows[..., i] for i in range(rows.shape[-1])]
        if initial is not _UNSET:
            parts.insert(0, lift(x.path, np.full(kept, initial, x.dtype)))
        result = reduce(ufunc, parts)
    return np.expand_dims(result, axes) if keepdims else result


def _extreme(ufunc: np.ufunc, x: SymbolicArray, axis: Any = None, **keywords: Any) -> Any:
    return _reduce(ufunc, x, axis, **keywords)


def _accumulate(ufunc: np.ufunc, x: Any, axis: int = 0) -> Any:
    rows = np.moveaxis(x.astype(ufunc.accumulate(np.ones(1, x.dtype)).dtype), axis, 0)
    return np.stack(list(accumulate(rows, ufunc)), axis)


def _at(ufunc: np.ufunc, x: SymbolicArray, key: Any, updates: Any) -> None:
    places = np.arange(x.size).reshape(x.shape)[replaced(key, np.asarray)]
    updates = np.broadcast_to(lift(x.path, updates), places.shape)
    for place, update in zip(places.ravel(), updates.ravel(), strict=True):
        here = np.unravel_index(place, x.shape)
        x[here] = ufunc(x[here], update)


def _matmul(ufunc: np.ufunc, *args: Any) -> Any:
    (a, b), dtype = _operands(ufunc, args)
    rows: Any = (a[None] if a.ndim == 1 else a)[..., :, None, :]
    columns: Any = (b[:, None] if b.ndim == 1 else b).swapaxes(-1, -2)[..., None, :, :]
    if rows.shape[-1] != columns.shape[-1]:
        raise ValueError("the inner sizes of a product differ")
    if not rows.shape[-1]:
        product = lift(a.path, np.zeros((rows * columns).shape[:-1], dtype))
    elif element_type(dtype).kind in "biu":
        product = _reduce(np.add, rows * columns, -1, dtype)
    else:
        shape = np.broadcast_shapes(rows.shape, columns.shape)
        a.path.table.spend(math.prod(shape) // 4)
        pairs = np.concatenate([np.broadcast_to(x.terms, shape) for x in (rows, columns)], -1)
        # BLAS picks its kernel by the matrix's size, and by the place in it.
        height, width = shape[-3:-1]
        product = _unordered(np.dot, a.like(pairs), lambda i: (height, width, i % (height * width)))
    return product.squeeze((-2,) * (a.ndim == 1) + (-1,) * (b.ndim == 1))


def _is_nan(x: Any) -> Any:
    return x != x


def _find(beats: np.ufunc, x: Any, axis: int, *, keepdims: bool = False) -> Any:
    """Models argmax and argmin, which give the first NaN if there is one."""
    best, *others = np.moveaxis(x, axis, 0)
    found: Any = lift(x.path, np.zeros(best.shape, np.intp))
    for place, row in enumerate(others, 1):
        wins = beats(row, best) | (_is_nan(row) & ~_is_nan(best))
        best, found = np.where(wins, row, best), np.where(wins, place, found)
    return np.expand_dims(found, axis) if keepdims else found


def _argsort(x: Any, axis: int, *, kind: str) -> Any:
    """An element's rank is the number of those that go before it. NaN goes last."""
    if kind != "stable":
        raise Unmodelled("it sorts in no stable order")
    rows, places = np.moveaxis(x, axis, -1), np.arange(x.shape[axis])
    a, b = rows[..., :, None], rows[..., None, :]
    less = (a < b) | (_is_nan(b) & ~_is_nan(a))
    ranks = np.where(places[:, None] < places, ~less.swapaxes(-1, -2), less).sum(-2)
    order = np.where(ranks[..., None, :] == places[:, None], places, 0).sum(-1)
    return np.moveaxis(order, -1, axis)


_MOVERS = (
    *(np.atleast_1d, np.broadcast_to, np.expand_dims, np.flip, np.moveaxis, np.ravel, np.repeat),
    *(np.reshape, np.roll, np.split, np.squeeze, np.swapaxes, np.tile, np.transpose, as_strided),
)

MODELS: dict[Any, Callable[..., Any]] = {
    **{function: _mover(function) for function in _MOVERS},
    "__call__": _call,
    "accumulate": _accumulate,
    "at": _at,
    "reduce": lambda ufunc, x, axis=0, **keywords: _reduce(ufunc, x, axis, **keywords),
    blas_ready: widened,
    erf: lambda x: x.mapped(erf, x.dtype),
    np.all: partial(_extreme, np.logical_and),
    np.any: partial(_extreme, np.logical_or),
    np.argmax: partial(_find, np.greater),
    np.argmin: partial(_find, np.less),
    np.argsort: _argsort,
    np.clip: lambda x, low, high: np.minimum(np.maximum(x, low), high),
    np.concatenate: partial(_join, np.concatenate),
    np.matmul: _matmul,
    np.max: partial(_extreme, np.maximum),
    np.min: partial(_extreme, np.minimum),
    np.ndim: lambda x: x.ndim,
    np.pad: _pad,
    np.prod: partial(_reduce, np.multiply),
    np.put_along_axis: _moving(_put_along_axis),
    np.shape: lambda x: x.shape,
    np.stack: partial(_join, np.stack),
    np.sum: partial(_reduce, np.add),
    np.take: _take,
    np.take_along_axis: lambda x, index, axis: x[_along_axis(x, index, axis)],
    np.where: _where,
    np.zeros_like: lambda x: lift(x.path, np.zeros(x.shape, x.dtype)),
    np.ones_like: lambda x: lift(x.path, np.ones(x.shape, x.dtype)),
    np.full_like: lambda x, fill: lift(x.path, np.full(x.shape, fill, x.dtype)),
    np.asarray: lambda x, dtype=None: x if dtype is None else x.astype(dtype, copy=False),
    np.ascontiguousarray: lambda x: np.atleast_1d(x),
    np.full: lambda shape, fill, dtype, **_: np.broadcast_to(fill.astype(dtype), shape).copy(),
}
SymbolicArray.functions.update(MODELS)
