"""`convert-nn-to-linalg`."""

from xdsl.dialects.builtin import ModuleOp

from planish.transforms.decompositions.fit_target import FitTarget
from planish.transforms.engine.run import Run
from planish.transforms.rules.control_flow.if_and_loop import SimplifyControlFlow
from planish.transforms.targets.mlir.conversion import OPENING, Conversion


class ConvertNnToLinalg(Conversion):
    """Lowers every nn op to func, arith, math, tensor, linalg and scf ops on tensors."""

    name, lowers_to = "convert-nn-to-linalg", "linalg"

    def lower(self, module: ModuleOp, run: Run) -> None:
        from planish.transforms.targets.linalg import finishing
        from planish.transforms.targets.linalg.target import RULES
        from planish.transforms.targets.mlir import interface

        self.prepare((*OPENING, FitTarget, SimplifyControlFlow), module, run)
        if not run.is_stopped:
            interface.make_plain(module)
            self.run_rules(self.made(RULES, run), module, run)
            finishing.drop_unused(module)
