"""Lowers the ops that write by index, to loops: updates may collide, so their order counts."""

from collections.abc import Callable

from xdsl.dialects import scf, tensor
from xdsl.ir import Block, SSAValue

from planish.dialects import nn
from planish.dialects.dims import Dim, Shape
from planish.dialects.inference import facts, set_facts
from planish.dialects.op import draft
from planish.dialects.tensor import Tensor
from planish.transforms.lowering import generics, sizes, values, views
from planish.transforms.lowering.gathering import from_front
from planish.transforms.lowering.lowering import Lowering
from planish.transforms.lowering.scalars import INDEX, Scalar, filling
from planish.transforms.lowering.sizes import index

_COMBINE: dict[str, generics.Body] = {
    "add": Scalar.__add__,
    "mul": Scalar.__mul__,
    "max": Scalar.maximum,
    "min": Scalar.minimum,
}


def _for_each(
    shape: Shape, start: SSAValue, step: Callable[[SSAValue, Shape], SSAValue], outer: Shape = ()
) -> SSAValue:
    """`start`, after `step` has changed it for each place in `shape`, in row-major order."""
    if not shape:
        return step(start, outer)
    known, block = facts(start), Block(arg_types=[INDEX.mlir, start.type])
    set_facts(block.args[1], Tensor(known.dtype, sizes.shape(start)))
    with filling(block) as (counter, carried), sizes.inside():
        place = (*outer, sizes.symbol(lambda: Scalar(counter, INDEX)))
        draft(scf.YieldOp(_for_each(shape[1:], carried, step, place)))
    bounds = index(0).value, index(shape[0]).value, index(1).value
    return values.made_like(scf.ForOp(*bounds, [start], block), start)


class LowerScatterElements(Lowering):
    roots = (nn.ScatterElements,)

    @classmethod
    def obstacle(cls, op: nn.Scattering) -> str | None:
        return "it takes a mean" if op.reduction == "mean" else None

    def lower(self, op: nn.ScatterElements) -> SSAValue:
        axis = facts(op.data).axis(op.axis)

        def step(data: SSAValue, place: Shape) -> SSAValue:
            at = list(map(index, place))
            new = values.extract(op.updates, at)
            at[axis] = from_front(values.extract(op.index, at), sizes.shape(data)[axis])
            if op.reduction != "none":
                new = _COMBINE[op.reduction](values.extract(data, at), new)
            return values.made_like(tensor.InsertOp(new.value, data, [i.value for i in at]), data)

        return _for_each(sizes.shape(op.index), op.data, step)


class LowerScatterND(Lowering):
    roots = (nn.ScatterND,)

    @classmethod
    def obstacle(cls, op: nn.Scattering) -> str | None:
        if not isinstance(facts(op.index).dims[-1], int):
            return "the number of coordinates is not known"
        return LowerScatterElements.obstacle(op)

    def lower(self, op: nn.ScatterND) -> SSAValue:
        shape, (*outer, depth) = sizes.shape(op.data), sizes.shape(op.index)
        assert isinstance(depth, int)
        rest = shape[depth:]
        origin, part = (0,) * len(rest), (*(1,) * depth, *rest)

        def step(data: SSAValue, place: Shape) -> SSAValue:
            def coordinate(axis: int) -> Dim:
                at = [*map(index, place), index(axis)]
                return sizes.symbol(lambda: from_front(values.extract(op.index, at), shape[axis]))

            offsets = (*map(coordinate, range(depth)), *origin)
            row = views.extract_slice(op.updates, (*place, *origin), (*(1,) * len(outer), *rest))
            new = views.reshape(row, part)
            if op.reduction != "none":
                old = views.extract_slice(data, offsets, part)
                new = generics.elementwise(facts(data).dtype, _COMBINE[op.reduction], old, new)
            return views.insert_slice(new, data, offsets)

        return _for_each(tuple(outer), op.data, step)


RULES = (LowerScatterElements, LowerScatterND)
