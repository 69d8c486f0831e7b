"""An array of terms with a real element type, on which NumPy code runs as it does on numbers.

Whatever is not written here raises, or asks the path for the elements' values, so no operation
gives a result that NumPy would not.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partialmethod
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from planish.dialects.arrays import DuckArray
from planish.dialects.dtypes import Array, DType, dtype_of
from planish.validation.solver.paths import SymbolicPath
from planish.validation.solver.terms import CAST, CONSTANT, Unmodelled

MOVING = set[Any]()
"""The models of functions that only move elements, which may give a view or write to one."""


def element_type(dtype: Any) -> DType:
    found = dtype_of(np.empty(0, dtype))
    if found.kind not in "biuf":
        raise Unmodelled("it computes on other things than real numbers")
    return found


def lift(path: SymbolicPath, x: Any, dtype: Any = None) -> SymbolicArray:
    """Returns `x` as an array of terms. A Python number takes `dtype` directly, as in NumPy."""
    if isinstance(x, SymbolicArray):
        return x if dtype is None else x.astype(dtype, copy=False)
    path.table.spend(np.size(x))
    array = np.asarray(x, dtype)
    own = element_type(array.dtype)
    distinct, places = np.unique(array.ravel().view(f"V{array.itemsize}"), return_inverse=True)
    terms = [path.table.intern(CONSTANT, own, (), item.tobytes()) for item in distinct]
    return SymbolicArray(path, np.array(terms, object)[places].reshape(array.shape), array.dtype)


def arrays_in(nested: Any) -> Iterator[SymbolicArray]:
    if isinstance(nested, SymbolicArray):
        yield nested
    elif isinstance(nested, list | tuple):
        for item in nested:
            yield from arrays_in(item)


def replaced(nested: Any, change: Callable[[SymbolicArray], Any]) -> Any:
    """Returns `nested` with each symbolic array in it changed."""
    if isinstance(nested, list | tuple):
        return type(nested)(replaced(item, change) for item in nested)
    return change(nested) if isinstance(nested, SymbolicArray) else nested


@dataclass(eq=False, repr=False)
class SymbolicArray(DuckArray, NDArrayOperatorsMixin):
    path: SymbolicPath
    terms: Array
    dtype: np.dtype[Any]

    functions: ClassVar[dict[Any, Callable[..., Any]]] = {}
    """The model of each NumPy function, and of each method of a ufunc by its name."""
    flags = SimpleNamespace(aligned=True)
    shape = property(lambda self: self.terms.shape)
    strides = property(lambda self: self.terms.strides)
    ndim = property(lambda self: self.terms.ndim)
    size = property(lambda self: self.terms.size)
    T = property(lambda self: self.transpose())

    @property
    def is_constant(self) -> bool:
        return all(term.op is CONSTANT for term in self.terms.flat)

    def like(self, terms: Any, dtype: Any = None) -> SymbolicArray:
        """Returns an array on the same path, of `terms` or of one term."""
        own = self.dtype if dtype is None else np.dtype(dtype)
        return SymbolicArray(self.path, np.asarray(terms, object), own)

    def mapped(self, op: Any, dtype: Any, *others: SymbolicArray) -> SymbolicArray:
        """Applies `op` to the elements of this array and of `others`, which are broadcast."""
        table, own, arrays = self.path.table, element_type(dtype), (self, *others)
        table.spend(math.prod(np.broadcast_shapes(*(x.shape for x in arrays))))
        each = np.frompyfunc(lambda *args: table.elementwise(op, own, *args), len(arrays), 1)
        return self.like(each(*(x.terms for x in arrays)), dtype)

    def astype(self, dtype: Any, copy: bool = True) -> SymbolicArray:
        if np.dtype(dtype) == self.dtype:
            return self.like(self.terms.copy()) if copy else self
        return self.mapped(CAST, dtype)

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        return self._call(self.functions.get(function), function, args, keywords)

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **keywords: Any) -> Any:
        (out,) = keywords.pop("out", (None,))
        model = self.functions.get(ufunc) or self.functions.get(method)
        own = None if model is None else lambda *args, **more: model(ufunc, *args, **more)
        result = (
            own(*args)
            if own and method == "at"
            else self._call(own, getattr(ufunc, method), args, keywords)
        )
        if out is None:
            return result
        if not isinstance(out, SymbolicArray):
            raise Unmodelled("it writes symbols to an array of numbers")
        out[...] = result
        return out

    def _call(self, model: Any, function: Any, args: Any, keywords: Any) -> Any:
        """A call on constants is left to NumPy, unless it may give a view or write to one."""
        is_constant = all(x.is_constant for x in arrays_in((*args, *keywords.values())))
        if model is not None and (not is_constant or model in MOVING):
            return model(*args, **keywords)
        keywords = {name: replaced(value, np.asarray) for name, value in keywords.items()}
        result = function(*replaced(args, np.asarray), **keywords)
        if not isinstance(result, np.ndarray | np.generic):
            return result
        lifted = lift(self.path, result)
        lifted.terms.flags.writeable = isinstance(result, np.generic) or result.flags.writeable
        return lifted

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        values = np.array([self.path.value_of(term) for term in self.terms.flat], self.dtype)
        array = values.reshape(self.shape).astype(self.dtype if dtype is None else dtype)
        array.flags.writeable = bool(copy)  # a write would not reach the terms
        return array

    def __getitem__(self, key: Any) -> SymbolicArray:
        if any(x.dtype != bool and not x.is_constant for x in arrays_in(key)):
            return self._selected(key if isinstance(key, tuple) else (key,))
        return self.like(self.terms[replaced(key, np.asarray)])

    def _selected(self, key: tuple[Any, ...]) -> SymbolicArray:
        """Indexes by a symbolic integer, as a choice among all the positions of its axis."""
        if any(getattr(part, "dtype", None) == np.dtype(bool) for part in key):
            raise Unmodelled("it indexes by a mask and by integers at once")
        at, index = next((i, x) for i, x in enumerate(key) if isinstance(x, SymbolicArray))
        before, after = key[:at], key[at + 1 :]
        if index.is_constant:
            return self[*before, np.asarray(index), *after]
        is_from_end = any(part is Ellipsis for part in before)
        skipped = sum(part is not None for part in (after if is_from_end else before))
        axis = self.ndim - 1 - skipped if is_from_end else skipped
        length, index = self.shape[axis], index.astype(np.int64)
        if not ((index >= -length) & (index < length)).all():
            raise IndexError("an index is out of bounds")
        # The same key, applied to the index laid along that axis, aligns it with the result.
        laid = index.terms.reshape(-1, *[1] * (self.ndim - 1 - axis))
        laid = np.broadcast_to(laid, (*self.shape[:axis], index.size, *self.shape[axis + 1 :]))
        zeros = replaced(after, lambda x: np.zeros(x.shape, int))
        aligned = index.like(laid[*before, np.arange(index.size).reshape(index.shape), *zeros])
        result: Any = self[*before, np.zeros(index.shape, int), *after]
        for place in range(1, length):
            here = self[*before, np.full(index.shape, place), *after]
            result = np.where((aligned == place) | (aligned == place - length), here, result)
        return self.like(result.terms)

    def __setitem__(self, key: Any, value: Any) -> None:
        given = lift(self.path, value, self.dtype)
        is_mask = isinstance(key, SymbolicArray) and key.dtype == bool
        if is_mask and key.shape == self.shape[: key.ndim] and not given.ndim:
            mask = key.reshape(*key.shape, *[1] * (self.ndim - key.ndim))
            key, given = ..., lift(self.path, np.where(mask, given, self))
        self.terms[replaced(key, np.asarray)] = given.terms[()]

    def __len__(self) -> int:
        return len(self.terms)

    def __iter__(self) -> Iterator[SymbolicArray]:
        return map(self.like, self.terms)

    def _moved(self, name: str, *args: Any, **keywords: Any) -> SymbolicArray:
        return self.like(getattr(self.terms, name)(*replaced(args, np.asarray), **keywords))

    def _as_function(self, function: Any, *args: Any, **keywords: Any) -> Any:
        return function(self, *args, **keywords)

    def _of_values(self, name: str, *args: Any) -> Any:
        return getattr(np.asarray(self), name)(*args)

    copy = partialmethod(_moved, "copy")
    flatten = partialmethod(_moved, "flatten")
    ravel = partialmethod(_moved, "ravel")
    reshape = partialmethod(_moved, "reshape")
    squeeze = partialmethod(_moved, "squeeze")
    swapaxes = partialmethod(_moved, "swapaxes")
    transpose = partialmethod(_moved, "transpose")

    all = partialmethod(_as_function, np.all)
    any = partialmethod(_as_function, np.any)
    argmax = partialmethod(_as_function, np.argmax)
    max = partialmethod(_as_function, np.max)
    min = partialmethod(_as_function, np.min)
    prod = partialmethod(_as_function, np.prod)
    repeat = partialmethod(_as_function, np.repeat)
    sum = partialmethod(_as_function, np.sum)
    take = partialmethod(_as_function, np.take)

    item = partialmethod(_of_values, "item")
    tolist = partialmethod(_of_values, "tolist")
    __bool__ = partialmethod(_of_values, "__bool__")
    __float__ = partialmethod(_of_values, "__float__")
    __index__ = partialmethod(_of_values, "__index__")
    __int__ = partialmethod(_of_values, "__int__")

    def compress(self, condition: Any, axis: int | None = None) -> SymbolicArray:
        return self._moved("compress", condition, axis)
