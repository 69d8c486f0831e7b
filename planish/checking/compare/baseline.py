"""The original model on one engine: the inputs that it accepts, and its outputs on them."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from planish.checking.compare.plain_inputs import PlainInputs
from planish.checking.inputs.data import given_sets
from planish.checking.inputs.generate import InputGenerator
from planish.checking.inputs.trials import Trial, TrialPlanner
from planish.checking.options import CheckOptions, InterfaceMapping
from planish.checking.tolerance import Tolerance, mismatch
from planish.execution.child_process import workspace
from planish.execution.engines import Builtin, ModelRunner
from planish.execution.errors import Failed, Unsupported
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import Feeds, has_empty
from planish.support.errors import PlanishError

_SEED_LIMIT = 1 << 24  # ONNX keeps a seed in a float
_MOST_SETS = 16


class Baseline:
    """The original's trials on one engine. `inner` names the values to keep besides the outputs."""

    def __init__(
        self,
        model: LoadedModel,
        engine: type[ModelRunner],
        options: CheckOptions,
        inner: Sequence[str] = (),
        seed: int = 0,
    ) -> None:
        sets = given_sets(options.data, model.inputs, _MOST_SETS)
        generators = (_generator(model, given, options) for given in sets)
        first = next(generators)
        self.model, self.engine, self._seed = model, engine, seed
        self.runner = engine(model, inner)
        self._coming = self._planned(first, generators, options)
        self._trials = [next(self._coming)]

    def _planned(
        self, first: InputGenerator, others: Iterator[InputGenerator], options: CheckOptions
    ) -> Iterator[Trial]:
        """Yields the trials of the first set of the data, and then one of each other set."""

        def run(feeds: Feeds, trial_number: int) -> Feeds:
            if isinstance(first, PlainInputs):
                first.require_plain(feeds)
            return self._run(feeds, trial_number)

        planner = TrialPlanner(first, run, self._seed)
        yield from planner.trials(edges=options.edge_values, repeats=bool(self.runner.random_ops))
        for generator in others:
            planner = TrialPlanner(generator, self._run, self._seed, len(self._trials))
            yield next(planner.trials(edges=False, repeats=False))

    @property
    def first(self) -> Trial:
        return self._trials[0]

    def trials(self) -> Iterator[Trial]:
        """Yields the trials, and runs each when it is first needed."""
        for index in itertools.count():
            if index == len(self._trials):
                if (trial := next(self._coming, None)) is None:
                    return
                self._trials.append(trial)
            yield self._trials[index]

    def seeds(self, trial_number: int, pairing: Sequence[int] | None = None) -> list[int]:
        """Returns a seed for each random op, or for those at the positions in `pairing`."""
        rng = np.random.default_rng([self._seed, trial_number])
        seeds = rng.choice(_SEED_LIMIT, len(self.runner.random_ops), replace=False)
        return list(map(int, seeds if pairing is None else seeds[list(pairing)]))

    def run_on(self, runner: ModelRunner, trial: Trial) -> Feeds:
        """Runs a trial again, with its seeds, on another runner of the original."""
        return runner.run(trial.feeds, self.seeds(trial.number))

    def repeats(self, trial: Trial) -> bool:
        """Whether a second run gives the same results."""
        again = self._run(trial.feeds, trial.number)
        return not any(mismatch(trial.results[n], value, Tolerance()) for n, value in again.items())

    def is_undefined(self, trial: Trial) -> bool:
        """Whether the trial has an empty input that a runtime took, though ONNX forbids it.

        ONNX Runtime's Concat skips an empty operand of the wrong shape, and leaves memory unset.
        """
        if not has_empty(trial.feeds) or self.engine is Builtin:
            return False
        try:
            Builtin(self.model).run(trial.feeds)
        except Failed:
            return True
        except Unsupported:
            pass
        return not self.repeats(trial)

    def _run(self, feeds: Feeds, trial_number: int) -> Feeds:
        return self.runner.run(feeds, self.seeds(trial_number))


def _generator(model: LoadedModel, given: Feeds, options: CheckOptions) -> InputGenerator:
    mapping = options.mapping or InterfaceMapping()
    generator = (PlainInputs if options.plain_inputs else InputGenerator)(
        model, {**given, **mapping.frozen}
    )
    for name, size in options.dims.items():
        generator.dimensions.fix_named(name, size)
    for name, shape in mapping.shapes.items():
        generator.dimensions.fix_shape(name, shape)
    return generator


@workspace()
def first_trial(
    model: LoadedModel, engines: Sequence[type[ModelRunner]], options: CheckOptions, seed: int
) -> tuple[Trial, list[PlanishError]]:
    """Runs the model on the first engine that can. Also returns the errors of earlier engines."""
    errors: list[PlanishError] = []
    for engine in engines:
        try:
            return Baseline(model, engine, options, seed=seed).first, errors
        except (Failed, Unsupported) as error:
            errors.append(error)
    raise errors[0]
