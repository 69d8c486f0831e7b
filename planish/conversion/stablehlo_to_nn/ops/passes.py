"""The passes that need every converter to be defined."""

from collections.abc import Set
from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter

from planish.conversion.stablehlo_to_nn import ports, preparation, upstream_ops
from planish.conversion.stablehlo_to_nn.attributes import text
from planish.conversion.stablehlo_to_nn.base import (
    CONVERTERS,
    NestedNoForm,
    converted,
    has_effects,
    kind,
)
from planish.conversion.stablehlo_to_nn.ops import (  # noqa: F401  they register the converters
    casts,
    control,
    elementwise,
    erfc,
    gathering,
    layout,
    products,
    reduction,
    shapes,
    slicing,
    sorting,
    windows,
)
from planish.dialects import locations, names
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import walk
from planish.dialects.stablehlo import StableHloOp, op_class
from planish.dialects.xdsl_internals import Attachment
from planish.support.errors import PlanishError
from planish.transforms.rewrite.dce import erase_dead
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome, Rule
from planish.transforms.rewrite.run import Listener, Run

_IS_BLOCKED_INSIDE = Attachment[bool]("is_blocked_inside")


class ConvertStablehloOp(Rule):
    """A StableHLO op -> the nn ops that its converter builds"""

    numerics = EXACT
    roots = tuple(map(op_class, CONVERTERS))
    respects_target = False  # a model is legalized for its target later

    def match(self, op: Operation) -> Outcome:
        try:
            return converted(op, op.operands)
        except InvalidOp as error:
            _IS_BLOCKED_INSIDE.set(op, isinstance(error, NestedNoForm))
            return Declined(str(error))

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        before = self.run.rewrites
        super().match_and_rewrite(op, rewriter)
        if self.run.rewrites > before:
            rewriter.erase(op)

    def cast(self, value: SSAValue, like: SSAValue) -> SSAValue:
        return value  # the users are converted next


RULES = (ConvertStablehloOp,)


@dataclass
class _Reasons(Listener):
    by_op: dict[Operation, str] = field(default_factory=dict)

    def declined(self, rule: Rule, op: Operation, reason: str, matched: Set[Operation]) -> None:
        self.by_op.setdefault(op, reason)


class PrepareFunctions(Pass):
    """Names the inputs and outputs, and opens the composite ops that stand for a known one."""

    name = "stablehlo-prepare"

    def transform(self, module: ModuleOp, run: Run) -> bool:
        for op in module.ops:
            if isinstance(op, FuncOp) and str(op.sym_visibility) != '"private"':
                ports.describe(op)
        upstream_ops.adopt(module)
        preparation.shorten_locations(module)
        preparation.OpenWrappers({}).run_once(module)
        return True


class ConvertOps(Pass):
    """Converts the StableHLO ops of a module without calls."""

    name = "stablehlo-convert-ops"
    single_sweep = True

    def transform(self, module: ModuleOp, run: Run) -> bool:
        listeners, reasons = run.listeners, _Reasons()
        preparation.OpenWrappers(reasons.by_op).run_once(module)  # tuples that were results
        # JAX leaves the keys of initialisers, and the conditions of assertions.
        erase_dead(walk(module), lambda op: isinstance(op, StableHloOp) and not has_effects(op))
        run.listeners = [*listeners, reasons]
        try:
            self.run_rules(self.made(RULES, run), module, run)
        finally:
            run.listeners = listeners
        if not run.is_stopped:
            _require_all_converted(module, reasons.by_op)
            ports.drop_module_notes(module)
        return True


def _require_all_converted(module: ModuleOp, reasons: dict[Operation, str]) -> None:
    left = [op for op in walk(module) if isinstance(op, StableHloOp) and kind(op) != "return"]
    left = [op for op in left if not _IS_BLOCKED_INSIDE.get(op)] or left
    if left:
        count = "1 op has" if len(left) == 1 else f"{len(left)} ops have"
        lines = [f"{count} no form in ONNX:", *(_line(op, reasons.get(op)) for op in left)]
        raise PlanishError("\n  ".join(lines))


def _line(op: Operation, reason: str | None) -> str:
    called = text(op, "call_target_name", "") if kind(op) == "custom_call" else ""
    file = locations.first_file(op.location)
    line = f"{file.filename.data}:{file.line.data}:{file.column.data}" if file else None
    where = dict.fromkeys(filter(None, [line, names.place(op)]))
    at = f" at {', in '.join(where)}" if where else ""
    return f"{op.name}{called and f' @{called}'}{at}: {reason or 'Planish does not convert it'}"
