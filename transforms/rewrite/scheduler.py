"""`nn-pipeline`, and the places of plugins' passes in it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from planish.support.errors import PlanishError, nearest
from planish.transforms import pipelines, registry
from planish.transforms.pipelines import Configured, IfChanged, Step, Steps
from planish.transforms.rewrite.driver import Composite
from planish.transforms.rewrite.options import OPTION_NAMES
from planish.transforms.rewrite.passes import (
    BACK,
    FRONT,
    MIDDLE,
    Pass,
    Phase,
    all_passes,
    plugin_passes,
)

OWN_PHASES = {FRONT: pipelines.FRONT, MIDDLE: pipelines.MIDDLE, BACK: pipelines.BACK}


def name_of(step: Step) -> str | None:
    """Returns the pass that a step of a phase runs. None for a barrier."""
    if isinstance(step, Configured | IfChanged):
        return step.name
    return step if isinstance(step, str) else None


def phases_of(phases: Mapping[Phase, Steps]) -> dict[str, Phase]:
    """Returns the phase of each pass, by its name."""
    names = ((name_of(step), phase) for phase, steps in phases.items() for step in steps)
    return {name: phase for name, phase in names if name}


def schedule(plugins: Sequence[type[Pass]]) -> dict[Phase, Steps]:
    """Returns the phases, with each plugin's pass as late as its `before` and `after` allow."""
    placed = [pass_ for pass_ in plugins if pass_.phase is not None]
    phases = {
        phase: (*steps, *(pass_.name for pass_ in placed if pass_.phase is phase))
        for phase, steps in OWN_PHASES.items()
    }
    known = [*registry.PASSES, *(pass_.name for pass_ in plugins)]
    phase_of, predecessors = phases_of(phases), defaultdict[str | None, list[str]](list)
    for pass_ in placed:
        for name in (name for name in (*pass_.after, *pass_.before) if name not in known):
            cause = f"refers to the unknown pass '{name}'{nearest(name, known)}"
            raise PlanishError(f"'{pass_.name}' {cause}")
        edges = [(name, pass_.name) for name in pass_.after]
        for first, second in edges + [(pass_.name, name) for name in pass_.before]:
            if not phase_of.keys() >= {first, second} or phase_of[first] > phase_of[second]:
                raise PlanishError(f"'{first}' is in no phase that precedes '{second}'")
            if phase_of[first] == phase_of[second]:
                predecessors[second].append(first)
    # The middle passes repeat, so a plugin may reorder them. The others build on each other.
    for phase in FRONT, BACK:
        for first, second in pairwise(phases_of({phase: OWN_PHASES[phase]})):
            predecessors[second].append(first)
    return {phase: tuple(_sorted(steps, predecessors)) for phase, steps in phases.items()}


def _sorted(steps: Steps, predecessors: Mapping[str | None, list[str]]) -> Iterator[Step]:
    """Sorts topologically, and moves a step only where a later one must precede it."""
    by_name, done = {name_of(step): step for step in steps}, set[str]()

    def visit(name: str, path: tuple[str, ...]) -> Iterator[Step]:
        if name in path:
            cycle = " -> ".join(reversed((*path[path.index(name) :], name)))
            raise PlanishError(f"the order of these passes is a cycle: {cycle}")
        if name not in done:
            for earlier in predecessors.get(name, ()):
                yield from visit(earlier, (*path, name))
            done.add(name)
            yield by_name[name]

    for step in steps:
        yield from visit(name, ()) if (name := name_of(step)) else [step]


def check_names(names: Sequence[str]) -> None:
    """Refuses a name that no pass and no rule has."""

    def known() -> Iterator[str]:
        yield from registry.PASSES
        yield from (name for p in all_passes() for name in (p.name, *(r.name for r in p.rules)))
        yield from (rule.name for p in all_passes() for rule in p.all_rules())  # it loads targets

    for name in names:
        if name not in known():
            raise PlanishError(f"there is no pass or rule '{name}'{nearest(name, list(known()))}")


class Pipeline(Composite):
    """Runs the front, middle and back passes, with clean-up between them."""

    name = "nn-pipeline"
    reads = OPTION_NAMES
    sets_opset = True

    @property
    def steps(self) -> Steps:
        check_names((*self.options.enable, *self.options.disable))
        plugins = plugin_passes()
        phases = schedule(plugins)
        scheduled = {self.name, "nn-remove-dead-ops", *pipelines.CLEANUP_PASSES, *phases_of(phases)}
        others = {*registry.PASSES, *(pass_.name for pass_ in plugins)} - scheduled
        for name in others.intersection(self.options.enable):
            raise PlanishError(f"'{name}' is in no phase, so only `planish-opt -p` runs it")
        return pipelines.optimize(phases[FRONT], phases[MIDDLE], phases[BACK])
