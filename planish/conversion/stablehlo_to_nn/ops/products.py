"""Products of tensors."""

from dataclasses import dataclass
from functools import partial

from xdsl.ir import Operation, SSAValue

from planish.conversion.stablehlo_to_nn import views
from planish.conversion.stablehlo_to_nn.attributes import Fields, NoForm, attribute
from planish.conversion.stablehlo_to_nn.base import converts, declared, kind
from planish.conversion.stablehlo_to_nn.sizes import in_shape
from planish.dialects import dims, nn
from planish.dialects.dims import Shape
from planish.dialects.dtypes import BF16, F16, F32, F64, I8, I32, U8, DType
from planish.dialects.inference import facts
from planish.transforms.toolkit.build import Value, cast, moved_axis, tensor

_PRECISIONS = {"f16": F16, "bf16": BF16, "tf32": F32, "f32": F32, "f64": F64}


@dataclass
class _DotOperand:
    x: SSAValue
    batch: list[int]
    summed: list[int]

    @property
    def free(self) -> list[int]:
        return [axis for axis in range(facts(self.x).rank) if axis not in self.batch + self.summed]

    def sizes(self, axes: list[int]) -> Shape:
        return tuple(facts(self.x).dims[axis] for axis in axes)

    def ordered(self, *parts: list[int]) -> SSAValue:
        return views.transposed(self.x, [axis for part in parts for axis in part])

    @property
    def sums_last(self) -> bool:
        lying = views.view_of(self.x).varying
        return bool(lying) and lying[-1] in self.summed


def is_of_bytes(a: Value, b: Value, to: DType) -> bool:
    return {tensor(a).dtype, tensor(b).dtype} <= {I8, U8} and to is I32


def accumulator(to: DType, *others: DType) -> DType:
    """Returns the type to sum products in: the result's, unless that would round the operands."""
    floats = [dtype for dtype in (to, *others) if dtype.is_float]
    if len(set(floats)) > 1:
        return F64 if F64 in floats else F32
    return floats[0] if floats else to


def _with_algorithm(op: Operation, lhs: SSAValue, rhs: SSAValue) -> tuple[list[SSAValue], DType]:
    """Returns the operands as the op's `algorithm` rounds them, and the type in which it sums."""
    fields, operands = Fields(op, "algorithm"), [lhs, rhs]
    fields.text("allow_imprecise_accumulation")  # a permission that we need not take
    types = "lhs_precision_type", "rhs_precision_type", "accumulation_type"
    counts = "lhs_component_count", "rhs_component_count", "num_primitive_operations"
    named = [*map(fields.text, types)]
    if unknown := set(named) - set(_PRECISIONS):
        raise NoForm(f"its algorithm computes in {', '.join(sorted(unknown))}")
    *rounded, summed = (_PRECISIONS[name] for name in named)
    if max(map(fields.number, counts)) == 1:  # several passes make up for the rounding
        operands = [
            views.elementwise(partial(cast, to=dtype), x)
            for x, dtype in zip(operands, rounded, strict=True)
        ]
    return operands, summed


def _matmul(a: Value, b: Value, to: DType) -> Value:
    return nn.MatMulInteger(a, b) if is_of_bytes(a, b, to) else nn.MatMul(cast(a, to), cast(b, to))


@converts("dot_general", "dot")
def convert_dot(op: Operation, lhs: SSAValue, rhs: SSAValue) -> Value:
    summed = to = declared(op).dtype
    if attribute(op, "algorithm") is not None:
        (lhs, rhs), summed = _with_algorithm(op, lhs, rhs)
    wide = accumulator(summed, facts(lhs).dtype, facts(rhs).dtype)
    y = _contracted(op, lhs, rhs, wide)
    return y if wide is to else views.elementwise(partial(cast, to=to), y)


def _contracted(op: Operation, lhs: SSAValue, rhs: SSAValue, to: DType) -> SSAValue:
    if kind(op) == "dot":
        left, right = _DotOperand(lhs, [], [facts(lhs).rank - 1]), _DotOperand(rhs, [], [0])
    else:
        fields, roles = Fields(op, "dot_dimension_numbers"), ("batching", "contracting")
        left, right = (
            _DotOperand(x, *(fields[f"{side}_{role}_dimensions"] for role in roles))
            for side, x in (("lhs", lhs), ("rhs", rhs))
        )
    # Weights go on the right, and attention's scores on the left.
    if views.is_fixed(lhs) != views.is_fixed(rhs):
        is_swapped = views.is_fixed(lhs)
    else:
        is_swapped = right.sums_last and not left.sums_last
    if not is_swapped:
        return _product(left, right, to)
    batch, first, rank = len(left.batch), len(right.free), declared(op).rank
    order = [*range(batch), *range(batch + first, rank), *range(batch, batch + first)]
    return views.transposed(_product(right, left, to), order)


def _product(left: _DotOperand, right: _DotOperand, to: DType) -> SSAValue:
    """Builds the product, with the batch's axes, then the left's free ones, then the right's."""
    batch, free, depth = left.sizes(left.batch), left.free, dims.product(left.sizes(left.summed))
    columns = right.sizes(right.free)
    if (unflattened := _before_flattening(left, right)) is not None:
        return _product(*unflattened, to)
    rows, lying = free, views.view_of(left.x).order
    if not batch and views.is_fixed(right.x):
        pairs = sorted(zip(left.summed, right.summed, strict=True), key=lambda p: lying.index(p[0]))
        left = _DotOperand(left.x, [], [own for own, _ in pairs])
        right = _DotOperand(right.x, [], [own for _, own in pairs])
    elif batch:  # as for queries in groups, whose keys broadcast: the sequence comes last
        long = [axis for axis in lying if axis in free and left.sizes([axis]) != (1,)]
        long = [*long[1:], *long[:1]] if views.view_of(left.x).is_in_order else long
        rows = [*(axis for axis in free if axis not in long), *long]
    # All of the left's free axes but the last count as a batch, along which the right repeats.
    outer = left.sizes(rows) or ((1,) if batch else ())
    a = in_shape(left.ordered(left.batch, rows, left.summed), (*batch, *outer, depth))
    spread = (1,) * (len(outer) - 1) if batch else ()
    if spread and right.sums_last:  # the fusion of attention looks for the keys' own transpose
        keys = right.ordered(right.batch, right.free, right.summed)
        b = moved_axis(in_shape(keys, (*batch, *spread, dims.product(columns), depth)), -1, -2)
    else:
        b = right.ordered(right.batch, right.summed, right.free)
        b = in_shape(b, (*batch, *spread, depth, dims.product(columns)))
    y = _matmul(a, b, to)
    y = views.reshaped(SSAValue.get(y), (*batch, *left.sizes(rows), *columns), left.x, right.x)
    start, end = len(batch), len(batch) + len(rows)
    middle = (start + rows.index(axis) for axis in free)
    return views.transposed(y, [*range(start), *middle, *range(end, end + len(columns))])


def _before_flattening(
    left: _DotOperand, right: _DotOperand
) -> tuple[_DotOperand, _DotOperand] | None:
    """Weights can follow the order in which a flattened image lies, which saves a transpose."""
    flatten = left.x.owner
    if not isinstance(flatten, nn.Reshaping) or not views.is_fixed(right.x) or left.batch:
        return None
    image, shape = views.view_of(flatten.x), facts(flatten.x).dims
    if image.is_in_order or left.summed != [1] or facts(left.x).dims[:-1] != shape[:1]:
        return None
    weights = right.ordered(right.summed, right.free)
    weights = in_shape(weights, (*shape[1:], *right.sizes(right.free)))
    inner = [*range(len(shape) - 1)]
    return _DotOperand(flatten.x, [], [axis + 1 for axis in inner]), _DotOperand(weights, [], inner)
