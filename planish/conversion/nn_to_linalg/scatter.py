"""Lowers the ops that write by index, to loops: updates may collide, so their order counts."""

from collections.abc import Callable, Sequence

from xdsl.ir import SSAValue

from planish.conversion.nn_to_linalg import generics, sizes, values, views
from planish.conversion.nn_to_linalg.base import LinalgLowering
from planish.conversion.nn_to_linalg.gathering import from_front, nan_if_outside
from planish.conversion.nn_to_linalg.layout import replaced
from planish.conversion.nn_to_linalg.loops import apart, counted
from planish.conversion.nn_to_linalg.scalars import Scalar
from planish.conversion.nn_to_linalg.sizes import index
from planish.dialects import nn
from planish.dialects.dims import Dim, Shape
from planish.dialects.inference import facts, set_facts
from planish.dialects.tensor import Tensor

_COMBINE: dict[str, generics.Body] = {
    "add": Scalar.__add__,
    "mul": Scalar.__mul__,
    "max": Scalar.maximum,
    "min": Scalar.minimum,
}


def _for_each(
    shape: Shape, start: SSAValue, step: Callable[[SSAValue, Shape], SSAValue]
) -> SSAValue:
    """Returns `start` after `step` has changed it for each place in `shape`, in row-major order.

    It is one flat loop, since IREE loses dynamic sizes in nested ones.
    """
    if sizes.count(shape) == 1:
        return apart(start, lambda: step(start, (0,) * len(shape)))
    known = Tensor(facts(start).dtype, sizes.shape(start))

    def trip(counter: Scalar, carried: Sequence[SSAValue]) -> tuple[list[SSAValue], None]:
        set_facts(carried[0], known)
        with sizes.inside():
            rest: Dim = sizes.symbol(lambda: counter)
            place: Shape = ()
            for size in reversed(shape[1:]):
                rest, place = rest // size, (rest % size, *place)
            return [step(carried[0], (rest, *place)[: len(shape)])], None

    (result,) = counted([start], trip, index(sizes.count(shape)))
    set_facts(result, known)
    return result


def _coordinate(op: nn.Scattering, entry: Shape, axis: int) -> Dim:
    """Returns the place along `axis` that an entry of the index gives."""
    size = sizes.shape(op.data)[axis]
    return sizes.symbol(lambda: from_front(values.extract(op.index, [*map(index, entry)]), size))


def _checked(
    op: nn.Scattering, new: SSAValue, entries: Sequence[Shape], lengths: Shape
) -> SSAValue:
    """Returns the update, or NaNs if one of these entries of the index is out of range."""
    if not (dtype := facts(new).dtype).is_float:
        return new
    given = [values.extract(op.index, [*map(index, entry)]) for entry in entries]
    return generics.elementwise(dtype, lambda x: nan_if_outside(x, given, lengths), new)


def _written(op: nn.Scattering, new: SSAValue, data: SSAValue, offsets: Shape) -> SSAValue:
    if op.reduction != "none":
        old = views.extract_slice(data, offsets, sizes.shape(new))
        new = generics.elementwise(facts(data).dtype, _COMBINE[op.reduction], old, new)
    return views.insert_slice(new, data, offsets)


class LowerScatterElements(LinalgLowering):
    roots = (nn.ScatterElements,)

    @classmethod
    def why_unsupported(cls, op: nn.Scattering) -> str | None:
        return "it takes a mean" if op.reduction == "mean" else None

    def lower(self, op: nn.ScatterElements) -> SSAValue:
        axis = facts(op.data).axis(op.axis)

        def step(data: SSAValue, place: Shape) -> SSAValue:
            new = views.extract_slice(op.updates, place, (1,) * len(place))
            new = _checked(op, new, [place], (sizes.shape(op.data)[axis],))
            return _written(op, new, data, replaced(place, axis, _coordinate(op, place, axis)))

        return _for_each(sizes.shape(op.index), op.data, step)


class LowerScatterND(LinalgLowering):
    roots = (nn.ScatterND,)

    @classmethod
    def why_unsupported(cls, op: nn.Scattering) -> str | None:
        if not isinstance(facts(op.index).dims[-1], int):
            return "the number of coordinates is not known"
        return LowerScatterElements.why_unsupported(op)

    def lower(self, op: nn.ScatterND) -> SSAValue:
        *outer, depth = sizes.shape(op.index)
        assert isinstance(depth, int)
        rest = sizes.shape(op.updates)[len(outer) :]
        origin = (0,) * len(rest)

        def step(data: SSAValue, place: Shape) -> SSAValue:
            row = views.extract_slice(op.updates, (*place, *origin), (*(1,) * len(outer), *rest))
            entries = [(*place, axis) for axis in range(depth)]
            row = _checked(op, row, entries, sizes.shape(op.data)[:depth])
            start = (_coordinate(op, (*place, axis), axis) for axis in range(depth))
            return _written(op, views.reshape(row, (*(1,) * depth, *rest)), data, (*start, *origin))

        return _for_each(tuple(outer), op.data, step)


RULES = (LowerScatterElements, LowerScatterND)
