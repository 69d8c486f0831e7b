"""Lowers control flow to `scf`. The ops inside the regions are lowered afterwards, in place."""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.ir import Region, SSAValue

from planish.analysis.origins import source_of
from planish.conversion.lowering.tensors import plain_type
from planish.conversion.nn_to_linalg import sizes, values
from planish.conversion.nn_to_linalg.base import LinalgLowering
from planish.conversion.nn_to_linalg.loops import conditional, copy, counted, in_own_buffer
from planish.conversion.nn_to_linalg.scalars import INDEX, Scalar, filling, number
from planish.dialects import nn
from planish.dialects.dtypes import BOOL, I64
from planish.dialects.inference import facts, set_facts, walk
from planish.dialects.op import NnOp, add_detached
from planish.dialects.ops.control import terminator


class LowerIf(LinalgLowering):
    roots = (nn.If,)

    def lower(self, op: nn.If) -> list[SSAValue]:
        pairs = zip(*(terminator(region).values for region in op.regions), strict=True)
        tensors = [nn.either(facts(a), facts(b)) for a, b in pairs]
        branches = []
        for region in op.regions:
            last = terminator(region)
            yielded = zip(last.values, tensors, strict=True)
            block = region.detach_block(0)
            block.erase_op(last)
            with filling(block):
                add_detached(scf.YieldOp(*(values.with_shape(x, t.dims) for x, t in yielded)))
            branches.append(Region(block))
        types = [plain_type(tensor.dtype, tensor.dims) for tensor in tensors]
        condition = values.only_element(op.condition).value
        add_detached(new := scf.IfOp(condition, types, branches[0], branches[1]))
        for result, tensor in zip(new.results, tensors, strict=True):
            set_facts(result, tensor)
        return list(new.results)


class LowerLoop(LinalgLowering):
    """Lowers to `scf.while`, or if counted and static to `scf.for`, which loses sizes in IREE."""

    roots = (nn.Loop,)

    @classmethod
    def why_unsupported(cls, op: nn.Loop) -> str | None:
        if any(getattr(inner, "seed", None) is not None for inner in walk(op)):
            return "a seeded op in it would draw the same numbers on each trip"
        if any(facts(value).shape is None for value in (*op.arguments, *op.yielded)):
            return "a rank is not known"
        return "it stacks values" if len(op.results) > len(op.initial) else None

    def lower(self, op: nn.Loop) -> Sequence[SSAValue]:
        tensors = [facts(argument) for argument in op.arguments[2:]]
        initial = [values.with_shape(x, t.dims) for x, t in zip(op.initial, tensors, strict=True)]
        limit = None if op.trip_count is None else values.only_element(op.trip_count).to(INDEX)
        starts = values.only_element(op.condition) if op.condition else number(1, BOOL)
        is_counted = limit is not None and op.is_counted

        def trip(
            counter: Scalar, carried: Sequence[SSAValue]
        ) -> tuple[list[SSAValue], Scalar | None]:
            condition, *following = _moved_body(op, counter, carried)
            place = [sizes.index(0)] * facts(condition).rank
            goes_on = None if is_counted else values.extract(condition, place)
            return _written_back(following, carried), goes_on

        if limit is not None and is_counted and all(t.static_shape is not None for t in tensors):
            results = counted(initial, trip, limit)
        else:
            results = conditional(initial, trip, None if is_counted else starts, limit)
        for result, old in zip(results, op.results, strict=True):
            set_facts(result, facts(old))
        return results


def _moved_body(op: nn.Loop, counter: Scalar, carried: Sequence[SSAValue]) -> Sequence[SSAValue]:
    """Builds the region's own ops, and gives what it yields."""
    block, last = op.regions[0].block, terminator(op.regions[0])
    for argument, scalar in zip(block.args, (counter.to(I64), number(1, BOOL)), strict=False):
        argument.replace_all_uses_with(values.from_elements([scalar], (1,) * facts(argument).rank))
    for argument, new in zip(block.args[2:], carried, strict=True):
        set_facts(new, facts(argument))
        argument.replace_all_uses_with(new)
    yielded = list(last.values)
    block.erase_op(last)
    for inner in list(block.ops):
        inner.detach()
        add_detached(inner)
    return yielded


def _written_back(following: Sequence[SSAValue], carried: Sequence[SSAValue]) -> list[SSAValue]:
    """Returns each value in the buffer of its argument, as bufferization asks by default.

    One that changes its shape cannot be.
    """
    copies, resized = {}, {}
    for new, old in zip(following, carried, strict=True):
        source = source_of(new, through=nn.Scattering | nn.Identity)
        if source is old:
            continue
        if facts(new).dims != facts(old).dims:
            resized[old] = in_own_buffer(new)
        else:  # a view of an argument must be read before any is overwritten
            may_alias = not isinstance(owner := source.owner, NnOp) or owner.moves_data
            copies[old] = copy(new, values.empty_like(new)) if may_alias else new
    return [
        copy(copies[old], old)
        if old in copies
        else values.with_shape(resized.get(old, new), facts(old).dims)
        for new, old in zip(following, carried, strict=True)
    ]


RULES = (LowerIf, LowerLoop)
