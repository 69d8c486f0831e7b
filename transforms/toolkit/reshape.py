"""Gives a value a symbolic shape in one op whose other operands are constants."""

from xdsl.ir import Operation, SSAValue

from planish.dialects import dims, nn
from planish.dialects.dims import Dim, Shape
from planish.dialects.inference import facts


def keeps_order(op: object) -> bool:
    """Whether `op` only gives its first operand another shape."""
    if isinstance(op, nn.Transpose) and (shape := facts(op.x).shape) is not None:
        moved = [axis for axis in op.permutation if shape[axis] != 1]
        return moved == sorted(moved)
    return isinstance(op, nn.Reshaping)


def constant_target(source: Shape, shape: Shape, nonzero: Dim = 1) -> list[int] | None:
    """The numbers, 0s and -1 that reshape `source` to `shape`, also when the tensor is empty.

    A -1 fails where the other sizes multiply to 0. `nonzero` is a product known not to be 0.
    """
    target = [
        size if isinstance(size, int) and size else 0 if source[axis : axis + 1] == (size,) else -1
        for axis, size in enumerate(shape)
    ]
    if -1 not in target:
        return target
    others = [size for size, entry in zip(shape, target, strict=True) if entry != -1]
    is_safe = all(
        dims.at_most(1, size) or dims.exact_quotient(nonzero, size) is not None for size in others
    )
    return target if is_safe and target.count(-1) == 1 else None


def reshaped(x: SSAValue, shape: Shape, nonzero: Dim = 1) -> SSAValue | None:
    """`x` in `shape`, which must hold as many elements; None if that needs a computed shape."""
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
    """What a -1 in the target of `op` shows not to be 0, since `op` would fail."""
    target = facts(op.shape).contents if isinstance(op, nn.Reshape) else None
    if not isinstance(op, nn.Reshape) or target is None or -1 not in target:
        return 1
    sizes = zip(facts(op.result).dims, target, strict=True)
    return dims.product(size for size, entry in sizes if entry != -1) or 1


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
