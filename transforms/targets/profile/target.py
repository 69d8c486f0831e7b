"""What a profile accepts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from planish.dialects import dtypes, model, nn
from planish.dialects.dtypes import DType
from planish.dialects.inference import facts
from planish.dialects.op import NnOp, draft, drafting
from planish.dialects.tensor import Tensor, tensor_from_type
from planish.formats.onnx.spelling import qualified_type, spell
from planish.formats.onnx.versions import DEFAULT_OPSET
from planish.support.errors import PlanishError
from planish.transforms.engine.options import Options
from planish.transforms.targets.onnxruntime.target import OnnxRuntime
from planish.transforms.targets.profile.reader import read_profile


@dataclass(frozen=True)
class Profile(OnnxRuntime):
    """None stands for no limit. A list of ops takes the place of ONNX Runtime's limits."""

    passes = (*OnnxRuntime.passes, "nn-fit-target", "nn-copy-outputs")

    ops: frozenset[str] | None = None
    static_shapes: bool = False
    dtypes: frozenset[DType] | None = None
    max_rank: int | None = None

    @classmethod
    def of(cls, module: ModuleOp, options: Options, own_opset: int | None) -> Self:
        target, path = super().of(module, options, own_opset or DEFAULT_OPSET), Path(options.target)
        return replace(target, name=path.name, **read_profile(path, options.opset))

    @property
    def is_for_runtime(self) -> bool:
        return self.ops is None

    def may_rise(self, options: Options) -> bool:
        return False

    @property
    def title(self) -> str:
        return self.name

    def why_unsupported(self, op: NnOp) -> str | None:
        if isinstance(op, nn.Yield):
            return None
        if reason := super().why_unsupported(op):
            return reason
        nodes = spell(op, self.opset or DEFAULT_OPSET).tree()
        needed = dict.fromkeys(map(qualified_type, nodes))
        if missing := [name for name in needed if self.ops is not None and name not in self.ops]:
            return f"the profile has no {' and no '.join(missing)}"
        data = [v for i, v in enumerate(op.inputs) if v and not _is_parameter(op, i, v)]
        data += (r for r in op.results if r.first_use or not r.index)
        return next(filter(None, (self._why_not_hold(_tensor(value)) for value in data)), None)

    def why_not_create(self, op: Operation, replaced: Iterable[Operation] = ()) -> str | None:
        """Floats are judged once `--dtype` has had its turn, and after all the fusions."""
        floats = {dtypes.F16, dtypes.BF16, dtypes.F32, dtypes.F64}
        lenient = replace(self, dtypes=self.dtypes and self.dtypes | floats)
        return OnnxRuntime.why_not_create(lenient, op, replaced)

    def why_may_fail(self, op: NnOp, replaced: Iterable[NnOp]) -> str | None:
        return super().why_may_fail(op, replaced) if self.is_for_runtime else None

    def stricter(self, module: ModuleOp) -> Self | None:
        return super().stricter(module) if self.is_for_runtime else None

    def warnings(self, module: ModuleOp) -> Iterable[str]:
        return super().warnings(module) if self.is_for_runtime else ()

    def adapted(self, fused: NnOp) -> NnOp:
        """The form for ONNX Runtime is right on any device, if that has the ops for it."""
        with drafting() as made:
            adapted = super().adapted(fused)
        for op in made:
            draft(op)
        return adapted if self.is_for_runtime or not any(map(self.why_not_create, made)) else fused

    def holds(self, dtype: DType) -> bool:
        return self.dtypes is None or dtype in self.dtypes

    def _why_not_hold(self, tensor: Tensor) -> str | None:
        if not self.holds(tensor.dtype):
            return f"the profile has no {tensor.dtype.name} tensors"
        if self.max_rank is not None and (tensor.shape is None or tensor.rank > self.max_rank):
            return f"the profile allows rank {self.max_rank} at most, not {tensor}"
        if self.static_shapes and tensor.static_shape is None:
            return f"the profile needs static shapes, not {tensor}"
        return None

    def check_interface(self, module: ModuleOp) -> None:
        lines = []
        for port in model.inputs(model.main_function(module)):
            if reason := self._why_not_hold(tensor := facts(port.value)):
                is_dynamic = self.static_shapes and tensor.static_shape is None
                hint = "; fix its shape with --input-shapes or --dim" if is_dynamic else ""
                lines.append(f"input '{port.name}': {reason}{hint}")
        if lines:
            raise PlanishError("\n  ".join([f"the model does not fit {self.name}:", *lines]))


def _is_parameter(op: NnOp, index: int, value: SSAValue) -> bool:
    """Constant axes, shapes and indices configure a device's op; it does not compute on them."""
    tensor = facts(value)
    return tensor.weights is not None and not op.slot(index).tied and not tensor.dtype.is_float


def _tensor(value: SSAValue) -> Tensor:
    is_claimed = isinstance(value.owner, nn.Opaque) and value.owner.unchecked
    return tensor_from_type(value.type) if is_claimed else facts(value)
