"""Which quantised forms a target computes fast, and what it demands of them."""

from dataclasses import dataclass
from enum import Enum


class FastForm(Enum):
    """The form in which a kind of layer runs fastest."""

    PER_TOKEN = "per_token"
    STATIC = "static"
    WEIGHTS_ONLY = "weights_only"


@dataclass(frozen=True)
class KernelCosts:
    """A profile's table `[quantization.costs]`: times, in units of one multiply-add in floats.

    The defaults were measured for the default target, on one thread of x86 with VNNI.
    """

    multiply_add: float = 0.25
    """In 8 bits. Reading a weight gains as much."""
    depthwise: float = 1.0
    uneven_depthwise: float = 7.0
    """A multiply-add of a depthwise convolution that is not 3x3 or 5x5 on 16n channels."""
    narrow_tap: float = 210
    """The least for one tap of a window in one group, however few its channels are."""
    gathering: float = 0.25
    """What a multiply-add takes more with groups, or input channels that are no multiple of 4."""
    convolution: float = 0
    """What an integer convolution takes more than a float one to start."""
    weight: float = 5
    """Reading a float weight, once in a run."""
    conversion: float = 9
    """Quantising or dequantising one element."""
    per_token: float = 45
    """Finding the scale of each token and quantising, for one element."""
    gate: float = 30
    """What a Swish or a hard-swish in integers takes more than in floats, for one element."""
    border: float = 26
    """One element that passes between integer and float convolutions, and changes its layout."""
    pool_border: float = 500
    """The same at a max pool, which is then left with 8 bits in the layout of floats."""
    op: float = 60_000
    """Starting an op."""


@dataclass(frozen=True)
class QuantizedForms:
    """A profile's table `[quantization]`, which docs/profiles.md explains.

    The defaults suit the default target.
    """

    products: FastForm = FastForm.PER_TOKEN
    convolutions: FastForm = FastForm.STATIC
    fast_blocks: bool = True
    float_results: bool = False
    symmetric_activations: bool = False
    per_channel_weights: bool = True
    costs: KernelCosts = KernelCosts()
