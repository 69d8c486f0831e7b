"""Sizes and indices as values, and reshapes for them."""

from collections.abc import Sequence
from contextlib import suppress

from xdsl.ir import SSAValue

from planish.dialects import dims, nn
from planish.dialects.dims import Dim
from planish.dialects.dtypes import I64
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import set_facts
from planish.dialects.tensor import Tensor, type_of
from planish.dialects.xdsl_internals import set_type
from planish.transforms.toolkit.build import Value, cast, tensor
from planish.transforms.toolkit.reshape import reshaped, reshaped_in_one_op, target_unless_empty
from planish.transforms.toolkit.sizes import shape_value


def vector(sizes: Sequence[Dim], *near: Value) -> SSAValue:
    """Builds `sizes` as a constant, or from the shapes of `near` and of what those come from."""
    if all(isinstance(size, int) for size in sizes):
        return nn.constant(sizes, I64)
    # StableHLO's shape operands have 32 bits, and sizes are read only from those with 64.
    wide = (cast(x, I64) if tensor(x).contents else x for x in near)
    return shape_value(sizes, *(SSAValue.get(x) for x in wide))


def scalar(size: Dim, *near: Value) -> SSAValue:
    return nn.constant(size, I64) if isinstance(size, int) else reshaped(vector([size], *near), ())


def entry(sizes: Value, index: int) -> Value:
    """Returns one element of a shape operand, as a vector of one."""
    known = tensor(sizes).entries()[index]
    if not dims.is_anonymous(known):
        with suppress(InvalidOp):
            return vector([known], sizes)
    return cast(nn.Gather(sizes, [index]), I64)


def in_shape(x: Value, shape: Sequence[Dim], *near: Value) -> SSAValue:
    """Reshapes `x`. A symbolic size of an export is never 0, so a -1 may stand for any one."""
    x, shape = SSAValue.get(x), tuple(shape)
    if (direct := reshaped_in_one_op(x, shape, dims.product(shape) or 1)) is not None:
        return direct
    if 0 not in shape and (target := target_unless_empty(tensor(x).dims, shape)) is not None:
        return nn.Reshape(x, target).result
    return nn.Reshape(x, vector(shape, x, *near), allowzero=True).result


def with_facts(new: SSAValue, known: Tensor) -> SSAValue:
    """Declares the shape of a new op's result, where the specification says more than inference."""
    set_type(new, type_of(known))
    set_facts(new, Tensor(known.dtype, known.shape))
    return new
