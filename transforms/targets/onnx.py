"""`--max-opset`: lets rules use newer ops, and raises the opset only as far as they did."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import model, nn
from planish.dialects.dtypes import F64
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp

NEWEST_ON_RUNTIME = 28
"""The newest opset that ONNX Runtime loads."""

CLIP_IN_F64 = 12
"""The opset from which ONNX Runtime has a Clip for f64."""

RUNTIME_GAPS = {
    "Bernoulli": 22,
    "GlobalLpPool": 22,
    "MaxRoiPool": 22,
    "Multinomial": 22,
    "RandomNormal": 22,
    "RandomNormalLike": 22,
    "RandomUniform": 22,
    "RandomUniformLike": 22,
    "RoiAlign": 22,
    "Swish": 25,
    "DequantizeLinear": 28,
    "Optional": 28,
    "OptionalGetElement": 28,
    "OptionalHasElement": 28,
    "QuantizeLinear": 28,
}
"""The opset from which ONNX Runtime can no longer run an op."""


@contextmanager
def rising(module: ModuleOp, max_opset: int | None) -> Iterator[int | None]:
    """The opset whose ops rules may create. The module ends at the lowest that does as well."""
    own = model.opsets(module).get(model.STANDARD_DOMAIN)
    # A local function keeps its own opset, which must agree with the model's.
    if own is None or max_opset is None or max_opset <= own or model.local_functions(module):
        yield own
        return
    from planish.formats.onnx.bindings import newest_opset  # text-only runs never load ONNX
    from planish.formats.onnx.versions import set_standard_opset

    higher = range(min(max_opset, NEWEST_ON_RUNTIME, newest_opset()), own, -1)
    ceiling = next((opset for opset in higher if _nodes_at(opset, module, own) < math.inf), own)
    yield ceiling
    now = model.opsets(module)[model.STANDARD_DOMAIN]  # an inner block may have raised it
    fewest = _nodes_at(ceiling, module, own)
    lower = range(now, ceiling)
    lowest = next((opset for opset in lower if _nodes_at(opset, module, own) <= fewest), ceiling)
    if lowest > now:
        set_standard_opset(module, lowest)


def _nodes_at(opset: int, module: ModuleOp, own: int) -> float:
    """Infinite if an op cannot be written at `opset`, or ONNX Runtime loses one since `own`."""
    from planish.formats.onnx.node import NoMapping
    from planish.formats.onnx.spelling import spell

    lost = {op_type for op_type, since in RUNTIME_GAPS.items() if own < since <= opset}
    ops = (op for op in walk(module) if isinstance(op, NnOp))
    count = 0
    for op in ops:
        try:
            nodes = [] if isinstance(op, nn.Constant | nn.Yield) else list(spell(op, opset).tree())
        except NoMapping:
            return math.inf
        if any(node.op_type in lost for node in nodes):
            return math.inf
        if opset < CLIP_IN_F64 and isinstance(op, nn.Clip) and facts(op.x).dtype is F64:
            return math.inf
        count += len(nodes)
    return count
