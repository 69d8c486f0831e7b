"""Runs an op as it is, with the batch on an axis whose positions the op keeps apart."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum

from xdsl.ir import OpResult, SSAValue

from planish.analysis.axes import Axis
from planish.dialects import nn
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import UnknownRank, is_tensor_type, type_of
from planish.transforms.surgery.batching.values import (
    Batch,
    Carried,
    PerSample,
    elements_before,
    sample_shape,
)
from planish.transforms.toolkit.build import sliced
from planish.transforms.toolkit.reshape import padded

_BROADCASTING = (
    nn.BatchedProduct,
    nn.Gemm,
    nn.Gated,
    nn.TrailingNormalization,
)
"""With the elementwise ops, those that repeat an operand of size 1 by themselves."""


class Effort(IntEnum):
    """What an operand needs, for the batch to be where the op wants it."""

    NOTHING = 0
    UNIT_RESHAPE = 1
    RESHAPE = 2
    TRANSPOSE = 3
    TILE = 4


@dataclass(frozen=True)
class _Placement:
    effort: Effort
    result: Axis
    operands: dict[int, Axis]
    """The place of the batch in each operand that gets it, by the operand's position."""


def follow(
    batch: Batch, op: NnOp, operands: Sequence[Carried | None], most: Effort
) -> list[PerSample] | None:
    """Builds the op on the batch in the way of least effort, if there is one up to `most`."""
    lead = next((result for result in op.results if result.first_use), op.result)
    if isinstance(op, nn.Opaque) and op.works_on_rows and not is_tensor_type(lead.type):
        return _map_for_each_row(batch, op, operands)
    if op.elementwise and not isinstance(op, nn.Clip):  # whose bounds are single numbers
        operands = [_padded(x, facts(lead).rank) for x in operands]
    ways = [way for way in _ways(op, lead, operands) if way.effort <= most]
    for way in sorted(ways, key=lambda way: (way.effort, way.result.is_merged)):
        with suppress(InvalidOp):
            if results := _built(batch, op, lead, operands, way):
                return results
    return None


def _padded(x: Carried | None, rank: int) -> Carried | None:
    """Gives each sample the axes of size 1 that broadcasting would."""
    if not isinstance(x, PerSample) or not (added := rank - len(x.sample)):
        return x
    sample, place = padded(x.sample, rank), x.place and x.place.at(x.place.index + added)
    return PerSample(x.batch, x.reshaped(sample, place), sample, place)


def _axes(op: NnOp, result: OpResult, index: int) -> dict[int, int] | None:
    """Returns the operands' axes that run with an axis of the result, by the operand's position."""
    with suppress(UnknownRank):
        found = op.sample_map(result, index)
        if found is None and not isinstance(op, nn.Attention):  # whose queries have positions
            found = op.axis_map(index, facts(result).rank)
        if found is not None:
            pairs = enumerate(zip(op.inputs, found, strict=False))
            return {place: axis for place, (value, axis) in pairs if value and axis is not None}
    return None


def _ways(op: NnOp, result: OpResult, operands: Sequence[Carried | None]) -> Iterator[_Placement]:
    own = {place: x for place, x in enumerate(operands) if isinstance(x, PerSample)}
    for index, size in enumerate(facts(result).dims):
        if (axes := _axes(op, result, index)) is None:
            continue
        # A layer lists its mask only where that has a batch, so `_built` asks the new op.
        unlisted = own.keys() - axes.keys()
        if op.elementwise and all(len(x.sample) == facts(result).rank for x in own.values()):
            axes |= dict.fromkeys(own, index)
        elif any(index or len(own[place].sample) < 2 for place in unlisted):
            continue
        axes = dict.fromkeys(unlisted, 0) | axes
        sizes = {place: sample_shape(operands[place])[axis] for place, axis in axes.items()}
        if any(n != size and (n != 1 or place in own) for place, n in sizes.items()):
            continue
        natural = (x.place_in(x.sample, axes[place]) for place, x in own.items())
        axis = next(filter(None, natural), Axis(index, 1, size)).at(index)
        broadcasts = op.elementwise or isinstance(op, _BROADCASTING)
        places = {
            place: axis.at(axes[place])
            for place, n in sizes.items()
            if place in own or (n == size and (n != 1 or not broadcasts))
        }
        yield _Placement(
            max(_effort(own.get(place), at) for place, at in places.items()), axis, places
        )


def _effort(x: PerSample | None, place: Axis) -> Effort:
    if x is None:
        return Effort.TILE if place.is_merged else Effort.NOTHING
    if x.place == place:
        return Effort.NOTHING
    if x.before != elements_before(x.sample, place):
        return Effort.TRANSPOSE
    return Effort.RESHAPE if place.is_merged else Effort.UNIT_RESHAPE


def _built(
    batch: Batch, op: NnOp, lead: OpResult, operands: Sequence[Carried | None], way: _Placement
) -> list[PerSample] | None:
    places = [_place_of(op, result, lead, way.result) for result in op.results]
    if any(place is None and r.first_use for r, place in zip(op.results, places, strict=True)):
        return None
    inputs = [
        batch.placed(x, way.operands[place]) if x and place in way.operands else x
        for place, x in enumerate(operands)
    ]
    samples = [facts(result).shape or () for result in op.results]
    shapes = list(map(batch.shape, samples, places))
    index = way.result.index
    if isinstance(op, nn.Opaque):
        types = [type_of(facts(r).with_shape(s)) for r, s in zip(op.results, shapes, strict=True)]
        new: NnOp = op.with_inputs(*inputs, result_types=types, unchecked=False)
    else:
        new = op.with_inputs(*_with_batch_in_sizes(batch, op, inputs, way.result))
        # An operand may still hold the size of one sample, as the end of a slice does.
        if facts(new.results[lead.index]).dims[index] != shapes[lead.index][index]:
            return None
    listed = (_axes(op, lead, index) or {}) | (_axes(new, new.results[lead.index], index) or {})
    if not way.operands.keys() <= listed.keys():
        return None
    own = (x for x in operands if isinstance(x, PerSample))
    is_rows = way.effort == Effort.NOTHING and any(x.is_rows for x in own)
    each = zip(new.results, samples, places, strict=True)
    return [PerSample(batch, value, sample, place, is_rows) for value, sample, place in each]


def _place_of(op: NnOp, result: OpResult, lead: OpResult, place: Axis) -> Axis | None:
    """Returns the axis of a result that runs with `place` in the result `lead`."""
    if result is lead:
        return place
    wanted = _axes(op, lead, place.index), facts(lead).dims[place.index]
    sizes = enumerate(facts(result).shape or ())
    return next((place.at(i) for i, size in sizes if (_axes(op, result, i), size) == wanted), None)


def _with_batch_in_sizes(
    batch: Batch, op: NnOp, inputs: Sequence[Carried | None], place: Axis
) -> list[SSAValue | None]:
    """Writes the batch into the operand that spells the result's shape, if the op has one."""
    values = [x.value if isinstance(x, PerSample) else x for x in inputs]
    axes = range(facts(op.result).rank)
    if isinstance(op, nn.Resize) and op.sizes and op.keep_aspect_ratio_policy == "stretch":
        position, listed = 3, facts(op.x).axes(op.axes or axes)
    elif isinstance(op, nn.AffineGrid):
        position, listed = 1, tuple(axes)
    else:
        return values
    if (sizes := values[position]) and facts(sizes).size != 0 and place.index in listed:
        entry = listed.index(place.index)
        own = batch.vector([place.outer * batch.size * place.inner], *filter(None, values))
        before = [sliced(sizes, 0, 0, entry)] if entry else []
        values[position] = nn.Concat(*before, own, sliced(sizes, 0, entry + 1), axis=0).result
    return values


def _map_for_each_row(
    batch: Batch, op: nn.Opaque, operands: Sequence[Carried | None]
) -> list[PerSample] | None:
    """Builds an op that makes a sequence with an item for each row, as `ZipMap` does."""
    match operands:
        case [PerSample(sample=(1, _)) as x]:
            return [PerSample(batch, op.with_inputs(x.at(Axis(0))).result, (1,), Axis(0))]
    return None
