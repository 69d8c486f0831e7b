"""Runs the steps of a pipeline, and prints them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import inference
from planish.transforms import pipelines
from planish.transforms.pipelines import (
    Barrier,
    Configured,
    IfChanged,
    Repeat,
    Rounds,
    Step,
    Steps,
)
from planish.transforms.rewrite.budget import PATIENCE, bulk, endless
from planish.transforms.rewrite.focus import FEWEST_OPS, Focus
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.passes import Pass, find_pass
from planish.transforms.rewrite.run import Run

_SETTLING_ROUNDS = 3
"""After so many rounds that remove no op, the graph may no longer multiply in size."""


class Composite(Pass):
    """A pass that runs other passes, in an order from `pipelines`."""

    @property
    def steps(self) -> Steps:
        raise NotImplementedError

    @property
    def options_of_steps(self) -> Options:
        return self.options

    def transform(self, module: ModuleOp, run: Run) -> bool:
        before = run.rewrites
        Driver(module, run, self.options).run_steps(self.steps)
        return run.rewrites > before


def pass_for(step: str | Configured | IfChanged, options: Options) -> Pass:
    if isinstance(step, Configured):
        # What the user has enabled by name stays on.
        disable = (name for name in step.disable if name not in options.enable)
        options = replace(
            options, enable=(*options.enable, *step.enable), disable=(*options.disable, *disable)
        )
    return find_pass(step if isinstance(step, str) else step.name)().with_options(options)


class Driver:
    def __init__(self, module: ModuleOp, run: Run, options: Options) -> None:
        self.module, self.run, self.options = module, run, options
        self._selected: dict[Step, Pass | None] = {}
        self._finished_at: dict[str, tuple[int, int]] = {}
        self._refreshed_at = -1
        self._refinements = 0

    def run_steps(self, steps: Steps) -> None:
        start = self.run.rewrites
        for step in steps:
            match step:
                case Barrier.WAIT:
                    if self.run.rewrites > start:
                        return
                case Repeat():
                    self._until_stable(step.steps)
                case Rounds():
                    self._run_rounds(step.steps)
                case IfChanged():
                    if self._run_pass(step.name):
                        self.run_steps(step.then)
                case _:
                    self._run_pass(step)

    @property
    def _state(self) -> tuple[int, int]:
        return self.run.rewrites, self._refinements

    def _run_pass(self, step: str | Configured) -> bool:
        """Skips a pass when nothing has changed since it last reached its fixed point."""
        if step not in self._selected:
            candidate = pass_for(step, self.options)
            self._selected[step] = candidate if candidate.is_selected else None
        pass_ = self._selected[step]
        if not pass_ or self._finished_at.get(pass_.name) == self._state:
            return False
        if self.run.is_stopped and not pass_.is_mandatory:
            return False
        changed = pass_.run_on(self.module, self.run)
        if self.run.focus:
            self.run.focus.end_run(pass_.name)
            if changed:
                self.run.focus.note()  # a pass may also change ops without the rewriter
        if not (changed and pass_.single_sweep) or pass_.name in pipelines.CLEANUP_PASSES:
            self._finished_at[pass_.name] = self._state
        return changed

    def _run_rounds(self, steps: Steps) -> None:
        is_large = sum(1 for _ in inference.walk(self.module)) >= FEWEST_OPS
        self.run.focus = Focus() if is_large else None
        try:
            self._until_stable(steps, (pipelines.CLEANUP,), self._widen_focus)
        finally:
            self.run.focus = None

    def _widen_focus(self) -> bool:
        """Says whether any pass must run once more, on the whole model."""
        incomplete = self.run.focus.widen() if self.run.focus else ()
        for name in incomplete:
            self._finished_at.pop(name, None)
        return bool(incomplete)

    def _until_stable(
        self, steps: Steps, after_each: Steps = (), goes_on: Callable[[], bool] | None = None
    ) -> None:
        """Repeats `steps` until a round changes nothing, and `goes_on` asks for no other."""
        fewest, idle, largest = math.inf, 0, math.inf
        while True:
            before, fired = self._state, self.run.fired.copy()
            self.run_steps(steps)
            self.run_steps(after_each)
            self._refresh_facts()
            if self._state == before:
                if goes_on and goes_on():
                    continue
                return
            size = sum(1 for _ in inference.walk(self.module))
            idle = 0 if size < fewest else idle + 1
            fewest = min(fewest, size)
            if idle >= _SETTLING_ROUNDS:
                held = sum(map(bulk, inference.walk(self.module)))
                largest = 3 * held + 20_000 if idle == _SETTLING_ROUNDS else largest
                if idle == PATIENCE or held > largest:
                    raise endless(self.run.fired - fired)

    def _refresh_facts(self) -> None:
        if self._refreshed_at != self.run.rewrites:
            self._refreshed_at = self.run.rewrites
            refined = inference.refresh(self.module)
            self._refinements += bool(refined)
            if self.run.focus:
                self.run.focus.note(*refined)


def outline(steps: Steps, options: Options) -> Iterator[str]:
    """Yields a line for each step that `options` select, with those that belong to it indented."""
    for step in steps:
        inner: Steps = ()
        own = options
        match step:
            case Barrier.WAIT:
                yield "end the round here if it has changed anything"
            case Repeat():
                yield "repeat until nothing changes:"
                inner = step.steps
            case Rounds():
                yield "repeat until nothing changes, with clean-up after each round:"
                inner = step.steps
            case _ if (pass_ := pass_for(step, options)).is_selected:
                if isinstance(step, IfChanged):
                    yield f"{pass_.name}, and if it changed anything:"
                    inner = step.then
                elif isinstance(pass_, Composite):
                    yield f"{pass_.name}:"
                    inner, own = pass_.steps, pass_.options_of_steps
                else:
                    yield pass_.name
        yield from (f"  {line}" for line in outline(inner, own))
