"""A guard that many fusions share."""

from xdsl.ir import SSAValue

from planish.dialects.inference import facts
from planish.transforms.rewrite.rule import Declined


def needs_wider_numbers(value: SSAValue) -> Declined | None:
    """For a fused op with a slope, a scale or an epsilon, which it stores as a float of 32 bits."""
    dtype = facts(value).dtype
    is_narrow_float = dtype.is_float and dtype.bits <= 32
    return None if is_narrow_float else Declined(f"the fused op is not made for {dtype}")
