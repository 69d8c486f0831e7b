"""What every target answers. The rest of the code knows a target by this interface alone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import model, nn, terms
from planish.dialects.dims import Dim
from planish.dialects.dtypes import DType
from planish.dialects.op import NnOp
from planish.transforms import registry
from planish.transforms.engine.options import Options

if TYPE_CHECKING:
    from planish.transforms.engine.rule import Rule


@dataclass(frozen=True)
class Target:
    """Accepts every op. A real target overrides what it limits."""

    name: str = ""
    opset: int | None = None
    """None for text that does not come from ONNX."""

    passes: ClassVar[tuple[str, ...]] = ()
    """The back passes that it turns on."""
    decompositions: ClassVar[tuple[type[Rule], ...]] = ()
    """Those that `nn-fit-target` tries for it, beyond the ones that all targets share."""
    writes_onnx: ClassVar[bool] = True
    """If not, the result is text in other dialects."""
    computes_ops: ClassVar[bool] = False
    """Whether decomposing is how the target computes an op at all, as a runtime would. There is
    then no original whose rounding it could change."""

    @classmethod
    @contextmanager
    def open(cls, module: ModuleOp, options: Options) -> Iterator[Self]:
        """The target for the passes that run in the block."""
        yield cls(options.target, model.opsets(module).get(model.STANDARD_DOMAIN))

    # What it accepts.

    def why_unwritable(self, op: NnOp) -> str | None:
        """Why the file format has no form for `op`."""
        return None

    def why_unsupported(self, op: NnOp) -> str | None:
        """Why the finished model may not hold `op`. `nn-fit-target` decomposes such an op."""
        return self.why_unwritable(op)

    def why_not_create(self, op: Operation, replaced: Iterable[Operation] = ()) -> str | None:
        """Why a rule may not bring `op` into the model, in place of the `replaced` ops."""
        if not isinstance(op, NnOp) or isinstance(op, nn.Constant):
            return None
        if isinstance(op, nn.VendorOp) and type(op) not in map(type, replaced):
            return f"{self.label(op)} is a vendor's op"
        return self.why_unsupported(op)

    def why_lacks(self, kind: type[NnOp]) -> str | None:
        """Why no op of this kind can be created, whatever its operands."""
        return None

    def must_go(self, op: Operation) -> bool:
        """A refused call or body may be opened up into any ops, since those can be decomposed."""
        is_closed = isinstance(op, nn.Opaque | nn.ControlFlow)
        return is_closed and self.why_not_create(op, [op]) is not None

    def holds(self, dtype: DType) -> bool:
        return True

    def check_interface(self, module: ModuleOp) -> None:
        """Raises if the model's inputs or outputs are of a kind that the target cannot take."""

    # What it would rather have.

    def adapted(self, fused: NnOp) -> NnOp:
        """For an op that a fusion has just built: the form that the target computes rightly."""
        return fused

    def attention_may_fail_at_zero(self, size: Dim) -> bool:
        """Whether the user has accepted that attention fails where `size` makes it empty."""
        return False

    def stricter(self, module: ModuleOp) -> Target | None:
        """A target to fit first, as far as there is a way."""
        return None

    def warnings(self, module: ModuleOp) -> Iterable[str]:
        """What users must know of the fitted model."""
        return ()

    # What its users call things.

    @property
    def title(self) -> str:
        return self.name

    def label(self, op: NnOp) -> str:
        return terms.op_type(op)


def targeting(module: ModuleOp, options: Options) -> AbstractContextManager[Target]:
    return registry.target_kind(options.target).open(module, options)
