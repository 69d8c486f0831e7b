"""The target `tosa`: the ops that have a lowering, with static shapes."""

from collections.abc import Iterator, Sequence
from functools import cache

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from planish.analysis.ranges import bounds
from planish.conversion.lowering.interface import functions
from planish.conversion.nn_to_tosa.builders.tensors import EVERY_TYPE, narrowed
from planish.conversion.nn_to_tosa.limits import check_tensor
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
from planish.conversion.nn_to_tosa.lowerings.base import TosaLowering
from planish.dialects import model, nn
from planish.dialects.dtypes import I32, I64, DType
from planish.dialects.inference import facts
from planish.dialects.interfaces import tied_operands
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Elementwise, Predicate
from planish.dialects.tensor import is_tensor_type, type_text
from planish.transforms.rewrite.legality import (
    MISSING_OP,
    UNSUPPORTED,
    Constraint,
    Illegal,
    unsupported,
)
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.target import Target, TargetKind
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
RULES: tuple[type[TosaLowering], ...] = tuple(rule for family in _FAMILIES for rule in family.RULES)

_VIEWS = (nn.Reshaping, nn.Transpose, nn.Identity)
"""The tensors of these ops need not exist, so they may have any rank."""
_SATURATING = (nn.Clip, nn.Minimum, nn.Maximum, Predicate)
_TOO_WIDE = Illegal(UNSUPPORTED, "a constant does not fit 32 bits")


class HasTosaLowering(Constraint):
    """Each op, input and output must have a lowering, within the limits of TOSA."""

    def holds(self, dtype: DType) -> bool:
        return dtype in EVERY_TYPE

    def check(self, op: NnOp, target: Target) -> Illegal | None:
        if (rule := _lowering_for(type(op))) is None:
            return Illegal(MISSING_OP, f"TOSA has no {target.label(op)}")
        data = _data_operands(op)
        for value in (*data, *(r for r in op.results if r.first_use or not r.index)):
            if isinstance(op, nn.Concat) and value in data and 0 in (facts(value).shape or ()):
                continue
            if illegal := check_tensor(facts(value), isinstance(op, _VIEWS)):
                return illegal
        tied = next(iter(tied_operands(op)), None)
        if tied and narrowed(facts(tied).dtype) not in rule.dtypes:
            return Illegal(UNSUPPORTED, f"TOSA has it for no {facts(tied).dtype} elements")
        if not isinstance(op, _SATURATING) and any(map(_is_wide_constant, data)):
            return _TOO_WIDE
        return unsupported(rule.why_unsupported(op))

    def check_new(self, op: NnOp, replaced: Sequence[Operation], target: Target) -> Illegal | None:
        """A rule may make what is decomposed later: the integer lowering needs whole layers."""
        is_kept_whole = isinstance(op, nn.LinearQuantization | nn.Softmax | Elementwise)
        if is_kept_whole or isinstance(op, nn.TrailingNormalization):
            return None
        return self.check(op, target)

    def check_ports(self, module: ModuleOp) -> Iterator[tuple[model.Port, Illegal]]:
        """An output that an op computes is listed with that op."""
        for function in functions(module):
            for port in model.inputs(function):
                yield from _check_port(port)
            for port in model.outputs(function):
                is_computed = not isinstance(port.value.owner, (nn.Constant, *_VIEWS))
                if not is_computed and facts(port.value).static_shape:
                    yield from _check_port(port)


def _build(module: ModuleOp, options: Options, opset: int | None) -> Target:
    return Target((HasTosaLowering(),), name="TOSA", opset=opset, fixes_implied_sizes=True)


TOSA = TargetKind(
    _build,
    ("convert-nn-to-tosa",),
    (TypeStandardOp, ExpandDefinition, *VENDOR_DECOMPOSITIONS),
    writes_onnx=False,
    computes_ops=True,
    computes_in_integers=True,
)


def _check_port(port: model.Port) -> Iterator[tuple[model.Port, Illegal]]:
    if not is_tensor_type(port.value.type):
        reason = f"it is a {type_text(port.value.type)}, and TOSA has only tensors"
        yield port, Illegal(UNSUPPORTED, reason)
    elif illegal := check_tensor(facts(port.value)):
        yield port, illegal
    elif _is_wide_constant(port.value):
        yield port, _TOO_WIDE


@cache
def _lowering_for(kind: type[NnOp]) -> type[TosaLowering] | None:
    return next((rule for rule in RULES if issubclass(kind, rule.roots)), None)


def _data_operands(op: NnOp) -> list[SSAValue]:
    """Returns the operands that become tensors. The others only configure the op."""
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
