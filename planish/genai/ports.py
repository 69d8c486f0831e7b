"""The inputs and outputs of a decoder, by what the library gives and takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.origins import source_of
from planish.dialects import nn
from planish.dialects.cache_ports import PAST, PRESENT, is_named_as_padding
from planish.dialects.dims import Dim
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.support.errors import PlanishError, first_few

KINDS = ("key", "value")


def refusal(cause: str) -> PlanishError:
    return PlanishError(f"onnxruntime-genai cannot run this model: {cause}")


@dataclass(frozen=True)
class DecoderPorts:
    tokens: Port
    mask: Port | None
    positions: Port | None
    logits: Port
    caches: list[tuple[Port, Port]]
    """Each past with its present: the keys of a layer, and then its values."""

    @staticmethod
    def of(inputs: Sequence[Port], outputs: Sequence[Port]) -> "DecoderPorts":
        pairs = ((port, _present(port, outputs)) for port in inputs if port.rank == 4)
        caches = [(past, present) for past, present in pairs if present]
        # Some exporters list all keys before all values.
        owners = [port.value.owner for port in outputs]
        caches.sort(key=lambda pair: (owners.index(pair[1].value.owner), outputs.index(pair[1])))
        cached = {port.name for pair in caches for port in pair}
        others = [p for p in inputs if p.name not in cached and p.default is None]
        texts = [p for p in others if p.rank == 2 and not facts(p.value).dtype.is_float]
        mask = next((port for port in texts if is_named_as_padding(port.name)), None)
        positions = next((port for port in texts if "pos" in port.name.lower()), None)
        tokens = next((port for port in texts if port is not mask and port is not positions), None)
        if unknown := [f"'{p.name}'" for p in others if p not in (tokens, mask, positions)]:
            given = "tokens, a padding mask, positions, and past keys and values"
            raise refusal(f"it takes {first_few(unknown, 3)}, but the library gives only {given}")
        scores = [p for p in outputs if p.name not in cached and facts(p.value).dtype.is_float]
        if tokens is None or not scores:
            raise refusal("it must take tokens as [batch, length], and give logits")
        if len(caches) % 2:
            raise refusal("its cache does not have keys and values for each layer")
        logits = next((port for port in scores if port.name == "logits"), scores[0])
        return DecoderPorts(tokens, mask, positions, logits, caches)

    @property
    def batch(self) -> Dim:
        return facts(self.tokens.value).dims[0]

    @property
    def head_shape(self) -> tuple[int, int]:
        """The number of heads in the cache and their size, which all layers share."""
        shapes = {facts(past.value).dims[1::2] for past, _ in self.caches}
        match list(shapes):
            case [(int(heads), int(depth))]:
                return heads, depth
        raise refusal("all keys and values must have one fixed number and size of heads")

    @property
    def vocabulary(self) -> int:
        if not isinstance(size := (facts(self.logits.value).shape or (None,))[-1], int):
            raise refusal(f"the last axis of '{self.logits.name}' has no fixed size")
        return size

    def feeds(self, tokens: Array, mask: Array | None = None) -> dict[str, Array]:
        """The inputs of a step, with an empty cache. `mask` also covers the past."""
        mask = np.ones(tokens.shape, bool) if mask is None else mask
        numbers = np.maximum(mask.cumsum(1) - 1, 0)[:, -tokens.shape[1] :]
        given = [(self.tokens, tokens), (self.mask, mask), (self.positions, numbers)]
        for past, _ in self.caches:
            heads, depth = self.head_shape
            given.append((past, np.zeros((len(tokens), heads, 0, depth))))
        return {port.name: x.astype(facts(port.value).dtype.numpy) for port, x in given if port}


def _present(past: Port, outputs: Sequence[Port]) -> Port | None:
    """Returns the output that adds the new tokens to an input, by Optimum's name or the graph."""
    named = (port for port in outputs if port.name == PRESENT + past.name.removeprefix(PAST))
    extending = (port for port in outputs if _extended(port.value) is past.value)
    return next(named, None) or next(extending, None)


def _extended(present: SSAValue) -> SSAValue | None:
    past = None
    match op := (present := source_of(present, nn.Cast | nn.Identity)).owner:
        case nn.Concat():
            past = op.operands[0]
        case nn.Attention() | nn.GroupQueryAttention():
            past = (None, op.past_key, op.past_value, None)[op.results.index(present)]
    return past and source_of(past, nn.Cast | nn.Identity)
