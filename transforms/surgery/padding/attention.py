"""Runs an attention on each text by itself, in a loop over the packed tokens."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Attribute, Block, Region, SSAValue

from planish.analysis.axes import Axis
from planish.analysis.diagonals import EARLIER, LATER, SAME
from planish.dialects import dims, inference, nn
from planish.dialects.attributes import SequenceType
from planish.dialects.dims import Shape
from planish.dialects.dtypes import BOOL, I64, DType
from planish.dialects.inference import facts
from planish.dialects.interfaces import ONE, ZERO
from planish.dialects.op import NnOp, building_detached
from planish.dialects.tensor import Tensor, type_of
from planish.transforms.rewrite.target import Target
from planish.transforms.surgery.padding.masking import PaddingVisibility, TextMatrix
from planish.transforms.surgery.padding.packing import Packing
from planish.transforms.toolkit.build import Value
from planish.transforms.toolkit.loops import either
from planish.transforms.toolkit.reshape import padded, reshaped

_SEQUENCES_SINCE = 11
LOOP_OPSET = 13
"""From this opset on, a loop may carry a sequence."""


def has_loops(target: Target) -> bool:
    """Whether the target takes a loop that gathers tensors of different sizes."""
    if not target.kind.writes_onnx or (target.opset or LOOP_OPSET) < LOOP_OPSET:
        return False
    if target.checking_engine:
        from planish.execution.runtime import runtime_named  # the default target needs no runtime

        if not runtime_named(target.checking_engine).is_reference:
            return False  # such runtimes have sequences only as far as they can fold them
    with building_detached() as made:
        part = nn.constant(np.zeros((1, 1), np.float32))
        _joined(
            nn.constant(1, I64), _without_tokens(facts(part), 1), 1, facts(part), lambda _: part
        )
    ops = (inner for op in made for inner in (op, *inference.walk(op)) if isinstance(inner, NnOp))
    return not any(target.check(op) for op in ops if not isinstance(op, nn.Constant))


class PerText:
    """Builds attention on packed queries, keys and values."""

    def __init__(self, packing: Packing, visibility: PaddingVisibility) -> None:
        self._packing, self._visibility = packing, visibility
        self._starts: dict[tuple[Shape, DType], SSAValue] = {}

    def attention(self, op: nn.Attention, inputs: Sequence[SSAValue | None]) -> SSAValue:
        """`inputs` end with the padded mask, which is left out where it only hides padding."""
        packing, (*operands, mask) = self._packing, inputs
        is_causal = self._causality_without_mask(op)
        usual = (mask, op.is_causal) if is_causal is None else (None, is_causal)
        one, each = self._builders(op, operands, *usual)
        is_guarded = is_causal is not None and packing.attends_to_padding
        if is_guarded:
            masked = self._builders(op, operands, mask, op.is_causal)[1]
            each = partial(_either, packing.keeps_padding, masked, each)
        if isinstance(facts(op.query).dims[0], int):
            return each()
        # The loop, or a second If, would add several percent to the time of one short text.
        return _either(packing.is_one_real_text if is_guarded else packing.is_one_text, one, each)

    def _causality_without_mask(self, op: nn.Attention) -> bool | None:
        """The `is_causal` that does among real tokens what the mask does, if one does."""
        assert op.mask is not None
        seen, shape = self._visibility, facts(op.mask).dims
        rows = Axis(len(shape) - 2) if padded(shape, 2)[-2] != 1 else None
        batch = None if facts(op.query).dims[0] == 1 else Axis(0)
        matrix = TextMatrix(op.mask, rows, Axis(len(shape) - 1), batch=batch)
        neutral = ONE if facts(op.mask).dtype is BOOL else ZERO
        if seen.at_real_keys(matrix, EARLIER, SAME) != neutral:
            return None
        if seen.at_real_keys(matrix, LATER) == neutral:
            return op.is_causal
        return True if seen.hides_later_keys(matrix) else None

    def _builders(
        self, op: nn.Attention, operands: list[Any], mask: SSAValue | None, is_causal: bool
    ) -> tuple[Callable[[], SSAValue], Callable[[], SSAValue]]:
        """Returns how to attend in one text, and in any number.

        What later layers may share is built at once, since the rest may stand in a branch.
        """
        packing, axis = self._packing, facts(op.query).rank - 2
        mask = mask and reshaped(mask, padded(facts(mask).dims, 4))
        places = mask and packing.kept_places

        def of_one_text() -> SSAValue:
            own = mask and _between(mask, places)
            return op.with_inputs(*operands, own, is_causal=is_causal).result

        if facts(op.query).dims[0] == 1:
            return of_one_text, of_one_text
        spans, texts = packing.spans, packing.texts

        def attend(text: SSAValue) -> Value:
            start, end = (nn.Gather(each, text) for each in spans)
            count = dims.unknown()

            def part(x: Value | None, axis: int) -> SSAValue:
                cut = nn.Slice(x, start, end, [axis]).result
                inference.set_facts(cut, facts(cut).with_dim(axis, count))
                return cut

            own = mask and _between(
                nn.Gather(mask, nn.Unsqueeze(text, [0])).result, part(places, 0)
            )
            return op.with_inputs(*(part(x, axis) for x in operands), own, is_causal=is_causal)

        result = facts(op.result).with_dim(0, 1).with_dim(axis, packing.count)
        if (key := (result.dims, result.dtype)) not in self._starts:
            self._starts[key] = _without_tokens(result, axis)
        return of_one_text, partial(_joined, texts, self._starts[key], axis, result, attend)


def _either(test: Value, then: Callable[[], Value], otherwise: Callable[[], Value]) -> SSAValue:
    return either(test, lambda: [then()], lambda: [otherwise()]).result


def _between(mask: SSAValue, places: Value | None) -> SSAValue:
    """Returns the mask of one text for the queries and the keys at `places`."""
    for axis in (2, 3):
        if facts(mask).dims[axis] != 1:
            mask = nn.Gather(mask, places, axis=axis).result
    return mask


def _without_tokens(result: Tensor, axis: int) -> SSAValue:
    """Starts a sequence with an empty tensor, so that it has a shape even for an empty batch."""
    nothing = np.zeros(result.with_dim(axis, 0).static_shape or (), result.dtype.numpy)
    sequence = SequenceType(type_of(result.with_dim(axis, dims.unknown())))
    return _sequence_op("SequenceConstruct", sequence, nn.constant(nothing))


def _joined(
    trips: Value, start: SSAValue, axis: int, result: Tensor, part: Callable[[SSAValue], Value]
) -> SSAValue:
    """Joins, along `axis`, the sequence `start` and what `part` builds for each trip of a loop."""
    sequence = start.type
    scalars = (type_of(Tensor(dtype, ())) for dtype in (I64, BOOL))
    block = Block(arg_types=[*scalars, sequence])
    trip, going, so_far = block.args
    with building_detached() as made:
        nn.Yield(nn.Identity(going), _sequence_op("SequenceInsert", sequence, so_far, part(trip)))
    block.add_ops(made)
    parts = nn.Loop(trips, nn.constant(True, BOOL), start, regions=[Region(block)], results=1)
    return _sequence_op("ConcatFromSequence", type_of(result), parts, axis=IntegerAttr(axis, 64))


def _sequence_op(kind: str, type: Attribute, *inputs: Value, **attrs: Attribute) -> SSAValue:
    fields = {"op_type": kind, "version": _SEQUENCES_SINCE, "attrs": attrs}
    return nn.Opaque(*inputs, result_types=[type], **fields).result
