"""Lets the ops' semantics run on duck arrays, such as the prover's arrays of symbols.

NumPy hands most calls to such an array by itself, and those that make a new array if given `like=`.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from planish.dialects.dtypes import Array

Function = TypeVar("Function", bound=Callable[..., Any])


class DuckArray:
    """The base of an array that is not NumPy's own, but follows its protocols."""

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        return NotImplemented


def dispatched(function: Function) -> Function:
    """Hands a call to its first argument if that is a duck array, as NumPy's functions do."""

    @wraps(function)
    def call(x: Any, *args: Any, **keywords: Any) -> Any:
        if isinstance(x, DuckArray):
            return x.__array_function__(call, (type(x),), (x, *args), keywords)
        return function(x, *args, **keywords)

    return cast(Function, call)


def as_array(x: Any) -> Array:
    """Turns a scalar into an array, as `np.asarray` does, but leaves a duck array alone."""
    return cast(Array, x) if isinstance(x, DuckArray) else np.asarray(x)


as_strided = dispatched(np.lib.stride_tricks.as_strided)
