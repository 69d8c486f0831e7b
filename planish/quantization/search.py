"""The mixed-precision search: plans and applies on copies of the model until a budget is met."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects.inference import walk
from planish.execution.subgraph import duplicate
from planish.formats.onnx.proto.source import set_source, source_of
from planish.quantization.application import apply, legalize_floats
from planish.quantization.calibration import Calibration
from planish.quantization.estimates import Estimates
from planish.quantization.mixed_precision import UpgradePath, expected_size
from planish.quantization.planning import plan
from planish.quantization.schemes import Scheme
from planish.quantization.selection import Assignment
from planish.quantization.trials import Trials
from planish.transforms.rewrite.run import Run, WarningCollector

_MOST_RANKING_SAMPLES, _RANKING_WORK = 4, 2 * 10**8
"""A large model's layers are ranked on fewer samples: their number times its weights is bounded."""


@dataclass
class Candidate:
    """A copy of the calibrated model. It keeps its warnings, to be said only if it is chosen."""

    module: ModuleOp
    twins: Mapping[Operation, Operation]
    """For each op of the calibrated model, its copy."""
    said: WarningCollector = field(default_factory=WarningCollector)

    def copy(self) -> "Candidate":
        module = duplicate(self.module)
        set_source(module, source_of(self.module))
        copies = dict(zip(walk(self.module), walk(module), strict=True))
        twins = {op: copies[twin] for op, twin in self.twins.items() if twin in copies}
        return Candidate(module, twins, WarningCollector(self.said.warnings))


@dataclass
class BudgetSearch:
    calibration: Calibration
    trials: Trials
    estimates: Estimates | None = None
    """Set if the layers had to be ranked."""
    _legalized: dict[int, Candidate] = field(default_factory=dict)
    _candidates: dict[tuple[Scheme, ...], Candidate] = field(default_factory=dict)

    def best_assignment(self) -> Assignment:
        """The schemes that meet the budget, or else those that come nearest."""
        selection = self.calibration.selection
        most_bytes, most_error = selection.options.max_size, selection.options.max_error
        if most_bytes is None:
            assert most_error is not None
            return self._upgrades(Scheme.FLOAT).within_error(most_error, self._error)
        # The usual schemes are also the fastest, so only an error budget asks for more.
        usual = selection.at(8)
        may_fit = expected_size(selection.module, usual) <= 1.1 * most_bytes
        fits = may_fit and self._size(usual) <= most_bytes
        if fits and (most_error is None or self._error(usual) <= most_error):
            return usual
        path = self._upgrades() if most_error is None else self._upgrades(Scheme.FLOAT)
        least = expected_size(selection.module, path.lowest)
        return path.within_size(most_bytes, least, self._size)

    def _upgrades(self, *last: Scheme) -> UpgradePath:
        choices = self.calibration.selection.choices
        schemes = {layer: [*each.all, *last] for layer, each in choices.items()}
        smallest = {layer: each[0] for layer, each in schemes.items()}
        affordable = _RANKING_WORK // sum(layer.weights.size for layer in schemes)
        count = max(min(affordable, _MOST_RANKING_SAMPLES), 1)
        self.estimates = found = Estimates(self.calibration, smallest, self.trials.qualities, count)
        return UpgradePath({x: {s: found.loss(x, s) for s in schemes[x]} for x in schemes})

    def candidate(self, assignment: Assignment) -> Candidate:
        selection = self.calibration.selection
        if (key := tuple(assignment[layer] for layer in selection.choices)) not in self._candidates:
            planned = plan(self.calibration, assignment)
            self._candidates[key] = copy = self._float_model(planned.opset).copy()
            apply(planned.for_copy(copy.twins), copy.module, selection.pipeline, Run([copy.said]))
        return self._candidates[key]

    def _float_model(self, opset: int) -> Candidate:
        """The calibrated model, legalized once for all the candidates at this opset."""
        if opset not in self._legalized:
            selection = self.calibration.selection
            copy = Candidate(selection.module, {op: op for op in walk(selection.module)}).copy()
            legalize_floats(opset, copy.module, selection.pipeline, Run([copy.said]))
            self._legalized[opset] = copy
        return self._legalized[opset]

    def _size(self, assignment: Assignment) -> int:
        return self.trials.write(self.candidate(assignment).module)

    def _error(self, assignment: Assignment) -> float:
        self._size(assignment)
        self.trials.measure(times=False, must_succeed=True)
        return self.trials.qualities.worst[1].error
