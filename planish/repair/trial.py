"""Loads and runs a result on its target's runtime, against the original."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from xdsl.ir import Operation, SSAValue

from planish.checking.compare.on_runtime import (
    IN_32_BITS,
    OPTIMIZED,
    FailedStep,
    Fault,
    OnRuntime,
    tolerance_on_runtime,
)
from planish.checking.compare.selections import selects
from planish.checking.tolerance import Tolerance
from planish.dialects import nn
from planish.dialects.inference import facts, walk
from planish.execution.child_process import current_workspace, waiting_at_most
from planish.execution.engine_names import installed_version
from planish.execution.engines import Builtin, ModelRunner, engines_for, find_random_ops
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
_FEW_ELEMENTS = 512
_SLOW_TO_INTERPRET = nn.Window, nn.Recurrent, nn.ControlFlow, nn.Opaque, nn.VendorOp, nn.Random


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
        if original and not self._prefers_interpreter(original):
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
        tried = OnRuntime(result, self.engine, self._tolerance_for(result))
        quick = self._interpreted()
        runs, why_not = (quick, "") if quick else self._reference_runs(result)
        if _weight_bytes(result) > _LARGE:
            current_workspace().stop_children()
        if fault := tried.load():
            feeds = runs.trials[0].feeds if runs else None
            return replace(fault, feeds=feeds), replace(report, works=False)
        if quick and any(tried.run(t.feeds, t.results) or tried.tied for t in quick.trials):
            tried.tied.clear()
            runs, why_not = self._reference_runs(result)
        if runs is None:
            return None, self._without_reference(result, report, why_not)
        fault = None if runs is quick else self._compared(tried, runs)
        if fault and self._is_undefined(runs, fault):
            self.references, self._known = [Builtin], None
            return self._outcome(result, report)
        if fault:
            return fault, replace(report, works=False)
        if tried.unfed:
            return None, replace(report, notes=(f"it could not be run from Python: {tried.unfed}",))
        reference = runs.engine.title if tried.compared - tried.tied else None
        notes = tuple(_not_compared(tried))
        return None, replace(
            report, works=True, sets=len(runs.trials), reference=reference, notes=notes
        )

    def _compared(self, tried: OnRuntime, runs: ReferenceRuns) -> Fault | None:
        for trial in runs.trials:
            had_ties = bool(tried.tied)
            fault = tried.run(trial.feeds, trial.results, partial(runs.sensitivity.explain, trial))
            if fault is None and tried.tied and not had_ties:
                fault = self._between_selections(tried.model, trial.feeds)
            if fault:
                return replace(fault, feeds=trial.feeds, where=trial.description)
        return None

    def _is_undefined(self, runs: ReferenceRuns, fault: Fault) -> bool:
        """Whether the reference took generated inputs that ONNX forbids."""
        if runs.engine is Builtin or fault.feeds is None or self.real_inputs(runs.model):
            return False
        try:
            Builtin(runs.model).run(fault.feeds)
        except (Failed, Unsupported) as error:
            return isinstance(error, Failed)
        return False

    def _interpreted(self) -> ReferenceRuns | None:
        """Spares a light model the loading of a reference. Only a match with these runs counts."""
        if self._known is None and (model := self._original) and self._prefers_interpreter(model):
            real = self.real_inputs(model)
            with suppress(Failed, Unsupported):
                if all(
                    getattr(x, "size", 0) <= _FEW_ELEMENTS for each in real for x in each.values()
                ):
                    return ReferenceRuns(model, Builtin, real, self.most_sets)
        return None

    def _prefers_interpreter(self, model: LoadedModel) -> bool:
        """Whether NumPy is about as quick as a runtime: floats in products, on small inputs."""
        if self.reference_name != "auto" or self.most_sets > USUAL_SETS:
            return False
        shapes = [facts(port.value).shape for port in model.inputs]
        fixed = (math.prod(n for n in shape or () if isinstance(n, int)) for shape in shapes)
        is_small = None not in shapes and all(count <= _FEW_ELEMENTS for count in fixed)
        is_slow = any(isinstance(op, _SLOW_TO_INTERPRET) for op in walk(model.function))
        return is_small and not is_slow and tolerance_on_runtime(model).norm == IN_32_BITS

    def _reference_runs(self, result: LoadedModel) -> tuple[ReferenceRuns | None, str]:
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
