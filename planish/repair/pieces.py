"""Pieces of a model, each with the inputs that it gets inside the whole."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue

from planish.checking.compare.on_runtime import FailedStep, Fault, OnRuntime
from planish.checking.compare.selections import selects
from planish.checking.inputs.data import input_sets
from planish.checking.tolerance import Tolerance
from planish.dialects import nn
from planish.dialects.op import NnOp
from planish.execution.engines import ModelRunner
from planish.execution.errors import Failed, Unsupported
from planish.execution.loaded_model import LoadedModel
from planish.execution.subgraph import extract_subgraph, outside_values, reads
from planish.execution.values import Feeds
from planish.support.errors import PlanishError
from planish.support.traversal import reachable


@dataclass(frozen=True)
class Bench:
    """Tries pieces on the runtime, each against its own meaning."""

    engine: type[ModelRunner]
    references: Sequence[type[ModelRunner]]
    tolerance: Tolerance

    def meaning(self, model: LoadedModel, feeds: Feeds) -> Feeds | None:
        for engine in self.references:
            with suppress(Failed, Unsupported):
                return engine(model).run(feeds)
        return None

    def fault(self, piece: Piece, last: FailedStep = FailedStep.VALUES) -> Fault | None:
        """Goes no further than the `last` step, nor past the loading where inputs are missing."""
        has_ties = any(_may_break_ties_freely(op) for op in piece.ops if selects(op))
        tried = OnRuntime(piece.model, self.engine, self.tolerance, allows_ties=has_ties)
        with suppress(Unsupported):  # the piece cannot be written
            if fault := tried.load():
                return fault
            if last is FailedStep.LOAD or (feeds := piece.feeds) is None:
                return None
            if (expected := self.meaning(piece.model, feeds)) is not None:
                return tried.run(feeds, expected)
        return None


@dataclass(frozen=True)
class Piece:
    """A model, or some ops of one as a model of their own."""

    model: LoadedModel
    bench: Bench
    find_feeds: Callable[[], Feeds | None]

    @cached_property
    def feeds(self) -> Feeds | None:
        return self.find_feeds()

    @cached_property
    def ops(self) -> list[Operation]:
        """The ops that compute, in their order."""
        return computing_ops(self.model.function.body.block)

    def with_module(self, module: ModuleOp) -> Piece:
        return replace(self, model=LoadedModel(module), find_feeds=lambda: self.feeds)

    def cut(self, ops: Iterable[Operation], results: Sequence[SSAValue] | None = None) -> Piece:
        """By default, the piece gives each value that anything outside it reads."""
        ordered = _with_constants(ops)
        if results is None:
            own = set(ordered)
            results = [r for op in ordered for r in op.results if _is_read_outside(r, own)]
            results = results or ordered[-1].results[:1]
        model, outside = LoadedModel(extract_subgraph(ordered, results)), outside_values(ordered)

        def find_feeds() -> Feeds | None:
            if (known := self._values(outside)) is None:
                return None
            pairs = zip(model.inputs, outside, strict=True)
            feeds = {port.name: known[value] for port, value in pairs if value in known}
            with suppress(PlanishError):  # what a loop passes to its body is generated
                return feeds if len(feeds) == len(outside) else input_sets(feeds, model)[0]
            return None

        return Piece(model, self.bench, find_feeds)

    def _values(self, wanted: Sequence[SSAValue]) -> dict[SSAValue, object] | None:
        """Returns those of the `wanted` values that the main graph has, as a reference computes."""
        if (feeds := self.feeds) is None:
            return None
        known: dict[SSAValue, object] = {}
        for port in self.model.inputs:
            if port.name in feeds:
                known[port.value] = feeds[port.name]
            elif (default := port.default) is not None:
                known[port.value] = default.array()
        block = self.model.function.body.block
        computed = [v for v in wanted if isinstance(v.owner, Operation) and v.owner.parent is block]
        if computed:
            ops = _with_constants(ancestors(v.owner for v in computed))
            model = LoadedModel(extract_subgraph(ops, computed))
            given = zip(model.inputs, outside_values(ops), strict=True)
            results = self.bench.meaning(model, {port.name: known[v] for port, v in given})
            if results is None:
                return None
            known.update(zip(computed, (results[p.name] for p in model.outputs), strict=True))
        return known


def computing_ops(block: Block) -> list[Operation]:
    return list(filter(_computes, block.ops))


def ancestors(starts: Iterable[object]) -> list[Operation]:
    """Returns the ops among `starts`, and all that those are computed from, nearest first."""

    def sources(op: Operation) -> list[Operation]:
        return [value.owner for value in reads(op) if isinstance(value.owner, Operation)]

    return list(reachable((op for op in starts if isinstance(op, Operation)), sources))


def _may_break_ties_freely(op: Operation) -> bool:
    """Runtimes order equal scores differently, and a subgraph computes what it compares."""
    return bool(op.regions) or isinstance(op, nn.TopK | nn.NonMaxSuppression | nn.Opaque)


def _computes(op: Operation) -> bool:
    return isinstance(op, NnOp) and not isinstance(op, nn.Constant | nn.Yield)


def _with_constants(ops: Iterable[Operation]) -> list[Operation]:
    """Orders ops of one block, after the constants that they read. A runtime treats those apart."""
    chosen = set(filter(_computes, ops))
    block = next(iter(chosen)).parent
    assert block is not None
    ordered = [op for op in block.ops if op in chosen]
    owners = (value.owner for value in outside_values(ordered))
    return [*(op for op in owners if isinstance(op, nn.Constant)), *ordered]


def _is_read_outside(value: SSAValue, ops: set[Operation]) -> bool:
    def is_inside(user: Operation | None) -> bool:
        return user is not None and (user in ops or is_inside(user.parent_op()))

    is_constant = isinstance(value.owner, nn.Constant)
    return not is_constant and not all(is_inside(use.operation) for use in value.uses)
