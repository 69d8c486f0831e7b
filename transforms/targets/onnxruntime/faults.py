"""Valid patterns on which a default session of ONNX Runtime crashes.

It takes a transpose of the batch axes into the product that follows, past a cast. Where the
product's operands differ in rank it stops half way, and then reads a node that it has removed. It
puts such a cast before every product in 16 bits.

It also fuses a product with the dequantisation of its weights, and in a subgraph looks for those
only among the subgraph's own initializers. What it has folded there counts as one.
"""

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue, Use

from planish.analysis.constants import is_constant
from planish.analysis.origins import is_computed_from
from planish.dialects import nn
from planish.dialects.dtypes import F16, F32
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.rewrite.passes import TargetPass
from planish.transforms.rewrite.rule import EXACT, Outcome, Rule
from planish.transforms.rewrite.run import Run
from planish.transforms.targets.onnxruntime.constraints import KeepsRunning


def _moves_the_first_axis_back(op: object) -> bool:
    """Whether `op` is a transpose that moves only the first axis, to one of the last two places."""
    if not isinstance(op, nn.Transpose) or len(order := op.perm or ()) < 3:
        return False
    return 0 in order[-2:] and [axis for axis in order if axis] == list(range(1, len(order)))


def _meets_another_rank(value: SSAValue) -> bool:
    products = (use.operation for use in value.uses if isinstance(use.operation, nn.MatMul))
    shapes = (facts(operand).shape for product in products for operand in product.operands)
    return any(shape is None or len(shape) != len(facts(value).shape or ()) for shape in shapes)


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


class AvoidRuntimeFaults(TargetPass):
    """Respells the patterns on which ONNX Runtime's own optimizations crash."""

    name = "nn-avoid-runtime-faults"
    rules = (TransposeInFp32, CastBeforeTranspose, CopyWeightsIntoRegion)

    def transform(self, module: ModuleOp, run: Run) -> bool:
        is_for_runtime = run.target.opset is not None and run.target.find(KeepsRunning) is not None
        is_wanted = is_for_runtime or self.name in self.options.enable
        return is_wanted and super().transform(module, run)
