"""Runs a model at the sizes that replaced its fixed ones, and compares it sample by sample."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from planish.checking.compare.baseline import Baseline
from planish.checking.compare.sensitivity import Sensitivity
from planish.checking.compare.trial_loop import compare_with_parts, run_trials
from planish.checking.inputs.trials import Trial
from planish.checking.options import CheckOptions
from planish.checking.result import CheckResult, wrong_output
from planish.checking.tolerance import Mismatch, Tolerance, mismatch
from planish.dialects.inference import facts
from planish.execution.child_process import workspace
from planish.execution.engines import ModelRunner
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import Feeds, has_empty

_MOST_TRIALS = 2
_MOST_SAMPLES = 4


@dataclass
class NewSizes:
    """Tries `resized` at its new sizes. A comparison with it cannot show that those are wrong."""

    resized: LoadedModel
    old_sizes: Mapping[str, Mapping[int, int]]
    """The sizes that were overwritten, by input and axis."""
    single: LoadedModel | None
    """The resized model with its batch still 1, if it had such a batch."""

    @workspace()
    def result(self, options: CheckOptions) -> CheckResult:
        """Runs the trials. The verdict is "unknown" if the model ran only at its old sizes."""
        outcome = compare_with_parts(
            self.resized, options, self._on, "the new sizes cannot be tried"
        )
        if outcome.verdict == "unknown" and options.data:  # it may have just the old sizes
            return self.result(replace(options, data=()))
        return outcome

    def _on(self, baseline: Baseline, tolerance: Tolerance) -> CheckResult:
        trials = list(islice(filter(self._has_new_sizes, baseline.trials()), _MOST_TRIALS))
        if not trials:
            return CheckResult("unknown", "the model ran only at the sizes that were overwritten")
        if self.single is None or baseline.runner.random_ops:
            return CheckResult("same", "the model runs at the new sizes")
        runner, sensitivity = baseline.engine(self.single), Sensitivity(baseline)

        def judge(trial: Trial) -> CheckResult | None:
            for sample, name, found in self._mismatches(runner, trial, tolerance):
                # A runtime may add in another order for another batch size.
                if not found.is_numeric or sensitivity.explain(trial, name, found) is None:
                    where = f"for sample {sample} against that sample alone"
                    return wrong_output(name, found, where)
            return None

        if failed := run_trials(trials, judge):
            return failed.result
        return CheckResult("same", "each sample of a batch gives what it gives alone")

    def _has_new_sizes(self, trial: Trial) -> bool:
        return not has_empty(trial.feeds) and all(
            trial.feeds[name].shape[axis] != old
            for name, sizes in self.old_sizes.items()
            if name in trial.feeds
            for axis, old in sizes.items()
        )

    def _sample_axes(self, trial: Trial) -> dict[str, int | None]:
        """The axis of the batch in each input. None is a first one that a sample lacks."""
        assert self.single is not None
        axes: dict[str, int | None] = {}
        for port in (port for port in self.single.inputs if port.name in trial.feeds):
            if (shape := facts(port.value).shape) is None:
                continue
            if len(shape) < len(given := trial.feeds[port.name].shape):
                axes[port.name] = None
            elif grown := [axis for axis, size in enumerate(shape) if size == 1 != given[axis]]:
                axes[port.name] = grown[-1]
        return axes

    def _mismatches(
        self, runner: ModelRunner, trial: Trial, tolerance: Tolerance
    ) -> Iterator[tuple[int, str, Mismatch]]:
        """Yields each mismatch, with the number of its sample and the name of its output."""
        axes = self._sample_axes(trial)
        count = max((trial.feeds[name].shape[axis or 0] for name, axis in axes.items()), default=0)
        for sample in range(count)[-_MOST_SAMPLES:]:
            own = {
                name: np.asarray(
                    trial.feeds[name].take(sample if at is None else [sample], at or 0)
                )
                for name, at in axes.items()
            }
            alone: Feeds = runner.run({**trial.feeds, **own})
            for name, want in alone.items():
                batch = trial.results[name]
                if found := mismatch(_with_sample(batch, want, sample, count), batch, tolerance):
                    yield sample, name, found


def _with_sample(batch: Any, alone: Any, sample: int, count: int) -> Any:
    """Replaces one sample's part of an output, along the axis that is `count` times as long.

    Without such an axis, all samples share the output.
    """
    if isinstance(batch, list) and len(batch) == count * len(alone):
        return [*batch[: sample * len(alone)], *alone, *batch[(sample + 1) * len(alone) :]]
    if isinstance(batch, np.ndarray):
        part = alone[None] if batch.ndim == alone.ndim + 1 else alone  # a batch of 1 was squeezed
        for axis in range(batch.ndim):
            parts = np.array_split(batch, count, axis)
            if all(each.shape == part.shape for each in parts):
                return np.concatenate([*parts[:sample], part, *parts[sample + 1 :]], axis)
    return alone
