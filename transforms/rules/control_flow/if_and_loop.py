"""Simplifies If and Loop. The other passes reach the ops inside their regions."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from xdsl.ir import Block, Operation, SSAValue

from planish.dialects import nn
from planish.dialects.attributes import OptionalType
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.dialects.weights import Derived, Weights
from planish.support.traversal import reachable
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome, Replace, Rule
from planish.transforms.rules.control_flow.unrolling import UnrollLoop, UnrollScan, inlined_trip
from planish.transforms.toolkit.regions import narrowed, taken_branch


def _used(values: Iterable[SSAValue]) -> list[int]:
    return [index for index, value in enumerate(values) if value.first_use]


class InlineDecidedIf(Rule):
    """if(true) {a} {b} -> a"""

    numerics = EXACT
    roots = (nn.If,)
    respects_target = False  # its ops are in the model already

    def match(self, op: nn.If) -> Outcome:
        return taken_branch(op)


class ForwardCommonBranchValue(Rule):
    """if(c) {x} {x} -> x"""

    numerics = EXACT
    roots = (nn.If,)

    def match(self, op: nn.If) -> Outcome:
        then, otherwise = (nn.terminator(region).values for region in op.regions)
        common: dict[SSAValue, SSAValue | Operation] = {}
        for index in _used(op.results):
            weights = facts(then[index]).weights
            if then[index] is otherwise[index]:
                common[op.results[index]] = then[index]
            elif weights is not None and weights == facts(otherwise[index]).weights:
                common[op.results[index]] = nn.constant(weights)
        return Replace(common) if common else None


class DropUnusedBranchValues(Rule):
    """Neither branch needs to compute a result that has no user."""

    numerics = EXACT
    roots = (nn.If,)

    def match(self, op: nn.If) -> Outcome:
        used = _used(op.results)
        if len(used) in (0, len(op.results)):
            return None
        regions = [narrowed(region, used) for region in op.regions]
        new = nn.If(op.condition, results=len(used), regions=regions)
        return Replace({op.results[i]: result for i, result in zip(used, new.results, strict=True)})


class SwapNegatedBranches(Rule):
    """if(not c) {a} {b} -> if(c) {b} {a}"""

    numerics = EXACT
    roots = (nn.If,)

    def match(self, op: nn.If) -> Outcome:
        if not isinstance(negation := op.condition.owner, nn.LogicalNot):
            return None
        count = len(op.results)
        regions = [narrowed(region, range(count)) for region in reversed(op.regions)]
        return nn.If(negation.x, results=count, regions=regions)


class RemoveIdleLoop(Rule):
    """A loop that never runs gives its initial values, and empty stacks."""

    numerics = EXACT
    roots = (nn.Loop,)

    def match(self, op: nn.Loop) -> Outcome:
        if op.trips != 0 or not (used := _used(op.results)):
            return None
        values: dict[SSAValue, SSAValue | Operation] = {}
        initial = op.initial
        for result in (op.results[index] for index in used):
            tensor = facts(result)
            if result.index < len(initial):
                values[result] = initial[result.index]
                if _is_optional(result) != _is_optional(initial[result.index]):
                    return Declined("an optional value would stand for a plain one")
            elif tensor.static_shape is not None:
                values[result] = nn.constant(np.empty(tensor.static_shape, tensor.dtype.numpy))
            else:
                return Declined("runtimes differ on the shape of a stack of nothing")
        return Replace(values)


def _is_optional(value: SSAValue) -> bool:
    return isinstance(value.type, OptionalType)


class InlineSingleTrip(Rule):
    """A loop that runs once is its body."""

    numerics = EXACT
    roots = (nn.Loop,)

    def match(self, op: nn.Loop) -> Outcome:
        if op.trips != 1:
            return None
        carried, row = inlined_trip(op, 0, op.initial)
        return [*carried, *(nn.Unsqueeze(value, [0]) for value in row)]


def _needed_values(op: nn.Loop) -> set[SSAValue]:
    """Returns what the condition, the used results and foreign ops depend on, over all trips."""
    carried = dict[SSAValue, SSAValue](zip(op.arguments[2:], op.yielded[1:], strict=False))

    def sources(value: SSAValue) -> list[SSAValue]:
        if isinstance(owner := value.owner, Operation) and op.is_ancestor(owner):
            return [operand for user in (owner, *walk(owner)) for operand in user.operands]
        return [carried[value]] if value in carried else []

    used = [op.yielded[1 + index] for index in _used(op.results)]
    foreign = (v for inner in walk(op) if not isinstance(inner, NnOp) for v in inner.operands)
    return set(reachable([op.yielded[0], *used, *foreign], sources))


class DropIdleLoopValues(Rule):
    """A loop need not carry a value that it never changes, nor compute one that nobody reads."""

    numerics = EXACT
    roots = (nn.Loop,)

    def match(self, op: nn.Loop) -> Outcome:
        dropped: dict[SSAValue, SSAValue] = {}
        values: dict[SSAValue, SSAValue | Operation] = {}
        carried = zip(op.initial, op.arguments[2:], op.yielded[1:], op.results, strict=False)
        needed = _needed_values(op)
        for initial, argument, following, result in carried:
            if following is argument or not (argument in needed or result.first_use):
                dropped[argument] = values[result] = initial
        count = len(starts := op.initial)
        kept = [r for r in op.results if (r not in values if r.index < count else r.first_use)]
        if len(kept) in (0, len(op.results)):
            forwarded = {result: value for result, value in values.items() if result.first_use}
            return Replace(forwarded) if forwarded else None
        region = narrowed(op.regions[0], [0, *(1 + result.index for result in kept)], dropped)
        initial_values = (starts[result.index] for result in kept if result.index < count)
        new = nn.Loop(*op.inputs[:2], *initial_values, results=len(kept), regions=[region])
        return Replace(values | dict(zip(kept, new.results, strict=True)))


class ShareConstantAcrossRegions(Rule):
    """Equal constants that cannot see each other, as in two branches, become one further out."""

    numerics = EXACT
    roots = (nn.Constant,)

    @cached_property
    def _in_regions(self) -> dict[tuple[Block | None, Weights], nn.Constant]:
        return {}

    def match(self, op: nn.Constant) -> Outcome:
        outermost: Operation = op
        while isinstance(parent := outermost.parent_op(), NnOp):
            outermost = parent
        if (outermost is op and not self._in_regions) or isinstance(op.value, Derived):
            return None
        block = outermost.parent
        other = self._in_regions.get((block, op.value))
        if block and other and other.parent not in (None, op.parent):
            shared = nn.constant(op.value)
            return Replace({op.result: shared, other.result: shared}, before=block.first_op)
        if outermost is not op:
            self._in_regions[block, op.value] = op
        return None


class SimplifyControlFlow(Pass):
    """Inlines decided branches, unrolls loops, and drops the values that nobody needs."""

    name = "nn-simplify-control-flow"
    rules = (
        InlineDecidedIf,
        ForwardCommonBranchValue,
        DropUnusedBranchValues,
        SwapNegatedBranches,
        RemoveIdleLoop,
        InlineSingleTrip,
        DropIdleLoopValues,
        UnrollLoop,
        UnrollScan,
        ShareConstantAcrossRegions,
    )
