"""Rewrites a float model as a plan says."""

from dataclasses import dataclass, field, replace

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import model
from planish.quantization.kernels import IntegerKernels
from planish.quantization.norm_folding import FoldEqualization
from planish.quantization.one_token import BranchOnOneToken
from planish.quantization.plan import Plan
from planish.quantization.product_rules import QuantizeInBlocks, QuantizePerToken, QuantizePerWindow
from planish.quantization.schemes import Scheme
from planish.quantization.static_rules import (
    FoldUnusedFactors,
    QuantizeOperands,
    QuantizeResult,
    QuantizeStaticLayer,
    QuantizeStaticProduct,
)
from planish.quantization.ties import HoistRepeatedConstant
from planish.quantization.weight_rules import QuantizeTable, QuantizeWeightsOnly
from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.transforms import pipelines
from planish.transforms.rewrite.driver import Composite, pass_for
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import Target, open_target

_OPERAND_RULES = (
    QuantizeTable,
    QuantizePerToken,
    QuantizePerWindow,
    QuantizeInBlocks,
    QuantizeStaticLayer,
    QuantizeStaticProduct,
    QuantizeOperands,
    QuantizeWeightsOnly,
)


def apply(plan: Plan, module: ModuleOp, options: Options, run: Run) -> None:
    """Quantises `module` in place. Call `legalize_floats` on it first."""
    options = replace(options, max_opset=None)
    if model.opsets(module).get(model.STANDARD_DOMAIN, 0) >= Scheme.BLOCKS.opset:
        is_fast = plan.kernels.forms.fast_blocks
        plan.has_blocks = is_fast and not why_unavailable(module, options, Scheme.BLOCKS)
    plan.has_token_branch = plan.has_cache and BranchOnOneToken().with_options(options).is_selected
    ApplyPlan(plan).with_options(options).run_on(module, run)
    _AfterPlan().with_options(options).run_alone(module, run)


def legalize_floats(opset: int, module: ModuleOp, options: Options, run: Run) -> None:
    """Legalizes the float model for its target, at `opset` or above, as a plan's ops need."""
    own = model.opsets(module).get(model.STANDARD_DOMAIN)
    if own is not None and options.opset is None and opset > own:
        options = replace(options, opset=opset, max_opset=None)
        run.say(module, Diagnostic("remark", f"quantising raises the opset from {own} to {opset}"))
    if (legalize := pass_for(pipelines.BEFORE_PLAN, options)).is_selected:
        legalize.run_alone(module, run)


@dataclass(frozen=True)
class ApplyPlan(Pass):
    """Gives each layer the scheme that its plan has for it."""

    name = "quantize-apply-plan"
    rules = (QuantizeResult, *_OPERAND_RULES, FoldUnusedFactors, FoldEqualization)
    single_sweep = True

    plan: Plan = field(default_factory=Plan)

    def transform(self, module: ModuleOp, run: Run) -> bool:
        before = run.rewrites
        # Results come first, so that each layer finds its input quantised.
        for kinds in [QuantizeResult], _OPERAND_RULES, [FoldUnusedFactors, FoldEqualization]:
            selected = self.selected_among(kinds)
            self.run_rules([kind(self.plan, self.options, run) for kind in selected], module, run)
        self.run_rules(self.made([HoistRepeatedConstant], run), module, run)
        return run.rewrites > before


class _AfterPlan(Composite):
    name = "quantize-after-plan"
    steps = pipelines.AFTER_PLAN


def why_unavailable(module: ModuleOp, options: Options, scheme: Scheme) -> str | None:
    """Why the target cannot hold `scheme`, at the model's opset or one that it may rise to."""
    for rule in QuantizePerToken, QuantizeInBlocks:
        if scheme in rule.schemes and rule.name in options.disable:
            return f"{rule.name} is disabled"
    opset = options.opset or model.opsets(module).get(model.STANDARD_DOMAIN)
    if opset is not None and opset < scheme.opset:
        for name, limit in ("opset", options.opset), ("max_opset", options.max_opset):
            if limit is not None and limit < scheme.opset:
                return f"it takes opset {scheme.opset}, but {option(name)} is {limit}"
    try:
        return scheme.why_lacking(_target_for(module, options, scheme))
    except PlanishError:
        return f"it takes opset {scheme.opset}, which the target does not allow"


def integer_kernels(module: ModuleOp, options: Options) -> IntegerKernels:
    if why_unavailable(module, options, Scheme.STATIC):
        return IntegerKernels(open_target(module, options).quantization)
    return IntegerKernels.of(_target_for(module, options, Scheme.STATIC))


def _target_for(module: ModuleOp, options: Options, scheme: Scheme) -> Target:
    own = model.opsets(module)
    opset = options.opset or own.get(model.STANDARD_DOMAIN)
    if opset is not None and opset < scheme.opset:
        options = replace(options, opset=scheme.opset)
    stand_in = ModuleOp([])
    model.set_opsets(stand_in, own)
    return open_target(stand_in, replace(options, max_opset=None))
