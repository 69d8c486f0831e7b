"""The checks that every op gets from its declaration."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import TensorType, UnrankedTensorType

from planish.dialects import inference
from planish.dialects.dtypes import BY_MLIR, UNKNOWN, DType
from planish.dialects.errors import InvalidOp, require
from planish.dialects.fields import OptionalOperand
from planish.dialects.misspellings import check_spelling
from planish.dialects.tensor import Tensor, tensor_from_type, type_text
from planish.dialects.xdsl_internals import operands_of

if TYPE_CHECKING:
    from planish.dialects.op import NnOp


def check_operands(op: type[NnOp], operands: Sequence[Tensor | None]) -> DType:
    """Checks their number and element types, and returns the type of the tied ones."""
    tied = UNKNOWN
    for index, tensor in enumerate(operands):
        slot = op.slot(index)
        if tensor is None:
            if not isinstance(slot, OptionalOperand) and op.region_count == 0:
                raise InvalidOp(f"needs the operand '{slot.name}'")
        elif tensor.dtype not in slot.elements:
            wanted = slot.elements.description
            raise InvalidOp(f"'{slot.name}' must have {wanted} elements, not {tensor.dtype}")
        elif slot.tied and tensor.dtype is not UNKNOWN:
            if tied not in (UNKNOWN, tensor.dtype):
                raise InvalidOp(
                    f"operands must have one element type, not {tied} and {tensor.dtype}"
                )
            tied = tensor.dtype
    return tied


def verify(op: NnOp) -> None:
    if op.attributes:
        check_spelling(op)
    for name in op.fields:
        getattr(op, name)
    if op.region_count not in (None, len(op.regions)):
        raise InvalidOp(f"needs {op.region_count} regions, not {len(op.regions)}")
    if op.region_count == 0:
        for value in (*operands_of(op), *op.results):
            type = value.type
            if not isinstance(type, TensorType | UnrankedTensorType):
                raise InvalidOp(f"works on tensors, not on {type_text(type)}")
            if tensor_from_type(type).dtype is UNKNOWN and type.element_type not in BY_MLIR:
                raise InvalidOp(f"{type.element_type} is not an element type of the nn dialect")
    require(len(op.results) >= op.fewest_results, "has too few results")
    for result in op.results:  # the op may have been changed in place
        inference.forget(result)
    for operand in op.operands:  # first, or the symbol for an argument's `?` would pass for a guess
        inference.facts(operand)
    inference.infer(op)
