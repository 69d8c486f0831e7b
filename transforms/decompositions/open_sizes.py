"""For a runtime that gives open sizes a type of their own, apart from data."""

from xdsl.ir import SSAValue

from planish.analysis.origins import is_computed_from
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
        return op.with_inputs(*(_as_data(v) if v in sizes else v for v in op.operands))


def _as_data(sizes: SSAValue) -> Value:
    narrow = nn.Cast(sizes, to=I32)
    narrow.pin()  # or the casts would be folded again
    inference.forget(narrow.result)
    return nn.Cast(narrow, to=I64)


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
