"""How far the original model's results move when its own numbers change in their last bits."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from planish.checking.compare.baseline import Baseline
from planish.checking.compare.random_ops import pairings
from planish.checking.compare.tolerance import Gap, Tolerance, gap
from planish.checking.inputs.trials import Trial
from planish.dialects import inference, nn
from planish.dialects.dtypes import Array, dtype_of
from planish.dialects.literals import WeightsAttr
from planish.dialects.weights import derive
from planish.execution.engines import Runner
from planish.execution.errors import Failed, Unsupported
from planish.execution.loaded_model import Subject
from planish.execution.values import Feeds

_STEPS = (1, 4, 16)
"""Units in the last place. A sum that is taken in another order moves by several."""
_FEWEST_WEIGHTS = 16
"""A smaller constant is a setting, such as a divisor, and is meant exactly."""
_MARGIN = 3
ANY_CHANGE = Tolerance(rtol=0, atol=0)


class Sensitivity:
    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline
        self._runners: dict[int, Runner] = {}
        self._results: dict[tuple[int, int], Feeds] = {}

    def explaining(self, trial: Trial, name: str, found: Gap) -> float | None:
        """The original's own relative error on the value `name`, if it can account for `found`."""
        try:
            for steps in _STEPS:
                nudged = self._nudged_results(trial, steps)[name]
                if _accounts_for(gap(trial.results[name], nudged, ANY_CHANGE), found):
                    # The copy went through the reader and the writer, whose faults are no excuse.
                    own = gap(self._nudged_results(trial, 0)[name], nudged, ANY_CHANGE)
                    if own and _accounts_for(own, found):
                        return own.relative
        except (Failed, Unsupported, KeyError):
            pass
        return None

    def trace(self, trial: Trial, wanted: Sequence[str]) -> Feeds:
        """Inner values, after the largest of the changes."""
        baseline, steps = self._baseline, _STEPS[-1]
        runner = baseline.engine(_nudged_model(baseline.subject, steps), wanted)
        return self._run(runner, trial, steps)

    def _nudged_results(self, trial: Trial, steps: int) -> Feeds:
        if (key := (trial.number, steps)) not in self._results:
            self._results[key] = self._run(self._runner(steps), trial, steps)
        return self._results[key]

    def _run(self, runner: Runner, trial: Trial, steps: int) -> Feeds:
        feeds = {name: _nudged(value, steps, 0) for name, value in trial.feeds.items()}
        for pairing in pairings(self._baseline.runner.draws, runner.draws)[0]:
            return runner.run(feeds, self._baseline.seeds(trial.number, pairing))
        raise Unsupported("the copy has other random ops")

    def _runner(self, steps: int) -> Runner:
        """Only the usual ones are kept: each holds a copy of the weights."""
        baseline = self._baseline
        runner = self._runners.get(steps) or baseline.engine(
            _nudged_model(baseline.subject, steps), baseline.runner.wanted
        )
        if steps <= _STEPS[0]:
            self._runners[steps] = runner
        return runner


def _accounts_for(own: Gap | None, found: Gap) -> bool:
    if own is None:
        return False
    if not (own.is_numeric and found.is_numeric):
        return own.is_numeric == found.is_numeric
    return found.relative <= _MARGIN * own.relative and found.largest <= 2 * _MARGIN * own.largest


def _nudged_model(subject: Subject, steps: int) -> Subject:
    copy = subject.copy()
    for index, op in enumerate(inference.walk(copy.module)):
        if isinstance(op, nn.Constant) and op.value.dtype.is_float:
            weights = op.value
            if weights.size >= _FEWEST_WEIGHTS:
                change = partial(_nudged, steps=steps, seed=index)
                nudged = derive(weights.dtype, weights.shape, change, weights)
                op.attributes["value"] = WeightsAttr.of(nudged)
                inference.forget(op.result)
    return copy


def _nudged(array: Array, steps: int, seed: int) -> Array:
    """Each element moves up or down, but for whole numbers, zeros and infinities."""
    if not isinstance(array, np.ndarray) or not (dtype := dtype_of(array)).is_float:
        return array
    if dtype.bits < 16 or not steps:
        return array
    signs = np.random.default_rng([steps, seed]).integers(0, 2, array.shape, np.int8) * 2 - 1
    bits = array.view(f"i{array.itemsize}") + signs * (steps if dtype.bits > 16 else 1)
    with np.errstate(invalid="ignore"):
        moved = np.asarray(bits).view(array.dtype)
        return np.where((array == np.rint(array)) | np.isnan(array + moved), array, moved)
