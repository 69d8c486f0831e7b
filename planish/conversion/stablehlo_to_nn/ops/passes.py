"""The passes that need every converter to be defined."""

from collections.abc import Set
from dataclasses import dataclass, field

from xdsl.dialects.builtin import FileLineColLoc, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from planish.conversion.stablehlo_to_nn import ports, preparation
from planish.conversion.stablehlo_to_nn.attributes import text
from planish.conversion.stablehlo_to_nn.base import NESTED, kind
from planish.conversion.stablehlo_to_nn.ops import (
    casts,
    control,
    elementwise,
    erfc,
    gathering,
    layout,
    products,
    reduction,
    slicing,
    sorting,
    windows,
)
from planish.dialects import locations, names
from planish.dialects.inference import walk
from planish.dialects.stablehlo import StableHloOp
from planish.support.errors import PlanishError
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import Rule
from planish.transforms.rewrite.run import Listener, Run

_FAMILIES = (
    elementwise,
    erfc,
    casts,
    layout,
    slicing,
    gathering,
    products,
    windows,
    reduction,
    sorting,
    control,
)
RULES: tuple[type[Rule], ...] = tuple(rule for family in _FAMILIES for rule in family.RULES)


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
        preparation.shorten_locations(module)
        return preparation.OpenWrappers({}).run_once(module)


class ConvertOps(Pass):
    """Converts the StableHLO ops of a module without calls."""

    name = "stablehlo-convert-ops"
    single_sweep = True

    def transform(self, module: ModuleOp, run: Run) -> bool:
        listeners, reasons = run.listeners, _Reasons()
        preparation.OpenWrappers(reasons.by_op).run_once(module)  # tuples that were results
        preparation.drop_unused(module)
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
    ops = (op for op in walk(module) if isinstance(op, StableHloOp) and kind(op) != "return")
    left = list(ops)
    left = [op for op in left if reasons.get(op) != NESTED] or left
    if left:
        count = "1 op has" if len(left) == 1 else f"{len(left)} ops have"
        lines = [f"{count} no form in ONNX:", *(_line(op, reasons.get(op)) for op in left)]
        raise PlanishError("\n  ".join(lines))


def _line(op: Operation, reason: str | None) -> str:
    called = text(op, "call_target_name", "") if kind(op) == "custom_call" else ""
    where = dict.fromkeys(
        filter(None, [_spelled(locations.first_file(op.location)), names.place(op)])
    )
    at = f" at {', in '.join(where)}" if where else ""
    return f"{op.name}{called and f' @{called}'}{at}: {reason or 'Planish does not convert it'}"


def _spelled(place: FileLineColLoc | None) -> str | None:
    return f"{place.filename.data}:{place.line.data}:{place.column.data}" if place else None
