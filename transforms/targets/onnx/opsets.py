"""`--max-opset`: lets rules use newer ops, and raises the opset only as far as they did."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import model, nn
from planish.dialects.inference import walk
from planish.dialects.op import NnOp
from planish.formats.onnx.emission import spell
from planish.formats.onnx.proto.bindings import newest_opset
from planish.formats.onnx.proto.node import NoMapping
from planish.formats.onnx.versions import set_standard_opset
from planish.transforms.targets.onnx.target import Onnx


@contextmanager
def rising(module: ModuleOp, max_opset: int, target: Onnx) -> Iterator[int]:
    """The opset whose ops rules may create. The module ends at the lowest that does as well."""
    own = model.opsets(module)[model.STANDARD_DOMAIN]
    # A local function keeps its own opset, which must agree with the model's.
    if max_opset <= own or model.local_functions(module):
        yield own
        return

    higher = range(min(max_opset, newest_opset()), own, -1)
    ceiling = next((v for v in higher if _nodes_at(module, target, v, own) < math.inf), own)
    yield ceiling
    now = model.opsets(module)[model.STANDARD_DOMAIN]  # an inner block may have raised it
    if (lowest := lowest_opset(module, target, range(now, ceiling), ceiling)) > now:
        set_standard_opset(module, lowest)


def lowest_opset(module: ModuleOp, target: Onnx, lower: range, ceiling: int) -> int:
    """The first of `lower` that does as well as `ceiling`, or else that."""
    fewest = _nodes_at(module, target, ceiling, ceiling)
    return next((v for v in lower if _nodes_at(module, target, v, ceiling) <= fewest), ceiling)


def _nodes_at(module: ModuleOp, target: Onnx, opset: int, best: int) -> float:
    """Infinite if an op cannot be written at `opset`, or works only at `best`."""
    count = 0
    for op in walk(module):
        if isinstance(op, NnOp) and not isinstance(op, nn.Constant | nn.Yield):
            try:
                count += len(list(spell(op, opset).tree()))
            except NoMapping:
                return math.inf
            if target.is_lost(op, best, opset):
                return math.inf
    return count
