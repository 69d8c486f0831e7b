"""`convert-stablehlo-to-nn`."""

from collections.abc import Set
from dataclasses import dataclass, field

from xdsl.dialects.builtin import (
    FileLineColLoc,
    ModuleOp,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from planish.dialects import inference, locations, names
from planish.dialects.inference import walk
from planish.dialects.stablehlo import StableHloOp
from planish.support.errors import PlanishError
from planish.transforms.engine.passes import Pass
from planish.transforms.engine.rule import Rule
from planish.transforms.engine.run import Listener, Run
from planish.transforms.frontends.stablehlo import cleanup, ports, preparation
from planish.transforms.frontends.stablehlo.attributes import text
from planish.transforms.frontends.stablehlo.base import NESTED, kind
from planish.transforms.frontends.stablehlo.ops import (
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
from planish.transforms.rules.cleanup.dead_ops import RemoveDeadOps
from planish.transforms.rules.cleanup.duplicates import MergeDuplicates
from planish.transforms.rules.cleanup.shapes import InferShapes
from planish.transforms.rules.control_flow.calls import Inline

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


class ConvertStablehloToNn(Pass):
    """Converts every StableHLO and CHLO op to nn ops, or fails with a list of those left."""

    name = "convert-stablehlo-to-nn"
    single_sweep = True

    def transform(self, module: ModuleOp, run: Run) -> bool:
        if not any(isinstance(op, StableHloOp) for op in walk(module)):
            return False
        for op in module.ops:
            if isinstance(op, FuncOp) and str(op.sym_visibility) != '"private"':
                ports.describe(op)
        preparation.shorten_locations(module)
        listeners, reasons = run.listeners, _Reasons()
        preparation.OpenWrappers({}).run_once(module)
        Inline(**self.option_values()).run_on(module, run)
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
            self._tidy(module, run)
        return True

    def _tidy(self, module: ModuleOp, run: Run) -> None:
        options = self.option_values()
        RemoveDeadOps(**options).run_on(module, run)
        MergeDuplicates(**options).run_on(module, run)
        self.run_rules(self.made(cleanup.RULES, run), module, run)
        inference.forget_all(module)  # what held of a loop's counter must not outlive the pass
        InferShapes(**options).run_on(module, run)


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
