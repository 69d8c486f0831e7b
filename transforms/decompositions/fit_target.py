"""Rewrites a model into the ops that its target accepts."""

from collections.abc import Iterable, Iterator
from typing import cast

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import inference, names, nn
from planish.dialects.op import NnOp
from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError
from planish.transforms import registry
from planish.transforms.decompositions import DECOMPOSITIONS
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.decompositions.search import Routes
from planish.transforms.engine.edit import is_dead
from planish.transforms.engine.passes import Pass, TargetPass
from planish.transforms.engine.rule import Rule
from planish.transforms.engine.run import Run
from planish.transforms.engine.target import Target


class _Decomposing(Pass):
    """Its rules are the shared decompositions, and the target's own."""

    rules = DECOMPOSITIONS

    @classmethod
    def all_rules(cls) -> Iterable[type[Rule]]:
        yield from cls.rules
        yield from dict.fromkeys(r for kind in registry.all_targets() for r in kind.decompositions)

    def selected_rules(self) -> list[type[Rule]]:
        return self.selected_among((*self.rules, *registry.target_kind(self.target).decompositions))


class FitTarget(_Decomposing, TargetPass):
    """Decomposes each op that the target refuses, or fails with a list of those that it cannot."""

    name = "nn-fit-target"
    needs_cleanup = True
    # One level is within a quantised model's own noise, and the only other way is to refuse it.
    tolerated_discontinuities = (nn.QuantizeLinear, nn.DynamicQuantizeLinear, nn.VendorOp)

    def applies(self) -> bool:
        return super().applies() or self.opset is not None or self.standard_ops

    def selected_rules(self) -> list[type[Rule]]:
        """One decomposition cannot be enabled alone: there is a target to fit, or there is not."""
        return super().selected_rules() if self.applies() or self.name in self.enable else []

    def is_asked_for(self) -> bool:
        return False  # an approximation must be enabled by its own name

    def _routes(self, run: Run, target: Target) -> Routes:
        rules = cast(list[Decomposition], self.make_rules(run))
        routes = Routes(rules, target)
        for rule in rules:
            rule.routes = routes
        return routes

    def transform(self, module: ModuleOp, run: Run) -> bool:
        run.target.check_interface(module)
        changed = False
        for target in filter(None, (run.target.stricter(module), run.target)):
            changed |= self.run_rules(self._routes(run, target).rules, module, run)
        if run.is_stopped:
            return changed
        if left := list(_unsupported(module, self._routes(run, run.target))):
            count = "1 op has" if len(left) == 1 else f"{len(left)} ops have"
            lines = [f"{count} no form for {run.target.title}:", *(line for _, line in left)]
            raise PlanishError("\n  ".join(lines), names.place(left[0][0]))
        for warning in run.target.warnings(module):
            run.say(module, Diagnostic("warning", warning))
        return changed


def _unsupported(module: ModuleOp, routes: Routes) -> Iterator[tuple[NnOp, str]]:
    for op in inference.walk(module):
        if isinstance(op, NnOp) and _is_written(op) and (route := routes.of(op)).why_unsupported:
            why_not = route.best and route.best.why_not_take(route, op)
            why = f"{route.why_unsupported}; {why_not}" if why_not else route.explanation()
            yield op, f"{route.label} '{names.display_name(op)}': {why}"


def _is_written(op: NnOp) -> bool:
    if isinstance(op, nn.ShapeOf) and not op.field_values:  # a random op's node takes `x` itself
        return not all(isinstance(use.operation, nn.RandomOfShape) for use in op.result.uses)
    return not isinstance(op, nn.Constant | nn.Yield) and not is_dead(op)


class Decompose(_Decomposing):
    """Takes one step on each op, by the first decomposition that holds, whatever the target.

    With `enable`, only the decompositions that it names are tried.
    """

    name = "nn-decompose"
    single_sweep = True

    def selected_rules(self) -> list[type[Rule]]:
        rules = super().selected_rules()
        named = [rule for rule in rules if rule.name in self.enable]
        return named or [rule for rule in rules if NnOp not in rule.roots]
