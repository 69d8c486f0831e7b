"""Sums of products in Einstein's notation."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from planish.dialects import dims
from planish.dialects.axis_maps import AxisMap
from planish.dialects.dims import Dim, Shape
from planish.dialects.dtypes import NUMBER, Array, dtype_of
from planish.dialects.errors import require
from planish.dialects.fields import Operands, Text
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.op import LOOP_STEPS, NnOp
from planish.dialects.ops.products import blas_ready
from planish.dialects.ops.unspecified import why_overflows
from planish.dialects.tensor import Tensor, UnknownRank, broadcast_shapes, extent

_TERM = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")


class Einsum(NnOp):
    """NumPy's `einsum(equation, *values)`."""

    name = "nn.einsum"
    half_precision = HalfPrecision.LAYER | HalfPrecision.KEEPS_MAGNITUDE
    values = Operands(NUMBER)
    equation = Text()

    def terms(self) -> tuple[list[str], str]:
        """The labels of each operand, and of the result."""
        left, arrow, result = self.equation.replace(" ", "").partition("->")
        terms = left.split(",")
        is_valid = all(map(_TERM.fullmatch, (*terms, result)))
        require(is_valid, f"cannot read the equation '{self.equation}'")
        if not arrow:
            once = "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
            if once not in (once.lower(), once.upper()):  # runtimes sort the two cases differently
                raise UnknownRank
            result = "..." + once
        return terms, result

    def _sizes(self, values: Sequence[Tensor]) -> tuple[dict[str, Dim], Shape]:
        """The size of each label, and the shape that `...` stands for."""
        terms, _ = self.terms()
        require(len(terms) == len(values), "the equation needs one term for each operand")
        sizes: dict[str, Dim] = {}
        unlabelled: Shape = ()
        for term, value in zip(terms, values, strict=True):
            head, dots, tail = term.partition("...")
            shape = value.dims if dots else value.dims_of_rank(len(term))
            end = len(shape) - len(tail)
            require(len(head) <= end, f"'{term}' has too many labels for {value}")
            unlabelled = broadcast_shapes(unlabelled, shape[len(head) : end])
            for label, size in zip(head + tail, shape[: len(head)] + shape[end:], strict=True):
                sizes[label] = dims.broadcast(sizes.get(label, 1), size)
        return sizes, unlabelled

    def infer(self, *values: Tensor) -> Tensor:
        _, result = self.terms()
        sizes, unlabelled = self._sizes(values)
        head, dots, tail = result.partition("...")
        labels = head + tail
        require(
            len(sizes.keys() & labels) == len(labels), f"'{result}' has a new or repeated label"
        )
        require(dots or not unlabelled, "the result needs '...' too")
        return values[0].with_shape(
            (*(sizes[label] for label in head), *unlabelled, *(sizes[label] for label in tail))
        )

    def multiply_adds(self) -> Dim:
        """Counts a product from left to right, with each label summed out when it can be."""
        terms, result = self.terms()
        sizes, unlabelled = self._sizes([facts(value) for value in self.values])
        sizes["."] = dims.product(unlabelled)
        costs, held = [], set(terms[0])
        for index, term in enumerate(terms[1:], 2):
            held |= set(term)
            costs.append(dims.product(sizes[label] for label in held))
            held &= set(result).union(*terms[index:])
        return dims.total(costs)

    def steps_to_compute(self, *shapes: Any, **_: Any) -> int:
        """Counts a fast loop over every label, after a search for the order of the operands."""
        sizes, unlabelled = self._sizes([facts(value) for value in self.values])
        loop = extent(n for n in (*sizes.values(), *unlabelled) if isinstance(n, int))
        return loop // 16 + len(shapes) ** 2 * LOOP_STEPS + super().steps_to_compute(*shapes)

    def compute(self, *values: Array) -> Any:
        return np.einsum(self.equation.replace(" ", ""), *map(blas_ready, values), optimize=True)

    def why_unspecified(self, *values: Array) -> str | None:
        if not (dtype := dtype_of(values[0])).is_integer:
            return None
        return why_overflows(self.compute(*(np.abs(x.astype(np.float64)) for x in values)), dtype)

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        terms, result = self.terms()
        if "." in "".join((*terms, result)) or any(t.count(result[axis]) > 1 for t in terms):
            return None
        return [term.index(result[axis]) if result[axis] in term else None for term in terms]
