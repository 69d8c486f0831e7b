"""Takes the batch into the regions of an If, a Loop or a Scan that all samples run alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from xdsl.ir import Block, Operation, Region, SSAValue

from planish.analysis.axes import Axis
from planish.dialects import nn
from planish.dialects.inference import facts, set_facts
from planish.dialects.op import building_detached
from planish.dialects.tensor import UnknownRank, is_tensor_type, type_of
from planish.transforms.surgery.batching.values import (
    Batch,
    Carried,
    PerSample,
    Place,
    sample_shape,
)
from planish.transforms.toolkit.build import moved_axis

Translate: TypeAlias = Callable[[Block, Sequence[Carried]], list[Carried]]
"""Builds a block's ops on these arguments, and returns what stands for the values it yields."""

_Places: TypeAlias = dict[int, Place]
"""Where the batch is in each value of a list that has it, by the value's position."""


@dataclass(frozen=True)
class Regions:
    batch: Batch
    translate: Translate

    def through(
        self, op: nn.ControlFlow, operands: Sequence[Carried | None]
    ) -> list[Carried] | None:
        """Builds the op on the batch, unless the samples may take different paths through it."""
        if isinstance(op, nn.Scan):
            return self._scan(op, list(filter(None, operands)))
        controls = [x for x in operands[:2] if not isinstance(x, PerSample)]
        if len(controls) < len(operands[:2]):
            return None
        if isinstance(op, nn.If):
            return self._branches(op, controls[0])
        assert isinstance(op, nn.Loop)
        body, places = self._steady_body(op, 2, initial := list(filter(None, operands[2:])), {})
        if isinstance(body.yielded[0], PerSample):
            return None
        stacked = _own_places(body.yielded, start=1 + len(initial))
        region = body.region({1 + i: place for i, place in places.items()} | stacked)
        first = _placed(self.batch, initial, places)
        new = nn.Loop(*controls, *first, regions=[region], results=len(op.results))
        return self._results(op, new, places, {i - 1: (p, 0) for i, p in stacked.items()})

    def _branches(self, op: nn.If, condition: SSAValue | None) -> list[Carried]:
        bodies = [_OpenRegion(self, region.block, {}) for region in op.regions]
        places: _Places = {}
        for index, values in enumerate(zip(*(body.yielded for body in bodies), strict=True)):
            if own := [x for x in values if isinstance(x, PerSample)]:
                shapes = list(map(sample_shape, values))
                axes = (x.unit_axis for x in own if x.unit_axis is not None)
                # A branch may give no rows at all for an output that it does not compute.
                fitting = (a for a in axes if all(s[a : a + 1] in ((0,), (1,)) for s in shapes))
                axis, shape = next(fitting, None), facts(op.results[index]).dims
                places[index] = None if axis is None else Axis(axis, 1, shape[axis])
        regions = [body.region(places) for body in bodies]
        return self._results(op, nn.If(condition, regions=regions, results=len(op.results)), places)

    def _scan(self, op: nn.Scan, operands: Sequence[Carried]) -> list[Carried]:
        count = op.carried_count
        axes, whole, slices = [], dict[int, Place](), dict[int, Place]()
        scanned = nn.with_settings(op.scan_input_axes, operands[count:])
        for index, (axis, x) in enumerate(scanned, count):
            axis = facts(op.values[index]).axis(axis)
            if isinstance(x, PerSample) and (unit := x.unit_axis) not in (None, axis):
                whole[index], slices[index] = x.place, Axis(unit - (unit > axis))
            elif isinstance(x, PerSample):
                whole[index], slices[index], axis = None, None, axis + 1
            axes.append(axis)
        body, places = self._steady_body(op, 0, operands[:count], slices)
        stacked = _own_places(body.yielded, start=count)
        given = enumerate(nn.with_settings(op.scan_output_axes, op.results[count:]), count)
        stacking = {index: facts(result).axis(axis) for index, (axis, result) in given}
        new = op.with_inputs(
            *_placed(self.batch, operands, places | whole),
            regions=[body.region(places | stacked)],
            scan_input_axes=axes,
            scan_output_axes=[a + (stacked.get(i, a) is None) for i, a in stacking.items()],
        )
        return self._results(op, new, places, {i: (p, stacking[i]) for i, p in stacked.items()})

    def _steady_body(
        self, op: nn.Repeating, first: int, initial: Sequence[Carried], others: _Places
    ) -> tuple["_OpenRegion", _Places]:
        """Builds the body until each carried value that comes to differ does so from the start.

        The carried values start at the argument `first`. `others` places the arguments after them.
        """
        places: _Places = {}
        values, body = initial, None
        while True:
            known = len(places)
            for index, place in _own_places(values).items():
                shape = facts(op.arguments[first + index]).dims
                places.setdefault(index, place if place and shape[place.index] == 1 else None)
            if body is not None and len(places) == known:
                return body, places
            arguments = {first + index: place for index, place in places.items()}
            body = _OpenRegion(self, op.regions[0].block, arguments | others)
            values = body.yielded[bool(first) :][: len(initial)]

    def _results(
        self,
        op: nn.ControlFlow,
        new: nn.ControlFlow,
        places: _Places,
        stacked: dict[int, tuple[Place, int]] | None = None,
    ) -> list[Carried]:
        """`stacked` has the place in what one trip gives, and the axis that the trips add."""
        results = list[Carried](new.results)
        for index, place in places.items():
            results[index] = self._result(op, index, new.results[index], place)
        for index, (place, axis) in (stacked or {}).items():
            value: SSAValue = new.results[index]
            if place is not None:
                place = Axis(place.index + (place.index >= axis))
            elif isinstance(op, nn.Loop):
                value = SSAValue.get(moved_axis(value, 1, 0))
            results[index] = self._result(op, index, value, place)
        return results

    def _result(self, op: nn.ControlFlow, index: int, value: SSAValue, place: Place) -> PerSample:
        return PerSample(self.batch, value, facts(op.results[index]).dims, place, is_rows=True)


class _OpenRegion:
    """A region that is built but for its end, which waits until the places are agreed."""

    def __init__(self, regions: Regions, old: Block, places: _Places) -> None:
        self._batch, self._block = regions.batch, Block()
        arguments: list[Carried] = []
        for index, argument in enumerate(old.args):
            tensor = own = facts(argument)
            if index in places:
                tensor = own.with_shape(self._batch.shape(own.dims, places[index]))
            type = type_of(tensor) if is_tensor_type(argument.type) else argument.type
            set_facts(new := self._block.insert_arg(type, index), tensor)
            is_batched = index in places
            arguments.append(
                PerSample(self._batch, new, own.dims, places[index]) if is_batched else new
            )
        self._ops: list[Operation] = []
        with building_detached(self._ops):
            self.yielded = regions.translate(old, arguments)
        assert old.last_op is not None
        for value, x in zip(old.last_op.operands, self.yielded, strict=True):
            if isinstance(x, PerSample) and facts(value).shape is None:
                raise UnknownRank

    def region(self, places: _Places) -> Region:
        with building_detached(self._ops):
            nn.Yield(*_placed(self._batch, self.yielded, places))
        self._block.add_ops(self._ops)
        return Region(self._block)


def _own_places(values: Sequence[Carried], start: int = 0) -> _Places:
    """Keeps the batch on an axis of size 1, and else gives it one of its own."""
    batched = ((i, x) for i, x in enumerate(values) if i >= start and isinstance(x, PerSample))
    return {index: None if x.unit_axis is None else x.place for index, x in batched}


def _placed(batch: Batch, values: Sequence[Carried], places: _Places) -> list[SSAValue]:
    def placed(index: int, x: Carried) -> SSAValue:
        place = places.get(index)
        size = sample_shape(x)[place.index] if place else 1
        if not isinstance(x, PerSample) and (index not in places or size == 0):
            return x
        return batch.placed(x, place and Axis(place.index, 1, size))

    return [placed(index, x) for index, x in enumerate(values)]
