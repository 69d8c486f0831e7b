"""StableHLO and its companion dialects, in generic form.

Any op name is accepted, so that one error can list all that have no conversion. The dialects'
attributes are kept as text.
"""

from functools import cache

from xdsl.ir import Operation, OpTraits
from xdsl.traits import IsTerminator

DIALECTS = ("stablehlo", "chlo", "mhlo", "sdy", "shape")


class StableHloOp(Operation):
    traits = OpTraits(lambda: ())

    def verify_(self) -> None:
        pass  # the conversion checks what it relies on


def is_own(name: str) -> bool:
    return name.partition(".")[0] in DIALECTS


@cache
def op_class(name: str) -> type[StableHloOp]:
    traits = (IsTerminator(),) if name.endswith((".return", "_yield")) else ()
    return type(name, (StableHloOp,), {"name": name, "traits": OpTraits(lambda: traits)})
