"""What every target answers. The rest of the code knows a target by this interface alone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self, cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import model, nn, terms
from planish.dialects.dims import Dim
from planish.dialects.dtypes import DType
from planish.dialects.op import NnOp
from planish.dialects.ops.plugin import is_from_plugin
from planish.support.errors import PlanishError, nearest
from planish.transforms import registry
from planish.transforms.rewrite.options import Options

if TYPE_CHECKING:
    from planish.transforms.rewrite.rule import Rule


STATIC_SHAPES = "static_shapes"
"""The limit of a target that takes no open size."""


class Refusal(str):
    """A target's reason to refuse an op that it has, with the `limit` that this one breaks."""

    limit: str

    def __new__(cls, reason: str, limit: str = "") -> Self:
        refusal = super().__new__(cls, reason)
        refusal.limit = limit
        return refusal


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
    takes_parameters: ClassVar[bool] = False
    """Whether its text may refer to weights in a file of their own."""
    computes_ops: ClassVar[bool] = False
    """Whether decomposing is how the target computes an op at all, as a runtime would. There is
    then no original whose rounding it could change."""
    compiles_loops: ClassVar[bool] = False
    """Whether a loop costs no more than its body unrolled."""
    computes_in_integers: ClassVar[bool] = False
    """Whether it turns a statically quantised ONNX model into integer ops of its own."""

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
        return self.why_unsupported(op) or self.why_not_introduce(op, list(replaced))

    def why_not_introduce(self, op: NnOp, replaced: Sequence[Operation]) -> str | None:
        """The same, for an op that the model may hold."""
        is_vendors = isinstance(op, nn.VendorOp) and not is_from_plugin(op)
        if is_vendors and type(op) not in map(type, replaced):
            return f"{self.label(op)} is a vendor's op"
        return None

    def why_lacks(self, kind: type[NnOp]) -> str | None:
        """Why no op of this kind can be created, whatever its operands."""
        return None

    def must_go(self, op: Operation) -> bool:
        """A refused call or body may be opened up into any ops, since those can be decomposed."""
        is_closed = isinstance(op, nn.Opaque | nn.ControlFlow)
        return is_closed and self.why_not_create(op, [op]) is not None

    def holds(self, dtype: DType) -> bool:
        return True

    def holds_rank(self, rank: int) -> bool:
        return True

    def interface_misfits(self, module: ModuleOp) -> Iterable[tuple[model.Port, str]]:
        """Each input or output that the target cannot take, and why."""
        return ()

    @property
    def fixes_implied_sizes(self) -> bool:
        """Whether a size of an input that the model's own ops fix must be written as a number."""
        return False

    # What it would rather have.

    def adapted(self, fused: NnOp) -> NnOp:
        """For an op that a fusion has just built: the form that the target computes rightly."""
        return fused

    def attention_may_fail_at_zero(self, size: Dim) -> bool:
        """Whether the user has accepted that attention fails where `size` makes it empty."""
        return False

    def stages(self, module: ModuleOp) -> Iterable[Target]:
        """Other targets to fit first, as far as there is a way."""
        return ()

    def host(self) -> Target | None:
        """The target for the ops that this one leaves to the CPU, if it asks for less."""
        return None

    def starting_from(self, module: ModuleOp) -> Self:
        """The target for a pipeline whose middle passes are about to get `module`."""
        return self

    def warnings(self, module: ModuleOp) -> Iterable[str]:
        """What users must know of the fitted model."""
        return ()

    # What its users call things.

    @property
    def checking_engine(self) -> str | None:
        """The engine that runs models as the target does, if there is one."""
        return None

    @property
    def title(self) -> str:
        return self.name

    def label(self, op: NnOp) -> str:
        return terms.op_type(op)


def target_kind(name: str) -> type[Target]:
    """The class for what `--target` was given."""
    place = registry.TARGETS.get(name.lower())
    if place is None and not (name.lower().endswith(".toml") or Path(name).is_file()):
        choices = f"; give {', '.join(registry.TARGETS)} or a profile's .toml file"
        raise PlanishError(
            f"there is no target '{name}'{nearest(name, registry.TARGETS) or choices}"
        )
    return cast(type[Target], registry.load(place or registry.PROFILE_TARGET))


def targeting(module: ModuleOp, options: Options) -> AbstractContextManager[Target]:
    return target_kind(options.target).open(module, options)
