"""`convert-nn-to-linalg`."""

from xdsl.dialects.builtin import ModuleOp

from planish.transforms import pipelines
from planish.transforms.engine.passes import Pass
from planish.transforms.engine.run import Run
from planish.transforms.targets.mlir.conversion import Conversion


class ConvertNnToLinalg(Conversion):
    """Lowers every nn op to func, arith, math, tensor, linalg and scf ops on tensors."""

    name = "convert-nn-to-linalg"
    lowers_to = "linalg"
    steps = pipelines.NN_TO_LINALG


class LowerOpsToLinalg(Pass):
    """Lowers a module in which each op has a lowering."""

    name = "linalg-lower-ops"
    single_sweep = True

    def transform(self, module: ModuleOp, run: Run) -> bool:
        from planish.transforms.targets.linalg import finishing
        from planish.transforms.targets.linalg.target import RULES
        from planish.transforms.targets.mlir import interface

        interface.make_plain(module)
        changed = self.run_rules(self.made(RULES, run), module, run)
        finishing.drop_unused(module)
        return changed
