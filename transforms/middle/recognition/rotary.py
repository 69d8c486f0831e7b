"""Rotary embedding."""

from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from planish.dialects import dims, nn
from planish.dialects.dims import Dim
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.patterns import Capture, Pattern, x
from planish.dialects.tensor import fits_into
from planish.transforms.constants import array, derived, is_constant
from planish.transforms.middle.recognition.axes import in_shape, padded, repeated, without_units
from planish.transforms.middle.recognition.runtime import lacks_kernel
from planish.transforms.rule import EXACT, ROUNDING, Declined, Outcome, Rule

_FIRST, _SECOND, _COS, _SIN = map(Capture, ("first", "second", "cos", "sin"))


def _times(a: Pattern, b: Pattern) -> Pattern:
    return nn.Multiply.of(a, b).alone()


@dataclass(frozen=True)
class _Part:
    """`whole[..., start:start + size]`"""

    whole: SSAValue
    start: Dim
    size: Dim


def _part(value: SSAValue) -> _Part | None:
    op, shape = value.owner, facts(value).dims
    if isinstance(op, nn.Split) and facts(op.x).axis(op.axis) == len(shape) - 1:
        earlier = op.results[: op.results.index(value)]
        return _Part(op.x, sum(facts(part).dims[-1] for part in earlier), shape[-1])
    if isinstance(op, nn.Slice) and (ranges := op.ranges()) and list(ranges) == [len(shape) - 1]:
        start, _, step = ranges[len(shape) - 1]
        first = nn.position(start, facts(op.x).dims[-1])
        return _Part(op.x, first, shape[-1]) if step == 1 and first is not None else None
    return None


def _halved(first: SSAValue, second: SSAValue) -> SSAValue | None:
    """The value whose last axis starts with these two parts of one size."""
    a, b = _part(first), _part(second)
    if a is None or a.start != 0 or not isinstance(a.size, int):
        return None
    return a.whole if b == _Part(a.whole, a.size, a.size) else None


def _is_along_last(concat: nn.Concat) -> bool:
    return facts(concat.result).axis(concat.axis) == facts(concat.result).rank - 1


class FuseRotatedHalf(Rule):
    """x * cos + concat(-second half, first half) * sin -> rotary_embedding(x, cos, sin)"""

    numerics = ROUNDING
    _turned = nn.Concat.of(nn.Negate.of(_SECOND).alone(), _FIRST).as_op("turned").alone()
    pattern = nn.Add.of(_times(_turned, _SIN), _times(x, _COS))

    def rewrite(
        self,
        op: nn.Add,
        x: SSAValue,
        turned: nn.Concat,
        first: SSAValue,
        second: SSAValue,
        cos: SSAValue,
        sin: SSAValue,
    ) -> Outcome:
        if not _is_along_last(turned) or (whole := _halved(first, second)) is None:
            return None
        size = 2 * facts(first).dims[-1]
        if x is not whole and _part(x) != _Part(whole, 0, size):
            return None
        if any(facts(value).dims[-1:] != (size,) for value in (x, cos, sin)):
            return None
        cosines, sines = _one_half(cos), _one_half(sin)
        if cosines is None or sines is None:
            return Declined("the two halves of the angles may differ")
        return _rotated(op, x, cosines, sines)


class FuseRotatedPair(Rule):
    """concat(a * cos - b * sin, b * cos + a * sin) of the halves of x -> rotary_embedding"""

    numerics = ROUNDING
    pattern = nn.Concat.of(
        nn.Subtract.of(_times(_FIRST, _COS), _times(_SECOND, _SIN)).alone(),
        nn.Add.of(_times(_SECOND, _COS), _times(_FIRST, _SIN)).alone(),
    )

    def rewrite(
        self, op: nn.Concat, first: SSAValue, second: SSAValue, cos: SSAValue, sin: SSAValue
    ) -> Outcome:
        if not _is_along_last(op) or (whole := _halved(first, second)) is None:
            return None
        size = facts(first).dims[-1]
        if not isinstance(size, int) or any(facts(t).dims[-1:] != (size,) for t in (cos, sin)):
            return None
        is_all = facts(whole).dims[-1] == 2 * size
        return _rotated(
            op, whole if is_all else nn.Slice(whole, [0], [2 * size], [-1]).result, cos, sin
        )


def _rotated(op: Operation, x: SSAValue, cos: SSAValue, sin: SSAValue) -> Outcome:
    """`cos` and `sin` hold one angle for each pair, and broadcast against `x`."""
    shape = facts(x).dims
    if len(shape) not in (3, 4) or not isinstance(depth := shape[-1], int):
        return Declined("the operand must have rank 3 or 4")
    if not all(fits_into(facts(table).dims[:-1], shape[:-1]) for table in (cos, sin)):
        return Declined("the angles may widen the result")
    sizes = [padded(facts(table).dims, len(shape)) for table in (cos, sin)]
    head_axis = next((axis for axis in (1, 2) if all(s[axis] == 1 for s in sizes)), None)
    if len(shape) == 4 and head_axis is None:
        return Declined("the angles differ from head to head")
    kept = [axis for axis in range(len(shape)) if len(shape) == 3 or axis != head_axis]
    batch, length = shape[kept[0]], shape[kept[1]]
    # ONNX Runtime does not broadcast the angles over the batch.
    tables = [
        repeated(in_shape(table, tuple(own[axis] for axis in kept)), (batch, length, 1), op, x)
        for table, own in zip((cos, sin), sizes, strict=True)
    ]
    if len(shape) == 4 and head_axis == 1:
        return lacks_kernel(x) or nn.RotaryEmbedding(x, *tables)
    if not isinstance(heads := dims.product(shape[2:-1]), int):
        return Declined("the number of heads is not known")
    joined = in_shape(x, (batch, length, heads * depth))
    return lacks_kernel(x) or in_shape(
        nn.RotaryEmbedding(joined, *tables, num_heads=heads).result, shape
    )


def _one_half(table: SSAValue, depth: int = 10) -> SSAValue | None:
    """The first half of the last axis, if the second is shown to repeat it."""
    op, shape = table.owner, facts(table).dims
    if not shape or shape[-1] == 1:
        return table
    if not isinstance(op, NnOp) or not isinstance(shape[-1], int) or op.is_random or not depth:
        return None
    size = shape[-1] // 2
    if is_constant(table):
        data = array(table)
        is_twice = data[..., :size].tobytes() == data[..., size:].tobytes()
        return (
            derived(lambda a: a[..., :size], table, shape=(*data.shape[:-1], size))
            if is_twice
            else None
        )
    if isinstance(op, nn.Concat) and _is_along_last(op):
        return op.values[0] if tuple(op.values) == (op.values[0],) * 2 else None
    if op.elementwise and table is op.result and None not in op.inputs:
        halves = [_one_half(operand, depth - 1) for operand in op.operands]
        return None if None in halves else op.with_inputs(*halves).result
    if not _keeps_last_axis(op) or (half := _one_half(op.operands[0], depth - 1)) is None:
        return None
    if isinstance(op, nn.Reshaping):
        return in_shape(half, (*shape[:-1], size))
    return op.with_inputs(half, *op.inputs[1:]).result


def _keeps_last_axis(op: NnOp) -> bool:
    if not isinstance(op, nn.Reshaping | nn.Gather | nn.Slice | nn.Transpose):
        return False
    source, shape = facts(op.operands[0]), facts(op.result).dims
    match op:
        case nn.Gather():
            return source.axis(op.axis) != source.rank - 1
        case nn.Slice():
            return (ranges := op.ranges()) is not None and source.rank - 1 not in ranges
        case nn.Transpose():
            return op.permutation[-1] == source.rank - 1
    return source.dims[-1:] == shape[-1:] and without_units(source.dims) == without_units(shape)


class AbsorbUnrotatedPart(Rule):
    """concat(rotary_embedding(x[..., :n]), x[..., n:]) -> rotary_embedding(x) of n elements"""

    numerics = EXACT
    pattern = nn.Concat.of(nn.RotaryEmbedding.of(...).as_op("rotary").alone(), Capture("rest"))

    def rewrite(self, op: nn.Concat, rotary: nn.RotaryEmbedding, rest: SSAValue) -> Outcome:
        shape, front = facts(op.result).dims, _part(rotary.x)
        if len(shape) != 4 or not _is_along_last(op) or front is None or front.start != 0:
            return None
        if _part(rest) != _Part(front.whole, front.size, facts(front.whole).dims[-1] - front.size):
            return None
        size = rotary.rotary_embedding_dim or front.size
        if not isinstance(size, int):
            return None
        return rotary.with_inputs(front.whole, *rotary.inputs[1:], rotary_embedding_dim=size)
