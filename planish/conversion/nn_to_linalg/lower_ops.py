"""The last step of `convert-nn-to-linalg`, which runs the lowerings."""

from xdsl.dialects.builtin import ModuleOp

from planish.conversion.lowering import interface
from planish.conversion.nn_to_linalg import sizes
from planish.conversion.nn_to_linalg.target import RULES
from planish.dialects import inference
from planish.transforms.rewrite.dce import erase_dead
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.run import Run

_PURE_ON_TENSORS = ("arith", "linalg", "math", "tensor")


class LowerOpsToLinalg(Pass):
    """Lowers a module in which each op has a lowering."""

    name = "linalg-lower-ops"
    single_sweep = True

    def transform(self, module: ModuleOp, run: Run) -> bool:
        interface.make_plain(module)
        changed = self.run_rules(self.made(RULES, run), module, run)
        ops = list(inference.walk(module))
        for block in (block for op in ops for region in op.regions for block in region.blocks):
            sizes.forget(block)
        # Shape tensors are dead now, and so are constants that moved into a generic's body.
        erase_dead(ops, lambda op: op.dialect_name() in _PURE_ON_TENSORS)
        return changed
