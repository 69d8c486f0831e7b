"""Runs whole functions before and after a pass, which also tests how its edits were committed."""

from contextlib import suppress
from itertools import islice

import numpy as np
from xdsl.dialects.func import ReturnOp

from planish.dialects import names, nn
from planish.dialects.dtypes import dtype_of
from planish.dialects.inference import facts, walk
from planish.execution.bits import ZEROS, never_same
from planish.support.errors import PlanishError
from planish.transforms.rewrite.rule import BEHAVIOUR, EXACT
from planish.validation.cuts import is_foreign
from planish.validation.rewrites.rounding import TOLERANCES
from planish.validation.rewrites.running import StrictInterpreter
from tests.helpers.samples import samples

_INPUTS = 3


def can_run(function):
    ops = (op for op in walk(function) if not isinstance(op, ReturnOp))
    has_numbers = all(facts(argument).dtype.kind in "biuf" for argument in function.args)
    return len(function.body.blocks) == 1 and has_numbers and not any(map(is_foreign, ops))


def _outcomes(function, arguments):
    """The function's results, once for each way in which it may break ties."""
    random = (op for op in walk(function) if isinstance(op, nn.Random))
    seeds = {op: list(names.display_name(op).encode()) for op in random}
    with np.errstate(all="ignore"):
        results = (plain := StrictInterpreter(seeds=seeds)).run(function, arguments)
        others = (StrictInterpreter(seeds=seeds, zero=zero) for zero in ZEROS * plain.may_have_tied)
        return [results, *(each.run(function, arguments) for each in others)]


def _narrowest_float(function):
    dtypes = (facts(value).dtype for op in walk(function) for value in op.operands)
    return min((dtype.bits for dtype in dtypes if dtype.is_float), default=64)


class FunctionResults:
    """What a function computed before a pass changed it, and the rules that then did."""

    def __init__(self, function, given):
        self.function, self.rules, self.bits = function, [], _narrowest_float(function)
        self.runs = list(islice(self._runs(given), _INPUTS))

    def _runs(self, given):
        for arguments in samples(self.function, given, special=False):
            with suppress(PlanishError):  # the original is not defined here
                yield arguments, _outcomes(self.function, arguments)

    def check(self):
        """Holds the function to the weakest class of the rules."""
        title = f"@{self.function.sym_name.data} after {sorted({r.name for r in self.rules})}"
        keeps_empty = all(rule.keeps_empty for rule in self.rules)
        for arguments, before in self.runs:
            if keeps_empty or all(argument.size for argument in arguments):
                try:
                    after = _outcomes(self.function, arguments)
                    pairs = zip(zip(*before, strict=True), zip(*after, strict=True), strict=True)
                    for olds, news in pairs:
                        self._compare(olds, news)
                except (AssertionError, PlanishError) as error:
                    raise AssertionError(f"{title}: {error}\ninputs: {arguments}") from error

    def _compare(self, olds, news):
        old, new, classes = olds[0], news[0], {rule.numerics for rule in self.rules}
        change = f"{old.dtype}{list(old.shape)} became {new.dtype}{list(new.shape)}"
        assert (old.dtype, old.shape) == (new.dtype, new.shape), change
        if BEHAVIOUR in classes:
            return
        differs = never_same(olds, news)
        if classes != {EXACT} and dtype_of(old).is_float:
            tolerance = TOLERANCES.get(self.bits, 0.25)
            old, new = old.astype(np.float64), new.astype(np.float64)
            differs &= np.isfinite(old) & ~np.isclose(new, old, tolerance, tolerance)
        assert not differs.any(), f"{old[differs][:8]} became {new[differs][:8]}"
