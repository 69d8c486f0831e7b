"""Finds the first inner value that differs, among those that both models name."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.checking.compare.model_pair import ModelPair
from planish.checking.inputs.sizes import size_at
from planish.checking.inputs.trials import Trial
from planish.checking.tolerance import ANY_CHANGE, Mismatch, Tolerance, mismatch
from planish.dialects import names, nn
from planish.dialects.dtypes import dtype_of
from planish.dialects.inference import facts
from planish.execution.subgraph import reads
from planish.execution.values import Feeds

_GROUP_ELEMENTS = 1 << 27
_GUESSED_SIZE = 64
_SAMPLE_ELEMENTS = 1 << 14
_STABLE = 1e-3
"""A value is stable if last-bit changes give it a smaller relative error than this."""


@dataclass(frozen=True)
class DifferingValue:
    name: str
    op: str
    mismatch: Mismatch

    def __str__(self) -> str:
        return f"the first value that departs is '{self.name}', of {self.op}"


@dataclass
class InnerValues:
    """Runs both models on one trial again, in new sessions that also return inner values."""

    pair: ModelPair
    trial: Trial

    def first_difference(self, output: str) -> DifferingValue | None:
        tolerance = self.pair.options.tolerance
        mismatches: dict[str, Mismatch | None] = {}
        for group in self._shared_names():
            old, new = self._before(group), self._after(group)
            mismatches.update(
                (n, mismatch(old[n], _in_type_of(old[n], new[n]), tolerance))
                for n in group
                if n in old and n in new
            )
        return next(self._differing_values(output, mismatches), None)

    def first_stable_difference(self, output: str) -> tuple[DifferingValue | None, int]:
        """Returns the first stable value that differs, behind an output that rounding dominates.

        Also returns the number of stable values that were compared.
        """
        mismatches: dict[str, Mismatch | None] = {}
        for group in self._shared_names():
            old, new = _samples(self._before(group)), _samples(self._after(group))
            perturbed = _samples(self.pair.sensitivity.trace(self.trial, group))
            for name in old.keys() & new.keys() & perturbed.keys() & set(group):
                own = mismatch(old[name], perturbed[name], ANY_CHANGE)
                if own is None or own.relative < _STABLE:
                    mismatches[name] = mismatch(old[name], new[name], Tolerance(norm=10 * _STABLE))
        # One value alone may be a name that was reused, with no stable value after it.
        differing = list(self._differing_values(output, mismatches))
        return differing[0] if len(differing) > 1 else None, len(mismatches)

    def _before(self, fetches: Sequence[str]) -> Feeds:
        baseline = self.pair.baseline
        runner = baseline.engine(baseline.model, [*baseline.runner.fetches, *fetches])
        return baseline.run_on(runner, self.trial)

    def _after(self, fetches: Sequence[str]) -> Feeds:
        return self.pair.run_on(self.pair.baseline.engine(self.pair.after, fetches), self.trial)

    def _shared_names(self) -> Iterator[list[str]]:
        """Yields the computed values that both models name, in groups that fit in memory."""
        group, elements, sizes = list[str](), 0, self.trial.sizes
        for name, value in self.pair.baseline.model.values.items():
            if _is_computed(value) and _is_computed(self.pair.after.values.get(name)):
                shape = facts(value).shape or ()
                elements += math.prod(size_at(dim, sizes) or _GUESSED_SIZE for dim in shape)
                group.append(name)
                if elements > _GROUP_ELEMENTS:
                    yield group
                    group, elements = [], 0
        if group:
            yield group

    def _differing_values(
        self, output: str, mismatches: Mapping[str, Mismatch | None]
    ) -> Iterator[DifferingValue]:
        """Yields, in order, the differing values that reach `output` through no agreeing value.

        Optimizers reuse names, so a value that differs but leads to one that agrees is no fault.
        """
        values = self.pair.after.values
        agreeing = {values[name] for name, found in mismatches.items() if found is None}
        reached, pending = set(), [values[output]]
        while pending:
            if (value := pending.pop()) not in reached and value not in agreeing:
                reached.add(value)
                pending += reads(value.owner) if isinstance(value.owner, Operation) else ()
        for name, value in values.items():
            found = mismatches.get(name)
            if found and value in reached and isinstance(value.owner, Operation):
                yield DifferingValue(name, names.describe(value.owner), found)


def _in_type_of(old: Any, new: Any) -> Any:
    """Casts an inner value that kept its name in another float type, as under `--dtype`."""
    are_floats = all(isinstance(v, np.ndarray) and dtype_of(v).is_float for v in (old, new))
    return new.astype(old.dtype, copy=False) if are_floats else new


def _is_computed(value: SSAValue | None) -> bool:
    owner = value and value.owner
    return isinstance(owner, Operation) and not isinstance(owner, nn.Constant)


def _samples(values: Feeds) -> dict[str, Any]:
    """Samples large arrays at places that depend only on their size, to save memory."""
    samples = dict(values)
    for name, value in values.items():
        if isinstance(value, np.ndarray) and value.size > _SAMPLE_ELEMENTS:
            places = np.random.default_rng(0).integers(value.size, size=_SAMPLE_ELEMENTS)
            samples[name] = value.ravel()[places]
    return samples
