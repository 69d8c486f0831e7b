"""The base of the passes that lower a whole module."""

from dataclasses import replace
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from planish.dialects import blobs, inference, names
from planish.dialects.op import NnOp
from planish.support.errors import PlanishError
from planish.transforms.rewrite.driver import Composite, Driver
from planish.transforms.rewrite.options import SELECTING, Options
from planish.transforms.rewrite.passes import TargetPass
from planish.transforms.rewrite.run import Run


class Conversion(Composite, TargetPass):
    """Lowers a module. Every pipeline loads it, so only its last step may import the lowerings."""

    lowers_to: ClassVar[str]
    """The target's name."""
    reads = SELECTING | {"exact"}

    def run_alone(self, module: ModuleOp, run: Run) -> None:
        Composite.run_alone(self.with_options(self.options_of_steps), module, run)

    @property
    def options_of_steps(self) -> Options:
        return replace(self.options, target=self.lowers_to)

    def transform(self, module: ModuleOp, run: Run) -> bool:
        before = run.rewrites
        for step in self.steps:
            inference.refresh(module)
            Driver(module, run, self.options).run_steps((step,))
        left = (op for op in inference.walk(module) if isinstance(op, NnOp))
        if not run.is_stopped and (op := next(left, None)):
            raise PlanishError(f"{names.describe(op)} could not be lowered", names.place(op))
        blobs.give_unique_keys(module)
        return run.rewrites > before

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        super().apply(ctx, op)
        ctx.get_optional_dialect("builtin")  # xDSL looks for its table among the loaded ones
        blobs.hand_to_xdsl(op)
