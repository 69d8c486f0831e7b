"""Quantises copies of the calibrated model, to weigh and to measure them before one is chosen."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.checking.measuring.quality import Qualities
from planish.checking.metrics import Quality
from planish.dialects.inference import walk
from planish.execution.subgraph import duplicate
from planish.quantization.application import apply, legalize_floats
from planish.quantization.calibration import Calibration
from planish.quantization.planning import plan
from planish.quantization.schemes import Scheme
from planish.quantization.selection import Assignment
from planish.quantization.trials import Trials
from planish.transforms.rewrite.run import Run, WarningCollector


@dataclass
class Candidate:
    """A copy of the calibrated model. It keeps its warnings, to be said only if it is chosen."""

    module: ModuleOp
    twins: Mapping[Operation, Operation]
    """For each op of the calibrated model, its copy."""
    said: WarningCollector = field(default_factory=WarningCollector)
    errors: dict[int, dict[str, Quality]] = field(default_factory=dict)
    """The outputs' errors, by the identity of the samples that they rest on."""
    caveat: str | None = None
    """A warning from the search, which applying the plan again would not bring back."""

    def copy(self) -> "Candidate":
        module = duplicate(self.module)
        copies = dict(zip(walk(self.module), walk(module), strict=True))
        twins = {op: copies[twin] for op, twin in self.twins.items() if twin in copies}
        return Candidate(module, twins, WarningCollector(self.said.warnings))


@dataclass
class Candidates:
    calibration: Calibration
    trials: Trials
    _legalized: dict[int, Candidate] = field(default_factory=dict)
    _made: dict[tuple[Scheme, ...], Candidate] = field(default_factory=dict)

    @property
    def qualities(self) -> Qualities:
        return self.trials.qualities

    def of(self, assignment: Assignment) -> Candidate:
        selection = self.calibration.selection
        if (key := tuple(assignment[layer] for layer in selection.choices)) not in self._made:
            planned = plan(self.calibration, assignment)
            self._made[key] = copy = self._float_model(planned.opset).copy()
            apply(planned.for_copy(copy.twins), copy.module, selection.pipeline, Run([copy.said]))
        return self._made[key]

    def _float_model(self, opset: int) -> Candidate:
        """The calibrated model, legalized once for all the candidates at this opset."""
        if opset not in self._legalized:
            selection = self.calibration.selection
            copy = Candidate(selection.module, {op: op for op in walk(selection.module)}).copy()
            legalize_floats(opset, copy.module, selection.pipeline, Run([copy.said]))
            self._legalized[opset] = copy
        return self._legalized[opset]

    def size(self, assignment: Assignment) -> int:
        return self.trials.write(self.of(assignment).module)

    def errors(self, assignment: Assignment, trials: Trials) -> dict[str, Quality]:
        """The outputs' errors on the samples of `trials`, or none if the models cannot run."""
        candidate = self.of(assignment)
        if (key := id(trials.samples)) not in candidate.errors:
            trials.write(candidate.module)
            is_promised = self.calibration.selection.options.max_error is not None
            failure = trials.measure(times=False, must_succeed=is_promised).failure
            candidate.errors[key] = {} if failure else trials.qualities.outputs
        return candidate.errors[key]
