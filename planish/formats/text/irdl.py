"""The nn dialect and those of plugins in IRDL, for `mlir-opt --irdl-file`.

An IRDL constraint stands for one type, and a variadic group shares one constraint. So each operand
gets its own, and a list of operands is a row of optional ones. IRDL then needs to be told which are
present, by the segment sizes that the generic form carries.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from xdsl.dialects.builtin import DenseArrayBase, i32
from xdsl.ir import Attribute, Operation

from planish.dialects import fields, nn, plugins
from planish.dialects.attributes import TYPES
from planish.dialects.op import NnOp
from planish.dialects.ops.plugin import PluginOp
from planish.dialects.syntax import SEGMENT_SIZES

DISTINCT_TYPES = 16
"""This many values of a list may differ in type. Any further ones must share one."""

_TENSOR = ("!builtin.tensor", "!builtin.unranked_tensor")
_NUMBER = ("#builtin.float", "#builtin.integer")
_LIST = ("#builtin.dense_array", "#builtin.array")
_DATA = ("#builtin.dense_int_or_fp_elements", "#builtin.dense_string_elements")
_FIELD_KINDS: dict[type, tuple[str, ...]] = {
    fields.Int: ("#builtin.integer",),
    fields.Bool: ("#builtin.integer", "#builtin.unit"),
    fields.Float: _NUMBER,
    fields.Text: ("#builtin.string",),
    fields.Ints: _LIST,
    fields.ListOf: _LIST,
    fields.ElementType: ("#builtin.type",),
    fields.TensorData: (*_DATA, "#builtin.dense_resource_elements", "@nn::@weights"),
}
_WITH_OPTIONAL_RESULTS = (
    nn.Attention,
    nn.ControlFlow,
    nn.Dropout,
    nn.EmbedLayerNormalization,
    nn.LayerNormalization,
    nn.MaxPool,
    nn.MicrosoftAttention,
    nn.MultiHeadAttention,
    nn.Recurrent,
    nn.SimplifiedLayerNormalization,
    nn.SkipNormalization,
    nn.Split,
)


class _Segment(NamedTuple):
    name: str
    variadicity: str = "single"


def _row(stem: str, fewest: int) -> list[_Segment]:
    kinds = ["single"] * fewest + ["optional"] * (DISTINCT_TYPES - fewest) + ["variadic"]
    return [_Segment(f"{stem}_{index}", kind) for index, kind in enumerate(kinds)]


@cache
def _operand_groups(op: type[NnOp]) -> list[_Segment]:
    groups = []
    for slot in op.slots:
        if isinstance(slot, fields.Operands):
            groups += _row(slot.name, 0)
        else:
            is_optional = isinstance(slot, fields.OptionalOperand)
            groups.append(_Segment(slot.name, "optional" if is_optional else "single"))
    return groups


@cache
def _result_groups(op: type[NnOp]) -> list[_Segment]:
    if op is nn.Yield:
        return []
    # A plugin's op with inference of its own does not say how many results it can have.
    is_open = op not in nn.OPS and op.infer is not PluginOp.infer
    if is_open or op.fewest_results != 1 or issubclass(op, _WITH_OPTIONAL_RESULTS):
        return _row("result", op.fewest_results)
    return [_Segment("result")]


def segment_sizes(op: NnOp) -> dict[str, Attribute]:
    """The attributes that tell IRDL which operands and results are present, where it must ask."""
    sides = (_operand_groups(type(op)), op.inputs), (_result_groups(type(op)), op.results)
    return {
        name: DenseArrayBase.from_list(i32, _sizes(groups, values))
        for name, (groups, values) in zip(SEGMENT_SIZES, sides, strict=True)
        if sum(group.variadicity != "single" for group in groups) > 1
    }


def _sizes(groups: list[_Segment], values: Sequence[object]) -> list[int]:
    sizes = [0] * len(groups)
    for index, value in enumerate(values):
        sizes[min(index, len(groups) - 1)] += value is not None
    return sizes


class _Body:
    """The lines of one definition."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def define(self, text: str) -> str:
        name = f"%{len(self.lines)}"
        self.lines.append(f"{name} = irdl.{text}")
        return name

    def one_of(self, bases: Sequence[str]) -> str:
        """Defines a constraint that takes any of `bases`, or anything if there are none."""
        choices = [self.define(f"base {b}" if b[0] == "@" else f'base "{b}"') for b in bases]
        if len(choices) == 1:
            return choices[0]
        return self.define(f"any_of({', '.join(choices)})" if choices else "any")

    def declare(self, what: str, entries: Sequence[str], brackets: str = "()") -> None:
        if entries:
            self.lines.append(f"irdl.{what} {brackets[0]}{', '.join(entries)}{brackets[1]}")

    def block(self, kind: str, name: str) -> str:
        inside = "".join(f"    {line}\n" for line in self.lines)
        head = f"  irdl.{kind} @{name.partition('.')[2]}"
        return f"{head} {{\n{inside}  }}\n" if inside else f"{head}\n"


def _operation(op: type[NnOp]) -> str:
    body, types = _Body(), _TENSOR if op.region_count == 0 else ()
    for what, groups in (("operands", _operand_groups(op)), ("results", _result_groups(op))):
        body.declare(what, [f"{g.name}: {g.variadicity} {body.one_of(types)}" for g in groups])
    required = {name: f for name, f in op.fields.items() if f.default is fields.REQUIRED}
    entries = [f'"{name}" = {body.one_of(_bases(field))}' for name, field in required.items()]
    body.declare("attributes", entries, "{}")
    regions = range(op.region_count or 0)
    body.declare("regions", [f"region_{i}: {body.define('region with size 1')}" for i in regions])
    return body.block("operation", op.name)


def _bases(field: object) -> tuple[str, ...]:
    return next((bases for kind, bases in _FIELD_KINDS.items() if isinstance(field, kind)), ())


def _parametric(kind: str, name: str, parameters: Sequence[str], bases: Sequence[str] = ()) -> str:
    body = _Body()
    body.declare("parameters", [f"{parameter}: {body.one_of(bases)}" for parameter in parameters])
    return body.block(kind, name)


def describe_dialects() -> str:
    types = (
        _parametric("type", t.name, list(dict(t.get_irdl_definition().parameters))) for t in TYPES
    )
    weights = _parametric("attribute", "nn.weights", ["key"], ["#builtin.string"])
    others = (_dialect(each.name, each.operations) for each in plugins.dialects())
    return "".join([_dialect("nn", nn.OPS, *types, weights), *others])


def _dialect(name: str, ops: Iterable[type[Operation]], *definitions: str) -> str:
    own = sorted((op for op in ops if issubclass(op, NnOp)), key=lambda op: op.name)
    return f"irdl.dialect @{name} {{\n{''.join((*definitions, *map(_operation, own)))}}}\n"
