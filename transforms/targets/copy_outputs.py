"""ONNX passes a value on under a second name with an Identity, which a profile may lack."""

from collections.abc import Callable, Iterator

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from planish.dialects import inference, model, names, nn
from planish.dialects.attributes import OptionalType
from planish.dialects.dtypes import I64
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts
from planish.dialects.op import NnOp, drafting
from planish.dialects.tensor import UnknownRank, is_tensor_type
from planish.support.errors import PlanishError
from planish.transforms.engine.passes import BACK, Pass
from planish.transforms.engine.run import Run
from planish.transforms.engine.target import TARGETS, Target

_COPIES: tuple[Callable[[SSAValue], NnOp], ...] = (
    lambda x: nn.Reshape(x, nn.constant([0] * facts(x).rank, I64)),
    lambda x: nn.Transpose(x, perm=tuple(range(facts(x).rank))),
    lambda x: nn.Concat(x, axis=0),
    lambda x: nn.Cast(x, to=facts(x).dtype),
    lambda x: nn.Multiply(x, 1),
    lambda x: nn.Add(x, -0.0),
)


class CopyOutputs(Pass):
    """For a profile without Identity, copies each repeated output with an op that it has."""

    name = "nn-copy-outputs"
    phase = BACK
    after = ("nn-fit-target",)

    def applies(self) -> bool:
        return self.target not in TARGETS or self.opset is not None

    def transform(self, module: ModuleOp, run: Run) -> bool:
        changed = False
        if run.target.computes_ops:  # it writes no ONNX
            return False
        for end, index in list(_passed_on(module)):
            if made := _copy(end.operands[index], run.target):
                assert end.parent is not None
                end.parent.insert_ops_before(made, end)
                end.operands[index], changed = made[-1].results[0], True
        if changed:
            model.main_function(module).update_function_type()
        return changed


def _passed_on(module: ModuleOp) -> Iterator[tuple[Operation, int]]:
    """The operands of terminators that have no node of their own."""
    function = model.main_function(module)
    owners = {port.value: port.name for port in model.inputs(function)}
    for index, port in enumerate(model.outputs(function)):
        if owners.setdefault(port.value, port.name) != port.name:
            yield model.returned(function), index
    for end in inference.walk(function):
        for index, value in enumerate(end.operands if isinstance(end, nn.Yield) else ()):
            source = value.owner
            is_own = isinstance(source, NnOp) and source.parent is end.parent
            if not is_own or isinstance(source, nn.Constant) or value in end.operands[:index]:
                yield end, index


def _copy(value: SSAValue, target: Target) -> list[Operation]:
    """Nothing, if the target has an Identity."""
    name = names.value_name(value) or "a value"
    if not is_tensor_type(value.type):
        since = 16 if isinstance(value.type, OptionalType) else 14
        if (target.opset or since) < since:
            cause = f"there is no Identity for it before opset {since}"
            raise PlanishError(f"'{name}' is passed on as an output, but {cause}")
    for copy in (nn.Identity, *_COPIES):
        with drafting() as made:
            try:
                is_accepted = target.misfit(copy(value)) is None
            except (InvalidOp, UnknownRank):
                is_accepted = False
        if is_accepted and copy is not nn.Identity:
            return made
        for op in made:
            op.drop_all_references()
        if is_accepted:
            return []
    raise PlanishError(f"'{name}' is passed on as an output, but {target.name} has no Identity")
