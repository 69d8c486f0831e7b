"""What a model's ops, and the names of its sizes, demand of the sizes of its inputs."""

from collections.abc import Collection, Iterable

from xdsl.ir import Operation

from planish.dialects import dims, nn
from planish.dialects.dims import Demand, Expr
from planish.dialects.inference import facts
from planish.dialects.op import NnOp


def size_demands(ops: Iterable[Operation], symbols: Collection[Expr]) -> list[Demand]:
    """Returns the demands that mention only `symbols`."""
    with dims.demands() as found:
        for op in ops:
            if isinstance(op, NnOp) and not op.regions:
                op.infer_results()
            if isinstance(op, nn.Reshape):
                old, new = facts(op.operands[0]), facts(op.result)
                if old.shape is not None and new.shape is not None:
                    dims.demand(old.size, new.size)
        for symbol in symbols:  # a name such as "past + 1"
            dims.demand(symbol, dims.parse(dims.label(symbol)))
        for symbol in symbols:  # a decoder's ops may not relate `total_X`, `past_X` and `X`
            total, past = (dims.named(f"{part}_{dims.label(symbol)}") for part in ("total", "past"))
            dims.demand(total, past + symbol)
    known = set(symbols)
    return [d for d in dict.fromkeys(found) if dims.symbols(d.a) | dims.symbols(d.b) <= known]
