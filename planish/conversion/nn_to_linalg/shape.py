"""Lowers constants, the ops that read a shape, and those that make a tensor from one."""

import numpy as np
from xdsl.dialects import math
from xdsl.ir import SSAValue

from planish.conversion.lowering.tensors import LONGEST_LIST, static
from planish.conversion.nn_to_linalg import generics, sizes, values
from planish.conversion.nn_to_linalg.base import LinalgLowering, result_shape
from planish.conversion.nn_to_linalg.scalars import INDEX, Scalar
from planish.dialects import names, nn
from planish.dialects.dims import Shape
from planish.dialects.dtypes import BOOL, F64, I8, I64, DType
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import all_ints, broadcast_shapes
from planish.dialects.weights import InMemory, derive

_WITH_RESULTS = tuple(op for op in nn.OPS if op is not nn.Yield)


class LowerEmptyTensor(LinalgLowering):
    """A result without elements needs no computing."""

    roots = _WITH_RESULTS

    def lower(self, op: NnOp) -> list[SSAValue] | None:
        tensors = [facts(result) for result in op.results]
        if all(0 in t.dims and all(map(sizes.is_known, t.dims)) for t in tensors):
            return [values.empty(tensor.dtype, tensor.dims) for tensor in tensors]
        return None


class LowerKnownContents(LinalgLowering):
    """A shape value is put together from index arithmetic, however the model computes it."""

    roots = _WITH_RESULTS

    def lower(self, op: NnOp) -> SSAValue | None:
        if len(op.results) != 1 or isinstance(op, nn.Constant):
            return None
        known = facts(op.result)
        if not known.contents or not all(map(sizes.is_known, known.contents)):
            return None
        return _from_entries(known.contents, known.dtype, known.dims)


def _from_entries(entries: Shape, dtype: DType, shape: Shape) -> SSAValue:
    if (numbers := all_ints(entries)) is not None:
        data = np.array(numbers, dtype.numpy).reshape(static(shape))
        return values.constant(InMemory(data))
    return values.from_elements([sizes.index(entry).to(dtype) for entry in entries], shape)


class LowerConstant(LinalgLowering):
    roots = (nn.Constant,)

    def lower(self, op: nn.Constant) -> SSAValue:
        weights, name = op.value, names.display_name(op)
        if weights.dtype is BOOL and weights.size > LONGEST_LIST:
            as_bytes = derive(I8, weights.shape, lambda data: data, weights)
            return generics.converted(values.constant(as_bytes, name), BOOL)
        return values.constant(weights, name)


class LowerShapeOf(LinalgLowering):
    roots = (nn.ShapeOf,)

    def lower(self, op: nn.ShapeOf) -> SSAValue:
        entries = sizes.shape(op.x)[op.start : op.end]
        return _from_entries(entries, I64, (len(entries),))


class LowerSize(LinalgLowering):
    roots = (nn.Size,)

    def lower(self, op: nn.Size) -> SSAValue:
        return _from_entries((sizes.count(sizes.shape(op.x)),), I64, ())


class LowerBroadcast(LinalgLowering):
    roots = (nn.Broadcast,)

    def lower(self, op: nn.Broadcast) -> SSAValue:
        target = sizes.entries(op.shape)
        if op.mode == "bidirectional":
            target = broadcast_shapes(sizes.shape(op.x), target)
        return generics.broadcast(op.x, result_shape(op.result, target))


class LowerRange(LinalgLowering):
    roots = (nn.Range,)

    def lower(self, op: nn.Range) -> SSAValue:
        dtype = facts(op.result).dtype

        def length() -> Scalar:
            start, limit, step = map(values.only_element, op.operands)
            if not dtype.is_float:
                return (-((start.to(INDEX) - limit.to(INDEX)) // step.to(INDEX))).maximum(0)
            count = (limit.to(F64) - start.to(F64)) / step.to(F64)
            return count.apply(math.CeilOp).to(INDEX).maximum(0)

        def element(place: list[Scalar]) -> Scalar:
            start, step = (values.only_element(x).widened() for x in (op.start, op.step))
            return start + step * place[0].to(start.dtype)

        return generics.generate(dtype, result_shape(op.result, [sizes.symbol(length)]), element)


RULES = (LowerConstant, LowerShapeOf, LowerSize, LowerBroadcast, LowerRange)
