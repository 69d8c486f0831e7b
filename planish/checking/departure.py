"""Finds the first inner value at which two models part, among those that both have names for."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from xdsl.ir import Operation, SSAValue

from planish.checking.excerpt import reads
from planish.checking.sizes import Sizes, size_at
from planish.checking.subject import Subject
from planish.checking.tolerance import Gap, Tolerance, gap
from planish.checking.values import Feeds
from planish.dialects import names, nn
from planish.dialects.inference import facts

Tracer: TypeAlias = Callable[[Sequence[str]], Feeds]
"""Runs a model on one trial, and gives the values with these names."""

_BATCH_ELEMENTS = 1 << 27
_GUESSED_SIZE = 64


@dataclass(frozen=True)
class Departure:
    name: str
    description: str


def shared_names(before: Subject, after: Subject, sizes: Sizes) -> Iterator[list[str]]:
    """The computed values that both models name, in groups that fit in memory."""
    group, elements = list[str](), 0
    for name, value in before.values.items():
        if name in after.values and _is_computed(value) and _is_computed(after.values[name]):
            shape = facts(value).shape or ()
            elements += math.prod(size_at(dim, sizes) or _GUESSED_SIZE for dim in shape)
            group.append(name)
            if elements > _BATCH_ELEMENTS:
                yield group
                group, elements = [], 0
    if group:
        yield group


def _is_computed(value: SSAValue) -> bool:
    return isinstance(value.owner, Operation) and not isinstance(value.owner, nn.Constant)


def first_departure(
    before: Subject,
    after: Subject,
    output: str,
    sizes: Sizes,
    tracers: tuple[Tracer, Tracer],
    tolerance: Tolerance,
) -> Departure | None:
    """Searches back from `output`, and stops at values that agree.

    Optimizers reuse names, so a value that differs but leads to one that agrees is no fault.
    """
    gaps: dict[str, Gap | None] = {}
    for group in shared_names(before, after, sizes):
        old, new = (trace(group) for trace in tracers)
        gaps.update((n, gap(old[n], new[n], tolerance)) for n in group if n in old and n in new)
    agreeing = {after.values[name] for name, found in gaps.items() if found is None}
    reached, pending = set(), [after.values[output]]
    while pending:
        if (value := pending.pop()) not in reached and value not in agreeing:
            reached.add(value)
            pending += reads(value.owner) if isinstance(value.owner, Operation) else ()
    for name, value in after.values.items():
        if value in reached and (found := gaps.get(name)) and isinstance(value.owner, Operation):
            return Departure(name, f"from {names.describe(value.owner)}, {found.description}")
    return None
