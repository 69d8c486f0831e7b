"""Folds the scales, biases and padding around a layer into it."""

from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant, weights
from planish.dialects import dims, nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.patterns import constant, ints, x
from planish.dialects.tensor import all_ints
from planish.transforms.rewrite.options import CREATING
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import ROUNDING, Declined, Outcome, Rule, other_users
from planish.transforms.rules.linear.layers import as_layer
from planish.transforms.toolkit.affine import (
    AFFINE_OPS,
    LARGEST_MOVED_SHIFT,
    Affine,
    absorbs,
    as_affine,
)
from planish.transforms.toolkit.constants import derived, growth


class FoldAffineAfter(Rule):
    """A batch normalisation, scale or bias after a layer -> its weight and bias"""

    numerics = ROUNDING
    roots = AFFINE_OPS

    def match(self, op: NnOp) -> Outcome:
        layer = next(filter(None, (as_layer(value.owner) for value in op.operands)), None)
        if layer is None or (whole := as_affine(op)) is None:
            return None
        if whole.shift is not None and not layer.takes_bias:
            return None
        if shared := other_users(layer.op, op):
            return shared
        if (affine := whole.along(layer.axis)) is None:
            return Declined("the constant does not run along the channels")
        own = Affine(whole.x, None, layer.bias)
        if absorbed := absorbs(own, affine, facts(op.result).dtype):
            return absorbed
        bias = own.then(affine).shift
        factor = None if affine.scale is None else layer.spread(affine.scale)
        return layer.rebuilt(self.options, layer.op.operands[0], factor, bias, op)


class FoldAffineBefore(Rule):
    """conv(x * s + b) -> conv(x), with b only where the convolution does not pad"""

    numerics = ROUNDING
    roots = (nn.Conv,)

    def match(self, op: nn.Conv) -> Outcome:
        source = op.x.owner
        if (whole := as_affine(source)) is None or (layer := as_layer(op)) is None:
            return None
        assert isinstance(source, NnOp)
        if shared := other_users(source, op):
            return shared
        gated = whole.x.owner
        if isinstance(gated, nn.Multiply) and not any(map(is_constant, gated.operands)):
            return Declined("the scale may end an activation, which runtimes fuse as a whole")
        if facts(whole.x).shape != facts(op.x).shape or (affine := whole.along(1)) is None:
            return Declined("the constant does not run along the channels")
        filters, depth, *kernel = weights(op.weight).shape

        def spread(per_channel: Array) -> Array:
            by_group = per_channel.reshape(op.group, depth, *[1] * len(kernel))
            return by_group.repeat(filters // op.group, 0)

        bias = layer.bias
        if affine.shift is not None:
            if op.explicit_pads is None or any(op.explicit_pads):
                return Declined("the padding is not shifted with the rest")
            products = array(op.weight).astype(np.float64) * spread(affine.shift)
            if np.abs(affine.shift).max(initial=0) > LARGEST_MOVED_SHIFT:
                return Declined("a large shift would absorb the input that it leaves")
            moved = Affine(whole.x, None, products.reshape(filters, -1).sum(1))
            own = Affine(whole.x, None, bias)
            if absorbed := absorbs(moved, own, facts(op.result).dtype):
                return absorbed
            bias = moved.then(own).shift
        factor = None if affine.scale is None else spread(affine.scale)
        return layer.rebuilt(self.options, whole.x, factor, bias, source)


class FoldChannelOrder(Rule):
    """conv(x with its channels reordered) -> conv(x), with the weight reordered"""

    numerics = ROUNDING
    pattern = nn.Conv.of(
        nn.Gather.of(x, ints("order")).as_op("gather").alone(), constant("weight"), ...
    )

    def rewrite(
        self, op: nn.Conv, gather: nn.Gather, x: SSAValue, order: tuple[int, ...], weight: SSAValue
    ) -> Outcome:
        same_shape = facts(x).dims == facts(op.x).dims and facts(x).axis(gather.axis) == 1
        if not same_shape or sorted(order) != list(range(len(order))):
            return Declined("the gather is no reordering of the channels")
        if op.group != 1:
            return Declined("the convolution has groups")
        old = weights(weight)
        moved = derived(lambda data: data[:, np.argsort(order)], weight, shape=old.shape)
        too_large = growth(self.options, old.nbytes, [op])
        return too_large or op.with_inputs(x, moved, op.bias)


class FoldPad(Rule):
    """Zeros padded before a convolution or average pool, or -inf before a max pool -> its pads"""

    numerics = ROUNDING
    roots = (nn.Conv, nn.AveragePool, nn.MaxPool)

    def match(self, op: nn.Conv | nn.AveragePool | nn.MaxPool) -> Outcome:
        if not isinstance(pad := op.x.owner, nn.Pad):
            return None
        fill = 0 if pad.fill is None else facts(pad.fill).item
        if isinstance(op, nn.MaxPool):
            is_lowest = pad.mode == "constant" and fill == -np.inf
            if not is_lowest or len(op.results) > 1 or max(op.dilations or [1]) > 1:
                return Declined("the padding could be the maximum, or would shift an index")
        elif pad.mode != "constant" or fill != 0:
            return Declined("the padding is not zeros")
        amounts = pad.amounts() or [(0, 1)]
        added = all_ints(tuple(pair[side] for side in (0, 1) for pair in amounts[2:]))
        if added is None or min(added, default=-1) < 0 or amounts[:2] != [(0, 0), (0, 0)]:
            return Declined("the amounts are not constants, of 0 or more, along the spatial axes")
        if op.pads_to_same:
            return Declined("the op works out its own padding")
        pads = [a + b for a, b in zip(added, op.pads or [0] * len(added), strict=True)]
        changes: dict[str, Any] = {"pads": pads, "auto_pad": "NOTSET"}
        if not isinstance(op, nn.Conv):
            is_padded = any(op.pads or ())
            counts_all = isinstance(op, nn.MaxPool) or op.count_include_pad or not is_padded
            fits = all(dims.at_most(n + 1, k) for n, k in zip(pads, op.kernel * 2, strict=True))
            if op.ceil_mode or not counts_all or not fits:
                return Declined("the pool would see other windows")
        if isinstance(op, nn.AveragePool):
            changes["count_include_pad"] = True
        return op.with_inputs(pad.x, *op.inputs[1:], **changes)


class FoldIntoLinear(Pass):
    """Folds batch normalisations, scales, biases and padding into convolutions and products."""

    name = "nn-fold-into-linear"
    reads = CREATING | {"size_threshold"}
    rules = (FoldAffineAfter, FoldAffineBefore, FoldChannelOrder, FoldPad)
