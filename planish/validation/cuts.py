"""Cuts a rewrite out of its model: first as tightly as can be, then with more of what is upstream.

What holds for any values of the leaves holds in the model. The converse does not: a rule may rest
on a value's range, its contents or its origin. So only the widest cut can show a rule wrong.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Set
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import islice

from xdsl.ir import BlockArgument, Operation, SSAValue

from planish.analysis.ranges import range_analysis, range_of_data
from planish.dialects import dims, nn
from planish.dialects.inference import facts, walk
from planish.dialects.interfaces import UNBOUNDED, Interval
from planish.dialects.op import NnOp
from planish.execution.subgraph import outside_values, reads
from planish.support.traversal import reachable
from planish.transforms.rewrite.edit import Edit
from planish.validation.rewrites.rewrite import Side

_MOST_MATCHED = 200
"""How far up a match is looked for. A wider cut finds what lies beyond."""
_MOST_OPS = 2000
_LARGEST_DIGESTED = 1 << 20
_TRIPS = Interval(0, math.inf)


@dataclass(eq=False)
class RewriteCut:
    edit: Edit
    inside: Set[Operation]
    """The model's ops that are run. Any other value that is read is a leaf."""
    is_tight: bool = False

    @cached_property
    def after(self) -> Side:
        results = tuple(self.edit.replacements.values())
        return Side(in_order(results, {*self.inside, *self.edit.new_ops}), results)

    @cached_property
    def before(self) -> Side:
        """It also has the model's ops that only the other side reads, since those must run too."""
        results = tuple(self.edit.replacements)
        kept = (op.results[0] for op in self.after.ops if op in self.inside)
        return Side(in_order((*results, *kept), self.inside), results)

    @cached_property
    def ops(self) -> list[Operation]:
        return list(dict.fromkeys((*self.before.ops, *self.after.ops)))

    @cached_property
    def leaves(self) -> list[SSAValue]:
        ops, results = set(self.ops), (*self.before.results, *self.after.results)
        forwarded = (value for value in results if value.owner not in ops)
        return list(dict.fromkeys((*outside_values(self.ops), *forwarded)))

    @cached_property
    def bounds(self) -> tuple[Interval, ...]:
        """The range of each leaf. The tightest cut assumes none, which spares the analysis."""
        ranges = range_analysis()
        found = (UNBOUNDED if self.is_tight else ranges.of(value) for value in self.leaves)
        pairs = zip(self.leaves, found, strict=True)
        return tuple(_TRIPS if _counts_trips(value) else each for value, each in pairs)

    @cached_property
    def key(self) -> Hashable | None:
        """Like rewrites have one key. None for those that are too large to compare."""
        numbers = {value: number for number, value in enumerate(self.leaves)}
        parts: list[Hashable] = []
        for op in self.ops:
            weights = facts(op.results[0]).weights
            if op.regions or (weights is not None and weights.nbytes > _LARGEST_DIGESTED):
                return None
            fields: Hashable = tuple(op.attributes.items())
            if weights is not None:
                fields = blake2b(b"".join(weights.chunks())).digest()
            operands = tuple(numbers[value] for value in op.operands)
            parts.append((type(op), fields, operands, tuple(op.result_types)))
            numbers |= {value: len(numbers) + value.index for value in op.results}
        known = repr([(t.dtype.name, t.shape, t.contents) for t in map(facts, self.leaves)])
        unknowns: dict[str, str] = {}
        known = re.sub(r"\?\d+", lambda m: unknowns.setdefault(m[0], f"?{len(unknowns)}"), known)
        results = tuple(numbers[value] for value in (*self.before.results, *self.after.results))
        return known, tuple(parts), len(self.before.ops), results

    def widened(self, steps: int) -> RewriteCut | None:
        """Takes in the ops up to `steps` further upstream. None if no leaf has more to tell."""
        cut = self
        for _ in range(steps):
            if not (more := cut._telling_ops()):
                break
            inside = {*cut.inside, *more}
            cut = RewriteCut(self.edit, inside | _constants_of(more))
        return None if cut is self else cut

    @property
    def is_too_wide(self) -> bool:
        return len(self.ops) > _MOST_OPS

    def _telling_ops(self) -> list[Operation]:
        owners = [op for op in dict.fromkeys(v.owner for v in self.leaves) if _can_run(op)]
        ops = [op for op in owners if isinstance(op, Operation)]
        readers = Counter(value for op in (*self.ops, *ops) for value in set(reads(op)))
        # Two products of one operand may be equal, which the rule may have seen.
        return [
            op
            for op in ops
            if not _gives_anything(op) or all(readers[v] > 1 for v in _variables(op))
        ]


def tightest_cut(edit: Edit) -> RewriteCut:
    """Cuts at the values that the new ops read. Weights that both sides read are leaves too."""
    new_ops = set(edit.new_ops)
    forwarded = (value for value in edit.replacements.values() if value.owner not in new_ops)
    kept = {*outside_values(edit.new_ops), *forwarded}
    replaced = [op for op in (v.owner for v in edit.replacements) if isinstance(op, Operation)]

    def sources(op: Operation) -> list[Operation]:
        values = (v for v in reads(op) if v not in kept and not is_made_of_sizes(v))
        return [v.owner for v in values if isinstance(v.owner, NnOp)]

    inside = set(replaced)
    if ends := {value for value in kept if facts(value).weights is None}:
        near = set(islice(reachable(replaced, sources), _MOST_MATCHED + len(replaced)))
        for op in in_order(edit.replacements, near):
            if any(v in ends or (v.owner in inside and v not in kept) for v in reads(op)):
                inside.add(op)
    weights = {v.owner for v in kept if (w := facts(v).weights) is not None and not w.is_small}
    constants = _constants_of([*inside, *new_ops], kept) - new_ops
    is_folded = all(facts(value).weights is not None for value in edit.replacements.values())
    return RewriteCut(
        edit, inside | (constants if is_folded else constants - weights), is_tight=True
    )


def _counts_trips(value: SSAValue) -> bool:
    is_first = isinstance(value, BlockArgument) and value.index == 0
    return is_first and isinstance(value.owner.parent_op(), nn.Loop)


def is_made_of_sizes(value: SSAValue) -> bool:
    contents = facts(value).contents
    return contents is not None and not any(map(dims.is_data, contents))


def _constants_of(ops: Iterable[Operation], more: Iterable[SSAValue] = ()) -> set[Operation]:
    values = (*more, *(value for op in ops for value in reads(op)))
    owners = (value.owner for value in values if facts(value).weights is not None)
    return {op for op in owners if isinstance(op, Operation)}


def _variables(op: Operation) -> list[SSAValue]:
    return [value for value in op.operands if facts(value).weights is None]


def is_foreign(op: Operation) -> bool:
    """Whether the op has no semantics here."""
    is_constant = bool(op.results) and facts(op.results[0]).weights is not None
    return isinstance(op, nn.Opaque) or not (isinstance(op, NnOp) or is_constant)


def _can_run(op: object) -> bool:
    return isinstance(op, Operation) and not any(map(is_foreign, (op, *walk(op))))


def _gives_anything(op: Operation) -> bool:
    """Whether it is a layer that sums products of either sign, so that no result is ruled out."""
    is_layer = isinstance(op, nn.MatMul | nn.Gemm | nn.Convolution)
    if not is_layer or not facts(op.results[0]).dtype.is_float:
        return False
    ranges, weights = range_analysis(), facts(op.operands[1]).weights
    if ranges.of(op.operands[0]).magnitude < math.inf == ranges.of(op.results[0]).magnitude:
        return False  # its results are bounded, though the analysis cannot say how
    if weights is None:
        found = ranges.of(op.operands[1])
    else:
        found = range_of_data(weights.array().reshape(-1)[:4096])
    return found.low < 0 < found.high


def in_order(values: Iterable[SSAValue], among: Set[Operation]) -> tuple[Operation, ...]:
    """Returns the ops of `among` that compute `values`, each after those that it reads."""

    def owners(values: Iterable[SSAValue]) -> Iterator[Operation]:
        return (v.owner for v in values if isinstance(v.owner, Operation) and v.owner in among)

    order: dict[Operation, None] = {}
    stack: list[tuple[Operation | None, Iterator[Operation]]] = [(None, owners(values))]
    while stack:
        op, sources = stack[-1]
        if (source := next((s for s in sources if s not in order), None)) is not None:
            stack.append((source, owners(reads(source))))
            continue
        stack.pop()
        if op is not None:
            order[op] = None
    return tuple(order)
