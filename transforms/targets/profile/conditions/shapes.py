"""Needs on what a runtime must know of ranks and sizes when it loads a model."""

from planish.analysis.constants import is_constant
from planish.dialects import nn
from planish.dialects.dtypes import I64
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.decompositions.bounds import clamped_bounds, is_decided_by_data
from planish.transforms.decompositions.branches import branch_pairs, empty_constant_results
from planish.transforms.decompositions.cases import branch_ranks_differ
from planish.transforms.decompositions.formulas import (
    is_in_branch,
    open_squeezed_axes,
    unequal_axes,
    unequal_batch_axes,
    unequal_batches,
    volumes_differ,
)
from planish.transforms.decompositions.open_sizes import (
    counted_indices,
    holds_open_sizes,
    narrowed_sizes,
    size_factors,
)
from planish.transforms.decompositions.products import may_have_no_rows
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


@needs(
    "equal_size_formulas",
    "needs operands whose sizes have the same formulas",
    nn.Concat,
    nn.MatMul,
    nn.Recurrent,
)
def equal_size_formulas(op: nn.Concat | nn.MatMul | nn.Recurrent) -> bool:
    if isinstance(op, nn.Concat):
        return _agree(op, by_origin=False)
    return not (unequal_batch_axes(op) if isinstance(op, nn.MatMul) else unequal_batches(op))


@needs(
    "sizes_of_one_origin",
    "needs operands whose rounded sizes come from one op",
    nn.Concat,
    is_cautious=True,
)
def sizes_of_one_origin(op: nn.Concat) -> bool:
    return _agree(op, by_origin=True)


def _agree(op: nn.Concat, *, by_origin: bool) -> bool:
    if any(facts(value).shape is None for value in op.values):
        return True
    return not any(unequal_axes(op, value, by_origin=by_origin) for value in op.values)


@needs(
    "equal_volume_formulas",
    "needs one formula for the number of elements before and after",
    nn.Reshape,
    nn.Squeeze,
    kind=DYNAMIC_SIZE,
    is_cautious=True,
)
def equal_volume_formulas(op: nn.Reshape | nn.Squeeze) -> bool:
    return not (volumes_differ(op) if isinstance(op, nn.Reshape) else open_squeezed_axes(op))


@needs(
    "bounds_inside_axis",
    "does not clamp its bounds to an axis that has no fixed size",
    nn.Slice,
    kind=DYNAMIC_SIZE,
    is_cautious=True,
)
def bounds_inside_axis(op: nn.Slice) -> bool:
    return not clamped_bounds(op)


@needs("sizes_in_64_bits", "takes open sizes in no other type than int64", nn.Cast, nn.Slice)
def sizes_in_64_bits(op: nn.Cast | nn.Slice) -> bool:
    return not narrowed_sizes(op)


@needs("no_size_from_data", "does not take a size that only the data decides", nn.Cast)
def no_size_from_data(op: nn.Cast) -> bool:
    return counted_indices(op) is None


@needs("no_empty_rows", "needs at least one row", nn.MatMul, is_cautious=True)
def no_empty_rows(op: nn.MatMul) -> bool:
    return not may_have_no_rows(op)


@needs(
    "constant_bounds_in_branch",
    "takes only constant bounds in the branch of an If",
    nn.Slice,
    kind=DYNAMIC_SIZE,
)
def constant_bounds_in_branch(op: nn.Slice) -> bool:
    return not is_in_branch(op) or (is_constant(op.starts) and is_constant(op.ends))


@needs(
    "no_shape_from_data",
    "takes only sizes that follow from others by integer arithmetic",
    nn.Slice,
    nn.Reshape,
    nn.Broadcast,
    nn.Tile,
    kind=DYNAMIC_SIZE,
)
def no_shape_from_data(op: NnOp) -> bool:
    return not any(map(is_decided_by_data, op.operands[1:]))


@needs("no_equality_of_sizes", "does not compare open sizes", nn.Equal)
def no_equality_of_sizes(op: nn.Equal) -> bool:
    return facts(op.lhs).dtype is not I64 or not any(map(holds_open_sizes, op.operands))


@needs("listed_axes", "needs a list of the axes to drop", nn.Squeeze)
def listed_axes(op: nn.Squeeze) -> bool:
    return op.axes is not None


@needs("flat_condition", "needs a condition of shape [] or [1]", nn.If)
def flat_condition(op: nn.If) -> bool:
    return facts(op.condition).shape in ((), (1,))


@needs("equal_branch_ranks", "needs branches whose results have the same ranks", nn.If)
def equal_branch_ranks(op: nn.If) -> bool:
    return not branch_ranks_differ(op)


@needs("equal_branch_shapes", "needs branches whose results have the same shapes", nn.If)
def equal_branch_shapes(op: nn.If) -> bool:
    return all(facts(a).shape == facts(b).shape for a, b in branch_pairs(op))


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
