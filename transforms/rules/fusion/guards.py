"""A guard that many fusions share."""

from xdsl.ir import SSAValue

from planish.dialects.inference import facts
from planish.transforms.rewrite.rule import Declined


def needs_wider_numbers(value: SSAValue) -> Declined | None:
    """Declines unless 32 bits suit `value`: a fused op stores its slope, scale or epsilon so."""
    dtype = facts(value).dtype
    is_narrow_float = dtype.is_float and dtype.bits <= 32
    return None if is_narrow_float else Declined(f"the fused op is not made for {dtype}")
