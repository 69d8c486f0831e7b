"""The loop that every comparison runs: it judges trial after trial, up to the first difference."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from planish.checking.compare.baseline import Baseline
from planish.checking.inputs.trials import Trial
from planish.checking.options import CheckOptions
from planish.checking.result import CheckResult
from planish.checking.tolerance import Tolerance, same_graph_tolerance
from planish.execution.engines import engines_for
from planish.execution.errors import Failed, Unsupported
from planish.execution.loaded_model import LoadedModel


class FailedTrial(NamedTuple):
    trial: Trial
    result: CheckResult


def run_trials(
    trials: Iterable[Trial], judge: Callable[[Trial], CheckResult | None]
) -> FailedTrial | None:
    """Returns the first trial in which `judge` finds a difference. Later ones are never made."""
    for trial in trials:
        if (found := judge(trial)) is not None:
            details = f"on {trial.description}", *found.details
            result = replace(found, details=details, inputs=trial.feeds, trials=trial.number + 1)
            return FailedTrial(trial, result)
    return None


def compare_with_parts(
    model: LoadedModel,
    options: CheckOptions,
    compare: Callable[[Baseline, Tolerance], CheckResult],
    if_unknown: str,
) -> CheckResult:
    """Compares a model's results on whole inputs with those on their parts, as `compare` says.

    It uses the first reference engine that can run the model, and no extreme values.
    """
    references = [engine for engine in engines_for(options.engine) if engine.is_reference]
    tolerance = same_graph_tolerance(model.function, options.tolerance)
    reasons = []
    for engine in references or engines_for("auto"):
        try:
            baseline = Baseline(model, engine, replace(options, edge_values=False))
            return replace(compare(baseline, tolerance), engine=engine.engine)
        except (Failed, Unsupported) as error:
            reasons.append(error.message)
    return CheckResult("unknown", f"{if_unknown}: {reasons[0]}")
