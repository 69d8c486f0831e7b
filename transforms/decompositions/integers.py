"""Computes in 32-bit integers, between casts. `bridges` then joins the casts."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import ReturnOp
from xdsl.ir import OpResult, SSAValue

from planish.analysis.ranges import Interval, bounds, is_within
from planish.dialects import names, nn
from planish.dialects.dtypes import I32, I64
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.transforms.decompositions import workarounds
from planish.transforms.decompositions.base import Workaround
from planish.transforms.decompositions.wrapping import why_wraps, wrapping_values
from planish.transforms.legalize.illegal_ops import DoesNotFit, Misfit, listing
from planish.transforms.rewrite.rule import BEHAVIOUR, EXACT, Declined, Outcome, Replace
from planish.transforms.rewrite.target import Target
from planish.transforms.toolkit.build import Value, cast, tensor
from planish.transforms.toolkit.constants import is_constant


def narrowable_operands(op: NnOp) -> list[int]:
    """The places of the int64 operands, but for shapes and the like, which ONNX types itself."""
    takes_any_index = isinstance(op, nn.Gather | nn.GatherElements | nn.ScatterElements | nn.OneHot)
    return [
        index
        for index, value in enumerate(op.inputs)
        if value and facts(value).dtype is I64
        if op.slot(index).tied
        or isinstance(op, nn.Cast | nn.Power)
        or (takes_any_index and not is_constant(value))
    ]


def _fits(value: SSAValue) -> bool:
    return is_within(bounds(value), I32.extremes)


class ComputeInNarrowIntegers(Workaround):
    """op(x) -> cast(op(cast(x))), in int32, once no value is found to wrap around"""

    numerics, roots, lifts = EXACT, (NnOp,), ("int64",)

    def decompose(self, op: NnOp) -> Outcome:
        if op.regions or op.is_random or isinstance(op, nn.Opaque):
            return None
        places = narrowable_operands(op)
        data = [
            v for i, v in enumerate(op.inputs) if v and i in places and op.slot(i).name != "index"
        ]
        if any(is_constant(value) and not _fits(value) for value in data):
            return Declined("a constant does not fit 32 bits")
        inputs = [cast(v, I32) if v and i in places else v for i, v in enumerate(op.inputs)]
        if isinstance(op, nn.Cast):
            if {facts(op.x).dtype, op.to} == {I32, I64}:
                return None
            new: NnOp = op.with_inputs(*inputs, to=I32 if op.to is I64 else op.to)
        elif places:
            new = op.with_inputs(*inputs)
        else:
            return None
        pairs = zip(op.results, new.results, strict=True)
        values: dict[SSAValue, Value] = {old: cast(v, tensor(old).dtype) for old, v in pairs}
        return Replace(values)


class AssumeIntegersFit(ComputeInNarrowIntegers):
    """op(x) -> cast(op(cast(x))), in int32, also where a value may wrap around"""

    numerics = BEHAVIOUR
    penalty = -0.001  # so that it gets the credit, once it is enabled


NARROWING_RULES = (ComputeInNarrowIntegers.name, workarounds.HideSizeBehindCasts.name)


def require_no_wrapping(module: ModuleOp, target: Target, *, may_stay: bool) -> str | None:
    """Refuses a model whose int64 values may not fit the target's int32.

    With `may_stay` it gives a warning instead: the integers can then stay wide, for the CPU.
    """
    values = _wrapping_on(module, target)
    first = [v for v in values if not any(operand in values for operand in v.op.operands)]
    if not first:
        return None
    heading = f"{target.title} needs int32 for these ops, where they may wrap around"
    ops = [(v.op, why_wraps(values[v])) for v in first if isinstance(v.op, NnOp)]
    misfits = [Misfit(target.label(op), names.display_name(op), why) for op, why in ops]
    hint = f"if the values do fit on your inputs, allow that with --enable {AssumeIntegersFit.name}"
    if may_stay and not any(map(_is_narrowed_output, values)):
        return listing(f"{heading}, so int64 stays", misfits, hint)
    raise DoesNotFit.of(heading, misfits, hint, names.place(first[0].op))


def _wrapping_on(module: ModuleOp, target: Target) -> dict[OpResult, Interval]:
    """A target that has int64 may still need the sizes beside data narrowed."""
    if not target.holds(I64):
        return wrapping_values(module) if target.holds(I32) else {}
    ops = (op for op in walk(module) if isinstance(op, workarounds.HideSizeBehindCasts.roots))
    factors = ((op, workarounds.size_factors(op)) for op in ops if isinstance(op, NnOp))
    sizes = {v for op, each in factors for v in each if target.why_unsupported(op)}
    return {v: found for v, found in wrapping_values(module).items() if v in sizes} if sizes else {}


def _is_narrowed_output(value: SSAValue) -> bool:
    users = (use.operation for use in value.uses)
    narrowed = (user.result for user in users if isinstance(user, nn.Cast) and user.to is I32)
    return any(isinstance(use.operation, ReturnOp) for each in narrowed for use in each.uses)
