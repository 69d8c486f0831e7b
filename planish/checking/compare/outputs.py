"""Compares AFTER's outputs with the baseline's, trial by trial, on one engine."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from planish.checking.compare import random_ops
from planish.checking.compare.baseline import Baseline
from planish.checking.compare.first_difference import DifferingValue, InnerValues
from planish.checking.compare.sensitivity import Sensitivity
from planish.checking.compare.tolerance import Mismatch, Tolerance, mismatch, typical_size
from planish.checking.inputs.trials import USUAL_COUNT, Trial
from planish.checking.options import CheckOptions, InterfaceMapping
from planish.checking.result import CheckResult
from planish.dialects.model import Port
from planish.execution.engines import Builtin
from planish.execution.errors import Crashed, Failed, Unsupported
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import Feeds
from planish.support.progress import progress

_NOISE_FLOOR = 0.1
"""Results that cancel to nearly 0 are measured against this share of the ordinary ones."""
_HIGH_SENSITIVITY = 0.01
"""With a sensitivity above this, an output could hide a fault, so inner values are compared."""


@dataclass(frozen=True)
class _RoundingError:
    """A mismatch that the original's own sensitivity to rounding explains."""

    output: str
    mismatch: Mismatch
    sensitivity: float


class OutputComparison:
    def __init__(
        self,
        baseline: Baseline,
        sensitivity: Sensitivity,
        after: LoadedModel,
        options: CheckOptions,
    ) -> None:
        self._baseline, self._sensitivity = baseline, sensitivity
        self._after, self._options = after, options
        self._mapping = options.mapping or InterfaceMapping()
        self._pairing: Sequence[int] = ()
        """For each of AFTER's random ops, the position of BEFORE's whose seed it gets."""
        self._rounding_errors: list[_RoundingError] = []
        self._stable_values: int | None = None
        self._empty_input_note: str | None = None

    def result(self, only_trial: int | None, traces: bool) -> CheckResult:
        engine = self._baseline.engine
        try:
            with progress("Loading"):
                self._runner = engine(self._after)
        except Failed as error:
            return CheckResult(
                "different", f"AFTER fails to load: {error.message}", (), engine.engine
            )
        pairings, is_complete = random_ops.pairings(
            self._baseline.runner.random_ops, self._runner.random_ops
        )
        failures = []
        for self._pairing in pairings:
            result, trial = self._on_trials(only_trial)
            if trial is None:
                return replace(result, engine=engine.engine)
            failures.append((result, trial))
        if is_complete:
            self._pairing = pairings[0]
            return replace(self._with_cause(*failures[0], traces), engine=engine.engine)
        return replace(self._by_distribution(), engine=engine.engine)

    def _feeds(self, trial: Trial) -> Feeds:
        known = {**trial.results, **trial.feeds}
        fed = (port for port in self._after.inputs if self._mapping.source(port) in known)
        return {port.name: self._value_for(port, known) for port in fed}

    def _value_for(self, port: Port, before: Feeds) -> Any:
        mapping = self._options.mapping
        return mapping.value_for(port, before) if mapping else before[port.name]

    def _expected(self, port: Port, trial: Trial) -> Any:
        return self._value_for(port, {**trial.feeds, **trial.results})

    def _seeds(self, trial: Trial) -> list[int]:
        return self._baseline.seeds(trial.number, self._pairing)

    def _on_trials(self, only_trial: int | None) -> tuple[CheckResult, Trial | None]:
        """The result, and the trial that shows a difference if there is one."""
        self._rounding_errors, self._stable_values = [], None
        trials, count, is_informative = self._baseline.trials(), 0, False
        if only_trial is not None:
            trials = islice(trials, only_trial, only_trial + 1)
        with progress("Comparing", USUAL_COUNT if only_trial is None else 1) as begin:
            for trial in trials:
                begin(trial.description)
                if (found := self._difference(trial)) is not None:
                    found = replace(found, details=(f"on {trial.description}", *found.details))
                    return replace(found, inputs=trial.feeds, trials=trial.number + 1), trial
                count += 1
                is_informative |= (
                    any(map(_is_informative, trial.results.values())) or not trial.feeds
                )
        if not is_informative:
            reason = "BEFORE gave only NaN or empty results; pass inputs that suit it with --data"
            return CheckResult("unknown", reason, trials=count), None
        return self._agreement(count), None

    def _run(self, trial: Trial) -> Feeds:
        feeds, seeds = self._feeds(trial), self._seeds(trial)
        try:
            return self._runner.run(feeds, seeds)
        except Failed as error:
            # A kernel may reject an empty operand that ONNX allows, though the meaning is the same.
            is_empty = any(isinstance(v, np.ndarray) and not v.size for v in feeds.values())
            if not is_empty or isinstance(error, Crashed) or isinstance(self._runner, Builtin):
                raise
            try:
                results = Builtin(self._after).run(feeds, seeds)
            except (Failed, Unsupported):
                raise error from None
            self._empty_input_note = (
                f"{self._runner.title} cannot run AFTER on an empty input, where {Builtin.title} "
                f"agrees with BEFORE: {error.message}"
            )
            return results

    def _difference(self, trial: Trial) -> CheckResult | None:
        try:
            results = self._run(trial)
        except Failed as error:
            return CheckResult("different", f"AFTER fails to run: {error.message}")
        options = self._options
        # Large values overflow, and where they do is up to the order of the arithmetic.
        overflows = trial.style.spread > 10
        finite_only = overflows or (trial.style.is_edge and options.edges_may_become_defined)
        for port in self._after.outputs:
            floor = _NOISE_FLOOR * typical_size(self._expected(port, self._baseline.first))
            want, got = self._expected(port, trial), results[port.name]
            if found := mismatch(want, got, options.tolerance, floor, finite_only=finite_only):
                source, own = self._mapping.source(port), None
                if options.tolerance.is_default:
                    own = self._sensitivity.explain(trial, source, found)
                if own is None:
                    return _with_mismatch(port.name, found, CheckResult("different", ""))
                self._rounding_errors.append(_RoundingError(port.name, found, own))
                if own > _HIGH_SENSITIVITY and (
                    first := self._first_stable_difference(trial, port.name)
                ):
                    cause = f"{first}: its relative error is {first.mismatch.relative:.2g}"
                    result = CheckResult("different", "", (cause,), first_departure=first.name)
                    return _with_mismatch(port.name, found, result)
        return None

    def _first_stable_difference(self, trial: Trial, output: str) -> DifferingValue | None:
        """Looks on one trial only, since that takes three more sessions."""
        if self._stable_values is not None:
            return None
        first, self._stable_values = None, 0
        with progress("Comparing inner values"), suppress(Failed, Unsupported):
            perturbed = partial(self._sensitivity.trace, trial)
            first, self._stable_values = self._inner_values(trial).first_stable_difference(
                output, perturbed
            )
        return first

    def _inner_values(self, trial: Trial) -> InnerValues:
        baseline, engine = self._baseline, self._baseline.engine

        def before(fetches: Sequence[str]) -> Feeds:
            return engine(baseline.model, fetches).run(trial.feeds, baseline.seeds(trial.number))

        def after(fetches: Sequence[str]) -> Feeds:
            return engine(self._after, fetches).run(self._feeds(trial), self._seeds(trial))

        return InnerValues(baseline.model, self._after, trial.sizes, before, after)

    def _agreement(self, count: int) -> CheckResult:
        runner = self._baseline.runner
        sets = f"{count} set{'s' * (count != 1)} of inputs"
        result = CheckResult(
            "same", f"the outputs agree on {sets}, on {runner.title}", trials=count
        )
        if runner.random_ops:
            result = replace(result, details=("both models were given the same random numbers",))
        if self._empty_input_note:
            result = replace(result, details=(*result.details, self._empty_input_note))
        if not self._rounding_errors:
            return result
        worst = max(
            self._rounding_errors, key=lambda e: (e.mismatch.is_numeric, e.mismatch.relative)
        )
        note = (
            f"but only up to rounding: the output '{worst.output}' has a relative error of up to "
            f"{worst.mismatch.relative:.2g}, which is within the original's own sensitivity "
            f"(a change in the last bits of its numbers causes {worst.sensitivity:.2g})",
            "this model amplifies rounding; `planish optimize --exact` keeps every bit",
        )
        measured = _with_mismatch(worst.output, worst.mismatch, result)
        inner = f"{self._stable_values} inner values that rounding does not disturb agree"
        details = (*note, *[inner] * bool(self._stable_values), *result.details)
        return replace(
            measured, reason=result.reason, details=details, sensitivity=worst.sensitivity
        )

    def _with_cause(self, result: CheckResult, trial: Trial, traces: bool) -> CheckResult:
        baseline, details = self._baseline, list(result.details)
        seeds = baseline.seeds(trial.number)
        again = baseline.runner.run(trial.feeds, seeds) if result.output else {}
        if any(mismatch(trial.results[name], value, Tolerance()) for name, value in again.items()):
            return CheckResult(
                "unknown", "BEFORE varies from run to run, in a way that has no seed"
            )
        old = baseline.runner.random_ops
        if lost := [str(op) for index, op in enumerate(old) if index not in self._pairing]:
            details.append(f"a random op was frozen or merged: AFTER lacks {', '.join(lost)}")
        elif old:
            details.append("both models were given the same random numbers")
        result = replace(result, details=tuple(details))
        if not (traces and result.output) or result.first_departure:
            return result
        first = None
        with progress("Tracing the difference"), suppress(Failed, Unsupported):
            first = self._inner_values(trial).first_difference(
                result.output, self._options.tolerance
            )
        if first and first.name != result.output:
            name, line = first.name, f"{first}, which {first.mismatch.description}"
        else:
            name = result.output
            line = f"the first value that departs, of those that both models name, is '{name}'"
        return replace(result, details=(*details, line), first_departure=name)

    def _by_distribution(self) -> CheckResult:
        trial, ports = self._baseline.first, self._after.outputs
        try:
            with progress("Comparing distributions"):
                runs = (self._baseline.runner, trial.feeds), (self._runner, self._feeds(trial))
                old, new = random_ops.repeated_runs(*runs)
        except Failed as error:
            return CheckResult("unknown", f"a model fails on some runs: {error.message}")
        change = random_ops.distribution_change(
            {p.name: [self._value_for(p, {**trial.feeds, **run}) for run in old] for p in ports},
            {p.name: [run[p.name] for run in new] for p in ports},
        )
        if change is None:
            reason = "the random ops of the two models do not correspond, so their draws differ"
            return CheckResult(
                "unknown", reason, (f"{len(old)} runs show no difference",), trials=1
            )
        reason, where = f"the output '{change[0]}' {change[1]}", (f"over {len(old)} runs",)
        return CheckResult("different", reason, where, None, 1, change[0], inputs=trial.feeds)


def _with_mismatch(output: str, found: Mismatch, result: CheckResult) -> CheckResult:
    reason = f"the output '{output}' {found.description}"
    result = replace(result, max_error=found.largest, relative_error=found.relative)
    return replace(result, reason=reason, output=output)


def _is_informative(value: Any) -> bool:
    """False for an array that is empty or all NaN, on which any two models agree."""
    return not isinstance(value, np.ndarray) or bool(np.any(value == value))
