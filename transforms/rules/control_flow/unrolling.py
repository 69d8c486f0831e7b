"""Unrolls the loops that the target refuses, early enough for other rules to simplify each trip."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.inference import facts, walk
from planish.dialects.ops.loops import with_settings
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome, Rule
from planish.transforms.toolkit.regions import MOST_UNROLLED, inlined

_MOST_OPS = 100_000


def inlined_trip(
    op: nn.Loop, trip: int, carried: Sequence[SSAValue]
) -> tuple[list[SSAValue], list[SSAValue]]:
    """Returns what one trip carries on, and what it adds to the stacked results."""
    counter, going = (facts(argument).static_shape or () for argument in op.arguments[:2])
    given = nn.constant(np.full(counter, trip, np.int64)), nn.constant(np.ones(going, bool))
    _, *values = inlined(op.regions[0], [*given, *carried])
    return values[: len(carried)], values[len(carried) :]


def _stacked(items: Sequence[SSAValue], axis: int) -> SSAValue:
    return nn.Concat(*(nn.Unsqueeze(item, [axis]) for item in items), axis=axis).result


class _Unroll(Rule):
    numerics = EXACT

    def unrolled(self, op: Any, trips: int) -> Outcome:
        raise NotImplementedError

    def match(self, op: nn.Loop | nn.Scan) -> Outcome:
        if not self.target.must_go(op):
            return None
        if not isinstance(trips := op.trips, int):
            return Declined("the number of trips is not fixed")
        if any(getattr(inner, "seed", None) is not None for inner in walk(op)):
            return Declined("each copy of a seeded op would draw the same numbers")
        if trips > MOST_UNROLLED or trips * sum(1 for _ in walk(op)) > _MOST_OPS:
            return Declined(f"{trips} trips are too many")
        return self.unrolled(op, trips) if trips else None


class UnrollLoop(_Unroll):
    """A counted loop that the target refuses -> its body, once for each trip"""

    roots = (nn.Loop,)

    def unrolled(self, op: nn.Loop, trips: int) -> Outcome:
        carried, rows = list(op.initial), []
        for trip in range(trips):
            carried, row = inlined_trip(op, trip, carried)
            rows.append(row)
        return [*carried, *(_stacked(items, 0) for items in zip(*rows, strict=True))]


class UnrollScan(_Unroll):
    """A scan of a fixed length that the target refuses -> its body, once for each slice"""

    roots = (nn.Scan,)

    def unrolled(self, op: nn.Scan, trips: int) -> Outcome:
        count, rows = op.carried_count, []
        carried = list(op.values[:count])
        along = with_settings(op.scan_input_axes, op.values[count:])
        scanned = with_settings(op.scan_input_directions, along)
        for trip in range(trips):
            slices = [
                nn.Gather(value, trips - 1 - trip if is_back else trip, axis=axis).result
                for is_back, (axis, value) in scanned
            ]
            values = inlined(op.regions[0], [*carried, *slices])
            carried, row = values[:count], values[count:]
            rows.append(row)
        columns = with_settings(op.scan_output_axes, list(zip(*rows, strict=True)))
        for is_back, (axis, items) in with_settings(op.scan_output_directions, columns):
            carried.append(_stacked(items[::-1] if is_back else items, axis))
        return carried
