"""The builder of reshapes. What it makes is right for every size, also on an empty tensor."""

from collections.abc import Iterable, Sequence

from xdsl.ir import Operation, SSAValue

from planish.dialects import dims, nn
from planish.dialects.dims import Dim, Shape
from planish.dialects.dtypes import I64
from planish.dialects.inference import facts
from planish.transforms.toolkit.sizes import function_inputs, shape_value


def keeps_order(op: object) -> bool:
    """Whether `op` only gives its first operand another shape."""
    if isinstance(op, nn.Transpose) and (shape := facts(op.x).shape) is not None:
        moved = [axis for axis in op.permutation if shape[axis] != 1]
        return moved == sorted(moved)
    return isinstance(op, nn.Reshaping)


def reordering(sizes: Shape, ops: Iterable[Operation]) -> tuple[int, ...] | None:
    """Returns the permutation that a row of reshapes and transposes applies to axes of `sizes`.

    Axes of size 1 are left out. None if a transpose cuts through one of the axes.
    """
    order = [axis for axis, size in enumerate(sizes) if size != 1]
    for op in ops:
        if isinstance(op, nn.Transpose):
            rest, groups = iter(order), []
            for size in facts(op.x).dims:
                group: list[int] = []
                while dims.product(sizes[axis] for axis in group) != size:
                    if (axis := next(rest, None)) is None:
                        return None
                    group.append(axis)
                groups.append(group)
            if next(rest, None) is not None:
                return None
            order = [axis for place in op.permutation for axis in groups[place]]
    return tuple(order)


def constant_target(source: Shape, shape: Shape, nonzero: Dim = 1) -> list[int] | None:
    """Returns the numbers, 0s and -1 that reshape `source` to `shape`, even if it is empty.

    A -1 fails where the other sizes multiply to 0. `nonzero` is a product known not to be 0.
    """
    if (target := target_unless_empty(source, shape)) is None or -1 not in target:
        return target
    others = [size for size, entry in zip(shape, target, strict=True) if entry != -1]
    is_safe = all(
        dims.at_most(1, size) or dims.exact_quotient(nonzero, size) is not None for size in others
    )
    return target if is_safe else None


def target_unless_empty(source: Shape, shape: Shape) -> list[int] | None:
    """Returns the numbers, 0s and -1 that reshape `source` to `shape`, unless it is empty."""
    target = [
        size if isinstance(size, int) and size else 0 if source[axis : axis + 1] == (size,) else -1
        for axis, size in enumerate(shape)
    ]
    return target if target.count(-1) <= 1 else None


def reshaped(x: SSAValue | Operation, shape: Sequence[Dim]) -> SSAValue:
    """Reshapes `x` to a `shape` of as many elements. It computes sizes only where it must."""
    x, shape = SSAValue.get(x), tuple(shape)
    is_plain = facts(x).dims != shape and constant_target(facts(x).dims, shape) is not None
    return (None if is_plain else _without_sizes(x, shape)) or reshape_op(x, shape).result


def reshape_op(x: SSAValue, shape: Shape) -> nn.Reshape:
    """Reshapes `x` to `shape` with a Reshape, even where another op would do."""
    if (target := constant_target(facts(x).dims, shape)) is not None:
        return nn.Reshape(x, nn.constant(target, I64))
    return nn.Reshape(x, shape_value(shape, x), allowzero=needs_allowzero(facts(x).dims, shape))


def needs_allowzero(source: Shape, shape: Shape) -> bool:
    """Whether a reshape needs allowzero, without which a 0 copies a size of the source."""
    moved = (size for axis, size in enumerate(shape) if source[axis : axis + 1] != (size,))
    return not all(dims.at_most(1, size) for size in moved)


def reshaped_from_source(value: SSAValue, shape: Shape) -> SSAValue:
    """Reshapes the earliest source of `value` that allows it. It computes sizes only if it must."""
    sources = [source for source in reshape_sources(value) if facts(source).shape is not None]
    same = [source for source in sources if facts(source).shape == shape]
    for source in reversed(same or sources):
        if (result := reshaped_in_one_op(source, shape)) is not None:
            return result
    return _without_sizes(value, shape) or reshaped(sources[-1], shape)


def _without_sizes(x: SSAValue, shape: Shape) -> SSAValue | None:
    if (result := reshaped_in_one_op(x, shape)) is not None:
        return result
    if without_units(facts(x).dims) != without_units(shape):
        return None
    dropped = [axis for axis, size in enumerate(facts(x).dims) if size == 1]
    added = [axis for axis, size in enumerate(shape) if size == 1]
    return nn.Unsqueeze(nn.Squeeze(x, dropped), added).result


def reshaped_in_one_op(x: SSAValue, shape: Shape, nonzero: Dim = 1) -> SSAValue | None:
    """Returns `x` in `shape` by one op whose other operands are constants, if there is one."""
    source = facts(x).dims
    if source == shape:
        return x
    op: Operation
    if added := _unit_axes_added(source, shape):
        op = nn.Unsqueeze(x, added)
    elif dropped := _unit_axes_added(shape, source):
        op = nn.Squeeze(x, dropped)
    elif (target := constant_target(source, shape, nonzero)) is not None:
        op = nn.Reshape(x, target)
    elif (axis := _flattened_at(source, shape)) is not None:
        op = nn.Flatten(x, axis=axis)
    elif len(source) == len(shape) and without_units(source) == without_units(shape):
        old, new = (sorted(range(len(s)), key=lambda a: s[a] == 1) for s in (source, shape))
        op = nn.Transpose(x, perm=[old[new.index(axis)] for axis in range(len(shape))])
    else:
        return None
    return op.results[0]


def nonzero_product(op: object) -> Dim:
    """Returns what a -1 in the target of `op` shows not to be 0, since `op` would fail."""
    target = facts(op.shape).contents if isinstance(op, nn.Reshape) else None
    if not isinstance(op, nn.Reshape) or target is None or -1 not in target:
        return 1
    sizes = zip(facts(op.result).dims, target, strict=True)
    return dims.product(size for size, entry in sizes if entry != -1) or 1


def reshape_sources(value: SSAValue) -> list[SSAValue]:
    """Returns `value`, then each earlier value that holds the same elements in the same order."""
    found = [value]
    while isinstance(op := found[-1].owner, Operation) and keeps_order(op):
        found.append(op.operands[0])
    return found


def repeated(value: SSAValue, shape: Shape, *holders: SSAValue) -> SSAValue:
    """Returns `value` broadcast with `shape`, whose sizes the model's inputs or `holders` have.

    Reading them from the inputs lets every layer share the result.
    """
    rank = max(len(shape), facts(value).rank)
    own = padded(facts(value).dims, rank)
    wanted = [
        1 if size == old else size for size, old in zip(padded(shape, rank), own, strict=True)
    ]
    if facts(value).rank == rank:
        wanted = wanted[next((i for i, size in enumerate(wanted) if size != 1), rank) :]
    if not wanted:
        return value
    sizes = shape_value(wanted, *function_inputs(holders[0]), *holders)
    return nn.Broadcast(value, sizes, mode="bidirectional").result


def padded(shape: Shape, rank: int) -> Shape:
    """Returns the shape as broadcasting reads it."""
    return (1,) * (rank - len(shape)) + shape


def without_units(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)


def _unit_axes_added(source: Shape, shape: Shape) -> list[int]:
    added: list[int] = []
    for axis, size in enumerate(shape):
        position = axis - len(added)
        if source[position : position + 1] != (size,):
            added.append(axis)
    fits = len(source) + len(added) == len(shape) and all(shape[axis] == 1 for axis in added)
    return added if fits else []


def _flattened_at(source: Shape, shape: Shape) -> int | None:
    cuts = range(len(source) + 1) if len(shape) == 2 else ()
    return next(
        (a for a in cuts if (dims.product(source[:a]), dims.product(source[a:])) == shape), None
    )
