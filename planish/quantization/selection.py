"""The layers to quantise, and the schemes that each may take: fast ones that the target has."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import NoReturn, TypeAlias

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.analysis import cost
from planish.dialects import model, nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import UnknownRank
from planish.quantization.application import why_unavailable
from planish.quantization.layers import Layer, LayerKind, LeftAlone, WeightUse, find_layers
from planish.quantization.options import QuantizeOptions
from planish.quantization.schemes import BLOCK, Scheme
from planish.quantization.uneven_inputs import feeds_logarithm, takes_raw_features
from planish.support.errors import Inapplicable, PlanishError
from planish.support.option_names import option
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.quantized_forms import FastForm, QuantizedForms
from planish.transforms.rewrite.target import open_target

Assignment: TypeAlias = Mapping[Layer, Scheme]

_SHARE_OF_A_LARGE_TABLE = 0.05
"""Smaller tables, such as those of positions, save little in 4 bits and are very sensitive."""
_SHARE_OF_A_TINY_TABLE = 1e-4
_SHARE_OF_A_CHEAP_HEAD = 1e-3
"""A head with less of the convolutions' work gains no time from a quantised input."""
_FEWEST_FILTERS_FOR_WINDOWS = 256
_SHALLOWEST_4_BIT_FILTER, _NARROWEST_PRODUCT, _FEWEST_WEIGHTS = 64, 8, 256
TOO_SMALL = "it is too small to gain"


@dataclass(frozen=True)
class Choices:
    usual: Scheme
    """The scheme at 8 bits."""
    narrow: Scheme | None = None
    precise: Scheme | None = None
    prefers_usual: bool = False
    """Whether it takes a budget to make the layer narrow, and `--bits 4` is not enough."""
    on_floats: Scheme = Scheme.WEIGHTS_ONLY
    """The scheme with float activations."""
    wide: Scheme = Scheme.FLOAT
    """The next wider one."""

    def at(self, bits: int) -> Scheme:
        return self.narrow if bits == 4 and self.narrow and not self.prefers_usual else self.usual

    def around(self, chosen: Scheme) -> list[Scheme]:
        """The schemes that a budget chooses from, the smallest first, if 8 bits gave `chosen`."""
        usual = self.on_floats if chosen.bits > 8 else chosen
        precise = None if usual is Scheme.FLOAT else self.precise
        return [scheme for scheme in (self.narrow, usual, precise) if scheme]


@dataclass
class LayerSelection:
    module: ModuleOp
    options: QuantizeOptions
    pipeline: Options
    excluded: Collection[Operation]
    has_data: bool
    is_for_lowering: bool
    """Whether a lowering follows, which holds in 32-bit integers what stays a float here."""

    def __post_init__(self) -> None:
        self._why_unavailable = cache(partial(why_unavailable, self.module, self.pipeline))
        self.forms = open_target(self.module, self.pipeline).quantization
        self.find_layers()
        if self.options.bits == 4 and self.choices:
            self._require_4_bits()

    def find_layers(self) -> None:
        layers, self.left_alone = find_layers(self.module, self.excluded.__contains__)
        chooser = _Chooser(layers, self._why_unavailable, self.has_data, self.options, self.forms)
        self.choices: dict[Layer, Choices] = {}
        for layer in layers:
            if (choices := chooser.choices(layer)) is None:
                self.leave_alone(layer, self._why_unavailable(Scheme.WEIGHTS_ONLY) or "")
            elif not choices.usual.is_static and chooser.is_too_small(layer):
                self.leave_alone(layer, TOO_SMALL)
            else:
                self.choices[layer] = choices

    def leave_alone(self, layer: Layer, reason: str) -> None:
        self.choices.pop(layer, None)
        self.left_alone += (LeftAlone(use.op, layer.weights, reason) for use in layer.uses)

    def keep_float_input(self, layer: Layer, reason: str) -> None:
        """For a layer whose input has no range."""
        if self.choices[layer].on_floats is Scheme.FLOAT:
            self.leave_alone(layer, reason)
        else:
            self.choices[layer] = Choices(Scheme.WEIGHTS_ONLY, wide=self.choices[layer].wide)

    @property
    def watched(self) -> list[Layer]:
        """The layers that gain from knowing their inputs.

        Error feedback serves the large results, and makes the faint ones worse.
        """
        plain = (x for x, each in self.choices.items() if each.usual is Scheme.WEIGHTS_ONLY)
        unwatched = set(filter(feeds_logarithm, plain))
        return [layer for layer in self.choices if layer not in unwatched]

    def _require_4_bits(self) -> None:
        scheme = Scheme.TABLE_4
        if any(choices.usual.is_static for choices in self.choices.values()):
            scheme = Scheme.STATIC_4
        elif any(layer.inputs for layer in self.choices):
            scheme = Scheme.BLOCKS_4
        if reason := self._why_unavailable(scheme):
            raise PlanishError(f"4 bits are not possible here: {reason}")

    def left_exact(self, assignment: Assignment) -> Iterator[LeftAlone]:
        """The layers to which `assignment` gives floats, each with the reason."""
        floor = "the floor" if self.options.max_error is None else option("max_error")
        for layer in (x for x, scheme in assignment.items() if scheme is Scheme.FLOAT):
            reason = f"{floor} needs it exact" if self.has_data else "8 bits may wreck it"
            is_small = self.choices[layer].on_floats is Scheme.FLOAT
            yield LeftAlone(layer.uses[-1].op, layer.weights, TOO_SMALL if is_small else reason)

    def at(self, bits: int) -> Assignment:
        return {layer: choices.at(bits) for layer, choices in self.choices.items()}

    def stays_float(self, op: Operation) -> bool:
        return op in self.excluded or (isinstance(op, NnOp) and op.is_pinned)


@dataclass
class _Chooser:
    layers: Sequence[Layer]
    why_lacking: Callable[[Scheme], str | None]
    has_data: bool
    options: QuantizeOptions
    forms: QuantizedForms

    def __post_init__(self) -> None:
        convolving, on_tokens = 0, 0
        for use in (use for layer in self.layers for use in layer.uses):
            if use.kind is LayerKind.CONVOLUTION:
                convolving += _multiply_adds(use)
            elif use.kind is LayerKind.PRODUCT and not is_head(use):
                on_tokens += _multiply_adds(use)
        self._is_convolutional = 4 * convolving > on_tokens
        if self.options.static and (reason := self.why_lacking(Scheme.STATIC)):
            raise PlanishError(f"static quantisation is not possible here: {reason}")
        self._convolving = convolving
        self._weights = sum(layer.weights.size for layer in self.layers)

    def is_too_small(self, layer: Layer) -> bool:
        """Whether the layer cannot pay for its error, and for the ops that quantise its input."""
        if LayerKind.PRODUCT in layer.kinds and min(layer.weights.shape) < _NARROWEST_PRODUCT:
            return True
        share = _SHARE_OF_A_TINY_TABLE if layer.kinds == {LayerKind.TABLE} else 0
        return layer.weights.size < max(_FEWEST_WEIGHTS, share * self._weights)

    def choices(self, layer: Layer) -> Choices | None:
        """The layer's schemes, or None if the target has none for it."""
        if (usual := next(filter(self._is_available, self._usual(layer)), None)) is None:
            return None
        narrow = precise = None
        is_all_static = self.options.static or self._is_convolutional
        has_whole_blocks = layer.depth % BLOCK == 0
        if layer.kinds == {LayerKind.TABLE}:
            narrow = Scheme.TABLE_4 if has_whole_blocks else None
        elif usual.is_static and (is_all_static or LayerKind.CONVOLUTION in layer.kinds):
            is_deep = layer.depth >= _SHALLOWEST_4_BIT_FILTER and LayerKind.TABLE not in layer.kinds
            narrow = Scheme.STATIC_4 if is_deep else None
        elif layer.kinds == {LayerKind.PRODUCT} and layer.depth >= BLOCK:
            narrow, precise = Scheme.BLOCKS_4, Scheme.BLOCKS if self.forms.fast_blocks else None
        elif layer.kinds == {LayerKind.PRODUCT, LayerKind.TABLE} and has_whole_blocks:
            narrow = Scheme.BLOCKS_4
        is_large = layer.weights.size >= _SHARE_OF_A_LARGE_TABLE * self._weights
        is_tied = LayerKind.PRODUCT in layer.kinds
        is_sensitive = LayerKind.TABLE in layer.kinds and (is_tied or not is_large)
        narrow, precise = (each if self._is_available(each) else None for each in (narrow, precise))
        saves = self._is_available(Scheme.WEIGHTS_ONLY) and not self.is_too_small(layer)
        on_floats = Scheme.WEIGHTS_ONLY if saves else Scheme.FLOAT
        wide = Scheme.WIDE if saves and self._is_available(Scheme.WIDE) else Scheme.FLOAT
        return Choices(usual, narrow, precise, is_sensitive, on_floats, wide)

    def _is_available(self, scheme: Scheme | None) -> bool:
        return scheme is not None and not self.why_lacking(scheme)

    def _usual(self, layer: Layer) -> list[Scheme]:
        """The schemes that could be the layer's usual one, the best first."""
        options, forms = self.options, self.forms
        static = [Scheme.STATIC, Scheme.WEIGHTS_ONLY] if self.has_data else [Scheme.WEIGHTS_ONLY]
        if options.weights_only:
            return [Scheme.WEIGHTS_ONLY]
        if layer.kinds == {LayerKind.CONVOLUTION}:
            # Only the cost model can tell whether the few convolutions of a transformer gain.
            may_gain = self._is_convolutional or options.keeps_floor or options.all_activations
            is_free = may_gain and self.has_data and not options.static and options.bits != 4
            if is_free and forms.products is FastForm.PER_TOKEN and _is_wide_over_time(layer):
                return [Scheme.PER_TOKEN, *static]
            is_fast = may_gain and forms.convolutions is FastForm.STATIC
            return static if options.static or is_fast else [Scheme.WEIGHTS_ONLY]
        if options.static and all(map(_is_plain_transposed, layer.uses)):
            return static
        if not (products := layer.uses_of(LayerKind.PRODUCT)) or LayerKind.OTHER in layer.kinds:
            return [Scheme.WEIGHTS_ONLY]
        if options.static:
            return static
        if forms.products is FastForm.WEIGHTS_ONLY or (
            options.keeps_floor and feeds_logarithm(layer)
        ):
            return [Scheme.WEIGHTS_ONLY]
        if self._is_convolutional and all(map(is_head, products)):
            is_cheap = layer.weights.size < _SHARE_OF_A_CHEAP_HEAD * self._convolving
            return [Scheme.WEIGHTS_ONLY] if is_cheap else static
        if forms.products is FastForm.STATIC:
            return static
        if not self.has_data and options.keeps_floor and takes_raw_features(layer):
            return [Scheme.WEIGHTS_ONLY]
        return [Scheme.PER_TOKEN, Scheme.WEIGHTS_ONLY]


def refuse_all_alone(left_alone: Sequence[LeftAlone]) -> NoReturn:
    why = "it has no matrix of weights"
    for reason, _ in Counter(each.reason for each in left_alone).most_common(1):
        why = f"its weights are left alone, since {reason}"
    raise Inapplicable(f"the model has nothing to quantise: {why}")


def is_head(use: WeightUse) -> bool:
    """Whether the product takes one row for each sample."""
    module = use.op.get_toplevel_object()
    assert isinstance(module, ModuleOp)
    rows = (facts(use.op.operands[0]).shape or (0, 0))[:-1]
    batches = {(facts(x).shape or ())[:1] for x in model.main_function(module).args}
    return rows in {(), (1,), *batches}


def _is_wide_over_time(layer: Layer) -> bool:
    """Whether a convolution runs along one axis, with enough filters to pay for its windows."""
    ops = (use.op for use in layer.uses)
    is_wide = min(layer.channels, 2 * layer.depth) >= _FEWEST_FILTERS_FOR_WINDOWS
    return (
        len(layer.weights.shape) == 3
        and is_wide
        and all(isinstance(op, nn.Conv) and op.group == 1 and op.explicit_pads for op in ops)
    )


def _is_plain_transposed(use: WeightUse) -> bool:
    """With groups, an axis of the weights is not that of the result's channels."""
    return isinstance(use.op, nn.ConvTranspose) and use.op.group == 1


def _multiply_adds(use: WeightUse) -> int:
    count = 0
    with suppress(UnknownRank):
        count = cost.estimate(use.op.multiply_adds() or 0)
    weights = facts(use.op.operands[1]).size
    return max(count, weights if isinstance(weights, int) else 0)
