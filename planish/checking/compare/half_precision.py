"""Two differences that 16-bit floats cause without a fault: kept digits, and overflow.

A runtime without 16-bit kernels computes in 32 bits and rounds only some of the values in between.
A right rewrite changes which.
"""

from contextlib import suppress
from functools import cached_property

import numpy as np
from xdsl.ir import OpResult
from xdsl.rewriter import InsertPoint, Rewriter

from planish.checking.compare.model_pair import ModelPair
from planish.checking.inputs.trials import Trial
from planish.checking.tolerance import GROSS_ERROR, Mismatch
from planish.dialects import nn
from planish.dialects.dtypes import BF16, F16
from planish.dialects.inference import facts, walk
from planish.execution.engines import ModelRunner
from planish.execution.errors import Failed, Unsupported
from planish.execution.loaded_model import LoadedModel


class StrictRounding:
    """Runs copies of both models in which every 16-bit value is really rounded."""

    def __init__(self, pair: ModelPair) -> None:
        self._pair, self._baseline = pair, pair.baseline

    def remaining(self, trial: Trial, found: dict[str, Mismatch]) -> dict[str, Mismatch] | None:
        """Returns the copies' mismatches, or None if BEFORE has no 16-bit values or one fails."""
        pair = self._pair
        if not _half_values(self._baseline.model):
            return None
        with suppress(Failed, Unsupported):
            copied = pair.expected(trial, pair.sensitivity.results_of_copy(trial))
            if pair.mismatches(trial, trial.results, copied):
                return None  # a fault of the reader or the writer, which both copies would share
            before = self._baseline.run_on(self._before, trial)
            after = pair.run_on(self._after, trial)
            remaining = pair.mismatches(trial, before, after)
            if not (remaining and trial.style.is_large and self._overflows(trial)):
                return remaining
            # Where the runtime spared BEFORE the overflow, AFTER must at least come close.
            spared = pair.mismatches(trial, trial.results, pair.expected(trial, before))
            return {n: m for n, m in found.items() if n in spared and m.relative > GROSS_ERROR}
        return None

    def _overflows(self, trial: Trial) -> bool:
        """Whether a 16-bit value inside BEFORE is infinite on this trial, but not on the first."""
        baseline, model = self._baseline, self._before.model
        half = set(_half_values(model))
        names = [name for name, value in model.values.items() if value in half]
        runner = baseline.engine(model, names)

        def infinite(trial: Trial) -> set[str]:
            values = baseline.run_on(runner, trial)
            return {name for name in names if np.isinf(values.get(name, 0)).any()}

        return bool(infinite(trial) - infinite(baseline.first))

    @cached_property
    def _before(self) -> ModelRunner:
        baseline = self._baseline
        return baseline.engine(_with_barriers(baseline.model), baseline.runner.fetches)

    @cached_property
    def _after(self) -> ModelRunner:
        return self._baseline.engine(_with_barriers(self._pair.after))


def _half_values(model: LoadedModel) -> list[OpResult]:
    ops = (op for op in walk(model.function) if not isinstance(op, nn.Constant))
    return [value for op in ops for value in op.results if facts(value).dtype in (F16, BF16)]


def _with_barriers(model: LoadedModel) -> LoadedModel:
    """Puts two Identity ops after each 16-bit value of a copy. ONNX Runtime would widen one."""
    copy = model.copy()
    for value in _half_values(copy):
        if uses := list(value.uses):
            first = nn.Identity(value)
            second = nn.Identity(first.result)
            Rewriter.insert_op([first, second], InsertPoint.after(value.op))
            for use in uses:
                use.operation.operands[use.index] = second.result
    return copy
