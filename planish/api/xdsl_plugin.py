"""Makes the dialect and the passes known to xDSL's own tools."""

from functools import partial

from xdsl.ir import Dialect
from xdsl.universe import Universe

from planish.transforms import registry


def _dialect() -> Dialect:
    from planish.dialects.nn import NN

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
