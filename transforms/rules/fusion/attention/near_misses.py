"""Finds the op that keeps a softmax between two products from being attention."""

from xdsl.ir import Operation, SSAValue

from planish.dialects import names, nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.rewrite.rule import Declined
from planish.transforms.rules.fusion.attention.scores import read_scores, read_weights

_LONGEST_PATH = 12
_QUANTIZING = (nn.QuantizeLinear, nn.DequantizeLinear)


def interruption(output: nn.BatchedProduct) -> Declined | None:
    """Says why `read_weights` cannot read the left operand of a product."""
    if facts(output.rhs).weights is not None:
        return None
    after = _path_from(nn.Softmax, output.lhs)
    before = after and _path_from(nn.BatchedProduct, after[0].operands[0])
    if not before:
        return None
    strays = [op for op in before if read_scores(op.results[0]) is None]
    strays += (op for op in after if read_weights(op.results[0]) is None)
    reason = f"the pattern is interrupted by {names.describe(strays[0])}"
    return Declined(reason, ops=(*before, *after), is_near_miss=True)


def _path_from(kind: type[NnOp], value: SSAValue) -> list[Operation]:
    """The fewest ops that lead from one of this kind to `value`, with only light ones between."""
    paths: dict[SSAValue, list[Operation]] = {value: []}
    for _ in range(_LONGEST_PATH):
        longer = {}
        for reached, path in paths.items():
            if isinstance(op := reached.owner, kind):
                return [op, *path]
            if isinstance(op, NnOp) and _is_light(op):
                longer.update({operand: [op, *path] for operand in op.operands})
        paths = longer
    return []


def _is_light(op: NnOp) -> bool:
    return op.elementwise or op.moves_data or isinstance(op, _QUANTIZING)
