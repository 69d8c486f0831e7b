"""Tries AFTER on the runtime that it is meant for, where a reference found the models the same."""

from dataclasses import replace
from functools import partial

import numpy as np

from planish.checking.compare.model_pair import ModelPair
from planish.checking.compare.selections import has_selection
from planish.checking.compare.trial_loop import (
    LazyRunner,
    run_trials,
)
from planish.checking.inputs.trials import Trial
from planish.checking.result import CheckResult, with_details, wrong_output
from planish.checking.tolerance import Mismatch, Tolerance
from planish.execution.engines import ModelRunner
from planish.execution.errors import Failed, Unsupported
from planish.execution.values import Feeds, has_empty

_TOLERANCE = Tolerance(norm=1e-3)
"""Another runtime has its own approximations, of Erf and Tanh for example."""


class Deployment:
    """Tries AFTER on its target runtime. BEFORE may fail there, which is often why it changed."""

    def __init__(self, pair: ModelPair, engine: type[ModelRunner]) -> None:
        if pair.options.tolerance.is_default:
            pair = replace(pair, options=replace(pair.options, tolerance=_TOLERANCE))
        self._pair, self._engine = pair, engine
        baseline = pair.baseline
        self._compares_values = not (baseline.runner.random_ops or has_selection(baseline.model))
        self._before = LazyRunner(partial(engine, baseline.model))
        self._passed = 0
        self._note: str | None = None
        """A failure that is reported, but is no difference."""

    def result(self, agreement: CheckResult) -> CheckResult:
        first = self._pair.baseline.first
        try:
            runner = self._engine(self._pair.after)
        except (Failed, Unsupported) as error:
            reason, where = f"AFTER fails to load: {error}", f"on {first.description}"
            return self._verdict(
                first, CheckResult("different", reason, (where,), inputs=first.feeds)
            )
        trials = (t for t in self._pair.baseline.trials() if t is first or _is_ordinary(t))
        if failed := run_trials(trials, partial(self._on_trial, runner)):
            return self._verdict(*failed)
        verb = "matches" if self._compares_values else "runs"
        passed = f"AFTER also {verb} on {self._engine.title}, on {self._passed} of those sets"
        return with_details(replace(agreement, engine=self._engine.engine), passed, self._note)

    def _on_trial(self, runner: ModelRunner, trial: Trial) -> CheckResult | None:
        try:
            results = runner.run(self._pair.feeds(trial))
        except (Failed, Unsupported) as error:
            if trial is self._pair.baseline.first or self._works_before(trial):
                return CheckResult("different", f"AFTER fails to run: {error}")
            self._note = f"neither model runs on {trial.description}: {error}"
            return None
        if found := self._mismatch(trial, results):
            return wrong_output(*found, prefix=f"on {runner.title}, ")
        self._passed += 1
        return None

    def _verdict(self, trial: Trial, failure: CheckResult) -> CheckResult:
        title, reference = self._engine.title, self._pair.baseline.engine.title
        context = f"BEFORE works on {title}"
        if not self._works_before(trial):
            context = f"BEFORE does not work on {title} either"
            failure = replace(failure, verdict="unknown")
        failure = replace(failure, engine=self._engine.engine)
        return with_details(failure, f"{context}, and the two agree on {reference}")

    def _mismatch(self, trial: Trial, results: Feeds) -> tuple[str, Mismatch] | None:
        if not self._compares_values:
            return None
        pair, expected = self._pair, self._pair.expected(trial, trial.results)
        typed = {name: _typed_like(results[name], want) for name, want in expected.items()}
        for name, found in pair.mismatches(trial, trial.results, typed).items():
            if not pair.rounding_error(trial, name, found):
                return name, found
        return None

    def _works_before(self, trial: Trial) -> bool:
        if (results := self._before.run(trial.feeds)) is None:
            return False
        return not self._mismatch(trial, self._pair.expected(trial, {**trial.results, **results}))


def _is_ordinary(trial: Trial) -> bool:
    return not trial.style.is_edge and not has_empty(trial.feeds)


def _typed_like(value: object, expected: object) -> object:
    """Casts `value` to the expected element type, since not every runtime has every type."""
    both = isinstance(value, np.ndarray) and isinstance(expected, np.ndarray)
    return np.asarray(value).astype(np.asarray(expected).dtype) if both else value
