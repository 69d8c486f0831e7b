"""A rewrite as two subgraphs over the same leaves, at fixed sizes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.dialects.dims import Expr
from planish.dialects.dtypes import Array, DType
from planish.dialects.inference import facts
from planish.dialects.interfaces import UNBOUNDED, Interval
from planish.transforms.rewrite.rule import Numerics


@dataclass(frozen=True, eq=False)
class Leaf:
    """A value that the ops read but do not compute."""

    value: SSAValue
    dtype: DType
    shape: tuple[int, ...]
    bounds: Interval = UNBOUNDED
    """What the ops upstream allow. A float may be NaN besides."""
    data: Array | None = None
    """The elements, where the sizes fix them."""


@dataclass(frozen=True, eq=False)
class Side:
    """The ops before or after a rewrite. They are the model's own, and valid until it is made."""

    ops: tuple[Operation, ...]
    """In an order in which they can run, with the constants."""
    results: tuple[SSAValue, ...]

    @cached_property
    def constants(self) -> dict[SSAValue, Array]:
        """The constants' data, which is read once. NumPy's last bit may depend on its layout."""
        found = ((op.results[0], facts(op.results[0]).weights) for op in self.ops if op.results)
        return {v: np.require(w.array(), None, ("C", "A")) for v, w in found if w is not None}


@dataclass(frozen=True, eq=False)
class Rewrite:
    rule: str
    numerics: Numerics
    leaves: tuple[Leaf, ...]
    before: Side
    after: Side
    sizes: Mapping[Expr, int] = field(default_factory=dict)
    """The number that was chosen for each open size."""
    is_flat: bool = False
    """Whether it runs on flat arrays of any length, which an op that moves data leaves alone."""

    @property
    def ops(self) -> tuple[Operation, ...]:
        return *self.before.ops, *self.after.ops

    @cached_property
    def is_elementwise(self) -> bool:
        constants = self.before.constants | self.after.constants
        computing = (op for op in self.ops if constants.keys().isdisjoint(op.results))
        return self.is_flat or all(getattr(op, "elementwise", False) for op in computing)
