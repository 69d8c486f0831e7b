"""For a runtime that gives open sizes a type of their own, apart from data."""

from xdsl.ir import SSAValue

from planish.analysis.origins import is_computed_from, origins_of_size
from planish.dialects import dims, inference, nn
from planish.dialects.dtypes import I32, I64
from planish.dialects.op import NnOp
from planish.transforms.decompositions.base import Workaround
from planish.transforms.rewrite.rule import EXACT, Outcome
from planish.transforms.toolkit.build import Value, cast, tensor
from planish.transforms.toolkit.reshape import reshaped
from planish.transforms.toolkit.sizes import function_inputs, shape_value


def holds_open_sizes(value: SSAValue) -> bool:
    """The unknown elements of a few integers have symbols too, but may be of any magnitude."""
    is_open = any(map(dims.symbols, tensor(value).contents or ()))
    return is_open and is_computed_from(value, nn.ShapeOf, nn.Size, nn.Constant)


def size_factors(op: NnOp) -> list[SSAValue]:
    """Returns the operands that hold open sizes in 64 bits, where `op` computes on data too."""
    if all(tensor(value).contents is not None for value in op.operands):
        return []
    return [v for v in op.operands if tensor(v).dtype is I64 and holds_open_sizes(v)]


class HideSizeBehindCasts(Workaround):
    """x * size -> x * cast(cast(size, int32), int64), which a runtime takes for plain data"""

    numerics = EXACT
    lifts = ("no_size_operand",)
    roots = (nn.Multiply, nn.Divide, nn.FloorMod, nn.Fmod)

    def decompose(self, op: NnOp) -> Outcome:
        sizes = size_factors(op)
        return op.with_inputs(*(as_data(v) if v in sizes else v for v in op.operands))


class CompareSizesBothWays(Workaround):
    """size == x -> not (size < x or size > x)"""

    numerics = EXACT
    lifts = ("no_equality_of_sizes",)
    roots = (nn.Equal,)

    def decompose(self, op: nn.Equal) -> Outcome:
        return nn.LogicalNot(nn.LogicalOr(nn.Less(*op.operands), nn.Greater(*op.operands)))


def as_data(sizes: Value) -> Value:
    if tensor(sizes).ints is not None:
        return sizes
    narrow = nn.Cast(sizes, to=I32)
    narrow.pin()  # or the casts would be folded again
    inference.forget(narrow.result)
    return nn.Cast(narrow, to=I64)


def narrowed_sizes(op: nn.Cast | nn.Slice) -> list[SSAValue]:
    """Returns the open sizes that a cast brings back to int64, or that a slice takes in int32."""
    if isinstance(op, nn.Slice):
        found = [value for value in (op.starts, op.ends) if tensor(value).dtype is not I64]
    else:
        found = [op.result] if op.to is I64 and tensor(op.x).dtype is not I64 else []
    return [
        v for v in found if holds_open_sizes(v) and not any(map(dims.is_data, tensor(v).entries()))
    ]


class KeepSizesWide(Workaround):
    """Sizes that went through another type -> their formulas, computed in int64"""

    numerics = EXACT
    roots = (nn.Cast, nn.Slice)
    lifts = ("sizes_in_64_bits",)

    def decompose(self, op: nn.Cast | nn.Slice) -> Outcome:
        def wide(value: SSAValue) -> Value:
            if not holds_open_sizes(value):
                return cast(value, I64)
            sizes = shape_value(tensor(value).entries(), *op.operands)
            return reshaped(sizes, tensor(value).dims)

        if isinstance(op, nn.Cast):
            return wide(op.result)
        return op.with_inputs(op.x, *(value and wide(value) for value in op.inputs[1:]))


def counted_indices(op: nn.Cast) -> SSAValue | None:
    """Returns the indices whose number `op` casts, if only the data decides that number."""
    sizes = tensor(op.x).contents or ()
    if len(sizes) != 1 or not dims.is_anonymous(sizes[0]) or not holds_open_sizes(op.x):
        return None
    for origin in origins_of_size(op.x, sizes[0]):
        is_indices = isinstance(origin.owner, nn.Range | nn.NonZero)
        if is_indices and not is_computed_from(origin, nn.ShapeOf, nn.Size, nn.Constant):
            return origin
    return None


class CountInPlaceOfSize(Workaround):
    """cast(size of x) -> cast(sum(x == x)), which a runtime cannot compute before it has x"""

    numerics = EXACT
    roots = (nn.Cast,)
    lifts = ("no_size_from_data",)

    def decompose(self, op: nn.Cast) -> Outcome:
        if (indices := counted_indices(op)) is None:
            return None
        row = nn.Gather(indices, 0) if tensor(indices).rank == 2 else cast(indices, I64)
        count = nn.ReduceSum(nn.Cast(nn.Equal(row, row), to=I64), keepdims=False)
        return cast(reshaped(count, tensor(op).dims), op.to)


class ComputeSizesFromInputs(Workaround):
    """An op on sizes -> the formula of its result, from the sizes of the model's inputs"""

    numerics = EXACT
    roots = (nn.FloorMod, nn.Fmod, nn.ReduceProd)
    lifts = ("not_on_sizes",)

    def decompose(self, op: NnOp) -> Outcome:
        sizes = shape_value(tensor(op).entries(), *function_inputs(op.operands[0]))
        return reshaped(cast(sizes, tensor(op).dtype), tensor(op).dims)


class CompareDifference(Workaround):
    """i < j -> i - j < 0, and so on, for two ranges of integers"""

    numerics = EXACT
    lifts = ("one_range_at_most",)
    roots = (nn.Less, nn.LessEqual, nn.Greater, nn.GreaterEqual, nn.Equal)

    def decompose(self, op: NnOp) -> Outcome:
        if tensor(op.operands[0]).dtype is not I64:
            return None
        return op.with_inputs(nn.Subtract(*op.operands), 0)
