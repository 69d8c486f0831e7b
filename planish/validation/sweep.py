"""Feeds an elementwise rewrite every 16-bit pattern, and edge values in all combinations."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.analysis.origins import rearranges
from planish.dialects.dtypes import Array, DType
from planish.dialects.op import NnOp
from planish.support.traversal import reachable
from planish.validation import numbers
from planish.validation.rewrites.replay import Replay, Undefined, replay
from planish.validation.rewrites.rewrite import Leaf, Rewrite, Side
from planish.validation.rewrites.verdicts import Difference

_MOST_CROSSED = 1 << 15
_MOST_REPEATS = 8
_MOST_REPLAYED = 16


def sweep(rewrite: Rewrite) -> Difference | None:
    """Runs the ops on long flat arrays, and replays the points that differ at the real shapes."""
    if (flat := _flattened(rewrite)) is None:
        return None
    constants = flat.before.constants | flat.after.constants
    fixed = {leaf.value: leaf.data for leaf in flat.leaves if leaf.data is not None}
    free = [leaf for leaf in flat.leaves if leaf.data is None]
    widest = max((array.size for array in (constants | fixed).values()), default=1)
    for columns in _columns(free, numbers.constants_in(flat), min(widest, _MOST_REPEATS)):
        length = len(columns[0])
        values = {v: _cycled(array, length) for v, array in (constants | fixed).items()}
        pairs = zip(free, columns, strict=True)
        points = {leaf.value: numbers.within(leaf, column) for leaf, column in pairs}
        run = Replay(flat, [(values | points)[leaf.value] for leaf in flat.leaves], values)
        for index in _suspects(run, list(points.values())):
            with suppress(Undefined):
                inputs = [_filled(leaf, points.get(leaf.value), index) for leaf in rewrite.leaves]
                if difference := replay(rewrite, inputs):
                    return difference
    return None


def _flattened(rewrite: Rewrite) -> Rewrite | None:
    """Keeps the ops that the elements pass through, if each only maps them or moves them."""
    ops = set(rewrite.ops)

    def sources(value: SSAValue) -> Sequence[SSAValue]:
        op = value.owner
        if not isinstance(op, Operation) or op not in ops:
            return ()
        return op.operands[:1] if isinstance(op, NnOp) and rearranges(op) else op.operands

    values = set(reachable((*rewrite.before.results, *rewrite.after.results), sources))
    before, after = (
        Side(tuple(op for op in side.ops if not values.isdisjoint(op.results)), side.results)
        for side in (rewrite.before, rewrite.after)
    )
    steps = [op for op in (*before.ops, *after.ops) if op.operands or op.regions]
    computing = [op for op in steps if not (isinstance(op, NnOp) and rearranges(op))]
    leaves = tuple(leaf for leaf in rewrite.leaves if leaf.value in values)
    is_mapped = computing and all(getattr(op, "elementwise", False) for op in computing)
    if not is_mapped or all(leaf.data is not None for leaf in leaves):
        return None
    return replace(rewrite, leaves=leaves, before=before, after=after, is_flat=True)


def _columns(
    leaves: Sequence[Leaf], constants: Sequence[float], repeats: int
) -> Iterator[list[Array]]:
    """Yields a column for each leaf, at a time. Each edge value meets `repeats` of a constant's."""
    edges = [numbers.edges(leaf.dtype, constants) for leaf in leaves]
    if math.prod(map(len, edges)) <= _MOST_CROSSED:
        crossed = [grid.ravel() for grid in np.meshgrid(*edges)]
    else:
        random = np.random.default_rng(0)
        crossed = [random.choice(each, _MOST_CROSSED) for each in edges]
    yield [np.repeat(column, repeats) for column in crossed]
    length = max(len(numbers.patterns(leaf.dtype)) for leaf in leaves)
    yield [np.resize(numbers.patterns(leaf.dtype), length) for leaf in leaves]
    if len(leaves) > 1:
        shuffled = (_shuffled(leaf.dtype, length) for leaf in leaves)
        yield [np.roll(column, number) for number, column in enumerate(shuffled)]


@cache
def _shuffled(dtype: DType, length: int) -> Array:
    return np.random.default_rng(dtype.onnx).permutation(np.resize(numbers.patterns(dtype), length))


def _cycled(array: Array, length: int) -> Array:
    if array.size == 1:
        return array.reshape(())
    return np.tile(array.reshape(-1)[:length], -(-length // max(array.size, 1)))[:length]


def _suspects(run: Replay, columns: Sequence[Array]) -> Sequence[int]:
    """Returns some of the points at which the sides differ, those nearest to 1 first."""
    with np.errstate(all="ignore"):
        try:
            marks = [run.differs(index) for index in range(len(run.rewrite.before.results))]
        except Exception:  # an op refuses one of the points, so only the samples can tell
            return ()
        found = np.flatnonzero(np.any([np.broadcast_to(m, len(columns[0])) for m in marks], axis=0))
        oddness = sum(np.abs(np.log(np.abs(c[found].astype(float)) + 1e-9)) for c in columns)
    step = max(len(found) // _MOST_REPLAYED, 1)
    return list(found[np.argsort(oddness, kind="stable")][::step])


def _filled(leaf: Leaf, column: Array | None, index: int) -> Array:
    if leaf.data is not None:
        return leaf.data
    return np.full(leaf.shape, 1 if column is None else column[index], leaf.dtype.numpy)
