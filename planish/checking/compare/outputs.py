"""Runs a rewritten model on the original's trials, on one engine."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from planish.checking.compare import random_ops
from planish.checking.compare.baseline import Baseline
from planish.checking.compare.first_difference import Departure, Tracing
from planish.checking.compare.sensitivity import Sensitivity
from planish.checking.compare.tolerance import Gap, Tolerance, gap, typical_size
from planish.checking.inputs.trials import USUAL_COUNT, Trial
from planish.checking.options import Relation, Request
from planish.checking.result import CheckResult
from planish.dialects.model import Port
from planish.execution.engines import Builtin
from planish.execution.errors import Failed, Unsupported
from planish.execution.loaded_model import Subject
from planish.execution.values import Feeds
from planish.support.progress import progress

_NOISE_FLOOR = 0.1
"""Results that cancel to nearly 0 are measured against this share of the ordinary ones."""
_SWAMPED = 0.01
"""With a sensitivity above this, an output could hide a fault, so inner values are compared."""


@dataclass(frozen=True)
class _Excuse:
    output: str
    gap: Gap
    sensitivity: float


class Match:
    def __init__(
        self, baseline: Baseline, sensitivity: Sensitivity, after: Subject, request: Request
    ) -> None:
        self._baseline, self._sensitivity = baseline, sensitivity
        self._after, self._request = after, request
        self._relation = request.relation or Relation()
        self._pairing: Sequence[int] = ()
        """For each of AFTER's random ops, the position of BEFORE's whose seed it gets."""
        self._excuses: list[_Excuse] = []
        self._stable_values: int | None = None
        self._rejection: str | None = None

    def result(self, only_trial: int | None, traces: bool) -> CheckResult:
        engine = self._baseline.engine
        try:
            with progress("Loading"):
                self._runner = engine(self._after)
        except Failed as error:
            return CheckResult(
                "different", f"AFTER fails to load: {error.message}", (), engine.engine
            )
        pairings, is_certain = random_ops.pairings(self._baseline.runner.draws, self._runner.draws)
        failures = []
        for self._pairing in pairings:
            result, trial = self._on_trials(only_trial)
            if trial is None:
                return replace(result, engine=engine.engine)
            failures.append((result, trial))
        if is_certain:
            self._pairing = pairings[0]
            return replace(self._explained(*failures[0], traces), engine=engine.engine)
        return replace(self._by_distribution(), engine=engine.engine)

    def _feeds(self, trial: Trial) -> Feeds:
        known = {**trial.results, **trial.feeds}
        fed = (port for port in self._after.inputs if self._relation.source(port) in known)
        return {port.name: self._value_for(port, known) for port in fed}

    def _value_for(self, port: Port, before: Feeds) -> Any:
        relation = self._request.relation
        return relation.value_for(port, before) if relation else before[port.name]

    def _expected(self, port: Port, trial: Trial) -> Any:
        return self._value_for(port, {**trial.feeds, **trial.results})

    def _seeds(self, trial: Trial) -> list[int]:
        return self._baseline.seeds(trial.number, self._pairing)

    def _on_trials(self, only_trial: int | None) -> tuple[CheckResult, Trial | None]:
        """Also gives the trial that shows a difference."""
        self._excuses, self._stable_values = [], None
        trials, count, is_telling = self._baseline.trials(), 0, False
        if only_trial is not None:
            trials = islice(trials, only_trial, only_trial + 1)
        with progress("Comparing", USUAL_COUNT if only_trial is None else 1) as begin:
            for trial in trials:
                begin(trial.description)
                if (found := self._difference(trial)) is not None:
                    found = replace(found, details=(f"on {trial.description}", *found.details))
                    return replace(found, inputs=trial.feeds, trials=trial.number + 1), trial
                count += 1
                is_telling |= any(map(_is_telling, trial.results.values())) or not trial.feeds
        if not is_telling:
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
            if not is_empty or isinstance(self._runner, Builtin):
                raise
            try:
                results = Builtin(self._after).run(feeds, seeds)
            except (Failed, Unsupported):
                raise error from None
            self._rejection = (
                f"{self._runner.title} cannot run AFTER on an empty input, where {Builtin.title} "
                f"agrees with BEFORE: {error.message}"
            )
            return results

    def _difference(self, trial: Trial) -> CheckResult | None:
        try:
            results = self._run(trial)
        except Failed as error:
            return CheckResult("different", f"AFTER fails to run: {error.message}")
        request = self._request
        # Large values overflow, and where they do is up to the order of the arithmetic.
        overflows = trial.style.spread > 10
        finite_only = overflows or (trial.style.is_edge and request.edges_may_become_defined)
        for port in self._after.outputs:
            floor = _NOISE_FLOOR * typical_size(self._expected(port, self._baseline.first))
            want, got = self._expected(port, trial), results[port.name]
            if found := gap(want, got, request.tolerance, floor, finite_only=finite_only):
                source, own = self._relation.source(port), None
                if request.tolerance.is_default:
                    own = self._sensitivity.explaining(trial, source, found)
                if own is None:
                    return _about(port.name, found, CheckResult("different", ""))
                self._excuses.append(_Excuse(port.name, found, own))
                if own > _SWAMPED and (first := self._stable_departure(trial, port.name)):
                    cause = f"{first}: its relative error is {first.gap.relative:.2g}"
                    result = CheckResult("different", "", (cause,), first_departure=first.name)
                    return _about(port.name, found, result)
        return None

    def _stable_departure(self, trial: Trial, output: str) -> Departure | None:
        """Looks on one trial only, since that takes three more sessions."""
        if self._stable_values is not None:
            return None
        first, self._stable_values = None, 0
        with progress("Comparing inner values"), suppress(Failed, Unsupported):
            nudged = partial(self._sensitivity.trace, trial)
            first, self._stable_values = self._tracing(trial).stable_departure(output, nudged)
        return first

    def _tracing(self, trial: Trial) -> Tracing:
        baseline, engine = self._baseline, self._baseline.engine

        def before(wanted: Sequence[str]) -> Feeds:
            return engine(baseline.subject, wanted).run(trial.feeds, baseline.seeds(trial.number))

        def after(wanted: Sequence[str]) -> Feeds:
            return engine(self._after, wanted).run(self._feeds(trial), self._seeds(trial))

        return Tracing(baseline.subject, self._after, trial.sizes, before, after)

    def _agreement(self, count: int) -> CheckResult:
        runner = self._baseline.runner
        sets = f"{count} set{'s' * (count != 1)} of inputs"
        result = CheckResult(
            "same", f"the outputs agree on {sets}, on {runner.title}", trials=count
        )
        if runner.draws:
            result = replace(result, details=("both models were given the same random numbers",))
        if self._rejection:
            result = replace(result, details=(*result.details, self._rejection))
        if not self._excuses:
            return result
        worst = max(self._excuses, key=lambda excuse: (excuse.gap.is_numeric, excuse.gap.relative))
        note = (
            f"but only up to rounding: the output '{worst.output}' has a relative error of up to "
            f"{worst.gap.relative:.2g}, which is within the original's own sensitivity (a change "
            f"in the last bits of its numbers causes {worst.sensitivity:.2g})",
            "this model amplifies rounding; `planish optimize --exact` keeps every bit",
        )
        measured = _about(worst.output, worst.gap, result)
        inner = f"{self._stable_values} inner values that rounding does not disturb agree"
        details = (*note, *[inner] * bool(self._stable_values), *result.details)
        return replace(
            measured, reason=result.reason, details=details, sensitivity=worst.sensitivity
        )

    def _explained(self, result: CheckResult, trial: Trial, traces: bool) -> CheckResult:
        baseline, details = self._baseline, list(result.details)
        seeds = baseline.seeds(trial.number)
        again = baseline.runner.run(trial.feeds, seeds) if result.output else {}
        if any(gap(trial.results[name], value, Tolerance()) for name, value in again.items()):
            return CheckResult(
                "unknown", "BEFORE varies from run to run, in a way that has no seed"
            )
        old = baseline.runner.draws
        if lost := [str(draw) for index, draw in enumerate(old) if index not in self._pairing]:
            details.append(f"a random op was frozen or merged: AFTER lacks {', '.join(lost)}")
        elif old:
            details.append("both models were given the same random numbers")
        result = replace(result, details=tuple(details))
        if not (traces and result.output) or result.first_departure:
            return result
        first = None
        with progress("Tracing the difference"), suppress(Failed, Unsupported):
            first = self._tracing(trial).first_departure(result.output, self._request.tolerance)
        if first and first.name != result.output:
            name, line = first.name, f"{first}, which {first.gap.description}"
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


def _about(output: str, found: Gap, result: CheckResult) -> CheckResult:
    reason = f"the output '{output}' {found.description}"
    result = replace(result, max_error=found.largest, relative_error=found.relative)
    return replace(result, reason=reason, output=output)


def _is_telling(value: Any) -> bool:
    """Whether agreeing on `value` shows anything."""
    return not isinstance(value, np.ndarray) or bool(np.any(value == value))
