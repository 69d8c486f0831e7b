"""Compares a model with an original: the interface, and then the values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from planish.checking.compare.baseline import Baseline
from planish.checking.compare.deployment import Deployment
from planish.checking.compare.interface import interface_changes
from planish.checking.compare.model_pair import ModelPair
from planish.checking.compare.outputs import OutputComparison
from planish.checking.compare.sensitivity import Sensitivity
from planish.checking.options import CheckOptions
from planish.checking.result import CheckResult, with_details
from planish.dialects import nn
from planish.dialects.inference import walk
from planish.execution.engines import ModelRunner, engines_for
from planish.execution.errors import Failed, Unsupported
from planish.execution.loaded_model import LoadedModel, checker_error
from planish.formats.models import Model
from planish.support.errors import PlanishError, located, nearest
from planish.support.progress import progress

_GROWTH, _NOTABLE_BYTES = 3, 100_000
"""The growth of the constants, and their least size, at which the report mentions it."""


class Comparison:
    """Caches the original's outputs, so that many models can be compared with it."""

    def __init__(self, before: LoadedModel, options: CheckOptions) -> None:
        self.before, self.options = before, options
        self._engines, self._deployed = engines_for(options.engine), None
        if not self._engines[0].is_reference:
            self._engines, self._deployed = engines_for("auto"), self._engines[0]
        self._baselines: dict[type[ModelRunner], tuple[Baseline, Sensitivity]] = {}
        self._why_no_baseline: dict[type[ModelRunner], str] = {}
        self.differs_in_default_session = False
        """Whether the last model compared differs only with the runtime's optimizations on."""
        self.differs_when_deployed = False
        """Whether the last model compared differs only on the runtime that it is meant for."""

    def against(
        self,
        after: LoadedModel | Model,
        *,
        only_trial: int | None = None,
        traces: bool = True,
        default_session: bool = True,
        deployed: bool = True,
    ) -> CheckResult:
        """Compares `after` with the original. `traces` finds the first differing inner value."""
        self.differs_in_default_session = self.differs_when_deployed = False
        try:
            after = after if isinstance(after, LoadedModel) else LoadedModel.open(after)
        except Failed as error:
            return CheckResult("different", f"AFTER is not a valid model: {error.message}")
        if not after.has_port_names:
            after = after.named_like(self.before)
        elif not self.before.has_port_names and not self._baselines:
            self.before = self.before.named_like(after)
        changes = interface_changes(self.before, after, self.options)
        listed = [change.description for change in changes]
        if any(change.breaks_calls for change in changes):
            return CheckResult("different", listed[0], tuple(listed[1:]))
        if new_error := self._new_checker_error(after):
            listed.append(f"AFTER fails ONNX's checker, which BEFORE passes: {new_error}")
        result = self._values(after, only_trial, traces, default_session, deployed)
        old, new = _constant_bytes(self.before), _constant_bytes(after)
        if new > _GROWTH * old and new > _NOTABLE_BYTES:
            growth = f"AFTER's constants take {new:,} bytes, and BEFORE's {old:,}"
            result = with_details(result, growth)
        if result.verdict == "different" or not listed:
            return with_details(result, *listed)
        values = f"otherwise {replace(result, details=())}"
        return CheckResult("different", listed[0], (*listed[1:], values), result.engine)

    def _new_checker_error(self, after: LoadedModel) -> str | None:
        """Returns AFTER's error in ONNX's checker, unless BEFORE fails too, as some models do."""
        before = self.before
        if before.proto is None or after.proto is None:
            return None
        error = checker_error(after.proto, after.path)
        if error is None or error.startswith("No Op registered"):
            return None  # vendors put ops in the default domain; running shows if they exist
        return None if checker_error(before.proto, before.path) else error

    def _values(
        self,
        after: LoadedModel,
        only_trial: int | None,
        traces: bool,
        default_session: bool,
        deployed: bool,
    ) -> CheckResult:
        reasons = []
        for engine in self._engines:
            if found := self._baseline(engine, after):
                pair = ModelPair(*found, after, self.options)
                outputs = OutputComparison(pair, only_trial)
                try:
                    result = outputs.result(traces)
                    if result and default_session:
                        result = outputs.in_default_session(result)
                        self.differs_in_default_session = not result
                    result = replace(result, engine=engine.engine)
                    is_final = result and deployed
                    return self._when_deployed(result, pair) if is_final else result
                except Unsupported as error:
                    reasons.append(f"AFTER cannot be run: {error.message}")
            else:
                reasons.append(self._why_no_baseline[engine])
        first, *others = dict.fromkeys(reasons)
        return CheckResult("unknown", first, tuple(others))

    def _when_deployed(self, agreement: CheckResult, pair: ModelPair) -> CheckResult:
        if self._deployed is None:
            return agreement
        with progress(f"Trying {self._deployed.title}"):
            result = Deployment(pair, self._deployed).result(agreement)
        self.differs_when_deployed = not result
        return result

    def _baseline(
        self, engine: type[ModelRunner], after: LoadedModel
    ) -> tuple[Baseline, Sensitivity] | None:
        if engine not in self._baselines and engine not in self._why_no_baseline:
            try:
                with located(self.before.path), progress("Finding inputs"):
                    baseline = Baseline(self.before, engine, self.options, self._inner(after))
                self._baselines[engine] = baseline, Sensitivity(baseline)
            except (Failed, Unsupported) as error:
                self._why_no_baseline[engine] = f"BEFORE cannot be run: {error.message}"
        return self._baselines.get(engine)

    def _inner(self, after: LoadedModel) -> Sequence[str]:
        """Returns the values inside BEFORE that AFTER has as inputs or outputs."""
        if (mapping := self.options.mapping) is None:
            return ()
        sources = [mapping.source(port.name) for port in (*after.inputs, *after.outputs)]
        for name in sources:
            if name not in self.before.values:
                hint = nearest(name, self.before.values)
                raise PlanishError(f"cannot check: the model has no value '{name}'{hint}")
        inputs = {port.name for port in self.before.inputs}
        return [name for name in sources if name not in inputs]


def _constant_bytes(model: LoadedModel) -> int:
    return sum(op.value.nbytes for op in walk(model.function) if isinstance(op, nn.Constant))
