"""Makes the dialect and the passes known to xDSL's own tools."""

from functools import partial

from xdsl.ir import Attribute, Dialect, Operation
from xdsl.pattern_rewriter import RewritePattern
from xdsl.traits import HasCanonicalizationPatternsTrait, HasFolder
from xdsl.universe import Universe

from planish.transforms import registry


class _HasFolder(HasFolder):
    @classmethod
    def fold(cls, op: Operation) -> list[Attribute] | None:
        # Only `canonicalize` pays for this import.
        from planish.transforms.rules.canonicalization import fold

        return fold(op)


class _HasCanonicalizationPatterns(HasCanonicalizationPatternsTrait):
    @classmethod
    def get_canonicalization_patterns(cls) -> tuple[RewritePattern, ...]:
        from planish.transforms.rules.canonicalization import ApplyExactRules

        return (ApplyExactRules(),)


def register_canonicalization() -> None:
    """Gives the nn ops the traits that `canonicalize` looks for. The dialect knows of no rule."""
    from planish.dialects import nn

    for op in nn.OPS:
        if op is not nn.Constant:
            op.traits.add_trait(_HasFolder())
            op.traits.add_trait(_HasCanonicalizationPatterns())


def _dialect() -> Dialect:
    from planish.dialects.nn import NN

    register_canonicalization()
    return NN


UNIVERSE = Universe(
    all_dialects={"nn": _dialect},
    all_passes={
        name: partial(registry.load, place)
        for name, place in registry.PASSES.items()
        # xDSL's tools fail if two packages offer one name, as they may for `inline`.
        if "nn" in name.split("-")
    },
)
