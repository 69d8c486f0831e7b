"""Infers every type again after the inputs changed, when what was known no longer holds."""

from collections.abc import Callable, Iterable

from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import Rewriter

from planish.dialects import inference, model, names, nn
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts
from planish.dialects.op import NnOp, building_detached
from planish.dialects.tensor import Tensor, is_tensor_type, type_of, type_text
from planish.dialects.xdsl_internals import set_type
from planish.support.errors import PlanishError
from planish.transforms.surgery.editing.interface import Interface
from planish.transforms.toolkit.regions import taken_branch


def describe_clash(op: NnOp, error: InvalidOp) -> PlanishError:
    given = (type_of(facts(v)) if is_tensor_type(v.type) else v.type for v in op.operands)
    operands = ", ".join(map(type_text, given))
    cause = f"the inputs clash at {names.describe(op)}: {error}\n  its operands are {operands}"
    return PlanishError(cause, names.place(op))


def infer_again(
    interface: Interface,
    claim: Callable[[Tensor], Tensor] = lambda t: t,
    explain: Callable[[NnOp, InvalidOp], PlanishError] = describe_clash,
) -> None:
    """Infers every type from those of the inputs.

    `claim` says what becomes of a type that only the model's own word stands behind, and `explain`
    makes the error for an op that cannot take its operands.
    """
    opsets = model.opsets(interface.module)

    def infer_all(ops: Iterable[Operation]) -> None:
        for op in list(ops):
            with building_detached() as made:
                values = taken_branch(op) if isinstance(op, nn.If) else None
            if values is not None:  # the other branch may not suit the new shapes, and need not
                _replace(op, made, values)
                infer_all(made)
            elif isinstance(op, NnOp) and not isinstance(op, nn.Constant | nn.Yield):
                try:
                    infer(op)
                except InvalidOp as error:
                    raise explain(op, error) from None

    def infer(op: NnOp) -> None:
        for region in op.regions:
            for argument in region.block.args[2 if isinstance(op, nn.Loop) else 0 :]:
                _retype(argument, nn.retyped(argument.type, Tensor.with_unknown_sizes))
            infer_all(region.block.ops)
        if isinstance(op, nn.Opaque):
            from planish.formats.onnx.opaque import result_types  # text-only runs never load ONNX

            for result, type in zip(op.results, result_types(op, opsets), strict=True):
                _retype(result, type or nn.retyped(result.type, claim))
            return
        for index, tensor in enumerate(op.infer_results()):
            _retype(op.results[index], op.type_for(index, tensor))
            inference.set_facts(op.results[index], tensor)
        if op.regions:  # a loop has now found which sizes of its arguments never change
            inference.refresh(op)
            inference.infer(op)

    interface.commit()
    for argument in interface.block.args:
        inference.forget(argument)
    infer_all(interface.block.ops)
    interface.follow_outputs()
    interface.function.update_function_type()


def _replace(op: Operation, made: list[Operation], values: list[SSAValue]) -> None:
    for result, value in zip(op.results, values, strict=True):
        if value.owner in made:
            names.set_value_name(value, names.value_name(result))
    Rewriter.replace_op(op, made, values)


def _retype(value: SSAValue, type: Attribute) -> None:
    set_type(value, type)
    inference.forget(value)
