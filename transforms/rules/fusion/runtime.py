"""Guards for what ONNX Runtime's kernels accept."""

from collections.abc import Iterable

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from planish.dialects import dims
from planish.dialects.dims import Dim
from planish.dialects.dtypes import F16, F32
from planish.dialects.inference import facts
from planish.transforms.engine.options import Options
from planish.transforms.engine.rule import Declined


def lacks_kernel(value: SSAValue) -> Declined | None:
    """The fused ops also store their numbers as floats of 32 bits."""
    dtype = facts(value).dtype
    return None if dtype in (F16, F32) else Declined(f"the fused op is not made for {dtype}")


def model_inputs(op: Operation) -> tuple[SSAValue, ...]:
    parent = op.parent_op()
    while parent is not None and not isinstance(parent, FuncOp):
        parent = parent.parent_op()
    return () if parent is None else parent.args


def may_be_empty(op: Operation, sizes: Iterable[Dim], options: Options) -> Declined | None:
    """For an op whose kernel rejects an empty operand.

    `--max-opset` accepts that for an empty input to the model, but not for sizes that its data set.
    """
    given = (size for value in model_inputs(op) for size in facts(value).shape or ())
    free = set().union(*map(dims.symbols, given))
    for size in sizes:
        follows_inputs = isinstance(size, dims.Expr) and dims.symbols(size) <= free
        if not dims.at_most(1, size) and not (follows_inputs and options.max_opset is not None):
            return Declined(f"ONNX Runtime would reject an empty operand, and {size} may be 0")
    return None
