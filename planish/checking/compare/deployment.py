"""Tries AFTER on the runtime that it is meant for, where a reference found the models the same."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from planish.checking.compare.model_pair import ModelPair
from planish.checking.compare.selections import has_selection
from planish.checking.compare.sensitivity import Sensitivity
from planish.checking.inputs.trials import Trial
from planish.checking.result import CheckResult, with_details, with_mismatch
from planish.checking.tolerance import Mismatch, Tolerance
from planish.execution.engines import ModelRunner
from planish.execution.errors import Failed, Unsupported
from planish.execution.values import Feeds, has_empty

_TOLERANCE = Tolerance(norm=1e-3)
"""Another runtime has its own approximations, of Erf and Tanh for example."""


class Deployment:
    """BEFORE need not work there: that is often why it was changed."""

    def __init__(
        self, pair: ModelPair, sensitivity: Sensitivity, engine: type[ModelRunner]
    ) -> None:
        if pair.options.tolerance.is_default:
            pair = replace(pair, options=replace(pair.options, tolerance=_TOLERANCE))
        self._pair, self._sensitivity, self._engine = pair, sensitivity, engine
        baseline = pair.baseline
        self._compares_values = not (baseline.runner.random_ops or has_selection(baseline.model))

    def result(self, agreement: CheckResult) -> CheckResult:
        title, first = self._engine.title, self._pair.baseline.first
        try:
            runner = self._engine(self._pair.after)
        except (Failed, Unsupported) as error:
            return self._verdict(first, CheckResult("different", f"AFTER fails to load: {error}"))
        count, note = 0, None
        for trial in self._pair.baseline.trials():
            if trial is not first and (trial.style.is_edge or has_empty(trial.feeds)):
                continue
            try:
                found = self._mismatch(trial, runner.run(self._pair.feeds(trial)))
            except (Failed, Unsupported) as error:
                failure = CheckResult("different", f"AFTER fails to run: {error}")
                if trial is first or self._works_before(trial):
                    return self._verdict(trial, failure)
                note = f"neither model runs on {trial.description}: {error}"
                continue
            if found:
                wrong = with_mismatch(*found, CheckResult("different", ""))
                return self._verdict(trial, replace(wrong, reason=f"on {title}, {wrong.reason}"))
            count += 1
        verb = "matches" if self._compares_values else "runs"
        passed = f"AFTER also {verb} on {title}, on {count} of those sets"
        return with_details(replace(agreement, engine=self._engine.engine), passed, note)

    def _verdict(self, trial: Trial, failure: CheckResult) -> CheckResult:
        is_new, title = self._works_before(trial), self._engine.title
        context = f"BEFORE {'works' if is_new else 'does not work'} on {title}"
        context += f"{'' if is_new else ' either'}, and the two agree on {self._reference}"
        failure = with_details(failure, f"on {trial.description}", context)
        verdict = replace(failure, engine=self._engine.engine, inputs=trial.feeds)
        return verdict if is_new else replace(verdict, verdict="unknown")

    @property
    def _reference(self) -> str:
        return self._pair.baseline.engine.title

    def _mismatch(self, trial: Trial, results: Feeds) -> tuple[str, Mismatch] | None:
        if not self._compares_values:
            return None
        pair, expected = self._pair, self._pair.expected(trial, trial.results)
        typed = {name: _typed_like(results[name], want) for name, want in expected.items()}
        for name, found in pair.mismatches(trial, trial.results, typed).items():
            if not self._sensitivity.explain(trial, pair.source(name), found):
                return name, found
        return None

    def _works_before(self, trial: Trial) -> bool:
        with suppress(Failed, Unsupported):
            if self._before:
                results = {**trial.results, **self._before.run(trial.feeds)}
                return not self._mismatch(trial, self._pair.expected(trial, results))
        return False

    @cached_property
    def _before(self) -> ModelRunner | None:
        """Loaded only once AFTER has gone wrong."""
        with suppress(Failed, Unsupported):
            return self._engine(self._pair.baseline.model)
        return None


def _typed_like(value: object, expected: object) -> object:
    """Not every runtime has every type."""
    both = isinstance(value, np.ndarray) and isinstance(expected, np.ndarray)
    return np.asarray(value).astype(np.asarray(expected).dtype) if both else value
