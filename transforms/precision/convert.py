"""`--dtype`: computes in another float type, behind the same interface."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import cast

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from planish.dialects import dtypes, inference, names, nn
from planish.dialects.dtypes import BF16, F16, F32, UNKNOWN, Array, DType, widened
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import is_tensor_type
from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError
from planish.transforms.engine.passes import BACK, Pass
from planish.transforms.engine.rule import BEHAVIOUR, Declined, Outcome, Replace, Rule
from planish.transforms.engine.run import Run
from planish.transforms.engine.target import Target
from planish.transforms.precision.needs_fp32 import needs_fp32, out_of_range, underflows_in
from planish.transforms.toolkit.constants import array, derived, is_constant, weights

_MOST_LISTED = 10


@dataclass
class Conversion:
    """What the rules of one run share."""

    to: DType
    needs_fp32: set[NnOp]
    masked: set[SSAValue] = field(default_factory=set)
    """The values that may hold a clamped constant."""
    clamped: dict[str, None] = field(default_factory=dict)
    kept: Counter[str] = field(default_factory=Counter)
    unsupported: Counter[str] = field(default_factory=Counter)

    @property
    def largest(self) -> float:
        return float(self.to.limits.max)

    @property
    def mask(self) -> float:
        """Far enough to hide a score, while six of them still add up to a finite number."""
        return 1e4 if self.to is F16 else 2.0**124

    def converts(self, value: SSAValue | None) -> bool:
        if value is None:
            return False
        dtype = facts(value).dtype
        is_float = is_tensor_type(value.type) and dtype.is_float and dtype.bits >= 16
        return is_float and dtype is not self.to

    def converted(self, value: SSAValue, user: NnOp) -> SSAValue:
        source = value.owner
        if isinstance(source, nn.Cast) and facts(source.x).dtype is self.to:
            return source.x
        if is_constant(value):
            return self._epsilon(value, user) or self.constant(
                value, is_bound=isinstance(user, nn.Clip | nn.Minimum | nn.Maximum)
            )
        return nn.Cast(value, to=self.to).result

    def constant(self, value: SSAValue, *, is_bound: bool = False) -> SSAValue:
        limit, data = self.largest if is_bound else self.mask, widened(array(value))
        beyond = out_of_range(data, self.largest)
        clamp = partial(_clamped, self.largest, limit) if beyond.size else widened
        new = derived(clamp, value, shape=data.shape, dtype=self.to)
        names.set_value_name(new, names.value_name(value))
        if beyond.size:
            worst = float(beyond[np.abs(beyond).argmax()])
            self._report(value, worst, limit)
            self.masked.update([] if is_bound else [new])
        return new

    def _epsilon(self, value: SSAValue, user: NnOp) -> SSAValue | None:
        """For a target without 32 bits: what would round to zero becomes the smallest float."""
        if self.to.bits > 16 or not underflows_in(self.to, value, user):
            return None
        data, smallest = widened(array(value)), float(self.to.limits.smallest_subnormal)
        if not (lost := (data != 0) & (np.abs(data) < smallest)).any():
            return None
        self._report(value, float(data[lost][0]), smallest)
        return nn.constant(np.where(lost, np.copysign(smallest, data), data), self.to)

    def _report(self, value: SSAValue, number: float, limit: float) -> None:
        name = f"'{names.value_name(value)}'" if names.value_name(value) else "a constant"
        self.clamped[f"{name}: {number:g} to {np.copysign(limit, number):g}"] = None


def _clamped(largest: float, limit: float, data: Array) -> Array:
    data = widened(data)
    return np.where(np.isfinite(data) & (np.abs(data) > largest), np.copysign(limit, data), data)


class Converting(Rule):
    conversion: Conversion
    respects_target = False
    rewrites_pinned = True


class ConvertWeights(Converting):
    """A large constant -> cast(the constant in the new type), once for all its users"""

    numerics, roots = BEHAVIOUR, (nn.Constant,)

    def match(self, op: nn.Constant) -> Outcome:
        conversion = self.conversion
        if not conversion.converts(op.result) or weights(op.result).is_small:
            return None
        users = [use.operation for use in op.result.uses]
        if all(user in conversion.needs_fp32 for user in users) or any(
            underflows_in(conversion.to, op.result, user)
            for user in users
            if isinstance(user, NnOp)
        ):
            return None
        return nn.Cast(conversion.constant(op.result), to=facts(op.result).dtype)


class ConvertOp(Converting):
    """op(x) -> cast(op(cast(x))), where a cast and its undoing cancel"""

    numerics, roots = BEHAVIOUR, (NnOp,)

    def match(self, op: NnOp) -> Outcome:
        conversion = self.conversion
        if isinstance(op, nn.Constant | nn.Yield | nn.Opaque) or op.regions:
            return None
        if not any(map(conversion.converts, (*op.operands, *op.results))):
            return None
        if op in conversion.needs_fp32:
            conversion.kept[self.run.target.label(op)] += 1
            return Declined("it needs the range or the digits of its own type")
        if isinstance(op, nn.Cast):
            return self._cast(op)
        if any(_may_be_any_float(op, *input) for input in enumerate(op.inputs)):
            return Declined("the element type of an operand is not known")
        new = self._rebuilt(op)
        target = self.run.target
        if (reason := target.why_unwritable(new)) and not target.why_unwritable(op):
            conversion.unsupported[target.label(op)] += 1
            return Declined(reason)
        if not conversion.masked.isdisjoint(new.operands) and _carries_masks(op):
            conversion.masked.update(new.results)
        names.set_op_name(new, names.op_name(op))
        # An unused result keeps its name too, or it is left out, which some runtimes reject.
        names.set_value_names({new.results[old.index]: names.value_name(old) for old in op.results})
        used = [old for old in op.results if old.first_use] or [op.result]
        return Replace({old: _cast_back(new.results[old.index], old) for old in used})

    def _rebuilt(self, op: NnOp) -> NnOp:
        conversion = self.conversion
        count = 1 if isinstance(op, nn.Resize) else len(op.inputs)  # its scales are 32 bits wide
        inputs: list[SSAValue | Operation | None] = [
            conversion.converted(value, op) if value and conversion.converts(like) else value
            for index, value in enumerate(op.inputs[:count])
            for like in [_typed_twin(op, index, value)]
        ]
        if isinstance(op, nn.Softmax) and conversion.to is F16 and inputs[0] in conversion.masked:
            # A huge mask absorbs the scores, so a row that it hides whole comes out even.
            inputs[0] = nn.Maximum(inputs[0], -conversion.mask / 2)
        return op.with_inputs(*inputs, *op.inputs[count:])

    def _cast(self, op: nn.Cast) -> Outcome:
        conversion = self.conversion
        x = op.x
        if conversion.converts(x) and (is_constant(x) or isinstance(x.owner, nn.Cast)):
            x = conversion.converted(x, op)
        if not conversion.converts(op.result):
            return None if x is op.x else x if facts(x).dtype is op.to else op.with_inputs(x)
        if facts(x).dtype is not conversion.to:
            x = nn.Cast(x, to=conversion.to).result
        return None if x is op.x else _cast_back(x, op.result)


def _typed_twin(op: NnOp, index: int, value: SSAValue | None) -> SSAValue | None:
    """The operand or, if a vendor's op left its element type unknown, one that must share it."""
    if value is None or facts(value).dtype is not UNKNOWN or not op.slot(index).tied:
        return value
    tied = (v for i, v in enumerate(op.inputs) if v is not None and op.slot(i).tied)
    return next((v for v in tied if facts(v).dtype is not UNKNOWN), value)


def _may_be_any_float(op: NnOp, index: int, value: SSAValue | None) -> bool:
    twin = _typed_twin(op, index, value)
    return twin is not None and facts(twin).dtype is UNKNOWN and F32 in op.slot(index).elements


def _carries_masks(op: NnOp) -> bool:
    return op.elementwise or op.moves_data or isinstance(op, nn.Trilu | nn.Pad | nn.Scattering)


def _cast_back(new: SSAValue, old: SSAValue) -> SSAValue:
    if facts(new).dtype is facts(old).dtype:
        return new
    if names.value_name(old) and not names.value_name(new):
        names.set_value_name(new, names.value_name(old))
    return nn.Cast(new, to=facts(old).dtype).result


class ConvertPrecision(Pass):
    """Computes in `dtype`, but for the ops that it would break. Constants are clamped to fit."""

    name = "nn-convert-precision"
    phase = BACK
    rules = (ConvertWeights, ConvertOp)
    single_sweep = needs_cleanup = True

    def applies(self) -> bool:
        return self.dtype is not None

    def is_asked_for(self) -> bool:
        return True

    def transform(self, module: ModuleOp, run: Run) -> bool:
        if self.dtype is None:
            raise PlanishError(f"{self.name} needs the option dtype")
        to = float_type(self.dtype)
        if to is BF16 and (run.target.opset or 13) < 13:
            raise PlanishError(f"opset {run.target.opset} has no bfloat16; add --opset 22")
        ops = [op for op in inference.walk(module) if isinstance(op, NnOp)]
        conversion = Conversion(to, needs_fp32(ops, to) if run.target.holds(F32) else set())
        rules = cast(list[Converting], self.make_rules(run))
        for rule in rules:
            rule.conversion = conversion
        changed = self.run_rules(rules, module, run)
        for message in _report(conversion, run.target):
            run.say(module, Diagnostic("warning", message))
        return changed


def float_type(name: str) -> DType:
    if (to := dtypes.named(name)) not in (F16, BF16, F32):
        raise PlanishError(f"--dtype is fp16, bf16 or fp32, not '{name}'")
    return to


def _report(conversion: Conversion, target: Target) -> list[str]:
    def counted(ops: Counter[str]) -> str:
        return ", ".join(f"{count} {name}" for name, count in ops.most_common())

    to, clamped, lines = conversion.to.name, list(conversion.clamped), []
    if clamped:
        rest = len(clamped) - _MOST_LISTED
        listed = clamped[:_MOST_LISTED] + [f"and {rest} more"] * (rest > 0)
        lines.append("\n  ".join([f"clamped these constants to fit {to}:", *listed]))
    if conversion.kept:
        lines.append(
            f"kept in 32 bits or more, as {to} could break them: {counted(conversion.kept)}"
        )
    if conversion.unsupported:
        lines.append(f"opset {target.opset} has no {to} for {counted(conversion.unsupported)}")
    return lines
