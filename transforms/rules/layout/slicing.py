"""Slices and splits that meet."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

from xdsl.ir import Block, Operation, OpResult, SSAValue

from planish.dialects import nn
from planish.dialects.dims import LARGEST_SIZE
from planish.dialects.inference import cached_if_wide, facts
from planish.dialects.patterns import x
from planish.dialects.tensor import all_ints
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome, Replace, Rule
from planish.transforms.rules.layout.assignments import DropWholeScatter, ScatterToWhere
from planish.transforms.toolkit.uses import in_block_order


@dataclass(frozen=True)
class Part:
    """A value that is `whole[start:end]` along one axis of static size."""

    value: SSAValue
    whole: SSAValue
    axis: int
    start: int
    end: int


@cached_if_wide
def _spans(op: nn.Split) -> list[tuple[int, int]]:
    """Where each result starts and ends, if all of that is known."""
    shapes = [facts(result).shape for result in op.results]
    sizes = [size for s in shapes if s and isinstance(size := s[op.axis], int)]
    return list(pairwise(accumulate(sizes, initial=0))) if len(sizes) == len(shapes) else []


def parts_of(op: object) -> list[Part]:
    """The results of a split, or of a plain slice along one axis; none for any other op."""
    if not isinstance(op, nn.Slice | nn.Split) or (shape := facts(op.x).shape) is None:
        return []
    if isinstance(op, nn.Split):
        return list(filter(None, map(part_of, op.results)))
    if len(ranges := op.ranges() or {}) != 1:
        return []
    ((axis, bounds),) = ranges.items()
    if (known := all_ints((shape[axis], *bounds))) is None or known[3] != 1:
        return []
    start, end, _ = slice(known[1], known[2]).indices(known[0])
    return [Part(op.result, op.x, axis, start, max(start, end))]


def part_of(value: SSAValue) -> Part | None:
    if not isinstance(value, OpResult) or not isinstance(op := value.op, nn.Split):
        return next(iter(parts_of(value.owner)), None)
    if facts(whole := op.x).shape is None or not (spans := _spans(op)):
        return None
    return Part(value, whole, facts(whole).axis(op.axis), *spans[value.index])


def _bounds(op: nn.Slice) -> dict[int, tuple[int, ...]] | None:
    known = {axis: all_ints(bounds) for axis, bounds in (op.ranges() or {}).items()}
    complete = {axis: bounds for axis, bounds in known.items() if bounds is not None}
    return complete if known and len(complete) == len(known) else None


class ComposeSlices(Rule):
    """slice(slice(x)) -> slice(x)"""

    numerics = EXACT
    pattern = nn.Slice.of(nn.Slice.of(x, ...).as_op("inner").alone(), ...)

    def rewrite(self, op: nn.Slice, inner: nn.Slice, x: SSAValue) -> Outcome:
        first, second = _bounds(inner), _bounds(op)
        if first is None or second is None:
            return Declined("a bound is not a constant")
        merged = first | second
        for axis in first.keys() & second.keys():
            both = _composed(facts(x).dims[axis], first[axis], second[axis])
            if both is None:
                return Declined(f"no one range along axis {axis} is right for every size")
            merged[axis] = both
        axes = sorted(merged)
        starts, ends, steps = zip(*(merged[axis] for axis in axes), strict=True)
        return nn.Slice(x, starts, ends, axes, steps if set(steps) != {1} else None)


def _composed(
    size: object, first: tuple[int, ...], second: tuple[int, ...]
) -> tuple[int, ...] | None:
    if isinstance(size, int):
        kept = range(size)[nn.python_slice(size, *first)]
        kept = kept[nn.python_slice(len(kept), *second)]
        if not kept:
            return 0, 0, 1
        stop = kept[-1] + (1 if kept.step > 0 else -1)
        return (
            kept.start,
            stop if stop >= 0 else -size - 1,
            kept.step if len(kept) > 1 or kept.step < 0 else 1,
        )
    (start, end, step), (inner_start, inner_end, inner_step) = first, second
    is_open = end >= LARGEST_SIZE
    if (
        step != 1
        or inner_step < 1
        or not (0 <= start <= LARGEST_SIZE and 0 <= inner_start <= LARGEST_SIZE)
    ):
        return None
    if inner_end < 0:
        return (start + inner_start, inner_end, inner_step) if is_open else None
    if end < 0:
        return (start + inner_start, end, inner_step) if inner_end >= LARGEST_SIZE else None
    return start + inner_start, min(end, start + inner_end), inner_step


class SlicesToSplit(Rule):
    """Slices of x side by side along one axis -> one split"""

    numerics = EXACT
    pattern = nn.Slice.of(x, ...)

    @cached_property
    def _searched(self) -> dict[tuple[SSAValue, Block | None, int], tuple[int, dict[int, Part]]]:
        """When each was last searched, so that many slices from the start share one search."""
        return {}

    def _by_start(self, x: SSAValue, block: Block | None, axis: int) -> dict[int, Part]:
        when, found = self._searched.get((x, block, axis), (None, {}))
        if when != self.run.rewrites:
            users = (use.operation for use in x.uses if use.operation.parent is block)
            slices = (p for user in users if isinstance(user, nn.Slice) for p in parts_of(user))
            found = {p.start: p for p in slices if p.axis == axis and p.end > p.start}
            self._searched[x, block, axis] = self.run.rewrites, found
        return found

    def rewrite(self, op: nn.Slice, x: SSAValue) -> Outcome:
        own = part_of(op.result)
        if own is None or own.start > 0:  # one slice acts for all, which keeps the search linear
            return None
        by_start, chain = self._by_start(x, op.parent, own.axis), [own]
        while chain[-1].end in by_start and chain[-1].end > chain[-1].start:
            chain.append(by_start[chain[-1].end])
        if len(chain) < 2:
            return None
        rest = facts(x).dims[own.axis] - chain[-1].end
        assert isinstance(rest, int)
        if rest > chain[-1].end:
            return Declined("most of the split would be copied and never used")
        sizes = [part.end - part.start for part in chain] + [rest] * (rest > 0)
        split = nn.Split(x, sizes, axis=own.axis, results=len(sizes))
        new = {part.value: result for part, result in zip(chain, split.results, strict=False)}
        slices_in_order = in_block_order([v.op for v in new if isinstance(v, OpResult)])
        return Replace(new, before=slices_in_order[0])


class ComposeSplits(Rule):
    """A split whose parts are split again along the same axis -> one split"""

    numerics = EXACT
    roots = (nn.Split,)

    def match(self, op: nn.Split) -> Outcome:
        pieces: list[Part] = []
        for part in parts_of(op):
            user: Operation | None = part.value.get_user_of_unique_use()
            finer = parts_of(user) if isinstance(user, nn.Split) else []
            pieces += finer if finer and finer[0].axis == part.axis else [part]
        if all(piece.whole is op.x for piece in pieces):
            return None
        sizes = [piece.end - piece.start for piece in pieces]
        split = nn.Split(op.x, sizes, axis=op.axis, results=len(sizes))
        return Replace(dict(zip((piece.value for piece in pieces), split.results, strict=True)))


class SimplifySlices(Pass):
    """Composes slices and splits, joins slices into a split, and simplifies assignments to them."""

    name = "nn-simplify-slices"
    rules = (ComposeSlices, SlicesToSplit, ComposeSplits, ScatterToWhere, DropWholeScatter)
