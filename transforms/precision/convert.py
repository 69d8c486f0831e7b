"""`--dtype`: computes in another float type, behind the same interface."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import cast

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import ReturnOp
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant, weights
from planish.dialects import dtypes, inference, names, nn
from planish.dialects.dtypes import BF16, F16, F32, UNKNOWN, Array, DType, widened
from planish.dialects.inference import facts
from planish.dialects.interfaces import tied_operands
from planish.dialects.op import NnOp
from planish.dialects.tensor import is_tensor_type
from planish.execution.errors import Unsupported
from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.transforms.legalize.illegal_ops import IllegalOp, LegalizationError
from planish.transforms.precision.magnitudes import HEADROOM, Constants, Peaks, measure_peaks
from planish.transforms.precision.masks import ClampedMask, find_masks, mask_value, with_even_rows
from planish.transforms.precision.needs_fp32 import needs_fp32
from planish.transforms.precision.without_fp32 import out_of_range
from planish.transforms.rewrite.options import CREATING
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import BEHAVIOUR, Declined, Outcome, Replace, Rule
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import Target
from planish.transforms.toolkit.constants import derived

_MOST_LISTED = 10


@dataclass
class PrecisionPlan:
    """What the rules of one run share."""

    to: DType
    constants: Constants
    needs_fp32: set[NnOp]
    mask_of: dict[NnOp, ClampedMask]
    """Maps each op that a clamped mask flows through to that mask."""
    clamped: dict[str, None] = field(default_factory=dict)
    kept: Counter[str] = field(default_factory=Counter)
    unsupported: Counter[str] = field(default_factory=Counter)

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
            return self._epsilon(value, user) or self.constant(value, user in self.mask_of)
        return nn.Cast(value, to=self.to).result

    def constant(self, value: SSAValue, is_mask: bool) -> SSAValue:
        """Converts a constant. One out of range is a mask, or else a bound that stands for none."""
        largest, is_large = self.constants.largest, self.constants.is_large(value)
        limit = mask_value(self.to) if is_mask else largest
        clamp = partial(_clamped, largest, limit) if is_large else widened
        new = derived(clamp, value, shape=weights(value).shape, dtype=self.to)
        names.set_value_name(new, names.value_name(value))
        if is_large:
            self._report(value, self.constants.peak(value), limit)
        return new

    def _epsilon(self, value: SSAValue, user: NnOp) -> SSAValue | None:
        """Keeps an epsilon that may grow from rounding to zero, on a target without 32 bits."""
        if not self.constants.underflows(value, user):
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
    conversion: PrecisionPlan
    respects_target = False
    rewrites_pinned = True


class ConvertWeights(Converting):
    """A large constant -> cast(the constant in the new type), once for all its users"""

    numerics = BEHAVIOUR
    roots = (nn.Constant,)

    def match(self, op: nn.Constant) -> Outcome:
        conversion = self.conversion
        if not conversion.converts(op.result) or weights(op.result).is_small:
            return None
        users = [use.operation for use in op.result.uses]
        constants = conversion.constants
        if all(user in conversion.needs_fp32 for user in users) or any(
            constants.underflows(op.result, user) for user in users if isinstance(user, NnOp)
        ):
            return None
        is_mask = all(user in conversion.mask_of for user in users)
        if constants.is_large(op.result) and not is_mask:
            return None
        return nn.Cast(conversion.constant(op.result, is_mask), to=facts(op.result).dtype)


class ConvertOp(Converting):
    """op(x) -> cast(op(cast(x))), where a cast and its undoing cancel"""

    numerics = BEHAVIOUR
    roots = (NnOp,)

    def match(self, op: NnOp) -> Outcome:
        conversion = self.conversion
        if isinstance(op, nn.Constant | nn.Yield | nn.Opaque) or op.regions:
            return None
        if not any(map(conversion.converts, (*op.operands, *op.results))):
            return None
        if op in conversion.needs_fp32:
            conversion.kept[self.target.label(op)] += 1
            return Declined("it needs the range or the digits of its own type")
        if isinstance(op, nn.Cast):
            return self._cast(op)
        if any(_may_be_any_float(op, *input) for input in enumerate(op.inputs)):
            return Declined("the element type of an operand is not known")
        new = self._rebuilt(op)
        target = self.target
        if (illegal := target.check_writable(new)) and not target.check_writable(op):
            conversion.unsupported[target.label(op)] += 1
            return Declined(illegal.message)
        names.set_op_name(new, names.op_name(op))
        # An unused result keeps its name too, or it is left out, which some runtimes reject.
        names.set_value_names({new.results[old.index]: names.value_name(old) for old in op.results})
        used = [old for old in op.results if old.first_use] or [op.result]
        return Replace({old: _cast_back(new.results[old.index], old) for old in used})

    def _rebuilt(self, op: NnOp) -> NnOp:
        conversion = self.conversion
        inputs = list(op.inputs)
        count = 1 if isinstance(op, nn.Resize) else len(inputs)  # its scales are 32 bits wide
        for index, value in enumerate(op.inputs[:count]):
            if value and conversion.converts(_typed_twin(op, index, value)):
                inputs[index] = conversion.converted(value, op)
        new = op.with_inputs(*inputs)
        masked = conversion.mask_of[op].softmaxes.get(op) if op in conversion.mask_of else None
        if masked is None or conversion.to is not F16 or not masked.may_hide_a_row:
            return new
        return op.with_inputs(*with_even_rows(new, masked))

    def _cast(self, op: nn.Cast) -> Outcome:
        conversion = self.conversion
        x = op.x
        if conversion.converts(x) and (is_constant(x) or isinstance(x.owner, nn.Cast)):
            x = conversion.converted(x, op)
        if not conversion.converts(op.result):
            if x is op.x:
                return None
            return x if facts(x).dtype is op.to else op.with_inputs(x)
        if facts(x).dtype is not conversion.to:
            x = nn.Cast(x, to=conversion.to).result
        return None if x is op.x else _cast_back(x, op.result)


def _typed_twin(op: NnOp, index: int, value: SSAValue | None) -> SSAValue | None:
    """Returns the operand or, if a vendor's op left its type unknown, one that must share it."""
    if value is None or facts(value).dtype is not UNKNOWN or not op.slot(index).tied:
        return value
    return next((v for v in tied_operands(op) if facts(v).dtype is not UNKNOWN), value)


def _may_be_any_float(op: NnOp, index: int, value: SSAValue | None) -> bool:
    twin = _typed_twin(op, index, value)
    return twin is not None and facts(twin).dtype is UNKNOWN and F32 in op.slot(index).elements


def _cast_back(new: SSAValue, old: SSAValue) -> SSAValue:
    if facts(new).dtype is facts(old).dtype:
        return new
    if names.value_name(old) and not names.value_name(new):
        names.set_value_name(new, names.value_name(old))
    return nn.Cast(new, to=facts(old).dtype).result


class ConvertPrecision(Pass):
    """Computes in `dtype`, but for the ops that it would break. Masks are clamped to fit."""

    name = "nn-convert-precision"
    reads = CREATING | {"dtype", "best_effort"}
    rules = (ConvertWeights, ConvertOp)
    single_sweep = True

    def applies(self) -> bool:
        return self.options.dtype is not None

    def is_asked_for(self) -> bool:
        return True

    def transform(self, module: ModuleOp, run: Run) -> bool:
        if self.options.dtype is None:
            raise PlanishError(f"{self.name} needs the option dtype")
        to = float_type(self.options.dtype)
        if to is BF16 and (run.target.opset or 13) < 13:
            raise PlanishError(
                f"opset {run.target.opset} has no bfloat16; add {option('opset', 22)}"
            )
        ops = [op for op in inference.walk(module) if isinstance(op, NnOp)]
        peaks, unmeasured = _measure(module, ops, run) if to.bits == 16 else ({}, None)
        conversion = self._plan(ops, to, peaks, run.target)
        rules = cast(list[Converting], self.make_rules(run))
        for rule in rules:
            rule.conversion = conversion
        changed = self.run_rules(rules, module, run)
        for message in filter(None, [*_report(conversion, run.target), unmeasured]):
            run.say(module, Diagnostic("warning", message))
        return changed

    def _plan(self, ops: list[NnOp], to: DType, peaks: Peaks, target: Target) -> PrecisionPlan:
        constants = Constants(to)
        _require_outputs_to_fit(ops, constants, peaks)
        masks = [
            mask
            for mask in find_masks(ops, constants)
            if all(peaks.get(score, 0) * HEADROOM < mask_value(to) for score in mask.scores)
        ]
        kept: set[NnOp] = set()
        found = [] if target.holds(F32) else list(out_of_range(ops, constants, masks, peaks))
        if found and not self.options.best_effort:
            heading = f"{target.title} has no float32, and {to.name} would break these ops"
            listed = [IllegalOp(target.label(op), names.display_name(op), why) for op, why in found]
            hint = f"{option('best_effort', True)} leaves them in 32 bits, for the CPU"
            raise LegalizationError.of(heading, listed, hint, names.place(found[0][0]))
        if found or target.holds(F32):
            kept = needs_fp32(ops, constants, masks, peaks)
        clamped = (mask for mask in masks if mask.ops.isdisjoint(kept))
        return PrecisionPlan(to, constants, kept, {op: mask for mask in clamped for op in mask.ops})


def _measure(module: ModuleOp, ops: list[NnOp], run: Run) -> tuple[Peaks, str | None]:
    """Returns the peaks on the run's samples, and a warning if any value has none."""
    if not run.samples:
        risk = f"so a large activation may overflow; {option('data')} measures them on real inputs"
        return {}, f"ranges were not measured, {risk}"
    try:
        peaks = measure_peaks(module, run.samples)
    except Unsupported as error:
        return {}, f"ranges were not measured, as {error.message}"
    inner = (op for op in ops if isinstance(op.parent_op(), nn.ControlFlow) and op.results)
    computed = (op.result for op in inner if not is_constant(op.result))
    if count := sum(facts(value).dtype.is_float and value not in peaks for value in computed):
        return peaks, f"ranges were not measured for {count} ops that the data does not reach"
    return peaks, None


def _require_outputs_to_fit(ops: list[NnOp], constants: Constants, peaks: Peaks) -> None:
    """No op in 32 bits can save an output that has the narrow type itself."""
    for op in (op for op in ops if isinstance(op, nn.Cast) and op.to is constants.to):
        is_output = any(isinstance(use.operation, ReturnOp) for use in op.result.uses)
        if is_output and (peak := peaks.get(op.x, 0)) > constants.largest:
            cause = f"an output reaches {peak:g} on the data, so it cannot be {op.to.name}"
            raise PlanishError(f"{cause}; leave its type as it is", names.place(op))


def float_type(name: str) -> DType:
    if (to := dtypes.named(name)) not in (F16, BF16, F32):
        raise PlanishError(f"{option('dtype')} is fp16, bf16 or fp32, not '{name}'")
    return to


def _report(conversion: PrecisionPlan, target: Target) -> list[str]:
    def counted(ops: Counter[str]) -> str:
        return ", ".join(f"{count} {name}" for name, count in ops.most_common())

    to, clamped, lines = conversion.to.name, list(conversion.clamped), []
    if clamped:
        rest = len(clamped) - _MOST_LISTED
        listed = [*clamped[:_MOST_LISTED], f"and {rest} more"] if rest > 0 else clamped
        lines.append("\n  ".join([f"clamped these constants to fit {to}:", *listed]))
    if conversion.kept:
        kept = counted(conversion.kept)
        lines.append(f"kept in 32 bits or more, as {to} could break them: {kept}")
    if conversion.unsupported:
        lines.append(f"opset {target.opset} has no {to} for {counted(conversion.unsupported)}")
    return lines
