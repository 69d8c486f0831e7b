"""Finds the weights that can be quantised, and the ops that use them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from planish.analysis.masks import MASK_LEVEL
from planish.analysis.origins import source_of
from planish.dialects import names, nn
from planish.dialects.dtypes import F32, I8, I16, Array
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.dialects.weights import Weights
from planish.quantization.streaming import slabs
from planish.support.errors import PlanishError
from planish.support.option_names import option

HUGE = 1e15
"""Sums of the squares of smaller numbers stay finite."""
_NARROWEST_TABLE = 16

_QUANTIZING = (
    *(nn.LinearQuantization, nn.DynamicQuantizeLinear, nn.MatMulInteger, nn.ConvInteger),
    *(nn.QLinearMatMul, nn.QLinearConv, nn.BlockQuantized, nn.ScaledIntegerProduct),
)
_QUANTIZING_NAME = re.compile("^Q[A-Z]|[Qq]uant|Bnb4")


class LayerKind(Enum):
    PRODUCT = "product"
    """`x @ weights`, for a matrix of weights."""
    CONVOLUTION = "convolution"
    TABLE = "table"
    """An embedding table, whose rows are looked up."""
    OTHER = "other"
    """A weight of an op that has no fast integer kernel."""


@dataclass(frozen=True)
class WeightUse:
    op: NnOp
    index: int
    """The position of the weights among the op's operands."""
    kind: LayerKind
    axis: int
    """The axis of per-channel scales: it runs over the result's channels, or a table's rows."""


@dataclass(eq=False)
class Layer:
    """A tensor of weights with all its uses. It is rounded once, as a matrix [channels, depth]."""

    weights: Weights
    axis: int
    uses: list[WeightUse] = field(default_factory=list)

    @property
    def name(self) -> str:
        return names.display_name(self.uses[-1].op)

    @property
    def kinds(self) -> set[LayerKind]:
        return {use.kind for use in self.uses}

    def uses_of(self, kind: LayerKind) -> list[WeightUse]:
        return [use for use in self.uses if use.kind is kind]

    @property
    def channels(self) -> int:
        return self.weights.shape[self.axis]

    @property
    def depth(self) -> int:
        return self.weights.size // self.channels

    def rows(self) -> Iterator[Array]:
        """Yields the matrix, some channels at a time."""
        return (slab.reshape(len(slab), -1) for slab in slabs(self.weights, self.axis))

    @property
    def inputs(self) -> tuple[SSAValue, ...]:
        """The activations that the layer's products and convolutions take."""
        uses = self.uses_of(LayerKind.PRODUCT) + self.uses_of(LayerKind.CONVOLUTION)
        return tuple(dict.fromkeys(use.op.operands[0] for use in uses))

    @cached_property
    def column_squares(self) -> Array:
        return np.asarray(sum(np.einsum("cd,cd->d", rows, rows) for rows in self.rows()))

    @cached_property
    def largest(self) -> float:
        """The largest magnitude. NaN if there is a NaN."""
        return float(np.max([(slab.max(), -slab.min()) for slab in slabs(self.weights)]))


@dataclass(frozen=True)
class LeftAlone:
    op: Operation
    weights: Weights
    reason: str


def find_layers(
    module: ModuleOp, is_excluded: Callable[[Operation], bool]
) -> tuple[list[Layer], list[LeftAlone]]:
    readers = defaultdict[Weights, list[tuple[Operation, int, bool]]](list)
    for op in walk(module):
        for index, value in enumerate(op.inputs if isinstance(op, NnOp) else op.operands):
            if value is not None and not _is_transposed_constant(op):
                is_transposed = _is_transposed_constant(value.owner)
                source = value.owner.operands[0] if is_transposed else value  # type: ignore[union-attr]
                if (weights := facts(source).weights) and weights.dtype.is_float and weights.size:
                    readers[weights].append((op, index, is_transposed))
    layers, left = list[Layer](), list[LeftAlone]()
    for weights, found in readers.items():
        by_axis, others = dict[int, Layer](), list[Operation]()
        for op, index, is_transposed in found:
            if use := _use(op, index):
                axis = 1 - use.axis if is_transposed else use.axis
                by_axis.setdefault(axis, Layer(weights, axis)).uses.append(use)
            elif not isinstance(op, nn.ShapeOf | nn.Size):
                others.append(op)
        for layer in by_axis.values():
            if reason := _why_left_alone(layer, others, is_excluded):
                left += (LeftAlone(use.op, weights, reason) for use in layer.uses)
            else:
                layers.append(layer)
        is_matrix = sum(size > 1 for size in weights.shape) > 1 and not weights.is_small
        if is_matrix and others and not by_axis:
            left.append(LeftAlone(others[0], weights, "it is no product, convolution or lookup"))
    return layers, left


def _is_transposed_constant(op: object) -> bool:
    if not isinstance(op, nn.Transpose) or facts(op.x).weights is None:
        return False
    return facts(op.x).rank == 2 and op.perm in (None, (1, 0))


def _use(op: Operation, index: int) -> WeightUse | None:
    if not isinstance(op, NnOp) or (value := op.inputs[index]) is None:
        return None
    if (rank := facts(value).rank) < 2:
        return None
    match op, index:
        case nn.MatMul(), 1 if rank == 2:
            return WeightUse(op, index, LayerKind.PRODUCT, 1)
        case nn.Gemm(), 1:
            kind = LayerKind.OTHER if op.trans_a else LayerKind.PRODUCT
            return WeightUse(op, index, kind, 1 - op.trans_b)
        case nn.Conv(), 1:
            return WeightUse(op, index, LayerKind.CONVOLUTION, 0)
        case nn.Gather() | nn.Slice(), 0 if _looks_up_rows(op, value):
            return WeightUse(op, index, LayerKind.TABLE, 0)
        case nn.Gemm(), 0:
            return WeightUse(op, index, LayerKind.OTHER, int(op.trans_a))
        case nn.MatMul(), _:
            return WeightUse(op, index, LayerKind.OTHER, rank - 2 + index)
        case (nn.ConvTranspose(), 1) | (nn.Recurrent(), 1 | 2):
            return WeightUse(op, index, LayerKind.OTHER, 1)
        case nn.Einsum(), _:
            return WeightUse(op, index, LayerKind.OTHER, rank - 1)
    return None


def _looks_up_rows(op: NnOp, table: SSAValue) -> bool:
    shape = facts(table).static_shape or ()
    if len(shape) != 2 or shape[1] < _NARROWEST_TABLE:
        return False
    if isinstance(op, nn.Slice):
        return list(op.ranges() or ()) == [0]
    return isinstance(op, nn.Gather) and op.axis in (0, -2)


def _why_left_alone(
    layer: Layer, others: list[Operation], is_excluded: Callable[[Operation], bool]
) -> str | None:
    if any(is_excluded(use.op) for use in layer.uses):
        return f"{option('exclude')} names it"
    if any(use.op.is_pinned for use in layer.uses):
        return "it is marked stop_value_propagation"
    if layer.weights.dtype is not F32:
        return f"its weights are {layer.weights.dtype.name}, not float32"
    if others:
        return f"{names.describe(others[0])} needs the same weights as floats"
    if not np.isfinite(layer.largest):
        return "its weights hold NaN or infinity"
    if LayerKind.TABLE in layer.kinds and layer.largest >= MASK_LEVEL:  # no level for the rest
        return "its table holds huge numbers, as a mask does"
    if layer.largest >= HUGE:
        return "its weights hold huge numbers"
    return None


def refuse_quantized(module: ModuleOp) -> None:
    """Refuses a quantised model: a second rounding would add to the first."""
    if op := quantized_layer(module):
        cause = f"the model is already quantised, as {names.describe(op)} shows"
        raise PlanishError(f"{cause}; start from its float version", names.place(op))


def quantized_layer(module: ModuleOp) -> Operation | None:
    """Finds an op that reads quantised weights."""
    for op in walk(module):
        is_quantizing = isinstance(op, _QUANTIZING)
        if is_quantizing or (isinstance(op, nn.Opaque) and _QUANTIZING_NAME.search(op.op_type)):
            constants = (facts(_before_layout(value)).weights for value in op.operands)
            if any(weights and _is_layers(weights) for weights in constants):
                return op
        elif isinstance(op, nn.Multiply) and any(map(_is_widened, op.operands)):
            return op
    return None


def _is_widened(value: SSAValue) -> bool:
    """Whether it is rounded weights as floats, which is how weights alone are stored."""
    if not isinstance(cast := value.owner, nn.Cast) or not facts(value).dtype.is_float:
        return False
    weights = facts(source_of(cast.x, through=nn.Gather)).weights
    is_matrix = weights is not None and len(weights.shape) > 1 and not weights.is_small
    return is_matrix and facts(cast.x).dtype in (I8, I16)


def _is_layers(weights: Weights) -> bool:
    """Unlike scales and zero points, they are a matrix, or one that is packed into bytes."""
    return len(weights.shape) > 1 or (weights.dtype.bits == 8 and not weights.is_small)


def _before_layout(value: SSAValue) -> SSAValue:
    return source_of(value, through=nn.Transpose | nn.Cast | nn.Identity)
