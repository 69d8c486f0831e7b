"""The inputs of a trial, and the outputs that the result should give on them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from typing import TypeAlias

from planish.checking.compare.baseline import Baseline
from planish.checking.compare.sensitivity import Sensitivity
from planish.checking.inputs.trials import ORDINARY, Trial
from planish.checking.options import CheckOptions
from planish.execution.engines import ModelRunner
from planish.execution.errors import Failed
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import Feeds, has_empty

RealInputs: TypeAlias = Callable[[LoadedModel], Sequence[Feeds]]
"""Gives the user's sets of inputs for a model, if there are any."""


class ReferenceRuns:
    """A model's results on one engine. Raises `Failed` or `Unsupported` if there are none."""

    def __init__(
        self, model: LoadedModel, engine: type[ModelRunner], real: Sequence[Feeds], most: int
    ) -> None:
        options = CheckOptions(data=real[0] if real else (), edge_values=False, plain_inputs=True)
        baseline = Baseline(model, engine, options)
        self.model, self.engine, self.sensitivity = model, engine, Sensitivity(baseline)
        if not real:
            plain = (t for t in baseline.trials() if t is baseline.first or not has_empty(t.feeds))
            self.trials = list(islice(plain, most))
            return
        self.trials = [baseline.first]
        for number, feeds in enumerate(real[1:most], 1):
            with suppress(Failed):
                results = baseline.runner.run(feeds, baseline.seeds(number))
                where = f"set {number + 1} of the given inputs"
                self.trials.append(Trial(number, where, {}, ORDINARY, feeds, results))
