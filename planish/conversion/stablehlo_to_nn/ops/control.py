"""Branches and loops."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from xdsl.ir import Block, Operation, Region, SSAValue

from planish.conversion.stablehlo_to_nn import indices, views
from planish.conversion.stablehlo_to_nn.attributes import choice, ignore
from planish.conversion.stablehlo_to_nn.base import (
    convert_block,
    converted,
    converts,
    kind,
    stand_in,
)
from planish.conversion.stablehlo_to_nn.ops.layout import reversed_along
from planish.conversion.stablehlo_to_nn.ports import is_from_jax
from planish.dialects import dims, nn
from planish.dialects.dims import Dim
from planish.dialects.dtypes import BOOL, I64
from planish.dialects.inference import facts
from planish.dialects.tensor import Tensor
from planish.transforms.toolkit.build import Value, cast
from planish.transforms.toolkit.loops import region


@converts("case", "if")
def convert_branches(op: Operation, index: SSAValue) -> Sequence[Value]:
    """An index out of range takes the last branch."""
    blocks = [each.block for each in op.regions]
    # JAX spells a `cond` as a `case` on a converted boolean.
    flag = index.owner.x if kind(op) == "case" and isinstance(index.owner, nn.Cast) else index
    if isinstance(taken := facts(index).item, int):
        chosen = int(not taken) if kind(op) == "if" else taken
        block = blocks.pop(chosen if 0 <= chosen < len(blocks) else -1)
        for never_run in (inner for other in blocks for inner in other.ops):
            ignore(never_run)
        return convert_block(block, ())

    def from_branch(first: int) -> Sequence[Value]:
        if first == len(blocks) - 1:
            return convert_block(blocks[first], ())
        is_flag = facts(flag).dtype is BOOL and len(blocks) == 2
        test = flag if is_flag else nn.Equal(index, first)
        then = region(partial(convert_block, blocks[first], ()))
        regions = [then, region(partial(from_branch, first + 1))]
        if is_flag and kind(op) == "case":
            regions.reverse()
        return nn.If(test, regions=regions, results=len(op.results)).results

    return from_branch(0)


@dataclass
class _WhileLoop:
    """A `while`, with what can be seen of how it treats each carried value."""

    op: Operation
    initial: Sequence[SSAValue]

    def __post_init__(self) -> None:
        self.condition, self.body = (each.block for each in self.op.regions)
        self.returned = _end(self.body).operands
        self.changing = [i for i, x in enumerate(self.body.args) if self.returned[i] is not x]

    def outer(self, value: SSAValue) -> SSAValue | None:
        """Returns what `value` is in every trip, if it comes from outside or is a constant."""
        if value.owner in (self.condition, self.body):
            place = value.index  # type: ignore[attr-defined]
            return None if place in self.changing else self.initial[place]
        if not self.op.is_ancestor(value.owner):
            return stand_in(value)
        return converted(value.owner, ())[0] if kind(value.owner) == "constant" else None  # type: ignore[arg-type]

    def counter(self) -> tuple[int, SSAValue] | None:
        """Returns the carried value that goes up by 1 while it is below a limit, and that limit."""
        test = _end(self.condition).operands[0].owner
        if not isinstance(test, Operation) or kind(test) != "compare":
            return None
        count, limit = test.operands
        if choice(test, "comparison_direction") != "LT" or count not in self.condition.args:
            return None
        place = self.condition.args.index(count)
        step, own = self.returned[place].owner, self.body.args[place]
        if not isinstance(step, Operation) or kind(step) != "add" or step.operands[0] is not own:
            return None
        one, end = self.outer(step.operands[1]), self.outer(limit)
        is_counted = one and views.number_in(one) == 1 and facts(own).dtype.kind == "i"
        return (place, end) if is_counted and end else None

    def row_written(self, place: int) -> Operation | None:
        """Returns the update by which a trip writes one row of a value that it never reads."""
        own, update = self.body.args[place], self.returned[place].owner
        if not isinstance(update, Operation) or kind(update) != "dynamic_update_slice":
            return None
        is_alone = (
            update.operands[0] is own and own.has_one_use() and update.results[0].has_one_use()
        )
        return update if is_alone and not self.condition.args[place].first_use else None

    def arguments(self, carried: dict[int, SSAValue]) -> list[SSAValue]:
        return [carried.get(place, value) for place, value in enumerate(self.initial)]

    def carried_type(self, place: int) -> Tensor:
        """JAX's loops keep their shapes, and others keep only what their types say."""
        return facts(self.initial[place] if is_from_jax(self.op) else self.body.args[place])


def _end(block: Block) -> Operation:
    return list(block.ops)[-1]


@converts("while")
def convert_while(op: Operation, *initial: SSAValue) -> Sequence[Value]:
    loop = _WhileLoop(op, initial)
    counter = loop.counter()
    return loop.arguments(_counted(loop, *counter) if counter else _conditional(loop))


def _conditional(loop: _WhileLoop) -> dict[int, SSAValue]:
    """ONNX tests its condition after each trip, so it is also computed before the first."""

    def trip(number: SSAValue, going: SSAValue, *carried: SSAValue) -> list[SSAValue]:
        given = dict(zip(loop.changing, carried, strict=True))
        after = convert_block(loop.body, loop.arguments(given))
        return [*convert_block(loop.condition, after), *(after[place] for place in loop.changing)]

    (starts,) = convert_block(loop.condition, loop.initial)
    body = _body(trip, loop, loop.changing)
    initial = (loop.initial[place] for place in loop.changing)
    made = nn.Loop(None, starts, *initial, regions=[body], results=len(loop.changing))
    return dict(zip(loop.changing, made.results, strict=True))


def _body(trip: Any, loop: _WhileLoop, places: Sequence[int]) -> Region:
    return region(trip, Tensor(I64, ()), Tensor(BOOL, ()), *map(loop.carried_type, places))


def _counted(loop: _WhileLoop, counter: int, limit: SSAValue) -> dict[int, SSAValue]:
    """A carried value whose rows the trips fill in turn becomes a stacked result, as in a scan."""
    first, dtype = loop.initial[counter], facts(limit).dtype
    start, end = indices.known(first), indices.known(limit)
    convert_block(loop.condition, loop.initial)  # only to refuse what has no form
    count: Dim = dims.unknown() if start is None or end is None else end - start
    places = [place for place in loop.changing if place != counter]
    stacked: dict[int, bool] = {}

    def trip(number: SSAValue, going: SSAValue, *carried: SSAValue) -> list[Value]:
        with indices.counting(number, count) as position:
            own = cast(number if start == 0 else nn.Add(number, cast(first, I64)), dtype)
            given = {counter: SSAValue.get(own), **dict(zip(places, carried, strict=True))}
            after, rows = convert_block(loop.body, loop.arguments(given)), []
            for place in places:
                if row := _row(loop, place, position, count):
                    stacked[place], after[place] = row[1], given[place]
                    rows.append(row[0])
        return [nn.Identity(going), *(after[place] for place in places), *rows]

    body, last = _body(trip, loop, places), nn.Maximum(first, limit).result
    trips = cast(limit, I64)
    if start != 0:  # the difference may not fit the counter's type, and `last` keeps it from 0 up
        trips = nn.Subtract(cast(last, I64) if dtype is I64 else trips, cast(first, I64))
    initial = (loop.initial[place] for place in places)
    results: dict[int, SSAValue] = {counter: last}
    if places:
        always = nn.constant(True, BOOL)
        made = nn.Loop(trips, always, *initial, regions=[body], results=len(places) + len(stacked))
        results |= zip(places, made.results, strict=False)
        stacks = made.results[len(places) :]
        for (place, is_reversed), rows in zip(stacked.items(), stacks, strict=True):
            results[place] = SSAValue.get(reversed_along(rows, [0] if is_reversed else []))
    return results


def _row(loop: _WhileLoop, place: int, position: Dim, count: Dim) -> tuple[SSAValue, bool] | None:
    """Returns what a trip writes, and whether the trips go from the last row to the first."""
    if (update := loop.row_written(place)) is None:
        return None
    _, row, index, *_ = map(stand_in, update.operands)
    shape, at = facts(loop.initial[place]).dims, indices.known(index)
    if at is None or shape[0] != count or count == 0 or facts(row).dims != (1, *shape[1:]):
        return None
    for is_reversed, wanted in (False, position), (True, count - 1 - position):
        if indices.is_same(at, wanted):
            return views.reshaped(row, shape[1:]), is_reversed
    return None
