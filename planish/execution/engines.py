"""What runs a model: the built-in interpreter, or ONNX Runtime."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, ClassVar

from xdsl.ir import Operation, SSAValue

from planish.dialects import names, nn
from planish.dialects.inference import walk
from planish.execution.errors import Failed
from planish.execution.interpreter import Interpreter
from planish.execution.loaded_model import Subject
from planish.execution.values import Feeds, with_bytes, with_text
from planish.support.errors import PlanishError, nearest

ENGINES = ("auto", "onnxruntime", "builtin")


@dataclass(frozen=True)
class Draw:
    """A random op. Two of one `kind` draw the same numbers from the same seed."""

    kind: str
    op_name: str
    result_name: str

    def __str__(self) -> str:
        return f"{self.kind} '{self.op_name or self.result_name}'"


class Runner(ABC):
    """One model on one engine. Raises `Failed` or `Unsupported`, on loading or on running."""

    engine: ClassVar[str]
    title: ClassVar[str]
    draws: list[Draw]

    def __init__(self, subject: Subject, wanted: Sequence[str] = ()) -> None:
        """`wanted` names inner values to give besides the outputs."""
        self.subject = subject
        self.wanted = list(dict.fromkeys([*(port.name for port in subject.outputs), *wanted]))

    @abstractmethod
    def run(self, feeds: Feeds, seeds: Sequence[int] = ()) -> dict[str, Any]:
        """`seeds` has one seed for each of `draws`, or none."""


def random_ops(subject: Subject) -> list[Operation]:
    return [op for op in walk(subject.module) if isinstance(op, nn.Random) and op.is_random]


class Builtin(Runner):
    engine = "builtin"
    title = "the built-in interpreter"

    def __init__(self, subject: Subject, wanted: Sequence[str] = ()) -> None:
        super().__init__(subject, wanted)
        self._random = random_ops(subject)
        self.draws = [
            Draw(type(op).__name__, names.op_name(op), names.display_name(op))
            for op in self._random
        ]
        self._interpreter = Interpreter()

    def run(self, feeds: Feeds, seeds: Sequence[int] = ()) -> dict[str, Any]:
        subject = self.subject
        kept: dict[SSAValue, Any] = dict.fromkeys(subject.values[name] for name in self.wanted)
        arguments = []
        for port in subject.inputs:
            if port.name in feeds:
                arguments.append(with_bytes(feeds[port.name]))
            elif (default := port.default) is not None:
                arguments.append(default.array())
            else:
                raise Failed(f"the input '{port.name}' has no value")
        kept.update(zip(subject.function.args, arguments, strict=True))

        def keep(value: SSAValue, array: Any) -> None:
            if value in kept:
                kept[value] = array

        self._interpreter.observe = keep
        self._interpreter.seeds = dict(zip(self._random, seeds, strict=False))
        self._interpreter.run(subject.function, arguments)
        return {name: with_text(kept[subject.values[name]]) for name in self.wanted}


def engines_for(name: str) -> list[type[Runner]]:
    """The engines to try, in order."""
    if name not in ENGINES:
        raise PlanishError(f"there is no engine '{name}'{nearest(name, ENGINES)}")
    if name == "builtin":
        return [Builtin]
    if find_spec("onnxruntime") is None:
        if name == "auto":
            return [Builtin]
        raise PlanishError("ONNX Runtime is not installed: pip install onnxruntime")
    from planish.execution.onnxruntime import OnnxRuntime

    return [OnnxRuntime, Builtin] if name == "auto" else [OnnxRuntime]
