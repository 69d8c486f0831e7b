"""The pass that quantises a model. It loads the calibration only when it runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar, cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import model
from planish.quantization.equalization import Channels, EqualizeChannels
from planish.quantization.forms import Form
from planish.quantization.plan import Plan, PlannedRule
from planish.quantization.product_rules import QuantizeInBlocks, QuantizePerToken
from planish.quantization.static_rules import (
    QuantizeOperands,
    QuantizeResult,
    QuantizeStaticLayer,
    QuantizeStaticProduct,
)
from planish.quantization.ties import HoistRepeatedConstant
from planish.quantization.weight_rules import QuantizeTable, QuantizeWeightsOnly
from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError
from planish.transforms.legalize.legalization import FitTarget
from planish.transforms.rewrite.options import CREATING
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import Rule
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import open_target
from planish.transforms.rules.cleanup.duplicates import MergeDuplicates
from planish.transforms.rules.cleanup.folding import FoldConstants
from planish.transforms.targets.onnxruntime.faults import AvoidRuntimeFaults

_R = TypeVar("_R", bound=Rule)

_OPERAND_RULES = (
    *(QuantizeTable, QuantizePerToken, QuantizeInBlocks, QuantizeStaticLayer),
    *(QuantizeStaticProduct, QuantizeOperands, QuantizeWeightsOnly),
)


@dataclass(frozen=True)
class Quantize(Pass):
    """Holds weights in 8 or 4 bits, in the forms that runtimes compute fast."""

    name = "nn-quantize"
    rules = (EqualizeChannels, QuantizeResult, *_OPERAND_RULES)
    reads = CREATING | {"best_effort", "convert_interface"}
    single_sweep = True

    bits: Literal[4, 8] = 8
    data: tuple[str, ...] = ()
    """Files or folders of samples."""
    static: bool = False
    portable: bool = False
    exclude: tuple[str, ...] = ()

    def transform(self, module: ModuleOp, run: Run) -> bool:
        from planish.checking.inputs.samples import SampleReader
        from planish.quantization.exclusion import Exclusion
        from planish.quantization.quantizer import Quantizer

        before = run.rewrites
        reader = SampleReader(model.inputs(model.main_function(module)))
        excluded = Exclusion(self.exclude, module).ops_in(module)
        quantizer = Quantizer(
            self, module, reader.read(self.data) if self.data else (), excluded, run
        )
        self.carry_out(quantizer.plan(quantizer.at(self.bits)), module, run)
        return run.rewrites > before

    def is_asked_for(self) -> bool:
        return True  # it is in no phase, so it never runs unless it is named

    def _made(self, kinds: Sequence[type[_R]], run: Run) -> list[_R]:
        return cast(list[_R], self.made(self.selected_among(kinds), run))

    def equalize(self, module: ModuleOp, pending: dict[Operation, Channels], run: Run) -> bool:
        rules = self._made([EqualizeChannels], run)
        for rule in rules:
            rule.pending = pending
        return self.run_rules(rules, module, run)

    def carry_out(self, plan: Plan, module: ModuleOp, run: Run) -> None:
        self.make_room(plan.opset, module, run)
        self.rewrite(plan, module, run)

    def make_room(self, opset: int, module: ModuleOp, run: Run) -> None:
        """Fits the float model to its target, at an opset that has the forms' ops."""
        options = self.options
        own = model.opsets(module).get(model.STANDARD_DOMAIN)
        if own is not None and self.options.opset is None and opset > own:
            options = replace(options, opset=opset, max_opset=None)
            rise = f"quantising raises the opset from {own} to {opset}"
            run.say(module, Diagnostic("remark", rise))
        if (fit := FitTarget().with_options(options)).applies():
            fit.run_alone(module, run)

    def rewrite(self, plan: Plan, module: ModuleOp, run: Run) -> None:
        options = replace(self.options, max_opset=None)
        fit = FitTarget().with_options(options)
        # Results come first, so that each layer finds its input quantised.
        for kinds in ([QuantizeResult], _OPERAND_RULES):
            rules: list[PlannedRule] = self._made(kinds, run)
            for rule in rules:
                rule.plan = plan
            self.run_rules(rules, module, run)
        self.run_rules(self.made([HoistRepeatedConstant], run), module, run)
        cleanup = [kind().with_options(options) for kind in (MergeDuplicates, FoldConstants)]
        for pass_ in (*cleanup, *([fit, *cleanup] if fit.applies() else ())):
            pass_.run_alone(module, run)
        if (faults := AvoidRuntimeFaults().with_options(options)).applies():
            run.target = open_target(module, options)
            faults.run_on(module, run)

    def why_lacking(self, module: ModuleOp, form: Form) -> str | None:
        """Why the target cannot hold `form`, at the model's opset or one that it may rise to."""
        for rule in QuantizePerToken, QuantizeInBlocks:
            if form in rule.forms and rule.name in self.options.disable:
                return f"{rule.name} is disabled"
        options, own = self.options, model.opsets(module)
        opset = self.options.opset or own.get(model.STANDARD_DOMAIN)
        if opset is not None and opset < form.opset:
            for flag, limit in (
                ("--opset", self.options.opset),
                ("--max-opset", self.options.max_opset),
            ):
                if limit is not None and limit < form.opset:
                    return f"it takes opset {form.opset}, but {flag} is {limit}"
            options = replace(options, opset=form.opset)
        stand_in = ModuleOp([])
        model.set_opsets(stand_in, own)
        try:
            return form.why_lacking(open_target(stand_in, replace(options, max_opset=None)))
        except PlanishError:
            return f"it takes opset {form.opset}, which the target does not allow"
