"""For a runtime that must know each rank, where an op gives one of two.

The ops that follow are copied for each case, up to where the ranks agree again. Often one case
cannot run at all: TorchScript writes `x.squeeze(-1)` as an If, though a layer then needs one rank.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

from xdsl.ir import Operation, Region, SSAValue

from planish.dialects import dims, inference, nn
from planish.dialects.errors import InvalidOp, PastLimit
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp, add_detached
from planish.transforms.decompositions.base import Workaround
from planish.transforms.decompositions.branches import branch_pairs
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome, Replace
from planish.transforms.toolkit.build import Value, length, tensor
from planish.transforms.toolkit.loops import region
from planish.transforms.toolkit.regions import inlined

_Case: TypeAlias = Callable[[], Sequence[SSAValue]]
"""Builds an op's results as they are in one case."""


def _ranks_differ(a: SSAValue, b: SSAValue) -> bool:
    return None not in (facts(a).shape, facts(b).shape) and facts(a).rank != facts(b).rank


def _have_one_rank(values: Sequence[SSAValue]) -> bool:
    return all(facts(value).shape is not None for value in values) and not _ranks_differ(*values)


def branch_ranks_differ(op: nn.If) -> bool:
    return any(_ranks_differ(a, b) for a, b in branch_pairs(op))


def _followers(op: NnOp) -> list[Operation]:
    """Returns the ops that depend on `op`, up to the last that takes a value of unknown rank."""
    reached, found, count = set[SSAValue](op.results), [], 0
    later = op.next_op
    while later is not None and later.next_op is not None:
        taken = [v for each in (later, *walk(later)) for v in each.operands if v in reached]
        if taken:
            found.append(later)
            reached.update(later.results)
            count = len(found) if any(facts(v).shape is None for v in taken) else count
        later = later.next_op
    return found[:count]


def _copy(ops: Sequence[Operation], values: dict[SSAValue, SSAValue]) -> None:
    """Builds the ops on other `values`. Raises `InvalidOp` at one that cannot run on those."""
    for op in ops:
        taken = (
            facts(values.get(op.condition, op.condition)).item if isinstance(op, nn.If) else None
        )
        if taken is not None:
            branch = op.regions[0 if taken else 1]
            _copy(list(branch.ops)[:-1], values)
            yielded = (values.get(value, value) for value in nn.terminator(branch).values)
            values.update(zip(op.results, yielded, strict=True))
            continue
        add_detached(new := op.clone(values))
        if isinstance(new, NnOp):
            inference.refresh(new)  # an op in a region may not be reached, and so may be invalid
            inference.infer(new)


def _by_cases(op: NnOp, condition: Callable[[], Value], cases: Sequence[_Case]) -> Outcome:
    followers = _followers(op)
    inside = {each for outer in followers for each in (outer, *walk(outer))}
    results = (result for each in (op, *followers) for result in each.results)
    wanted = [r for r in results if any(use.operation not in inside for use in r.uses)]

    def body(case: _Case) -> list[SSAValue]:
        values = dict[SSAValue, SSAValue](zip(op.results, case(), strict=True))
        _copy(followers, values)
        return [values[value] for value in wanted]

    bodies = [_attempted(partial(body, case)) for case in cases]
    valid = [each for each in bodies if each is not None]
    pairs = zip(*(nn.terminator(each).values for each in valid), strict=True)
    if len(valid) == 2 and all(map(_have_one_rank, pairs)):
        new = nn.If(condition(), results=len(wanted), regions=valid)
        return Replace(dict(zip(wanted, new.results, strict=True)), (op, *followers)[-1])
    for each in valid:
        each.drop_all_references()
    if len(valid) == 1:
        return cases[bodies.index(valid[0])]()
    return Declined("the rank of a later result differs from case to case", needs_fixed_size=True)


def _attempted(body: _Case) -> Region | None:
    """Builds a region, or returns None if its ops cannot run."""
    failed = []

    def guarded() -> Sequence[Value]:
        try:
            return body()
        except PastLimit:
            raise
        except InvalidOp as error:
            failed.append(error)
            return []

    built = region(guarded)
    if failed:
        built.drop_all_references()
    return None if failed else built


class FollowEachBranch(Workaround):
    """f(if(c) {a} {b}) -> if(c) {f(a)} {f(b)}, or f(a) alone where f cannot take the rank of b"""

    numerics = EXACT
    roots = (nn.If,)
    lifts = ("equal_branch_ranks",)
    rests_on_users = True

    def decompose(self, op: nn.If) -> Outcome:
        if not branch_ranks_differ(op):
            return None
        return _by_cases(op, lambda: op.condition, [partial(inlined, r) for r in op.regions])


class ListSqueezedAxes(Workaround):
    """squeeze(x) -> squeeze(x, axes), and where an open size may be 1, an if with both cases"""

    numerics = EXACT
    roots = (nn.Squeeze,)
    lifts = ("listed_axes",)
    rests_on_users = True

    def decompose(self, op: nn.Squeeze) -> Outcome:
        def without(*axes: int) -> Sequence[SSAValue]:
            return nn.Squeeze(op.x, sorted(axes)).results if axes else [op.x]

        if op.axes is not None:
            return None
        sizes = list(enumerate(tensor(op.x).dims))
        units = [axis for axis, size in sizes if size == 1]
        open_axes = [axis for axis, size in sizes if size != 1 and not dims.differ(size, 1)]
        if len(open_axes) > 1:
            return Declined("several open sizes may be 1", needs_fixed_size=True)
        if not open_axes:
            return without(*units)
        cases = [partial(without, *units, *open_axes), partial(without, *units)]
        return _by_cases(op, lambda: nn.Equal(length(op.x, open_axes[0]), 1), cases)
