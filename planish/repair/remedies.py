"""The limits that could describe a runtime's fault, from the narrowest to the widest.

Most lead nowhere. A limit is a remedy only if legalization then spells the failing piece in
another way, and the runtime takes that.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.analysis.constants import is_constant
from planish.checking.compare.on_runtime import FailedStep
from planish.dialects import dtypes, nn
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.dialects.tensor import UnknownRank
from planish.formats.onnx.emission import emit_node, node_type, qualified_type
from planish.formats.onnx.proto.bindings import schema
from planish.formats.onnx.proto.node import Argument, Node, NoMapping, plain_value
from planish.formats.onnx.versions import DEFAULT_OPSET, standard_opset
from planish.repair.lessons import Lesson
from planish.repair.locating import Culprit
from planish.transforms.targets.profile.conditions import CONDITIONS
from planish.transforms.targets.profile.limits import Limits
from planish.transforms.targets.profile.op_limits import EVERY_TENSOR, OpLimits

_MOST_SUSPECTS = 8
_OLDER_OPSETS = (22, 20, 19, 17, 16, 13, 12, 11)
"""Each comes just before one that changed many ops, or is common among runtimes."""
_COMMON_TYPES = [
    *("bool", "string", "bfloat16", "float16", "float32", "float64"),
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
]
_PLAIN_VALUES: Sequence[Any] = ({"min": 0}, 1, 0, -1)

NAME_SIZES = Lesson("name_open_sizes", True)


def general_remedies(opset: int | None) -> Iterator[Lesson]:
    yield NAME_SIZES
    yield Lesson("explicit_attributes", True)
    yield from (Lesson("max_opset", n) for n in _OLDER_OPSETS if n < (opset or DEFAULT_OPSET))


def unmet_needs(op: Operation, opset: int | None, limits: Limits) -> Iterator[Lesson]:
    """A need may concern where an op's operands come from, which a small piece does not show."""
    for each in dict.fromkeys([op, *(value.owner for value in op.operands)]):
        if isinstance(each, NnOp) and not isinstance(each, nn.Constant):
            with suppress(NoMapping):
                yield from _Suspect(each, opset or DEFAULT_OPSET, limits).needs()


def remedies(culprit: Culprit, limits: Limits, whole: Operation) -> Iterator[Lesson]:
    """`whole` is the model that the piece was cut from."""
    piece = culprit.piece
    own_opset = standard_opset(piece.model.module)
    nearest_first = [each for op in reversed(piece.ops) for each in (op, *walk(op))]
    suspects = []
    for op in nearest_first:
        if isinstance(op, NnOp) and not isinstance(op, nn.Constant | nn.Yield):
            with suppress(NoMapping):
                suspects.append(_Suspect(op, own_opset or DEFAULT_OPSET, limits))
    yield NAME_SIZES
    # A named need is particular enough to be worth a try however far its op is.
    yield from (lesson for suspect in suspects for lesson in suspect.needs())
    inside = sum(each.op.parent_op() is not piece.model.function for each in suspects)
    near = suspects[: _MOST_SUSPECTS + inside]
    yield from (lesson for suspect in near for lesson in suspect.forms(whole))
    yield from (lesson for suspect in near for lesson in suspect.neighbours())
    for suspect in suspects:
        if culprit.fault.step is FailedStep.VALUES:
            yield Lesson("gives_wrong_values", "as a trial showed", suspect.op_type)
        yield Lesson("without_ops", [suspect.op_type])
    yield from general_remedies(own_opset)


class _Suspect:
    """Lists the limits that one op breaks. Each holds for all ops of that form."""

    def __init__(self, op: NnOp, opset: int, limits: Limits) -> None:
        self.op, self._opset = op, opset
        self._node: Node = emit_node(op, opset)
        self.op_type = qualified_type(self._node)
        self._known = limits.op.get(self.op_type, OpLimits())
        self._schema = None if self._node.domain else schema(self._node.op_type, opset)

    def _lesson(self, key: str, value: Any, *, is_telling: bool = False) -> Lesson:
        return Lesson(key, value, self.op_type, is_telling)

    def _adding(self, key: str, item: Any, *, is_telling: bool = False) -> Lesson:
        """A list replaces that of the profile which it extends, so it repeats what that has."""
        items = list(dict.fromkeys([*getattr(self._known, key), item]))
        return self._lesson(key, items, is_telling=is_telling)

    def needs(self) -> Iterator[Lesson]:
        for name, condition in CONDITIONS.items():
            with suppress(InvalidOp, UnknownRank):
                is_apt = isinstance(self.op, condition.ops) and self.op.operands
                if is_apt and not condition.holds(self.op):
                    yield self._adding("needs", name, is_telling=True)

    def neighbours(self) -> Iterator[Lesson]:
        for source in (value.owner for value in self.op.operands):
            if isinstance(source, NnOp) and not isinstance(source, nn.Constant):
                yield self._adding("not_after", node_type(source))

    def forms(self, whole: Operation) -> Iterator[Lesson]:
        yield self._lesson("explicit_attributes", True)
        yield from self._settings(whole)
        yield from self._types()
        yield from self._shapes()
        for place, given in enumerate(self._node.inputs):
            if isinstance(given, SSAValue):
                port = self._port(place)
                if is_constant(given):
                    yield self._adding("not_constant", port)
                elif place:
                    yield self._adding("constant", port, is_telling=not self._is_data(given))
                if self._schema and place >= self._schema.min_input:
                    yield self._adding("absent", port, is_telling=True)

    def _is_data(self, value: SSAValue) -> bool:
        return (
            self.op.slot(list(self.op.inputs).index(value)).tied
            if value in self.op.inputs
            else True
        )

    def _port(self, place: int) -> str | int:
        formals = self._schema.inputs if self._schema else ()
        return formals[place].name if place < len(formals) else place

    def _settings(self, whole: Operation) -> Iterator[Lesson]:
        """Asks for a plainer value of each attribute, and of each input that acts as one."""
        settings = {name: plain_value(value) for name, value in self._node.attributes.items()}
        for place, given in enumerate(self._node.inputs[1:], 1):
            if isinstance(name := self._port(place), str) and (listed := _integers(given)):
                settings[name] = listed
        for name, value in settings.items():
            items = list(value) if isinstance(value, list | tuple) else [value]
            if isinstance(value, str | bytes):
                choices: Sequence[Any] = self._other_words(name, value, whole)
            elif items and all(isinstance(item, int) for item in items):
                choices = [*_PLAIN_VALUES, {"max": max(items) - 1}]
            else:
                choices = [0, 1] if isinstance(value, float) else []
            # The op itself stores no default.
            is_unusual = name in self.op.field_values and not isinstance(
                value, list | tuple | float
            )
            for choice in choices:
                yield self._lesson(f"attributes.{name}", choice, is_telling=is_unusual)

    def _other_words(self, name: str, value: str | bytes, whole: Operation) -> list[list[str]]:
        """Allows the default, and what the model's other ops of this type have."""
        formal = self._schema.attributes.get(name) if self._schema else None
        others = (getattr(op, name, None) for op in walk(whole) if type(op) is type(self.op))
        words = [formal and formal.default_value.s.decode(), *others]
        own = value.decode() if isinstance(value, bytes) else value
        known = self._known.attributes.get(name)
        words = list(known.choices) if known and known.choices else words
        allowed = list(dict.fromkeys(w for w in words if isinstance(w, str) and w not in ("", own)))
        return [allowed] if allowed else []

    def _types(self) -> Iterator[Lesson]:
        used = list(dict.fromkeys(facts(v).dtype for v in (*self.op.operands, *self.op.results)))
        known = self._known.dtypes.get(EVERY_TENSOR)
        allowed = [name for name in _COMMON_TYPES if not known or dtypes.named(name) in known]
        for dtype in used:
            if dtype is not dtypes.F32:
                others = [name for name in allowed if dtypes.named(name) is not dtype]
                yield self._lesson("dtypes", others, is_telling=dtype is used[0])

    def _shapes(self) -> Iterator[Lesson]:
        shapes = [facts(value).shape for value in (*self.op.operands, *self.op.results)]
        if not self.op.operands or (first := shapes[0]) is None:
            return
        yield self._lesson("min_rank", len(first) + 1)
        if (highest := max(len(shape or ()) for shape in shapes)) > 2:
            yield self._lesson("max_rank", highest - 1)
        for axis, size in enumerate(first):
            if not isinstance(size, int):
                yield self._adding("fixed_axes", axis)


def _integers(given: Argument) -> list[int]:
    """Returns the elements of a short constant list of integers, such as axes."""
    if isinstance(given, SSAValue) and is_constant(given):
        return list(facts(given).ints or ())
    if isinstance(given, np.ndarray) and given.dtype.kind == "i":
        return list(given.ravel().tolist())
    return []
