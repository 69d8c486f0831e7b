"""Needs on what a runtime must know of ranks and sizes when it loads a model."""

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.decompositions.branches import empty_constant_results
from planish.transforms.decompositions.formulas import unequal_axes
from planish.transforms.decompositions.open_sizes import holds_open_sizes, size_factors
from planish.transforms.rewrite.legality import DYNAMIC_SIZE
from planish.transforms.targets.profile.conditions.base import needs


@needs(
    "steps_on_fixed_axes",
    "takes no steps along an axis that has no fixed size",
    nn.Slice,
    kind=DYNAMIC_SIZE,
)
def steps_on_fixed_axes(op: nn.Slice) -> bool:
    if (shape := facts(op.x).shape) is None:
        return True
    ranges = (op.ranges() or {}).items()
    return all(step == 1 or isinstance(shape[axis], int) for axis, (_, _, step) in ranges)


@needs(
    "known_parts",
    "needs the sizes of its parts where the axis has no fixed size",
    nn.Split,
    kind=DYNAMIC_SIZE,
)
def known_parts(op: nn.Split) -> bool:
    length = (facts(op.x).shape or ())[op.axis :][:1]
    is_even = bool(length) and (isinstance(length[0], int) or length[0] % len(op.results) == 0)
    return op.sizes is not None or is_even


@needs("equal_size_formulas", "needs operands whose sizes have the same formulas", nn.Concat)
def equal_size_formulas(op: nn.Concat) -> bool:
    if any(facts(value).shape is None for value in op.values):
        return True
    return not any(unequal_axes(op, value) for value in op.values)


@needs("equal_branch_shapes", "needs branches whose results have the same shapes", nn.If)
def equal_branch_shapes(op: nn.If) -> bool:
    pairs = zip(*(nn.terminator(region).values for region in op.regions), strict=True)
    return all(facts(a).shape == facts(b).shape for a, b in pairs)


@needs("no_empty_constant", "gives no empty constant", nn.If)
def no_empty_constant(op: nn.If) -> bool:
    return not empty_constant_results(op)


@needs(
    "one_open_size", "merges one axis at most that has no fixed size", nn.Flatten, kind=DYNAMIC_SIZE
)
def one_open_size(op: nn.Flatten) -> bool:
    return sum(not isinstance(size, int) for size in facts(op.x).shape or ()) < 2


@needs(
    "no_size_operand",
    "does not mix open sizes with data",
    nn.Multiply,
    nn.Divide,
    nn.FloorMod,
    nn.Fmod,
)
def no_size_operand(op: NnOp) -> bool:
    return not size_factors(op)


@needs("not_on_sizes", "does not compute on what has no fixed size", NnOp, kind=DYNAMIC_SIZE)
def not_on_sizes(op: NnOp) -> bool:
    return not holds_open_sizes(op.result)


@needs(
    "whole_scales",
    "scales only by whole numbers an axis that has no fixed size",
    nn.Resize,
    kind=DYNAMIC_SIZE,
)
def whole_scales(op: nn.Resize) -> bool:
    x, scales = facts(op.x), facts(op.scales).weights if op.scales else None
    if x.shape is None or scales is None:
        return True
    pairs = zip(op.axes or range(x.rank), scales.array().tolist(), strict=False)
    return all(scale.is_integer() or isinstance(x.dims[axis], int) for axis, scale in pairs)
