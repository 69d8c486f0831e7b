"""For a runtime that takes an If only where its branches agree."""

from xdsl.ir import SSAValue

from planish.analysis.constants import is_constant
from planish.dialects import nn
from planish.transforms.decompositions.base import Workaround
from planish.transforms.rewrite.rule import EXACT, Outcome, Replace
from planish.transforms.toolkit.build import number, tensor
from planish.transforms.toolkit.sizes import shape_value


def empty_constant_results(op: nn.If) -> list[SSAValue]:
    yielded = (value for region in op.regions for value in nn.terminator(region).values)
    return [value for value in yielded if is_constant(value) and tensor(value).size == 0]


class FillEmptyResults(Workaround):
    """An empty constant that a branch gives -> a broadcast to its shape, which keeps its rank"""

    numerics = EXACT
    roots = (nn.If,)
    lifts = ("no_empty_constant",)

    def decompose(self, op: nn.If) -> Outcome:
        empty = empty_constant_results(op)[0]
        if not isinstance(empty.owner, nn.Constant) or tensor(empty).dtype.kind not in "biuf":
            return None
        filled = nn.Broadcast(number(0, empty), shape_value(tensor(empty).dims))
        filled.pin()  # or it would be folded again
        return Replace({empty: filled}, before=empty.owner)
