"""Finds what each input and output of a text decoder is for, and makes the inputs of a step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue

from planish.analysis.input_roles import roles_of
from planish.analysis.origins import rearranges, source_of
from planish.dialects import nn
from planish.dialects.cache_ports import LENGTH_AXIS, PAST, PRESENT, is_named_as_padding
from planish.dialects.dims import Dim
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.op import NnOp
from planish.dialects.tensor import is_tensor_type


@dataclass(frozen=True)
class DecoderPorts:
    tokens: Port
    mask: Port | None
    positions: Port | None
    logits: Port
    caches: list[tuple[Port, Port]]
    """Each past with its present: the keys of a layer, and then its values."""
    others: list[Port]
    """The other inputs that a caller must give, such as an encoder's states and their mask."""

    @classmethod
    def find(
        cls, inputs: Sequence[Port], outputs: Sequence[Port], *, any_output: bool = False
    ) -> Self | None:
        """Returns None unless the model takes integers as [batch, length], and gives floats."""
        outputs = [port for port in outputs if is_tensor_type(port.value.type)]
        pairs = ((port, _present(port, outputs)) for port in inputs if port.rank == 4)
        caches = [(past, present) for past, present in pairs if present]
        # Some exporters list all keys before all values.
        owners = [port.value.owner for port in outputs]
        caches.sort(key=lambda pair: (owners.index(pair[1].value.owner), outputs.index(pair[1])))
        cached = {port.name for pair in caches for port in pair}
        given = [p for p in inputs if p.name not in cached and p.default is None]
        matrices = [p for p in given if p.rank == 2 and not p.name.startswith("encoder")]
        positions = next((port for port in matrices if "pos" in port.name.lower()), None)
        mask = _mask(matrices := [port for port in matrices if port is not positions])
        texts = [p for p in matrices if p is not mask and not facts(p.value).dtype.is_float]
        scores = [p for p in outputs if p.name not in cached and facts(p.value).dtype.is_float]
        if not texts or not (scores := scores or list(outputs) * any_output):
            return None
        logits = next((port for port in scores if port.name == "logits"), scores[0])
        others = [port for port in given if port not in (texts[0], mask, positions)]
        return cls(texts[0], mask, positions, logits, caches, others)

    @property
    def batch(self) -> Dim:
        return facts(self.tokens.value).dims[0]

    def feeds(self, tokens: Array, mask: Array | None = None) -> dict[str, Array]:
        """The inputs of a step but the `others`, with an empty cache. `mask` covers any past."""
        mask = np.ones(tokens.shape, bool) if mask is None else mask
        numbers = np.maximum(mask.cumsum(1) - 1, 0)[:, -tokens.shape[1] :]
        given = [(self.tokens, tokens), (self.mask, mask), (self.positions, numbers)]
        for past, _ in self.caches:
            shape = [n if isinstance(n, int) else len(tokens) for n in facts(past.value).dims]
            shape[LENGTH_AXIS] = 0
            given.append((past, np.zeros(shape)))
        return {port.name: x.astype(facts(port.value).dtype.numpy) for port, x in given if port}

    def next_cache(self, results: dict[str, Array]) -> dict[str, Array]:
        """The pasts that a step renews. An encoder's presents are empty after the first."""
        return {past.name: x for past, new in self.caches if (x := results[new.name]).size}


def _mask(ports: Sequence[Port]) -> Port | None:
    """The graph is read only where the names leave it open."""
    if (named := next((p for p in ports if is_named_as_padding(p.name)), None)) or len(ports) < 2:
        return named
    function = ports[0].value.owner.parent_op()
    assert isinstance(function, FuncOp)
    roles = roles_of(function, ports, sizes_depend_on_data=False)
    return next((p for p in ports if roles[p.name].is_mask or roles[p.name].may_be_mask), None)


def _present(past: Port, outputs: Sequence[Port]) -> Port | None:
    """Returns the output that adds the new tokens to an input, by Optimum's name or the graph."""
    named = (port for port in outputs if port.name == PRESENT + past.name.removeprefix(PAST))
    extending = (port for port in outputs if _extended(port.value) is past.value)
    return next(named, None) or next(extending, None)


def only_moves(op: NnOp) -> bool:
    return rearranges(op) or isinstance(op, nn.Cast | nn.Identity)


def _extended(present: SSAValue) -> SSAValue | None:
    past = None
    match op := (present := source_of(present, only_moves)).owner:
        case nn.Concat():
            past = op.operands[0]
        case NnOp():
            name = {1: "past_key", 2: "past_value"}.get(op.results.index(present), "")
            past = getattr(op, name, None)
    return past and source_of(past, only_moves)
