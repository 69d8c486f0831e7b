"""Builds the one kind of loop that lowered modules hold.

It is an `scf.while` that carries its condition, even where the trips are counted. IREE 3.14 turns
a plainer one into `scf.for`, and there it may start from the wrong place in a shared buffer.
"""

from collections.abc import Callable, Sequence

from xdsl.dialects import scf
from xdsl.ir import Block, Region, SSAValue

from planish.dialects.dtypes import BOOL
from planish.dialects.op import draft
from planish.transforms.targets.linalg import sizes
from planish.transforms.targets.linalg.scalars import INDEX, Scalar, filling

Step = Callable[[Scalar, Sequence[SSAValue]], tuple[Sequence[SSAValue], Scalar | None]]
"""From the trip's number and the carried values to the next ones, and whether to go on."""


def repeat(
    initial: Sequence[SSAValue], step: Step, limit: Scalar | None, starts: Scalar | None = None
) -> Sequence[SSAValue]:
    """The carried values after at most `limit` trips."""

    def allows(count: Scalar, condition: Scalar | None) -> SSAValue:
        if limit is None:
            assert condition is not None
            return condition.value
        return (count < limit if condition is None else condition & (count < limit)).value

    types = [INDEX.mlir, *(value.type for value in initial), BOOL.mlir]
    before, body = Block(arg_types=types), Block(arg_types=types)
    before.add_op(scf.ConditionOp(before.args[-1], *before.args))
    with filling(body) as (counter, *carried, _):
        following, goes_on = step(Scalar(counter, INDEX), carried)
        count = Scalar(counter, INDEX) + 1
        draft(scf.YieldOp(count.value, *following, allows(count, goes_on)))
    given = [sizes.index(0).value, *initial, allows(sizes.index(0), starts)]
    draft(loop := scf.WhileOp(given, types, Region(before), Region(body)))
    return loop.results[1:-1]
