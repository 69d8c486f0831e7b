"""Follows each overwritten axis from the inputs to the outputs.

Ops may work along it, as a convolution does along a height, unless they hold its old size.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from xdsl.ir import Operation, OpResult, SSAValue

from planish.analysis.axes import Axis, sample_axes
from planish.dialects import dims, nn
from planish.dialects.dims import Dim, Expr, Shape
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.dialects.tensor import UnknownRank, is_tensor_type
from planish.transforms.surgery.overwriting.baked import BakedSizes
from planish.transforms.surgery.overwriting.sizes import Overwrite, Overwrites

_NOT_FOLLOWED = "has a result through which that size cannot be followed"


@dataclass(frozen=True)
class Track:
    """An axis of a value that runs over an overwritten size."""

    axis: Axis
    source: Overwrite

    def at(self, index: int) -> "Track":
        return replace(self, axis=replace(self.axis, index=index))


class Flow:
    """Follows the overwritten axes of a graph that was inferred with a stand-in for each."""

    def __init__(self, sizes: Overwrites) -> None:
        self._sizes = sizes
        self._tracks = defaultdict[SSAValue, list[Track]](list)
        self._varying: set[SSAValue] = set()
        self._baked = BakedSizes(sizes, self._varying)

    def show(self, inputs: Sequence[SSAValue], ops: Iterable[Operation]) -> None:
        """Raises at the first op that is not shown to take the new sizes."""
        self._varying.update(inputs)
        for value in inputs:
            self._add_new_axes(value, self._sizes.by_symbol.values())
        self._through(ops)

    def _through(self, ops: Iterable[Operation]) -> None:
        for op in ops:
            if isinstance(op, nn.If):
                self._through_branches(op)
            elif isinstance(op, nn.Repeating):
                self._through_loop(op)
            elif isinstance(op, NnOp) and not isinstance(op, nn.Constant | nn.Yield):
                self._note_contents(op)
                self._require_demands(op)
                self._follow(op)

    def _note_contents(self, op: Operation) -> None:
        """Records which results vary between runs."""
        operands = [value for user in (op, *walk(op)) for value in user.operands]
        for result in op.results:
            contents = facts(result).contents
            is_fixed = contents is not None and all(isinstance(n, int) for n in contents)
            if not is_fixed and not self._varying.isdisjoint(operands):
                self._varying.add(result)

    def _require_demands(self, op: NnOp) -> None:
        if op.regions:
            return
        with dims.demands() as demands:
            op.infer_results()
            if isinstance(op, nn.Reshape):
                old, new = facts(op.x), facts(op.result)
                if old.shape is not None and new.shape is not None:
                    dims.demand(old.size, new.size)
        for a, b, _ in filter(self._sizes.breaks, demands):
            fixed = next((size for size in (a, b) if isinstance(size, int)), None)
            need = "to match another" if fixed is None else f"to be {fixed}"
            raise self._sizes.of(a, b)[0].refusal(op, f"needs a size that follows from it {need}")

    def _operand_tracks(self, op: Operation) -> list[tuple[SSAValue, Track]]:
        operands = dict.fromkeys(value for user in (op, *walk(op)) for value in user.operands)
        return [(value, track) for value in operands for track in self._tracks[value]]

    def _follow(self, op: NnOp) -> None:
        if isinstance(op, nn.ShapeOf | nn.Size):
            return
        given = self._operand_tracks(op)
        for result in (result for result in op.results if result.first_use):
            sources = [track.source for _, track in given]
            try:
                if isinstance(op, nn.Reshaping):
                    self._follow_reshape(op)
                elif given:
                    self._follow_result(op, result)
            except UnknownRank:
                raise sources[0].refusal(op, _NOT_FOLLOWED) from None
            self._add_new_axes(result, sources)

    def _follow_result(self, op: NnOp, result: OpResult) -> None:
        kept: set[tuple[int, int]] = set()
        given = self._operand_tracks(op)
        for index in range(facts(result).rank if is_tensor_type(result.type) else 0):
            own = [(i, a) for i, a in enumerate(sample_axes(result, index) or ()) if a is not None]
            self._inherit(op, result, index, own)
            kept.update(own)
        for value, track in given:
            places = [i for i, operand in enumerate(op.inputs) if operand is value]
            if places and all((place, track.axis.index) in kept for place in places):
                continue
            if cause := self._baked.cause(op, value, track.axis.index):
                raise track.source.refusal(op, cause)

    def _inherit(self, op: NnOp, result: OpResult, index: int, axes: list[tuple[int, int]]) -> None:
        """Passes tracks to a result's axis, from the operands' places and axes in `axes`."""
        operands = [(value, axis) for place, axis in axes if (value := op.inputs[place])]
        tracks = (t for v, axis in operands for t in self._tracks[v] if t.axis.index == axis)
        for track in dict.fromkeys(track.at(index) for track in tracks):
            for value, axis in [*operands, (result, index)]:
                if isinstance(size := facts(value).dims[axis], int):
                    raise track.source.refusal(op, f"has the fixed size {size} there")
            self._tracks[result].append(track)

    def _follow_reshape(self, op: nn.Reshaping) -> None:
        for track in self._tracks[op.x]:
            old, new = facts(op.x).dims, facts(op.result).dims
            axis = _after_reshape(old, new, track.axis)
            target = facts(op.shape).entries() if isinstance(op, nn.Reshape) else ()
            if axis is None and not self._is_computed(target, old, new):
                raise track.source.refusal(op, "has a shape that was chosen for the old size")
            if axis is not None:
                self._tracks[op.result].append(Track(axis, track.source))

    def _is_computed(self, target: Shape, old: Shape, new: Shape) -> bool:
        """Whether the model works a Reshape's target out from the sizes, and any -1 divides."""
        if not any(self._sizes.of(size) or dims.is_anonymous(size) for size in target):
            return False
        pairs = zip(target, new, strict=True)
        others = dims.product(entry or size for entry, size in pairs if entry != -1)
        return -1 not in target or dims.exact_quotient(dims.product(old), others) is not None

    def _add_new_axes(self, value: SSAValue, sources: Iterable[Overwrite]) -> None:
        """Starts a track on each axis that follows from an overwritten size, and has none yet."""
        tracks = self._tracks[value]
        along = next(iter(sources), None)
        for index, size in enumerate(facts(value).shape or ()):
            own = [track.source for track in tracks if track.axis.index == index]
            for source in self._sizes.of(size) if self._sizes.changes(size) else ():
                if source not in own:
                    tracks.append(Track(Axis(index), source))
            if along and not own and _is_new_unknown(value, size):
                tracks.append(Track(Axis(index), along))

    def _through_branches(self, op: nn.If) -> None:
        if tracks := self._tracks[op.condition]:
            raise tracks[0].source.refusal(op, "needs a single condition")
        for region in op.regions:
            self._through(region.block.ops)
        self._note_contents(op)
        ends = (nn.terminator(region).values for region in op.regions)
        for result, *values in zip(op.results, *ends, strict=True):
            self._merge(op, result, values)

    def _through_loop(self, op: nn.Repeating) -> None:
        if isinstance(op, nn.Loop):
            for value in filter(None, (op.trip_count, op.condition)):
                if tracks := self._tracks[value]:
                    raise tracks[0].source.refusal(op, "needs a single count and condition")
            initial, arguments, yielded = op.initial, op.arguments[2:], op.yielded[1:]
            stacking = [0] * (len(yielded) - len(initial))
            controls = [op.trip_count, op.condition]
        else:
            assert isinstance(op, nn.Scan)
            count, arguments, yielded = op.carried_count, op.arguments, op.yielded
            initial, controls = op.values[:count], list(op.values[count:])
            stacking = [a for a, _ in nn.with_settings(op.scan_output_axes, yielded[count:])]
            scanned = nn.with_settings(op.scan_input_axes, op.values[count:])
            for (axis, value), argument in zip(scanned, arguments[count:], strict=True):
                self._scan(op, value, axis, argument)
        if not self._varying.isdisjoint(controls):
            self._varying.update(op.arguments)
        for value, argument in zip(initial, arguments, strict=False):
            self._merge(op, argument, [value])
            if value in self._varying:
                self._varying.add(argument)
        self._through(op.regions[0].block.ops)
        self._note_contents(op)
        for result, first, last in zip(op.results, initial, yielded, strict=False):
            self._merge(op, result, [first, last])
        stacked = op.results[len(initial) :], yielded[len(initial) :], stacking
        for result, value, axis in zip(*stacked, strict=True):
            for track in self._tracks[value]:
                index = track.axis.index
                self._tracks[result].append(track.at(index + (index >= facts(result).axis(axis))))
            self._add_new_axes(result, ())

    def _scan(self, op: nn.Scan, value: SSAValue, axis: int, argument: SSAValue) -> None:
        for track in self._tracks[value]:
            index, scanned = track.axis.index, facts(value).axis(axis)
            if index != scanned:
                self._tracks[argument].append(track.at(index - (index > scanned)))

    def _merge(self, op: NnOp, result: SSAValue, values: Sequence[SSAValue]) -> None:
        """Gives `result` the tracks of the `values` it may be."""
        tracks = list(dict.fromkeys(track for value in values for track in self._tracks[value]))
        if tracks and facts(result).shape is None:
            raise tracks[0].source.refusal(op, _NOT_FOLLOWED)
        self._tracks[result] = tracks


def _is_new_unknown(value: SSAValue, size: Dim) -> bool:
    """Whether the op that gives `value` has a size for which inference found no formula."""
    if not dims.is_anonymous(size) or not isinstance(value.owner, Operation):
        return False
    sizes = (n for operand in value.owner.operands for n in facts(operand).shape or ())
    return not dims.symbols(size) <= set[Expr]().union(*map(dims.symbols, sizes))


def _after_reshape(old: Shape, new: Shape, axis: Axis) -> Axis | None:
    """The axis of the new shape that holds these positions whole, if one does."""
    before = dims.product((*old[: axis.index], axis.outer))
    after = dims.product((axis.inner, *old[axis.index + 1 :]))
    length = dims.exact_quotient(old[axis.index], axis.outer * axis.inner)
    for index, size in enumerate(new):
        outer = dims.exact_quotient(before, dims.product(new[:index]))
        if not outer or isinstance(size, int):
            continue
        # Either side is enough, since a reshape keeps the count of elements.
        inner = length and dims.exact_quotient(size, outer * length)
        if inner := inner or dims.exact_quotient(after, dims.product(new[index + 1 :])):
            return Axis(index, outer, inner)
    return None
