"""`convert-nn-to-linalg`."""

from xdsl.dialects.builtin import ModuleOp

from planish.conversion.lowering.conversion import Conversion
from planish.transforms import pipelines
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.run import Run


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
        from planish.conversion.lowering import interface
        from planish.conversion.nn_to_linalg import finishing
        from planish.conversion.nn_to_linalg.target import RULES

        interface.make_plain(module)
        changed = self.run_rules(self.made(RULES, run), module, run)
        finishing.drop_unused(module)
        return changed
