"""The interface of a decoder with a key-value cache, as Optimum names it."""

import re
from collections.abc import Mapping, Set
from dataclasses import dataclass

PAST, PRESENT = "past_key_values.", "present."
PAST_LENGTH = "past_sequence_length"
LENGTH_AXIS = 2
"""Of [batch, heads, length, head size]."""

_PADDING = re.compile(r"attention|attn|pad|^((input|src|tgt|key)_)?masks?(:\d+)?$", re.IGNORECASE)


@dataclass(frozen=True)
class SequencePorts:
    """Where the other inputs and outputs hold the text, by name."""

    axes: Mapping[str, int]
    batch_axes: Mapping[str, int]
    masks: Set[str]
    """The inputs that cover the past too."""
    real: Mapping[str, int]
    """For the masks that mark padding: what each holds at a real token."""


def is_named_as_padding(mask: str) -> bool:
    """Unlike a mask that marks a kind of token, such as `image_mask`."""
    return bool(_PADDING.search(mask))
