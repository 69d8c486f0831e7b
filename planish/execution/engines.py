"""What runs a model: the built-in interpreter, or a runtime."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, ClassVar

from xdsl.ir import Operation, SSAValue

from planish.dialects import names, nn
from planish.dialects.inference import walk
from planish.execution.engine_names import ENGINES, RUNTIMES, absence, is_installed
from planish.execution.interpreter import Interpreter
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import Feeds, arguments_for, with_text
from planish.support.errors import PlanishError, nearest

_PREFERRED = "onnxruntime"


@dataclass(frozen=True)
class RandomOp:
    """A random op. Two of one `kind` draw the same numbers from the same seed."""

    kind: str
    op_name: str
    result_name: str

    def __str__(self) -> str:
        return f"{self.kind} '{self.op_name or self.result_name}'"


class ModelRunner(ABC):
    """One model on one engine, with the engine's own optimizations off.

    Raises `Failed` or `Unsupported`, on loading or on running. Make and use one inside
    `child_process.workspace()`.
    """

    engine: ClassVar[str]
    title: ClassVar[str]
    is_reference: ClassVar[bool] = False
    """Whether the engine follows ONNX closely enough to say what a model should compute."""
    random_ops: list[RandomOp]

    def __init__(self, model: LoadedModel, fetches: Sequence[str] = ()) -> None:
        """Loads `model`. `fetches` names inner values to return besides the outputs."""
        self.model = model
        self.fetches = list(dict.fromkeys([*(port.name for port in model.outputs), *fetches]))

    @abstractmethod
    def run(self, feeds: Feeds, seeds: Sequence[int] = ()) -> dict[str, Any]:
        """Returns the values of `fetches`. `seeds` has one for each of `random_ops`, or none."""

    def default_session(self) -> "ModelRunner | None":
        """The same model with the engine's optimizations on, or None if the engine has none."""
        return None


def find_random_ops(model: LoadedModel) -> list[Operation]:
    return [op for op in walk(model.module) if isinstance(op, nn.Random) and op.is_random]


class Builtin(ModelRunner):
    engine = "builtin"
    title = "the built-in interpreter"
    is_reference = True

    def __init__(
        self,
        model: LoadedModel,
        fetches: Sequence[str] = (),
        interpreter: Interpreter | None = None,
    ) -> None:
        super().__init__(model, fetches)
        self._random = find_random_ops(model)
        self.random_ops = [
            RandomOp(type(op).__name__, names.op_name(op), names.display_name(op))
            for op in self._random
        ]
        self._interpreter = interpreter or Interpreter()

    def run(self, feeds: Feeds, seeds: Sequence[int] = ()) -> dict[str, Any]:
        model = self.model
        kept: dict[SSAValue, Any] = dict.fromkeys(model.values[name] for name in self.fetches)
        arguments = arguments_for(model.inputs, feeds)
        kept.update(zip(model.function.args, arguments, strict=True))

        def keep(value: SSAValue, array: Any) -> None:
            if value in kept:
                kept[value] = array

        self._interpreter.observe = keep
        self._interpreter.seeds = dict(zip(self._random, seeds, strict=False))
        self._interpreter.run(model.function, arguments)
        return {name: with_text(kept[model.values[name]]) for name in self.fetches}


def engines_for(name: str) -> list[type[ModelRunner]]:
    """Returns the engines that a value of `--engine` stands for, in the order to try them."""
    if name not in ENGINES:
        raise PlanishError(f"there is no engine '{name}'{nearest(name, ENGINES)}")
    if name == "auto":
        return [*(engines_for(_PREFERRED) if is_installed(_PREFERRED) else ()), Builtin]
    if name == "builtin":
        return [Builtin]
    engine: type[ModelRunner] = resolve_name(f"{__package__}.runtime:{RUNTIMES[name].runner}")
    if not is_installed(name):
        raise PlanishError(f"{engine.title} {absence(name)}")
    return [engine]
