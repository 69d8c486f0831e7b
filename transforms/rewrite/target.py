"""A target is a list of constraints. The rest of the code knows a target by this file alone."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast, final

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import model, nn, terms
from planish.dialects.dtypes import DType
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.dialects.ops.plugin import is_from_plugin
from planish.support.errors import PlanishError, nearest
from planish.transforms import registry
from planish.transforms.rewrite.legality import UNSUPPORTED, Constraint, Illegal
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.quantized_forms import QuantizedForms

if TYPE_CHECKING:
    from planish.transforms.rewrite.rule import Rule

_C = TypeVar("_C", bound=Constraint)


class Packaging(NamedTuple):
    """How a target's result becomes a folder for a library."""

    inner_target: str
    """The target of the model in the folder."""
    place: str
    """Where its `Package` is, for `registry.load`."""
    enable: tuple[str, ...] = ()
    """The rules that pay for the library, beyond those of that target."""


class TargetKind(NamedTuple):
    """What the name of a target says without a model. `registry.TARGETS` lists these."""

    build: Callable[[ModuleOp, Options, int | None], Target] | None = None
    """Makes the target for a model, the options and the model's opset."""
    passes: tuple[str, ...] = ()
    """The passes that the target turns on."""
    decompositions: tuple[type[Rule], ...] = ()
    """The legalization patterns that it adds to the ones that all targets share."""
    writes_onnx: bool = True
    """Whether the result is ONNX, and not text in other dialects."""
    takes_parameters: bool = False
    """Whether its text may refer to weights in a file of their own."""
    computes_ops: bool = False
    """Whether decomposing is how the target computes an op at all, as a runtime would. There is
    then no original whose rounding it could change."""
    compiles_loops: bool = False
    """Whether a loop costs no more than its body unrolled."""
    computes_in_integers: bool = False
    """Whether it turns a statically quantised ONNX model into integer ops of its own."""
    packaging: Packaging | None = None


@final
@dataclass
class Target:
    """An op is legal if it violates none of the constraints. The first violation is reported."""

    constraints: tuple[Constraint, ...] = ()
    kind: TargetKind = field(default_factory=TargetKind)
    name: str | None = None
    opset: int | None = None
    """The opset whose ops rules may create. It is None for text that does not come from ONNX."""
    own_opset: int | None = None
    """The opset that the model came with."""
    label: Callable[[NnOp], str] = terms.op_type
    """Gives the name that the target's users have for an op's type."""
    host: tuple[Constraint, ...] = ()
    """The constraints on the ops that a device leaves to the CPU."""
    fixes_implied_sizes: bool = False
    """Whether a size of an input that the model's own ops fix must be written as a number."""
    names_open_sizes: bool = False
    """Whether each open size of an input must have a plain name."""
    with_rules: frozenset[str] = frozenset()
    """The names of the optional rules that make a model faster on the target."""
    without_rules: frozenset[str] = frozenset()
    """The names of the rules whose results the target fails on."""
    checking_engine: str | None = None
    """The engine that runs models as the target does, if there is one."""
    suggested_dtype: str | None = None
    """The value of `dtype` with which it computes much faster than in 32 bits."""
    quantization: QuantizedForms = field(default_factory=QuantizedForms)

    @property
    def title(self) -> str:
        return self.name or f"opset {self.opset}"

    def find(self, kind: type[_C]) -> _C | None:
        return next((each for each in self.constraints if isinstance(each, kind)), None)

    def adding(self, constraint: Constraint) -> Target:
        """Returns a stricter target, which asks `constraint` before the others."""
        return replace(self, constraints=(constraint, *self.constraints))

    def check(self, op: NnOp) -> Illegal | None:
        """Says why the finished model may not hold `op`. `nn-fit-target` legalizes such an op."""
        if isinstance(op, nn.Yield):
            return None
        return _first(each.check(op, self) for each in self.constraints)

    def check_writable(self, op: NnOp) -> Illegal | None:
        """Says why the file format has no form for `op`."""
        return _first(each.check(op, self) for each in self.constraints if each.is_format)

    def check_new(self, op: Operation, replaced: Iterable[Operation] = ()) -> Illegal | None:
        """Says why a rule may not create `op` in place of the `replaced` ops."""
        if not isinstance(op, NnOp) or isinstance(op, nn.Constant | nn.Yield):
            return None
        replaced = list(replaced)
        if illegal := _first(each.check_new(op, replaced, self) for each in self.constraints):
            return illegal
        is_vendors = isinstance(op, nn.VendorOp) and not is_from_plugin(op)
        if is_vendors and type(op) not in map(type, replaced):
            return Illegal(UNSUPPORTED, f"{self.label(op)} is a vendor's op")
        return None

    def check_kind(self, kind: type[NnOp]) -> Illegal | None:
        """Says why no op of this class can be created, whatever its operands."""
        return _first(each.check_kind(kind, self) for each in self.constraints)

    def must_go(self, op: Operation) -> bool:
        """Whether `op` is an illegal call or body, which a rule may open up into any ops."""
        if self.kind.compiles_loops and isinstance(op, nn.Repeating):
            # Unrolling helps only where a sequence or a rank may become known.
            values = (*op.arguments, *(v for inner in (op, *walk(op)) for v in inner.results))
            return any(facts(value).shape is None for value in values)
        return isinstance(op, nn.Opaque | nn.ControlFlow) and self.check_new(op, [op]) is not None

    def holds(self, dtype: DType) -> bool:
        return all(each.holds(dtype) for each in self.constraints)

    def holds_rank(self, rank: int) -> bool:
        return all(each.holds_rank(rank) for each in self.constraints)

    def adapted(self, fused: NnOp) -> NnOp:
        """Gives an op that a fusion has just built the form that the target computes rightly."""
        for each in self.constraints:
            fused = each.adapted(fused, self)
        return fused


def _first(found: Iterable[Illegal | None]) -> Illegal | None:
    return next(filter(None, found), None)


def target_kind(name: str) -> TargetKind:
    """Looks up what `--target` was given."""
    place = registry.TARGETS.get(name.lower())
    if place is None and not (name.lower().endswith(".toml") or Path(name).is_file()):
        choices = f"; give {', '.join(registry.TARGETS)} or a profile's .toml file"
        raise PlanishError(
            f"there is no target '{name}'{nearest(name, registry.TARGETS) or choices}"
        )
    return cast(TargetKind, registry.load(place or registry.PROFILE_TARGET))


def open_target(module: ModuleOp, options: Options) -> Target:
    """Makes the target that `options` name for `module`, which stays as it is."""
    kind = target_kind(options.target)
    assert kind.build is not None
    target = kind.build(module, options, model.opsets(module).get(model.STANDARD_DOMAIN))
    return replace(target, kind=kind)
