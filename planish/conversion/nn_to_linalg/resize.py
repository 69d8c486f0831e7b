"""Lowers resampling, one axis at a time. Places are worked out in 32 bits, as runtimes do."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce

from xdsl.dialects import math
from xdsl.ir import SSAValue

from planish.conversion.nn_to_linalg import generics, sizes, values
from planish.conversion.nn_to_linalg.base import LinalgLowering, unknown_length
from planish.conversion.nn_to_linalg.layout import replaced
from planish.conversion.nn_to_linalg.physical import LinalgLayout
from planish.conversion.nn_to_linalg.scalars import INDEX, Scalar, number, wide
from planish.conversion.nn_to_linalg.sizes import index
from planish.dialects import nn
from planish.dialects.dims import Dim, Shape
from planish.dialects.dtypes import F32, F64
from planish.dialects.inference import facts

_NEAREST: dict[str, generics.Body] = {
    "round_prefer_floor": lambda place: (place - 0.5).apply(math.CeilOp),
    "round_prefer_ceil": lambda place: (place + 0.5).apply(math.FloorOp),
    "floor": lambda place: place.apply(math.FloorOp),
    "ceil": lambda place: place.apply(math.CeilOp),
}


@dataclass
class _ResizedAxis:
    number: int
    old: Dim
    new: Dim
    scale: Callable[[], Scalar]


class LowerResize(LinalgLowering):
    roots = (nn.Resize,)

    @classmethod
    def why_unsupported(cls, op: nn.Resize) -> str | None:
        if op.crops or op.antialias:
            return "it crops" if op.crops else "it uses antialiasing"
        if op.nearest_mode == "simple":
            return "its rounding depends on the scale"
        return unknown_length(op.scales, op.sizes)

    def lower(self, op: nn.Resize) -> SSAValue:
        dtype, axes = facts(op.x).dtype, _resized_axes(op)
        inner = dtype if op.mode == "nearest" else wide(dtype) if dtype.is_float else F64
        layout = LinalgLayout.of(op.x, whole=[axis.number for axis in axes])
        result = layout.store(op.x)
        for axis in (replace(axis, number=layout.place(axis.number)) for axis in axes):
            shape = replaced(sizes.shape(result), axis.number, axis.new)
            result = generics.generate(inner, shape, partial(_sample, op, result, axis))
        return layout.restore(generics.converted(result, dtype))


def _resized_axes(op: nn.Resize) -> list[_ResizedAxis]:
    """Returns the axes to resample, without those that are shown to stay as they are."""
    numbers = facts(op.x).axes(op.axes or range(facts(op.x).rank))
    old = tuple(sizes.shape(op.x)[axis] for axis in numbers)
    if op.sizes is not None and facts(op.sizes).size != 0:
        wanted = sizes.entries(op.sizes)
        if op.keep_aspect_ratio_policy == "stretch":
            parts = zip(numbers, old, wanted, strict=True)
            return [_ResizedAxis(i, a, b, partial(_ratio, a, b)) for i, a, b in parts if a != b]
        scales = dict.fromkeys(numbers, partial(_common_ratio, op, old, wanted))
        return [_scaled(op, axis, scale, half=0.5) for axis, scale in scales.items()]
    assert op.scales is not None
    given, data = op.scales, facts(op.scales).weights

    def scale(entry: int) -> Scalar:
        if data is not None:
            return number(data.array()[entry], F32)
        return values.extract(given, [index(entry)]).to(F32)

    changed = (pair for pair in enumerate(numbers) if data is None or data.array()[pair[0]] != 1)
    return [_scaled(op, axis, partial(scale, entry), half=0) for entry, axis in changed]


def _ratio(old: Dim, new: Dim) -> Scalar:
    return index(new).to(F32) / index(old).to(F32)


def _common_ratio(op: nn.Resize, old: Shape, wanted: Shape) -> Scalar:
    pick = Scalar.minimum if op.keep_aspect_ratio_policy == "not_larger" else Scalar.maximum
    return reduce(pick, map(_ratio, old, wanted))


def _scaled(op: nn.Resize, axis: int, scale: Callable[[], Scalar], half: float) -> _ResizedAxis:
    old, new = sizes.shape(op.x)[axis], facts(op.result).dims[axis]
    if not sizes.is_known(new):
        new = sizes.symbol(
            lambda: (scale() * index(old).to(F32) + half).apply(math.FloorOp).to(INDEX)
        )
    return _ResizedAxis(axis, old, new, scale)


def _place(mode: str, axis: _ResizedAxis, step: Scalar) -> Scalar:
    """Returns where a new element lies among the old."""
    old, new, scale = index(axis.old).to(F32), index(axis.new).to(F32), axis.scale()
    match mode:
        case "asymmetric":
            return step / scale
        case "align_corners":
            return step * (old - 1) / (new - 1).maximum(1)
        case "tf_half_pixel_for_nn":
            return scale.equals(1).select(step, (step + 0.5) / scale)
        case "pytorch_half_pixel":
            return new.equals(1).select(step, (step + 0.5) / scale - 0.5)
        case "half_pixel_symmetric":
            return old / 2 * (-(new / (scale * old)) + 1) + (step + 0.5) / scale - 0.5
    return (step + 0.5) / scale - 0.5


def _sample(op: nn.Resize, x: SSAValue, axis: _ResizedAxis, at: list[Scalar]) -> Scalar:
    place = _place(op.coordinate_transformation_mode, axis, at[axis.number].to(F32))
    last = axis.old - 1

    def read(tap: Scalar) -> Scalar:
        inside = tap.to(INDEX).clamp(0, index(last))
        return values.extract(x, [*at[: axis.number], inside, *at[axis.number + 1 :]])

    if op.mode == "nearest":
        return read(_NEAREST[op.nearest_mode](place))
    dtype = wide(facts(x).dtype) if facts(x).dtype.is_float else F64
    reach = 1 if op.mode == "linear" else 2
    taps = [place.apply(math.FloorOp) + offset for offset in range(1 - reach, reach + 1)]
    weights = [_weight(op, (tap.to(dtype) - place.to(dtype)).apply(math.AbsFOp)) for tap in taps]
    if op.exclude_outside:
        inside = ((tap >= 0) & (tap <= index(last).to(F32)) for tap in taps)
        weights = [counts.select(w, 0) for counts, w in zip(inside, weights, strict=True)]
    terms = (read(tap).to(dtype) * weight for tap, weight in zip(taps, weights, strict=True))
    blend = reduce(Scalar.__add__, terms) / reduce(Scalar.__add__, weights)
    return axis.scale().equals(1).select(read(at[axis.number]).to(dtype), blend)


def _weight(op: nn.Resize, distance: Scalar) -> Scalar:
    if op.mode == "linear":
        return -distance + 1
    a = op.cubic_coeff_a
    near = (distance * (a + 2) - (a + 3)) * distance * distance + 1
    return (distance <= 1).select(near, (((distance - 5) * distance + 8) * distance - 4) * a)


RULES = (LowerResize,)
