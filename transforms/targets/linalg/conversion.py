"""`convert-nn-to-linalg`. xDSL's linalg is slow to import, so the lowerings load when they run."""

from dataclasses import replace

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from planish.dialects import blobs, inference
from planish.transforms.decompositions.fit_target import FitTarget
from planish.transforms.engine.passes import Pass, TargetPass
from planish.transforms.engine.rule import Rule
from planish.transforms.engine.run import Run
from planish.transforms.rules.cleanup.dead_ops import RemoveDeadOps
from planish.transforms.rules.control_flow.if_and_loop import SimplifyControlFlow
from planish.transforms.rules.control_flow.sequences import SimplifySequences
from planish.transforms.targets.onnx.inline_functions import InlineFunctions

_PREPARATIONS = (
    *(InlineFunctions, SimplifyControlFlow, SimplifySequences, RemoveDeadOps),
    *(FitTarget, SimplifyControlFlow),
)
"""They remove ops that have no lowering. The pipeline has run them already."""


class ConvertNnToLinalg(TargetPass):
    """Lowers every nn op to func, arith, math, tensor, linalg and scf ops on tensors."""

    name = "convert-nn-to-linalg"
    after = ("nn-fit-target",)
    single_sweep = True

    def selected_rules(self) -> list[type[Rule]]:
        """All or none, since half a lowering is of no use."""
        if not self.applies() or self.name in self.disable:
            return []
        from planish.transforms.targets.linalg.target import RULES

        return list(RULES)

    def run_alone(self, module: ModuleOp, run: Run) -> None:
        Pass.run_alone(replace(self, target="linalg"), module, run)

    def transform(self, module: ModuleOp, run: Run) -> bool:
        from planish.transforms.targets.linalg import finishing, interface

        before = run.rewrites
        for preparation in _PREPARATIONS:
            inference.refresh(module)
            preparation(**self.option_values()).run_on(module, run)
        if not run.is_stopped:
            interface.make_plain(module)
            super().transform(module, run)
            finishing.drop_unused(module)
            blobs.give_unique_keys(module)
        return run.rewrites > before

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        super().apply(ctx, op)
        ctx.get_optional_dialect("builtin")  # xDSL looks for its table among the loaded ones
        blobs.hand_to_xdsl(op)
