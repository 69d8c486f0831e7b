"""Rebuilds an op in a plainer form: without a newer field or operand, or in a wider type."""

from planish.dialects import nn
from planish.dialects.dtypes import F32, I32, I64
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Binary
from planish.transforms.decompositions.base import Decomposition, size_limit
from planish.transforms.decompositions.quantization import division_type
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome, Replace
from planish.transforms.toolkit.build import cast, tensor
from planish.transforms.toolkit.folding import fold, is_foldable, known_contents, may_round
from planish.transforms.toolkit.reshape import needs_allowzero


class FoldRefusedOp(Decomposition):
    """An op on constants -> its result, even where that grows the file"""

    numerics = EXACT
    roots = (NnOp,)
    rewrites_pinned = False
    penalty = 50

    def decompose(self, op: NnOp) -> Outcome:
        if self.numerics is EXACT and (constants := known_contents(op)):
            return constants
        if not is_foldable(op) or may_round(op) != (self.numerics is ROUNDING):
            return None
        return fold(op, size_limit(op, is_needed=True))


class FoldRefusedRoundedOp(FoldRefusedOp):
    """An op on constants whose last bit depends on the runtime -> its result, however large"""

    numerics = ROUNDING


class ComputeInWideFloats(Decomposition):
    """op(x) -> cast(op(cast(x))), for 16-bit floats"""

    numerics = ROUNDING
    roots = (NnOp,)
    penalty = 4

    def decompose(self, op: NnOp) -> Outcome:
        narrow = [v for v in op.operands if tensor(v).dtype.is_float and tensor(v).dtype.bits == 16]
        if not narrow or op.regions or op.is_random or isinstance(op, nn.Cast):
            return None
        if isinstance(op, nn.QuantizeLinear) and division_type(op).bits < 32:
            return None  # a wider quotient would round to other levels
        wide = op.with_inputs(*(cast(v, F32) if v and v in narrow else v for v in op.inputs))
        pairs = zip(wide.results, op.results, strict=True)
        return [cast(new, tensor(old).dtype) for new, old in pairs]


class ComputeInWideIntegers(Decomposition):
    """op(x) -> cast(op(cast(x))), for booleans and integers of up to 16 bits"""

    numerics = EXACT
    roots = (Binary, nn.Equality, nn.Relu, nn.Clip, nn.ReduceMax, nn.ReduceMin)
    penalty = 4

    def decompose(self, op: NnOp) -> Outcome:
        dtype = tensor(op.operands[0]).dtype
        if dtype.kind not in "biu" or dtype.bits > 16 or isinstance(op, nn.Power):
            return None
        wide = op.with_inputs(
            *(cast(v, I32) if v and tensor(v).dtype is dtype else v for v in op.inputs)
        )
        if isinstance(op, nn.Reduction):  # of nothing, it gives the extreme of the wide type
            wide = nn.Clip(wide, *dtype.extremes)
        return cast(wide, tensor(op).dtype)


class DropAllowzero(Decomposition):
    """reshape with allowzero -> reshape, where no 0 in the shape could copy another size"""

    numerics = EXACT
    roots = (nn.Reshape,)

    def decompose(self, op: nn.Reshape) -> Outcome:
        if not op.allowzero:
            return None
        plain = nn.Reshape(op.x, op.shape)
        source, sizes = tensor(op.x).shape or (), tensor(op.shape).contents
        fixed = tuple(1 if size == -1 else size for size in sizes or ())
        if sizes is not None and not needs_allowzero(source, fixed):
            return plain
        if 0 in fixed:
            return Declined("its shape holds a 0")
        if sizes is None or tensor(plain).shape != tensor(op).shape:
            # A vector has no other size for a 0 to copy, so the op fails or is right.
            plain = nn.Reshape(nn.Reshape(op.x, [-1]), op.shape)
        warning = "a Reshape loses 'allowzero', so it may fail on an empty tensor"
        return Replace({op.result: plain}, warning=warning)


class ListAxes(Decomposition):
    """A reduction with noop_with_empty_axes or an empty list -> one with its axes spelled out"""

    numerics = EXACT
    roots = (nn.Reduction,)

    def decompose(self, op: nn.Reduction) -> Outcome:
        is_empty = op.axes is not None and tensor(op.axes).size == 0
        if not (op.noop_with_empty_axes or is_empty) or (axes := op.reduced_axes()) is None:
            return None
        if axes:
            return op.with_inputs(op.x, list(axes), noop_with_empty_axes=False)
        return type(op)(nn.Unsqueeze(op.x, [0]), [0], keepdims=False)


class PadEveryAxis(Decomposition):
    """pad with axes -> pad with an amount for every axis"""

    numerics = EXACT
    roots = (nn.Pad,)

    def decompose(self, op: nn.Pad) -> Outcome:
        if op.axes is None or (listed := tensor(op.axes).ints) is None:
            return None
        axes, rank = tensor(op.x).axes(listed), tensor(op.x).rank
        places = [
            axes.index(axis) + side * len(axes) if axis in axes else 2 * len(axes)
            for side in (0, 1)
            for axis in range(rank)
        ]
        amounts = nn.Gather(nn.Concat(op.pads, nn.constant([0], I64), axis=0), places)
        return op.with_inputs(op.x, amounts, op.fill)


class DropUnitDilations(Decomposition):
    """A pool with dilations of 1 -> one without"""

    numerics = EXACT
    roots = (nn.Pool,)

    def decompose(self, op: nn.Pool) -> Outcome:
        return op.with_inputs(op.x, dilations=None) if set(op.dilations or ()) == {1} else None


class BernoulliToUniform(Decomposition):
    """bernoulli(p) -> random_uniform < p"""

    numerics = EXACT
    roots = (nn.Bernoulli,)

    def decompose(self, op: nn.Bernoulli) -> Outcome:
        if op.seed is not None:
            return Declined("its seed would give other numbers")
        uniform = nn.RandomUniform(nn.ShapeOf(op.p), dtype=tensor(op.p).dtype)
        return cast(nn.Less(uniform, op.p), tensor(op).dtype)


class ResizeEveryAxis(Decomposition):
    """resize with axes -> resize with a scale or a size for every axis"""

    numerics = EXACT
    roots = (nn.Resize,)

    def decompose(self, op: nn.Resize) -> Outcome:
        if op.axes is None or op.crops or op.keep_aspect_ratio_policy != "stretch":
            return None
        axes, rank = tensor(op.x).axes(op.axes), tensor(op.x).rank
        places = [rank + axes.index(axis) if axis in axes else axis for axis in range(rank)]
        if op.sizes is not None and tensor(op.sizes).shape != (0,):
            sizes = nn.Gather(nn.Concat(nn.ShapeOf(op.x), op.sizes, axis=0), places)
            return op.with_inputs(op.x, None, None, sizes, axes=None)
        scales = nn.Gather(nn.Concat([1] * rank, op.scales, axis=0), places)
        return op.with_inputs(op.x, None, scales, axes=None)


class ResizeDownThenUp(Decomposition):
    """resize that rounds by the scale -> one that only shrinks, then one that only enlarges"""

    numerics = EXACT
    roots = (nn.Resize,)

    def decompose(self, op: nn.Resize) -> Outcome:
        if op.nearest_mode != "simple" or op.scales is None:
            return None
        smaller = op.with_inputs(op.x, None, nn.Minimum(op.scales, 1), nearest_mode="ceil")
        larger = op.with_inputs(smaller, None, nn.Maximum(op.scales, 1), nearest_mode="floor")
        # Some runtimes copy the operand wherever the shape stays, whatever the scales.
        scales, sizes = tensor(op.scales).weights, tensor(op.x).static_shape
        if scales is not None and sizes is not None and len(sizes) == scales.size:
            grown = [int(s * n) > n for s, n in zip(scales.array(), sizes, strict=True) if s > 1]
            if grown and not any(grown):
                return Declined("enlarging alone would not change the shape")
        return larger


class RecurTimeFirst(Decomposition):
    """A recurrent layer with the batch first -> one with time first, between transposes"""

    numerics = EXACT
    roots = (nn.Recurrent,)

    def decompose(self, op: nn.Recurrent) -> Outcome:
        if not op.layout:
            return None
        inputs = (
            nn.Transpose(value, perm=(1, 0, 2))
            if value and slot.name in ("x", "hidden", "memory")
            else value
            for slot, value in zip(op.slots, op.inputs, strict=True)
        )
        history, *states = op.with_inputs(*inputs, layout=False).results
        last = (nn.Transpose(state, perm=(1, 0, 2)) for state in states)
        return [nn.Transpose(history, perm=(2, 0, 1, 3)), *last]
