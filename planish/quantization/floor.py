"""The floor: the most error that each output may have, and the fastest schemes within it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from planish.checking.inputs.samples import Sample
from planish.checking.metrics import FLOORS, Metric, Quality
from planish.execution.errors import Failed, Unsupported
from planish.execution.loaded_model import LoadedModel
from planish.quantization.candidates import Candidates
from planish.quantization.estimates import Estimates, activation_losses
from planish.quantization.layers import Layer
from planish.quantization.mixed_precision import UpgradePath
from planish.quantization.observation import Observer
from planish.quantization.schemes import Scheme
from planish.quantization.selection import Assignment
from planish.quantization.speed import CostModel
from planish.quantization.trials import Trials

_MARGIN = 0.7
"""The share of the floor's loss that the samples may show, since other inputs err more."""
_AIMS = {Metric.KL: 0.005, Metric.COSINE: 0.004, Metric.RELATIVE: 0.07, Metric.MISMATCH: 0.03}
"""An error that changes few answers. One between this and the limit must buy much time."""
_HARMLESS_KL = 0.01
"""Above this, the top-1 answers must show that few of them change."""
_HARMLESS_KL_OF_TEXT = 0.025
"""Many next tokens are about as likely, so this is also a text model's aim."""
_MOST_CHANGED, _MOST_CHANGED_FRAMES, _FEWEST_FRAMES = 0.05, 0.02, 8
"""One wrong frame spoils a recogniser's line, so fewer of those may change."""
_WORTH_OF_THE_LIMIT = 0.5
"""The share of the time that an error as large as the limit must save."""
_OVER_FLOATS = 1.5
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
        calibration, held_out = self.candidates.calibration, self.candidates.trials
        self._most_error = calibration.selection.options.max_error
        """The user's floor for every output, which holds on the held-out samples as it is."""
        self._trials = [held_out]
        """Calibration samples join those held out, which are too few to show a small margin."""
        seen = calibration.observer.samples if calibration.observer else ()
        if self._most_error is None and (lacking := _ENOUGH_SAMPLES - len(held_out.samples)) > 0:
            more = seen[:: max(len(seen) // lacking, 1)][:lacking]
            self._trials += [replace(held_out, samples=more)] if len(more) > 1 else []

    def best_assignment(self, fastest: Assignment) -> Assignment:
        """The schemes within the floor, or else those that come nearest."""
        load = self._load(fastest, self._trials[:1])
        is_enough = self.candidates.qualities.has_many_positions
        if load and load.of_aim <= (_CLEAR_MARGIN if is_enough else _CLEAR_MARGIN / 2):
            return fastest
        if (load := self._load(fastest)) is None:
            return _on_floats(self.candidates, fastest)
        if load.of_aim <= 1:
            return fastest
        plain = _on_floats(self.candidates, fastest)
        if plain != fastest:
            if (found := self._with_float_activations(fastest, load)) is not None:
                return found
        elif load.of_limit <= 1:
            return fastest
        return self._with_wider_weights(plain)

    def _with_float_activations(self, fastest: Assignment, load: Load) -> Assignment | None:
        steps = self._steps(fastest)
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

    def _steps(self, fastest: Assignment) -> list[_Step]:
        """The best schemes as the price of error rises, down to those with float activations."""
        losses = activation_losses(self.candidates.calibration, fastest, self.candidates.trials)
        total, time = sum(losses.values()), self.costs.least_time
        steps, schemes, loss = list[_Step](), fastest, 1.0
        for price in _PRICES:
            prices = {x: price * time * each / total for x, each in losses.items()}
            following, rounded = self.costs.fastest(prices)
            if following != schemes:
                steps.append(_Step(schemes, loss, price))
                schemes, loss = following, sum(losses[x] for x in losses if x in rounded) / total
        if schemes != (plain := _on_floats(self.candidates, fastest)):
            steps.append(_Step(schemes, loss, math.inf))
        return [*steps, _Step(plain, 0, math.inf)]

    def _with_wider_weights(self, plain: Assignment) -> Assignment:
        losses = _losses_when_wider(self.candidates, plain)
        path = UpgradePath(losses, within_half=self._most_error is not None)
        # Floats may miss the floor too, as in a runtime's bfloat16. Rounding must then add little.
        of_floats = self._of_limit(path.after(len(path.steps)))
        most = 1 if self._most_error or of_floats <= 1 else _OVER_FLOATS * of_floats
        found = path.within_error(most, self._of_limit)
        if 1 / _MARGIN < of_floats < math.inf and not self._most_error:
            cause = "float weights err about as much here, as in a runtime's reduced precision"
            self.candidates.of(found).caveat = cause
        return found

    def _of_limit(self, schemes: Assignment) -> float:
        return load.of_limit if (load := self._load(schemes)) else math.inf

    def _load(self, schemes: Assignment, on: Sequence[Trials] = ()) -> Load | None:
        """None if the models cannot be run."""
        sets = on or self._trials
        if not all(errors := [self.candidates.errors(schemes, trials) for trials in sets]):
            return None
        samples = sum(len(trials.samples) for trials in sets)
        loads = (self._load_of(x, [each[x] for each in errors], samples) for x in errors[0])
        return Load(*map(max, zip(*loads, strict=True)))

    def _load_of(self, name: str, output: Sequence[Quality], samples: int) -> Load:
        """The held-out samples come first. They weigh as much as those that the rounding saw."""
        held_out, loss = output[0], fmean(each.loss for each in output)
        power = 2 if held_out.metric is Metric.RELATIVE else 1
        of_floor = held_out.loss / held_out.floor**power
        if self._most_error is not None:
            return Load(of_floor, of_floor)
        of_limit = max(loss / held_out.floor**power / _MARGIN, of_floor)
        aim = _AIMS[held_out.metric] ** power
        if held_out.metric is Metric.KL:
            counts = [each.positions or samples / len(output) for each in output]
            kept = fmean([each.agreement or 0 for each in output], counts)
            if name in self.candidates.qualities.heads:
                # It may be no classifier, so it keeps both floors, and no time goes on an aim.
                changed = min(loss / _HARMLESS_KL, (1 - kept) / FLOORS[Metric.MISMATCH])
                relative = held_out.relative_error / FLOORS[Metric.RELATIVE]
                return Load(worst := max(of_limit, changed, relative**2 / _MARGIN), worst)
            harmless, most = _HARMLESS_KL, _MOST_CHANGED
            if self.candidates.qualities.padding.texts:
                aim = harmless = _HARMLESS_KL_OF_TEXT
            elif sum(counts) >= _FEWEST_FRAMES * samples:
                most = _MOST_CHANGED_FRAMES
            changed = 1 - kept + 2 / sum(counts)  # few rows may all agree by luck
            of_limit = max(of_limit, min(loss / harmless, (changed / most) ** 2))
        return Load(of_limit, max(loss / aim, of_limit))


def without_gross_error(candidates: Candidates, cautious: Assignment) -> Assignment:
    """Without data, an output past its floor on generated inputs is evidence for more precision.

    A small error there proves nothing, so it takes no caution back.
    """
    trials, signals = candidates.trials, candidates.qualities.signals

    def load(schemes: Assignment) -> float:
        errors = candidates.errors(schemes, trials)
        return max((errors[x].error / errors[x].floor for x in signals if x in errors), default=0)

    if load(cautious) <= 1:
        return cautious
    if load(plain := _on_floats(candidates, cautious)) <= _MARGIN:
        return plain
    samples = [Sample(feeds, "generated inputs") for feeds in trials.feeds]
    observer = Observer(LoadedModel(candidates.calibration.selection.module), samples)
    try:
        losses = _losses_when_wider(candidates, plain, observer)
    except (Failed, Unsupported):  # only the runtime has all the ops
        losses = _losses_when_wider(candidates, plain)
    found = UpgradePath(losses, within_half=False).within_error(_MARGIN, load)
    return found if load(found) <= 1 else cautious


def _on_floats(candidates: Candidates, schemes: Assignment) -> Assignment:
    choices = candidates.calibration.selection.choices
    return {x: choices[x].on_floats if s.rounds_activations else s for x, s in schemes.items()}


def _losses_when_wider(
    candidates: Candidates, plain: Assignment, observer: Observer | None = None
) -> dict[Layer, dict[Scheme, float]]:
    probes = {layer: scheme for layer, scheme in plain.items() if scheme is not Scheme.FLOAT}
    estimates = Estimates(candidates.calibration, probes, candidates.qualities, observer=observer)
    choices = candidates.calibration.selection.choices
    wider = {x: [scheme, choices[x].wide, Scheme.FLOAT] for x, scheme in plain.items()}
    return {x: {s: estimates.loss(x, s) for s in schemes} for x, schemes in wider.items()}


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
