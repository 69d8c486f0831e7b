"""Transposes, broadcasts and axes of size 1, as views of an earlier tensor.

StableHLO spells out every broadcast, and its convolutions take any layout. Each view is also built
from nn ops, for a user that needs it as it is. An elementwise op works on the earlier tensor, so
broadcasts become implicit, and the layout of one convolution reaches the next. nn's layout rules
cannot do that afterwards: they move a transpose only where it cancels within a small group of ops.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from xdsl.ir import SSAValue

from planish.analysis.axes import reshape_groups
from planish.analysis.constants import is_constant
from planish.conversion.stablehlo_to_nn.sizes import entry, in_shape
from planish.dialects import dims, nn
from planish.dialects.dims import Dim, Shape
from planish.dialects.dtypes import I64
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.xdsl_internals import Attachment
from planish.transforms.toolkit.build import Value
from planish.transforms.toolkit.folding import evaluated
from planish.transforms.toolkit.reshape import without_units


class BroadcastAxis(NamedTuple):
    """An axis along which nothing varies. A size that is no number is an element of `sizes`."""

    size: Dim = 1
    sizes: SSAValue | None = None
    place: int = 0

    def as_vector(self) -> Value:
        if isinstance(self.size, int):
            return nn.constant([self.size], I64)
        assert self.sizes is not None
        return entry(self.sizes, self.place)


@dataclass(frozen=True)
class View:
    base: SSAValue
    axes: tuple[int | BroadcastAxis, ...]
    """Each axis of the view is one of `base`, or a broadcast. The others of `base` have size 1."""
    is_from_window: bool = False
    """Whether `base` lies as a convolution or a pool left it, and the next will want it."""

    @property
    def shape(self) -> Shape:
        own = facts(self.base).dims
        return tuple(own[axis] if isinstance(axis, int) else axis.size for axis in self.axes)

    @property
    def varying(self) -> list[int]:
        """The view's axes along which the elements differ, in the order in which they lie."""
        own = facts(self.base).dims
        found = {a: i for i, a in enumerate(self.axes) if isinstance(a, int) and own[a] != 1}
        return [found[axis] for axis in sorted(found)]

    @property
    def is_in_order(self) -> bool:
        return self.varying == sorted(self.varying)

    @property
    def order(self) -> list[int]:
        """The permutation that gives the view's axes as they lie."""
        real = {axis: i for i, axis in enumerate(self.axes) if isinstance(axis, int)}
        lying = (real[axis] for axis in sorted(real))
        return [next(lying) if isinstance(a, int) else i for i, a in enumerate(self.axes)]


_VIEW = Attachment[View]("stablehlo_view")


def view_of(x: Value) -> View:
    x = SSAValue.get(x)
    return _VIEW.get(x) or View(x, tuple(range(facts(x).rank)))


def built(view: View) -> SSAValue:
    x = _lined_up(view, range(len(view.axes)))
    grown = [a if isinstance(a, BroadcastAxis) else BroadcastAxis() for a in view.axes]
    if any(repeat.size != 1 for repeat in grown):
        if all(isinstance(repeat.size, int) for repeat in grown):
            sizes: Value | list[int] = [n if isinstance(n, int) else 1 for n in view.shape]
        else:
            sizes = nn.Concat(*(repeat.as_vector() for repeat in grown), axis=0)
        x = nn.Broadcast(x, sizes, mode="bidirectional").result
    if x is not view.base:
        _VIEW.set(x, view)
    return x


def _lined_up(view: View, frame: Iterable[int | None], *, may_be_short: bool = False) -> SSAValue:
    """Builds the base with an axis for each one in `frame`, of size 1 where nothing varies."""
    x, own = view.base, facts(view.base).dims
    axes = [None if i is None or isinstance(a := view.axes[i], BroadcastAxis) else a for i in frame]
    shape = [1 if axis is None else own[axis] for axis in axes]
    moved = [axis for axis in axes if axis is not None and own[axis] != 1]
    if moved != sorted(moved):
        units = [axis for axis in range(len(own)) if axis not in moved]
        if len(axes) == len(own):
            spare = (axis for axis in range(len(own)) if axis not in axes)
            x = nn.Transpose(x, perm=[next(spare) if a is None else a for a in axes]).result
        else:
            x = nn.Transpose(x, perm=units + moved).result
    if may_be_short and len(own) <= len(shape):
        first = next((i for i, size in enumerate(shape) if size != 1), len(shape))
        shape = shape[min(first, len(shape) - (0 if is_fixed(x) else len(own))) :]
    return in_shape(x, shape)


def transposed(x: Value, order: Iterable[int]) -> SSAValue:
    view, order = view_of(x), list(order)
    if sorted(order) != list(range(len(view.axes))):
        raise ValueError("no permutation")
    if order == sorted(order):
        return SSAValue.get(x)
    return built(replace(view, axes=tuple(view.axes[axis] for axis in order)))


def restored(y: Value, order: Sequence[int], *, is_from_window: bool) -> SSAValue:
    """Undoes `transposed(x, order)`."""
    axes = tuple(map(list(order).index, range(len(order))))
    return built(View(SSAValue.get(y), axes, is_from_window))


def along_axes(build: Callable[..., Value], *operands: SSAValue) -> SSAValue:
    """Builds an op that keeps the axes. `build` gets their order, and the operands as they lie."""
    views = [view_of(x) for x in operands]
    is_shared = all(view.order == views[0].order for view in views)
    lying = next((view for view in views if view.is_from_window), views[0] if is_shared else None)
    order = lying.order if lying else list(range(facts(operands[0]).rank))
    y = build(order, *(transposed(x, order) for x in operands))
    return restored(y, order, is_from_window=bool(lying and lying.is_from_window))


def elementwise(build: Callable[..., Value], *operands: SSAValue) -> SSAValue:
    """Builds an elementwise op on the bases of operands that have one shape or are scalars."""
    views = [view_of(x) for x in operands]
    if not (whole := [view for view in views if view.axes]):
        return SSAValue.get(build(*operands))
    frame, is_from_window = _frame(whole)
    given = (
        _lined_up(v, frame, may_be_short=True) if v.axes else x
        for v, x in zip(views, operands, strict=True)
    )
    y = SSAValue.get(build(*given))
    frame = frame[len(frame) - facts(y).rank :]
    axes: list[int | BroadcastAxis] = []
    for axis, each in enumerate(zip(*(view.axes for view in whole), strict=True)):
        repeats = [own for own in each if isinstance(own, BroadcastAxis)]
        is_real = len(repeats) < len(each) or repeats[0].size == 1
        if is_real and axis in frame:
            axes.append(frame.index(axis))
        else:
            axes.append(repeats[0] if repeats else BroadcastAxis())
    return built(View(y, tuple(axes), is_from_window))


def _frame(views: list[View]) -> tuple[list[int | None], bool]:
    """Chooses the axes to compute in, and returns the views' axis for each."""
    needed = {axis for view in views for axis in view.varying}
    full = [view for view in views if set(view.varying) == needed and not is_fixed(view.base)]
    leader = max(full, key=lambda view: view.is_from_window, default=None)
    if leader and (leader.is_from_window or all(view.varying == leader.varying for view in full)):
        places = {axis: i for i, axis in enumerate(leader.axes) if isinstance(axis, int)}
        return [*map(places.get, range(facts(leader.base).rank))], leader.is_from_window
    return [*range(len(views[0].axes))], False


def is_fixed(x: SSAValue, depth: int = 6) -> bool:
    """Whether it is a constant, or is about to be folded into one."""
    op = x.owner
    if is_constant(x) or not depth or not isinstance(op, NnOp):
        return is_constant(x)
    return not op.regions and all(is_fixed(operand, depth - 1) for operand in op.operands)


def number_in(x: SSAValue) -> float | None:
    """Returns the one number that all its elements are, if that is known."""
    data = evaluated(view_of(x).base)
    return data.item() if data is not None and data.size == 1 else None


def reshaped(x: SSAValue, shape: Shape, *near: Value) -> SSAValue:
    view = view_of(x)
    if (groups := _groups(view.shape, shape)) is None:
        return in_shape(x, shape, *near)
    if all(len(old) == len(new) == 1 for old, new in groups):
        axes = {new[0]: view.axes[old[0]] for old, new in groups}
        # Axes of size 1 that both shapes start with stay those of the base.
        kept = range(min(groups[0][0][0], groups[0][1][0]) if groups else 0)
        axes |= {axis: view.axes[axis] for axis in kept}
        placed = tuple(axes.get(axis, BroadcastAxis()) for axis in range(len(shape)))
        return built(replace(view, axes=placed))
    if not view.varying and all(isinstance(size, int) for size in shape):
        return built(View(view.base, tuple(map(BroadcastAxis, shape))))
    if not view.is_from_window or len(shape) < min(len(view.axes), 4):
        return in_shape(x, shape, *near)
    lying = view.order

    def place(old: list[int]) -> int:
        return min(map(lying.index, [axis for axis in old if axis in view.varying] or old[:1]))

    groups.sort(key=lambda group: place(group[0]))
    before, after = (
        [*(axis for axis, n in enumerate(sizes) if n == 1), *(a for g in groups for a in g[side])]
        for side, sizes in enumerate((view.shape, shape))
    )
    y = in_shape(transposed(x, before), [shape[axis] for axis in after], *near)
    return restored(y, after, is_from_window=True)


def _groups(old: Shape, new: Shape) -> list[tuple[list[int], list[int]]] | None:
    """Returns the `reshape_groups` without the axes of size 1, or None if the sizes may differ."""
    own, other = ([axis for axis, size in enumerate(shape) if size != 1] for shape in (old, new))
    if dims.product(old) != dims.product(new):
        return None
    runs = reshape_groups(without_units(old), without_units(new)) if own and other else []
    return [([own[i] for i in left], [other[i] for i in right]) for left, right in runs]
