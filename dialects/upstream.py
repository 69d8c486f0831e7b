"""The ops of upstream MLIR that lowered modules need and xDSL lacks."""

from collections.abc import Sequence
from typing import Any, ClassVar, cast

from xdsl.dialects import arith
from xdsl.dialects.builtin import AffineMapAttr, AnyFloat, ArrayAttr, ShapedType
from xdsl.dialects.linalg import Linalg, ops
from xdsl.dialects.linalg.abstract_ops import ConvOperation, NamedOperation
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.dialects.linalg.ops import YieldOp
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap
from xdsl.irdl import irdl_op_definition, opt_prop_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure

from planish.dialects.xdsl_internals import extended


def layout_maps(
    layout: str, strides: Sequence[int] = (), dilations: Sequence[int] = ()
) -> list[AffineMap]:
    """The indexing maps for an einsum-like layout such as `n*c,*cf,n*f`: input, kernel, result.

    `*` stands for the spatial axes, over which the kernel slides.
    """
    source, kernel, result = layout.split(",")
    places = [f"place {axis}" for axis in range(len(strides))]
    taps = [f"tap {axis}" for axis in range(len(strides))]

    def spelled(letters: str, spatial: list[str]) -> list[str]:
        return [name for letter in letters for name in (spatial if letter == "*" else [letter])]

    operands = spelled(source, places), spelled(kernel, taps), spelled(result, places)
    names = dict.fromkeys(operands[2] + operands[1] + operands[0])
    loops: dict[str, AffineExpr] = {name: AffineDimExpr(i) for i, name in enumerate(names)}
    moves = zip(places, taps, strides, dilations, strict=True)
    slid = loops | {p: loops[p] * stride + loops[t] * dilation for p, t, stride, dilation in moves}
    return [
        AffineMap(len(loops), 0, tuple(table[name] for name in operand))
        for table, operand in zip((slid, loops, loops), operands, strict=True)
    ]


def iterator_types(result: AffineMap) -> ArrayAttr[IteratorTypeAttr]:
    """The loops that do not index the result are reductions."""
    kept = result.used_dims()
    return ArrayAttr(
        IteratorTypeAttr.parallel() if loop in kept else IteratorTypeAttr.reduction()
        for loop in range(result.num_dims)
    )


@irdl_op_definition
class RemfOp(arith.FloatingPointLikeBinaryOperation):
    name = "arith.remf"
    traits = traits_def(Pure())


class MatmulOp(ops.MatmulOp):
    """xDSL's own does not widen the operands to the result's type."""

    @classmethod
    def get_hidden_region(cls, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue]) -> Region:
        return ConvOperation.get_hidden_region(inputs, outputs)


@irdl_op_definition
class BatchMatmulOp(NamedOperation):
    """With `indexing_maps`, an operand may be one matrix for the whole batch."""

    name = "linalg.batch_matmul"
    PRINT_ATTRS_IN_FRONT: ClassVar[bool] = True
    indexing_maps = opt_prop_def(ArrayAttr[AffineMapAttr])

    def __init__(
        self, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue], res: Sequence[Attribute]
    ) -> None:
        lhs, rhs = (cast(ShapedType, x.type).get_num_dims() for x in inputs)
        maps = layout_maps(f"{'bmk'[-lhs:]},{'bkn'[-rhs:]},bmn")
        given = None if lhs == rhs else ArrayAttr(map(AffineMapAttr, maps))
        body = self.get_hidden_region(inputs, outputs)
        super().__init__(inputs, outputs, [res], {"indexing_maps": given}, hidden_region=body)

    @classmethod
    def get_hidden_region(cls, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue]) -> Region:
        return MatmulOp.get_hidden_region(inputs, outputs)

    def get_default_indexing_maps(self) -> Sequence[AffineMap]:
        return [given.data for given in self.indexing_maps or ()] or layout_maps("bmk,bkn,bmn")

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        return iterator_types(self.get_default_indexing_maps()[-1])

    @classmethod
    def parse(cls, parser: Parser) -> Any:
        given = {}
        if parser.parse_optional_keyword("indexing_maps"):
            parser.parse_punctuation("=")
            given["indexing_maps"] = parser.parse_attribute()
        op = super().parse(parser)
        op.properties |= given
        return op

    def print(self, printer: Printer) -> None:
        if self.indexing_maps is not None:
            printer.print_string(f" indexing_maps = {self.indexing_maps}")
        super().print(printer)


class _LinalgWindow(ConvOperation):
    LAYOUT: ClassVar[str]

    def get_default_indexing_maps(self) -> Sequence[AffineMap]:
        return layout_maps(self.LAYOUT, self.strides.get_values(), self.dilations.get_values())

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        return iterator_types(self.get_default_indexing_maps()[-1])


class _Pooling(_LinalgWindow):
    @classmethod
    def get_hidden_region(cls, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue]) -> Region:
        block = Block(arg_types=cls.body_arg_types((*inputs, *outputs)))
        element, _, total = block.args
        on_floats, on_integers = (
            (arith.MaximumfOp, arith.MaxSIOp)
            if cls.name.endswith("max")
            else (arith.AddfOp, arith.AddiOp)
        )
        combined = (on_floats if isinstance(total.type, AnyFloat) else on_integers)(total, element)
        block.add_ops([combined, YieldOp(combined)])
        return Region(block)


DENSE, GROUPED, DEPTHWISE, POOLED = "n*c,*cf,n*f", "n*gc,g*cf,n*gf", "n*c,*c,n*c", "n*c,*,n*c"

_LAYOUTS = {
    "conv_1d_nwc_wcf": DENSE,
    "conv_3d_ndhwc_dhwcf": DENSE,
    "depthwise_conv_1d_nwc_wc": DEPTHWISE,
    "depthwise_conv_2d_nhwc_hwc": DEPTHWISE,
    "depthwise_conv_3d_ndhwc_dhwc": DEPTHWISE,
    **{f"pooling_{a}_{kind}": POOLED for a in ("nwc", "nhwc", "ndhwc") for kind in ("max", "sum")},
}


def _define(name: str, layout: str) -> Any:
    base = _Pooling if layout == POOLED else _LinalgWindow
    members = {"name": f"linalg.{name}", "LAYOUT": layout, "__annotations__": {"LAYOUT": ClassVar}}
    return irdl_op_definition(type(name, (base,), members))


ARITH = extended(arith.Arith, [RemfOp])
LINALG = extended(
    Linalg, [MatmulOp, BatchMatmulOp, *(_define(*entry) for entry in _LAYOUTS.items())]
)
