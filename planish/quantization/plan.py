"""What the quantiser has decided, and the base of the rules that carry it out."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, cast

from xdsl.ir import BlockArgument, Operation, SSAValue

from planish.analysis.origins import source_of
from planish.dialects import dims, names, nn
from planish.dialects.dtypes import F32, U8, Array
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.weights import Weights
from planish.quantization.kernels import IntegerKernels
from planish.quantization.ranges import MIDDLE, ScaleAndZeroPoint
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.rule import BEHAVIOUR, Rule
from planish.transforms.rewrite.run import Run
from planish.transforms.toolkit.build import Value

if TYPE_CHECKING:
    from planish.quantization.layers import WeightUse
    from planish.quantization.rounded import QuantizedWeights

_FEW_ROWS = 16


@dataclass
class Plan:
    weights: dict[Operation, list[tuple[WeightUse, QuantizedWeights]]] = field(default_factory=dict)
    left_alone: dict[Operation, str] = field(default_factory=dict)
    results: dict[Operation, ScaleAndZeroPoint] = field(default_factory=dict)
    """The ops whose results all users get in 8 bits."""
    operands: dict[Operation, dict[int, ScaleAndZeroPoint]] = field(default_factory=dict)
    """What each op of the static region takes in 8 bits, by the operand's index."""
    gated: dict[Operation, ScaleAndZeroPoint] = field(default_factory=dict)
    """The convolutions whose activation is computed in integers, and how each hands it over."""
    unused_factors: dict[Operation, Array] = field(default_factory=dict)
    """Each Mul that equalises channels which stay floats, and its factors."""
    steady: dict[Operation, bool] = field(default_factory=dict)
    """The products whose input is steady, and whether each takes its calibrated range."""
    equalizing: dict[Operation, None] = field(default_factory=dict)
    """The ops that the products' rules have made to equalise their inputs."""
    has_cache: bool = False
    has_token_branch: bool = False
    """Whether a single token will get ops of its own, so that the planned ones serve prompts."""
    has_blocks: bool = False
    """Whether the model's opset and its target quantise in blocks, and fast."""
    kernels: IntegerKernels = field(default_factory=IntegerKernels)

    @property
    def opset(self) -> int:
        schemes = (rounded.scheme for uses in self.weights.values() for _, rounded in uses)
        return max((scheme.opset for scheme in schemes), default=0)

    def takes_few_rows(self, x: SSAValue) -> bool:
        """Whether starting an op on `x` mostly costs more than its work, as for a new token."""
        *rows, _ = facts(x).shape or (dims.unknown(), 1)
        is_given = isinstance(source_of(x), BlockArgument)  # as an encoder's states are
        return (self.has_cache and not is_given) or dims.at_most(math.prod(rows), _FEW_ROWS)

    def for_copy(self, twins: Mapping[Operation, Operation]) -> Plan:
        """The same plan for a copy of the model, without the ops that the copy has lost."""
        tables = {name: table for name, table in vars(self).items() if isinstance(table, dict)}
        for name, table in tables.items():
            tables[name] = {twins[op]: x for op, x in table.items() if op in twins}
        return replace(self, **cast(dict[str, Any], tables))


class PlannedRule(Rule):
    numerics = BEHAVIOUR
    respects_target = False  # the plan has only schemes that the target can be fitted to

    def __init__(self, plan: Plan, options: Options, run: Run) -> None:
        super().__init__(options, run, is_asked_for=True)
        self.plan = plan

    def planned(self, op: NnOp) -> tuple[WeightUse, QuantizedWeights] | None:
        """The quantised weights of an op that has one tensor of them."""
        return self.plan.weights[op][0] if op in self.plan.weights else None

    def fake_quantized(self, x: Value, parameters: ScaleAndZeroPoint) -> Value:
        """`x` through 8 bits and back, unless it has just come that way."""
        source = x.owner if isinstance(x, SSAValue) else x
        if isinstance(source, nn.DequantizeLinear) and isinstance(
            source.x.owner, nn.QuantizeLinear
        ):
            return x
        dtype, scale = self.plan.kernels.activations, nn.constant(parameters.scale, F32)
        zero_point = nn.constant(parameters.zero_point - (0 if dtype is U8 else MIDDLE), dtype)
        return nn.DequantizeLinear(nn.QuantizeLinear(x, scale, zero_point), scale, zero_point)


def named_after(old: SSAValue, suffix: str, data: Weights | Array) -> SSAValue:
    """A new constant, with the name of `old` and a suffix."""
    constant, source = nn.constant(data), old.owner
    stem = names.value_name(source.x if isinstance(source, nn.Transpose) else old)
    names.set_value_name(constant, f"{stem}_{suffix}" if stem else "")
    return constant


def levels_of(rounded: QuantizedWeights, old: SSAValue, axis: int) -> Value:
    """The constant that holds the levels, with the channels along `axis`."""
    levels = named_after(old, "quantized", rounded.stored_levels)
    return levels if axis == rounded.stored_axis else nn.Transpose(levels, perm=(1, 0))
