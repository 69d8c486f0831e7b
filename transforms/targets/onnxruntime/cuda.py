"""Keeps each op on the device, under ONNX Runtime's CUDA provider."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from planish.analysis.constants import is_constant
from planish.analysis.origins import is_computed_from
from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Elementwise
from planish.execution.onnxruntime_releases import TABLED
from planish.formats.onnx.emission import why_unwritable
from planish.transforms.legalize.illegal_ops import written_ops
from planish.transforms.rewrite.legality import Constraint, Illegal, unsupported
from planish.transforms.rewrite.target import Target
from planish.transforms.targets.onnxruntime.kernels import CUDA, why_no_kernel

COMPLETE_OPSET = 21
"""The newest opset at which the provider still has every op that it has at all."""
_MOST_SIZES = 100
"""The provider leaves on the host only what takes constants of up to so many elements."""


@dataclass
class StaysOnDevice(Constraint):
    """The provider must have a kernel for each op, but for arithmetic on sizes."""

    def check(self, op: NnOp, target: Target) -> Illegal | None:
        return unsupported(_why_on_host(op, target.opset or COMPLETE_OPSET))

    def check_new(self, op: NnOp, replaced: Sequence[Operation], target: Target) -> Illegal | None:
        """The runtime transposes a constant once, as it loads."""
        is_folded = isinstance(op, nn.Transpose) and is_computed_from(op.x, nn.Constant)
        return None if is_folded else self.check(op, target)

    def loses(self, op: NnOp, old_opset: int, new_opset: int) -> bool:
        return _why_on_host(op, new_opset) is not None and not _why_on_host(op, old_opset)


def opset_for_device(module: ModuleOp, own: int) -> int:
    """Comes down to where each op has its kernel, unless a newer op would then be lost."""
    ops = list(written_ops(module)) if own > COMPLETE_OPSET else []
    lost = [op for op in ops if StaysOnDevice().loses(op, COMPLETE_OPSET, own)]
    has_no_other_form = any(isinstance(op, nn.MaxPool) for op in lost)
    loses_none = lost and not any(why_unwritable(op, COMPLETE_OPSET) for op in ops)
    return COMPLETE_OPSET if has_no_other_form or loses_none else own


def _why_on_host(op: NnOp, opset: int) -> str | None:
    if isinstance(op, nn.Constant | nn.Yield):
        return None
    if (reason := why_no_kernel(op, opset, TABLED, CUDA)) and _works_on_sizes(op):
        return why_no_kernel(op, opset)
    return reason


def _works_on_sizes(root: NnOp) -> bool:
    """Whether `root` takes only sizes, which the provider leaves on the host on purpose."""
    pending: list[object] = [root]
    seen, reads_sizes = set(pending), False
    while pending:
        if isinstance(op := pending.pop(), nn.ShapeOf | nn.Size):
            reads_sizes = op is not root
            continue
        if not isinstance(op, NnOp) or not _follows_its_operands(op):
            return False
        if not all(map(_is_short, (*op.operands, *op.results))):
            return False
        sources = {value.owner for value in op.operands if not is_constant(value)} - seen
        pending += sources
        seen |= sources
    return reads_sizes


def _follows_its_operands(op: NnOp) -> bool:
    """A kernel that wants an operand on the host, as a bound or a shape, runs on the device."""
    if isinstance(op, nn.Slice | nn.Reshaping | nn.Reduction | nn.Pad | nn.CumSum):
        return all(map(is_constant, op.operands[1:]))
    return isinstance(op, Elementwise | nn.Cast | nn.Concat | nn.Gather)


def _is_short(value: SSAValue) -> bool:
    shape = facts(value).static_shape
    return shape is not None and math.prod(shape) <= _MOST_SIZES
