"""Builds `scf` loops from Python functions."""

from collections.abc import Callable, Sequence
from functools import reduce

from xdsl.dialects import scf
from xdsl.ir import Block, Region, SSAValue

from planish.conversion.nn_to_linalg import sizes
from planish.conversion.nn_to_linalg.buffers import in_own_buffer
from planish.conversion.nn_to_linalg.scalars import INDEX, Scalar, filling
from planish.dialects.dtypes import BOOL
from planish.dialects.op import add_detached

Step = Callable[[Scalar, Sequence[SSAValue]], tuple[Sequence[SSAValue], Scalar | None]]
"""From the trip's number and the carried values to the next ones, and whether to go on."""


def counted(initial: Sequence[SSAValue], step: Step, trips: Scalar) -> Sequence[SSAValue]:
    initial = list(map(in_own_buffer, initial))
    body = Block(arg_types=[INDEX.mlir, *(value.type for value in initial)])
    with filling(body) as (counter, *carried):
        add_detached(scf.YieldOp(*step(Scalar(counter, INDEX), carried)[0]))
    add_detached(
        loop := scf.ForOp(sizes.index(0).value, trips.value, sizes.index(1).value, initial, body)
    )
    return loop.results


def conditional(
    initial: Sequence[SSAValue], step: Step, starts: Scalar | None, limit: Scalar | None
) -> Sequence[SSAValue]:
    """Without `starts` it only counts, by a test that keeps IREE from making it an `scf.for`."""
    end, count = None if limit is None else limit.maximum(0), len(initial)
    given = [
        sizes.index(0).value,
        *map(in_own_buffer, initial),
        *([] if starts is None else [starts.value]),
    ]
    types = [value.type for value in given]
    before, body = Block(arg_types=types), Block(arg_types=types)
    with filling(before) as (counter, *rest):
        conditions = [Scalar(going, BOOL) for going in rest[count:]]
        conditions += [] if end is None else [Scalar(counter, INDEX).differs(end)]
        add_detached(scf.ConditionOp(reduce(Scalar.__and__, conditions).value, *before.args))
    with filling(body) as (counter, *rest):
        following, goes_on = step(Scalar(counter, INDEX), rest[:count])
        flags = [] if goes_on is None else [goes_on.value]
        add_detached(scf.YieldOp((Scalar(counter, INDEX) + 1).value, *following, *flags))
    add_detached(loop := scf.WhileOp(given, types, Region(before), Region(body)))
    return loop.results[1 : 1 + count]
