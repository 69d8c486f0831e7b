"""Runs a model with a cache step by step, against the original on the whole text."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, chain, cycle, islice, pairwise, takewhile
from typing import Any

import numpy as np

from planish.checking.compare.baseline import Baseline
from planish.checking.compare.trial_loop import compare_with_parts, run_trials
from planish.checking.inputs.trials import Trial
from planish.checking.options import CheckOptions, InterfaceMapping
from planish.checking.result import CheckResult, wrong_output
from planish.checking.tolerance import Tolerance, mismatch
from planish.dialects.cache_ports import LENGTH_AXIS, PAST, PRESENT, SequencePorts, next_pasts
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.execution.child_process import workspace
from planish.execution.engines import ModelRunner
from planish.execution.errors import Failed
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import Feeds, has_empty

_MOST_TRIALS = 4
_MOST_STEPS = 12


@dataclass
class StepComparison:
    """Compares decoding steps with one run on the whole text.

    `before` has the names that `ports` and `slices` use, and `mapping` leads to `after`'s.
    """

    before: LoadedModel
    after: LoadedModel
    ports: SequencePorts
    slices: Mapping[str, Any]
    mapping: InterfaceMapping

    @property
    def can_step(self) -> bool:
        """Whether `after` takes a past, and new tokens, of any length."""
        for port in self.after.inputs:
            name = self._source(port)
            axis = LENGTH_AXIS if name.startswith(PAST) else self.ports.axes.get(name)
            if axis is not None and isinstance(facts(port.value).dims[axis], int):
                return False
        return True

    @workspace()
    def result(self, options: CheckOptions) -> CheckResult:
        shapes = {
            self._source(port): facts(port.value).dims
            for port in self.after.inputs
            if self._source(port) in self.ports.axes
        }
        options = replace(options, mapping=InterfaceMapping(shapes=shapes))
        return compare_with_parts(self.before, options, self._on, "the steps cannot be compared")

    def _on(self, baseline: Baseline, tolerance: Tolerance) -> CheckResult:
        usable = (trial for trial in baseline.trials() if not has_empty(trial.feeds))
        trials = list(islice(usable, _MOST_TRIALS))
        try:
            judge = partial(self._on_trial, baseline.engine(self.after), tolerance)
            if failed := run_trials(trials, judge):
                return failed.result
        except Failed as error:
            return CheckResult("different", f"AFTER fails in a step: {error.message}")
        count = sum(len(self._steps(trial)) for trial in trials)
        reason = f"{count} steps with the cache give the original's results on the whole text"
        return CheckResult("same", reason, trials=len(trials))

    def _source(self, port: Port) -> str:
        return self.mapping.source(port.name)

    def _steps(self, trial: Trial) -> list[range]:
        """Splits the text into a prompt, and then single tokens with a few at once among them."""
        length = self._length(trial)
        fewest = max((_least_length(index) for index in self._indices_along_text()), default=1)
        prompt = max(length // 3, length - _MOST_STEPS, fewest)
        ends = accumulate(chain([0, prompt], cycle((fewest, fewest, fewest + 1))))
        starts = list(takewhile(lambda start: start + fewest <= length, ends))
        return [range(start, end) for start, end in pairwise([*starts, length])]

    def _on_trial(
        self, runner: ModelRunner, tolerance: Tolerance, trial: Trial
    ) -> CheckResult | None:
        cache: dict[str, Array] = {}
        for step in self._steps(trial):
            known = {name: self._part(name, x, step) for name, x in trial.feeds.items()}
            feeds = {}
            for port in self.after.inputs:
                if (name := self._source(port)).startswith(PAST):
                    known[name] = cache.get(name, self._empty(port, trial))
                if name in known:
                    feeds[port.name] = self.mapping.value_for(port, known)
            results = runner.run(feeds)
            results = {self._source(port): results[port.name] for port in self.after.outputs}
            cache |= next_pasts(results)
            if (found := self._difference(trial, step, results, tolerance)) is not None:
                return found
        return None

    def _indices_along_text(self) -> Iterator[int]:
        """Yields each single index that an output's slice takes along the text."""
        for name, index in self.slices.items():
            if name in self.ports.axes:
                rank = facts(self.before.values[name]).rank
                items = [item for item in index if item is not None]
                at = items.index(...) if ... in items else len(items)
                items[at : at + 1] = [...] * (rank - at - len(items[at + 1 :]))
                if isinstance(item := items[self.ports.axes[name]], int):
                    yield item

    def _length(self, trial: Trial) -> int:
        name = next(name for name in trial.feeds if name in self.ports.axes)
        return int(trial.feeds[name].shape[self.ports.axes[name]])

    def _empty(self, past: Port, trial: Trial) -> Array:
        batch_axes = self.ports.batch_axes
        names = (name for name in trial.feeds if name in batch_axes and name in self.ports.axes)
        batch = max((trial.feeds[name].shape[batch_axes[name]] for name in names), default=1)
        _, heads, _, depth = facts(past.value).dims
        assert isinstance(heads, int) and isinstance(depth, int)
        return np.zeros((batch, heads, 0, depth))

    def _part(self, name: str, value: Any, step: range) -> Any:
        if name not in self.ports.axes:
            return value
        places = range(step.stop) if name in self.ports.masks else step
        return value.take(places, self.ports.axes[name])

    def _difference(
        self, trial: Trial, step: range, results: Feeds, tolerance: Tolerance
    ) -> CheckResult | None:
        for name, whole in trial.results.items():
            if name.startswith(PRESENT):
                continue  # the cache's own stands in for it
            if name not in self.ports.axes and step.stop < self._length(trial):
                continue  # it is of the last token
            want, is_real = (
                np.asarray(self._part(name, x, step)[self.slices.get(name, ...)])
                for x in (whole, self._real_tokens(name, trial))
            )
            got = results[name]
            if got.shape == want.shape:
                want, got = want.astype(got.dtype), np.where(is_real, got, want.astype(got.dtype))
            if found := mismatch(want, got, tolerance, finite_only=True):
                where = f"in the step for tokens {step.start} to {step.stop - 1}"
                return wrong_output(name, found, where)
        return None

    def _real_tokens(self, output: str, trial: Trial) -> Array:
        """Marks an output's real tokens. What it holds at padding may depend on later tokens."""
        ports, shape = self.ports, trial.results[output].shape
        is_real = np.ones(shape, bool)
        for name, real in ports.real.items():
            mask = np.moveaxis(trial.feeds[name] == real, ports.axes[name], -1)
            mask = mask.reshape(-1, mask.shape[-1])
            places = np.indices(shape, sparse=True)
            has_rows = output in ports.batch_axes and len(mask) > 1
            rows = places[ports.batch_axes[output]] if has_rows else 0
            is_real &= mask[rows, places[ports.axes[output]] if output in ports.axes else -1]
        return is_real


def _least_length(index: int) -> int:
    return index + 1 if index >= 0 else -index
