"""Valid patterns on which a default session of ONNX Runtime crashes.

It takes a transpose of the batch axes into the product that follows, past a cast. Where the
product's operands differ in rank it stops half way, and then reads a node that it has removed. It
puts such a cast before every product in 16 bits. On the CUDA provider that product has no cast of
its own, so any cast there must be kept from the transpose.

It also fuses a product with the dequantisation of its weights, and in a subgraph looks for those
only among the subgraph's own initializers. What it has folded there counts as one.

Older releases have two more faults in subgraphs. Up to 1.29 at least, they fuse a convolution twice
if a Relu or a Clip that changes no level stands before its quantisation. Up to 1.22 they abort on a
convolution whose result only a subgraph reads.
"""

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue, Use

from planish.analysis.constants import array, is_constant
from planish.analysis.origins import is_computed_from
from planish.dialects import nn
from planish.dialects.dtypes import F16, F32
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.rewrite.passes import TargetPass
from planish.transforms.rewrite.rule import EXACT, Outcome, Replace, Rule
from planish.transforms.rewrite.run import Run
from planish.transforms.targets.onnxruntime.constraints import KeepsRunning
from planish.transforms.targets.onnxruntime.installed import WithinRelease


def _moves_the_first_axis_back(op: object) -> bool:
    """Whether `op` is a transpose that moves only the first axis, to one of the last two places."""
    if not isinstance(op, nn.Transpose) or len(order := op.perm or ()) < 3:
        return False
    return 0 in order[-2:] and [axis for axis in order if axis] == list(range(1, len(order)))


def _meets_another_rank(value: SSAValue) -> bool:
    products = (use.operation for use in value.uses if isinstance(use.operation, nn.MatMul))
    shapes = (facts(operand).shape for product in products for operand in product.operands)
    return any(shape is None or len(shape) != len(facts(value).shape or ()) for shape in shapes)


class ReshapeAfterTranspose(Rule):
    """transpose(x) @ y in 16 bits, or past a cast -> the same with a reshape to its own shape"""

    numerics = EXACT
    is_optional = True
    roots = (nn.Transpose,)
    rewrites_pinned = True

    def match(self, op: nn.Transpose) -> Outcome:
        casts = (use.operation for use in op.result.uses if isinstance(use.operation, nn.Cast))
        values = [cast.result for cast in casts] + [op.result] * (facts(op.x).dtype is F16)
        if not _moves_the_first_axis_back(op) or not any(map(_meets_another_rank, values)):
            return None
        return nn.Reshape(op.with_inputs(op.x), [0] * len(op.permutation))


class TransposeInFp32(Rule):
    """transpose(x) @ y in 16 bits -> cast(transpose(cast(x))) @ y"""

    numerics = EXACT
    roots = (nn.Transpose,)
    rewrites_pinned = True

    def match(self, op: nn.Transpose) -> Outcome:
        if facts(op.x).dtype is not F16 or not _moves_the_first_axis_back(op):
            return None
        if not _meets_another_rank(op.result):
            return None
        if isinstance(source := op.x.owner, nn.Cast) and facts(source.x).dtype is F32:
            return nn.Cast(op.with_inputs(source.x), to=F16)
        return nn.Cast(op.with_inputs(nn.Cast(op.x, to=F32)), to=F16)


class CastBeforeTranspose(Rule):
    """cast(transpose(x)) @ y -> transpose(cast(x)) @ y"""

    numerics = EXACT
    roots = (nn.Cast,)
    rewrites_pinned = True

    def match(self, op: nn.Cast) -> Outcome:
        transpose = op.x.owner
        if op.to is F16 or not op.to.is_float or not _moves_the_first_axis_back(transpose):
            return None
        assert isinstance(transpose, nn.Transpose)
        is_fused = _meets_another_rank(op.result)
        return transpose.with_inputs(op.with_inputs(transpose.x)) if is_fused else None


class CopyWeightsIntoRegion(Rule):
    """x @ dequantize(w) in a region -> x @ dequantize(transpose(w)), which moves no axis"""

    numerics = EXACT
    roots = (nn.DequantizeLinear,)
    rewrites_pinned = True

    def match(self, op: nn.DequantizeLinear) -> Outcome:
        if not isinstance(op.parent_op(), NnOp) or not any(map(_weighs_floats, op.result.uses)):
            return None
        if (
            not is_computed_from(op.x, nn.Constant)
            or facts(op.x).rank != 2
            or not (block := op.parent)
        ):
            return None
        outer = [x for x in op.operands if is_constant(x) or not block.is_ancestor(x.owner)]
        copies = {x: nn.Transpose(x, perm=(0, 1) if facts(x).rank == 2 else None) for x in outer}
        return op.with_inputs(*(x and copies.get(x, x) for x in op.inputs)) if copies else None


def _weighs_floats(use: Use) -> bool:
    is_weight = isinstance(use.operation, nn.MatMul | nn.Gemm) and use.index == 1
    source = use.operation.operands[0].owner
    has_bytes = isinstance(source, nn.DequantizeLinear) and source.parent is use.operation.parent
    return is_weight and not has_bytes


class QuantizeWithoutClip(Rule):
    """quantize(clip(x)) in a region -> quantize(x), where the levels end within the bounds"""

    numerics = EXACT
    roots = (nn.QuantizeLinear,)
    rewrites_pinned = True

    def match(self, op: nn.QuantizeLinear) -> Outcome:
        clip = op.x.owner
        if not isinstance(op.parent_op(), NnOp) or not isinstance(clip, nn.Relu | nn.Clip):
            return None
        dtype = facts(op.result).dtype
        is_plain = all(is_constant(v) and array(v).size == 1 for v in op.operands[1:])
        if not is_plain or not dtype.is_integer or not facts(op.x).dtype.is_float:
            return None
        ends = np.array(_bounds(clip), facts(op.x).dtype.numpy)
        if not ends[0] < ends[1]:
            return None
        zero = None if op.zero_point is None else array(op.zero_point).reshape(())
        is_idle = tuple(op.compute(ends, array(op.scale).reshape(()), zero)) == dtype.extremes
        return op.with_inputs(clip.x, *op.inputs[1:]) if is_idle else None


def _bounds(clip: nn.Relu | nn.Clip) -> list[float]:
    """A bound that is not known is NaN."""
    if isinstance(clip, nn.Relu):
        return [0, np.inf]
    pairs = zip(clip.inputs[1:], (-np.inf, np.inf), strict=True)
    items = (facts(bound).item if bound else default for bound, default in pairs)
    return [np.nan if item is None else float(item) for item in items]


class ReshapeBeforeRegion(Rule):
    """conv(x), which only regions read -> reshape(conv(x)), to its own shape"""

    numerics = EXACT
    roots = (nn.Conv,)
    rewrites_pinned = True

    def match(self, op: nn.Conv) -> Outcome:
        within = self.target.find(WithinRelease)
        is_faulty = within is not None and within.release.number < (1, 23)
        if not is_faulty and self.name not in self.options.enable:
            return None
        blocks = {use.operation.parent for use in op.result.uses}
        if not blocks or op.parent in blocks:
            return None
        copy = nn.Reshape(op.result, [0] * facts(op.result).rank)
        return Replace({op.result: copy}, before=op.next_op)


class AvoidRuntimeFaults(TargetPass):
    """Respells the patterns on which ONNX Runtime's own optimizations crash."""

    name = "nn-avoid-runtime-faults"
    rules = (
        ReshapeAfterTranspose,
        TransposeInFp32,
        CastBeforeTranspose,
        CopyWeightsIntoRegion,
        QuantizeWithoutClip,
        ReshapeBeforeRegion,
    )

    def transform(self, module: ModuleOp, run: Run) -> bool:
        target = run.target
        is_for_runtime = target.opset and (target.find(KeepsRunning) or target.find(WithinRelease))
        is_wanted = is_for_runtime or self.name in self.options.enable
        return bool(is_wanted) and super().transform(module, run)
