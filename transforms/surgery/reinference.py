"""Infers every type again after the inputs changed, when what was known no longer holds."""

from collections.abc import Callable

from xdsl.ir import Attribute, Block, SSAValue

from planish.dialects import inference, model, names, nn
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor, is_tensor_type, type_of
from planish.dialects.xdsl_internals import set_type
from planish.support.errors import PlanishError
from planish.transforms.surgery.interface import Interface


def infer_again(interface: Interface, claim: Callable[[Tensor], Tensor] = lambda t: t) -> None:
    """`claim` says what becomes of a type that only the model's own word stands behind."""
    interface.commit()
    for argument in interface.block.args:
        inference.forget(argument)
    _Inference(model.opsets(interface.module), claim).through(interface.block)
    for port, value in zip(
        interface.outputs, model.returned(interface.function).operands, strict=True
    ):
        port.value = value
    interface.function.update_function_type()


class _Inference:
    def __init__(self, opsets: dict[str, int], claim: Callable[[Tensor], Tensor]) -> None:
        self.opsets, self.claim = opsets, claim

    def through(self, block: Block) -> None:
        for op in list(block.ops):
            if isinstance(op, nn.If) and facts(op.condition).item is not None:
                self._take_branch(op)
            elif isinstance(op, NnOp) and not isinstance(op, nn.Constant | nn.Yield):
                try:
                    self._infer(op)
                except InvalidOp as error:
                    raise _clash(op, error) from None

    def _take_branch(self, op: nn.If) -> None:
        """The other branch may not suit the new shapes, and need not."""
        region = op.regions[0 if facts(op.condition).item else 1]
        self.through(region.block)
        end, outer = nn.terminator(region), op.parent
        assert outer is not None
        for inner in list(region.block.ops)[:-1]:
            outer.insert_op_before(region.block.detach_op(inner), op)
        for result, value in zip(op.results, end.values, strict=True):
            result.replace_all_uses_with(value)
            if isinstance(value.owner, NnOp):
                names.set_value_name(value, names.value_name(result))
        outer.erase_op(op)

    def _infer(self, op: NnOp) -> None:
        for region in op.regions:
            for argument in region.block.args[2 if isinstance(op, nn.Loop) else 0 :]:
                _retype(argument, nn.retyped(argument.type, Tensor.with_unknown_sizes))
            self.through(region.block)
        if isinstance(op, nn.Opaque):
            self._infer_opaque(op)
            return
        for index, tensor in enumerate(op.infer_results()):
            _retype(op.results[index], op.type_for(index, tensor))
            inference.set_facts(op.results[index], tensor)
        if op.regions:  # a loop has now found which sizes of its arguments never change
            inference.refresh(op)
            inference.infer(op)

    def _infer_opaque(self, op: nn.Opaque) -> None:
        from planish.formats.onnx.opaque import result_types  # text-only runs never load ONNX

        inferred = result_types(op, self.opsets)
        for result, type in zip(op.results, inferred, strict=True):
            _retype(result, type or nn.retyped(result.type, self.claim))


def _retype(value: SSAValue, type: Attribute) -> None:
    set_type(value, type)
    inference.forget(value)


def _clash(op: NnOp, error: InvalidOp) -> PlanishError:
    given = (type_of(facts(v)) if is_tensor_type(v.type) else v.type for v in op.operands)
    operands = ", ".join(map(str, given))
    cause = f"the inputs clash at {names.describe(op)}: {error}\n  its operands are {operands}"
    return PlanishError(cause, names.place(op))
