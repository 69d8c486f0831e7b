"""Extends `operand_axes` to the layers that treat each sample of a batch alone."""

from xdsl.ir import OpResult

from planish.analysis.axes import Axis, operand_axes
from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp

_BATCH_FIRST = (
    nn.Convolution,
    nn.Pool,
    nn.GlobalPool,
    nn.InstanceNormalization,
    nn.GroupNormalization,
    nn.LRN,
    nn.Blocks,
    nn.GridSample,
    nn.AffineGrid,
    nn.STFT,
    nn.Multinomial,
    nn.Attention,
    nn.PaddedAttention,
    nn.GroupQueryAttention,
    nn.MicrosoftRotaryEmbedding,
    nn.EmbedLayerNormalization,
)
_FOR_EACH_SAMPLE = {
    *("x", "residual", "grid", "theta", "signal", "logits", "tokens", "segments"),
    *("query", "key", "value", "past", "past_key", "past_value", "key_lengths", "last_positions"),
}
"""The operands of those layers that must have the batch."""
_MAY_BE_SHARED = {"mask", "attention_bias", "positions"}
"""And those that may have a batch of 1 instead."""

_ON_ROWS_OF_FIRST = (nn.MatMulInteger, nn.QLinearMatMul, nn.MatMulIntegerToFloat)
_PASSED_THROUGH_ON_ROWS = ("Det", "TfIdfVectorizer")
_ML_DOMAIN = "ai.onnx.ml"

_Indices = list[int | None]


def source_axes(result: OpResult, index: int) -> _Indices | None:
    """For each of the op's `inputs`: the axis with the positions of this one of `result`, if any.

    None in place of the list where the op mixes positions, or is not known to keep them apart.
    """
    op = result.op
    assert isinstance(op, NnOp)
    if (found := _of_layer(op, result, index)) is not None:
        return [*found, *[None] * (len(op.inputs) - len(found))]
    axes = operand_axes(result, Axis(index))
    return None if axes is None else [axis.index if axis else None for axis in axes]


def _of_layer(op: NnOp, result: OpResult, index: int) -> _Indices | None:
    shape = facts(result).dims
    first = facts(op.operands[0]).shape if op.operands else None
    is_kept = first is not None and index < len(first) and first[index] == shape[index]
    match op:
        case nn.MaxPool() if result.index == 1:
            return None  # its indices count through the whole batch
        case _ if isinstance(op, _BATCH_FIRST) and index == 0:
            return [0 if _has_batch(op, place) else None for place in range(len(op.inputs))]
        case nn.Recurrent():
            return _of_recurrent(op, index, len(shape))
        case nn.ReverseSequence() if index == op.batch_axis:
            return [index, 0]
        case nn.GatherND() if index < op.batch_dims:
            return [index, index]
        case nn.FusedGemm() if index == 0:
            return [int(op.trans_a)]
        case _ if is_kept and _keeps_positions(op, index, len(shape)):
            return [index]
    return None


def _keeps_positions(op: NnOp, index: int, rank: int) -> bool:
    """For an axis of the first operand that has the same size in the result."""
    match op:
        case nn.Resize():
            return not op.crops
        case nn.Dropout() | nn.Bernoulli():
            return True
        case nn.Slice():
            start, _, step = (op.ranges() or {}).get(index, (None, None, None))
            return (start, step) == (0, 1)
        case nn.DFT():
            return index == 0
        case nn.MeanVarianceNormalization():
            return index not in facts(op.x).axes(op.axes)
        case nn.Opaque():
            has_rows = facts(op.operands[0]).rank > 1 or op.op_type == "LabelEncoder"
            return index == 0 and has_rows and works_on_rows(op)
    return isinstance(op, _ON_ROWS_OF_FIRST) and index < rank - 1


def works_on_rows(op: nn.Opaque) -> bool:
    """Whether it is a standard op that treats each row of its first operand alone."""
    return op.domain == _ML_DOMAIN or (not op.domain and op.op_type in _PASSED_THROUGH_ON_ROWS)


def _has_batch(op: NnOp, place: int) -> bool:
    if (value := op.inputs[place]) is None or not (shape := facts(value).shape):
        return False
    name = op.slot(place).name
    if isinstance(op, nn.Attention) and name == "mask" and len(shape) < 4:
        return False
    if isinstance(op, nn.VendorOp) and name == "mask":
        return True
    return name in _FOR_EACH_SAMPLE or (name in _MAY_BE_SHARED and shape[0] != 1)


def _of_recurrent(op: nn.Recurrent, index: int, rank: int) -> _Indices | None:
    if index != (0 if op.layout else rank - 2):
        return None
    batch = 0 if op.layout else 1
    by_slot = {"x": batch, "lengths": 0, "hidden": batch, "memory": batch}
    return [by_slot.get(op.slot(i).name) if value else None for i, value in enumerate(op.inputs)]
