"""The target that a profile describes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import dims, model, nn
from planish.dialects.dims import Dim
from planish.dialects.dtypes import BF16, F16, F32, F64, I32, I64, DType
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.dialects.ops.plugin import is_from_plugin, lacks_onnx_name
from planish.dialects.tensor import is_tensor_type
from planish.formats.onnx.emission import emit_node, node_type
from planish.formats.onnx.proto.bindings import newest_opset
from planish.formats.onnx.proto.node import NoMapping
from planish.formats.onnx.versions import DEFAULT_OPSET
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.transforms.rewrite.legality import (
    MISSING_OP,
    STATIC_SHAPES,
    UNSUPPORTED,
    Constraint,
    Illegal,
)
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.target import Target, TargetKind
from planish.transforms.targets.common import (
    ONNX_DECOMPOSITIONS,
    ONNX_PASSES,
    format_constraints,
    onnx_target,
)
from planish.transforms.targets.onnx.explicit_attributes import EXPLICIT_ATTRIBUTES
from planish.transforms.targets.onnxruntime.constraints import HasKernel
from planish.transforms.targets.onnxruntime.cuda import StaysOnDevice, opset_for_device
from planish.transforms.targets.profile.limits import Limits, is_standard
from planish.transforms.targets.profile.reader import read_profile
from planish.transforms.targets.profile.size_names import lacks_plain_name

_FLOATS = frozenset({F16, BF16, F32, F64})
_LEFT_TO_LEGALIZATION = (
    "int64",
    EXPLICIT_ATTRIBUTES,
    "sizes_of_one_origin",
    "equal_volume_formulas",
)


@dataclass
class WithinProfile(Constraint):
    """Each op and each input keeps to the limits of a profile."""

    limits: Limits
    takes_bridges: bool = False
    """Whether it lets pass the reshapes and the casts around an op that was legalized."""

    def check(self, op: NnOp, target: Target) -> Illegal | None:
        return next(self._violations(op, target), None)

    def check_new(self, op: NnOp, replaced: Sequence[Operation], target: Target) -> Illegal | None:
        """A new op may break a limit that an old one broke, since legalization comes later.

        Floats and `int64` too are judged then, once `--dtype` has had its turn.
        """
        for illegal in self._with_any_floats._violations(op, target):
            is_left = illegal.limit in _LEFT_TO_LEGALIZATION
            if not is_left and not self._was_broken(illegal, op, replaced, target):
                return illegal
        return None

    @cached_property
    def _with_any_floats(self) -> "WithinProfile":
        if not (dtypes := self.limits.dtypes):
            return self
        return replace(self, limits=replace(self.limits, dtypes=dtypes | _FLOATS))

    def _was_broken(
        self, illegal: Illegal, op: NnOp, replaced: Sequence[Operation], target: Target
    ) -> bool:
        if illegal.limit is None:
            return False
        is_general = illegal.limit == "max_rank"
        alike = (o for o in replaced if isinstance(o, NnOp) and (is_general or type(o) is type(op)))
        return any(v.limit == illegal.limit for old in alike for v in self._violations(old, target))

    def _violations(self, op: NnOp, target: Target) -> Iterator[Illegal]:
        if is_from_plugin(op) and not self.limits.lists(node_type(op)):
            yield Illegal(MISSING_OP, f"the profile has no {node_type(op)}")
        if lacks_onnx_name(op) or (self.takes_bridges and self._is_bridge(op)):
            return
        opset = target.opset or DEFAULT_OPSET
        try:
            root = emit_node(op, opset)
        except NoMapping:  # `InOpset` reports that
            return
        yield from self.limits.violations(op, root, opset)

    def _is_bridge(self, op: NnOp) -> bool:
        if isinstance(op, nn.Cast):
            return {facts(op.x).dtype, op.to} == {I32, I64} and self.holds(I32)
        if not isinstance(op, nn.Reshaping | nn.ShapeOf):
            return False
        return not all(self.holds_rank(len(facts(v).shape or ())) for v in (op.x, op.result))

    def check_ports(self, module: ModuleOp) -> Iterator[tuple[model.Port, Illegal]]:
        for port in model.inputs(model.main_function(module)):
            if not self.holds((tensor := facts(port.value)).dtype):
                yield port, Illegal(UNSUPPORTED, f"the profile has no {tensor.dtype.name} tensors")
            elif illegal := next(self.limits.shape_violations(tensor), self._why_unnamed(port)):
                yield port, illegal

    def _why_unnamed(self, port: model.Port) -> Illegal | None:
        if not self.limits.name_open_sizes or not is_tensor_type(port.value.type):
            return None
        if (tensor := facts(port.value)).shape is None:
            return Illegal(UNSUPPORTED, "the profile needs its rank", STATIC_SHAPES)
        reason = f"the profile needs a plain name for each open size of {tensor}"
        is_named = not any(map(lacks_plain_name, tensor.dims))
        return None if is_named else Illegal(UNSUPPORTED, reason, "name_open_sizes")

    def warnings(self, module: ModuleOp, target: Target) -> Iterator[str]:
        """A profile that lists no ops takes them all, but says nothing of a vendor's."""
        if self.limits.vendor_ops is None and not self.limits.onnxruntime_kernels:
            foreign = (op for op in walk(module) if isinstance(op, nn.Opaque | nn.VendorOp))
            types = (
                each for each in dict.fromkeys(map(node_type, foreign)) if not is_standard(each)
            )
            if unlisted := [t for t in types if self.limits.has(t) and not self.limits.lists(t)]:
                yield f"with no 'vendor_ops', the profile is taken to have {', '.join(unlisted)}"

    def holds(self, dtype: DType) -> bool:
        return self.limits.dtypes is None or dtype in self.limits.dtypes

    def holds_rank(self, rank: int) -> bool:
        return self.limits.max_rank is None or rank <= self.limits.max_rank

    def assumes_nonzero(self, size: Dim, target: Target) -> bool:
        is_named = bool(dims.symbols(size)) and not dims.is_anonymous(size)
        return self.limits.may_fail_when_empty and is_named

    def stages(self, module: ModuleOp, target: Target) -> Iterator[Target]:
        lenient = replace(self, takes_bridges=True)
        constraints = (lenient if each is self else each for each in target.constraints)
        yield replace(target, constraints=tuple(constraints))


def _build(module: ModuleOp, options: Options, own_opset: int | None) -> Target:
    limits, own_opset = read_profile(options.target), own_opset or DEFAULT_OPSET
    opset = _opset(limits, options, own_opset)
    own: list[Constraint] = [HasKernel(spares_quantization=False)] * limits.onnxruntime_kernels
    own.append(WithinProfile(limits))
    if limits.cuda_kernels:
        own.append(StaysOnDevice())
        opset = limits.opset or options.opset or opset_for_device(module, opset)
    target = onnx_target(
        module,
        options,
        own_opset,
        *own,
        # Only a profile that says how far lets the opset rise.
        highest_opset=None if limits.opset or opset != own_opset else limits.max_opset,
        # A list of ops takes the place of ONNX Runtime's limits.
        is_for_onnxruntime=limits.ops is None,
        has_vendor_op=lambda op: limits.has(node_type(op)),
        runs_here=limits.onnxruntime_kernels,
    )
    return replace(
        target,
        name=Path(options.target).name,
        opset=limits.opset or min(opset, target.opset or opset),
        host=format_constraints(options),
        fixes_implied_sizes=limits.fix_implied_sizes or limits.static_shapes,
        names_open_sizes=limits.name_open_sizes and not limits.static_shapes,
        with_rules=limits.with_rules,
        without_rules=limits.without_rules,
        checking_engine=limits.engine,
        suggested_dtype=limits.suggested_dtype,
        quantization=limits.quantization,
    )


def _opset(limits: Limits, options: Options, own_opset: int) -> int:
    opset, newest = limits.opset or options.opset, limits.max_opset or newest_opset()
    if options.opset not in (None, opset):
        cause = f"the profile has opset {opset}, but {option('opset')} says {options.opset}"
        raise PlanishError(cause, options.target)
    if limits.max_opset and opset and opset > newest:
        raise PlanishError(f"the profile allows opset {newest}, not {opset}", options.target)
    return opset or min(own_opset, newest)


_PASSES = (
    "nn-fuse-for-runtime",
    "nn-tile-signals",
    "nn-respell-convolutions",
    "nn-name-sizes",
    "nn-fit-ranks",
    "nn-fit-target",
    "nn-copy-outputs",
)
PROFILE = TargetKind(_build, (*ONNX_PASSES, *_PASSES), ONNX_DECOMPOSITIONS)
