"""Chooses the data that text only refers to, and gives each a key."""

from collections import Counter
from dataclasses import dataclass, field

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from planish.dialects import model, names
from planish.dialects.literals import Splat, WeightsAttr, has_data
from planish.dialects.weights import Weights
from planish.formats.text.header import Header

UNSAVED = "unsaved "
"""The start of the key of data that a pass made, in text that was printed rather than saved."""


@dataclass
class References:
    header: Header | None
    is_saving: bool
    is_whole: bool = False
    """Whether all data is spelled out, as for text that can have no weights file."""
    tensors: dict[str, Weights] = field(default_factory=dict)
    _keys: dict[object, str] = field(default_factory=dict)
    _defaults: dict[FuncOp, dict[int, str]] = field(default_factory=dict)
    _repeats: Counter[str] = field(default_factory=Counter)

    def key(self, weights: Weights, op: Operation) -> str | None:
        """Returns the data's key, after the name of `op`, or None if it is printed in full."""
        is_inline = self.is_whole or self.header is None or isinstance(weights, Splat)
        if has_data(weights) and (is_inline or weights.is_small):
            return None
        own: str | None = getattr(weights, "key", None)
        identity = id(weights) if own is None else (own, weights.dtype, weights.shape)
        if identity not in self._keys:
            stem = key = self._new_stem(weights, op) if own is None else own
            while key in self.tensors or key == "__metadata__":  # which safetensors reserves
                self._repeats[stem] += 1
                key = f"{stem}_{self._repeats[stem]}"
            self._keys[identity], self.tensors[key] = key, weights
        return self._keys[identity]

    def _new_stem(self, weights: Weights, op: Operation) -> str:
        name = (op.results and names.value_name(op.results[0])) or names.display_name(op)
        if isinstance(op, FuncOp) and not op.is_declaration:
            if op not in self._defaults:
                self._defaults[op] = _names_of_defaults(op)
            name = self._defaults[op].get(id(weights), name)
        # Printed text still names the old weights file, where this key may mean the old data.
        is_unsaved = self.header and self.header.weights and not self.is_saving
        return UNSAVED + name if is_unsaved else name


def _names_of_defaults(function: FuncOp) -> dict[int, str]:
    """The name of each input that has a default, by the identity of that data."""
    defaults = ((port.attributes.get(model.DEFAULT), port.name) for port in model.inputs(function))
    return {id(value.data): name for value, name in defaults if isinstance(value, WeightsAttr)}
