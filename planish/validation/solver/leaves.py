"""A variable for each element of a rewrite's inputs, and the way back to arrays of numbers."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import Array
from planish.dialects.ops.plugin import is_from_plugin
from planish.validation.rewrites.rewrite import Leaf, Rewrite
from planish.validation.solver.array import SymbolicArray, element_type
from planish.validation.solver.paths import SymbolicPath
from planish.validation.solver.terms import ElementTerm, TermTable, TooLarge

MOST_ELEMENTS = 50_000
"""In the inputs and the constants together."""


class SymbolicLeaves:
    def __init__(self, rewrite: Rewrite, table: TermTable) -> None:
        self._leaves = rewrite.leaves
        fixed = [*(rewrite.before.constants | rewrite.after.constants).values()]
        fixed += (leaf.data for leaf in rewrite.leaves if leaf.data is not None)
        shapes = {f: _shape_to_prove(f, rewrite, fixed) for f in rewrite.leaves if f.data is None}
        count = sum(map(math.prod, shapes.values())) + sum(array.size for array in fixed)
        if shapes and count > MOST_ELEMENTS:
            raise TooLarge
        self._terms = {leaf: _variables(leaf, shape, table) for leaf, shape in shapes.items()}

    def arrays(self, path: SymbolicPath) -> dict[SSAValue, Any]:
        arrays: dict[SSAValue, Any] = {leaf.value: leaf.data for leaf in self._leaves}
        for leaf, terms in self._terms.items():
            arrays[leaf.value] = SymbolicArray(path, terms, leaf.dtype.numpy)
        return arrays

    def inputs(self, assignment: Mapping[ElementTerm, Any]) -> list[Array]:
        return [self._input(f, assignment) if f.data is None else f.data for f in self._leaves]

    def _input(self, leaf: Leaf, assignment: Mapping[ElementTerm, Any]) -> Array:
        """The elements that the solver had no need of are 1 in a float, and else 0, if they may."""
        terms = self._terms[leaf]
        other = min(max(int(leaf.dtype.is_float), leaf.bounds.low), leaf.bounds.high)
        values = np.array([assignment.get(term, other) for term in terms.flat], leaf.dtype.numpy)
        places = (np.arange(n) % max(m, 1) for n, m in zip(leaf.shape, terms.shape, strict=True))
        return np.asarray(values.reshape(terms.shape)[np.ix_(*places)])


def _shape_to_prove(leaf: Leaf, rewrite: Rewrite, fixed: list[Array]) -> tuple[int, ...]:
    """Elementwise ops do the same all along an axis on which no constant varies, so two will do."""
    # The one has a broadcasting of its own, and the other's word is not taken.
    is_doubtful = any(isinstance(op, nn.EltwiseN) or is_from_plugin(op) for op in rewrite.ops)
    if is_doubtful or not rewrite.is_elementwise:
        return leaf.shape
    varying = {axis for x in fixed for axis, n in enumerate(x.shape, -x.ndim) if n != 1}
    sizes = enumerate(leaf.shape, -len(leaf.shape))
    return tuple(size if axis in varying else min(size, 2) for axis, size in sizes)


def _variables(leaf: Leaf, shape: tuple[int, ...], table: TermTable) -> Array:
    dtype, (least, most) = element_type(leaf.dtype.numpy), leaf.dtype.extremes
    low, high = max(leaf.bounds.low, least), min(leaf.bounds.high, most)
    bounds = (low, high) if dtype.is_float else (math.floor(low), math.ceil(high))
    detail = None if bounds == (least, most) else bounds
    terms = [table.variable(dtype, detail) for _ in range(math.prod(shape))]
    variables = np.array(terms, object).reshape(shape)
    variables.flags.writeable = False  # every path, and both sides, read them
    return variables
