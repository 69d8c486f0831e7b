"""The base of the passes that lower a whole module."""

from collections.abc import Iterable
from dataclasses import replace
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from planish.dialects import blobs, inference, names
from planish.dialects.op import NnOp
from planish.support.errors import PlanishError
from planish.transforms.engine.passes import Pass, TargetPass
from planish.transforms.engine.run import Run
from planish.transforms.rules.cleanup.dead_ops import RemoveDeadOps
from planish.transforms.rules.control_flow.if_and_loop import SimplifyControlFlow
from planish.transforms.rules.control_flow.sequences import SimplifySequences
from planish.transforms.targets.onnx.inline_functions import InlineFunctions

OPENING = (InlineFunctions, SimplifyControlFlow, SimplifySequences, RemoveDeadOps)
"""They remove ops that have no lowering. The pipeline has run them already."""


class Conversion(TargetPass):
    """Give `lower`, and import the lowerings there: every pipeline loads the pass itself."""

    lowers_to: ClassVar[str]
    """The target's name."""
    after = ("nn-fit-target",)
    single_sweep = True

    @property
    def is_selected(self) -> bool:
        """All its rules or none, since half a lowering is of no use."""
        return self.applies() and self.name not in self.disable

    def lower(self, module: ModuleOp, run: Run) -> None:
        raise NotImplementedError

    def run_alone(self, module: ModuleOp, run: Run) -> None:
        Pass.run_alone(replace(self, target=self.lowers_to), module, run)

    def prepare(self, passes: Iterable[type[Pass]], module: ModuleOp, run: Run) -> None:
        for kind in passes:
            inference.refresh(module)
            kind(**self.option_values()).run_on(module, run)

    def transform(self, module: ModuleOp, run: Run) -> bool:
        before = run.rewrites
        self.lower(module, run)
        left = (op for op in inference.walk(module) if isinstance(op, NnOp))
        if not run.is_stopped and (op := next(left, None)):
            raise PlanishError(f"{names.describe(op)} could not be lowered", names.place(op))
        blobs.give_unique_keys(module)
        return run.rewrites > before

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        super().apply(ctx, op)
        ctx.get_optional_dialect("builtin")  # xDSL looks for its table among the loaded ones
        blobs.hand_to_xdsl(op)
