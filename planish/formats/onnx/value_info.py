"""As much of an inner value's type as harms no runtime.

A size's name can harm: tract must unify it with its own formula for that size, and ONNX Runtime
picks slower kernels by it. What the model itself declared stays.
"""

from xdsl.ir import Attribute, Operation, SSAValue

from planish.dialects import dims, nn
from planish.dialects.inference import facts
from planish.dialects.ops.elementwise import Elementwise
from planish.dialects.tensor import Tensor
from planish.formats.onnx.interface import best_type, is_claim

_ANY_SIZE = dims.unknown()


class HarmlessTypes:
    """Chooses the type to declare for each value. Ask for the values in the order of their ops."""

    def __init__(self) -> None:
        self._formulas: set[SSAValue] = set()
        """The values in whose shapes tract may have a formula where we have a number."""

    def of(self, value: SSAValue) -> Attribute:
        op, type = value.owner, best_type(value)
        if isinstance(op, Operation) and (
            not self._formulas.isdisjoint(op.operands) or _broadcasts_open_size_to_number(op)
        ):
            self._formulas.add(value)
        if is_claim(value):
            return type
        return nn.retyped(type, _rank_only if value in self._formulas else _numbers_only)


def _broadcasts_open_size_to_number(op: Operation) -> bool:
    if not isinstance(op, Elementwise | nn.Broadcast) or len(op.operands) < 2:
        return False
    result = (facts(op.result).shape or ())[::-1]
    return any(
        isinstance(size, int) and not isinstance(own, int) and not dims.is_anonymous(own)
        for value in op.operands
        for own, size in zip((facts(value).shape or ())[::-1], result, strict=False)
    )


def _numbers_only(tensor: Tensor) -> Tensor:
    sizes = tensor.shape and (n if isinstance(n, int) else _ANY_SIZE for n in tensor.shape)
    return tensor.with_shape(sizes)


def _rank_only(tensor: Tensor) -> Tensor:
    return tensor.with_shape(tensor.shape and (_ANY_SIZE for _ in tensor.shape))
