"""Loads and runs a result on its target's runtime, against the original."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from xdsl.ir import Operation, SSAValue

from planish.checking.compare.on_runtime import (
    OPTIMIZED,
    FailedStep,
    Fault,
    OnRuntime,
    tolerance_on_runtime,
)
from planish.checking.compare.selections import selects
from planish.checking.tolerance import Tolerance
from planish.dialects import nn
from planish.dialects.inference import walk
from planish.execution.child_process import current_workspace, waiting_at_most
from planish.execution.engine_names import installed_version
from planish.execution.engines import ModelRunner, engines_for, find_random_ops
from planish.execution.errors import Failed, Unsupported
from planish.execution.loaded_model import LoadedModel, is_binary_file
from planish.execution.runtime import RuntimeRunner, runtime_named
from planish.execution.session_setup import FOR_CHECKING, SessionSetup
from planish.execution.subgraph import reads
from planish.execution.values import Feeds
from planish.repair.pieces import Bench, Piece
from planish.repair.reference import RealInputs, ReferenceRuns
from planish.repair.report import TrialReport
from planish.support.errors import first_few
from planish.support.progress import progress

USUAL_SETS = 3
"""Two choices of small sizes, and a larger one."""

_PATIENCE, _BYTES_A_SECOND = 120, 2e6
"""A load or a run may take this many seconds, and more for large weights."""
_LARGE = 1 << 30
"""Above this many bytes of weights, only one engine holds the model at a time."""


@dataclass
class RuntimeTrial:
    """Tries one result after another. Make and use it inside a workspace."""

    engine_name: str
    original: Callable[[], LoadedModel] | None
    """Gives the model to compare with. Without it, a result is held to its own meaning."""
    real_inputs: RealInputs
    most_sets: int = USUAL_SETS
    reference_name: str = "auto"
    tolerance: Tolerance = field(default_factory=Tolerance)
    report: TrialReport = field(init=False)
    """The outcome of the last trial."""
    _known: ReferenceRuns | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self.engine = runtime_named(self.engine_name)
        self.report = TrialReport(self.engine.title, installed_version(self.engine_name))
        named = [engine for engine in engines_for(self.reference_name) if engine.is_reference]
        self.references = named or engines_for("auto")

    def prepare(self, original: LoadedModel | None) -> None:
        """Lets the engines start, and the reference load the original, while the passes run."""
        current_workspace().child(self.engine.session_class).start()
        if original:
            _load_ahead(original, self.references[0], FOR_CHECKING)

    def fault_of(self, result: LoadedModel) -> Fault | None:
        _load_ahead(result, self.engine, OPTIMIZED)
        blank = TrialReport(self.report.runtime, self.report.version)
        with progress(f"Trying {blank.title}"), waiting_at_most(patience_for(result)):
            try:
                fault, self.report = self._outcome(result, replace(blank, tried=True))
            except Unsupported as error:
                fault, self.report = None, replace(blank, notes=(error.message,))
        return fault

    def whole(self, result: LoadedModel, feeds: Feeds | None) -> Piece:
        bench = Bench(self.engine, self.references, self._tolerance_for(result))
        return Piece(LoadedModel(result.module), bench, lambda: feeds)

    def original_works(self) -> bool:
        with suppress(Unsupported):
            return self._original is not None and not replace(self).fault_of(self._original)
        return False

    @cached_property
    def _original(self) -> LoadedModel | None:
        return self.original() if self.original else None

    def _tolerance_for(self, result: LoadedModel) -> Tolerance:
        return tolerance_on_runtime(result) if self.tolerance.is_default else self.tolerance

    def _outcome(
        self, result: LoadedModel, report: TrialReport
    ) -> tuple[Fault | None, TrialReport]:
        failed = replace(report, works=False)
        tried = OnRuntime(result, self.engine, self._tolerance_for(result))
        expectation, why_not = self._expectation(result)
        if _weight_bytes(result) > _LARGE:
            current_workspace().stop_children()
        if fault := tried.load():
            feeds = expectation.trials[0].feeds if expectation else None
            return replace(fault, feeds=feeds), failed
        if expectation is None:
            return None, self._without_reference(result, report, why_not)
        tied: Feeds | None = None
        for trial in expectation.trials:
            is_excused = partial(expectation.sensitivity.explain, trial)
            if fault := tried.run(trial.feeds, trial.results, is_excused):
                return replace(fault, where=trial.description), failed
            if tried.unfed:
                note = f"it could not be run from Python: {tried.unfed}"
                return None, replace(report, notes=(note,))
            if tried.tied and tied is None:
                tied = trial.feeds
                if fault := self._between_selections(result, tied):
                    return replace(fault, feeds=tied, where=trial.description), failed
        return None, replace(
            report,
            works=True,
            sets=len(expectation.trials),
            reference=expectation.engine.title if tried.compared - tried.tied else None,
            notes=tuple(_not_compared(tried)),
        )

    def _expectation(self, result: LoadedModel) -> tuple[ReferenceRuns | None, str]:
        """Asks the original first. Also returns why the first engine gave no results."""
        reasons = []
        for model in () if self._known else filter(None, (self._original, result)):
            for engine in self.references:
                try:
                    found = ReferenceRuns(model, engine, self.real_inputs(model), self.most_sets)
                except (Failed, Unsupported) as error:
                    reasons.append(error.message)
                    continue
                self._known = None if model is result else found
                return found, ""
        return self._known, "".join(reasons[:1])

    def _without_reference(self, result: LoadedModel, report: TrialReport, why: str) -> TrialReport:
        """Nothing shows that the model should take the inputs, so a failed run is no fault."""
        try:
            found = ReferenceRuns(result, self.engine, self.real_inputs(result), self.most_sets)
        except (Failed, Unsupported):
            return replace(report, notes=(f"it was not run, as no engine runs it: {why}",))
        note = f"its values were not compared, as no reference runs it: {why}"
        return replace(report, works=True, sets=len(found.trials), notes=(note,))

    def _between_selections(self, result: LoadedModel, feeds: Feeds) -> Fault | None:
        """Any rounding can flip a near tie, so this feeds each selection the reference's values."""
        whole = self.whole(result, feeds)
        depths: dict[SSAValue, int] = {}
        stretches: dict[int, list[Operation]] = defaultdict(list)
        for op in whole.ops:
            depth = max((depths.get(value, 0) for value in reads(op)), default=0) + selects(op)
            depths.update(dict.fromkeys(op.results, depth))
            stretches[depth].append(op)
        for ops in stretches.values():
            fault = whole.bench.fault(whole.cut(ops))
            if fault and fault.step is FailedStep.VALUES:
                return replace(fault, message=f"before or after a selection, {fault.message}")
        return None


def patience_for(model: LoadedModel) -> float:
    return _PATIENCE + _weight_bytes(model) / _BYTES_A_SECOND


def _weight_bytes(model: LoadedModel) -> int:
    return sum(op.value.nbytes for op in walk(model.function) if isinstance(op, nn.Constant))


def _load_ahead(model: LoadedModel, engine: type[ModelRunner], setup: SessionSetup) -> None:
    """A random model is run from a copy with seeds."""
    is_as_is = is_binary_file(model.path) and not find_random_ops(model)
    if (
        model.path
        and is_as_is
        and issubclass(engine, RuntimeRunner)
        and _weight_bytes(model) <= _LARGE
    ):
        current_workspace().child(engine.session_class).load_ahead(model.path, setup)


def _not_compared(tried: OnRuntime) -> Iterator[str]:
    causes = {
        "random numbers decide them": tried.random,
        "they follow a selection among near ties, and the values before it match": tried.tied,
    }
    for cause, names in causes.items():
        if names:
            listed = first_few((f"'{name}'" for name in sorted(names)), 3)
            yield f"the values of {listed} were not compared: {cause}"
