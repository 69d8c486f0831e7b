"""The last step of `convert-nn-to-linalg`, which runs the lowerings."""

from collections import defaultdict
from collections.abc import Hashable

from xdsl.dialects import arith
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.rewriter import Rewriter

from planish.conversion.lowering import interface, layouts
from planish.conversion.lowering.tensors import SOURCE_NAME
from planish.conversion.nn_to_linalg import sizes
from planish.conversion.nn_to_linalg.target import RULES
from planish.dialects import blobs, inference
from planish.dialects.inference import facts
from planish.transforms.rewrite.dce import erase_dead
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.run import Run

_PURE_ON_TENSORS = ("arith", "linalg", "math", "tensor")


class LowerOpsToLinalg(Pass):
    """Lowers a module in which each op has a lowering."""

    name = "linalg-lower-ops"
    single_sweep = True

    def transform(self, module: ModuleOp, run: Run) -> bool:
        layouts.plan(module)
        interface.make_plain(module)
        changed = self.run_rules(self.made(RULES, run), module, run)
        ops = list(inference.walk(module))
        for block in (block for op in ops for region in op.regions for block in region.blocks):
            sizes.forget(block)
        # Shape tensors are dead now, and so are constants that moved into a generic's body.
        erase_dead(ops, lambda op: op.dialect_name() in _PURE_ON_TENSORS)
        _merge_equal_blobs(module)
        return changed


def _merge_equal_blobs(module: ModuleOp) -> None:
    """Layers that share weights have each rearranged them. Only namesakes are read and compared."""
    seen: dict[Hashable, list[SSAValue]] = defaultdict(list)
    for op in list(inference.walk(module)):
        if isinstance(op, arith.ConstantOp) and (weights := blobs.weights_of(op.value)):
            namesakes = seen[op.parent, SOURCE_NAME.get(op.result), op.result.type]
            if twin := next((x for x in namesakes if facts(x).weights == weights), None):
                Rewriter.replace_op(op, [], [twin])
            else:
                namesakes.append(op.result)
