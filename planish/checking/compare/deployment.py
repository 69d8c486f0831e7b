"""Tries AFTER as it will be deployed, once a reference engine has found the models the same."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

from planish.checking.compare.baseline import Baseline
from planish.checking.compare.model_pair import ModelPair
from planish.checking.compare.on_runtime import OnRuntime, tolerance_on_runtime
from planish.checking.compare.selections import has_selection
from planish.checking.compare.trial_loop import run_trials
from planish.checking.inputs.trials import Trial
from planish.checking.result import CheckResult, with_details, wrong_output
from planish.checking.tolerance import GROSS_ERROR, typical_size
from planish.execution.engines import ModelRunner
from planish.execution.errors import Crashed, Failed, Unsupported
from planish.execution.values import Feeds, has_empty

_CONTEXT = "BEFORE works there, and the two agree with the runtime's optimizations off"


@dataclass
class LazyRunner:
    """Loads a model on its first run. BEFORE is needed on a runtime only once AFTER fails there."""

    load: Callable[[], ModelRunner | None]

    def run(self, feeds: Feeds) -> Feeds | None:
        """Returns None if the model does not load or run."""
        with suppress(Failed, Unsupported):
            return self._runner.run(feeds) if self._runner else None
        return None

    @cached_property
    def _runner(self) -> ModelRunner | None:
        with suppress(Failed, Unsupported):
            return self.load()
        return None


class DefaultSession:
    """Tries AFTER with the runtime's optimizations on. A fault that BEFORE has too passes."""

    def __init__(self, pair: ModelPair) -> None:
        self._pair = pair
        self._compares_values = _is_stable(pair.baseline) and not pair.options.approximating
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


class Deployment:
    """Tries AFTER on another runtime. BEFORE may fail there, which is often why it changed."""

    def __init__(self, pair: ModelPair, engine: type[ModelRunner]) -> None:
        tolerance = pair.options.tolerance
        if tolerance.is_default:
            tolerance = tolerance_on_runtime(pair.after)
        self._pair, self._engine = pair, engine
        self._after = OnRuntime(pair.after, engine, tolerance)
        self._before = OnRuntime(pair.baseline.model, engine, tolerance)
        self._passed = 0
        self._note: str | None = None
        """A failure that is reported, but is no difference."""

    def result(self, agreement: CheckResult) -> CheckResult:
        first = self._pair.baseline.first
        if fault := self._after.load():
            reason, where = f"AFTER fails to load: {fault.message}", f"on {first.description}"
            return self._verdict(
                first, CheckResult("different", reason, (where,), inputs=first.feeds)
            )
        trials = (t for t in self._pair.baseline.trials() if t is first or _is_ordinary(t))
        if failed := run_trials(trials, self._on_trial):
            return self._verdict(*failed)
        verb = "matches" if self._after.compared - self._after.tied else "runs"
        passed = f"AFTER also {verb} on {self._engine.title}, on {self._passed} of those sets"
        return with_details(replace(agreement, engine=self._engine.engine), passed, self._note)

    def _on_trial(self, trial: Trial) -> CheckResult | None:
        pair = self._pair
        expected, is_rounding = (
            pair.expected(trial, trial.results),
            partial(pair.rounding_error, trial),
        )
        fault = self._after.run(pair.feeds(trial), expected, is_rounding)
        if fault and fault.output and fault.mismatch:
            return wrong_output(fault.output, fault.mismatch, prefix=f"on {self._engine.title}, ")
        if (message := fault.message if fault else self._after.unfed) is None:
            self._passed += 1
        elif trial is pair.baseline.first or self._works_before(trial):
            return CheckResult("different", f"AFTER fails to run: {message}")
        else:
            self._note = f"neither model runs on {trial.description}: {message}"
        return None

    def _verdict(self, trial: Trial, failure: CheckResult) -> CheckResult:
        failure = replace(failure, engine=self._engine.engine)
        agreement = f", and the two agree on {self._pair.baseline.engine.title}"
        return weighed(failure, self._engine.title, self._works_before(trial), agreement)

    def _works_before(self, trial: Trial) -> bool:
        is_rounding = partial(self._pair.sensitivity.explain, trial)
        if self._before_fails_to_load or self._before.run(trial.feeds, trial.results, is_rounding):
            return False
        return self._before.unfed is None

    @cached_property
    def _before_fails_to_load(self) -> bool:
        return self._before.load() is not None


def weighed(failure: CheckResult, runtime: str, works_before: bool, more: str = "") -> CheckResult:
    """A failure on a runtime is a difference only where BEFORE works there."""
    if works_before:
        return with_details(failure, f"BEFORE works on {runtime}{more}")
    context = f"BEFORE does not work on {runtime} either{more}"
    return with_details(replace(failure, verdict="unknown"), context)


def _is_stable(baseline: Baseline) -> bool:
    """Whether other kernels must give nearly the same values: nothing is drawn or selected."""
    return not (baseline.runner.random_ops or has_selection(baseline.model))


def _is_ordinary(trial: Trial) -> bool:
    return not trial.style.is_edge and not has_empty(trial.feeds)
