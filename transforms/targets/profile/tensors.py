"""Which of an op's tensors a device computes on, and so must be able to hold."""

from collections.abc import Set

from xdsl.ir import OpResult, SSAValue, Use

from planish.analysis.ranges import gives_positions
from planish.dialects import nn
from planish.dialects.dtypes import I32, I64, DType
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor, tensor_from_type
from planish.formats.onnx.interface import is_claim
from planish.transforms.decompositions.integers import narrowable_operands


def computed_on(op: NnOp) -> list[SSAValue]:
    operands = (v for i, v in enumerate(op.inputs) if v and not _is_parameter(op, i, v))
    return [*operands, *(result for result in op.results if result.first_use or not result.index)]


def _is_parameter(op: NnOp, index: int, value: SSAValue) -> bool:
    """Constant axes, shapes and indices configure a device's op."""
    tensor = facts(value)
    return tensor.weights is not None and not op.slot(index).tied and not tensor.dtype.is_float


def tensor_of(value: SSAValue) -> Tensor:
    return tensor_from_type(value.type) if is_claim(value) else facts(value)


def why_not_typed(op: NnOp, value: SSAValue, dtypes: Set[DType] | None) -> str | None:
    """The limit that one of `op`'s tensors breaks, if its type is not among `dtypes`."""
    if dtypes is None or (dtype := tensor_of(value).dtype) in dtypes:
        return None
    if dtype is not I64 or I32 not in dtypes or isinstance(op, nn.Opaque) or op.regions:
        return "dtypes"
    return None if _is_prescribed(op, value) else "int64"


def _is_prescribed(op: NnOp, value: SSAValue) -> bool:
    """Whether ONNX has no other type than int64 here: for a size, and the casts next to one."""
    if value.owner is op:
        if isinstance(op, nn.Cast):
            return facts(op.x).dtype is I32 and all(map(_needs_int64, value.uses))
        return _is_position(value)
    if isinstance(op, nn.Cast):
        return op.to is I32 and _is_position(value)
    return all(op.inputs[place] is not value for place in narrowable_operands(op))


def _is_position(value: SSAValue) -> bool:
    return isinstance(value, OpResult) and gives_positions(value)


def _needs_int64(use: Use) -> bool:
    user = use.operation
    if not isinstance(user, NnOp) or isinstance(user, nn.Cast | nn.Yield):
        return False
    return _is_prescribed(user, user.operands[use.index])
