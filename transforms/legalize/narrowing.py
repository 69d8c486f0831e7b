"""Refuses to narrow int64 arithmetic that may wrap around in int32."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import ReturnOp
from xdsl.ir import OpResult, SSAValue

from planish.analysis.int32_overflow import why_wraps, wrapping_values
from planish.dialects import names, nn
from planish.dialects.dtypes import I32, I64
from planish.dialects.inference import walk
from planish.dialects.interfaces import Interval
from planish.dialects.op import NnOp
from planish.support.option_names import option
from planish.transforms.decompositions.integers import AssumeIntegersFit
from planish.transforms.decompositions.open_sizes import HideSizeBehindCasts, size_factors
from planish.transforms.legalize.illegal_ops import IllegalOp, LegalizationError, listing
from planish.transforms.rewrite.target import Target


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
    lines = [IllegalOp(target.label(op), names.display_name(op), why) for op, why in ops]
    enable = option("enable", AssumeIntegersFit.name)
    hint = f"if the values do fit on your inputs, allow that with {enable}"
    if may_stay and not any(map(_is_narrowed_output, values)):
        return listing(f"{heading}, so int64 stays", lines, hint)
    raise LegalizationError.of(heading, lines, hint, names.place(first[0].op))


def _wrapping_on(module: ModuleOp, target: Target) -> dict[OpResult, Interval]:
    """Returns the values that may wrap. A target with int64 may still need some sizes narrowed."""
    if not target.holds(I64):
        return wrapping_values(module) if target.holds(I32) else {}
    ops = (op for op in walk(module) if isinstance(op, HideSizeBehindCasts.roots))
    factors = ((op, size_factors(op)) for op in ops if isinstance(op, NnOp))
    sizes = {v for op, each in factors for v in each if target.check(op)}
    return {v: found for v, found in wrapping_values(module).items() if v in sizes} if sizes else {}


def _is_narrowed_output(value: SSAValue) -> bool:
    users = (use.operation for use in value.uses)
    narrowed = (user.result for user in users if isinstance(user, nn.Cast) and user.to is I32)
    return any(isinstance(use.operation, ReturnOp) for each in narrowed for use in each.uses)
