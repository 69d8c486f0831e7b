"""The decompositions that plugins give their ops."""

from planish.dialects.ops.plugin import PluginOp
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.rewrite.rule import EXACT, Outcome


class DecomposePluginOp(Decomposition):
    """A plugin's op -> what its own `decompose` builds, which defines it"""

    numerics = EXACT
    roots = (PluginOp,)

    def decompose(self, op: PluginOp) -> Outcome:
        return op.decomposed()
