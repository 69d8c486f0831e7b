"""Compares bits, as after exact rules alone.

A runtime cannot fairly show a fault: it picks a kernel by the shapes and by what is constant, and
may skip a rounding to 16 bits. So where its bits differ, the interpreter decides.
"""

from collections.abc import Sequence
from contextlib import suppress

from planish.checking.compare.model_pair import ModelPair
from planish.checking.inputs.trials import Trial
from planish.checking.metrics import Incomparable, array_pairs
from planish.checking.result import CheckResult, wrong_output
from planish.checking.tolerance import ANY_CHANGE, Mismatch, example, mismatch
from planish.execution.bits import ZEROS, BitwiseInterpreter, never_same
from planish.execution.engines import Builtin
from planish.execution.errors import Failed, Unsupported
from planish.execution.values import Feeds


class BitComparison:
    def __init__(self, pair: ModelPair) -> None:
        self._pair, self._is_interpreted = pair, False

    @property
    def note(self) -> str:
        runner = self._pair.baseline.runner
        if not self._is_interpreted or isinstance(runner, Builtin):
            return "they have the same bits"
        return f"they have the same bits on {Builtin.title}, though not on {runner.title}"

    def difference(self, trial: Trial, results: Feeds) -> CheckResult | None:
        pair = self._pair
        if (found := _first_change([pair.expected(trial, trial.results)], [results])) is None:
            return None
        olds, news, fetches = [], [], pair.baseline.runner.fetches
        with suppress(Failed, Unsupported):
            for zero in (None, *ZEROS):
                interpreter = BitwiseInterpreter(zero=zero)
                before = Builtin(pair.baseline.model, fetches, interpreter)
                olds.append(pair.expected(trial, pair.baseline.run_on(before, trial)))
                news.append(pair.run_on(Builtin(pair.after, (), interpreter), trial))
                if (found := _first_change(olds, news)) is None:
                    self._is_interpreted = True
                    return None
                if not interpreter.may_have_tied:
                    break
        return found


def _first_change(olds: Sequence[Feeds], news: Sequence[Feeds]) -> CheckResult | None:
    """Each list has a model's outputs, once for each way in which it may break ties."""
    for name, want in olds[0].items():
        try:
            runs = [list(array_pairs(a[name], b[name])) for a, b in zip(olds, news, strict=True)]
        except Incomparable as reason:
            return wrong_output(name, Mismatch(str(reason)))
        for pairs in zip(*runs, strict=True):
            before, after = zip(*pairs, strict=True)
            if (wrong := never_same(before, after)).any():
                size = mismatch(want, news[0][name], ANY_CHANGE) or Mismatch("", 0, 0)
                how = f"has other bits: it {example(before[0], after[0], wrong, wrong)}"
                return wrong_output(name, Mismatch(how, size.largest, size.relative))
    return None
