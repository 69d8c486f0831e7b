"""Rewrites a model into the ops that its target accepts."""

from collections.abc import Iterator
from typing import cast

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import inference, names, nn
from planish.dialects.op import NnOp
from planish.support.errors import PlanishError
from planish.transforms.decompositions import DECOMPOSITIONS
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.decompositions.search import Routes
from planish.transforms.engine.edit import is_dead
from planish.transforms.engine.passes import BACK, Pass
from planish.transforms.engine.rule import Rule
from planish.transforms.engine.run import Run


class FitTarget(Pass):
    """Decomposes each op that the target refuses, or fails with a list of those that it cannot."""

    name = "nn-fit-target"
    phase = BACK
    rules = DECOMPOSITIONS
    needs_cleanup = True
    # One level is within a quantised model's own noise, and the only other way is to refuse it.
    tolerated_steps = (nn.QuantizeLinear, nn.DynamicQuantizeLinear)

    def applies(self) -> bool:
        return self.target not in ("onnx", "legacy") or self.opset is not None

    def selected_rules(self) -> list[type[Rule]]:
        """One decomposition cannot be enabled alone: there is a target to fit, or there is not."""
        return super().selected_rules() if self.applies() or self.name in self.enable else []

    def is_asked_for(self) -> bool:
        return False  # an approximation must be enabled by its own name

    def _routes(self, run: Run) -> Routes:
        rules = cast(list[Decomposition], self.make_rules(run))
        routes = Routes(rules, run.target)
        for rule in rules:
            rule.routes = routes
        return routes

    def transform(self, module: ModuleOp, run: Run) -> bool:
        run.target.check_interface(module)
        changed = self.run_rules(self._routes(run).rules, module, run)
        misfits = [] if run.is_stopped else list(_misfits(module, self._routes(run)))
        if misfits:
            target = run.target
            goal = f"opset {target.opset}" if target.name == "onnx" else target.name
            count = "1 op has" if len(misfits) == 1 else f"{len(misfits)} ops have"
            lines = [f"{count} no form for {goal}:", *(line for _, line in misfits)]
            raise PlanishError("\n  ".join(lines), names.place(misfits[0][0]))
        return changed


def _misfits(module: ModuleOp, routes: Routes) -> Iterator[tuple[NnOp, str]]:
    for op in inference.walk(module):
        if isinstance(op, NnOp) and _is_written(op) and (route := routes.of(op)).misfit:
            objection = route.best and route.best.objection_to(op, route)
            why = f"{route.misfit}; {objection}" if objection else route.explanation()
            yield op, f"{route.label} '{names.display_name(op)}': {why}"


def _is_written(op: NnOp) -> bool:
    if isinstance(op, nn.ShapeOf) and not op.field_values:  # a random op's node takes `x` itself
        return not all(isinstance(use.operation, nn.RandomOfShape) for use in op.result.uses)
    return not isinstance(op, nn.Constant | nn.Yield) and not is_dead(op)


class Decompose(Pass):
    """Takes one step on each op, by the first decomposition that holds, whatever the target.

    With `enable`, only the decompositions that it names are tried.
    """

    name = "nn-decompose"
    rules = DECOMPOSITIONS
    single_sweep = True

    def selected_rules(self) -> list[type[Rule]]:
        rules = super().selected_rules()
        named = [rule for rule in rules if rule.name in self.enable]
        return named or [rule for rule in rules if NnOp not in rule.roots]
