"""An op with no way to a target may be part of a fused op that has one: max(x, a * x) is a
leaky_relu, which can be built from relu.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import nn
from planish.dialects.op import NnOp
from planish.transforms import pipelines
from planish.transforms.legalize.search import Routes
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.passes import find_pass
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import Target


@dataclass(frozen=True, kw_only=True)
class _OutOfDeadEnds(Target):
    """Lets a rule create what has a way, in place of what has none."""

    routes: Routes

    def why_not_create(self, op: Operation, replaced: Iterable[Operation] = ()) -> str | None:
        if not isinstance(op, NnOp) or isinstance(op, nn.Constant):
            return None
        own = (
            old for old in replaced if isinstance(old, NnOp) and not isinstance(old, nn.Constant)
        )
        if any(map(self.routes.is_dead_end, own)) and not self.routes.is_dead_end(op):
            return None
        return "it opens no way to the target"


def fuse_dead_ends(module: ModuleOp, run: Run, routes: Routes, options: Options) -> None:
    real, run.target = run.target, _OutOfDeadEnds(opset=run.target.opset, routes=routes)
    try:
        for kind in map(find_pass, pipelines.FUSIONS):
            if (fusions := kind().with_options(options)).is_selected:
                fusions.run_rules(fusions.make_rules(run), module, run)
    finally:
        run.target = real
