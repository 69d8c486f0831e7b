"""What an op's `needs` can ask for: the limits that relate several of its parts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from xdsl.ir import Operation, SSAValue

from planish.dialects import dims, nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Elementwise
from planish.transforms.decompositions.workarounds import (
    counts,
    early_addend_conv,
    empty_constant_results,
    holds_open_sizes,
    repeated_operands,
    size_factors,
    unequal_axes,
)
from planish.transforms.toolkit.build import NO_FIXED_SIZE
from planish.transforms.toolkit.constants import is_constant


@dataclass(frozen=True)
class Condition:
    ops: tuple[type[NnOp], ...]
    demand: str
    """It follows the op's name in a message."""
    holds: Callable[[Any], bool]


CONDITIONS: dict[str, Condition] = {}
"""By the name of the function below."""


def _needs(demand: str, *ops: type[NnOp]) -> Callable[[Callable[[Any], bool]], None]:
    def register(holds: Callable[[Any], bool]) -> None:
        CONDITIONS[holds.__name__] = Condition(ops, demand, holds)

    return register


@_needs("does not broadcast, but for a single number", Elementwise)
def equal_shapes(op: Elementwise) -> bool:
    return all(facts(v).size == 1 or facts(v).shape == facts(op.result).shape for v in op.operands)


@_needs("needs the same padding at both ends", nn.Window)
def symmetric_pads(op: nn.Window) -> bool:
    pads = op.explicit_pads
    return pads is not None and pads[: len(pads) // 2] == pads[len(pads) // 2 :]


@_needs("needs a window that is no longer than its input", nn.Pool)
def window_inside_input(op: nn.Pool) -> bool:
    if facts(op.x).shape is None or op.pads_to_same:
        return True
    return not any(isinstance(axis.slack, int) and axis.slack < 0 for axis in op.axes)


@_needs("needs one group, or one for each channel", nn.Conv)
def plain_or_depthwise(op: nn.Conv) -> bool:
    return op.group == 1 or (facts(op.weight).shape or ())[1:2] == (1,)


@_needs("needs its initial states", nn.Recurrent)
def initial_states(op: nn.Recurrent) -> bool:
    return None not in op.inputs[5 : 5 + op.states]


@_needs(f"takes no steps along an axis that has {NO_FIXED_SIZE}", nn.Slice)
def steps_on_fixed_axes(op: nn.Slice) -> bool:
    if (shape := facts(op.x).shape) is None:
        return True
    ranges = (op.ranges() or {}).items()
    return all(step == 1 or isinstance(shape[axis], int) for axis, (_, _, step) in ranges)


@_needs(f"needs the sizes of its parts where the axis has {NO_FIXED_SIZE}", nn.Split)
def known_parts(op: nn.Split) -> bool:
    length = (facts(op.x).shape or ())[op.axis :][:1]
    is_even = bool(length) and (isinstance(length[0], int) or length[0] % len(op.results) == 0)
    return op.sizes is not None or is_even


@_needs("needs operands whose sizes have the same formulas", nn.Concat)
def equal_size_formulas(op: nn.Concat) -> bool:
    if any(facts(value).shape is None for value in op.values):
        return True
    return not any(unequal_axes(op, value) for value in op.values)


@_needs("needs branches whose results have the same shapes", nn.If)
def equal_branch_shapes(op: nn.If) -> bool:
    pairs = zip(*(nn.terminator(region).values for region in op.regions), strict=True)
    return all(facts(a).shape == facts(b).shape for a, b in pairs)


@_needs("gives no empty constant", nn.If)
def no_empty_constant(op: nn.If) -> bool:
    return not empty_constant_results(op)


@_needs(f"merges one axis at most that has {NO_FIXED_SIZE}", nn.Flatten)
def one_open_size(op: nn.Flatten) -> bool:
    return sum(not isinstance(size, int) for size in facts(op.x).shape or ()) < 2


@_needs("does not mix open sizes with data", nn.Multiply, nn.Divide, nn.FloorMod, nn.Fmod)
def no_size_operand(op: NnOp) -> bool:
    return not size_factors(op)


@_needs(f"does not compute on what has {NO_FIXED_SIZE}", NnOp)
def not_on_sizes(op: NnOp) -> bool:
    return not holds_open_sizes(op.result)


@_needs(f"scales only by whole numbers an axis that has {NO_FIXED_SIZE}", nn.Resize)
def whole_scales(op: nn.Resize) -> bool:
    x, scales = facts(op.x), facts(op.scales).weights if op.scales else None
    if x.shape is None or scales is None:
        return True
    pairs = zip(op.axes or range(x.rank), scales.array().tolist(), strict=False)
    return all(scale.is_integer() or isinstance(x.dims[axis], int) for axis, scale in pairs)


@_needs(
    "does not work along an axis that a broadcast fills",
    nn.Slice,
    nn.Split,
    nn.MatMul,
    nn.Recurrent,
)
def no_repeated_operand(op: NnOp) -> bool:
    return not repeated_operands(op)


@_needs("does not take two ranges", NnOp)
def one_range_at_most(op: NnOp) -> bool:
    return not all(map(counts, op.operands))


@_needs("is causal only without a mask and a past", nn.Attention)
def causal_alone(op: nn.Attention) -> bool:
    return not op.is_causal or (op.mask is None and op.past_key is None)


@_needs(f"shares no key heads where their count has {NO_FIXED_SIZE}", nn.Attention)
def fixed_head_counts(op: nn.Attention) -> bool:
    query, key = (facts(value).shape or () for value in (op.query, op.key))
    if len(query) != 4 or len(key) != 4 or query[1] == key[1]:
        return True
    return not (dims.symbols(query[1]) or dims.symbols(key[1]))


@_needs("does not broadcast an earlier value onto a convolution", nn.Add)
def addend_after_conv(op: nn.Add) -> bool:
    return early_addend_conv(op) is None


@_needs("starts a Gelu only as (erf(x / c) + 1) * x * 0.5", nn.Divide)
def gelu_in_usual_order(op: nn.Divide) -> bool:
    chain: list[Operation] = [op]
    for kind in nn.Erf, nn.Add, nn.Multiply, nn.Multiply:
        if (user := _user(chain[-1].results[0], kind)) is None:
            return True
        chain.append(user)
    return is_constant(chain[2].operands[1]) and is_constant(chain[4].operands[1])


def _user(value: SSAValue, kind: type[NnOp]) -> Operation | None:
    return next((use.operation for use in value.uses if isinstance(use.operation, kind)), None)
