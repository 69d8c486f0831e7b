"""Concats that meet other concats, slices or constants."""

from itertools import accumulate, pairwise

from xdsl.ir import SSAValue

from planish.dialects import dims, nn
from planish.dialects.dtypes import F32
from planish.dialects.inference import cached_if_wide, facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import all_ints
from planish.transforms.rewrite.options import CREATING
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome, Rule
from planish.transforms.rules.layout.slicing import part_of, parts_of
from planish.transforms.toolkit.constants import growth
from planish.transforms.toolkit.uses import freed_ops, needs_copies, sole_user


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
        def is_nested(inner: nn.Concat, outer: nn.Concat) -> bool:
            return _axis(inner) == _axis(outer) and inner.result.has_one_use()

        # The outermost of a long chain does it all, or each would copy the operands again.
        if isinstance(user := sole_user(op.result), nn.Concat) and is_nested(op, user):
            return None
        flat, pending = [], list(reversed(op.values))
        while pending:
            value = pending.pop()
            if isinstance(inner := value.owner, nn.Concat) and is_nested(inner, op):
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


@cached_if_wide
def _seams(op: nn.Concat) -> dict[tuple[int, int], int]:
    """The index of the operand with each start and end, if all of those are known."""
    sizes = all_ints(tuple(facts(value).dims[op.axis] for value in op.values)) or ()
    return {span: index for index, span in enumerate(pairwise(accumulate(sizes, initial=0)))}


class TakeFromConcat(Rule):
    """A slice or split of a concat along its seams -> the operands of the concat"""

    numerics = EXACT
    roots = (nn.Slice, nn.Split)

    def match(self, op: NnOp) -> Outcome:
        if not isinstance(joined := op.operands[0].owner, nn.Concat):
            return None
        parts, seams = parts_of(op), _seams(joined)
        if not parts or not seams or parts[0].axis != _axis(joined):
            return None
        spans = ((part.start, part.end) for part in parts)
        found = [joined.operands[seams[span]] for span in spans if span in seams]
        if len(found) < len(parts):
            return None
        return needs_copies(op, found) or found


def _every_other_pixel(value: SSAValue) -> tuple[SSAValue, int] | None:
    """Returns x and 2 * i + j, if `value` is x[:, :, i::2, j::2] in one slice or two."""
    starts: dict[int, int] = {}
    while len(starts) < 2 and isinstance(op := value.owner, nn.Slice) and (ranges := op.ranges()):
        for axis, (start, end, step) in ranges.items():
            is_open = any(dims.at_most(n, end) for n in (facts(op.x).dims[axis], dims.LARGEST_SIZE))
            if axis < 2 or axis in starts or start not in (0, 1) or step != 2 or not is_open:
                return None
            starts[axis] = int(start == 1)
        value = op.x
    return (value, 2 * starts[2] + starts[3]) if len(starts) == 2 else None


class FuseSpaceToDepth(Rule):
    """The four x[:, :, i::2, j::2] joined as channels -> space_to_depth(x), in their order"""

    numerics = EXACT
    fuses = nn.SpaceToDepth
    roots = (nn.Concat,)

    def match(self, op: nn.Concat) -> Outcome:
        if len(op.values) != 4 or len(facts(op.result).shape or ()) != 4 or _axis(op) != 1:
            return None
        found = list(filter(None, map(_every_other_pixel, op.values)))
        corners = [corner for _, corner in found]
        if sorted(corners) != [0, 1, 2, 3] or len({source for source, _ in found}) > 1:
            return None
        x = found[0][0]
        if facts(x).dtype is not F32 or not isinstance(channels := facts(x).dims[1], int):
            return Declined(f"it needs {F32}, and a known number of channels")
        stacked = nn.SpaceToDepth(x, blocksize=2)
        if corners == sorted(corners):
            return stacked
        if freed_ops(op, [x]) <= 2:
            return Declined("the slices have other users")
        order = [corner * channels + channel for corner in corners for channel in range(channels)]
        return growth(self.options, 8 * len(order), []) or nn.Gather(stacked, order, axis=1)


class SimplifyConcats(Pass):
    """Flattens concats, and cancels them against slices and splits."""

    name = "nn-simplify-concats"
    reads = CREATING | {"size_threshold"}
    rules = (FlattenConcats, JoinAdjacentParts, TakeFromConcat, FuseSpaceToDepth)
