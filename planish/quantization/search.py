"""Takes a calibrated model through the choice of its forms to a measured result."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from rich.filesize import decimal
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.api.keywords import Diagnostics
from planish.checking.measuring.side_by_side import Measurement
from planish.checking.metrics import Metric
from planish.dialects.inference import walk
from planish.execution.subgraph import duplicate
from planish.formats.onnx.proto.source import set_source, source_of
from planish.quantization.budget import Ladder, expected_size
from planish.quantization.estimates import Estimates
from planish.quantization.forms import Form
from planish.quantization.quantizer import Assignment, Quantizer
from planish.quantization.summary import Summary
from planish.quantization.trials import Trials
from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError
from planish.transforms.rewrite.run import Run

_LARGE_ERRORS = {Metric.KL: 0.5, Metric.COSINE: 0.05, Metric.RELATIVE: 0.3, Metric.MISMATCH: 0.2}
_MOST_RANKING_SAMPLES, _RANKING_WORK = 4, 2 * 10**8
"""A large model's layers are ranked on fewer samples: their number times its weights is bounded."""


@dataclass(frozen=True)
class Budget:
    size: int | None
    error: float | None


@dataclass
class _Candidate:
    module: ModuleOp
    twins: Mapping[Operation, Operation]
    """For the ops of the quantiser's own module."""
    diagnostics: list[Diagnostic]

    def copy(self) -> "_Candidate":
        module = duplicate(self.module)
        set_source(module, source_of(self.module))
        copies = dict(zip(walk(self.module), walk(module), strict=True))
        twins = {op: copies[twin] for op, twin in self.twins.items() if twin in copies}
        return _Candidate(module, twins, list(self.diagnostics))


@dataclass
class Quantizing:
    quantizer: Quantizer
    budget: Budget
    trials: Trials
    run: Run
    held_out: int
    """How many samples."""
    _estimates: Estimates | None = None
    _fitted: dict[int, _Candidate] = field(default_factory=dict)
    _candidates: dict[tuple[Form, ...], _Candidate] = field(default_factory=dict)

    @cached_property
    def _assignment(self) -> Assignment:
        quantizer, budget = self.quantizer, self.budget
        usual = quantizer.at(quantizer.settings.bits)
        if budget.size is None:
            if budget.error is None:
                return usual
            return self._ladder(Form.FLOAT).within_error(budget.error, self._error)
        # The usual forms are also the fastest, so only an error budget asks for more.
        may_fit = expected_size(quantizer.module, usual) <= 1.1 * budget.size
        fits = may_fit and self._size(usual) <= budget.size
        if fits and (budget.error is None or self._error(usual) <= budget.error):
            return usual
        ladder = self._ladder() if budget.error is None else self._ladder(Form.FLOAT)
        least = expected_size(quantizer.module, ladder.lowest)
        return ladder.within_size(budget.size, least, self._size)

    def _ladder(self, *last: Form) -> Ladder:
        forms = {layer: [*choices.all, *last] for layer, choices in self.quantizer.choices.items()}
        smallest = {layer: each[0] for layer, each in forms.items()}
        affordable = _RANKING_WORK // sum(layer.weights.size for layer in forms)
        count = max(min(affordable, _MOST_RANKING_SAMPLES), 1)
        self._estimates = found = Estimates(self.quantizer, smallest, self.trials.qualities, count)
        return Ladder({x: {form: found.loss(x, form) for form in forms[x]} for x in forms})

    def _candidate(self, assignment: Assignment) -> _Candidate:
        quantizer = self.quantizer
        if (key := tuple(map(assignment.__getitem__, quantizer.choices))) not in self._candidates:
            plan = quantizer.plan(assignment)
            copy, collected = self._float_model(plan.opset).copy(), Diagnostics()
            quantizer.settings.rewrite(plan.for_copy(copy.twins), copy.module, Run([collected]))
            copy.diagnostics += collected.warnings
            self._candidates[key] = copy
        return self._candidates[key]

    def _float_model(self, opset: int) -> _Candidate:
        """Fitted once for all the candidates of a budget."""
        if opset not in self._fitted:
            module, collected = self.quantizer.module, Diagnostics()
            fitted = _Candidate(module, {op: op for op in walk(module)}, []).copy()
            self.quantizer.settings.make_room(opset, fitted.module, Run([collected]))
            self._fitted[opset] = replace(fitted, diagnostics=collected.warnings)
        return self._fitted[opset]

    def _size(self, assignment: Assignment) -> int:
        return self.trials.write(self._candidate(assignment).module)

    def _error(self, assignment: Assignment) -> float:
        self._size(assignment)
        self._require_error(self.trials.measure(times=False))
        return self.trials.qualities.worst[1].error

    def _require_error(self, measured: Measurement) -> None:
        if failure := measured.failure:
            raise PlanishError(f"the error cannot be measured: {failure.message}", failure.place)

    def summary(self) -> Summary:
        quantizer, assignment = self.quantizer, self._assignment
        estimates = self._estimates or Estimates(quantizer, assignment, self.trials.qualities, 1)
        losses = {layer: estimates.loss(layer, form) for layer, form in assignment.items()}
        return Summary.of(assignment, quantizer.left_alone, losses)

    def result(self) -> ModuleOp:
        """Raises if it is larger than the budget."""
        candidate, most = self._candidate(self._assignment), self.budget.size
        if most is not None and (size := self._size(self._assignment)) > most:
            raise PlanishError(
                f"--max-size {decimal(most)} cannot be met, so nothing was written; "
                f"the smallest result has {decimal(size)} ({size} bytes)"
            )
        for diagnostic in candidate.diagnostics:
            self.run.say(candidate.module, diagnostic)
        return candidate.module

    def measure(self, *, times: bool) -> Measurement:
        """Of the result. Raises if its error is above the budget."""
        size, most = self._size(self._assignment), self.budget.error
        measured, qualities = self.trials.measure(times=times), self.trials.qualities
        if most is not None:
            self._require_error(measured)
        if not self.trials.samples or measured.failure:
            return measured
        name, quality = qualities.worst
        reached = f"the {quality.metric.value} of '{name}' is {quality.error:.3g}"
        if most is not None and quality.error > most:
            cause = f"--max-error {most:g} cannot be met, so nothing was written"
            raise PlanishError(f"{cause}; at best, {reached}, at {decimal(size)}")
        if most is None and quality.error > _LARGE_ERRORS[quality.metric]:
            advice = "set --max-error, or --exclude the most sensitive layers"
            message = f"the answers change much: {reached}; {advice}"
            self.run.say(self.quantizer.module, Diagnostic("warning", message))
        return measured
