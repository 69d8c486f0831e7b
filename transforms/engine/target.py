"""Which ops a model may hold, and which a rewrite may bring into it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import ClassVar

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import nn
from planish.dialects.dtypes import DType
from planish.dialects.op import NnOp
from planish.support.errors import PlanishError, nearest
from planish.transforms.engine.options import Options
from planish.transforms.targets.onnx import rising

# Each is a subclass of `Target`, imported only when it is asked for.
TARGETS = {
    "onnx": "engine.target:Target",
    "legacy": "engine.target:Legacy",
    "linalg": "targets.linalg.target:Linalg",
}

_LEGACY_ELEMENTWISE: tuple[type[NnOp], ...] = (
    *nn.ELTWISE_OPERATIONS.values(),
    *(nn.Subtract, nn.Divide, nn.Minimum, nn.Floor, nn.LeakyRelu, nn.Identity, nn.Cast),
    *(nn.AttributedPower, nn.Eltwise),
)


@dataclass(frozen=True)
class Target:
    """Accepts whatever ONNX can spell at `opset`. Another target overrides `misfit`."""

    name: str = "onnx"
    opset: int | None = None
    """None for text that does not come from ONNX."""

    computes_ops: ClassVar[bool] = False
    """Whether decomposing is how the target computes an op at all, as a runtime would. There is
    then no original whose rounding it could change."""

    def misfit(self, op: NnOp) -> str | None:
        """Why the finished model may not hold `op`. `nn-fit-target` decomposes such an op."""
        if self.opset is None:
            return None
        from planish.formats.onnx.spelling import refusal  # text-only runs never load ONNX

        return refusal(op, self.opset)

    def refusal(self, op: Operation) -> str | None:
        """Why a rewrite may not create `op`, if it may not."""
        return self.misfit(op) if isinstance(op, NnOp) and not isinstance(op, nn.Constant) else None

    def must_go(self, op: Operation) -> bool:
        """A refused call or body may be opened up into any ops, since those can be decomposed."""
        is_closed = isinstance(op, nn.Opaque | nn.ControlFlow)
        return is_closed and self.refusal(op) is not None

    def label(self, op: NnOp) -> str:
        """What the users of this target call the op."""
        if self.opset is None:
            return op.name
        from planish.formats.onnx.spelling import node_type

        return node_type(op)

    def holds(self, dtype: DType) -> bool:
        return True

    def check_interface(self, module: ModuleOp) -> None:
        """Raises if the model's inputs or outputs are of a kind that the target cannot take."""


class Legacy(Target):
    """Ops without a layer pass through, but no rewrite makes more of them."""

    def refusal(self, op: Operation) -> str | None:
        if isinstance(op, NnOp) and op.elementwise and not isinstance(op, _LEGACY_ELEMENTWISE):
            return f"the legacy target has no layer for {op.name}"
        return super().refusal(op)


def find_target(options: Options, own_opset: int | None) -> Target:
    name, opset = options.target, options.opset
    if name in TARGETS:
        kind: type[Target] = resolve_name(f"planish.transforms.{TARGETS[name]}")
        target = kind(name, own_opset if opset is None else opset)
    elif name.lower().endswith(".toml") or Path(name).is_file():
        from planish.transforms.targets.profile import read_profile

        target = read_profile(Path(name), opset, own_opset)
    else:
        hint = nearest(name, TARGETS) or f"; give {', '.join(TARGETS)} or a profile's .toml file"
        raise PlanishError(f"there is no target '{name}'{hint}")
    if opset is not None:
        from planish.formats.onnx.versions import check_opset

        check_opset(opset)
        if options.max_opset is not None and options.max_opset < opset:
            raise PlanishError(f"--opset {opset} is above --max-opset {options.max_opset}")
    return target


@contextmanager
def targeting(module: ModuleOp, options: Options) -> Iterator[Target]:
    """The target for the passes that run in the block. The module then gets its opset."""
    is_open = options.target in TARGETS and options.opset is None  # a profile fixes the opset too
    with rising(module, options.max_opset if is_open else None) as ceiling:
        target = find_target(options, ceiling)
        yield target
    if target.opset is not None and target.opset != ceiling:
        from planish.formats.onnx.versions import set_standard_opset

        set_standard_opset(module, target.opset)
