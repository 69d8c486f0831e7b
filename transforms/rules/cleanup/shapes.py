"""Writes what inference knows into the types."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter

from planish.dialects import inference, nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import is_tensor_type, type_of
from planish.dialects.xdsl_internals import set_type
from planish.transforms.rewrite.passes import Pass, Sweep
from planish.transforms.rewrite.run import Run


class RefineResultTypes(Sweep):
    """A result's type -> the one that its facts spell"""

    def candidates(self, root: Operation) -> list[Operation]:
        ops = list(inference.walk(root))
        self._lenient_users = NnOp if any(isinstance(op, CallOp) for op in ops) else NnOp | ReturnOp
        return [op for op in ops if isinstance(op, NnOp | ReturnOp)]

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if isinstance(op, ReturnOp) and isinstance(function := op.parent_op(), FuncOp):
            function.update_function_type()
        for result in () if isinstance(op, nn.Opaque) else op.results:
            is_free = all(isinstance(use.operation, self._lenient_users) for use in result.uses)
            if is_free and is_tensor_type(result.type) and result.type != type_of(facts(result)):
                set_type(result, type_of(facts(result)))
                rewriter.notify_op_modified(op)


class InferShapes(Pass):
    """Gives each result the sharpest type that inference can show.

    A value keeps its type where an op of another dialect, or a caller, depends on it.
    """

    name = "nn-infer-shapes"
    reads = frozenset()

    def transform(self, module: ModuleOp, run: Run) -> bool:
        inference.refresh(module)
        return RefineResultTypes().run_once(module)
