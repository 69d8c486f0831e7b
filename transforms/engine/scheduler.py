"""Orders the passes and runs them: `nn-pipeline`."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import inference
from planish.support.errors import PlanishError, nearest
from planish.transforms import registry
from planish.transforms.engine.budget import PATIENCE, bulk, endless
from planish.transforms.engine.focus import FEWEST_OPS, Focus
from planish.transforms.engine.passes import BACK, FRONT, MIDDLE, Pass
from planish.transforms.engine.run import Run
from planish.transforms.engine.target import targeting

CLEANUP = ("nn-merge-duplicates", "nn-fold-constants")
_DEAD_OPS = "nn-remove-dead-ops"

_SETTLING_ROUNDS = 3
"""After so many rounds that remove no op, the graph may no longer multiply in size."""


def schedule(passes: Sequence[type[Pass]]) -> list[type[Pass]]:
    """A topological order, phase by phase. Ties keep the order of `passes`."""
    known = {pass_.name: pass_ for pass_ in passes}
    placed = [pass_ for pass_ in passes if pass_.phase is not None]
    sorter = TopologicalSorter[type[Pass]](dict.fromkeys(placed, ()))
    for pass_ in placed:
        edges = [(name, pass_.name) for name in pass_.after]
        for edge in edges + [(pass_.name, name) for name in pass_.before]:
            if unknown := next((name for name in edge if name not in known), None):
                cause = f"refers to the unknown pass '{unknown}'{nearest(unknown, known)}"
                raise PlanishError(f"'{pass_.name}' {cause}")
            first, second = known[edge[0]], known[edge[1]]
            if first.phase is None or second.phase is None or first.phase > second.phase:
                raise PlanishError(f"'{first.name}' is in no phase that precedes '{second.name}'")
            sorter.add(second, first)
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = " -> ".join(pass_.name for pass_ in error.args[1])
        raise PlanishError(f"the order of these passes is a cycle: {cycle}") from None
    order: list[type[Pass]] = []
    ready: list[tuple[int, int]] = []
    while sorter.is_active():
        for pass_ in sorter.get_ready():
            heapq.heappush(ready, (pass_.phase or 0, placed.index(pass_)))
        order.append(placed[heapq.heappop(ready)[1]])
        sorter.done(order[-1])
    return order


def check_names(names: Sequence[str], passes: Sequence[type[Pass]]) -> None:
    def known() -> Iterator[str]:
        yield from (name for p in passes for name in (p.name, *(rule.name for rule in p.rules)))
        yield from (rule.name for p in passes for rule in p.all_rules())  # it loads every target

    for name in names:
        if name not in known():
            raise PlanishError(f"there is no pass or rule '{name}'{nearest(name, list(known()))}")


@dataclass(frozen=True)
class Pipeline(Pass):
    """Runs the front, middle and back passes, with clean-up between them."""

    name = "nn-pipeline"

    def transform(self, module: ModuleOp, run: Run) -> bool:
        named = [name for name in (*self.enable, *self.disable) if name != self.name]
        available = registry.all_passes(with_unscheduled=bool(named))
        check_names(named, available)
        by_name = {kind.name: kind(**self.option_values()) for kind in available}
        ordered = [by_name[kind.name] for kind in schedule(available)]
        for name in by_name.keys() & set(self.enable) - {self.name, _DEAD_OPS, *CLEANUP}:
            if by_name[name].phase is None:
                raise PlanishError(f"'{name}' is in no phase, so only `planish-opt -p` runs it")
        front, middle, back = (
            [pass_ for pass_ in ordered if pass_.phase is phase and pass_.is_selected]
            for phase in (FRONT, MIDDLE, BACK)
        )
        before = run.rewrites
        driver = _Driver(module, run, [by_name[name] for name in CLEANUP])
        driver.run_each([*front, *(pass_ for pass_ in middle if pass_.precedes_cleanup)])
        driver.run_each([by_name[_DEAD_OPS]])  # once: no rewrite leaves more behind
        driver.clean_up()
        # The opset may rise further now that functions are inlined and dead ops are gone.
        with targeting(module, self) as target:
            run.target = target.starting_from(module)
            driver.repeat(middle)
            for pass_ in back:
                driver.run_with_followers(pass_, [p for p in middle if p.name in pass_.followed_by])
        return run.rewrites > before


class _Driver:
    def __init__(self, module: ModuleOp, run: Run, cleanup: list[Pass]) -> None:
        self.module, self.run, self.cleanup = module, run, cleanup
        self._finished_at: dict[str, tuple[int, int]] = {}
        self._refreshed_at = -1
        self._sharpenings = 0

    def run_each(self, passes: list[Pass]) -> None:
        start = self.run.rewrites
        for pass_ in passes:
            if pass_.waits and self.run.rewrites > start:
                return
            if self._run(pass_) and pass_.needs_cleanup:
                self.clean_up()

    def run_with_followers(self, pass_: Pass, followers: list[Pass]) -> None:
        before = self.run.rewrites
        self.run_each([pass_])
        if followers and self.run.rewrites > before:
            self.repeat(followers)
            self.run_each([pass_])

    def clean_up(self) -> None:
        self._until_stable(lambda: [self._run(pass_) for pass_ in self.cleanup])

    def repeat(self, passes: list[Pass]) -> None:
        def one_round() -> None:
            self.run_each(passes)
            self.clean_up()

        is_large = sum(1 for _ in inference.walk(self.module)) >= FEWEST_OPS
        self.run.focus = Focus() if is_large else None
        try:
            self._until_stable(one_round, self._widen)
        finally:
            self.run.focus = None

    def _widen(self) -> bool:
        """Says whether any pass must run once more, on the whole model."""
        incomplete = self.run.focus.widen() if self.run.focus else ()
        for name in incomplete:
            self._finished_at.pop(name, None)
        return bool(incomplete)

    @property
    def _state(self) -> tuple[int, int]:
        return self.run.rewrites, self._sharpenings

    def _run(self, pass_: Pass) -> bool:
        """Skips a pass when nothing has changed since it last reached its fixed point."""
        if self._finished_at.get(pass_.name) == self._state or self.run.is_stopped:
            return False
        changed = pass_.run_on(self.module, self.run)
        if self.run.focus:
            self.run.focus.end_run(pass_.name)
            if changed:
                self.run.focus.note()  # a pass may also change ops without the rewriter
        if not (changed and pass_.single_sweep) or pass_ in self.cleanup:
            self._finished_at[pass_.name] = self._state
        return changed

    def _until_stable(
        self, one_round: Callable[[], object], goes_on: Callable[[], bool] = bool
    ) -> None:
        fewest, idle, largest = math.inf, 0, math.inf
        while True:
            before, fired = self._state, self.run.fired.copy()
            one_round()
            if self._refreshed_at != self.run.rewrites:
                self._refreshed_at = self.run.rewrites
                sharpened = inference.refresh(self.module)
                self._sharpenings += bool(sharpened)
                if self.run.focus:
                    self.run.focus.note(*sharpened)
            if self._state == before:
                if goes_on():
                    continue
                return
            size = sum(1 for _ in inference.walk(self.module))
            fewest, idle = min(fewest, size), 0 if size < fewest else idle + 1
            if idle >= _SETTLING_ROUNDS:
                held = sum(map(bulk, inference.walk(self.module)))
                largest = 3 * held + 20_000 if idle == _SETTLING_ROUNDS else largest
                if idle == PATIENCE or held > largest:
                    raise endless(self.run.fired - fired)
