"""Tries AFTER as it will be deployed: with the runtime's own optimizations on."""

from collections.abc import Iterable
from functools import partial

from planish.checking.compare.model_pair import ModelPair
from planish.checking.compare.trial_loop import (
    LazyRunner,
    run_trials,
)
from planish.checking.inputs.trials import Trial
from planish.checking.result import CheckResult, with_details, wrong_output
from planish.checking.tolerance import GROSS_ERROR, typical_size
from planish.execution.engines import ModelRunner
from planish.execution.errors import Crashed, Failed, Unsupported
from planish.execution.values import Feeds, has_empty

_CONTEXT = "BEFORE works there, and the two agree with the runtime's optimizations off"


class DefaultSession:
    """Tries AFTER in a default session. A fault that BEFORE has there too is no difference."""

    def __init__(self, pair: ModelPair, *, compares_values: bool) -> None:
        self._pair, self._compares_values = pair, compares_values
        self._before = LazyRunner(pair.baseline.runner.default_session)
        self._note: str | None = None
        """A failure that is reported, but is no difference."""

    def result(
        self, agreement: CheckResult, runner: ModelRunner, trials: Iterable[Trial]
    ) -> CheckResult:
        try:
            session = runner.default_session()
        except Unsupported:
            return agreement
        except Failed as error:
            if self._works_before(self._pair.baseline.first):
                return _failure("load", error)
            return with_details(
                agreement, f"neither model works in a default session: {error.message}"
            )
        if session and (failed := run_trials(trials, partial(self._on_trial, session))):
            return failed.result
        return with_details(agreement, self._note)

    def _on_trial(self, session: ModelRunner, trial: Trial) -> CheckResult | None:
        feeds = self._pair.feeds(trial)
        try:
            results = session.run(feeds)
        except Failed as error:
            if not self._works_before(trial):
                return None
            if isinstance(error, Crashed) or not has_empty(feeds):
                return _failure("run", error)
            self._note = f"a default session cannot run AFTER on an empty input: {error.message}"
            return None
        if self._compares_values and not trial.style.is_edge:
            return self._gross_error(trial, results)
        return None

    def _works_before(self, trial: Trial) -> bool:
        return self._before.run(trial.feeds) is not None

    def _gross_error(self, trial: Trial, results: Feeds) -> CheckResult | None:
        """Finds a gross error. Smaller ones do not count, since a runtime's fusions may round."""
        pair = self._pair
        gross = {
            name: found
            for name, found in pair.mismatches(trial, trial.results, results).items()
            if found.relative > GROSS_ERROR and typical_size(trial.results.get(pair.source(name)))
        }
        if not gross or (before := self._before.run(trial.feeds)) is None:
            return None
        if pair.baseline.is_undefined(trial):
            return None
        own = pair.mismatches(trial, trial.results, pair.expected(trial, before))
        for name, found in gross.items():
            if name not in own and not pair.rounding_error(trial, name, found):
                return wrong_output(name, found, _CONTEXT, prefix="in a default session, ")
        return None


def _failure(step: str, error: Failed) -> CheckResult:
    reason = f"AFTER fails to {step} in a default session: {error.message}"
    return CheckResult("different", reason, (_CONTEXT,))
