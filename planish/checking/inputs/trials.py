"""Plans the inputs of a check, and finds the sizes at which a model runs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from planish.checking.inputs.generate import InputGenerator, ValueStyle
from planish.checking.inputs.sizes import Sizes
from planish.dialects import dims
from planish.dialects.cache_ports import PRESENT
from planish.execution.errors import Failed, Unsupported
from planish.execution.values import Feeds, has_empty
from planish.support.option_names import option

ORDINARY = ValueStyle("ordinary values", padding="right", keeps_defaults=True)
WIDE = ValueStyle("wide values with zeros among them", spread=3, signed=True, padding="left")
POSITIVE = ValueStyle("positive values", positive=True)
ZEROS = ValueStyle("zeros", spread=0, keeps_defaults=True, is_edge=True)
TINY = ValueStyle("tiny values", spread=1e-4, padding="left", is_edge=True)
LARGE = ValueStyle("large values", spread=100, integers=1000, signed=True, is_edge=True)

_SIZE_SETS = ((5, 7, 3, 4, 6, 8, 9, 10), (32, 64, 96), (224, 448), (4000, 8000), (16000, 32000))
"""Sizes to try in turn: vision models need multiples of their strides, and audio long inputs."""
_SECOND_SMALL = (8, 2, 13, 6, 11, 5, 4, 7)
_MOST_ELEMENTS = 1 << 24
_MANY_ELEMENTS = 1 << 16
_MOST_EDGE_DIMENSIONS = 4
_MOST_LISTED = 12

USUAL_COUNT = 14
"""About how many trials there are, for a progress bar."""


@dataclass(eq=False)
class Trial:
    """One set of inputs, and the original model's outputs on it."""

    number: int
    description: str
    sizes: Sizes
    style: ValueStyle
    feeds: Feeds
    results: Feeds


class TrialPlanner:
    """Makes the trials that a model accepts. `run` takes the inputs and the trial's number."""

    def __init__(
        self,
        generator: InputGenerator,
        run: Callable[[Feeds, int], Feeds],
        seed: int = 0,
        first_number: int = 0,
    ) -> None:
        self._generator, self._run, self._seed = generator, run, seed
        self._dimensions = generator.dimensions
        self._tried: list[Feeds] = []
        self._count = first_number
        self._integer_limit: int | None = None
        """The largest integer, for a model that rejects ordinary ones as axes or indices."""
        self._first_failure: Failed | None = None

    def trials(self, *, edges: bool, repeats: bool) -> Iterator[Trial]:
        """Yields the trials that the model accepts. With `repeats`, equal inputs count again."""
        first, step, all_equal = self._search()
        yield first
        for sizes, style in self._plan(first, step, all_equal):
            if edges or not style.is_edge:
                trial = self._attempt(sizes, style, repeats=repeats)
                if trial is None and 0 not in sizes.values():
                    plainer = replace(style, signed=False, keeps_defaults=True)
                    trial = self._attempt(sizes, plainer) if plainer != style else None
                if trial is not None:
                    yield trial

    def _search(self) -> tuple[Trial, int, bool]:
        """The first trial that gives results, preferring small and unequal sizes."""
        empty = None
        for limit in (None, 1, 0):
            self._integer_limit = limit
            for step, others in enumerate(_SIZE_SETS):
                for batch, all_equal in ((2, False), (2, True), (1, False), (1, True)):
                    sizes = self._dimensions.choose(batch, others[:1] if all_equal else others)
                    if trial := self._attempt(sizes, ORDINARY):
                        # An encoder's presents are empty in every step but the first.
                        results = {
                            n: x for n, x in trial.results.items() if not n.startswith(PRESENT)
                        }
                        if not has_empty(results) or (empty and step > 1):
                            return trial, step, all_equal
                        empty = empty or (trial, step, all_equal)
            if empty:
                return empty
        self._integer_limit = None
        if trial := self._attempt(self._dimensions.choose(1, [1]), ORDINARY):
            return trial, 0, True
        assert self._first_failure is not None
        if not self._generator.ports:
            raise self._first_failure
        cause = f"found no inputs that the model accepts (give some with {option('data')})"
        raise Unsupported(
            f"{cause}; the first try: {self._first_failure.message}", self._first_failure.place
        )

    def _plan(self, first: Trial, step: int, all_equal: bool) -> Iterator[tuple[Sizes, ValueStyle]]:
        def choose(batch: int, others: Sequence[int], pinned: Sizes | None = None) -> Sizes:
            return self._dimensions.choose(batch, others[:1] if all_equal else others, pinned)

        usual = _SIZE_SETS[step]
        is_heavy = self._generator.element_count(first.sizes) > _MANY_ELEMENTS
        same = choose(1, usual) if is_heavy else first.sizes
        # Where values decide sizes, wide ones could ask for any amount of memory.
        sizes_depend_on_data = self._generator.sizes_depend_on_data
        wide = replace(WIDE, spread=1) if sizes_depend_on_data else WIDE
        yield choose(1 if is_heavy else 3, usual[::-1] if step else _SECOND_SMALL), wide
        yield (
            choose(1, _SIZE_SETS[min(step + 1, len(_SIZE_SETS) - 1)]),
            replace(ORDINARY, padding="left"),
        )
        yield same, POSITIVE
        yield same, ZEROS
        yield same, TINY
        if not sizes_depend_on_data:
            yield same, LARGE
        free = [s for s in self._dimensions.symbols if s not in self._dimensions.fixed]
        if not is_heavy:
            yield same, replace(wide, padding="right")
        if len(free) > 1:
            yield choose(1, [1]), wide
        for size in (1, 0):
            for symbol in free[:_MOST_EDGE_DIMENSIONS]:
                sizes = choose(2, usual, {symbol: size})
                if not is_heavy or sizes != same:
                    yield sizes, replace(wide, padding="right")

    def _attempt(self, sizes: Sizes, style: ValueStyle, *, repeats: bool = False) -> Trial | None:
        if self._is_too_large(sizes):
            return None
        if self._integer_limit is not None:
            style = replace(style, integers=self._integer_limit, signed=False, keeps_defaults=True)
        feeds = self._generator.make(sizes, style, self._count, self._seed)
        if not repeats and any(_are_equal(feeds, earlier) for earlier in self._tried):
            return None
        self._tried.append(feeds)
        named = [f"{dims.label(s) if not s.serial else '?'}={size}" for s, size in sizes.items()]
        if len(named) > _MOST_LISTED:
            named[_MOST_LISTED:] = [f"and {len(named) - _MOST_LISTED} more sizes"]
        description = ", ".join(
            [style.name if self._generator.ports else "the given inputs", *named]
        )
        try:
            results = self._run(feeds, self._count)
        except Failed as failure:
            self._first_failure = self._first_failure or failure
            return None
        self._count += 1
        return Trial(self._count - 1, description, sizes, style, feeds, results)

    def _is_too_large(self, sizes: Sizes) -> bool:
        count = self._generator.element_count
        if (elements := count(sizes)) <= _MOST_ELEMENTS:
            return False
        return elements > count(self._dimensions.choose(3, _SIZE_SETS[0]))


def _are_equal(a: Feeds, b: Feeds) -> bool:
    pairs = ((a[name], b[name]) for name in a)
    return a.keys() == b.keys() and all(
        x is y or (isinstance(x, np.ndarray) and np.array_equal(x, y)) for x, y in pairs
    )
