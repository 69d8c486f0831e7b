"""Seeded inputs for a rewrite at its own shapes."""

import math
from collections.abc import Iterator

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.dialects import dims, nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor
from planish.execution.subgraph import reads
from planish.transforms.rewrite.rule import EXACT
from planish.validation import numbers
from planish.validation.rewrites import rounding
from planish.validation.rewrites.rewrite import Leaf, Rewrite

_PERIOD = 4099
"""A large input repeats after this many elements. It is a prime, so no axis repeats with it."""


class InputSampler:
    """Makes the inputs of one cut, at any sizes."""

    def __init__(self, rewrite: Rewrite) -> None:
        self._random = np.random.default_rng(0)
        steering, constants = _deciding_sizes(rewrite), numbers.constants_in(rewrite)
        dtypes = {leaf.dtype for leaf in rewrite.leaves if leaf.data is None}
        edges = {t: _fair(rewrite, numbers.edges(t, constants), t.is_float) for t in dtypes}
        self._edges = {
            leaf.value: edges[leaf.dtype]
            for leaf in rewrite.leaves
            if leaf.data is None and leaf.value not in steering
        }

    def inputs(self, rewrite: Rewrite, variant: int) -> Iterator[list[Array]]:
        """Yields ordinary numbers, then some edge values, only those, masks, and both zeros.

        In place of the zeros, an integer gets the ends of its type.
        """
        for kind in ("ordinary", 0.3, 1.0, "mask", "zeros")[: 3 if variant else 5]:
            yield [self._array(leaf, variant, kind) for leaf in rewrite.leaves]

    def _array(self, leaf: Leaf, variant: int, kind: str | float) -> Array:
        if leaf.data is not None:
            return leaf.data
        random, count = self._random, min(math.prod(leaf.shape), _PERIOD)
        found = numbers.ordinary(random, leaf.dtype, count, variant)
        if (edges := self._edges.get(leaf.value)) is not None and kind != "ordinary":
            if isinstance(kind, float):
                found = np.where(random.random(count) < kind, random.choice(edges, count), found)
            elif leaf.dtype.is_float:
                pair = (0.0, 1.0 if kind == "mask" else -0.0)
                found = random.choice(pair, count).astype(found.dtype)
            elif kind == "zeros":
                found = random.choice(edges[[0, -1, len(edges) // 2]], count)
        return np.resize(numbers.within(leaf, found), leaf.shape)


def _fair(rewrite: Rewrite, edges: Array, is_float: bool) -> Array:
    """Leaves out what would excuse a rounding rule, since it reaches every element of a result."""
    if rewrite.numerics is EXACT or rewrite.is_elementwise or not is_float:
        return edges
    sizes = np.abs(edges.astype(np.float64))
    # A mask hides a score by being far larger, so no score may be as large. A rule that takes a
    # softmax apart, or makes one, has no such excuse.
    sides = rewrite.before.ops, rewrite.after.ops
    has_scores = all(any(isinstance(op, nn.Softmax | nn.Attention) for op in s) for s in sides)
    is_small = sizes <= rounding.ORDINARY[1] if has_scores else np.isfinite(sizes)
    return np.asarray(edges[is_small & ~rounding.is_extreme(edges)])


def _deciding_sizes(rewrite: Rewrite) -> set[SSAValue]:
    """The values that may decide a size or a trip count. An extreme one would fill the memory."""
    found: set[SSAValue] = set()
    for op in reversed(rewrite.ops):
        if isinstance(op, nn.ShapeOf | nn.Size):
            continue
        if not found.isdisjoint(op.results):
            found.update(reads(op))
        elif has_sizes_from_data(op):
            is_whole = bool(op.regions) or isinstance(op, nn.Range)
            small = (v for v in reads(op) if is_whole or len(facts(v).shape or ()) <= 1)
            found.update(small)
    return found


def has_sizes_from_data(op: Operation) -> bool:
    if op.regions or not isinstance(op, NnOp):
        return bool(op.operands)
    if op.elementwise or all(facts(v).weights is not None for v in op.operands[1:] or op.operands):
        return isinstance(op, nn.Range | nn.Random)
    newer_than = dims.next_serial()
    try:
        inferred = op.infer(*(None if value is None else facts(value) for value in op.inputs))
    except Exception:  # an unknown rank
        return True
    shapes = [t.shape for t in ([inferred] if isinstance(inferred, Tensor) else inferred)]
    sizes = [size for shape in shapes for size in shape or () if not isinstance(size, int)]
    return None in shapes or any(s.serial > newer_than or dims.is_data(s) for s in sizes)
