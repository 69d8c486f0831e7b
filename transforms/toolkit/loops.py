"""Builds loops and branches from Python functions."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from xdsl.ir import Block, Region, SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import BOOL, I64, DType
from planish.dialects.inference import set_facts
from planish.dialects.op import building_detached
from planish.dialects.tensor import Tensor, type_of
from planish.transforms.toolkit.build import Value, tensor
from planish.transforms.toolkit.reshape import reshaped

Body: TypeAlias = Callable[..., Sequence[Value]]


def region(body: Body, *arguments: Tensor) -> Region:
    block = Block(arg_types=map(type_of, arguments))
    for value, known in zip(block.args, arguments, strict=True):
        set_facts(value, Tensor(known.dtype, known.shape))
    with building_detached() as made:
        nn.Yield(*body(*block.args))
    block.add_ops(made)
    return Region(block)


def loop(
    trips: Value, initial: Sequence[Value], step: Body, *, stops: bool = False
) -> Sequence[SSAValue]:
    """Builds a loop. `step` takes the trip's number and the carried values, whose shapes it keeps.

    With `stops`, it first gives whether to go on.
    """

    def body(trip: SSAValue, going: SSAValue, *carried: SSAValue) -> Sequence[Value]:
        return [*([] if stops else [nn.Identity(going)]), *step(trip, *carried)]

    steps = region(body, Tensor(I64, ()), Tensor(BOOL, ()), *map(tensor, initial))
    count, start = reshaped(trips, ()), nn.constant(True, BOOL)
    return nn.Loop(count, start, *initial, regions=[steps], results=len(initial)).results


def rows_of_zeros(count: Value, shape: Value | None, dtype: DType) -> Value:
    """Builds room for what each trip gives. `shape` is that of a row, or None for a scalar."""
    sizes = nn.Concat(reshaped(count, (1,)), *filter(None, [shape]), axis=0)
    return nn.Broadcast(nn.constant(0, dtype), sizes, mode="bidirectional")


def with_row(rows: Value, index: Value, row: Value) -> Value:
    return nn.ScatterND(rows, reshaped(index, (1, 1)), nn.Unsqueeze(row, [0]))


def either(
    condition: Value, then: Callable[[], Sequence[Value]], otherwise: Callable[[], Sequence[Value]]
) -> nn.If:
    """Builds an If, whose branches give what `then` and `otherwise` build."""
    regions = [region(then), region(otherwise)]
    return nn.If(condition, regions=regions, results=len(nn.terminator(regions[0]).values))
