"""Tries AFTER as it will be deployed: with the runtime's own optimizations on."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from planish.checking.compare.model_pair import ModelPair
from planish.checking.compare.sensitivity import Sensitivity
from planish.checking.inputs.trials import Trial
from planish.checking.result import CheckResult, with_mismatch
from planish.checking.tolerance import GROSS_ERROR, typical_size
from planish.execution.engines import ModelRunner
from planish.execution.errors import Crashed, Failed, Unsupported
from planish.execution.values import Feeds, has_empty

_CONTEXT = "BEFORE works there, and the two agree with the runtime's optimizations off"


class DefaultSession:
    """For models that agree with the optimizations off. What BEFORE does too is no difference."""

    def __init__(self, pair: ModelPair, sensitivity: Sensitivity, *, compares_values: bool) -> None:
        self._pair, self._sensitivity = pair, sensitivity
        self._compares_values = compares_values
        self.note: str | None = None
        """A failure that is no difference."""

    def difference(self, runner: ModelRunner, trials: Iterable[Trial]) -> CheckResult | None:
        try:
            session = runner.default_session()
        except Unsupported:
            return None
        except Failed as error:
            return self._failure("load", error, self._pair.baseline.first)
        if session is None:
            return None
        for trial in trials:
            if (found := self._on_trial(session, trial)) is not None:
                details = f"on {trial.description}", *found.details
                return replace(found, details=details, inputs=trial.feeds, trials=trial.number + 1)
        return None

    def _on_trial(self, session: ModelRunner, trial: Trial) -> CheckResult | None:
        feeds = self._pair.feeds(trial)
        try:
            results = session.run(feeds)
        except Failed as error:
            if isinstance(error, Crashed) or not has_empty(feeds):
                return self._failure("run", error, trial)
            if self._run_before(trial) is not None:
                self.note = f"a default session cannot run AFTER on an empty input: {error.message}"
            return None
        if self._compares_values and not trial.style.is_edge:
            return self._gross_error(trial, results)
        return None

    def _failure(self, step: str, error: Failed, trial: Trial) -> CheckResult | None:
        if self._run_before(trial) is not None:
            reason = f"AFTER fails to {step} in a default session: {error.message}"
            return CheckResult("different", reason, (_CONTEXT,))
        if step == "load":
            self.note = f"neither model works in a default session: {error.message}"
        return None

    def _gross_error(self, trial: Trial, results: Feeds) -> CheckResult | None:
        """A runtime's fusions may round and approximate, so smaller errors do not count."""
        pair = self._pair
        gross = {
            name: found
            for name, found in pair.mismatches(trial, trial.results, results).items()
            if found.relative > GROSS_ERROR and typical_size(trial.results.get(pair.source(name)))
        }
        if not gross or (before := self._run_before(trial)) is None:
            return None
        if pair.baseline.is_undefined(trial):
            return None
        own = pair.mismatches(trial, trial.results, pair.expected(trial, before))
        for name, found in gross.items():
            if name not in own and not self._sensitivity.explain(trial, pair.source(name), found):
                result = with_mismatch(name, found, CheckResult("different", "", (_CONTEXT,)))
                return replace(result, reason=f"in a default session, {result.reason}")
        return None

    def _run_before(self, trial: Trial) -> Feeds | None:
        with suppress(Failed, Unsupported):
            return self._before.run(trial.feeds) if self._before else None
        return None

    @cached_property
    def _before(self) -> ModelRunner | None:
        """Loaded only once AFTER has gone wrong."""
        with suppress(Failed, Unsupported):
            return self._pair.baseline.runner.default_session()
        return None
