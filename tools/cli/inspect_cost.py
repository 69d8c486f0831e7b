"""The multiply-adds that `planish inspect` gives, as plain data."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import reduce
from operator import and_
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from planish.analysis import cost
from planish.dialects import dims, expr, model, names, terms
from planish.dialects.dims import Dim
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run

_COSTLIEST_LISTED = 10


def multiply_adds(module: ModuleOp, sizes: Mapping[str, int]) -> dict[str, Any]:
    """It changes `module`: calls are inlined, and `sizes` are fixed."""
    _prepare(module, sizes)
    every = list(cost.costs(model.main_function(module).body.block))
    counted = [each for each in every if each.multiply_adds is not None]
    counted.sort(key=lambda each: -cost.estimate(each.multiply_adds or 0))
    by_type = defaultdict(list)
    for each in counted:
        by_type[terms.op_type(each.op)].append(each)
    totals = {name: cost.total(group) for name, group in by_type.items()}
    ranked = sorted(totals, key=lambda name: -cost.estimate(totals[name]))
    unknown = Counter(terms.op_type(each.op) for each in every if each.multiply_adds is None)
    return {
        "total": _plain(total := cost.total(counted)),
        "dims": sorted(map(dims.label, dims.symbols(total))),
        "by_type": {name: _plain(totals[name]) for name in ranked},
        "costliest": [
            {
                "name": names.display_name(each.op),
                "type": terms.op_type(each.op),
                "multiply_adds": _plain(each.multiply_adds or 0),
            }
            for each in counted[:_COSTLIEST_LISTED]
        ],
        "not_counted": dict(unknown.most_common()),
    }


def _prepare(module: ModuleOp, sizes: Mapping[str, int]) -> None:
    if model.local_functions(module):
        from planish.transforms.targets.onnx.inline_functions import InlineFunctions

        InlineFunctions().run_alone(module, Run())
    if sizes:
        from planish.transforms.surgery import Surgery

        Surgery(dim=sizes).apply(module, Run(), Options())


def _plain(count: Dim) -> int | str:
    """A formula has what its terms share in front, as in `64*batch*seq*(past + seq)`."""
    if isinstance(count, int) or len(count.terms) == 1:
        return count if isinstance(count, int) else count.text
    atoms = reduce(and_, map(Counter, count.terms)).elements()
    shared = dims.product((math.gcd(*count.terms.values()), *map(expr.from_atom, atoms)))
    rest = dims.exact_quotient(count, shared)
    return count.text if shared == 1 or rest is None else f"{expr.text(shared)}*({expr.text(rest)})"
