"""Makes the dialect and the passes known to xDSL's own tools."""

from xdsl.ir import Dialect
from xdsl.universe import Universe

from planish.transforms.registry import OWN_PASSES


def _dialect() -> Dialect:
    from planish.dialects.nn import NN

    return NN


UNIVERSE = Universe(all_dialects={"nn": _dialect}, all_passes=OWN_PASSES)
