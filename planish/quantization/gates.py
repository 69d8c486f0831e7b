"""Recognises gates, and the activations that multiply a value by a gate of itself."""

import math
from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.analysis.constants import array, is_constant
from planish.dialects import nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.toolkit.uses import sole_user

GATES = (nn.Sigmoid, nn.HardSigmoid)

SIGMOID_REACH = 6.25
"""Beyond this, a sigmoid rounds to 0 or to 1 in 8 bits."""


@dataclass(frozen=True)
class SelfGate:
    """`x * gate(slope * x + offset)`, as Swish and hard-swish are. A hard gate clips to [0, 1]."""

    x: SSAValue
    ops: tuple[NnOp, ...]
    is_hard: bool
    slope: float
    offset: float = 0

    @staticmethod
    def after(x: SSAValue) -> "SelfGate | None":
        """The activation that alone takes `x`."""
        users = [use.operation for use in x.uses]
        found = None
        match sorted(users, key=lambda op: isinstance(op, nn.Multiply)):
            case [nn.HardSwish() as op]:
                found = SelfGate(x, (op,), True, 1 / 6, 0.5)
            case [nn.Swish() as op]:
                found = SelfGate(x, (op,), False, op.alpha)
            case [nn.Sigmoid() as gate, nn.Multiply() as op] if sole_user(gate.result) is op:
                found = SelfGate(x, (gate, op), False, 1)
            case [nn.HardSigmoid() as gate, nn.Multiply() as op] if sole_user(gate.result) is op:
                found = SelfGate(x, (gate, op), True, gate.alpha, gate.beta)
        is_local = all(op.parent is x.owner.parent for op in users)
        return found if found and found.slope > 0 and is_local else None

    @staticmethod
    def before(y: SSAValue) -> "SelfGate | None":
        """The activation that gives `y`."""
        operands = y.owner.operands if isinstance(y.owner, Operation) else ()
        gates = filter(None, map(SelfGate.after, operands))
        return next((gate for gate in gates if gate.result is y), None)

    @property
    def result(self) -> SSAValue:
        return self.ops[-1].result

    @property
    def lowest(self) -> float:
        """Below this the gate is shut, so all values of `x` are alike."""
        return -(self.offset if self.is_hard else SIGMOID_REACH) / self.slope


def live_range(x: SSAValue) -> tuple[float, float]:
    """The range outside which the users of `x` cannot tell its values apart."""
    if gate := SelfGate.after(x):
        return gate.lowest, math.inf
    user = sole_user(x)
    if isinstance(user, nn.HardSigmoid) and user.alpha > 0:
        return -user.beta / user.alpha, (1 - user.beta) / user.alpha
    if isinstance(user, nn.Sigmoid):
        return -SIGMOID_REACH, SIGMOID_REACH
    return -math.inf, math.inf


def by_channel(op: Operation) -> tuple[SSAValue, Array] | None:
    """For a Mul or an Add of a constant that varies along axis 1 at most: x, and [channels]."""
    if not isinstance(op, nn.Multiply | nn.Add):
        return None
    x, constant = sorted(op.operands, key=is_constant)
    shape = facts(x).shape
    if is_constant(x) or not is_constant(constant) or shape is None or len(shape) < 3:
        return None
    sizes = (1,) * (len(shape) - array(constant).ndim) + array(constant).shape
    if not isinstance(shape[1], int) or len(sizes) > len(shape) or sizes[1] not in (1, shape[1]):
        return None
    is_fit = math.prod(sizes) == sizes[1] and np.isfinite(array(constant)).all()
    return (x, np.broadcast_to(array(constant).ravel(), shape[1])) if is_fit else None


def scaling_after(y: SSAValue) -> tuple[nn.Multiply, Array] | None:
    """The Mul by a positive factor for each channel that alone takes `y`, and those factors."""
    user = sole_user(y)
    if isinstance(user, nn.Multiply) and not user.is_pinned and (found := by_channel(user)):
        return (user, found[1]) if found[1].min() > 0 else None
    return None


def along_channels(values: Array, rank: int) -> Array:
    return np.reshape(values, (-1, *[1] * (rank - 2)))
