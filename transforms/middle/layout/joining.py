"""Concats that meet other concats, slices or constants."""

from itertools import accumulate

from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import all_ints
from planish.transforms.middle.layout.slicing import part_of, parts_of
from planish.transforms.passes import MIDDLE, Pass
from planish.transforms.rule import EXACT, Outcome, Rule
from planish.transforms.uses import needs_copies, sole_user


def _axis(op: nn.Concat) -> int:
    return facts(op.result).axis(op.axis)


def _joined(op: nn.Concat, values: list[SSAValue]) -> Outcome:
    if values == list(op.values):
        return None
    return values[0] if len(values) == 1 else op.with_inputs(*values)


class FlattenConcats(Rule):
    """concat(a, concat(b, c)) -> concat(a, b, c), leaving out the operands that are empty"""

    numerics = EXACT
    roots = (nn.Concat,)

    def match(self, op: nn.Concat) -> Outcome:
        def is_nested(inner: object, outer: nn.Concat) -> bool:
            same_axis = isinstance(inner, nn.Concat) and _axis(inner) == _axis(outer)
            return same_axis and isinstance(inner, nn.Concat) and inner.result.has_one_use()

        # The outermost of a long chain does it all, or each would copy the operands again.
        if isinstance(user := sole_user(op.result), nn.Concat) and is_nested(op, user):
            return None
        flat, pending = [], list(reversed(op.values))
        while pending:
            if is_nested(inner := (value := pending.pop()).owner, op):
                assert isinstance(inner, nn.Concat)
                pending += reversed(inner.values)
            elif facts(value).dims[op.axis] != 0:
                flat.append(value)
        return _joined(op, flat or [op.values[0]])


class JoinAdjacentParts(Rule):
    """concat(a, x[:2], x[2:]) -> concat(a, x): parts that together are all of x"""

    numerics = EXACT
    roots = (nn.Concat,)

    def match(self, op: nn.Concat) -> Outcome:
        values: list[SSAValue] = []
        run_start, reached, whole = 0, None, None
        for value in op.values:
            part = part_of(value)
            values.append(value)
            if part is None or part.axis != _axis(op):
                reached = None
                continue
            if part.start == 0:
                run_start, reached, whole = len(values) - 1, 0, part.whole
            reached = part.end if part.whole is whole and part.start == reached else None
            if reached == facts(part.whole).dims[part.axis]:
                values[run_start:], reached = [part.whole], None
        return _joined(op, values)


class TakeFromConcat(Rule):
    """A slice or split of a concat along its seams -> the operands of the concat"""

    numerics = EXACT
    roots = (nn.Slice, nn.Split)

    def match(self, op: NnOp) -> Outcome:
        if not isinstance(joined := op.operands[0].owner, nn.Concat):
            return None
        parts = parts_of(op)
        sizes = all_ints(tuple(facts(value).dims[joined.axis] for value in joined.values))
        if not parts or sizes is None or parts[0].axis != _axis(joined):
            return None
        starts = accumulate(sizes, initial=0)
        spans = {(a, a + n): v for a, n, v in zip(starts, sizes, joined.values, strict=False)}
        found = [spans[span] for part in parts if (span := (part.start, part.end)) in spans]
        return needs_copies(op, found) or found if len(found) == len(parts) else None


class SimplifyConcats(Pass):
    """Flattens concats, and cancels them against slices and splits."""

    name = "nn-simplify-concats"
    phase = MIDDLE
    rules = (FlattenConcats, JoinAdjacentParts, TakeFromConcat)
