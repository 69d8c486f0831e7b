"""Which quantised forms a target computes fast, and what it demands of them."""

from dataclasses import dataclass
from enum import Enum


class FastForm(Enum):
    """The form in which a kind of layer runs fastest."""

    PER_TOKEN = "per_token"
    STATIC = "static"
    WEIGHTS_ONLY = "weights_only"


@dataclass(frozen=True)
class QuantizedForms:
    """A profile's table `[quantization]`, which docs/profiles.md explains.

    The defaults suit the default target.
    """

    products: FastForm = FastForm.PER_TOKEN
    convolutions: FastForm = FastForm.STATIC
    fast_blocks: bool = True
    symmetric_activations: bool = False
    per_channel_weights: bool = True
