"""Values that depend only on a token's position, such as rotary angles and learned embeddings."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.axes import Axis, operand_axes
from planish.analysis.constants import is_constant, weights
from planish.analysis.memo import Memo
from planish.analysis.positions import positions
from planish.dialects import dims, nn
from planish.dialects.dtypes import I64
from planish.dialects.errors import InvalidOp, require
from planish.dialects.evaluation import evaluate
from planish.dialects.inference import facts
from planish.dialects.op import NnOp, building_detached
from planish.dialects.tensor import all_ints
from planish.genai.step import TextStep
from planish.transforms.toolkit.build import cast


class PositionTables:
    """Shows that a value holds, for each new token, a function of its position alone."""

    def __init__(self, step: TextStep) -> None:
        self._step = step
        self._follows = Memo[tuple[SSAValue, Axis | None, bool], bool](lambda a: self._find(*a))

    def token_axis(self, value: SSAValue) -> int | None:
        shape, step = facts(value).shape or (), self._step
        axes = [axis for axis, size in enumerate(shape) if step.grows([size])]
        is_new = [shape[axis] for axis in axes] == [step.length]
        return axes[0] if is_new and self._follows((value, Axis(axes[0]), False)) else None

    def longest_text(self, values: Sequence[SSAValue], wanted: int) -> int:
        """Returns `wanted`, or less if a table of the model ends before that."""

        def fails(length: int) -> bool:
            with building_detached() as made:
                try:
                    return any(len(evaluate(self.built(x, length), {})) != length for x in values)
                except (InvalidOp, ValueError, IndexError):
                    return True
                finally:
                    for op in made:
                        op.drop_all_references()

        return bisect_left(range(1, wanted), True, key=fails) if fails(wanted) else wanted

    def built(self, value: SSAValue, length: int) -> SSAValue:
        """Builds the value for one whole text, as [length, features], from constants alone.

        The ops are the model's own. A runtime folds them, so a long table does not grow the file.
        """
        step = self._step
        rows = step.batch if isinstance(step.batch, int) else 1
        pairs = (step.batch, rows), (step.past, 0), (step.length, length)
        sizes = {symbol: size for whole, size in pairs for symbol in dims.symbols(whole)}

        def copied(x: SSAValue) -> SSAValue:
            tensor, op = facts(x), x.owner
            if is_constant(x):
                return nn.constant(weights(x))
            if tensor.contents is not None:
                numbers = all_ints(tuple(dims.substitute(n, sizes) for n in tensor.contents))
                require(numbers is not None, "a size is not known")
                return nn.constant(np.array(numbers).reshape(tensor.static_shape), tensor.dtype)
            if x in (step.mask, step.positions):
                zero, one = (nn.constant(number, I64) for number in (0, 1))
                row = one if x is step.mask else nn.Range(zero, length, one)
                return SSAValue.get(cast(nn.Broadcast(row, [rows, length]), tensor.dtype))
            require(isinstance(op, NnOp), "an input is not known")
            assert isinstance(op, NnOp)
            inputs = [operand and copies(operand) for operand in op.inputs]
            return op.with_inputs(*inputs).results[op.results.index(x)]

        copies = Memo(copied)
        shape, copy = facts(value).dims, copies(value)
        features = dims.product(shape[shape.index(step.length) + 1 :])
        require(isinstance(features, int), "the width of a table is not known")
        return nn.Gather(nn.Reshape(copy, np.array([-1, length, features])), 0).result

    def _find(self, value: SSAValue, axis: Axis | None, is_whole: bool) -> bool:
        """`axis` holds the new tokens, or if it `is_whole` the whole text. None holds no token."""
        step, op = self._step, value.owner
        if is_constant(value):
            return axis is None or is_whole
        if value in (step.mask, step.positions):
            return axis == Axis(1) and is_whole == (value is step.mask)
        if not isinstance(op, NnOp) or op.regions or op.is_random or facts(value).shape is None:
            return False
        shape = facts(value).dims
        axes: list[Axis | None] | None = [None] * len(op.inputs)
        if axis is None and (step.grows(shape) or isinstance(op, nn.ShapeOf | nn.Size)):
            return False
        if axis is not None:
            if found := positions(value, shape):
                stride = found.strides[axis.index]
                first = found.offset - (0 if is_whole else stride * step.past)
                is_plain = isinstance(first, int) and isinstance(stride, int) and not axis.is_merged
                return is_plain and sum(each != 0 for each in found.strides) == (stride != 0)
            if not is_whole and (whole := step.whole(value, axis)):
                return self._follows((*whole, True))
            if is_whole and _reads_only_earlier(op, axis):
                return self._follows((op.operands[0], axis, True))
            if (axes := operand_axes(value, axis)) is None:
                return False
        # The other operands of these only say how large the result is.
        data = op.inputs[:1] if isinstance(op, nn.Reshaping | nn.Broadcast) else op.inputs
        pairs = zip(data, axes or (), strict=False)
        return all(self._follows((x, own, is_whole)) for x, own in pairs if x)


def _reads_only_earlier(op: NnOp, axis: Axis) -> bool:
    if isinstance(op, nn.Slice):
        return list(op.ranges() or ()) == [axis.index] and op.keeps_prefix(axis.index)
    along = facts(op.axis).item if isinstance(op, nn.CumSum) and not op.reverse else None
    return along is not None and axis == Axis(along % facts(op.result).rank)
