"""The target `linalg`: the ops that have a lowering."""

from collections.abc import Iterator
from functools import cache

from xdsl.dialects.builtin import ModuleOp

from planish.conversion.lowering.interface import functions
from planish.conversion.nn_to_linalg import (
    control,
    convolution,
    elementwise,
    gathering,
    layout,
    pooling,
    products,
    quantization,
    random,
    reduction,
    resize,
    scatter,
    shape,
)
from planish.conversion.nn_to_linalg.base import LinalgLowering
from planish.dialects import model, nn
from planish.dialects.dtypes import DType
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import type_text
from planish.transforms.decompositions.cases import FollowEachBranch, branch_ranks_differ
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
    *(shape, elementwise, layout, gathering, scatter, reduction),
    *(products, convolution, pooling, resize, quantization, random, control),
)
LOWERINGS: tuple[type[LinalgLowering], ...] = tuple(rule for f in _FAMILIES for rule in f.RULES)
_SHORTCUTS = (shape.LowerEmptyTensor, shape.LowerKnownContents)
RULES: tuple[type[LinalgLowering], ...] = (*_SHORTCUTS, *LOWERINGS)


class HasLinalgLowering(Constraint):
    """Each op, input and output must have a lowering."""

    def check(self, op: NnOp, target: Target) -> Illegal | None:
        if (rule := _lowering_for(type(op))) is None:
            return Illegal(MISSING_OP, f"the lowering has no {target.label(op)}")
        if isinstance(op, nn.If) and branch_ranks_differ(op):
            return Illegal(
                UNSUPPORTED, "its branches give different ranks", *FollowEachBranch.lifts
            )
        for tensor in map(facts, (*op.operands, *op.results)):
            if not _has_arithmetic(tensor.dtype):
                return Illegal(UNSUPPORTED, f"it has {tensor.dtype} elements")
            if tensor.shape is None:
                return Illegal(UNSUPPORTED, "a rank is not known")
        return unsupported(rule.why_unsupported(op))

    def check_ports(self, module: ModuleOp) -> Iterator[tuple[model.Port, Illegal]]:
        """A port that an op uses is listed with that op."""
        for port in (p for f in functions(module) for p in (*model.inputs(f), *model.outputs(f))):
            ops = (port.value.owner, *(use.operation for use in port.value.uses))
            is_listed = any(isinstance(o, NnOp) and not isinstance(o, nn.Constant) for o in ops)
            is_foreign = facts(port.value).dtype.kind == "?" and "!nn." not in str(port.value.type)
            if not (is_listed or is_foreign or _has_arithmetic(facts(port.value).dtype)):
                reason = f"it is a {type_text(port.value.type)}, which has no lowering"
                yield port, Illegal(UNSUPPORTED, reason)


def _build(module: ModuleOp, options: Options, opset: int | None) -> Target:
    return Target((HasLinalgLowering(),), name=options.target, opset=opset)


LINALG = TargetKind(
    _build,
    ("nn-fit-target", "convert-nn-to-linalg"),
    (TypeStandardOp, ExpandDefinition, random.FixRandomNumbers, *VENDOR_DECOMPOSITIONS),
    writes_onnx=False,
    takes_parameters=True,
    computes_ops=True,
    compiles_loops=True,
)


@cache
def _lowering_for(kind: type[NnOp]) -> type[LinalgLowering] | None:
    return next((rule for rule in LOWERINGS if issubclass(kind, rule.roots)), None)


def _has_arithmetic(dtype: DType) -> bool:
    return dtype.kind in "biuf" and dtype.bits >= (16 if dtype.is_float else 4)
