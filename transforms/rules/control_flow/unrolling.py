"""Unrolls the loops that the target refuses, early enough for other rules to simplify each trip."""

from collections.abc import Sequence

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.inference import facts, walk
from planish.transforms.engine.rule import EXACT, Declined, Outcome, Rule
from planish.transforms.toolkit.regions import MOST_UNROLLED, inlined

_MOST_OPS = 100_000


def _stacked(items: Sequence[SSAValue], axis: int) -> SSAValue:
    return nn.Concat(*(nn.Unsqueeze(item, [axis]) for item in items), axis=axis).result


class _Unroll(Rule):
    numerics = EXACT

    def unrolled(self, op: nn.Loop | nn.Scan, trips: int) -> Outcome:
        raise NotImplementedError

    def match(self, op: nn.Loop | nn.Scan) -> Outcome:
        if not self.run.target.must_go(op):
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

    def unrolled(self, op: nn.Loop | nn.Scan, trips: int) -> Outcome:
        assert isinstance(op, nn.Loop)
        counter, going = (facts(argument).static_shape or () for argument in op.arguments[:2])
        carried, rows = list(op.initial), []
        for trip in range(trips):
            given = nn.constant(np.full(counter, trip, np.int64)), nn.constant(np.ones(going, bool))
            _, *values = inlined(op.regions[0], [*given, *carried])
            carried, row = values[: len(carried)], values[len(carried) :]
            rows.append(row)
        return [*carried, *(_stacked(items, 0) for items in zip(*rows, strict=True))]


class UnrollScan(_Unroll):
    """A scan of a fixed length that the target refuses -> its body, once for each slice"""

    roots = (nn.Scan,)

    def unrolled(self, op: nn.Loop | nn.Scan, trips: int) -> Outcome:
        assert isinstance(op, nn.Scan)
        count, rows = op.carried_count, []
        carried, scanned = list(op.values[:count]), op.values[count:]
        for trip in range(trips):
            slices = []
            for index, value in enumerate(scanned):
                place = trips - 1 - trip if _setting(op.scan_input_directions, index) else trip
                axis = _setting(op.scan_input_axes, index)
                slices.append(nn.Gather(value, place, axis=axis).result)
            values = inlined(op.regions[0], [*carried, *slices])
            carried, row = values[:count], values[count:]
            rows.append(row)
        for index, items in enumerate(zip(*rows, strict=True)):
            step = -1 if _setting(op.scan_output_directions, index) else 1
            carried.append(_stacked(items[::step], _setting(op.scan_output_axes, index)))
        return carried


def _setting(listed: tuple[int, ...], index: int) -> int:
    return listed[index] if listed else 0
