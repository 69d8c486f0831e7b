"""Runs one side of a rewrite, so that every run on an input gives the same."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.analysis.origins import rearranges
from planish.dialects import dims, names, nn
from planish.dialects.dims import Expr
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.dialects.tensor import tensor_from_type
from planish.execution.bits import BitwiseInterpreter
from planish.execution.errors import Failed
from planish.validation.rewrites.rewrite import Rewrite, Side

_MOST_STEPS = 5000
"""A loop may never end on a made-up input."""

Disturbance: TypeAlias = Callable[[Any, bool], Any]
"""Changes the last bits of a value, and is told whether an op has just rounded it."""


@dataclass
class StrictInterpreter(BitwiseInterpreter):
    """Fails where a value does not fit its type."""

    disturb: Disturbance | None = None
    refuses_unspecified: bool = False
    is_flat: bool = False
    steps: int = 0

    def evaluate(self, op: Operation, values: dict[SSAValue, Any]) -> list[Any]:
        self.steps += 1
        if self.steps > _MOST_STEPS:
            raise Failed("it does not end")
        if self.is_flat and isinstance(op, NnOp) and rearranges(op):
            return [values[op.operands[0]]] * len(op.results)
        if self.refuses_unspecified and isinstance(op, NnOp):
            operands = (None if value is None else values[value] for value in op.inputs)
            with np.errstate(all="ignore"):
                if reason := op.why_unspecified(*operands):
                    raise Failed(reason)
        arrays = super().evaluate(op, values)
        for result, array in () if self.is_flat else zip(op.results, arrays, strict=True):
            _require_fit(result, array, None)
        if self.disturb is None or getattr(op, "moves_data", False):
            return arrays
        return [self.disturb(array, not isinstance(op, nn.Constant)) for array in arrays]

    def run_side(
        self,
        rewrite: Rewrite,
        side: Side,
        inputs: Sequence[Array],
        constants: Mapping[SSAValue, Array] | None = None,
    ) -> dict[SSAValue, Any]:
        """Returns all the values of a side. `constants` stand in for its own."""
        values = {leaf.value: array for leaf, array in zip(rewrite.leaves, inputs, strict=True)}
        values |= side.constants if constants is None else constants
        if self.disturb:
            values = {value: self.disturb(array, False) for value, array in values.items()}
        self.seeds, self.is_flat, sizes = _seeds(rewrite), rewrite.is_flat, dict(rewrite.sizes)
        for op in side.ops:
            if op.results and op.results[0] not in values:
                values.update(zip(op.results, self.evaluate(op, values), strict=True))
                # A rule may take a declared size at its word.
                for result in op.results if side is rewrite.before and not self.is_flat else ():
                    _require_fit(result, values[result], sizes)
        return values


def _require_fit(value: SSAValue, array: Any, sizes: dict[Expr, int] | None) -> None:
    """Holds an array to the value's type, and to its named sizes if those are given."""
    if not isinstance(array, np.ndarray) or (shape := tensor_from_type(value.type).shape) is None:
        return
    fits = len(shape) == array.ndim
    for declared, size in zip(shape, array.shape, strict=False):
        if isinstance(declared, Expr) and sizes is not None and not declared.serial:
            if dims.symbols(declared) == {declared}:
                sizes.setdefault(declared, size)
            declared = dims.substitute(declared, sizes)
        fits &= isinstance(declared, Expr) or declared == size
    if sizes:  # a size that the ops work out may also be a leaf's, for which a number was chosen
        known = zip(facts(value).shape or (), array.shape, strict=False)
        fits &= all(sizes.get(d, size) == size for d, size in known if isinstance(d, Expr))
    if not fits:
        assert isinstance(value.owner, Operation)
        raise Failed(f"{names.describe(value.owner)} gives the shape {list(array.shape)}")


def _seeds(rewrite: Rewrite) -> dict[Operation, int]:
    """The random ops that a rewrite makes draw what those that it removes drew, in order."""
    old, new = (
        [op for outer in side.ops for op in (outer, *walk(outer)) if isinstance(op, nn.Random)]
        for side in (rewrite.before, rewrite.after)
    )
    seeds: dict[Operation, int] = {op: seed for seed, op in enumerate(old)}
    freed = [seeds[op] for op in old if op not in new]
    fresh = count(len(old))
    return seeds | {op: freed.pop(0) if freed else next(fresh) for op in new if op not in seeds}
