"""The target `tosa`: the ops that have a lowering, with static shapes."""

from collections.abc import Iterator
from functools import cache

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from planish.analysis.ranges import bounds
from planish.conversion.nn_to_tosa.builders.tensors import EVERY_TYPE, narrowed
from planish.conversion.nn_to_tosa.limits import why_not_held
from planish.conversion.nn_to_tosa.lowerings import (
    convolution,
    elementwise,
    indexing,
    layout,
    pooling,
    products,
    quantization,
    reduction,
    resize,
)
from planish.conversion.nn_to_tosa.lowerings.base import Lowering
from planish.dialects import model, nn
from planish.dialects.dtypes import I32, I64, DType
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Elementwise, Predicate
from planish.dialects.tensor import is_tensor_type, type_text
from planish.transforms.rewrite.target import Target
from planish.transforms.targets.onnx.passed_through import ExpandDefinition, TypeStandardOp
from planish.transforms.targets.onnxruntime.decompositions import VENDOR_DECOMPOSITIONS

_FAMILIES = (
    layout,
    elementwise,
    indexing,
    reduction,
    products,
    convolution,
    pooling,
    resize,
    quantization,
)
RULES: tuple[type[Lowering], ...] = tuple(rule for family in _FAMILIES for rule in family.RULES)

_VIEWS = (nn.Reshaping, nn.Transpose, nn.Identity)
"""Their tensors need not exist, so they may have any rank."""
_SATURATING = (nn.Clip, nn.Minimum, nn.Maximum, Predicate)


class Tosa(Target):
    passes = ("convert-nn-to-tosa",)
    decompositions = (TypeStandardOp, ExpandDefinition, *VENDOR_DECOMPOSITIONS)
    writes_onnx = False
    computes_ops = True
    computes_in_integers = True
    fixes_implied_sizes = True

    @property
    def title(self) -> str:
        return "TOSA"

    def holds(self, dtype: DType) -> bool:
        return dtype in EVERY_TYPE

    def why_unsupported(self, op: NnOp) -> str | None:
        if (rule := _lowering_for(type(op))) is None:
            return f"TOSA has no {self.label(op)}"
        data = _data_operands(op)
        for value in (*data, *(r for r in op.results if r.first_use or not r.index)):
            is_skipped = (
                isinstance(op, nn.Concat) and value in data and 0 in (facts(value).shape or ())
            )
            if not is_skipped and (reason := why_not_held(facts(value), isinstance(op, _VIEWS))):
                return reason
        tied = next((x for i, x in enumerate(op.inputs) if x and op.slot(i).tied), None)
        if tied and narrowed(facts(tied).dtype) not in rule.dtypes:
            return f"TOSA has it for no {facts(tied).dtype} elements"
        if not isinstance(op, _SATURATING) and any(map(_is_wide_constant, data)):
            return "a constant does not fit 32 bits"
        return rule.why_unsupported(op)

    def why_not_create(self, op: Operation, replaced: object = ()) -> str | None:
        """A rule may make what is decomposed later: the integer lowering needs whole layers."""
        is_kept_whole = isinstance(op, nn.LinearQuantization | nn.Softmax | Elementwise)
        if is_kept_whole or isinstance(op, nn.TrailingNormalization | nn.Constant):
            return None
        return super().why_not_create(op)

    def interface_misfits(self, module: ModuleOp) -> Iterator[tuple[model.Port, str]]:
        """An output that an op computes is listed with that op."""
        for function in (
            f for f in module.ops if isinstance(f, FuncOp) and len(f.body.blocks) == 1
        ):
            for port in model.inputs(function):
                yield from _port_misfit(port)
            for port in model.outputs(function):
                if (
                    isinstance(port.value.owner, (nn.Constant, *_VIEWS))
                    and facts(port.value).static_shape
                ):
                    yield from _port_misfit(port)


def _port_misfit(port: model.Port) -> Iterator[tuple[model.Port, str]]:
    if not is_tensor_type(port.value.type):
        yield port, f"it is a {type_text(port.value.type)}, and TOSA has only tensors"
    elif reason := why_not_held(facts(port.value)):
        yield port, reason
    elif _is_wide_constant(port.value):
        yield port, "a constant does not fit 32 bits"


@cache
def _lowering_for(kind: type[NnOp]) -> type[Lowering] | None:
    return next((rule for rule in RULES if issubclass(kind, rule.roots)), None)


def _data_operands(op: NnOp) -> list[SSAValue]:
    """The others only configure the op."""
    is_data = op.elementwise or isinstance(op, nn.Gathering | nn.Scattering | nn.Window)
    return [
        value
        for index, value in enumerate(op.inputs)
        if value and (op.slot(index).tied or (is_data and op.slot(index).name != "factors"))
    ]


def _is_wide_constant(value: SSAValue) -> bool:
    if facts(value).dtype is not I64 or facts(value).weights is None:
        return False
    low, high = bounds(value)
    return low < I32.extremes[0] or high > I32.extremes[1]
