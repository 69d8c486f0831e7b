"""Computes a formula of nn ops on given arrays. `execution.interpreter` runs whole models."""

import math
from collections.abc import Callable

from xdsl.ir import SSAValue

from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.op import NnOp


def evaluate(
    value: SSAValue,
    env: dict[SSAValue, Array],
    *,
    through: Callable[[NnOp], bool] = lambda op: True,
    depth: float = math.inf,
    unknown: Callable[[SSAValue], Array] | None = None,
    compute: Callable[..., list[Array]] = NnOp.evaluate,
) -> Array:
    """Returns the array of `value`, from constants and from `env`, which keeps all that is found.

    It computes only the ops that `through` accepts, and at most `depth` of them in a row. Any other
    value is asked of `unknown`, or else raises a ValueError.
    """
    pending = [(value, depth)]
    while pending:
        wanted, left = pending.pop()
        if wanted in env:
            continue
        op = wanted.owner
        if (weights := facts(wanted).weights) is not None:
            env[wanted] = weights.array()
        elif not (left and isinstance(op, NnOp) and through(op)):
            if unknown is None:
                raise ValueError("it depends on a value that is not known")
            env[wanted] = unknown(wanted)
        elif missing := [operand for operand in op.operands if operand not in env]:
            pending.append((wanted, left))
            pending += ((operand, left - 1) for operand in reversed(missing))
        else:
            inputs = (None if operand is None else env[operand] for operand in op.inputs)
            env.update(zip(op.results, compute(op, *inputs), strict=True))
    return env[value]
