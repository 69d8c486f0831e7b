"""For a runtime that works out a formula for each size, and must find two of them the same.

It takes a slice to be as long as its bounds say, so a slice can give a size any formula.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import reduce

from xdsl.ir import SSAValue

from planish.analysis.constants import is_constant
from planish.analysis.origins import origins_of_size
from planish.dialects import dims, nn
from planish.dialects.dims import Dim, Expr
from planish.dialects.errors import InvalidOp
from planish.dialects.op import NnOp
from planish.transforms.decompositions.base import Workaround
from planish.transforms.decompositions.open_sizes import as_data
from planish.transforms.rewrite.rule import EXACT, Outcome
from planish.transforms.toolkit.build import Value, cast, tensor
from planish.transforms.toolkit.reshape import reshaped
from planish.transforms.toolkit.sizes import function_inputs, shape_value


def _is_rounded(size: Dim) -> bool:
    """Whether it divides or clamps. A runtime simplifies such formulas less far than we do."""
    return isinstance(size, Expr) and any(atom.function for atom in size.atoms())


def _divides_by_open_size(size: Dim) -> bool:
    atoms = size.atoms() if isinstance(size, Expr) else ()
    return any(
        (atom.function == "//" and isinstance(atom.arguments[1], Expr))
        or any(map(_divides_by_open_size, atom.arguments))
        for atom in atoms
    )


def _origins_differ(a: SSAValue, b: SSAValue, size: Dim) -> bool:
    return a is not b and _is_rounded(size) and origins_of_size(a, size) != origins_of_size(b, size)


def _is_intricate(factors: Sequence[Dim]) -> bool:
    """Whether a runtime may spell their product in its own way. It may not multiply out sums."""
    sums = [size for size in factors if isinstance(size, Expr) and len(size.terms) > 1]
    return len(sums) > 1 or any(map(_is_rounded, factors))


def _bounds(value: SSAValue, axis: int) -> tuple[Dim, Dim] | None:
    """Returns the start and the end, if `value` is a slice along `axis` with a step of 1."""
    ranges = value.owner.ranges() if isinstance(value.owner, nn.Slice) else None
    start, end, step = (ranges or {}).get(axis, (0, 0, 0))
    return (start, end) if step == 1 else None


def _is_spelled(value: SSAValue, axis: int, size: Dim) -> bool:
    """Whether the axis has this formula, or is cut to it."""
    bounds = _bounds(value, axis)
    return tensor(value).dims[axis] == size or (
        bounds is not None and bounds[1] - bounds[0] == size
    )


def _size_of(x: Value, axis: int) -> Value:
    return nn.Gather(nn.ShapeOf(x), [axis])


def is_in_branch(op: NnOp) -> bool:
    return isinstance(op.parent_op(), nn.If)


def _first(size: Value) -> Value:
    return nn.Range(0, reshaped(size, ()), 1)


def _cut_to(op: NnOp, x: Value, axis: int, size: Value) -> Value:
    """Gives an axis the formula of `size`. Where it has another size, the cut is out of range."""
    excess = nn.Subtract(_size_of(x, axis), size)
    if is_in_branch(op):  # where a runtime may not take bounds that are computed
        start = nn.Multiply(nn.Multiply(excess, excess), 2)
        return nn.Gather(x, nn.Add(_first(size), start), axis=axis)
    start = nn.Multiply(excess, 2)
    return nn.Slice(x, start, nn.Add(start, size), [axis])


def _model_operand(op: nn.Concat, axis: int) -> SSAValue | None:
    size = tensor(op).dims[axis]
    return next((value for value in op.values if tensor(value).dims[axis] == size), None)


def unequal_axes(op: nn.Concat, value: SSAValue, *, by_origin: bool) -> list[int]:
    """Returns the axes where an operand's size is not spelled as the result's, nor cut to that.

    With `by_origin`, sizes that are rounded or unknown must also have been worked out in one place.
    """

    def differs(axis: int, own: Dim, size: Dim) -> bool:
        if not _is_spelled(value, axis, size):
            return by_origin or not (dims.is_anonymous(size) or dims.is_anonymous(own))
        return by_origin and _origins_differ(value, _model_operand(op, axis) or value, size)

    sizes = enumerate(zip(tensor(value).dims, tensor(op).dims, strict=True))
    joined = tensor(op).axis(op.axis)
    return [axis for axis, pair in sizes if axis != joined and differs(axis, *pair)]


class CutToAgreedSizes(Workaround):
    """concat(a, b) -> the same, with both cut to the sizes that they have wherever the op runs"""

    numerics = EXACT
    roots = (nn.Concat,)
    lifts = ("equal_size_formulas", "sizes_of_one_origin")

    def decompose(self, op: nn.Concat) -> Outcome:
        def wanted(size: Dim) -> Value:
            """A runtime may simplify an operand's formula as it slices, so ours is safer."""
            if not _divides_by_open_size(size):
                with suppress(InvalidOp):
                    return shape_value([size], *function_inputs(op.values[0]))
            return shape_value([size], *op.values)

        axes = sorted({a for value in op.values for a in unequal_axes(op, value, by_origin=True)})
        ends, parts = [wanted(tensor(op).dims[axis]) for axis in axes], list[Value](op.values)
        if not axes:
            return None
        if not is_in_branch(op):
            joined = nn.Concat(*ends, axis=0)
            return op.with_inputs(*(nn.Slice(v, [0] * len(axes), joined, axes) for v in parts))
        for axis, places in zip(axes, map(_first, ends), strict=True):
            parts = [nn.Gather(part, places, axis=axis) for part in parts]
        return op.with_inputs(*parts)


def _batch(op: nn.Recurrent) -> tuple[int, Dim]:
    """Returns the batch axis of the input and of the states, and its size."""
    return (0, tensor(op).dims[0]) if op.layout else (1, tensor(op).dims[2])


def unequal_batches(op: nn.Recurrent) -> list[SSAValue]:
    """Returns the input and the states whose batch is not spelled as the result's."""
    operands = [op.x, *filter(None, op.inputs[5 : 5 + op.states])]
    if len(operands) == 1 or any(len(tensor(each).shape or ()) != 3 for each in operands):
        return []
    return [each for each in operands if not _is_spelled(each, *_batch(op))]


class CutToOneBatch(Workaround):
    """A recurrent layer -> the same, with its input and its states cut to one batch size"""

    numerics = EXACT
    roots = (nn.Recurrent,)
    lifts = ("equal_size_formulas",)

    def decompose(self, op: nn.Recurrent) -> Outcome:
        axis, size = _batch(op)
        batch = shape_value([size], *op.operands)
        cut = {value: _cut_to(op, value, axis, batch) for value in unequal_batches(op)}
        return op.with_inputs(*(value and cut.get(value, value) for value in op.inputs))


def unequal_batch_axes(op: nn.MatMul) -> list[int]:
    """Returns the batch axes, counted from the end, along which either operand may be repeated."""
    lhs, rhs = (tensor(value).shape or () for value in op.operands)
    axes = range(-min(len(lhs), len(rhs)), -2)
    return [a for a in axes if lhs[a] != rhs[a] and 1 not in (lhs[a], rhs[a])]


class BroadcastBatches(Workaround):
    """a @ b -> the same, once each is broadcast to the batch sizes of the other"""

    numerics = EXACT
    roots = (nn.MatMul,)
    lifts = ("equal_size_formulas",)

    def decompose(self, op: nn.MatMul) -> Outcome:
        axes = unequal_batch_axes(op)

        def widened(x: SSAValue, other: SSAValue) -> Value:
            sizes = [tensor(other).dims[a] if a in axes else 1 for a in range(axes[0], 0)]
            return nn.Broadcast(x, shape_value(sizes, other), mode="bidirectional")

        return op.with_inputs(widened(op.lhs, op.rhs), widened(op.rhs, op.lhs)) if axes else None


def volumes_differ(op: nn.Reshape) -> bool:
    """Whether the formulas do not show that the operand fills the new shape."""
    shape, entries = tensor(op.x).shape, tensor(op.shape).contents
    if shape is None or entries is None or any(map(dims.is_data, entries)):
        return False
    source = op.x.owner
    places = source.operands[1:] if isinstance(source, nn.Slice | nn.Gather) else ()
    if len(shape) == 1 and not all(map(is_constant, places)):
        return False  # it was cut to fit
    copied = [axis for axis, entry in enumerate(entries) if entry == 0 and not op.allowzero]
    have = [size for axis, size in enumerate(shape) if axis not in copied]
    want = [entry for axis, entry in enumerate(entries) if axis not in copied and entry != -1]
    for size in tuple(want):
        if size in have and not _origins_differ(op.shape, op.x, size):
            have.remove(size)
            want.remove(size)
    if _is_intricate(want) or (-1 not in entries and _is_intricate(have)):
        return True
    if -1 in entries:
        return 0 not in want and dims.exact_quotient(dims.product(have), dims.product(want)) is None
    return dims.product(have) != dims.product(want)


class CutToNewVolume(Workaround):
    """reshape(x, shape) -> reshape(flat x cut to the product of shape, shape)"""

    numerics = EXACT
    roots = (nn.Reshape,)
    lifts = ("equal_volume_formulas",)

    def decompose(self, op: nn.Reshape) -> Outcome:
        flat, entries = nn.Reshape(op.x, [-1]), tensor(op.shape).entries()
        sizes: dict[int, Value] = {
            axis: _new_size(op, axis) for axis, entry in enumerate(entries) if entry != -1
        }
        volume = reduce(nn.Multiply, list(sizes.values()) or [shape_value([1])])
        if -1 in entries:
            sizes[entries.index(-1)], cut = _with_rest(op, flat, volume)
        else:
            cut = _cut_to(op, flat, 0, volume)
        shape = nn.Concat(*(sizes[axis] for axis in sorted(sizes)), axis=0) if sizes else op.shape
        return nn.Reshape(cut, shape, allowzero=(self.target.opset or 14) >= 14)


def _new_size(op: nn.Reshape, axis: int) -> Value:
    """The size that an entry of the shape stands for. A 0 copies one, even a 0 at run time."""
    entry = tensor(op.shape).entries()[axis]
    if entry == 0 and not op.allowzero:
        return _size_of(op.x, axis)
    size = nn.Gather(op.shape, [axis])
    if op.allowzero or tensor(op).dims[axis] == entry or axis >= tensor(op.x).rank:
        return size
    is_zero = nn.Subtract(1, nn.Minimum(size, 1))
    return nn.Add(size, nn.Multiply(is_zero, _size_of(op.x, axis)))


def _with_rest(op: nn.Reshape, flat: Value, others: Value) -> tuple[Value, Value]:
    """Returns the size that a -1 stands for, and `flat` cut to the product of that and `others`."""
    (whole,), (divisor,) = tensor(flat).dims, tensor(others).entries()
    if isinstance(divisor, int):
        rest: Value = nn.Divide(_size_of(flat, 0), others)
    elif (quotient := dims.exact_quotient(whole, divisor)) is not None:
        rest = shape_value([quotient], *op.operands)
    else:
        return _with_counted_rest(op, flat, others)
    return rest, _cut_to(op, flat, 0, nn.Multiply(others, rest))


def _with_counted_rest(op: nn.Reshape, flat: Value, others: Value) -> tuple[Value, Value]:
    """No formula divides by an open size, but the length of a range gets a symbol of its own."""
    whole, divisor = as_data(_size_of(flat, 0)), as_data(others)
    quotient = nn.Divide(whole, divisor)
    is_uneven = nn.Minimum(nn.Subtract(whole, nn.Multiply(quotient, divisor)), 1)
    # A remainder makes the cut too long, so that it fails as the reshape would.
    counted = _first(nn.Add(quotient, nn.Multiply(is_uneven, nn.Add(whole, 1))))
    # The range is appended only so that it is computed before its length is needed.
    longer = nn.Concat(flat, cast(counted, tensor(op).dtype), axis=0)
    volume = nn.Multiply(others, rest := nn.ShapeOf(counted))
    return rest, nn.Gather(longer, _first(volume)) if is_in_branch(op) else nn.Slice(
        longer, [0], volume
    )


def open_squeezed_axes(op: nn.Squeeze) -> list[int]:
    """Returns the axes that it drops, though their formula is not 1."""
    x, axes = tensor(op.x), tensor(op.axes).ints if op.axes else None
    if x.shape is None or axes is None:
        return []
    return [axis for axis in x.axes(axes) if not _is_spelled(op.x, axis, 1)]


class CutToOne(Workaround):
    """squeeze(x) along an open axis -> squeeze(x cut to one element there)"""

    numerics = EXACT
    roots = (nn.Squeeze,)
    lifts = ("equal_volume_formulas",)

    def decompose(self, op: nn.Squeeze) -> Outcome:
        x: Value = op.x
        for axis in open_squeezed_axes(op):
            x = _cut_to(op, x, axis, shape_value([1]))
        return op.with_inputs(x, op.axes)
