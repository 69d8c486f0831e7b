"""Why a model can have no cache."""

from xdsl.ir import Block, Operation

from planish.dialects import names, nn
from planish.support.errors import Inapplicable, PlanishError
from planish.support.option_names import option


def refusal(cause: str, op: Operation | None = None) -> PlanishError:
    place = names.place(op) if op else None
    return Inapplicable(f"{option('kv_cache')}: {cause}", place, keyword="kv_cache")


def mixes_positions(op: Operation) -> PlanishError:
    if isinstance(op, nn.VendorOp):
        return cannot_follow(op)
    cause = f"{names.describe(op)} mixes positions, and is no attention under a causal mask"
    if isinstance(op, nn.DynamicQuantizeLinear):
        cause += "; add the cache to the float model, as `planish quantize --kv-cache` does"
    return refusal(cause, op)


def cannot_follow(op: Operation | Block) -> PlanishError:
    if isinstance(op, Block):
        return refusal(f"the shape of an input is not known; give it with {option('input_shapes')}")
    hint = f"; try {option('standard_ops', True)}" if isinstance(op, nn.VendorOp) else ""
    return refusal(f"the positions cannot be followed through {names.describe(op)}{hint}", op)
