"""Settles ranks early, so that the middle passes also work on the ops that follow."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import nn
from planish.transforms.decompositions.cases import FollowEachBranch, ListSqueezedAxes
from planish.transforms.rewrite.passes import TargetPass
from planish.transforms.rewrite.run import Run

_LIMITS = (*FollowEachBranch.lifts, *ListSqueezedAxes.lifts)


class FitRanks(TargetPass):
    """Legalizes each If and Squeeze whose result has one of two ranks, if the target must know
    which, by the rules of `nn-fit-target`.
    """

    name = "nn-fit-ranks"
    rules = (FollowEachBranch, ListSqueezedAxes)

    @classmethod
    def all_rules(cls) -> tuple[()]:
        return ()  # they are listed with `nn-fit-target`

    def transform(self, module: ModuleOp, run: Run) -> bool:
        def is_illegal(op: Operation) -> bool:
            illegal = run.target.check(op) if isinstance(op, nn.If | nn.Squeeze) else None
            return illegal is not None and illegal.limit in _LIMITS

        return self.run_rules(self.make_rules(run), module, run, is_illegal)
