"""The original model on one engine: the trials that it accepts, and its answers."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from planish.checking.inputs.data import given_inputs
from planish.checking.inputs.generate import InputMaker
from planish.checking.inputs.trials import Planner, Trial
from planish.checking.options import Relation, Request
from planish.execution.engines import Runner
from planish.execution.errors import Failed, Unsupported
from planish.execution.loaded_model import Subject
from planish.execution.values import Feeds

_SEED_LIMIT = 1 << 24  # ONNX keeps a seed in a float


class Baseline:
    """`inner` names the values to keep besides the outputs."""

    def __init__(
        self,
        subject: Subject,
        engine: type[Runner],
        request: Request,
        inner: Sequence[str] = (),
        seed: int = 0,
    ) -> None:
        relation = request.relation or Relation()
        maker = InputMaker(
            subject, {**given_inputs(request.data, subject.inputs), **relation.frozen}
        )
        for name, size in request.dims.items():
            maker.dimensions.fix_named(name, size)
        for name, shape in relation.shapes.items():
            maker.dimensions.fix_shape(name, shape)
        self.subject, self.engine, self._seed = subject, engine, seed
        self.runner = engine(subject, inner)
        planner = Planner(maker, self._run, seed)
        self._coming = planner.trials(edges=request.edge_values, repeats=bool(self.runner.draws))
        self._trials = [next(self._coming)]

    @property
    def first(self) -> Trial:
        return self._trials[0]

    def trials(self) -> Iterator[Trial]:
        """Each is run when it is first needed."""
        for index in itertools.count():
            if index == len(self._trials):
                if (trial := next(self._coming, None)) is None:
                    return
                self._trials.append(trial)
            yield self._trials[index]

    def seeds(self, trial_number: int, pairing: Sequence[int] | None = None) -> list[int]:
        """One for each random op, or for those at the positions in `pairing`."""
        rng = np.random.default_rng([self._seed, trial_number])
        seeds = rng.choice(_SEED_LIMIT, len(self.runner.draws), replace=False)
        return list(map(int, seeds if pairing is None else seeds[list(pairing)]))

    def _run(self, feeds: Feeds, trial_number: int) -> Feeds:
        return self.runner.run(feeds, self.seeds(trial_number))


def on_first_engine(
    subject: Subject, engines: Sequence[type[Runner]], request: Request, seed: int
) -> Baseline:
    """The baseline on the first engine that can run the model."""
    errors = []
    for engine in engines:
        try:
            return Baseline(subject, engine, request, seed=seed)
        except (Failed, Unsupported) as error:
            errors.append(error)
    raise errors[0]
