"""The multiply-adds of one run of a graph, from what each op declares."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from xdsl.ir import Block, Operation

from planish.dialects import dims, nn
from planish.dialects.dims import Dim
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import UnknownRank

_USUAL_SIZES = (128, 32, 8, 1)
"""Sizes to try in turn: a model with a short table of positions cannot take the first."""


@dataclass(frozen=True)
class Cost:
    op: Operation
    multiply_adds: Dim | None
    """The count, or None if the op does not say, or a size or a number of trips is not known."""


def costs(block: Block) -> Iterator[Cost]:
    """Yields the cost of each op. A loop counts each trip, and an If its costlier branch."""
    for op in block.ops:
        if isinstance(op, nn.If):
            then, otherwise = (list(costs(region.block)) for region in op.regions)
            if (holds := facts(op.condition).item) is None:
                holds = _weight(then) >= _weight(otherwise)
            yield from then if holds else otherwise
        elif isinstance(op, nn.Loop | nn.Scan):
            for each in costs(op.regions[0].block):
                yield replace(each, multiply_adds=_known_product(op.trips, each.multiply_adds))
        elif isinstance(op, NnOp):
            own = None
            with suppress(UnknownRank):
                own = _known_product(op.multiply_adds())
            if own != 0:
                yield Cost(op, own)
        elif op.results:
            yield Cost(op, None)


def total(each: Iterable[Cost]) -> Dim:
    return dims.total(cost.multiply_adds or 0 for cost in each)


def estimate(count: Dim) -> int:
    """A number by which to rank symbolic counts: with a batch of 1, and other sizes of 128."""
    for usual in _USUAL_SIZES:
        sizes = {s: 1 if "batch" in dims.label(s).lower() else usual for s in dims.symbols(count)}
        with suppress(ZeroDivisionError, InvalidOp):
            return found if isinstance(found := dims.substitute(count, sizes), int) else 0
    return 0


def _weight(branch: list[Cost]) -> tuple[int, int]:
    return estimate(total(branch)), len(branch)


def _known_product(*factors: Dim | None) -> Dim | None:
    known = [factor for factor in factors if factor is not None]
    product = dims.product(known)
    return None if len(known) < len(factors) or dims.is_anonymous(product) else product
