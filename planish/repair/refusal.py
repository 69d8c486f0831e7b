"""The error for a result that no repair makes work, and the small model that shows why."""

import tempfile
from collections.abc import Iterator
from itertools import count
from os.path import lexists
from pathlib import Path

from planish.checking.compare.on_runtime import FailedStep, Fault
from planish.checking.inputs.data import save_arrays
from planish.dialects import names
from planish.dialects.inference import facts
from planish.execution.loaded_model import LoadedModel
from planish.formats import models
from planish.repair.locating import Culprit
from planish.repair.trial import RuntimeTrial
from planish.support.errors import PlanishError
from planish.support.option_names import option


class Unrepaired(PlanishError):
    fault: Fault
    reason: str
    details: tuple[str, ...]

    @classmethod
    def of(
        cls,
        trial: RuntimeTrial,
        model: LoadedModel,
        fault: Fault,
        culprit: Culprit | None,
        case_path: Path | None,
    ) -> "Unrepaired":
        reason = f"the result {fault.verb} on {trial.report.title}, and no repair helps"
        details = [fault.message, *([f"on {fault.where}"] if fault.where else [])]
        if culprit:
            details += [f"at fault: {names.describe(culprit.op)}", _saved(culprit, case_path)]
        else:
            details.append("no one op is at fault: no cut of the model fails in this way")
        advice = [*_advice(model, fault), f"{option('check', False)} skips the trial"]
        error = cls("\n  ".join([reason, *details, *advice]))
        error.fault, error.reason, error.details = fault, reason, tuple(details)
        return error


def _advice(model: LoadedModel, fault: Fault) -> Iterator[str]:
    if any(facts(port.value).static_shape is None for port in model.inputs):
        yield f"it may work with fixed sizes: {option('dim')} or {option('input_shapes')}"
    if fault.step is not FailedStep.LOAD:
        yield f"if it will never get such inputs, give real ones with {option('data')}"


def _saved(culprit: Culprit, wanted: Path | None) -> str:
    wanted = wanted or Path(tempfile.mkdtemp(prefix="planish-"), "case.onnx")
    stems = (f"{wanted.stem}-{number}" if number > 1 else wanted.stem for number in count(1))
    pairs = ((wanted.with_stem(stem), wanted.with_name(f"{stem}.npz")) for stem in stems)
    path, inputs = next(pair for pair in pairs if not any(map(lexists, pair)))
    try:
        models.save(culprit.piece.model.module, path)
        if not culprit.fault.feeds:
            return f"a small model that shows it: {path}"
        save_arrays(culprit.fault.feeds, inputs)
    except PlanishError as error:
        return f"no small model was saved: {error}"
    return f"a small model that shows it: {path}, with its inputs in {inputs.name}"
