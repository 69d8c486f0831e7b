"""For a runtime that works out a formula for each size, and must find two of them the same."""

from planish.dialects import dims, nn
from planish.transforms.decompositions.base import Workaround
from planish.transforms.rewrite.rule import EXACT, Outcome
from planish.transforms.toolkit.build import Value, tensor
from planish.transforms.toolkit.sizes import shape_value


def unequal_axes(op: nn.Concat, value: Value) -> list[int]:
    """Returns the axes where an operand's size is not spelled as the result's, nor cut to that."""
    own, wanted, joined = tensor(value).dims, tensor(op).dims, tensor(op).axis(op.axis)
    source = value if isinstance(value, nn.Slice) else getattr(value, "owner", None)
    cuts = (source.ranges() or {}) if isinstance(source, nn.Slice) else {}
    return [
        axis
        for axis, size in enumerate(wanted)
        if axis != joined and own[axis] != size and cuts.get(axis) != (0, size, 1)
        if not dims.is_anonymous(size) and not dims.is_anonymous(own[axis])
    ]


class CutToAgreedSizes(Workaround):
    """concat(a, b) -> concat(a, b cut to the sizes of a), which it has wherever the op runs"""

    numerics = EXACT
    roots = (nn.Concat,)
    lifts = ("equal_size_formulas",)

    def decompose(self, op: nn.Concat) -> Outcome:
        parts: list[Value] = list(op.values)
        for index, value in enumerate(op.values):
            if axes := unequal_axes(op, value):
                ends = shape_value([tensor(op).dims[axis] for axis in axes], *op.values)
                parts[index] = nn.Slice(value, [0] * len(axes), ends, axes)
        return None if parts == list(op.values) else op.with_inputs(*parts)
