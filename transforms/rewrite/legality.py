"""Why an op is illegal, and the base of the constraints that make up a target."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, ClassVar, NamedTuple, TypeAlias

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects.dims import Dim
from planish.dialects.dtypes import DType
from planish.dialects.model import Port
from planish.dialects.op import NnOp

if TYPE_CHECKING:
    from planish.transforms.rewrite.target import Target


class Violation(Enum):
    MISSING_OP = auto()
    """The target has no op of this type."""
    DYNAMIC_SIZE = auto()
    """The target would take the op if one of its sizes were fixed."""
    UNSUPPORTED = auto()
    """The target does not take the op for any other cause."""


MISSING_OP, DYNAMIC_SIZE, UNSUPPORTED = Violation

STATIC_SHAPES = "static_shapes"
"""The limit of a target that takes no open size."""


class Illegal(NamedTuple):
    """Why a target does not take an op. The message is for users, and decides nothing."""

    kind: Violation
    message: str
    limit: str | None = None
    """The limit that this form of the op breaks, by the name that a `Workaround` `lifts`."""

    def __str__(self) -> str:
        return self.message


Legality: TypeAlias = Callable[[NnOp], Illegal | None]


def unsupported(message: str | None) -> Illegal | None:
    return Illegal(UNSUPPORTED, message) if message else None


class Constraint:
    """One demand of a target. The base demands nothing, and a subclass overrides what it limits."""

    is_format: ClassVar[bool] = False
    """Whether an op that violates the constraint cannot be written at all."""

    def check(self, op: NnOp, target: Target) -> Illegal | None:
        """Says why the finished model may not hold `op`."""
        return None

    def check_new(self, op: NnOp, replaced: Sequence[Operation], target: Target) -> Illegal | None:
        """Says why a rule may not create `op` in place of the `replaced` ops."""
        return self.check(op, target)

    def check_kind(self, kind: type[NnOp], target: Target) -> Illegal | None:
        """Says why no op of this class can be created, whatever its operands."""
        return None

    def check_ports(self, module: ModuleOp) -> Iterable[tuple[Port, Illegal]]:
        """Gives each input or output that violates the constraint."""
        return ()

    def holds(self, dtype: DType) -> bool:
        return True

    def holds_rank(self, rank: int) -> bool:
        return True

    def adapted(self, fused: NnOp, target: Target) -> NnOp:
        """Gives an op that a fusion has just built the form that the target computes rightly."""
        return fused

    def assumes_nonzero(self, size: Dim, target: Target) -> bool:
        """Whether the user has accepted that a fused op fails where `size` is 0."""
        return False

    def loses(self, op: NnOp, old_opset: int, new_opset: int) -> bool:
        """Whether `op` is legal at the old opset, but not at the new one, which also has it."""
        return False

    def start_from(self, module: ModuleOp, target: Target) -> None:
        """Notes what the constraint must know of the model before it is rewritten."""

    def stages(self, module: ModuleOp, target: Target) -> Iterable[Target]:
        """Gives other targets to legalize for first, as far as that is possible."""
        return ()

    def warnings(self, module: ModuleOp, target: Target) -> Iterable[str]:
        """Gives what users must know of the legalized model."""
        return ()
