"""The interface of a decoder with a key-value cache, as Optimum names it."""

from collections.abc import Mapping, Set
from dataclasses import dataclass

PAST, PRESENT = "past_key_values.", "present."
PAST_LENGTH = "past_sequence_length"
LENGTH_AXIS = 2
"""Of [batch, heads, length, head size]."""


@dataclass(frozen=True)
class SequencePorts:
    """Where the other inputs and outputs hold the text, by name."""

    axes: Mapping[str, int]
    batch_axes: Mapping[str, int]
    masks: Set[str]
    """The inputs that cover the past too."""
    real: int
    """What a mask holds at a token that is no padding."""
