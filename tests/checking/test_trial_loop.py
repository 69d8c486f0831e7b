"""The loop over trials, which every comparison shares."""

from planish.checking.compare.deployment import LazyRunner
from planish.checking.compare.trial_loop import run_trials
from planish.checking.inputs.trials import ORDINARY, Trial
from planish.checking.result import CheckResult
from planish.execution.errors import Failed


def trials():
    return (Trial(n, f"set {n}", {}, ORDINARY, {"x": n}, {}) for n in range(4))


def test_it_stops_at_the_first_difference_and_says_where():
    coming, wrong = trials(), CheckResult("different", "off", ("in a step",))
    trial, result = run_trials(coming, lambda trial: wrong if trial.number else None)
    assert (trial.number, result.trials, result.inputs) == (1, 2, {"x": 1})
    assert result.details == ("on set 1", "in a step")
    assert next(coming).number == 2
    assert run_trials(trials(), lambda trial: None) is None


def test_a_model_that_fails_to_load_is_tried_once_and_only_when_needed():
    tries = []

    def load():
        tries.append(1)
        raise Failed("no kernel")

    runner = LazyRunner(load)
    assert not tries
    assert (runner.run({}), runner.run({}), len(tries)) == (None, None, 1)
