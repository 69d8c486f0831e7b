"""The floor: the most error that each output may have, and the fastest schemes within it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from planish.checking.metrics import Metric, Quality
from planish.quantization.candidates import Candidates
from planish.quantization.estimates import Estimates, activation_losses
from planish.quantization.mixed_precision import UpgradePath
from planish.quantization.schemes import Scheme
from planish.quantization.selection import Assignment
from planish.quantization.speed import CostModel
from planish.quantization.trials import Trials

_MARGIN = 0.7
"""The share of the floor's loss that the samples may show, since other inputs err more."""
_AIMS = {Metric.KL: 0.02, Metric.COSINE: 0.004, Metric.RELATIVE: 0.07, Metric.MISMATCH: 0.03}
"""An error that changes few answers. One between this and the limit must buy much time."""
_AIM_FOR_FRAMES, _FEWEST_FRAMES = 0.008, 8
_MOST_CHANGED, _MOST_CHANGED_FRAMES = 0.05, 0.02
"""The share of the top-1 answers that may change. One wrong frame spoils a recogniser's line."""
_WORTH_OF_THE_LIMIT = 0.5
"""The share of the time that an error as large as the limit must save."""
_PRICES = np.geomspace(1e-2, 1e3, 41)
"""What all the activations' error may be priced at, in units of the run time."""
_MOST_TRIALS, _ENOUGH_SAMPLES = 4, 48
_CLEAR_MARGIN = 0.8
"""An error below this share of the aim needs no more samples than those held out. Half of it
does where a sample gives only one answer."""


class Load(NamedTuple):
    """The worst output's loss, over what it may be."""

    of_limit: float
    of_aim: float


@dataclass(frozen=True)
class _Step:
    schemes: Assignment
    loss: float
    """What its rounded activations are expected to add, as a share of what the first step's do."""
    price: float
    """The least at which the next step is the better one."""


@dataclass
class FloorSearch:
    """Gives layers float activations, by error for the time saved, and then wider weights."""

    candidates: Candidates
    costs: CostModel

    def __post_init__(self) -> None:
        calibration, trials = self.candidates.calibration, self.candidates.trials
        self._most_error = calibration.selection.options.max_error
        """The user's floor for every output, which holds on the held-out samples as it is."""
        self._on_more: Trials | None = None
        """Adds calibration samples, where those held out are too few to show a small margin."""
        others = calibration.observer.samples if calibration.observer else ()
        others = [each for each in others if all(each is not held for held in trials.samples)]
        if self._most_error is None and (lacking := _ENOUGH_SAMPLES - len(trials.samples)) > 0:
            more = others[:: max(len(others) // lacking, 1)][:lacking]
            self._on_more = replace(trials, samples=[*trials.samples, *more])

    def best_assignment(self, fastest: Assignment) -> Assignment:
        """The schemes within the floor, or else those that come nearest."""
        load = self._load_on(fastest, self.candidates.trials)
        is_enough = self.candidates.qualities.has_many_positions
        if load and load.of_aim <= (_CLEAR_MARGIN if is_enough else _CLEAR_MARGIN / 2):
            return fastest
        if (load := self._load(fastest)) is None:
            return self._on_floats(fastest)
        if load.of_aim <= 1:
            return fastest
        plain = self._on_floats(fastest)
        if plain != fastest:
            if (found := self._with_float_activations(fastest, self.costs, load)) is not None:
                return found
        elif load.of_limit <= 1:
            return fastest
        return self._with_wider_weights(plain)

    def _on_floats(self, schemes: Assignment) -> Assignment:
        choices = self.candidates.calibration.selection.choices
        return {x: choices[x].on_floats if s.rounds_activations else s for x, s in schemes.items()}

    def _with_float_activations(
        self, fastest: Assignment, costs: CostModel, load: Load
    ) -> Assignment | None:
        steps = self._steps(fastest, costs)
        highest_price = _WORTH_OF_THE_LIMIT * load.of_limit

        def excess(step: _Step, load: Load) -> float:
            return load.of_limit if step.price >= highest_price else load.of_aim

        if excess(steps[0], load) <= 1:
            return fastest
        # The last step stands for no error until it is measured.
        failing, passing, loads = 0, len(steps) - 1, {0: load}
        for _ in range(_MOST_TRIALS):
            guess = _interpolation(steps, loads, failing, passing)
            between = range(failing + 1, passing)
            index = next((i for i in between if excess(steps[i], guess(i)) <= 1), None)
            if index is None:
                break
            loads[index] = self._load(steps[index].schemes) or Load(math.inf, math.inf)
            is_met = excess(steps[index], loads[index]) <= 1
            failing, passing = (failing, index) if is_met else (index, passing)
        final = self._load(steps[passing].schemes)
        return steps[passing].schemes if final and final.of_limit <= 1 else None

    def _steps(self, fastest: Assignment, costs: CostModel) -> list[_Step]:
        """The best schemes as the price of error rises, down to those with float activations."""
        losses = activation_losses(self.candidates.calibration, fastest, self.candidates.qualities)
        total, time = sum(losses.values()), costs.least_time
        steps, schemes, loss = list[_Step](), fastest, 1.0
        for price in _PRICES:
            prices = {x: price * time * each / total for x, each in losses.items()}
            following, rounded = costs.fastest(prices)
            if following != schemes:
                steps.append(_Step(schemes, loss, price))
                schemes, loss = following, sum(losses[x] for x in losses if x in rounded) / total
        if schemes != (plain := self._on_floats(fastest)):
            steps.append(_Step(schemes, loss, math.inf))
        return [*steps, _Step(plain, 0, math.inf)]

    def _with_wider_weights(self, plain: Assignment) -> Assignment:
        candidates = self.candidates
        probes = {layer: scheme for layer, scheme in plain.items() if scheme is not Scheme.FLOAT}
        estimates = Estimates(candidates.calibration, probes, candidates.qualities)
        wider = {x: dict.fromkeys([scheme, Scheme.FLOAT]) for x, scheme in plain.items()}
        losses = {x: {s: estimates.loss(x, s) for s in schemes} for x, schemes in wider.items()}
        path = UpgradePath(losses, within_half=self._most_error is not None)
        found = path.within_error(1, self._of_limit)
        # An error that no rounding causes, as of noise that cannot be held equal, is only told.
        return found if self._most_error or self._of_limit(found) <= 1 else plain

    def _of_limit(self, schemes: Assignment) -> float:
        return load.of_limit if (load := self._load(schemes)) else math.inf

    def _load(self, schemes: Assignment) -> Load | None:
        """None if the models cannot be run."""
        return self._load_on(schemes, self._on_more or self.candidates.trials)

    def _load_on(self, schemes: Assignment, trials: Trials) -> Load | None:
        outputs = self.candidates.errors(schemes, trials)
        loads = [self._load_of(quality, len(trials.samples)) for quality in outputs]
        return Load(*map(max, zip(*loads, strict=True))) if loads else None

    def _load_of(self, quality: Quality, samples: int) -> Load:
        power = 2 if quality.metric is Metric.RELATIVE else 1  # so that causes add up
        of_floor = (quality.error / quality.floor) ** power
        if self._most_error is not None:
            return Load(of_floor, of_floor)
        of_limit, of_aim = of_floor / _MARGIN, (quality.error / _AIMS[quality.metric]) ** power
        if quality.agreement is not None:
            rows, most = quality.positions or samples, _MOST_CHANGED
            if rows >= _FEWEST_FRAMES * samples and not self.candidates.qualities.padding.texts:
                of_aim, most = quality.error / _AIM_FOR_FRAMES, _MOST_CHANGED_FRAMES
            changed = 1 - quality.agreement + 1 / rows  # few rows may all agree by luck
            of_limit = max(of_limit, min(of_aim, (changed / most) ** 2))
        return Load(of_limit, of_aim)


def _interpolation(
    steps: Sequence[_Step], loads: dict[int, Load], failing: int, passing: int
) -> Callable[[int], Load]:
    """Guesses the load of the steps between two, by the loss that is expected of them."""
    high, low = loads[failing], loads.get(passing, Load(0, 0))
    span = steps[failing].loss - steps[passing].loss

    def guess(index: int) -> Load:
        if math.isinf(high.of_aim) or span <= 0:
            return high if index < (failing + passing) // 2 else low
        share = (steps[index].loss - steps[passing].loss) / span
        return Load(*(b + share * (a - b) for a, b in zip(high, low, strict=True)))

    return guess
