"""Finds the first inner value that differs, among those that both models name."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.checking.inputs.sizes import Sizes, size_at
from planish.checking.tolerance import ANY_CHANGE, Mismatch, Tolerance, mismatch
from planish.dialects import names, nn
from planish.dialects.dtypes import dtype_of
from planish.dialects.inference import facts
from planish.execution.loaded_model import LoadedModel
from planish.execution.subgraph import reads
from planish.execution.values import Feeds

Tracer: TypeAlias = Callable[[Sequence[str]], Feeds]
"""Runs a model on one trial, and gives the values with these names."""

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
    before: LoadedModel
    after: LoadedModel
    sizes: Sizes
    trace_before: Tracer
    trace_after: Tracer

    def first_difference(self, output: str, tolerance: Tolerance) -> DifferingValue | None:
        mismatches: dict[str, Mismatch | None] = {}
        for group in self._shared_names():
            old, new = self.trace_before(group), self.trace_after(group)
            mismatches.update(
                (n, mismatch(old[n], _in_type_of(old[n], new[n]), tolerance))
                for n in group
                if n in old and n in new
            )
        return next(self._differing_values(output, mismatches), None)

    def first_stable_difference(
        self, output: str, trace_perturbed: Tracer
    ) -> tuple[DifferingValue | None, int]:
        """Returns the first stable value that differs, behind an output that rounding dominates.

        Also returns the number of stable values that were compared.
        """
        mismatches: dict[str, Mismatch | None] = {}
        for group in self._shared_names():
            tracers = self.trace_before, self.trace_after, trace_perturbed
            old, new, perturbed = (_samples(trace(group)) for trace in tracers)
            for name in old.keys() & new.keys() & perturbed.keys() & set(group):
                own = mismatch(old[name], perturbed[name], ANY_CHANGE)
                if own is None or own.relative < _STABLE:
                    mismatches[name] = mismatch(old[name], new[name], Tolerance(norm=10 * _STABLE))
        # One value alone may be a name that was reused, with no stable value after it.
        differing = list(self._differing_values(output, mismatches))
        return differing[0] if len(differing) > 1 else None, len(mismatches)

    def _shared_names(self) -> Iterator[list[str]]:
        """The computed values that both models name, in groups that fit in memory."""
        group, elements = list[str](), 0
        for name, value in self.before.values.items():
            if _is_computed(value) and _is_computed(self.after.values.get(name)):
                shape = facts(value).shape or ()
                elements += math.prod(size_at(dim, self.sizes) or _GUESSED_SIZE for dim in shape)
                group.append(name)
                if elements > _GROUP_ELEMENTS:
                    yield group
                    group, elements = [], 0
        if group:
            yield group

    def _differing_values(
        self, output: str, mismatches: Mapping[str, Mismatch | None]
    ) -> Iterator[DifferingValue]:
        """In order, the differing values that reach `output` through no agreeing value.

        Optimizers reuse names, so a value that differs but leads to one that agrees is no fault.
        """
        values = self.after.values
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
    """The same elements of any two arrays of one size, so that whole traces need not be kept."""
    samples = dict(values)
    for name, value in values.items():
        if isinstance(value, np.ndarray) and value.size > _SAMPLE_ELEMENTS:
            places = np.random.default_rng(0).integers(value.size, size=_SAMPLE_ELEMENTS)
            samples[name] = value.ravel()[places]
    return samples
