"""Which of a model's masks mark padding. The others may hold anything, each in its own way."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from xdsl.ir import SSAValue

from planish.analysis.visibility import Token
from planish.dialects.cache_ports import is_named_as_padding
from planish.dialects.dtypes import BOOL
from planish.dialects.inference import facts
from planish.dialects.interfaces import ONE, UNBOUNDED, ZERO, Interval
from planish.dialects.model import Port
from planish.transforms.surgery.cache.refusals import refusal

_MOST_MASKS = 4
"""Every combination of the masks' values is tried, for a query and for a key."""


@dataclass(frozen=True)
class PaddingReading:
    """A guess at which masks mark padding, and with which value."""

    masks: Sequence[Port]
    real: Mapping[str, int]
    """What each mask that marks padding holds at a real token."""

    @property
    def tokens(self) -> list[Token]:
        return list(product(*map(self._values, self.masks)))

    def _values(self, mask: Port) -> tuple[Interval, ...]:
        is_flag = mask.name in self.real or facts(mask.value).dtype is BOOL
        return (ZERO, ONE) if is_flag else (ZERO, ONE, UNBOUNDED)

    def is_real(self, token: Token) -> bool:
        pairs = zip(self.masks, token, strict=True)
        return all(self.real[m.name] == value.low for m, value in pairs if m.name in self.real)

    @property
    def is_named(self) -> bool:
        """Whether the names of the masks confirm the reading."""
        return all(map(is_named_as_padding, self.real))


def readings(inputs: Sequence[Port], values: Sequence[SSAValue]) -> Iterator[PaddingReading]:
    """Yields each reading of the masks with these values, the likeliest first."""
    masks = [port for port in inputs if port.value in values]
    if len(masks) > _MOST_MASKS:
        raise refusal(f"the model has {len(masks)} masks, and the limit is {_MOST_MASKS}")
    for choice in product(*map(_meanings, masks)):
        pairs = zip(masks, choice, strict=True)
        yield PaddingReading(masks, {mask.name: real for mask, real in pairs if real is not None})


def _meanings(mask: Port) -> tuple[int | None, ...]:
    """Lists what a mask may hold at a real token. PyTorch's `key_padding_mask` is false there."""
    reals = (1, 0) if facts(mask.value).dtype is BOOL else (1,)
    return (*reals, None) if is_named_as_padding(mask.name) else (None, *reals)
