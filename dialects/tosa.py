"""The ops of TOSA 1.0 that lowered modules hold.

They print in generic form, since each version of MLIR has a custom syntax of its own. MLIR's
`--tosa-validate` checks them against the specification.
"""

from typing import Any

from xdsl.dialects import tosa
from xdsl.ir import Data, Dialect, Operation, OpTraits, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.traits import Pure

_NAMES = """
    abs add argmax arithmetic_right_shift avg_pool2d bitwise_and bitwise_not bitwise_or bitwise_xor
    cast ceil clamp concat const const_shape conv2d conv3d cos depthwise_conv2d equal erf exp floor
    gather greater greater_equal identity intdiv log logical_and logical_left_shift logical_not
    logical_or logical_xor matmul max_pool2d maximum minimum mul negate pad pow reciprocal
    reduce_all reduce_any reduce_max reduce_min reduce_product reduce_sum rescale reshape resize
    reverse rsqrt scatter select sigmoid sin slice sub table tanh tile transpose transpose_conv2d
"""


@irdl_attr_definition
class ShapeType(Data[int], TypeAttribute):
    """A list of so many sizes, known when the module is compiled."""

    name = "tosa.shape"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> int:
        with parser.in_angle_brackets():
            return parser.parse_integer()

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


@irdl_attr_definition
class ResizeModeAttr(Data[str]):
    name = "tosa.resize_mode"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_identifier()

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


class TosaOp(Operation):
    traits = OpTraits(lambda: (Pure(),))

    def verify_(self) -> None:
        pass


_XDSL_OPS = {op.name: op for op in tosa.TOSA.operations}


def _define(name: str) -> type[TosaOp]:
    members: dict[str, Any] = {"name": name}
    if name in _XDSL_OPS:  # text in xDSL's custom syntax still gives xDSL's op
        members["parse"] = _XDSL_OPS[name].parse
    return type(name, (TosaOp,), members)


OPS = {name: _define(f"tosa.{name}") for name in _NAMES.split()}

TOSA = Dialect(
    "tosa",
    list((_XDSL_OPS | {op.name: op for op in OPS.values()}).values()),
    [*tosa.TOSA.attributes, ShapeType, ResizeModeAttr],
)
