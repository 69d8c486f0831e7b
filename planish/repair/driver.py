"""The rounds of a repair: try the model, find the op at fault, spell it another way, try again."""

import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

from xdsl.dialects.builtin import ModuleOp

from planish.checking.compare.on_runtime import FailedStep, Fault
from planish.dialects import names
from planish.dialects.inference import walk
from planish.execution.child_process import waiting_at_most
from planish.execution.loaded_model import LoadedModel
from planish.execution.subgraph import duplicate
from planish.formats.onnx.emission import node_type
from planish.formats.onnx.versions import standard_opset
from planish.formats.onnx.writer import write_model
from planish.repair.lessons import Lesson, Lessons
from planish.repair.locating import Culprit, Locator, is_like
from planish.repair.refusal import Unrepaired
from planish.repair.remedies import general_remedies, remedies, unmet_needs
from planish.repair.report import TrialReport
from planish.repair.trial import RuntimeTrial, patience_for
from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError
from planish.support.progress import progress
from planish.transforms import pipelines
from planish.transforms.decompositions.base import Decomposition, Workaround
from planish.transforms.legalize.illegal_ops import written_ops
from planish.transforms.legalize.legalization import FitTarget
from planish.transforms.rewrite.driver import Composite
from planish.transforms.rewrite.edit import Edit
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.rule import BEHAVIOUR, Rule
from planish.transforms.rewrite.run import Run, WarningCollector
from planish.transforms.rewrite.target import open_target

MOST_ROUNDS = 12
_MOST_SPELLINGS = 4
"""How many ways round one limit are tried."""
_MOST_TRIES = 30
"""How many spellings of a piece are run in one round."""
_MOST_WAITS = 3
"""The repair gives up after this many times the wait for one load: six minutes, or more."""

Builder: TypeAlias = Callable[[Options, Run], ModuleOp]
"""Makes the result anew, for the target in these options."""
Placer: TypeAlias = Callable[[ModuleOp], Path]
"""Writes a result where a runtime can read it. The file stands until the next call."""


class _Refit(Composite):
    name = "repair-refit"
    steps = pipelines.REFIT


def refitted(module: ModuleOp, options: Options, run: Run) -> ModuleOp:
    """Returns a copy of a finished model that is legalized for another target."""
    copy = duplicate(module)
    _Refit().with_options(replace(options, max_opset=None)).run_alone(copy, run)
    return copy


class _Made(WarningCollector):
    """Hears which rules fire that nobody asked for."""

    def __init__(self) -> None:
        super().__init__()
        self.rules: dict[str, Rule] = {}

    def before_rewrite(self, rule: Rule, edit: Edit) -> None:
        if rule.numerics is not BEHAVIOUR:
            self.rules.setdefault(rule.name, rule)


class _Attempt(NamedTuple):
    lessons: Lessons
    module: ModuleOp
    run: Run
    made: _Made


class _OutOfTime(Exception):
    pass


@dataclass
class Repair:
    """Makes results work on the target's runtime. What it learns holds for later results too."""

    trial: RuntimeTrial
    options: Options
    run: Run
    """The run that made the result. It hears of each round, and of the repaired model."""
    case_path: Path | None = None
    """Where to save a model that shows a fault; by default in a new temporary folder."""
    lessons: Lessons = field(init=False)
    _repairs: list[str] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self.lessons = Lessons(self.options.target)

    @property
    def report(self) -> TrialReport:
        profile = self.lessons.text if self._repairs else None
        return replace(self.trial.report, repairs=tuple(self._repairs), profile=profile)

    def working(self, module: ModuleOp, build: Builder, place: Placer) -> ModuleOp:
        """Returns `module` or a repaired model, which was placed last. Raises `Unrepaired`."""
        self._build, self._place = build, place
        attempt = self._built(self.lessons) if self._repairs else None
        for number in range(1, MOST_ROUNDS + 2):
            module = attempt.module if attempt else module
            if (fault := self._fault_of(module)) is None:
                break
            if number == 1:
                self._deadline = time.monotonic() + _MOST_WAITS * patience_for(LoadedModel(module))
            try:
                attempt = self._round(number, module, fault)
            except Unrepaired as error:
                # The user wants what does not fit all the same, but a wrong value would go unseen.
                if not self.options.best_effort or fault.step is FailedStep.VALUES:
                    raise
                self._keep_failing(module, error)
                break
            self.lessons = attempt.lessons
        if attempt:
            self.run.fired = attempt.run.fired
            for warning in attempt.made.warnings:
                self.run.say(module, warning)
        return module

    def _keep_failing(self, module: ModuleOp, error: Unrepaired) -> None:
        self._place(module)
        self.trial.report = replace(self.trial.report, notes=error.details)
        self.run.say(module, Diagnostic("warning", "\n  ".join([error.reason, *error.details])))

    def _fault_of(self, module: ModuleOp) -> Fault | None:
        return self.trial.fault_of(LoadedModel(module, None, self._place(module)))

    def _round(self, number: int, module: ModuleOp, fault: Fault) -> _Attempt:
        model, failed = LoadedModel(module), self.trial.report
        culprit = attempt = None
        with (
            progress(f"Repairing, round {number}") as self._begin,
            waiting_at_most(patience_for(model) / 4),
            suppress(_OutOfTime),
        ):
            culprit = Locator(fault, self._step).culprit_in(self.trial.whole(model, fault.feeds))
            if number <= MOST_ROUNDS:
                attempt = next(self._attempts(module, fault, culprit), None)
        if attempt is None:
            self.trial.report = failed
            raise Unrepaired.of(self.trial, model, fault, culprit, self.case_path)
        known = self.lessons.learnt.values()
        new = "; ".join(str(each) for each in attempt.lessons.learnt.values() if each not in known)
        subject = names.describe(culprit.op) if culprit else "the model"
        self._repairs.append(repair := f"{subject} {fault.verb} on {failed.title}; trying {new}")
        message = f"repair {number} of at most {MOST_ROUNDS}: {repair}"
        self.run.say(module, Diagnostic("note", message))
        return attempt

    def _step(self, what: str) -> None:
        if time.monotonic() > self._deadline:
            raise _OutOfTime
        self._begin(what)

    def _attempts(
        self, module: ModuleOp, fault: Fault, culprit: Culprit | None
    ) -> Iterator[_Attempt]:
        """Yields models that may get further, the likeliest first."""
        doubtful: dict[str, list[Lessons]] = defaultdict(list)
        cures = self._cures(culprit, module, doubtful) if culprit else ()
        yield from self._changed(module, cures)
        # Only the whole model can show whether these help. A need may mend one op of several.
        opset, limits = standard_opset(module), self.lessons.limits
        others = unmet_needs(culprit.op, opset, limits) if culprit else general_remedies(opset)
        attempts = self._changed(module, map(self.lessons.plus, others))
        yield from (a for a in attempts if culprit or self._gets_past(a, fault))
        yield from self._changed(module, doubtful["needs"])
        yield from self._holding_back(module, fault)
        for key in "name_open_sizes", "without_ops":
            yield from self._changed(module, doubtful[key])

    def _cures(
        self, culprit: Culprit, whole: ModuleOp, doubtful: dict[str, list[Lessons]]
    ) -> Iterator[Lessons]:
        """Yields what makes the piece work. What only makes it fail otherwise is `doubtful`.

        A piece may have two faults, so that is kept too, by the key of its limit.
        """
        piece, offered = culprit.piece, set[str]()
        spellings = {_fingerprint(piece.model.module)}
        for lesson in remedies(culprit, self.lessons.limits, whole):
            if str(lesson) in offered or (lesson.op_type and len(spellings) > _MOST_TRIES):
                continue
            offered.add(str(lesson))
            for lessons, module in self._spellings(piece.model.module, lesson):
                if (key := _fingerprint(module)) not in spellings:
                    spellings.add(key)
                    if (found := piece.bench.fault(piece.with_module(module))) is None:
                        yield lessons
                        spellings.remove(key)  # another limit may suit the whole model better
                    elif _is_another(found, culprit.fault):
                        doubtful[lesson.key].append(lessons)

    def _spellings(self, module: ModuleOp, lesson: Lesson) -> Iterator[tuple[Lessons, ModuleOp]]:
        """Legalizes a piece under one more limit: in the cheapest way, and then in the next."""
        lessons = self.lessons.plus(lesson)
        for _ in range(_MOST_SPELLINGS):
            self._step(str(lesson))
            options = lessons.applied_to(self.options)
            try:
                if lesson.op_type and not _has_other_spelling(module, lesson.op_type, options):
                    return
                spelled = refitted(module, options, Run([made := _Made()]))
            except PlanishError:
                return
            first = next(iter(made.rules.values()), None)
            kept = (node_type(op) == lesson.op_type for op in walk(spelled))
            if not (lesson.is_telling or isinstance(first, Workaround) or any(kept)):
                return
            yield lessons, spelled
            if first is None:
                return
            lessons = lessons.plus(Lesson("without_rules", [first.name]))

    def _built(self, lessons: Lessons) -> _Attempt | None:
        """Returns None if the model has no form under these limits."""
        run = Run([made := _Made()])
        with suppress(PlanishError):
            return _Attempt(lessons, self._build(lessons.applied_to(self.options), run), run, made)
        return None

    def _changed(self, module: ModuleOp, choices: Iterable[Lessons]) -> Iterator[_Attempt]:
        for lessons in choices:
            self._step("rewriting the model")
            attempt = self._built(lessons)
            if attempt and _fingerprint(attempt.module) != _fingerprint(module):
                yield attempt

    def _gets_past(self, attempt: _Attempt | None, fault: Fault) -> bool:
        if attempt is None:
            return False
        found = self._fault_of(attempt.module)
        return found is None or found.step > fault.step

    def _holding_back(self, module: ModuleOp, fault: Fault) -> Iterator[_Attempt]:
        """Finds the fewest rules without which the model works, if a rewrite brought the fault."""

        def without(rules: Sequence[str]) -> _Attempt | None:
            lessons = self.lessons.plus(Lesson("without_rules", sorted(rules)))
            attempt = next(self._changed(module, [lessons]), None)
            return attempt if self._gets_past(attempt, fault) else None

        if (current := self._built(self.lessons)) is None:
            return
        fired = current.made.rules
        spelling = [name for name, rule in fired.items() if isinstance(rule, Decomposition)]
        rest, needed = [name for name in fired if name not in spelling], list[str]()
        found = without(rest) if rest else None
        while found and rest:
            count = bisect_left(
                range(1, len(rest)), True, key=lambda n: bool(without([*needed, *rest[:n]]))
            )
            needed.append(rest[count])
            del rest[count:]
            if fewer := without(needed):
                found, rest = fewer, []
        yield from filter(None, [found])
        yield from filter(None, (without([name]) for name in spelling[:_MOST_SPELLINGS]))


def _is_another(found: Fault, fault: Fault) -> bool:
    return found.step >= fault.step and not is_like(found, fault)


def _has_other_spelling(module: ModuleOp, op_type: str, options: Options) -> bool:
    """Whether the limits reach an op of this type, and each can be legalized. It is quick."""
    run = Run(target=open_target(module, options))
    search = FitTarget().with_options(options).search(run, run.target.check)
    limited = [
        op for op in written_ops(module) if node_type(op) == op_type and search.is_illegal(op)
    ]
    return bool(limited) and all(map(search.can_legalize, limited))


def _fingerprint(module: ModuleOp) -> bytes:
    """Returns the model as it is written, but for its large weights."""
    with suppress(PlanishError):
        return bytes(write_model(module).proto.SerializeToString())
    return b""
