"""Rotary embedding."""

from dataclasses import dataclass

from xdsl.ir import SSAValue

from planish.dialects import dims, nn
from planish.dialects.dims import Dim
from planish.dialects.inference import facts
from planish.dialects.patterns import Capture, Pattern, x
from planish.dialects.tensor import fits_into
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome, Rule
from planish.transforms.rules.fusion.attention.angles import by_pair, is_along_last
from planish.transforms.toolkit.reshape import padded, repeated, reshaped_from_source

_FIRST, _SECOND, _COS, _SIN = map(Capture, ("first", "second", "cos", "sin"))


def _times(a: Pattern, b: Pattern) -> Pattern:
    return nn.Multiply.of(a, b).alone()


@dataclass(frozen=True)
class _LastAxisSlice:
    """`whole[..., start::step][..., :size]`"""

    whole: SSAValue
    start: Dim
    size: Dim
    step: Dim = 1


def _part(value: SSAValue) -> _LastAxisSlice | None:
    op, shape = value.owner, facts(value).dims
    if isinstance(op, nn.Split) and facts(op.x).axis(op.axis) == len(shape) - 1:
        earlier = op.results[: op.results.index(value)]
        return _LastAxisSlice(op.x, sum(facts(part).dims[-1] for part in earlier), shape[-1])
    if isinstance(op, nn.Slice) and (ranges := op.ranges()) and list(ranges) == [len(shape) - 1]:
        start, _, step = ranges[len(shape) - 1]
        first = nn.position(start, facts(op.x).dims[-1])
        return None if first is None else _LastAxisSlice(op.x, first, shape[-1], step)
    return None


def _halved(first: SSAValue, second: SSAValue) -> SSAValue | None:
    """Returns the value whose last axis starts with these two parts of one size."""
    a, b = _part(first), _part(second)
    if a is None or (a.start, a.step) != (0, 1) or not isinstance(a.size, int):
        return None
    return a.whole if b == _LastAxisSlice(a.whole, a.size, a.size) else None


class FuseRotatedHalf(Rule):
    """x * cos + concat(-second half, first half) * sin -> rotary_embedding(x, cos, sin)"""

    numerics = ROUNDING
    fuses = nn.RotaryEmbedding
    formula = "x * cos + concat(-second half, first half) * sin"
    _turned = nn.Concat.of(nn.Negate.of(_SECOND).alone(), _FIRST).as_op("turned").alone()
    pattern = nn.Add.of(_times(_turned, _SIN), _times(x, _COS))

    def rewrite(
        self,
        x: SSAValue,
        turned: nn.Concat,
        first: SSAValue,
        second: SSAValue,
        cos: SSAValue,
        sin: SSAValue,
    ) -> Outcome:
        if not is_along_last(turned) or (whole := _halved(first, second)) is None:
            return None
        size = 2 * facts(first).dims[-1]
        if x is not whole and _part(x) != _LastAxisSlice(whole, 0, size):
            return None
        return _rotated_by_element(x, cos, sin, size, interleaved=False)


class FuseRotatedNeighbours(Rule):
    """x * cos + (-x[1], x[0], -x[3], x[2] ...) * sin -> rotary_embedding, interleaved"""

    numerics = ROUNDING
    fuses = nn.RotaryEmbedding
    formula = "x * cos + (-x[1], x[0], -x[3], x[2] ...) * sin"
    _stacked = nn.Concat.of(
        nn.Reshaping.of(nn.Negate.of(_SECOND).alone(), ...), nn.Reshaping.of(_FIRST, ...)
    )
    _turned = nn.Reshaping.of(_stacked.as_op("stacked").alone(), ...).named("turned")
    pattern = nn.Add.of(_times(_turned, _SIN), _times(x, _COS))

    def rewrite(
        self,
        x: SSAValue,
        turned: SSAValue,
        stacked: nn.Concat,
        first: SSAValue,
        second: SSAValue,
        cos: SSAValue,
        sin: SSAValue,
    ) -> Outcome:
        shape = facts(x).dims
        if not shape or facts(turned).dims != shape or not is_along_last(stacked):
            return None
        pairs = shape[-1] // 2
        even, odd = (_LastAxisSlice(x, start, pairs, 2) for start in (0, 1))
        if (_part(first), _part(second)) != (even, odd):
            return None
        if any(facts(value).dims[-1] != 1 for value in stacked.values):
            return None
        return _rotated_by_element(x, cos, sin, 2 * pairs, interleaved=True)


class FuseRotatedPair(Rule):
    """concat(a * cos - b * sin, b * cos + a * sin) of the halves of x -> rotary_embedding"""

    numerics = ROUNDING
    fuses = nn.RotaryEmbedding
    formula = "concat(a * cos - b * sin, b * cos + a * sin) of the halves of x"
    pattern = nn.Concat.of(
        nn.Subtract.of(_times(_FIRST, _COS), _times(_SECOND, _SIN)).alone(),
        nn.Add.of(_times(_SECOND, _COS), _times(_FIRST, _SIN)).alone(),
    )

    def rewrite(
        self, op: nn.Concat, first: SSAValue, second: SSAValue, cos: SSAValue, sin: SSAValue
    ) -> Outcome:
        if not is_along_last(op) or (whole := _halved(first, second)) is None:
            return None
        size = facts(first).dims[-1]
        if not isinstance(size, int) or any(facts(t).dims[-1:] != (size,) for t in (cos, sin)):
            return None
        if facts(whole).dims[-1] != 2 * size:
            whole = nn.Slice(whole, [0], [2 * size], [-1]).result
        return _rotated(whole, cos, sin)


def _rotated_by_element(
    x: SSAValue, cos: SSAValue, sin: SSAValue, size: Dim, *, interleaved: bool
) -> Outcome:
    if any(facts(value).dims[-1:] != (size,) for value in (x, cos, sin)):
        return None
    cosines, sines = by_pair(cos, interleaved), by_pair(sin, interleaved)
    if cosines is None or sines is None:
        return Declined("the two angles of a pair may differ")
    return _rotated(x, cosines, sines, interleaved=interleaved)


def _rotated(x: SSAValue, cos: SSAValue, sin: SSAValue, *, interleaved: bool = False) -> Outcome:
    """Builds the rotation of `x`. `cos` and `sin` hold one angle for each pair, and broadcast."""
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
    # The op takes an angle for each sample: it does not broadcast them.
    tables = []
    for table, own in zip((cos, sin), sizes, strict=True):
        without_heads = reshaped_from_source(table, tuple(own[axis] for axis in kept))
        tables.append(repeated(without_heads, (batch, length, 1), x))
    if len(shape) == 4 and head_axis == 1:
        return nn.RotaryEmbedding(x, *tables, interleaved=interleaved)
    if not isinstance(heads := dims.product(shape[2:-1]), int):
        return Declined("the number of heads is not known")
    joined = reshaped_from_source(x, (batch, length, heads * depth))
    rotated = nn.RotaryEmbedding(joined, *tables, num_heads=heads, interleaved=interleaved)
    return reshaped_from_source(rotated.result, shape)


class AbsorbUnrotatedPart(Rule):
    """concat(rotary_embedding(x[..., :n]), x[..., n:]) -> rotary_embedding(x) of n elements"""

    numerics = EXACT
    _rotary = nn.RotaryEmbedding.of(x, ...).as_op("rotary").alone()
    _joined = nn.RotaryEmbedding.of(nn.Reshaping.of(x, ...), ...).as_op("rotary").alone()
    pattern = nn.Concat.of(_rotary | nn.Reshaping.of(_joined, ...).alone(), Capture("rest"))

    def rewrite(
        self, op: nn.Concat, rotary: nn.RotaryEmbedding, x: SSAValue, rest: SSAValue
    ) -> Outcome:
        shape, front = facts(op.result).dims, _part(x)
        if len(shape) != 4 or not is_along_last(op) or facts(op.values[0]).dims != facts(x).dims:
            return None
        if front is None or (front.start, front.step) != (0, 1) or not isinstance(front.size, int):
            return None
        left = facts(front.whole).dims[-1] - front.size
        if _part(rest) != _LastAxisSlice(front.whole, front.size, left):
            return None
        size, whole = rotary.rotary_embedding_dim or front.size, front.whole
        if rotary.x is not x:
            joined = (*shape[:2], shape[2] * front.size)
            if facts(rotary.x).dims != joined or rotary.num_heads != shape[2]:
                return None
            whole = reshaped_from_source(whole, (*shape[:2], shape[2] * shape[3]))
        fused = rotary.with_inputs(whole, *rotary.inputs[1:], rotary_embedding_dim=size)
        return reshaped_from_source(fused.result, shape)
