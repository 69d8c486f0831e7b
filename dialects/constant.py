"""Constants."""

from typing import Any, Self, cast

import numpy as np
from xdsl.dialect_interfaces.constant_materialization import ConstantMaterializationInterface
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.ir import Attribute, Operation, OpTraits, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import ConstantLike, HasFolder, Pure

from planish.dialects.dtypes import Array, DType
from planish.dialects.errors import InvalidOp
from planish.dialects.fields import TensorData
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.literals import WeightsAttr, parse_dense, weights_of
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor
from planish.dialects.weights import InMemory, Weights


class _FoldsToValue(HasFolder):
    """Gives xDSL's folders the value of a constant, unless it is pinned."""

    @classmethod
    def fold(cls, op: Operation) -> list[Attribute] | None:
        return None if cast(NnOp, op).is_pinned else [op.attributes["value"]]


class Constant(NnOp):
    """A constant tensor."""

    name = "nn.constant"
    half_precision = HalfPrecision.SAFE
    traits = OpTraits(lambda: (Pure(), ConstantLike(), _FoldsToValue()))
    value = TensorData()

    def infer(self) -> Tensor:
        return Tensor.of(self.value)

    def compute(self) -> Array:
        return self.value.array()

    @classmethod
    def create(cls, **parts: Any) -> Self:
        op = super().create(**parts)
        if isinstance(op.attributes.get("value"), DenseIntOrFPElementsAttr):
            op.attributes["value"] = WeightsAttr.of(weights_of(op.attributes["value"]))
        return op

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.parse_optional_attr_dict()
        is_dense = parser.parse_optional_keyword("dense")
        value = parse_dense(parser) if is_dense else parser.parse_optional_attribute()
        if not isinstance(value, WeightsAttr):
            parser.raise_error("expected dense<...> or #nn.weights<...> and a tensor type")
        attributes |= parser.parse_optional_attr_dict()
        return cls.create(attributes=attributes | {"value": value}, result_types=[value.type])

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes, reserved_attr_names=("value",))
        printer.print_string(" ")
        printer.print_attribute(self.attributes["value"])


class MaterializeConstant(ConstantMaterializationInterface):
    """Makes the constant for a value that xDSL has folded, if the value has the very type."""

    def materialize_constant(self, value: Attribute, type: Attribute) -> Operation | None:
        if not isinstance(value, WeightsAttr) or value.type != type:
            return None
        return Constant(value=value.data)


def constant(data: Any, dtype: DType | None = None) -> SSAValue:
    """A new constant from weights, an array, a list or a number."""
    if isinstance(data, Weights):
        return Constant(value=data).result
    try:
        with np.errstate(over="ignore"):
            array = np.asarray(data, None if dtype is None else dtype.numpy)
    except OverflowError:
        raise InvalidOp(f"{data} does not fit {dtype}") from None
    return Constant(value=InMemory(array)).result
