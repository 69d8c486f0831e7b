"""Builds the graph of one step, in place of the ops that computed the whole text."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.axes import Axis
from planish.dialects import dims, names, nn
from planish.dialects.cache_ports import LENGTH_AXIS
from planish.dialects.dims import Expr, Shape
from planish.dialects.dtypes import I64
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts, set_facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import UnknownRank, type_of
from planish.dialects.xdsl_internals import set_type
from planish.transforms.rules.layout.composing import inverse_order, transposed
from planish.transforms.surgery.cache.layers import Cached
from planish.transforms.surgery.cache.plan import How, Need, Task
from planish.transforms.surgery.cache.refusals import cannot_follow
from planish.transforms.surgery.cache.text import TextFlow, plain
from planish.transforms.toolkit.build import TO_THE_END, sliced
from planish.transforms.toolkit.reshape import reshaped, reshaped_in_one_op
from planish.transforms.toolkit.sizes import shape_value
from planish.transforms.toolkit.subsets import rebuilt, spells_its_shape


class DecodingStep:
    """Builds a step's ops. The length's name means the new tokens here, and all in old facts."""

    def __init__(
        self,
        text: TextFlow,
        past: Expr,
        inputs: Sequence[SSAValue],
        pasts: Mapping[SSAValue, Cached],
    ) -> None:
        self._text, self._past, self._inputs, self._pasts = text, past, inputs, pasts
        self._new = cast(Expr, plain(text.length))
        self._built: dict[Need, SSAValue] = {}
        self.presents: dict[SSAValue, SSAValue] = {}
        """Maps each value in `pasts` to its present."""

    def value(self, need: Need) -> SSAValue:
        return self._built.get(need, need[0])

    def carry_out(self, task: Task) -> None:
        value, axis = task.need
        if task.need in self._built:
            return  # with another result of its op
        inputs = [need and self.value(need) for need in task.inputs]
        try:
            if task.how is not How.COMPUTE:
                self._keep(task.need, self._special(task, *filter(None, inputs)))
            elif isinstance(op := value.owner, NnOp):
                self._compute(op, axis, inputs)
        except (InvalidOp, UnknownRank):
            raise cannot_follow(value.owner) from None

    def _compute(self, op: NnOp, axis: Axis | None, inputs: list[SSAValue | None]) -> None:
        if spells_its_shape(op) and len(inputs) == 1:
            shape = self._shape(op.result, axis)
            results = rebuilt(op, inputs, shape, dims.product(shape))  # a step is never empty
        else:
            results = op.with_inputs(*inputs).results
        if results[0] not in inputs and isinstance(heir := results[0].owner, NnOp):
            heir.attributes |= op.marks
            names.set_origin(heir, names.origin(op))
            heir.location = op.location
            op.location = names.location([names.op_name(op)], names.source(op))
        for old, new in zip(op.results, results, strict=True):
            self._keep((old, axis), new)

    def _keep(self, need: Need, new: SSAValue) -> None:
        """Records a built value with its shape, which inference finds only if there is a token."""
        self._built[need] = new
        if self._text.is_known(facts(need[0]).shape):
            tensor = replace(facts(new), shape=self._shape(*need))
            if tensor.shape != facts(new).shape and new.owner.parent is None:
                set_type(new, type_of(tensor))
                set_facts(new, tensor)

    def _special(self, task: Task, *inputs: SSAValue) -> SSAValue:
        value, axis = task.need
        op = value.owner
        if task.how is How.MEASURE:
            sizes = shape_value(self._whole(facts(value).entries()), *self._inputs)
            return sizes if facts(value).rank else nn.Squeeze(sizes, [0]).result
        (source,) = inputs
        if task.how is How.JOIN:
            pasts = (past for past, cached in self._pasts.items() if cached.value is value)
            joined = [self._joined(past, source) for past in pasts]  # each gets its own present
            return joined[0]
        if axis is not None:
            return self._new_part(source, axis, value)
        if isinstance(op, nn.Gather):
            return op.with_inputs(source, np.full(facts(op.index).static_shape or (), -1)).result
        assert isinstance(op, nn.Slice)
        return SSAValue.get(sliced(source, next(iter(op.ranges() or ())), -1))

    def _whole(self, sizes: Shape) -> Shape:
        return tuple(dims.substitute(plain(n), {self._new: self._past + self._new}) for n in sizes)

    def _shape(self, value: SSAValue, axis: Axis | None) -> Shape:
        whole = self._whole(facts(value).dims)
        if axis is None:
            return whole
        return Axis(axis.index, plain(axis.outer), plain(axis.inner)).resized(whole, self._new)

    @cached_property
    def _bounds(self) -> tuple[SSAValue, SSAValue]:
        return shape_value([self._past], *self._inputs), nn.constant([TO_THE_END], I64)

    @cached_property
    def _new_positions(self) -> SSAValue:
        """ONNX Runtime would turn a Gather of a plain Range into a Slice."""
        total = nn.Squeeze(shape_value([self._past + self._new], *self._inputs), [0])
        return nn.Slice(nn.Range(0, total, 1), *self._bounds, [0]).result

    def _new_part(self, whole: SSAValue, axis: Axis, old: SSAValue) -> SSAValue:
        if axis.is_merged:
            raise cannot_follow(old.owner)
        if facts(old).dims[axis.index] != self._text.length:
            # It is cut from a table, which may be too short. A Slice would not fail then.
            return nn.Gather(whole, self._new_positions, axis=axis.index).result
        return nn.Slice(whole, *self._bounds, [axis.index]).result

    def _joined(self, past: SSAValue, new: SSAValue) -> SSAValue:
        cached, text = self._pasts[past], self._text
        order = cached.order(text.batch)
        shape = tuple(map(plain, cached.shape(text.batch, text.length)))
        by_head = never_empty(transposed(new, order), shape)
        self.presents[past] = present = nn.Concat(past, by_head, axis=LENGTH_AXIS).result
        whole = self._shape(cached.value, None)
        restored = never_empty(present, tuple(whole[axis] for axis in order))
        return transposed(restored, inverse_order(order))


def never_empty(x: SSAValue, shape: Shape) -> SSAValue:
    return reshaped_in_one_op(x, shape, dims.product(shape)) or reshaped(x, shape)
