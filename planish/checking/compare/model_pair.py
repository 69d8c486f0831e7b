"""The two models of a comparison, and how a trial of BEFORE carries over to AFTER."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from planish.checking.compare.baseline import Baseline
from planish.checking.compare.sensitivity import Sensitivity
from planish.checking.inputs.trials import Trial
from planish.checking.options import CheckOptions
from planish.checking.tolerance import Mismatch, mismatch, typical_size
from planish.dialects.model import Port
from planish.execution.engines import ModelRunner
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import Feeds

_NOISE_FLOOR = 0.1
"""Results that cancel to nearly 0 are measured against this share of the ordinary ones."""


@dataclass
class ModelPair:
    baseline: Baseline
    sensitivity: Sensitivity
    after: LoadedModel
    options: CheckOptions
    pairing: Sequence[int] = ()
    """For each of AFTER's random ops, the position of BEFORE's whose seed it gets."""

    def source(self, name: str) -> str:
        """Returns BEFORE's name for one of AFTER's inputs or outputs."""
        return self.options.mapping.source(name) if self.options.mapping else name

    def feeds(self, trial: Trial) -> Feeds:
        """Returns AFTER's inputs for a trial."""
        known = {**trial.results, **trial.feeds}
        fed = (port for port in self.after.inputs if self.source(port.name) in known)
        return {port.name: self._value_for(port, known) for port in fed}

    def run_on(self, runner: ModelRunner, trial: Trial) -> Feeds:
        """Runs a trial on a runner of AFTER, with the seeds of the paired random ops."""
        return runner.run(self.feeds(trial), self.baseline.seeds(trial.number, self.pairing))

    def expected(self, trial: Trial, before: Feeds) -> Feeds:
        """Returns the outputs that AFTER should give, going by the results of one run of BEFORE."""
        known = {**trial.feeds, **before}
        return {port.name: self._value_for(port, known) for port in self.after.outputs}

    def _value_for(self, port: Port, before: Feeds) -> Any:
        mapping = self.options.mapping
        return mapping.value_for(port, before) if mapping else before[port.name]

    def mismatches(self, trial: Trial, before: Feeds, after: Feeds) -> dict[str, Mismatch]:
        """Returns the outputs of AFTER that are out of tolerance, given both models' results."""
        tolerance, style = self.options.tolerance, trial.style
        # Where large values overflow is up to the order of the arithmetic.
        finite_only = style.is_large or (style.is_edge and self.options.edges_may_become_defined)
        found = {
            name: mismatch(
                want, after[name], tolerance, self._floors[name], finite_only=finite_only
            )
            for name, want in self.expected(trial, before).items()
        }
        return {name: each for name, each in found.items() if each}

    def rounding_error(self, trial: Trial, name: str, found: Mismatch) -> float | None:
        """Returns BEFORE's own error from rounding on an output, if that explains `found`."""
        return self.sensitivity.explain(trial, self.source(name), found)

    @cached_property
    def _floors(self) -> dict[str, float]:
        first = self.baseline.first
        ordinary = self.expected(first, first.results)
        return {name: _NOISE_FLOOR * typical_size(value) for name, value in ordinary.items()}
