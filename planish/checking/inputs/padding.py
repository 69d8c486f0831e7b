"""Tells a sample's real tokens from its padding, on which a model computes nothing of use."""

from collections.abc import Iterator

import numpy as np

from planish.analysis.input_roles import roles_of
from planish.checking.inputs.sizes import element_tensor
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import Feeds

_SHORTEST_RUN = 4
"""Without a mask, so many equal tokens at an end of a text are padding."""
_SMALLEST_VOCABULARY = 16


class RealTokens:
    """The real tokens of one sample. Each mask is [batch, tokens], and false at the padding."""

    def __init__(self, masks: list[Array]) -> None:
        self._masks: dict[tuple[int, ...], Array] = {}
        for mask in filter(np.any, masks):  # one without a real token would leave nothing
            self._masks[mask.shape] = mask | self._masks.get(mask.shape, False)

    def of(self, x: Array) -> Array:
        """Returns `x` at the real tokens, if its shape shows them. The last axis stays."""
        for (batch, tokens), mask in self._masks.items():
            if mask.all():
                continue
            if x.ndim > 2 and x.shape[:2] == (batch, tokens):
                first, last = np.flatnonzero(mask)[[0, -1]]
                if batch == 1 and mask[0, first:last].all():  # a view, as logits can be large
                    return x[0, first : last + 1]
                return np.asarray(x[mask])
            if x.ndim > 2 and x.shape[:2] == (tokens, batch):
                return np.asarray(x[mask.T])
            if x.ndim == 2 and len(x) == mask.size:
                return np.asarray(x[mask.ravel()])
            if x.ndim == 4 and x.shape[::2] == (batch, tokens):
                return np.asarray(x.swapaxes(1, 2)[mask])
        return x


class PaddingDetector:
    def __init__(self, model: LoadedModel) -> None:
        roles = roles_of(model.function, model.inputs, sizes_depend_on_data=False)
        self._masks = [name for name, role in roles.items() if role.is_mask or role.may_be_mask]
        self._shapes = {port.name: element_tensor(port).shape or () for port in model.inputs}
        self.texts = [
            name
            for name, role in roles.items()
            if any(isinstance(t.size, int) and t.size >= _SMALLEST_VOCABULARY for t in role.tables)
        ]

    def real_tokens(self, feeds: Feeds) -> RealTokens:
        masks = [_visible(name, x) for name, x in _matrices(feeds, self._masks)]
        masks = [mask for mask in masks if mask.any()]
        texts = [x for _, x in _matrices(feeds, self.texts) if x.ndim == 2]
        if not masks:
            return RealTokens([_between_runs(text) for text in texts])
        shapes = {mask.shape for mask in masks}
        # With a cache, the mask also covers the earlier tokens.
        new = (
            mask[:, -text.shape[1] :]
            for text in texts
            for mask in masks
            if text.shape not in shapes and len(text) == len(mask)
        )
        return RealTokens([*masks, *new])

    def first_tokens(self, feeds: Feeds, count: int) -> Feeds | None:
        """Cuts the inputs along the longest text, from its first real token, unless it is short."""
        texts = [x for _, x in _matrices(feeds, self.texts) if x.ndim == 2]
        text = max(texts, key=lambda x: x.shape[1], default=None)
        if text is None or (length := text.shape[1]) <= count:
            return None
        places = np.broadcast_to(np.arange(length)[:, None], (*text.shape, 1))
        start = min(int(self.real_tokens(feeds).of(places).min()), length - count)
        short = dict(feeds)
        for name, x in feeds.items():
            for axis, size in enumerate(self._shapes[name] if isinstance(x, np.ndarray) else ()):
                if axis and not isinstance(size, int) and x.shape[axis] == length:
                    short[name] = short[name].take(range(start, start + count), axis)
        return short


def _matrices(feeds: Feeds, names: list[str]) -> Iterator[tuple[str, Array]]:
    for name in names:
        if isinstance(x := feeds.get(name), np.ndarray) and x.ndim > 1 and x.size:
            yield name, x


def _visible(name: str, mask: Array) -> Array:
    if mask.min() < 0:  # it is added to the scores
        visible = mask > -1
    else:  # PyTorch's `key_padding_mask` is true at the padding
        visible = mask == 0 if "pad" in name.lower() and mask.dtype == bool else mask != 0
    return np.asarray(visible.any(tuple(range(1, mask.ndim - 1))))


def unpadded_mask(port: Port, shape: tuple[int, int]) -> Array:
    """Returns the mask of texts in which every token is real."""
    ones = np.ones(shape, facts(port.value).dtype.numpy)
    return ones if _visible(port.name, ones).all() else np.zeros_like(ones)


def _between_runs(text: Array) -> Array:
    real = np.ones(text.shape, bool)
    for step in (1, -1):
        run = np.logical_and.accumulate(text[:, ::step] == text[:, ::step][:, :1], 1)
        real[:, ::step] &= ~(run & (run.sum(1, keepdims=True) >= _SHORTEST_RUN))
    return real
