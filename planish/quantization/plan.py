"""What the quantiser has decided, and the base of the rules that carry it out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from xdsl.ir import Operation, SSAValue

from planish.dialects import names, nn
from planish.dialects.dtypes import F32, U8, Array
from planish.dialects.op import NnOp
from planish.dialects.weights import Weights
from planish.transforms.rewrite.rule import BEHAVIOUR, Rule
from planish.transforms.toolkit.build import Value

if TYPE_CHECKING:
    from planish.quantization.layers import Use
    from planish.quantization.ranges import Range
    from planish.quantization.rounded import Rounded


@dataclass
class Plan:
    weights: dict[Operation, list[tuple[Use, Rounded]]] = field(default_factory=dict)
    left_alone: dict[Operation, str] = field(default_factory=dict)
    results: dict[Operation, Range] = field(default_factory=dict)
    """The ops whose results all users get in 8 bits."""
    operands: dict[Operation, dict[int, Range]] = field(default_factory=dict)
    """What each op of the static part takes in 8 bits, by the operand's index."""

    @property
    def opset(self) -> int:
        forms = (rounded.form for uses in self.weights.values() for _, rounded in uses)
        return max((form.opset for form in forms), default=0)

    def for_copy(self, twins: Mapping[Operation, Operation]) -> Plan:
        """Without the ops that the copy no longer has."""
        tables: list[dict[Operation, Any]] = list(vars(self).values())
        return Plan(*({twins[op]: x for op, x in table.items() if op in twins} for table in tables))


class PlannedRule(Rule):
    numerics = BEHAVIOUR
    respects_target = False  # the plan has only forms that the target can be fitted to
    asked_by = "planish quantize"
    plan: Plan

    def planned(self, op: NnOp) -> tuple[Use, Rounded] | None:
        """For an op that has one tensor of weights."""
        return self.plan.weights[op][0] if op in self.plan.weights else None


def named_after(old: SSAValue, suffix: str, data: Weights | Array) -> SSAValue:
    """A new constant."""
    constant, source = nn.constant(data), old.owner
    stem = names.value_name(source.x if isinstance(source, nn.Transpose) else old)
    names.set_value_name(constant, f"{stem}_{suffix}" if stem else "")
    return constant


def levels_of(rounded: Rounded, old: SSAValue, axis: int) -> Value:
    """With the channels along `axis`."""
    levels = named_after(old, "quantized", rounded.stored_levels)
    return levels if axis == rounded.stored_axis else nn.Transpose(levels, perm=(1, 0))


def in_range(x: Value, range_: Range) -> Value:
    """`x` through 8 bits and back, unless it has just come that way."""
    source = x.owner if isinstance(x, SSAValue) else x
    if isinstance(source, nn.DequantizeLinear) and isinstance(source.x.owner, nn.QuantizeLinear):
        return x
    parameters = nn.constant(range_.scale, F32), nn.constant(range_.zero_point, U8)
    return nn.DequantizeLinear(nn.QuantizeLinear(x, *parameters), *parameters)
