"""The forms that each layer may take: those that run fast, and that the target has."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from xdsl.dialects.func import FuncOp

from planish.analysis import cost
from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.tensor import UnknownRank
from planish.quantization.forms import BLOCK, Form
from planish.quantization.layers import Kind, Layer, Use
from planish.support.errors import PlanishError

_SHARE_OF_A_LARGE_TABLE = 0.05
"""Smaller ones, such as those of positions, save little in 4 bits and are very sensitive."""
_SHARE_OF_A_TINY_TABLE = 1e-4
_SHARE_OF_A_CHEAP_HEAD = 1e-3
"""Of the convolutions' work. Such a head gains no time from a quantised input, and loses much."""
_SHALLOWEST_4_BIT_FILTER, _NARROWEST_PRODUCT, _FEWEST_WEIGHTS = 64, 8, 256


@dataclass(frozen=True)
class Choices:
    usual: Form
    """At 8 bits."""
    narrow: Form | None = None
    precise: Form | None = None
    prefers_usual: bool = False
    """Whether it takes a budget to make the layer narrow, and `--bits 4` is not enough."""

    def at(self, bits: int) -> Form:
        return self.narrow if bits == 4 and self.narrow and not self.prefers_usual else self.usual

    @property
    def all(self) -> list[Form]:
        return [form for form in (self.narrow, self.usual, self.precise) if form]


@dataclass
class Chooser:
    function: FuncOp
    layers: Sequence[Layer]
    why_lacking: Callable[[Form], str | None]
    has_data: bool
    static: bool

    def __post_init__(self) -> None:
        convolving, on_tokens = 0, 0
        for use in (use for layer in self.layers for use in layer.uses):
            if use.kind is Kind.CONVOLUTION:
                convolving += _multiply_adds(use)
            elif use.kind is Kind.PRODUCT and not self._is_head(use):
                on_tokens += _multiply_adds(use)
        if convolving > on_tokens and not self.has_data:
            raise PlanishError(
                "a convolutional model needs --data: its layers run fast only with ranges that "
                "are measured on real inputs; some tens of them are enough"
            )
        self._is_convolutional = self.has_data and 4 * convolving > on_tokens
        if (self.static or convolving > on_tokens) and (reason := self.why_lacking(Form.STATIC)):
            raise PlanishError(f"static quantisation is not possible here: {reason}")
        self._convolving = convolving
        self._weights = sum(layer.weights.size for layer in self.layers)

    def _is_head(self, use: Use) -> bool:
        """Whether the product takes one row for each sample."""
        rows = (facts(use.op.operands[0]).shape or (0, 0))[:-1]
        batches = {(facts(x).shape or ())[:1] for x in self.function.args}
        return rows in {(), (1,), *batches}

    def is_too_small(self, layer: Layer) -> bool:
        """To pay for its error, and for the ops that quantise its input."""
        if Kind.PRODUCT in layer.kinds and min(layer.weights.shape) < _NARROWEST_PRODUCT:
            return True
        share = _SHARE_OF_A_TINY_TABLE if layer.kinds == {Kind.TABLE} else 0
        return layer.weights.size < max(_FEWEST_WEIGHTS, share * self._weights)

    def choices(self, layer: Layer) -> Choices | None:
        """None if the target has no form for the layer."""
        usual = next((form for form in self._usual(layer) if not self.why_lacking(form)), None)
        if usual is None:
            return None
        narrow = precise = None
        has_whole_blocks = layer.depth % BLOCK == 0
        if layer.kinds == {Kind.TABLE}:
            narrow = Form.TABLE_4 if has_whole_blocks else None
        elif usual.is_static:
            is_deep = layer.depth >= _SHALLOWEST_4_BIT_FILTER and Kind.TABLE not in layer.kinds
            narrow = Form.STATIC_4 if is_deep else None
        elif layer.kinds == {Kind.PRODUCT} and layer.depth >= BLOCK:
            narrow, precise = Form.BLOCKS_4, Form.BLOCKS
        elif layer.kinds == {Kind.PRODUCT, Kind.TABLE} and has_whole_blocks:
            narrow = Form.BLOCKS_4
        is_large = layer.weights.size >= _SHARE_OF_A_LARGE_TABLE * self._weights
        is_sensitive = Kind.TABLE in layer.kinds and (Kind.PRODUCT in layer.kinds or not is_large)
        narrow, precise = (f if f and not self.why_lacking(f) else None for f in (narrow, precise))
        return Choices(usual, narrow, precise, prefers_usual=is_sensitive)

    def _usual(self, layer: Layer) -> list[Form]:
        """The best first."""
        static = [Form.STATIC] if self.has_data else []
        if layer.kinds == {Kind.CONVOLUTION} and (self.static or self._is_convolutional):
            return [*static, Form.WEIGHTS_ONLY]
        if self.static and all(map(_is_plain_transposed, layer.uses)):
            return [*static, Form.WEIGHTS_ONLY]
        if not (products := layer.uses_of(Kind.PRODUCT)) or Kind.OTHER in layer.kinds:
            return [Form.WEIGHTS_ONLY]
        if self.static:
            return [*static, Form.WEIGHTS_ONLY]
        if self._is_convolutional and all(map(self._is_head, products)):
            is_cheap = layer.weights.size < _SHARE_OF_A_CHEAP_HEAD * self._convolving
            return [Form.WEIGHTS_ONLY] if is_cheap else [*static, Form.WEIGHTS_ONLY]
        return [Form.PER_TOKEN, Form.WEIGHTS_ONLY]


def _is_plain_transposed(use: Use) -> bool:
    """With groups, an axis of the weights is not that of the result's channels."""
    return isinstance(use.op, nn.ConvTranspose) and use.op.group == 1


def _multiply_adds(use: Use) -> int:
    count = 0
    with suppress(UnknownRank):
        count = cost.estimate(use.op.multiply_adds() or 0)
    weights = facts(use.op.operands[1]).size
    return max(count, weights if isinstance(weights, int) else 0)
