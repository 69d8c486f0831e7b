"""Compares AFTER's outputs with the baseline's, trial by trial, on one engine."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from planish.checking.compare import random_ops
from planish.checking.compare.deployment import DefaultSession
from planish.checking.compare.first_difference import DifferingValue, InnerValues
from planish.checking.compare.half_precision import StrictRounding
from planish.checking.compare.model_pair import ModelPair
from planish.checking.compare.same_bits import BitComparison
from planish.checking.compare.selections import Selections
from planish.checking.compare.trial_loop import FailedTrial, run_trials
from planish.checking.inputs.trials import USUAL_COUNT, Trial
from planish.checking.result import CheckResult, with_details, with_error, wrong_output
from planish.checking.tolerance import Mismatch
from planish.execution.engines import Builtin
from planish.execution.errors import Crashed, Failed, Unsupported
from planish.execution.values import Feeds, has_empty
from planish.support.option_names import option
from planish.support.progress import progress

_HIGH_SENSITIVITY = 0.01
"""With a sensitivity above this, an output could hide a fault, so inner values are compared."""
_SAME_SEEDS = "both models were given the same random numbers"


@dataclass(frozen=True)
class _RoundingError:
    """A mismatch that the original's own sensitivity to rounding explains."""

    output: str
    mismatch: Mismatch
    sensitivity: float


class OutputComparison:
    def __init__(self, pair: ModelPair, only_trial: int | None) -> None:
        self._pair, self._baseline, self._only_trial = pair, pair.baseline, only_trial
        self._rounding_errors: list[_RoundingError] = []
        self._stable_values: int | None = None
        self._other_selection: tuple[str, Mismatch] | None = None
        self._skipped: set[Trial] = set()
        """Trials with an empty input that the engine could not judge."""
        self._strict_rounding = StrictRounding(pair)
        compares_bits = pair.options.compares_bits and pair.options.tolerance.is_default
        self._bits = BitComparison(pair) if compares_bits else None
        self._notes: dict[str, str] = {}
        """The notes for the report of models that are the same, by topic."""

    def result(self, traces: bool) -> CheckResult:
        try:
            with progress("Loading"):
                self._runner = self._baseline.engine(self._pair.after)
        except Failed as error:
            return CheckResult("different", f"AFTER fails to load: {error.message}")
        pairings, is_complete = random_ops.pairings(
            self._baseline.runner.random_ops, self._runner.random_ops
        )
        failures = []
        for pairing in pairings:
            self._pair.pairing = pairing
            if (failed := self._on_trials()) is None:
                return self._agreement(list(self._trials()))
            failures.append(failed)
        if is_complete:
            self._pair.pairing = pairings[0]
            return self._with_cause(failures[0], traces)
        return self._by_distribution()

    def in_default_session(self, agreement: CheckResult) -> CheckResult:
        """Tries AFTER with the runtime's optimizations on, once `result` found no difference."""
        with progress("Trying a default session"):
            trials = (trial for trial in self._trials() if trial not in self._skipped)
            return DefaultSession(self._pair).result(agreement, self._runner, trials)

    def _trials(self) -> Iterator[Trial]:
        trials, only = self._baseline.trials(), self._only_trial
        return trials if only is None else islice(trials, only, only + 1)

    def _on_trials(self) -> FailedTrial | None:
        def judge(trial: Trial) -> CheckResult | None:
            begin(trial.description)
            return self._difference(trial)

        self._rounding_errors, self._stable_values, self._notes = [], None, {}
        with progress("Comparing", USUAL_COUNT if self._only_trial is None else 1) as begin:
            return run_trials(self._trials(), judge)

    def _run(self, trial: Trial) -> Feeds:
        try:
            return self._pair.run_on(self._runner, trial)
        except Failed as error:
            # A kernel may reject an empty operand that ONNX allows, though the meaning is the same.
            is_rejected = has_empty(self._pair.feeds(trial)) and not isinstance(error, Crashed)
            if not is_rejected or isinstance(self._runner, Builtin):
                raise
            try:
                results = self._pair.run_on(Builtin(self._pair.after), trial)
            except (Failed, Unsupported):
                raise error from None
            self._skipped.add(trial)
            self._notes["empty input"] = (
                f"{self._runner.title} cannot run AFTER on an empty input, where {Builtin.title} "
                f"agrees with BEFORE: {error.message}"
            )
            return results

    def _difference(self, trial: Trial) -> CheckResult | None:
        try:
            results = self._run(trial)
        except Failed as error:
            return CheckResult("different", f"AFTER fails to run: {error.message}")
        if self._bits and not (trial in self._skipped or self._baseline.is_undefined(trial)):
            if (changed := self._bits.difference(trial, results)) is not None:
                return changed
            self._notes["bits"] = self._bits.note
        if not (mismatches := self._pair.mismatches(trial, trial.results, results)):
            return None
        if trial in self._skipped and self._agree_when_interpreted(trial, results):
            return None
        if self._baseline.is_undefined(trial):
            self._skipped.add(trial)
            return None
        found = self._beyond_rounding(trial, mismatches)
        if found is None or found.first_departure:
            return found
        is_explained = self._is_due_to_16_bits(trial, mismatches)
        return None if is_explained or self._is_due_to_selection(trial, mismatches) else found

    def _agree_when_interpreted(self, trial: Trial, results: Feeds) -> bool:
        """Compares on the interpreter alone: engines round apart, which quantisation amplifies."""
        with suppress(Failed, Unsupported):
            before = self._baseline.run_on(Builtin(self._baseline.model), trial)
            return not self._pair.mismatches(trial, before, results)
        return False

    def _is_due_to_selection(self, trial: Trial, mismatches: dict[str, Mismatch]) -> bool:
        if not self._pair.options.approximating or not (other := self._selections.explain(trial)):
            return False
        name = max(mismatches, key=lambda name: mismatches[name].relative)
        self._other_selection = self._other_selection or (name, mismatches[name])
        self._notes.setdefault(
            "selection",
            f"but the rounding that {option('dtype')} asked for makes {other.op} select other "
            f"elements where values nearly tie, which changes the output '{name}'; the values that "
            f"it compares are off by {other.operand_error:.2g}, and on the same values both "
            "models agree",
        )
        return True

    @cached_property
    def _selections(self) -> Selections:
        return Selections(self._pair)

    def _is_due_to_16_bits(self, trial: Trial, mismatches: dict[str, Mismatch]) -> bool:
        """Whether 16-bit rounding explains the mismatches. It never explains a new NaN or inf."""
        is_numeric = all(found.is_numeric for found in mismatches.values())
        if not is_numeric or not self._pair.options.tolerance.is_default:
            return False
        remaining = self._strict_rounding.remaining(trial, mismatches)
        if remaining is None or self._beyond_rounding(trial, remaining) is not None:
            return False
        name = max(mismatches, key=lambda name: mismatches[name].relative)
        self._notes.setdefault(
            "16 bits",
            f"on {trial.style.name}, the output '{name}' has a relative error of "
            f"{mismatches[name].relative:.2g}, but only from where 16-bit values round or overflow",
        )
        return True

    def _beyond_rounding(self, trial: Trial, mismatches: dict[str, Mismatch]) -> CheckResult | None:
        """Reports the first mismatch that the original's own sensitivity does not explain."""
        for name, found in mismatches.items():
            own = None
            if self._pair.options.tolerance.is_default:
                own = self._pair.rounding_error(trial, name, found)
            if own is None:
                return wrong_output(name, found)
            self._rounding_errors.append(_RoundingError(name, found, own))
            if own > _HIGH_SENSITIVITY and (first := self._first_stable_difference(trial, name)):
                cause = f"{first}: its relative error is {first.mismatch.relative:.2g}"
                return replace(wrong_output(name, found, cause), first_departure=first.name)
        return None

    def _first_stable_difference(self, trial: Trial, output: str) -> DifferingValue | None:
        """Compares inner values, on one trial only, since that takes three more sessions."""
        if self._stable_values is not None:
            return None
        first, self._stable_values = None, 0
        with progress("Comparing inner values"), suppress(Failed, Unsupported):
            inner = InnerValues(self._pair, trial)
            first, self._stable_values = inner.first_stable_difference(output)
        return first

    def _agreement(self, trials: list[Trial]) -> CheckResult:
        runner, count = self._baseline.runner, len(trials)
        if not any(map(_is_informative, trials)):
            advice = f"pass inputs that suit it with {option('data')}"
            reason = f"BEFORE gave only NaN or empty results; {advice}"
            return CheckResult("unknown", reason, trials=count)
        sets = "1 set" if count == 1 else f"{count} sets"
        reason = f"the outputs agree on {sets} of inputs, on {runner.title}"
        seeded = [_SAME_SEEDS] if runner.random_ops else []
        result = CheckResult("same", reason, (*seeded, *self._notes.values()), trials=count)
        if self._other_selection:
            measured = with_error(result, *self._other_selection)
            return replace(measured, sensitivity=measured.relative_error)
        if not self._rounding_errors:
            return result
        worst = max(
            self._rounding_errors, key=lambda e: (e.mismatch.is_numeric, e.mismatch.relative)
        )
        notes = [
            f"but only up to rounding: the output '{worst.output}' has a relative error of up to "
            f"{worst.mismatch.relative:.2g}, which is within the original's own sensitivity "
            f"(a change in the last bits of its numbers causes {worst.sensitivity:.2g})",
            f"this model amplifies rounding; {option('exact', True)} keeps every bit",
        ]
        if self._stable_values:
            notes.append(f"{self._stable_values} inner values that rounding does not disturb agree")
        measured = with_error(result, worst.output, worst.mismatch)
        return replace(measured, details=(*notes, *result.details), sensitivity=worst.sensitivity)

    def _with_cause(self, failed: FailedTrial, traces: bool) -> CheckResult:
        trial, result = failed
        if result.output and not self._baseline.repeats(trial):
            reason = "BEFORE varies from run to run, in a way that has no seed"
            return CheckResult("unknown", reason)
        old = self._baseline.runner.random_ops
        if lost := ", ".join(str(op) for i, op in enumerate(old) if i not in self._pair.pairing):
            result = with_details(result, f"a random op was frozen or merged: AFTER lacks {lost}")
        elif old:
            result = with_details(result, _SAME_SEEDS)
        if not (traces and result.output) or result.first_departure:
            return result
        first = None
        with progress("Tracing the difference"), suppress(Failed, Unsupported):
            first = InnerValues(self._pair, trial).first_difference(result.output)
        if first and first.name != result.output:
            name, line = first.name, f"{first}, which {first.mismatch.description}"
        else:
            name = result.output
            line = f"the first value that departs, of those that both models name, is '{name}'"
        return with_details(replace(result, first_departure=name), line)

    def _by_distribution(self) -> CheckResult:
        trial = self._baseline.first
        try:
            with progress("Comparing distributions"):
                runs = (self._baseline.runner, trial.feeds), (self._runner, self._pair.feeds(trial))
                old, new = random_ops.repeated_runs(*runs)
        except Failed as error:
            return CheckResult("unknown", f"a model fails on some runs: {error.message}")
        change = random_ops.distribution_change([self._pair.expected(trial, r) for r in old], new)
        if change is None:
            reason = "the random ops of the two models do not correspond, so their draws differ"
            return CheckResult(
                "unknown", reason, (f"{len(old)} runs show no difference",), trials=1
            )
        name, how = change
        reason, where = f"the output '{name}' {how}", (f"over {len(old)} runs",)
        return CheckResult("different", reason, where, trials=1, output=name, inputs=trial.feeds)


def _is_informative(trial: Trial) -> bool:
    """Whether agreement shows anything. Any two models agree on results that are empty or NaN."""
    return not trial.feeds or not all(map(_is_blank, trial.results.values()))


def _is_blank(value: Any) -> bool:
    return isinstance(value, np.ndarray) and bool(np.all(value != value))
