"""How far the original model's results move when its own numbers change in their last bits."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from planish.checking.compare.baseline import Baseline
from planish.checking.compare.random_ops import pairings
from planish.checking.inputs.trials import Trial
from planish.checking.tolerance import ANY_CHANGE, Mismatch, mismatch
from planish.dialects import inference, nn
from planish.dialects.dtypes import Array, dtype_of
from planish.dialects.literals import WeightsAttr
from planish.dialects.weights import derive
from planish.execution.engines import ModelRunner
from planish.execution.errors import Failed, Unsupported
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import Feeds


class _Perturbation(NamedTuple):
    ulps: int
    """The move in units in the last place. A sum taken in another order moves by several."""
    draw: int = 0
    """The seed that picks the numbers that move up, and those that move down."""


_NO_CHANGE, _SMALLEST, _LARGEST = _Perturbation(0), _Perturbation(1), _Perturbation(16)
_CHANGES = (_SMALLEST, _Perturbation(4), *(_LARGEST._replace(draw=draw) for draw in range(4)))
"""Where a few inner values carry all of the error, one draw's moves can cancel by chance."""
_FEWEST_WEIGHTS = 16
"""A constant with fewer elements is a setting, such as a divisor, and is meant exactly."""
_MARGIN = 3


class Sensitivity:
    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline
        self._runners: dict[_Perturbation, ModelRunner] = {}
        self._results: dict[tuple[int, _Perturbation], Feeds] = {}

    def explain(self, trial: Trial, name: str, found: Mismatch) -> float | None:
        """Returns the original's own relative error on `name`, if that accounts for `found`."""
        try:
            for change in _CHANGES:
                perturbed = self._perturbed_results(trial, change)[name]
                if _accounts_for(mismatch(trial.results[name], perturbed, ANY_CHANGE), found):
                    # The copy went through the reader and the writer, whose faults must not count.
                    own = mismatch(self.results_of_copy(trial)[name], perturbed, ANY_CHANGE)
                    if own and _accounts_for(own, found):
                        return own.relative
        except (Failed, Unsupported, KeyError):
            pass
        return None

    def trace(self, trial: Trial, fetches: Sequence[str]) -> Feeds:
        """Returns the original's inner values after the largest perturbation."""
        baseline = self._baseline
        runner = baseline.engine(_perturbed_model(baseline.model, _LARGEST), fetches)
        return self._run(runner, trial, _LARGEST)

    def results_of_copy(self, trial: Trial) -> Feeds:
        """Returns the original's results after a trip through the reader and the writer."""
        return self._perturbed_results(trial, _NO_CHANGE)

    def _perturbed_results(self, trial: Trial, change: _Perturbation) -> Feeds:
        if (key := (trial.number, change)) not in self._results:
            self._results[key] = self._run(self._runner(change), trial, change)
        return self._results[key]

    def _run(self, runner: ModelRunner, trial: Trial, change: _Perturbation) -> Feeds:
        feeds = {name: _perturbed(value, change, 0) for name, value in trial.feeds.items()}
        for pairing in pairings(self._baseline.runner.random_ops, runner.random_ops)[0]:
            return runner.run(feeds, self._baseline.seeds(trial.number, pairing))
        raise Unsupported("the copy has other random ops")

    def _runner(self, change: _Perturbation) -> ModelRunner:
        """Loads a perturbed model. Few are cached, since each holds a copy of the weights."""
        baseline = self._baseline
        runner = self._runners.get(change) or baseline.engine(
            _perturbed_model(baseline.model, change), baseline.runner.fetches
        )
        if change in (_NO_CHANGE, _SMALLEST):
            self._runners[change] = runner
        return runner


def _accounts_for(own: Mismatch | None, found: Mismatch) -> bool:
    if own is None:
        return False
    if not (own.is_numeric and found.is_numeric):
        return own.is_numeric == found.is_numeric
    return found.relative <= _MARGIN * own.relative and found.largest <= 2 * _MARGIN * own.largest


def _perturbed_model(model: LoadedModel, change: _Perturbation) -> LoadedModel:
    copy = model.copy()
    for index, op in enumerate(inference.walk(copy.module)):
        if isinstance(op, nn.Constant) and op.value.dtype.is_float:
            weights = op.value
            if weights.size >= _FEWEST_WEIGHTS:
                move = partial(_perturbed, change=change, seed=index)
                perturbed = derive(weights.dtype, weights.shape, move, weights)
                op.attributes["value"] = WeightsAttr.of(perturbed)
                inference.forget(op.result)
    return copy


def _perturbed(array: Array, change: _Perturbation, seed: int) -> Array:
    """Moves each element up or down by the change. Whole numbers and infinities stay."""
    ulps, draw = change
    if not isinstance(array, np.ndarray) or not (dtype := dtype_of(array)).is_float:
        return array
    if dtype.bits < 16 or not ulps:
        return array
    signs = np.random.default_rng([ulps, seed, draw]).integers(0, 2, array.shape, np.int8) * 2 - 1
    bits = array.view(f"i{array.itemsize}") + signs * (ulps if dtype.bits > 16 else 1)
    with np.errstate(invalid="ignore"):
        moved = np.asarray(bits).view(array.dtype)
        return np.where((array == np.rint(array)) | np.isnan(array + moved), array, moved)
