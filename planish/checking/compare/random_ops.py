"""Pairs the random ops of two models, or else compares the distributions of their outputs."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import Any

import numpy as np

from planish.checking.tolerance import ANY_CHANGE, Tolerance, mismatch
from planish.dialects.dtypes import Array
from planish.execution.engines import ModelRunner, RandomOp
from planish.execution.values import Feeds, describe

_MOST_PAIRINGS = 48
_FEWEST_RUNS, _MOST_RUNS, _SECONDS = 32, 400, 20
_MOST_ELEMENTS = 1024
_STANDARD_ERRORS = 10
"""Chance never moves a mean by this many standard errors, even with skewed values and few runs."""


def pairings(
    before: Sequence[RandomOp], after: Sequence[RandomOp]
) -> tuple[list[tuple[int, ...]], bool]:
    """Lists one-to-one maps from the ops of `after` to positions in `before`, likeliest first.

    Also says whether the list is sure to hold the right map, if the models are the same.
    """
    if Counter(op.kind for op in after) - Counter(op.kind for op in before):
        return [], False
    choices = [
        sorted(
            (index for index, old in enumerate(before) if old.kind == new.kind),
            key=lambda index: not _share_a_name(before[index], new),
        )
        for new in after
    ]
    found = list(islice(_without_repeats(choices, ()), _MOST_PAIRINGS + 1))
    is_named = all(_share_a_name(before[i], new) for i, new in zip(found[0], after, strict=True))
    if len(found) > _MOST_PAIRINGS:
        return found[:1] if is_named else found, is_named
    return found, True


def _share_a_name(a: RandomOp, b: RandomOp) -> bool:
    return a.result_name == b.result_name or (a.op_name == b.op_name != "")


def _without_repeats(choices: list[list[int]], taken: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    if len(taken) == len(choices):
        yield taken
        return
    for index in choices[len(taken)]:
        if index not in taken:
            yield from _without_repeats(choices, (*taken, index))


def repeated_runs(*runs: tuple[ModelRunner, Feeds]) -> list[list[Feeds]]:
    """Returns each model's results on many runs with the same inputs."""
    results: list[list[Feeds]] = [[] for _ in runs]
    deadline = time.monotonic() + _SECONDS
    for count in range(_MOST_RUNS):
        if count >= _FEWEST_RUNS and time.monotonic() > deadline:
            break
        for (runner, feeds), found in zip(runs, results, strict=True):
            found.append(runner.run(feeds))
    return results


def distribution_change(old_runs: list[Feeds], new_runs: list[Feeds]) -> tuple[str, str] | None:
    """Returns an output whose distribution over many runs differs, and says how it differs."""
    before = {name: [run[name] for run in old_runs] for name in old_runs[0]}
    after = {name: [run[name] for run in new_runs] for name in before}
    for name, old in before.items():
        new = after[name]
        if (varied := _varies(old)) != _varies(new):
            cause = "a random op was frozen" if varied else "it has become random"
            return name, f"varies from run to run in only one of the models: {cause}"
        if not varied and (found := mismatch(old[0], new[0], Tolerance())):
            return name, found.description
        if varied and (a := _columns(old)) is not None and (b := _columns(new)) is not None:
            if a.shape != b.shape:
                return name, f"was {describe(old[0])} and is {describe(new[0])}"
            if _means_differ(a, b) or _means_differ(abs(a - a.mean(0)), abs(b - b.mean(0))):
                return name, "has another mean or spread"
    for one, other in combinations(before, 2):
        if _coincide(after[one], after[other]) and not _coincide(before[one], before[other]):
            return one, f"is now always equal to '{other}': two random ops were merged"
    return None


def _varies(values: list[Any]) -> bool:
    return not _coincide(values[1:], values[:-1])


def _coincide(a: list[Any], b: list[Any]) -> bool:
    return not any(mismatch(x, y, ANY_CHANGE) for x, y in zip(a, b, strict=True))


def _columns(values: list[Any]) -> Array | None:
    """Returns a matrix with a row for each run, if all are numbers of one shape."""
    first = values[0]
    is_plain = isinstance(first, np.ndarray) and first.dtype.kind not in "OSUc"
    if not is_plain or len(set(map(describe, values))) > 1:
        return None
    return np.stack([value.ravel()[:_MOST_ELEMENTS].astype(float) for value in values])


def _means_differ(a: Array, b: Array) -> bool:
    """Whether the means of two sets of runs differ, in one element or over all of them."""
    a, b = (np.column_stack([rows, rows.mean(1)]) for rows in (a, b))
    with np.errstate(all="ignore"):
        error = np.sqrt((a.var(0) + b.var(0)) / len(a)) + 1e-4 * abs(a).mean(0)
        return bool((abs(a.mean(0) - b.mean(0)) > _STANDARD_ERRORS * error).any())
