"""Holds each rewrite to its rule's numerical class, by interpreting before and after it."""

from dataclasses import dataclass, field
from unittest.mock import patch

import numpy as np
from xdsl.dialects.func import FuncOp, ReturnOp

from planish.conversion.lowering.lowering import BaseLowering
from planish.conversion.nn_to_tosa.integer.levels import IntegerRule
from planish.conversion.stablehlo_to_nn.ops.passes import ConvertStablehloOp
from planish.dialects import names, nn
from planish.dialects.dtypes import dtype_of
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.dialects.tensor import tensor_from_type
from planish.execution.interpreter import Interpreter
from planish.transforms.rewrite.rule import EXACT, ROUNDING
from planish.transforms.rewrite.run import Listener
from tests.helpers.samples import cancelling_samples, samples

TOLERANCES = {8: 0.25, 16: 3e-2, 32: 1e-4, 64: 1e-9}
"""For a rounding rule, by the bits of the narrowest float in the function."""

MOST_STEPS = 5000
"""A loop may never end on a made-up input."""


@dataclass
class StrictInterpreter(Interpreter):
    """Fails where a value does not fit its type, and is the same on every run."""

    zero: float | None = None
    """The zero that wins a tie in `maximum` and `minimum`, which is unspecified."""
    steps: int = 0
    may_have_tied: bool = False

    def run(self, function, arguments):
        with patch.object(nn.Random, "generator", _seeded_by_name):
            return super().run(function, arguments)

    def evaluate(self, op, values):
        self.steps += 1
        assert self.steps < MOST_STEPS, "it does not end"
        # NumPy's last bit may depend on the layout in memory.
        arrays = [np.array(array, order="C") for array in super().evaluate(op, values)]
        for result, array in zip(op.results, arrays, strict=True):
            assert _fits(array, result.type), f"{names.describe(op)} gives {array.shape}"
        if _may_tie(op) and not arrays[0].all():
            self.may_have_tied = True
            if self.zero is not None:
                return [_with_ties_broken(op, [values[v] for v in op.operands], *arrays, self.zero)]
        return arrays


def _seeded_by_name(op):
    return np.random.default_rng(list(names.display_name(op).encode()))


def _fits(array, type):
    shape = tensor_from_type(type).shape
    if shape is None:
        return True
    sizes = zip(shape, array.shape, strict=False)
    return len(shape) == array.ndim and all(a == b for a, b in sizes if isinstance(a, int))


def _may_tie(op):
    is_extreme = isinstance(op, nn.Maximum | nn.Minimum | nn.Relu) or (
        isinstance(op, nn.Eltwise | nn.EltwiseN) and op.operation in ("min", "max")
    )
    return is_extreme and facts(op.result).dtype.is_float


def _with_ties_broken(op, operands, result, zero):
    if isinstance(op, nn.Relu):
        return np.where(operands[0] == 0, np.asarray(zero, result.dtype), result)
    marks = [((a == 0) & (np.signbit(a) == np.signbit(zero))).astype(a.dtype) for a in operands]
    is_offered = (op.evaluate(*marks)[0] != 0) | (op.evaluate(*(-m for m in marks))[0] != 0)
    return np.where((result == 0) & is_offered, np.asarray(zero, result.dtype), result)


def outcomes(function, arguments):
    """The function's results, once for each way in which it may break ties."""
    plain = StrictInterpreter()
    results = plain.run(function, arguments)
    zeros = (0.0, -0.0) if plain.may_have_tied else ()
    return [results, *(StrictInterpreter(zero=zero).run(function, arguments) for zero in zeros)]


def same_bits(a, b):
    """For each element. Any NaN equals any NaN."""
    if not dtype_of(a).is_float:
        return np.asarray(a == b)
    a, b = a.astype(np.float64), b.astype(np.float64)
    return ((a == b) & (np.signbit(a) == np.signbit(b))) | (np.isnan(a) & np.isnan(b))


def is_close(before, after, tolerance):
    """For each element. Where the original is not defined, anything goes."""
    if not dtype_of(before).is_float:
        return np.asarray(before == after)
    before, after = before.astype(np.float64), after.astype(np.float64)
    return ~np.isfinite(before) | np.isclose(after, before, rtol=tolerance, atol=tolerance)


def why_not_interpret(function):
    """Why the interpreter cannot run `function`, if it cannot."""
    if function is None or len(function.body.blocks) != 1:
        return "it is not inside a function of one block"
    for op in walk(function):
        if isinstance(op, nn.Opaque) or not isinstance(op, NnOp | ReturnOp):
            return f"the function holds {op.name}"
    if any(facts(argument).dtype.kind not in "biuf" for argument in function.args):
        return "an argument is no tensor of numbers"
    return None


class Rewrite:
    """What a function computed just before a rule changed it."""

    def __init__(self, rule, op, function, given, previous, takes_empty):
        self.title = f"{rule.name} ({rule.numerics.value}) on {names.describe(op)}"
        self.title += f" in @{function.sym_name.data}"
        self.rule, self.function = rule, function
        dtypes = [facts(v).dtype for op in walk(function) for v in op.operands]
        self.tolerance = TOLERANCES.get(min((t.bits for t in dtypes if t.is_float), default=64), 1)
        follows_on = previous and previous.function is function
        is_alike = follows_on and previous.rule.numerics is rule.numerics
        self.runs = previous.runs if is_alike else self._first_runs(given, takes_empty)

    def _first_runs(self, given, takes_empty):
        runs, failure = [], None
        ordinary = samples(self.function, given, special=self.rule.numerics is EXACT)
        for arguments in (*ordinary, *cancelling_samples(self.function, given)):
            if not takes_empty and not all(argument.size for argument in arguments):
                continue
            try:
                runs.append((arguments, outcomes(self.function, arguments)))
            except Exception as error:  # the original is not defined here
                failure = error
        assert runs, f"{self.title}: no input runs, so give one with INPUT: ({failure})"
        return runs

    def check(self):
        """Leaves the new results in `runs`, for the next rewrite to start from."""
        for number, (arguments, before) in enumerate(self.runs):
            try:
                after = outcomes(self.function, arguments)
                assert len(before[0]) == len(after[0]), "the number of results changed"
                for index in range(len(before[0])):
                    self._compare([run[index] for run in before], [run[index] for run in after])
            except Exception as error:
                raise AssertionError(f"{self.title}: {error}\ninputs: {arguments}") from error
            self.runs[number] = arguments, after

    def _compare(self, before, after):
        old, new = before[0], after[0]
        change = f"{old.dtype}{list(old.shape)} became {new.dtype}{list(new.shape)}"
        assert (old.dtype, old.shape) == (new.dtype, new.shape), change
        if self.rule.numerics is EXACT:
            agrees = np.any([same_bits(a, b) for a in before for b in after], axis=0)
        elif self.rule.numerics is ROUNDING:
            agrees = is_close(old, new, self.tolerance)
        else:
            return
        assert agrees.all(), f"{old[~agrees][:8]} became {new[~agrees][:8]}"


@dataclass
class Referee(Listener):
    """Checks each rewrite on its own, so that a rounding rule never covers for an exact one."""

    given: dict = field(default_factory=dict)
    """Fixed values, by the name of the argument."""
    may_skip: bool = False
    """Whether a function that cannot be interpreted is expected."""
    takes_empty: bool = True
    checked: int = 0
    _pending: Rewrite | None = None

    def before_rewrite(self, rule, edit):
        previous = self._settle()
        # Code that is lowered to other dialects is run by its own tests.
        self.may_skip |= not all(isinstance(op, NnOp) for op in edit.new_ops)
        # A lowering's types tell the interpreter too little, and an integer rule may move a level.
        if isinstance(rule, BaseLowering | IntegerRule):
            self.may_skip = True
            return
        if isinstance(rule, ConvertStablehloOp):  # its results are compared with JAX's
            return
        function = edit.root
        while function is not None and not isinstance(function, FuncOp):
            function = function.parent_op()
        if self._can_run(function, rule):
            self._pending = Rewrite(
                rule, edit.root, function, self.given, previous, self.takes_empty
            )

    def after_pass(self, pass_, module, changed):
        self._settle()

    def _settle(self):
        rewrite, self._pending = self._pending, None
        if not rewrite or not self._can_run(rewrite.function, rewrite.rule):
            return None
        rewrite.check()
        self.checked += 1
        return rewrite

    def _can_run(self, function, rule):
        reason = why_not_interpret(function)
        assert self.may_skip or not reason, f"{rule.name} needs NOT-INTERPRETED: {reason}"
        return not reason
