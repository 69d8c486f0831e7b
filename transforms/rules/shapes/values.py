"""Computes a shape value in one op, from values that are there anyway."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import groupby, takewhile
from typing import NamedTuple

import numpy as np
from xdsl.ir import Block, Operation, SSAValue

from planish.analysis.origins import operands_near
from planish.dialects import nn
from planish.dialects.dims import Dim, Expr
from planish.dialects.dtypes import I64
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, Outcome, Rule
from planish.transforms.toolkit.uses import freed_ops

_MOST_REMEMBERED = 4
"""How many values that hold one dimension are remembered. It bounds the search."""


class _Way(NamedTuple):
    """One op that would give a shape value, and the values that it would keep in use."""

    kept: list[SSAValue]
    build: Callable[[], NnOp]


class ShortenShapeValue(Rule):
    """A chain of ops that spells dimensions -> one shape_of, gather or concat"""

    numerics = EXACT
    roots = (NnOp,)

    @cached_property
    def _holders(self) -> dict[tuple[Block | None, Dim, bool], list[SSAValue]]:
        """The earlier vectors that hold a dimension, by whether they hold nothing else."""
        return {}

    def match(self, op: NnOp) -> Outcome:
        if len(op.results) != 1 or (tensor := facts(op.result)).contents is None:
            return None
        if tensor.dtype is not I64 or tensor.ints is not None:
            return None
        ranked = sorted(self._ways(op, tensor.contents), key=lambda way: -freed_ops(op, way.kept))
        for way in takewhile(lambda way: freed_ops(op, way.kept) > 1, ranked):
            if not self.target.check_new(shorter := way.build()):
                self._remember(op, shorter.result)
                return shorter
            shorter.operands = ()  # its uses would count against the next way
        self._remember(op, op.result)
        return None

    def _remember(self, op: NnOp, value: SSAValue) -> None:
        contents = facts(value).entries()
        for dim in dict.fromkeys(contents) if facts(value).rank == 1 else ():
            holders = self._holders.setdefault((op.parent, dim, len(contents) == 1), [])
            if isinstance(dim, Expr) and len(holders) < _MOST_REMEMBERED:
                holders.append(value)

    def _earlier(self, op: NnOp, dim: Dim, *, alone: bool) -> list[SSAValue]:
        holders = self._holders.get((op.parent, dim, alone), [])
        return [value for value in holders if value.owner.parent is not None]

    def _ways(self, op: NnOp, contents: tuple[Dim, ...]) -> Iterator[_Way]:
        first = next(dim for dim in contents if isinstance(dim, Expr))
        for holder in self._earlier(op, first, alone=False) + self._earlier(op, first, alone=True):
            held = facts(holder).entries()
            if set(contents) <= set(held):
                positions = np.array([held.index(dim) for dim in contents], np.int64)
                index = positions.reshape(facts(op.result).static_shape or ())
                yield _Way([holder], partial(nn.Gather, holder, index))
        if facts(op.result).rank == 1:
            yield from self._read_from_tensors(op, contents)
            yield from self._joined(op, contents)

    def _read_from_tensors(self, op: NnOp, contents: tuple[Dim, ...]) -> Iterator[_Way]:
        """Yields ways to read the sizes from an input of the block, or a tensor a few ops up."""
        takes_a_range = (self.target.opset or 15) >= 15  # before, that is a second node
        nearby = operands_near(op, levels=4, width=8)
        for value in dict.fromkeys((*(op.parent.args[:8] if op.parent else ()), *nearby)):
            shape = facts(value).shape or ()
            starts = range(len(shape) - len(contents) + 1)
            for start in starts if takes_a_range or len(starts) == 1 else ():
                if shape[start : (end := start + len(contents))] == contents:
                    last = end if end < len(shape) else None
                    yield _Way([value], partial(nn.ShapeOf, value, start=start, end=last))
                    break

    def _joined(self, op: NnOp, contents: tuple[Dim, ...]) -> Iterator[_Way]:
        parts: list[SSAValue | list[Dim]] = []
        for is_symbolic, run in groupby(contents, lambda dim: isinstance(dim, Expr)):
            if not is_symbolic:
                parts.append(list(run))
            elif all(found := [self._earlier(op, dim, alone=True) for dim in run]):
                parts += (holders[0] for holders in found)
            else:
                return
        if len(parts) > 1:
            yield _Way([p for p in parts if isinstance(p, SSAValue)], partial(_concat, parts))


def _concat(parts: list[SSAValue | list[Dim]]) -> NnOp:
    values = (part if isinstance(part, SSAValue) else nn.constant(part, I64) for part in parts)
    return nn.Concat(*values, axis=0)


class ShortenShapeValues(Pass):
    """Computes each shape value in one op, where that frees others."""

    name = "nn-shorten-shape-values"
    single_sweep = True
    rules = (ShortenShapeValue,)

    def considers(self, op: Operation) -> bool:
        return bool(op.operands and op.results) and facts(op.results[0]).contents is not None
