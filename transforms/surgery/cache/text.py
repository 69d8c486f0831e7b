"""Which inputs hold the text, which axis is its length, and which values depend on it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

from xdsl.ir import Block, Operation, SSAValue

from planish.analysis.axes import Axis
from planish.analysis.diagonals import COMPARISONS
from planish.analysis.origins import source_of
from planish.dialects import dims, model, names, nn
from planish.dialects.cache_ports import PAST
from planish.dialects.dims import Dim, Expr, Shape
from planish.dialects.dtypes import BOOL
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.tensor import Tensor, type_of
from planish.dialects.xdsl_internals import set_type
from planish.execution.subgraph import reads
from planish.support.option_names import option
from planish.transforms.surgery.cache.refusals import refusal
from planish.transforms.surgery.editing.interface import Interface
from planish.transforms.surgery.editing.reinference import infer_again

_TOKENS = ("decoder_input_ids", "input_ids", "inputs_embeds")
_FOR_EACH_TOKEN = re.compile("mask|position|type_ids", re.IGNORECASE)


def refuse_cached(interface: Interface) -> None:
    outputs = {port.value for port in interface.outputs}
    for port in interface.inputs:
        users = [use.operation for use in port.value.uses] if port.rank > 2 else []
        is_extended = any(isinstance(op, nn.Concat) and op.result in outputs for op in users)
        is_past = any(getattr(op, "past_key", None) is port.value for op in users)
        if port.name.startswith(PAST.rstrip(".")) or is_extended or is_past:
            raise refusal(f"the model has a cache already: it takes '{port.name}'")


def token_input(interface: Interface) -> Port:
    named = interface.input_named
    ports = [named[name] for name in _TOKENS if name in named]
    others = [p for p in interface.inputs if not _FOR_EACH_TOKEN.search(p.name)]
    ports += sorted(others, key=lambda port: port.rank < 2)
    if not ports or not ports[0].rank:
        raise refusal("no input of a known rank holds the tokens")
    return ports[0]


def hint_for_a_mask_of_ids(interface: Interface) -> str:
    """A step has no past ids to test, so such a mask must become an input. Empty without one."""
    tokens = token_input(interface).value
    for op in interface.block.ops:
        if not isinstance(op, (*COMPARISONS, nn.Cast)) or facts(op.result).dtype is not BOOL:
            continue
        tested = [x for x in op.operands if facts(x).item is None]
        sources = [source_of(x, through=nn.Cast | nn.Reshaping) for x in tested]
        if sources == [tokens] and (name := names.value_name(op.result)):
            cut = option("inputs", *(port.name for port in interface.inputs), name)
            return f"; a step cannot compute '{name}' from past ids: if it is a mask, give {cut}"
    return ""


def assume_a_token(interface: Interface) -> None:
    """Tells inference that there is a text, and a token in it. Many shapes follow only then.

    Exporters may also leave those sizes unnamed, or name a mask's differently.
    """
    tokens = token_input(interface)
    own = facts(tokens.value).dims
    usual = [dims.named("batch_size"), dims.named("sequence_length")][-len(own) :]
    sizes = [new if dims.is_anonymous(old) else old for old, new in zip(own, usual, strict=False)]
    prefix = "decoder_" if tokens.name.startswith("decoder_") else ""
    filled = {size: dims.maximum(size, 1) for size in sizes if isinstance(size, Expr)}
    # A mask that shares a size with another sequence, such as an encoder's output, is that one's.
    others = (p for p in interface.inputs if not _FOR_EACH_TOKEN.search(p.name) and p.rank > 2)
    taken = {*sizes, *(facts(port.value).dims[1] for port in others)}
    for port in (port for port in interface.inputs if port.rank):
        shape = facts(port.value).dims
        is_own = port.name.startswith(prefix) and "encoder" not in port.name
        if port is tokens:
            shape = (*sizes, *own[2:])
        elif is_own and _FOR_EACH_TOKEN.search(port.name) and len(shape) == len(sizes):
            pairs = zip(shape, sizes, strict=True)
            shape = tuple(a if isinstance(a, int) or a in taken else b for a, b in pairs)
        if shape != facts(port.value).dims:
            port.attributes.pop(model.DIMS, None)
        set_type(port.value, type_of(facts(port.value).with_shape(_with(shape, filled))))
    infer_again(interface, lambda t: t.with_shape(t.shape and _with(t.shape, filled)))


def _with(shape: Shape, sizes: Mapping[Expr, Dim]) -> Shape:
    return tuple(dims.substitute(size, sizes) for size in shape)


def plain(size: Dim) -> Dim:
    """Returns the size without the assumption that the text has a token."""
    return dims.substitute(size, {cast(Expr, dims.maximum(s, 1)): s for s in dims.symbols(size)})


def as_declared(value: SSAValue) -> Tensor:
    tensor = facts(value)
    return tensor.with_shape(tensor.shape and tuple(map(plain, tensor.shape)))


@dataclass
class TextFlow:
    """The length of a decoder's text, and the values that depend on the text."""

    length: Expr
    """The length of the text, as `assume_a_token` writes it."""
    batch: Dim
    known_sizes: set[Expr]
    """The sizes of the inputs. Any other may depend on the length."""
    masks: list[SSAValue] = field(default_factory=list)
    on_tokens: set[SSAValue] = field(default_factory=set)
    """The values that follow from an input of which a step gets only the new part."""
    on_contents: set[SSAValue] = field(default_factory=set)
    """The values that follow from the tokens or from a mask."""
    on_text: set[SSAValue] = field(default_factory=set)
    """The values that follow from the tokens, from a mask, or from the sizes of either."""

    @staticmethod
    def of(interface: Interface) -> "TextFlow":
        tokens = token_input(interface)
        sizes = facts(tokens.value).dims[:2]
        attended = {_attended_length(op) for op in interface.block.ops}
        length = next((size for size in reversed(sizes) if size in attended), sizes[-1])
        if not isinstance(length, Expr) or not length.atom:
            cause = (
                f"'{tokens.name}' is {as_declared(tokens.value)}, so the text has a fixed length"
            )
            raise refusal(f"{cause}; export the model with a dynamic one")
        shapes = interface.input_shapes().values()
        known = {symbol for shape in shapes for size in shape for symbol in dims.symbols(size)}
        text = TextFlow(length, next((size for size in sizes if size != length), 1), known)
        for port in interface.inputs:
            text._add_input(port, is_tokens=port is tokens)
        for op in interface.block.ops:
            text._add_results(op)
        return text

    def token_axis(self, port: Port, role: str, hint: str) -> Axis | None:
        """Returns the port's axis along the text. Refuses a port that grows in any other way."""
        axes = self.growing_axes(port.value)
        if axes and [facts(port.value).dims[axis] for axis in axes] != [self.length]:
            what = f"the {role} '{port.name}' is {as_declared(port.value)}"
            raise refusal(f"{what}, not one entry for each token; {hint}")
        return Axis(axes[0]) if axes else None

    def _add_input(self, port: Port, *, is_tokens: bool) -> None:
        value, hint = port.value, "only a mask that the model builds can be shown to be causal"
        if self.token_axis(port, "input", hint) is None:
            return
        is_mask = not is_tokens and ("mask" in port.name.lower() or facts(value).dtype is BOOL)
        if is_mask:
            self.masks.append(value)
        else:
            self.on_tokens.add(value)
        self.on_contents.add(value)
        self.on_text.add(value)

    def _add_results(self, op: Operation) -> None:
        operands, flows = reads(op), [self.on_text]
        if not isinstance(op, nn.ShapeOf | nn.Size):
            flows += self.on_tokens, self.on_contents
        for values in flows:
            if not values.isdisjoint(operands):
                values.update(op.results)

    @cached_property
    def flags(self) -> list[SSAValue]:
        """The masks that have one element for each token. Of any other, no element is known."""
        counts = self.length, self.batch * self.length
        return [mask for mask in self.masks if facts(mask).size in counts]

    def grows(self, size: Dim) -> bool:
        return not dims.symbols(self.length).isdisjoint(dims.symbols(size))

    def growing_axes(self, value: SSAValue) -> list[int]:
        return [axis for axis, size in enumerate(facts(value).shape or ()) if self.grows(size)]

    def is_known(self, sizes: tuple[Dim, ...] | None) -> bool:
        return sizes is not None and all(dims.symbols(size) <= self.known_sizes for size in sizes)

    def first_of_unknown_size(self, value: SSAValue) -> Operation | Block:
        """Returns the op from which `value` has a size that is not known."""
        while isinstance(op := value.owner, Operation):
            own = (v for v in op.operands if v in self.on_text)
            if not (vague := [v for v in own if not self.is_known(facts(v).shape)]):
                break
            value = vague[0]
        return op


def _attended_length(op: Operation) -> Dim | None:
    if isinstance(op, nn.Attention) and (shape := facts(op.key).shape):
        return shape[-2]
    if isinstance(op, nn.Softmax) and (shape := facts(op.x).shape):
        return shape[op.axis] if shape.count(shape[op.axis]) > 1 else None
    return None
