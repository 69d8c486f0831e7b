"""Writes what inference knows into the types."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp

from planish.dialects import inference, nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import is_tensor_type, type_of
from planish.dialects.xdsl_internals import set_type
from planish.transforms.engine.passes import Pass
from planish.transforms.engine.run import Run


class InferShapes(Pass):
    """Gives each result the sharpest type that inference can show.

    A value keeps its type where an op of another dialect, or a caller, depends on it.
    """

    name = "nn-infer-shapes"

    def transform(self, module: ModuleOp, run: Run) -> bool:
        inference.refresh(module)
        ops = list(inference.walk(module))
        lenient = NnOp if any(isinstance(op, CallOp) for op in ops) else NnOp | ReturnOp
        typed = (op for op in ops if isinstance(op, NnOp) and not isinstance(op, nn.Opaque))
        changed = False
        for value in (result for op in typed for result in op.results):
            if is_tensor_type(value.type) and all(
                isinstance(u.operation, lenient) for u in value.uses
            ):
                changed |= value.type != (sharpest := type_of(facts(value)))
                set_type(value, sharpest)
        for op in ops:
            if isinstance(op, FuncOp) and not op.is_declaration:
                op.update_function_type()
        return changed
