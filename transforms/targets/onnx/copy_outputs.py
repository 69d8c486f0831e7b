"""ONNX passes a value on under a second name with an Identity, which a profile may lack."""

from collections.abc import Callable, Iterator

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from planish.dialects import inference, model, names, nn
from planish.dialects.attributes import OptionalType
from planish.dialects.dtypes import I64
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts
from planish.dialects.op import NnOp, building_detached
from planish.dialects.tensor import UnknownRank, is_tensor_type
from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError
from planish.transforms.rewrite.options import CREATING
from planish.transforms.rewrite.passes import Sweep, TargetPass
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import Target

_COPIES: tuple[Callable[[SSAValue], NnOp], ...] = (
    lambda x: nn.Reshape(x, nn.constant([0] * facts(x).rank, I64)),
    lambda x: nn.Transpose(x, perm=tuple(range(facts(x).rank))),
    lambda x: nn.Concat(x, axis=0),
    lambda x: nn.Cast(x, to=facts(x).dtype),
    lambda x: nn.Multiply(x, 1),
    lambda x: nn.Add(x, -0.0),
)


class CopyPassedOnValue(Sweep):
    """return x, x -> return x, copy(x), and so for any output without a node of its own"""

    def __init__(self, target: Target) -> None:
        self._target = target
        self.uncopied: list[SSAValue] = []

    def candidates(self, root: Operation) -> list[Operation]:
        assert isinstance(root, ModuleOp)
        function = model.main_function(root)
        yields = (op for op in inference.walk(function) if isinstance(op, nn.Yield))
        return [model.returned(function), *yields]

    def match_and_rewrite(self, end: Operation, rewriter: PatternRewriter, /) -> None:
        operands = list(end.operands)
        for index in list(_passed_on(end)):
            if (made := _copy(operands[index], self._target)) is None:
                self.uncopied.append(operands[index])
            elif made:
                rewriter.insert(made, InsertPoint.before(end))
                operands[index] = made[-1].results[0]
        if rewriter.has_done_action:
            end.operands = operands
            if isinstance(function := end.parent_op(), FuncOp):
                function.update_function_type()


class CopyOutputs(TargetPass):
    """For a profile without Identity, copies each repeated output with an op that it has."""

    name = "nn-copy-outputs"
    reads = CREATING | {"best_effort"}

    def applies(self) -> bool:
        return super().applies() or self.options.opset is not None

    def transform(self, module: ModuleOp, run: Run) -> bool:
        sweep = CopyPassedOnValue(run.target)
        changed = run.target.kind.writes_onnx and sweep.run_once(module)
        for value in dict.fromkeys(sweep.uncopied):
            cause = f"{_passing_on(value)}, but {run.target.title} has no Identity"
            if not self.options.best_effort:
                raise PlanishError(cause)
            run.say(module, Diagnostic("warning", f"{cause}, so one is left for the CPU"))
        return changed


def _passed_on(end: Operation) -> Iterator[int]:
    """The positions of the terminator's operands that have no node of their own."""
    if isinstance(function := end.parent_op(), FuncOp):
        owners = {port.value: port.name for port in model.inputs(function)}
        for index, port in enumerate(model.outputs(function)):
            if owners.setdefault(port.value, port.name) != port.name:
                yield index
        return
    first: dict[SSAValue, int] = {}
    for index, value in enumerate(end.operands):
        source = value.owner
        is_own = isinstance(source, NnOp) and source.parent is end.parent
        if not is_own or isinstance(source, nn.Constant) or first.setdefault(value, index) != index:
            yield index


def _copy(value: SSAValue, target: Target) -> list[Operation] | None:
    """Returns the ops of a copy: none if the target has an Identity, and None if it cannot copy."""
    if not is_tensor_type(value.type):
        since = 16 if isinstance(value.type, OptionalType) else 14
        if (target.opset or since) < since:
            cause = f"there is no Identity for it before opset {since}"
            raise PlanishError(f"{_passing_on(value)}, but {cause}")
    for copy in (nn.Identity, *_COPIES):
        with building_detached() as made:
            try:
                is_accepted = target.check(copy(value)) is None
            except (InvalidOp, UnknownRank):
                is_accepted = False
        if is_accepted and copy is not nn.Identity:
            return made
        for op in made:
            op.drop_all_references()
        if is_accepted:
            return []
    return None


def _passing_on(value: SSAValue) -> str:
    name = names.value_name(value)
    return f"'{name}' is passed on as an output" if name else "a value is passed on as an output"
