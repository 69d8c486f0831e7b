"""Ops that run their region many times."""

import itertools
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from xdsl.ir import Attribute, SSAValue

from planish.dialects import dims, inference
from planish.dialects.arrays import as_array
from planish.dialects.attributes import OptionalType
from planish.dialects.dims import Dim, Expr
from planish.dialects.dtypes import BOOL, BOOLEAN, I64, INTEGER, Array
from planish.dialects.errors import InvalidOp, require
from planish.dialects.fields import Int, Ints, Operands, OptionalOperand
from planish.dialects.inference import facts
from planish.dialects.ops.control import (
    Body,
    ControlFlow,
    either,
    either_type,
    require_one_element,
    terminator,
)
from planish.dialects.ops.conversion import Identity
from planish.dialects.tensor import Tensor, agreed, is_tensor_type, type_of

T = TypeVar("T")


class Repeating(ControlFlow):
    """The results are the last of the carried values, and then the stacked ones."""

    region_count = 1

    @property
    def arguments(self) -> Sequence[SSAValue]:
        return self.regions[0].block.args

    @property
    def yielded(self) -> Sequence[SSAValue]:
        return terminator(self.regions[0]).values


class Loop(Repeating):
    """Runs its region while `condition` holds, at most `trip_count` times.

    The region takes the iteration number, the condition and the carried values. It yields the next
    condition, the next carried values, which may change shape, and then the values to stack.
    """

    name = "nn.loop"
    trip_count = OptionalOperand(INTEGER, tied=False)
    condition = OptionalOperand(BOOLEAN, tied=False)
    initial = Operands(tied=False)

    def infer(
        self, trip_count: Tensor | None, condition: Tensor | None, *initial: Tensor
    ) -> Sequence[Tensor]:
        yielded, arguments, count = self.yielded, self.arguments, len(initial)
        require(None not in initial, "a carried value cannot be omitted")
        require(len(arguments) == 2 + count, f"the region must take {2 + count} arguments")
        require(self.result_count >= count, "needs a result for each carried value")
        if len(yielded) != 1 + self.result_count:
            raise InvalidOp("the region must yield the condition and one value for each result")
        for value, dtype in ((arguments[0], I64), (arguments[1], BOOL), (yielded[0], BOOL)):
            either(facts(value), Tensor(dtype))
            require_one_element(facts(value), "the iteration number or the condition")
        require_one_element(trip_count, "the trip count")
        require_one_element(condition, "the condition")
        carried = _carried(initial, arguments[2:], yielded[1 : 1 + count])
        trips = self.trips
        trips = dims.unknown() if trips is None else trips
        return [*carried, *(_stacked(facts(value), trips, 0) for value in yielded[1 + count :])]

    @property
    def trips(self) -> Dim | None:
        """How often the region runs, where that is known."""
        starts = True if self.condition is None else facts(self.condition).item
        if starts is not None and not starts:
            return 0
        limit = None if self.trip_count is None else facts(self.trip_count).contents
        if not limit:
            return None
        most = dims.maximum(limit[0], 0)
        return most if most == 0 or self.is_counted or (starts and most == 1) else None

    @property
    def is_counted(self) -> bool:
        """Whether the condition always holds."""
        following = self.yielded[0]
        while isinstance(following.owner, Identity):
            following = following.owner.x
        starts = self.condition is None or facts(self.condition).item
        return bool(starts and (following is self.arguments[1] or facts(following).item))

    def type_for(self, index: int, tensor: Tensor) -> Attribute:
        # Not through `yielded` and `initial`, which would copy all the operands for each result.
        last = terminator(self.regions[0]).operands[1 + index].type
        count = len(self.arguments) - 2
        first = self.operands[index - count].type if index < count else last
        if is_tensor_type(first) and is_tensor_type(last):
            return type_of(tensor)
        merged = either_type(first, last)
        if isinstance(merged, OptionalType) and not isinstance(last, OptionalType):
            return merged.element  # as ONNX infers it
        return merged

    def compute(
        self,
        trip_count: Array | None,
        condition: Array | None,
        *initial: Any,
        bodies: Sequence[Body],
    ) -> tuple[Any, ...]:
        shapes = [facts(value).static_shape or () for value in self.arguments[:2]]
        going = np.full(shapes[1], condition is None or condition.item())
        carried, count, rows = initial, len(initial), []
        for trip in itertools.count() if trip_count is None else range(trip_count.item()):
            # As in ONNX Runtime, the region can stop a loop that has no `condition`.
            if not going.item():
                break
            going, *values = bodies[0](np.full(shapes[0], trip, np.int64), going, *carried)
            carried = tuple(values[:count])
            rows.append(values[count:])
        stacked = enumerate(self.yielded[1 + count :])
        return (*carried, *(_stack([row[i] for row in rows], v, 0) for i, v in stacked))


class Scan(Repeating):
    """Runs its region on each slice of its last `num_scan_inputs` operands.

    The other operands are carried. The region takes them and the slices, and yields the next
    carried values and then the values to stack. A direction of 1 is backwards.
    """

    name = "nn.scan"
    values = Operands(tied=False)
    num_scan_inputs = Int()
    scan_input_axes = Ints(())
    scan_input_directions = Ints(())
    scan_output_axes = Ints(())
    scan_output_directions = Ints(())

    @property
    def carried_count(self) -> int:
        return len(self.values) - self.num_scan_inputs

    @property
    def trips(self) -> Dim | None:
        """How often the region runs, where that is known."""
        shape = facts(self.values[self.carried_count]).shape
        return None if shape is None else shape[(*self.scan_input_axes, 0)[0]]

    def infer(self, *values: Tensor) -> Sequence[Tensor]:
        yielded, arguments, count = self.yielded, self.arguments, self.carried_count
        require(None not in values, "an operand cannot be omitted")
        require(0 <= count < len(values), "'num_scan_inputs' must be from 1 to the operand count")
        require(len(arguments) == len(values), "the region must take one argument for each operand")
        require(self.result_count >= count, "needs a result for each carried value")
        require(len(yielded) == self.result_count, "the region must yield a value for each result")
        with_settings(self.scan_input_directions, values[count:])
        with_settings(self.scan_output_directions, yielded[count:])
        trips: Dim = dims.unknown()
        scanned = zip(
            with_settings(self.scan_input_axes, values[count:]), arguments[count:], strict=True
        )
        for (axis, tensor), argument in scanned:
            inference.set_facts(argument, _received(argument, slice_of(tensor, axis)))
            if tensor.shape is not None:
                trips = agreed(tensor.dims[axis], trips, "the scanned lengths")
        stacked = with_settings(self.scan_output_axes, yielded[count:])
        return [
            *_carried(values[:count], arguments[:count], yielded[:count]),
            *(_stacked(facts(value), trips, axis) for axis, value in stacked),
        ]

    def compute(self, *values: Array, bodies: Sequence[Body]) -> tuple[Any, ...]:
        count = self.carried_count
        scanned = [
            np.moveaxis(x, a, 0) for a, x in with_settings(self.scan_input_axes, values[count:])
        ]
        scanned = [
            x[::-1] if back else x for back, x in with_settings(self.scan_input_directions, scanned)
        ]
        carried, rows = list(values[:count]), []
        for slices in zip(*scanned, strict=True):
            found = bodies[0](*carried, *map(as_array, slices))
            carried = found[:count]
            rows.append(found[count:])
        stacked = self.yielded[count:]
        for index, (axis, value) in enumerate(with_settings(self.scan_output_axes, stacked)):
            back = self.scan_output_directions and self.scan_output_directions[index]
            carried.append(_stack([row[index] for row in rows[:: -1 if back else 1]], value, axis))
        return tuple(carried)


def with_settings(settings: tuple[int, ...], items: Sequence[T]) -> list[tuple[int, T]]:
    """Each item with its axis or direction, which is 0 where none are listed."""
    require(len(settings) in (0, len(items)), f"needs {len(items)} axes or directions")
    return list(zip(settings or itertools.repeat(0), items, strict=False))


def slice_of(tensor: Tensor, axis: int) -> Tensor:
    if tensor.shape is None:
        return Tensor(tensor.dtype)
    axis = tensor.axis(axis)
    return tensor.with_shape(tensor.dims[:axis] + tensor.dims[axis + 1 :])


def _received(argument: SSAValue, tensor: Tensor) -> Tensor:
    """The facts about `argument` while it holds `tensor`."""
    try:
        return inference.combine(tensor, facts(argument))
    except InvalidOp:
        raise InvalidOp(f"the region takes {facts(argument)}, but is given {tensor}") from None


def _carried(
    initial: Sequence[Tensor], arguments: Sequence[SSAValue], yielded: Sequence[SSAValue]
) -> list[Tensor]:
    """What holds for each carried value on every trip, which the region's arguments learn too."""
    for first, argument, following in zip(initial, arguments, yielded, strict=True):
        _received(argument, first)
        _received(argument, facts(following))
    kept = _kept_sizes(initial, list(map(facts, arguments)), list(map(facts, yielded)))
    results = []
    for first, argument, following in zip(initial, arguments, yielded, strict=True):
        last = facts(following)
        if last.shape is not None:
            last = last.with_shape(_substituted(size, kept) for size in last.shape)
        newer_than = dims.next_serial()
        always = inference.combine(either(first, last), facts(argument), newer_than)
        inference.set_facts(argument, always)
        # The argument's own symbols stand for its size on one trip, which is not the result's.
        results.append(either(first, always))
    return results


def _kept_sizes(
    initial: Sequence[Tensor], arguments: Sequence[Tensor], yielded: Sequence[Tensor]
) -> dict[Expr, Dim]:
    """The arguments' unknown sizes that keep their first value, shown by induction."""
    steps: dict[Expr, tuple[Dim, Dim]] = {}
    outside = {size for tensor in initial for size in tensor.shape or ()}
    for first, argument, last in zip(initial, arguments, yielded, strict=True):
        if None not in (first.shape, argument.shape, last.shape):
            for start, size, end in zip(first.dims, argument.dims, last.dims, strict=True):
                if isinstance(size, Expr) and _is_own(size, outside):
                    steps[size] = start, end
    while True:
        assumed = {size: start for size, (start, _) in steps.items()}
        steps = {size: (a, b) for size, (a, b) in steps.items() if _substituted(b, assumed) == a}
        if len(steps) == len(assumed):
            return assumed


def _is_own(size: Expr, outside: set[Dim]) -> bool:
    """Whether `size` is an argument's own symbol, rather than one that it learnt from outside."""
    return bool(size.serial) and dims.symbols(size) == {size} and size not in outside


def _substituted(size: Dim, assumed: dict[Expr, Dim]) -> Dim:
    try:
        return dims.substitute(size, assumed)
    except (InvalidOp, ZeroDivisionError):  # the first trip would fail
        return dims.unknown()


def _stacked(item: Tensor, trips: Dim, axis: int) -> Tensor:
    """After no trips a runtime has seen no item, and gives 0 for each size that is not fixed."""
    if item.shape is None:
        return Tensor(item.dtype)
    runs = dims.at_most(1, trips)
    shape = [size if runs or isinstance(size, int) else dims.unknown() for size in item.shape]
    shape.insert(item.axis(axis, extra=1), trips)
    return item.with_shape(shape)


def _stack(items: list[Array], value: SSAValue, axis: int) -> Array:
    if items:
        return np.stack(items, axis)
    tensor = facts(value)
    shape = [size if isinstance(size, int) else 0 for size in tensor.shape or ()]
    return np.moveaxis(np.empty((0, *shape), tensor.dtype.numpy), 0, axis)
