"""An op that cannot be legalized may be part of a fused op that can: max(x, a * x) is a
leaky_relu, which can be built from relu.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import nn
from planish.dialects.op import NnOp
from planish.transforms import pipelines
from planish.transforms.legalize.search import PatternSearch
from planish.transforms.rewrite.legality import UNSUPPORTED, Constraint, Illegal
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.passes import find_pass
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import Target


@dataclass
class AbsorbsIllegalOp(Constraint):
    """Lets fusions create illegal ops that can be legalized, to absorb ops that cannot."""

    search: PatternSearch

    def check_new(self, op: NnOp, replaced: Sequence[Operation], target: Target) -> Illegal | None:
        own = (o for o in replaced if isinstance(o, NnOp) and not isinstance(o, nn.Constant))
        if not all(map(self.search.can_legalize, own)) and self.search.can_legalize(op):
            return None
        return Illegal(UNSUPPORTED, "it opens no way to the target")


def absorb_illegal_ops(module: ModuleOp, run: Run, search: PatternSearch, options: Options) -> None:
    absorbing = Target((AbsorbsIllegalOp(search),), opset=run.target.opset)
    for kind in map(find_pass, pipelines.FUSIONS):
        if (fusions := kind().with_options(options)).is_selected:
            fusions.run_rules(fusions.made(fusions.selected_rules(), run, absorbing), module, run)
