"""How an op fares in 16-bit floats. Each op declares it, and `--dtype` goes by the answer."""

from enum import Flag, auto


class HalfPrecision(Flag):
    SAFE = 0
    """The result is in range, whatever the operands."""
    KEEPS_MAGNITUDE = auto()
    """Safe, but the result is out of range wherever an operand is."""
    LAYER = auto()
    """Training keeps it in range, and it is where 16 bits save time, so it takes them even
    after a sum. With `KEEPS_MAGNITUDE`, a power that it is given goes on through it."""
    OVERFLOWS = auto()
    """The result may be out of range though the operands are not."""
    POWER = auto()
    """It overflows on ordinary operands, as a square does from 256 on."""
    OVERFLOWS_INSIDE = auto()
    """The result is in range, but a sum or a square on the way to it may not be."""
    NEEDS_DIGITS = auto()
    """The operands are angles, sizes or about to be rounded, so their last digits matter."""
    FIXED_TYPE = auto()
    """In another type it would draw or quantise to other numbers, or runtimes lack a kernel."""
