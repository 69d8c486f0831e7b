"""The base of the ops that one runtime defines, outside the standard."""

from planish.dialects.half_precision import HalfPrecision
from planish.dialects.op import NnOp


class VendorOp(NnOp):
    """A runtime's own op. It is inferred, but not folded or converted.

    It stays as the model spelled it, unless a target refuses it: it is then decomposed.
    Only a rule that the target's profile names makes one.
    """

    half_precision = HalfPrecision.FIXED_TYPE  # its runtime may have no kernel for another
