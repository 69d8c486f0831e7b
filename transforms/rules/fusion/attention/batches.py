"""Brings the leading axes of attention's operands and masks to [batch, heads].

Exporters flatten and regroup those axes freely: into one for a batched product, or into windows.
"""

from collections.abc import Iterable

from xdsl.ir import SSAValue

from planish.dialects import dims
from planish.dialects.dims import Shape
from planish.dialects.inference import facts
from planish.transforms.toolkit.reshape import (
    padded,
    repeated,
    reshape_sources,
    reshaped_from_source,
)


def batch_and_heads(leading: Shape, related: Iterable[SSAValue]) -> Shape | None:
    """Returns two axes for `leading`, from a `related` value if one has such. One gives None."""
    if len(leading) == 2:
        return leading
    for value in related:
        for source in reshape_sources(value):
            shape = facts(source).shape or ()
            if len(shape) == 4 and shape[2:] == facts(value).dims[-2:]:
                return shape[:2]
    return (dims.product(leading[:-1]), leading[-1]) if len(leading) > 2 else None


def with_leading(value: SSAValue, leading: Shape) -> SSAValue:
    """Gives `value` other axes before its last two, from the earliest value that allows it."""
    shape = (*leading, *padded(facts(value).dims, 2)[-2:])
    return value if facts(value).dims == shape else reshaped_from_source(value, shape)


def regrouped_mask(mask: SSAValue, scores: SSAValue, leading: Shape) -> SSAValue:
    """Reshapes a mask of `scores` to suit the same scores with the two `leading` axes."""
    old = facts(scores).dims[:-2]
    own = padded(facts(mask).dims, len(old) + 2)[:-2]
    if old == leading or (set(own) <= {1} and facts(mask).rank <= 4):
        return mask
    cuts = (cut for cut in range(len(old) + 1) if dims.product(old[:cut]) == leading[0])
    cut = next(cuts, None)
    groups = [slice(None)] * 2 if cut is None else [slice(cut), slice(cut, None)]
    # Axes that become one are repeated all together, or not at all.
    wanted, sizes = list(own), list(leading)
    for index, group in enumerate(groups):
        if set(own[group]) <= {1}:
            sizes[index] = 1
        else:
            wanted[group] = old[group]
    if tuple(wanted) != own:
        mask = repeated(mask, (*wanted, 1, 1), scores)
    return with_leading(mask, tuple(sizes))
