"""Dead-code elimination: finds and erases the ops whose results nothing uses.

xDSL's `dce` goes by effect traits, which StableHLO and linalg ops lack here, and walks a whole
module where a rewrite needs only the ops around it.
"""

from collections.abc import Callable, Iterable

from xdsl.ir import Operation
from xdsl.rewriter import Rewriter
from xdsl.traits import is_side_effect_free

from planish.dialects.inference import walk
from planish.dialects.op import NnOp
from planish.dialects.xdsl_internals import Attachment, operands_of

_LAST_USED = Attachment[int]("last_used")


def is_pure_nn(op: Operation) -> bool:
    """Whether `op` is a constant, or an nn op with no side effect inside its regions."""
    if not isinstance(op, NnOp):
        return op.name == "arith.constant"
    return not op.regions or all(isinstance(o, NnOp) or is_side_effect_free(o) for o in walk(op))


def is_dead(op: Operation, is_pure: Callable[[Operation], bool] = is_pure_nn) -> bool:
    """Whether `op` is pure and has results, none of which is used."""
    return bool(op.results) and not _has_used_result(op) and is_pure(op)


def erase_dead(
    candidates: Iterable[object],
    is_pure: Callable[[Operation], bool] = is_pure_nn,
    erase: Callable[[Operation], None] = Rewriter.erase_op,
) -> None:
    """Erases the dead ops among `candidates`, and the ops that only they kept alive."""
    pending = list(candidates)
    while pending:
        op = pending.pop()
        if isinstance(op, Operation) and op.parent is not None and is_dead(op, is_pure):
            pending += (v.owner for user in (op, *walk(op)) for v in operands_of(user))
            erase(op)


def _has_used_result(op: Operation) -> bool:
    """Searches from the result last seen in use, since those of a wide op may die one by one."""
    results = op.results
    if len(results) == 1:
        return results[0].first_use is not None
    start = _LAST_USED.get(op) or 0
    for index in range(start, start + len(results)):
        if results[index % len(results)].first_use:
            _LAST_USED.set(op, index % len(results))
            return True
    return False
