"""Compares a model with an original: the interface, and then the values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from planish.checking.compare.baseline import Baseline
from planish.checking.compare.interface import interface_changes
from planish.checking.compare.outputs import Match
from planish.checking.compare.sensitivity import Sensitivity
from planish.checking.options import Request
from planish.checking.result import CheckResult
from planish.dialects import nn
from planish.dialects.inference import walk
from planish.execution.engines import Runner, engines_for
from planish.execution.errors import Failed, Unsupported
from planish.execution.loaded_model import Subject, checker_complaint
from planish.formats.models import Model
from planish.support.errors import PlanishError, located, nearest
from planish.support.progress import progress

_GROWTH, _NOTABLE_BYTES = 3, 100_000
"""A model that grew this much computes the same, but its user will want to know."""


class Comparison:
    """Keeps the original's answers, so that many rewrites of it can be compared."""

    def __init__(self, before: Subject, request: Request) -> None:
        self.before, self.request = before, request
        self._engines = engines_for(request.engine)
        self._baselines: dict[type[Runner], tuple[Baseline, Sensitivity]] = {}
        self._refusals: dict[type[Runner], str] = {}

    def against(
        self, after: Subject | Model, *, only_trial: int | None = None, traces: bool = True
    ) -> CheckResult:
        """Without `traces`, the first departing value is not looked for."""
        try:
            after = after if isinstance(after, Subject) else Subject.open(after)
        except Failed as error:
            return CheckResult("different", f"AFTER is not a valid model: {error.message}")
        if not after.names_its_ports:
            after = after.named_like(self.before)
        elif not self.before.names_its_ports and not self._baselines:
            self.before = self.before.named_like(after)
        changes = [] if self.request.relation else interface_changes(self.before, after)
        listed = [change.description for change in changes]
        if any(change.breaks_calls for change in changes):
            return CheckResult("different", listed[0], tuple(listed[1:]))
        if complaint := self._new_complaint(after):
            listed.append(f"AFTER fails ONNX's checker, which BEFORE passes: {complaint}")
        result = self._values(after, only_trial, traces)
        old, new = _constant_bytes(self.before), _constant_bytes(after)
        if new > _GROWTH * old and new > _NOTABLE_BYTES:
            growth = f"AFTER's constants take {new:,} bytes, and BEFORE's {old:,}"
            result = replace(result, details=(*result.details, growth))
        if result.verdict == "different" or not listed:
            return replace(result, details=(*result.details, *listed))
        values = f"otherwise {replace(result, details=())}"
        return CheckResult("different", listed[0], (*listed[1:], values), result.engine)

    def _new_complaint(self, after: Subject) -> str | None:
        """Some published models run well yet fail the checker; AFTER need not do better."""
        before = self.before
        if before.proto is None or after.proto is None:
            return None
        complaint = checker_complaint(after.proto, after.path)
        if complaint is None or complaint.startswith("No Op registered"):
            return None  # vendors put ops in the default domain; running shows if they exist
        return None if checker_complaint(before.proto, before.path) else complaint

    def _values(self, after: Subject, only_trial: int | None, traces: bool) -> CheckResult:
        obstacles = []
        for engine in self._engines:
            if found := self._baseline(engine, after):
                try:
                    return Match(*found, after, self.request).result(only_trial, traces)
                except Unsupported as error:
                    obstacles.append(f"AFTER cannot be run: {error.message}")
            else:
                obstacles.append(self._refusals[engine])
        first, *others = dict.fromkeys(obstacles)
        return CheckResult("unknown", first, tuple(others))

    def _baseline(
        self, engine: type[Runner], after: Subject
    ) -> tuple[Baseline, Sensitivity] | None:
        if engine not in self._baselines and engine not in self._refusals:
            try:
                with located(self.before.path), progress("Finding inputs"):
                    baseline = Baseline(self.before, engine, self.request, self._inner(after))
                self._baselines[engine] = baseline, Sensitivity(baseline)
            except (Failed, Unsupported) as error:
                self._refusals[engine] = f"BEFORE cannot be run: {error.message}"
        return self._baselines.get(engine)

    def _inner(self, after: Subject) -> Sequence[str]:
        """The values inside BEFORE that AFTER has as inputs or outputs."""
        if (relation := self.request.relation) is None:
            return ()
        sources = [relation.source(port) for port in (*after.inputs, *after.outputs)]
        for name in sources:
            if name not in self.before.values:
                hint = nearest(name, self.before.values)
                raise PlanishError(f"cannot check: the model has no value '{name}'{hint}")
        return [name for name in sources if all(p.name != name for p in self.before.inputs)]


def _constant_bytes(subject: Subject) -> int:
    return sum(op.value.nbytes for op in walk(subject.function) if isinstance(op, nn.Constant))
