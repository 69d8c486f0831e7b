"""Lets a decoder write, one token at a time."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from planish.analysis.decoder_ports import DecoderPorts
from planish.checking.inputs.padding import unpadded_mask
from planish.dialects.cache_ports import LENGTH_AXIS, next_pasts
from planish.dialects.dims import Dim
from planish.dialects.dtypes import BOOL, Array, widened
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.execution.errors import Failed
from planish.execution.values import Feeds


class RunningDecoder(NamedTuple):
    ports: DecoderPorts
    run: Callable[[Feeds], Feeds]


class GenerationStep(NamedTuple):
    text: Array
    """All tokens so far, as [batch, length]."""
    cache: Feeds
    """The keys and values of all but the last token, by the names of the pasts, or nothing."""


def is_branch(port: Port) -> bool:
    """Whether it tells a merged decoder that there is a cache."""
    return facts(port.value).dtype is BOOL and facts(port.value).static_shape in ((), (1,))


def is_segments(port: Port) -> bool:
    """Whether it tells the two texts of a pair apart."""
    return port.rank == 2 and bool(re.search("type|segment", port.name, re.IGNORECASE))


def step_feeds(
    ports: DecoderPorts,
    text: Array,
    context: Feeds,
    cache: Feeds | None = None,
    mask: Array | None = None,
) -> dict[str, Array]:
    """The inputs for a whole text, or with a cache for its last token. `context` has the others."""
    mask = np.ones(text.shape, bool) if mask is None else mask
    new = text[:, -1:] if cache else text
    feeds, known = ports.feeds(new, mask), {**context, **(cache or {})}
    if ports.mask and not unpadded_mask(ports.mask, (1, 1)).all():
        feeds[ports.mask.name] = ~mask
    sizes = dict[Dim, int]()
    for port in ports.others:
        if port.name in known:
            feeds[port.name] = known[port.name]
            sizes |= zip(facts(port.value).shape or (), known[port.name].shape, strict=False)
        elif is_branch(port):
            feeds[port.name] = np.full((1,) * port.rank, bool(cache))
        elif is_segments(port):
            feeds[port.name] = np.zeros_like(new)
        elif port.rank == 1 and "pos" in port.name.lower():
            feeds[port.name] = np.arange(text.shape[1])[-new.shape[1] :]
    for past, _ in ports.caches:
        shape = list(feeds[past.name].shape)  # an unread past may be as long as an encoder's states
        shape[LENGTH_AXIS] = sizes.get(facts(past.value).dims[LENGTH_AXIS], 0)
        feeds[past.name] = known.get(past.name, np.zeros(shape, feeds[past.name].dtype))
    types = {
        p.name: facts(p.value).dtype.numpy for p in (*ports.others, *(c[0] for c in ports.caches))
    }
    return {name: np.asarray(x, types.get(name)) for name, x in feeds.items()}


def generated(
    first: RunningDecoder,
    later: RunningDecoder,
    text: Array,
    choose: Callable[[Array, Array], Array],
    context: Feeds,
) -> Iterator[GenerationStep]:
    """Goes on for as long as it is asked. `choose` gets the text and the next token's scores."""
    decoder, cache = first, dict[str, Array]()
    while True:
        results = dict(decoder.run(step_feeds(decoder.ports, text, context, cache)))
        scores = widened(results[decoder.ports.logits.name])
        scores = scores[:, -1] if scores.ndim == 3 else scores.reshape(-1, scores.shape[-1])
        if len(scores) != len(text) or not np.isfinite(scores.max(1)).all():
            raise Failed("the model does not score the next token of each text")
        if later.ports.caches:
            cache = cache | next_pasts(results) | decoder.ports.next_cache(results)
        decoder, text = later, np.hstack([text, choose(text, scores)[:, None]])
        yield GenerationStep(text, cache)


def drawn(probabilities: Array, rng: np.random.Generator) -> Array:
    """Draws a token for each row."""
    totals = probabilities.cumsum(1, np.float64)
    return np.asarray((totals < rng.random((len(totals), 1)) * totals[:, -1:]).sum(1))
