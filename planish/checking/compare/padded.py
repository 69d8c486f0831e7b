"""Compares a model that skips its padding with the original, wherever the padding stands."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from planish.checking.compare.baseline import Baseline
from planish.checking.compare.trial_loop import compare_with_parts, run_trials
from planish.checking.inputs.trials import Trial
from planish.checking.options import CheckOptions, InterfaceMapping
from planish.checking.result import CheckResult, wrong_output
from planish.checking.tolerance import Tolerance, mismatch
from planish.dialects.dtypes import Array
from planish.execution.child_process import workspace
from planish.execution.engines import ModelRunner
from planish.execution.errors import Failed
from planish.execution.loaded_model import LoadedModel

_MOST_TRIALS, _MOST_VARIED = 16, 2


@dataclass
class PaddedComparison:
    """Both models have the same names. `mapping` slices the outputs of `before`."""

    before: LoadedModel
    after: LoadedModel
    mapping: InterfaceMapping
    mask: str
    """The input that holds `filler` at padding."""
    filler: int
    zeroing: dict[str, Callable[[Array, Array], Array]]
    """Clears the padding in an output of `before`, given which tokens are real."""

    @workspace()
    def result(self, options: CheckOptions) -> CheckResult:
        return compare_with_parts(self.before, options, self._on, "the padding cannot be compared")

    def _on(self, baseline: Baseline, tolerance: Tolerance) -> CheckResult:
        trials = list(islice(baseline.trials(), _MOST_TRIALS))
        trials += [
            each for trial in trials[:_MOST_VARIED] for each in self._varied(baseline, trial)
        ]
        try:
            judge = partial(self._on_trial, baseline.engine(self.after), tolerance)
            if failed := run_trials(trials, judge):
                return failed.result
        except Failed as error:
            return CheckResult("different", f"AFTER fails: {error.message}")
        reason = f"{len(trials)} sets of inputs give the same at real tokens, and zeros at padding"
        return CheckResult("same", reason, trials=len(trials))

    def _varied(self, baseline: Baseline, trial: Trial) -> Iterator[Trial]:
        """Yields the trial with its padding in other places, where the original takes that."""
        given = trial.feeds.get(self.mask)
        if given is None or not given.size:
            return
        texts, places = np.indices(given.shape, sparse=True)
        real = next(iter(given[given != self.filler]), not self.filler)
        for kind, is_padding in {
            "padding on the right": places > (texts + 1) * given.shape[1] // (len(given) + 1),
            "padding on the left": places < (texts + 1) * given.shape[1] // (len(given) + 1),
            "holes": (places + texts) % 3 == 1,
            "a text with no real token": texts + 0 * places == len(given) // 2,
        }.items():
            mask = np.where(is_padding, self.filler, np.where(given == self.filler, real, given))
            feeds = {**trial.feeds, self.mask: mask.astype(given.dtype)}
            varied = replace(trial, feeds=feeds, description=f"{trial.description}, with {kind}")
            try:
                yield replace(varied, results=baseline.run_on(baseline.runner, varied))
            except Failed:
                continue

    def _on_trial(
        self, runner: ModelRunner, tolerance: Tolerance, trial: Trial
    ) -> CheckResult | None:
        mapping, is_real = self.mapping, trial.feeds[self.mask] != self.filler
        cleared = {
            name: clear(trial.results[name], is_real) for name, clear in self.zeroing.items()
        }
        known = {**trial.feeds, **trial.results, **cleared}
        try:
            wanted = {port.name: mapping.value_for(port, known) for port in self.after.outputs}
        except IndexError:  # the text is too short for an output's slice
            return None
        fed = (port for port in self.after.inputs if port.name in trial.feeds)
        got = runner.run({port.name: mapping.value_for(port, known) for port in fed})
        for name, want in wanted.items():
            if found := mismatch(want, got[name], tolerance, finite_only=True):
                return wrong_output(name, found, "with zeros expected at padding")
        return None
