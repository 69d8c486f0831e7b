"""Reads a reduction whose result lines up with its operand."""

from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from planish.dialects import dims, nn
from planish.dialects.inference import facts


@dataclass(frozen=True)
class Statistic:
    value: SSAValue
    """The result, with the reduced axes kept or put back."""
    op: nn.Reduction | nn.GlobalAveragePool
    axes: tuple[int, ...]
    ops: tuple[Operation, ...]

    @property
    def mean_factor(self) -> float | None:
        """Returns what turns the value into the mean, if a number does."""
        if isinstance(self.op, nn.ReduceMean | nn.GlobalAveragePool):
            return 1.0
        count = dims.product(facts(self.op.x).dims[axis] for axis in self.axes)
        is_total = isinstance(self.op, nn.ReduceSum)
        return 1 / count if is_total and isinstance(count, int) and count else None


def statistic(value: SSAValue) -> Statistic | None:
    last = value.owner
    op = last.x.owner if isinstance(last, nn.Reshaping) else last
    if not isinstance(op, nn.Reduction | nn.GlobalAveragePool) or facts(op.x).shape is None:
        return None
    axes = op.reduced_axes() if isinstance(op, nn.Reduction) else range(2, facts(op.x).rank)
    if not axes:
        return None
    assert isinstance(last, Operation)
    kept = tuple(1 if axis in axes else size for axis, size in enumerate(facts(op.x).dims))
    return Statistic(value, op, tuple(axes), (op, last)) if facts(value).shape == kept else None
