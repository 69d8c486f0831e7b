"""What a profile accepts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Self

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import dims, model, nn
from planish.dialects.dims import Dim
from planish.dialects.dtypes import BF16, F16, F32, F64, I32, I64, DType
from planish.dialects.inference import facts
from planish.dialects.op import NnOp, draft, drafting
from planish.dialects.ops.plugin import is_from_plugin, lacks_onnx_name
from planish.formats.onnx.emission import node_type, spell
from planish.formats.onnx.proto.bindings import newest_opset
from planish.formats.onnx.versions import DEFAULT_OPSET
from planish.support.errors import PlanishError
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.target import Refusal, Target
from planish.transforms.targets.onnxruntime.target import OnnxRuntime
from planish.transforms.targets.profile.limits import Limits
from planish.transforms.targets.profile.reader import read_profile

_FLOATS = frozenset({F16, BF16, F32, F64})
_NO_LIMITS = Limits()


@dataclass(frozen=True)
class Profile(OnnxRuntime):
    """A list of ops takes the place of ONNX Runtime's limits."""

    passes = (*OnnxRuntime.passes, "nn-fit-target", "nn-copy-outputs")

    limits: Limits = _NO_LIMITS
    takes_bridges: bool = False
    """Whether it lets pass the reshapes and the casts around an op that was made to fit."""

    @classmethod
    def of(cls, module: ModuleOp, options: Options, own_opset: int | None) -> Self:
        limits, own_opset = read_profile(options.target), own_opset or DEFAULT_OPSET
        opset, newest = limits.opset or options.opset, limits.max_opset or newest_opset()
        if options.opset not in (None, opset):
            cause = f"the profile has opset {opset}, but --opset says {options.opset}"
            raise PlanishError(cause, options.target)
        if limits.max_opset and opset and opset > newest:
            raise PlanishError(f"the profile allows opset {newest}, not {opset}", options.target)
        target = replace(super().of(module, options, own_opset), limits=limits)
        return replace(
            target, name=Path(options.target).name, opset=opset or min(own_opset, newest)
        )

    @property
    def is_for_runtime(self) -> bool:
        return self.limits.ops is None

    def highest_opset(self, options: Options) -> int | None:
        """Only a profile that says how far lets the opset rise."""
        highest, newest = super().highest_opset(options), self.limits.max_opset
        if highest is None or newest is None or self.limits.opset or self.opset != self.own_opset:
            return None
        return min(highest, newest)

    def refuses_vendor_op(self, op: NnOp) -> bool:
        return super().refuses_vendor_op(op) or not self.limits.has(node_type(op))

    # What it accepts.

    def why_unsupported(self, op: NnOp) -> str | None:
        return next(self._refusals(op), None)

    def _refusals(self, op: NnOp) -> Iterator[str]:
        if isinstance(op, nn.Yield):
            return
        if reason := super().why_unsupported(op):
            yield reason
            return
        if is_from_plugin(op) and not self.limits.lists(node_type(op)):
            yield f"the profile has no {node_type(op)}"
        if lacks_onnx_name(op):
            return
        if self.limits.onnxruntime_kernels and (reason := self._why_no_kernel(op)):
            yield reason
        if not (self.takes_bridges and self._is_bridge(op)):
            opset = self.opset or DEFAULT_OPSET
            yield from self.limits.refusals(op, spell(op, opset), opset)

    def _is_bridge(self, op: NnOp) -> bool:
        if isinstance(op, nn.Cast):
            return {facts(op.x).dtype, op.to} == {I32, I64} and self.holds(I32)
        if not isinstance(op, nn.Reshaping | nn.ShapeOf):
            return False
        return not all(self.holds_rank(len(facts(v).shape or ())) for v in (op.x, op.result))

    def why_not_create(self, op: Operation, replaced: Iterable[Operation] = ()) -> str | None:
        """A new op may break a limit that an old one broke, since the fitting comes later.

        Floats too are judged then, once `--dtype` has had its turn.
        """
        replaced = list(replaced)
        if not isinstance(op, NnOp) or isinstance(op, nn.Constant):
            return None
        for reason in self._refusals(op):
            if not isinstance(reason, Refusal) or not self._is_for_later(op, reason, replaced):
                return reason
        return self.why_not_introduce(op, replaced)

    def _is_for_later(self, op: NnOp, refusal: Refusal, replaced: Iterable[Operation]) -> bool:
        if refusal.limit == "int64":
            return True
        if refusal.limit == "dtypes" and (dtypes := self.limits.dtypes):
            lenient = replace(self, limits=replace(self.limits, dtypes=dtypes | _FLOATS))
            if refusal not in lenient._refusals(op):
                return True
        is_general = refusal.limit == "max_rank"
        alike = (o for o in replaced if isinstance(o, NnOp) and (is_general or type(o) is type(op)))
        broken = chain.from_iterable(map(self._refusals, alike))
        return any(isinstance(old, Refusal) and old.limit == refusal.limit for old in broken)

    def why_may_fail(self, op: NnOp, replaced: Iterable[NnOp]) -> str | None:
        return super().why_may_fail(op, replaced) if self.is_for_runtime else None

    def holds(self, dtype: DType) -> bool:
        return self.limits.dtypes is None or dtype in self.limits.dtypes

    def holds_rank(self, rank: int) -> bool:
        return self.limits.max_rank is None or rank <= self.limits.max_rank

    def interface_misfits(self, module: ModuleOp) -> Iterator[tuple[model.Port, str]]:
        for port in model.inputs(model.main_function(module)):
            if not self.holds((tensor := facts(port.value)).dtype):
                yield port, f"the profile has no {tensor.dtype.name} tensors"
            elif reason := next(self.limits.shape_refusals(tensor), None):
                yield port, reason

    @property
    def fixes_implied_sizes(self) -> bool:
        return self.limits.fix_implied_sizes or self.limits.static_shapes

    # What it would rather have.

    def adapted(self, fused: NnOp) -> NnOp:
        """The form for ONNX Runtime is right on any device, if that has the ops for it."""
        with drafting() as made:
            adapted = super().adapted(fused)
        for op in made:
            draft(op)
        return adapted if self.is_for_runtime or not any(map(self.why_not_create, made)) else fused

    def attention_may_fail_at_zero(self, size: Dim) -> bool:
        is_named = bool(dims.symbols(size)) and not dims.is_anonymous(size)
        is_given_up = self.limits.may_fail_when_empty and is_named
        return is_given_up or super().attention_may_fail_at_zero(size)

    def stages(self, module: ModuleOp) -> Iterator[Target]:
        if self.is_for_runtime:
            yield from super().stages(module)
        yield replace(self, takes_bridges=True)

    def host(self) -> Target:
        return OnnxRuntime(
            self.name, self.opset, self.own_opset, self.standard_ops, self.onnx_output
        )

    def warnings(self, module: ModuleOp) -> Iterable[str]:
        return super().warnings(module) if self.is_for_runtime else self.opset_warnings(module)

    # What its users call things.

    @property
    def checking_engine(self) -> str | None:
        return self.limits.engine

    @property
    def title(self) -> str:
        return self.name
