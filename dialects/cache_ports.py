"""The interface of a decoder with a key-value cache, as Optimum names it."""

import re
from collections.abc import Mapping, Set
from dataclasses import dataclass

from planish.dialects.dtypes import Array

PAST, PRESENT = "past_key_values.", "present."
PAST_LENGTH = "past_sequence_length"
ENCODER_PAST_LENGTH = "past_encoder_sequence_length"
"""It is 0 in the first step, and then the length of the encoder's output."""
PAST_LENGTHS = PAST_LENGTH, ENCODER_PAST_LENGTH
LENGTH_AXIS = 2
"""The axis of the length in [batch, heads, length, head size]."""

_PADDING = re.compile(r"attention|attn|pad|^((input|src|tgt|key)_)?masks?(:\d+)?$", re.IGNORECASE)


@dataclass(frozen=True)
class SequencePorts:
    """The axes along which a decoder's ports, other than the cache, hold the text, by name."""

    axes: Mapping[str, int]
    batch_axes: Mapping[str, int]
    masks: Set[str]
    """The inputs that cover the past too."""
    real: Mapping[str, int]
    """What each mask that marks padding holds at a real token."""


def next_pasts(outputs: Mapping[str, Array]) -> dict[str, Array]:
    """Returns the pasts that a step renews. An encoder's presents are empty after the first."""
    presents = {name: x for name, x in outputs.items() if name.startswith(PRESENT) and x.size}
    return {PAST + name.removeprefix(PRESENT): x for name, x in presents.items()}


def is_named_as_padding(mask: str) -> bool:
    """Whether the name is a padding mask's, unlike `image_mask`, which marks a kind of token."""
    return bool(_PADDING.search(mask))
