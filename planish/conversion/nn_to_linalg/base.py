"""The base of the rules that replace one nn op by upstream ops."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from planish.conversion.lowering.layouts import planned_for
from planish.conversion.lowering.lowering import BaseLowering
from planish.conversion.nn_to_linalg import sizes, values
from planish.dialects.dims import Dim, Shape
from planish.dialects.inference import facts, set_facts
from planish.dialects.op import NnOp
from planish.transforms.rewrite.edit import is_new
from planish.transforms.rewrite.rule import Outcome


class LinalgLowering(BaseLowering):
    def match(self, op: NnOp) -> Outcome:
        with sizes.before(op), planned_for(op):
            if (lowered := self.lower(op)) is None:
                return None
            results = [lowered] if isinstance(lowered, SSAValue) else lowered
            return [_standing_for(*pair) for pair in zip(op.results, results, strict=False)]


def _standing_for(old: SSAValue, new: SSAValue) -> SSAValue:
    new = values.with_shape(new, facts(old).dims)
    if is_new(new) and facts(new).weights is None:
        set_facts(new, facts(old))
    return new


def result_shape(result: SSAValue, worked_out: Sequence[Dim]) -> Shape:
    """Returns the inferred dimensions, which are simpler, and `worked_out` for unreadable ones."""
    pairs = zip(facts(result).dims, worked_out, strict=True)
    return tuple(inferred if sizes.is_known(inferred) else other for inferred, other in pairs)


def unknown_length(*lists: SSAValue | None) -> str | None:
    is_known = all(value is None or facts(value).static_shape is not None for value in lists)
    return None if is_known else "the length of a list of sizes is not known"
