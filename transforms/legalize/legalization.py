"""Rewrites a model into the ops that its target accepts."""

from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import names, nn
from planish.dialects.op import NnOp
from planish.support.diagnostics import Diagnostic
from planish.transforms import registry
from planish.transforms.decompositions import DECOMPOSITIONS
from planish.transforms.decompositions.base import Decomposition, Workaround
from planish.transforms.decompositions.bridges import BRIDGES
from planish.transforms.decompositions.integers import (
    NARROWING_RULES,
    AssumeIntegersFit,
)
from planish.transforms.legalize.absorption import fuse_dead_ends
from planish.transforms.legalize.illegal_ops import (
    DoesNotFit,
    helpful_flags,
    listing,
    op_misfits,
    port_misfits,
    written_ops,
)
from planish.transforms.legalize.narrowing import require_no_wrapping
from planish.transforms.legalize.search import Routes
from planish.transforms.rewrite.options import CREATING
from planish.transforms.rewrite.passes import Pass, TargetPass
from planish.transforms.rewrite.rule import Rule
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import Target, target_kind


def require_ports_to_fit(module: ModuleOp, target: Target) -> None:
    ports, hint = port_misfits(module, target)
    if ports:
        raise DoesNotFit.of(f"the model does not fit {target.title}", ports, hint, None)


class Decomposing(Pass):
    """Its rules are the shared decompositions, and the target's own."""

    rules = DECOMPOSITIONS

    @classmethod
    def all_rules(cls) -> Iterable[type[Rule]]:
        yield from cls.rules
        kinds = map(target_kind, registry.TARGETS)
        yield from dict.fromkeys(rule for kind in kinds for rule in kind.decompositions)

    def selected_rules(self) -> list[type[Rule]]:
        rules = (*self.rules, *target_kind(self.options.target).decompositions)
        is_named = AssumeIntegersFit.name in self.options.enable
        return self.selected_among(r for r in rules if is_named or r is not AssumeIntegersFit)

    def _routes(self, run: Run, target: Target) -> Routes:
        rules = cast(list[Decomposition], self.make_rules(run))
        routes = Routes(rules, target)
        for rule in rules:
            rule.routes = routes
        return routes

    def _follow(self, routes: Routes, module: ModuleOp, run: Run) -> bool:
        return self.run_rules(routes.rules, module, run, routes.is_refused)


class FitTarget(Decomposing, TargetPass):
    """Decomposes each op that the target refuses, or fails with a list of those that it cannot."""

    name = "nn-fit-target"
    reads = CREATING | {"best_effort"}
    # One level is within a quantised model's own noise, and the only other way is to refuse it.
    tolerated_discontinuities = (nn.QuantizeLinear, nn.DynamicQuantizeLinear, nn.VendorOp)

    @classmethod
    def all_rules(cls) -> Iterable[type[Rule]]:
        return *super().all_rules(), *BRIDGES

    def applies(self) -> bool:
        return super().applies() or self.options.opset is not None or self.options.standard_ops

    def selected_rules(self) -> list[type[Rule]]:
        """One decomposition cannot be enabled alone: there is a target to fit, or there is not."""
        return (
            super().selected_rules() if self.applies() or self.name in self.options.enable else []
        )

    def is_asked_for(self) -> bool:
        return False  # an approximation must be enabled by its own name

    def transform(self, module: ModuleOp, run: Run) -> bool:
        target = run.target
        if not self.options.best_effort:
            require_ports_to_fit(module, target)
        if AssumeIntegersFit.name in self.options.enable:
            return self._fit(module, run)
        may_stay = self.options.best_effort and target.writes_onnx
        if (warning := require_no_wrapping(module, target, may_stay=may_stay)) is None:
            return self._fit(module, run)
        run.say(module, Diagnostic("warning", warning))
        disable = (*self.options.disable, *NARROWING_RULES)
        return self.with_options(replace(self.options, disable=disable))._fit(module, run)

    def _fit(self, module: ModuleOp, run: Run) -> bool:
        target, before = run.target, run.rewrites
        for stage in target.stages(module):
            self._decompose(module, run, stage)
        bridges = [rule for rule in BRIDGES if rule.name not in self.options.disable]
        if run.rewrites > before:
            self.run_rules(self.made(bridges, run), module, run)
        self._decompose(module, run, target)
        # What is left must be written all the same, and some of its parts may then fit.
        host = target.host() if self.options.best_effort else None
        if host and self._follow(self._routes(run, host), module, run):
            self._decompose(module, run, target)
        if not run.is_stopped:
            self._report(module, run)
        return run.rewrites > before

    def _decompose(self, module: ModuleOp, run: Run, target: Target) -> None:
        routes = self._routes(run, target)
        if not target.computes_ops and any(map(routes.is_dead_end, written_ops(module))):
            fuse_dead_ends(module, run, routes, self.options)
        self._follow(routes, module, run)

    def _report(self, module: ModuleOp, run: Run) -> None:
        target = run.target
        left = list(op_misfits(module, self._routes(run, target)))
        fatal = [
            each for each in left if not self.options.best_effort or target.why_unwritable(each[0])
        ]
        if fatal:
            count = "1 op has" if len(fatal) == 1 else f"{len(fatal)} ops have"
            heading, hint = f"{count} no form for {target.title}", helpful_flags(module, fatal)
            raise DoesNotFit.of(heading, [m for _, m in fatal], hint, names.place(fatal[0][0]))
        warnings = list(target.warnings(module))
        ports, hint = port_misfits(module, target)
        if ports or left:
            count = "1 op is" if len(left) == 1 else f"{len(left)} ops are"
            heading = f"{count} left for the CPU, outside {target.title}"
            misfits = [*ports, *(misfit for _, misfit in left)]
            warnings.append(listing(heading, misfits, hint or helpful_flags(module, left)))
        for warning in warnings:
            run.say(module, Diagnostic("warning", warning))


class Decompose(Decomposing):
    """Takes one step on each op, by the first decomposition that holds, whatever the target.

    With `enable`, only the decompositions that it names are tried.
    """

    name = "nn-decompose"
    single_sweep = True

    def selected_rules(self) -> list[type[Rule]]:
        rules = super().selected_rules()
        named = [rule for rule in rules if rule.name in self.options.enable]
        return named or [
            rule for rule in rules if NnOp not in rule.roots and not issubclass(rule, Workaround)
        ]
