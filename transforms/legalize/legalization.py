"""The passes that legalize a model: they rewrite it into the ops that its target takes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import names, nn
from planish.dialects.op import NnOp
from planish.support.diagnostics import Diagnostic
from planish.transforms import pipelines, registry
from planish.transforms.decompositions import DECOMPOSITIONS
from planish.transforms.decompositions.base import Decomposition, Workaround
from planish.transforms.decompositions.bridges import BRIDGES
from planish.transforms.decompositions.integers import NARROWING_RULES, AssumeIntegersFit
from planish.transforms.legalize.illegal_ops import (
    LegalizationError,
    helpful_options,
    illegal_ports,
    listing,
    remaining_ops,
    written_ops,
)
from planish.transforms.legalize.narrowing import require_no_wrapping
from planish.transforms.legalize.search import PatternSearch
from planish.transforms.rewrite.legality import UNSUPPORTED, Constraint, Illegal, Legality
from planish.transforms.rewrite.options import CREATING
from planish.transforms.rewrite.passes import Pass, TargetPass, find_pass
from planish.transforms.rewrite.rule import Rule
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import Target, target_kind


def require_legal_ports(module: ModuleOp, target: Target) -> None:
    ports, hint = illegal_ports(module, target)
    if ports:
        raise LegalizationError.of(f"the model does not fit {target.title}", ports, hint, None)


class Decomposing(Pass):
    """The base of the passes whose rules are the shared decompositions and the target's own."""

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

    def search(self, run: Run, check: Legality, *, widens_floats: bool = False) -> PatternSearch:
        rules = cast(list[Decomposition], self.make_rules(run))
        return PatternSearch(rules, check, run.target.label, widens_floats=widens_floats)

    def legalize(
        self, module: ModuleOp, run: Run, check: Legality, *, widens_floats: bool = False
    ) -> bool:
        """Decomposes each op that `check` finds illegal, where the result can be made legal."""
        search = self.search(run, check, widens_floats=widens_floats)
        return self.run_rules(search.rules, module, run, search.is_illegal)


@dataclass
class AbsorbsIllegalOp(Constraint):
    """Lets fusions create illegal ops that can be legalized, to absorb ops that cannot.

    For example, max(x, a * x) is a leaky_relu, which can be built from relu.
    """

    search: PatternSearch

    def check_new(self, op: NnOp, replaced: Sequence[Operation], target: Target) -> Illegal | None:
        own = (o for o in replaced if isinstance(o, NnOp) and not isinstance(o, nn.Constant))
        if not all(map(self.search.can_legalize, own)) and self.search.can_legalize(op):
            return None
        return Illegal(UNSUPPORTED, "it opens no way to the target")


class FitTarget(Decomposing, TargetPass):
    """Legalizes each op that the target does not take, or fails with a list of those left."""

    name = "nn-fit-target"
    reads = CREATING | {"best_effort"}
    # One level is within a quantised model's own noise, and the alternative is to refuse it.
    tolerated_discontinuities = (nn.QuantizeLinear, nn.DynamicQuantizeLinear, nn.VendorOp)

    @classmethod
    def all_rules(cls) -> Iterable[type[Rule]]:
        return *super().all_rules(), *BRIDGES

    def applies(self) -> bool:
        return super().applies() or self.options.opset is not None or self.options.standard_ops

    def selected_rules(self) -> list[type[Rule]]:
        """One decomposition cannot be enabled alone: a model is legalized whole, or not at all."""
        is_on = self.applies() or self.name in self.options.enable
        return super().selected_rules() if is_on else []

    def is_asked_for(self) -> bool:
        return False  # an approximation must be enabled by its own name

    def transform(self, module: ModuleOp, run: Run) -> bool:
        target = run.target
        if not self.options.best_effort:
            require_legal_ports(module, target)
        if AssumeIntegersFit.name in self.options.enable:
            return self._run_stages(module, run)
        may_stay = self.options.best_effort and target.kind.writes_onnx
        if (warning := require_no_wrapping(module, target, may_stay=may_stay)) is None:
            return self._run_stages(module, run)
        run.say(module, Diagnostic("warning", warning))
        disable = (*self.options.disable, *NARROWING_RULES)
        return self.with_options(replace(self.options, disable=disable))._run_stages(module, run)

    def _run_stages(self, module: ModuleOp, run: Run) -> bool:
        target, before = run.target, run.rewrites
        # A profile's stage must come last, since the bridges build on it.
        for constraint in reversed(target.constraints):
            for stage in constraint.stages(module, target):
                self._decompose(module, run, stage)
        bridges = [rule for rule in BRIDGES if rule.name not in self.options.disable]
        if run.rewrites > before:
            self.run_rules(self.made(bridges, run), module, run)
        self._decompose(module, run, target)
        # What is left must be written all the same, and some of its parts may then be legal.
        host = replace(target, constraints=target.host)
        if self.options.best_effort and target.host and self.legalize(module, run, host.check):
            self._decompose(module, run, target)
        if not run.is_stopped:
            self._report(module, run)
        return run.rewrites > before

    def _decompose(self, module: ModuleOp, run: Run, target: Target) -> None:
        search = self.search(run, target.check, widens_floats=target.kind.computes_ops)
        if not target.kind.computes_ops and not all(map(search.can_legalize, written_ops(module))):
            absorbing = Target((AbsorbsIllegalOp(search),), opset=run.target.opset)
            for kind in map(find_pass, pipelines.FUSIONS):
                if (fusions := kind().with_options(self.options)).is_selected:
                    rules = fusions.made(fusions.selected_rules(), run, absorbing)
                    fusions.run_rules(rules, module, run)
        self.run_rules(search.rules, module, run, search.is_illegal)

    def _report(self, module: ModuleOp, run: Run) -> None:
        target = run.target
        search = self.search(run, target.check, widens_floats=target.kind.computes_ops)
        left = list(remaining_ops(module, search))
        fatal = left
        if self.options.best_effort:
            fatal = [(op, line) for op, line in left if target.check_writable(op)]
        if fatal:
            count = "1 op has" if len(fatal) == 1 else f"{len(fatal)} ops have"
            heading, hint = f"{count} no form for {target.title}", helpful_options(module, fatal)
            lines = [line for _, line in fatal]
            raise LegalizationError.of(heading, lines, hint, names.place(fatal[0][0]))
        warnings = [line for each in target.constraints for line in each.warnings(module, target)]
        ports, hint = illegal_ports(module, target)
        if ports or left:
            count = "1 op is" if len(left) == 1 else f"{len(left)} ops are"
            heading = f"{count} left for the CPU, outside {target.title}"
            illegal_ops = [*ports, *(line for _, line in left)]
            warnings.append(listing(heading, illegal_ops, hint or helpful_options(module, left)))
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
