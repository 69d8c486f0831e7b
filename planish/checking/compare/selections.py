"""Ops that select by value, such as NMS, TopK and ArgMax: any rounding can flip a near tie.

To see past that, BEFORE's selecting ops are given the very floats that AFTER's got. Both then
select alike, so the ops before, the selection itself and the ops after are all still compared.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.checking.compare.model_pair import ModelPair
from planish.checking.inputs.trials import Trial
from planish.checking.tolerance import ANY_CHANGE, mismatch
from planish.dialects import names, nn
from planish.dialects.inference import facts, walk
from planish.dialects.model import Port, set_interface
from planish.dialects.tensor import type_of
from planish.execution.engines import ModelRunner
from planish.execution.errors import Failed, Unsupported
from planish.execution.loaded_model import LoadedModel
from planish.execution.subgraph import reads

_SELECTING = (nn.TopK, nn.ArgMax, nn.ArgMin, nn.Less, nn.LessEqual, nn.Greater, nn.GreaterEqual)


def selects(op: Operation) -> bool:
    """Whether the op, or one in its regions, selects by comparing floats."""
    return any(
        (isinstance(each, _SELECTING) and facts(each.operands[0]).dtype.is_float)
        or isinstance(each, nn.NonMaxSuppression)
        or (isinstance(each, nn.Opaque) and each.op_type == "NonMaxSuppression")
        for each in (op, *walk(op))
    )


def has_selection(model: LoadedModel) -> bool:
    return selects(model.function)


@dataclass(frozen=True)
class OtherSelection:
    op: str
    """The first op that selects differently."""
    operand_error: float
    """The largest relative error among the floats that the selecting ops read."""


class Selections:
    """The selecting ops of the two models, paired by the name of a result."""

    def __init__(self, pair: ModelPair) -> None:
        self._pair = pair
        before, after = pair.baseline.model, pair.after
        self._results = [
            name
            for name, value in before.values.items()
            if name in after.values and _correspond(value.owner, after.values[name].owner)
        ]

    def explain(self, trial: Trial) -> OtherSelection | None:
        """Returns the selection that differs, if the models agree once they select alike."""
        if self._results and not self._pair.baseline.runner.random_ops:
            with suppress(Failed, Unsupported):
                return self._explain(trial)
        return None

    def _explain(self, trial: Trial) -> OtherSelection | None:
        pair, tolerance = self._pair, self._pair.options.tolerance
        plain, replaying, probed = self._runners
        after = probed.run(pair.feeds(trial))
        fed = replaying.model.inputs[len(plain.model.inputs) :]
        operands = {
            port.name: np.asarray(after[_probe(index)], facts(port.value).dtype.numpy)
            for index, port in enumerate(fed)
        }
        before = replaying.run({**trial.feeds, **operands})
        pairs = [(before[_probe(index)], operands[port.name]) for index, port in enumerate(fed)]
        if any(mismatch(*both, tolerance) for both in pairs):
            return None
        if pair.mismatches(trial, before, after):
            return None
        errors = filter(None, (mismatch(*both, ANY_CHANGE) for both in pairs))
        error = max((found.relative for found in errors), default=0)
        own = plain.run(trial.feeds)
        for name in self._results:
            op = plain.model.values[name].owner
            if mismatch(own[name], before[name], tolerance) and isinstance(op, Operation):
                return OtherSelection(names.describe(op), error)
        return None

    @cached_property
    def _runners(self) -> tuple[ModelRunner, ModelRunner, ModelRunner]:
        baseline, results = self._pair.baseline, self._results
        replaying = _with_probes(baseline.model, results, feeds_them=True)
        return (
            baseline.engine(baseline.model, results),
            baseline.engine(replaying, [*baseline.runner.fetches, *results]),
            baseline.engine(_with_probes(self._pair.after, results, feeds_them=False)),
        )


def _correspond(old: object, new: object) -> bool:
    if not (isinstance(old, Operation) and isinstance(new, Operation)) or old.name != new.name:
        return False
    return selects(old) and len(_compared_floats(old)) == len(_compared_floats(new))


def _compared_floats(op: Operation) -> list[SSAValue]:
    """Returns the floats that `op` compares: thresholds too, but not the weights in a region."""
    floats = (value for value in dict.fromkeys(reads(op)) if facts(value).dtype.is_float)
    return [value for value in floats if not op.regions or facts(value).weights is None]


def _probe(index: int) -> str:
    return f"planish.probe.{index}"


def _with_probes(model: LoadedModel, results: Sequence[str], *, feeds_them: bool) -> LoadedModel:
    """Returns a copy that also outputs the floats that the ops with these results compare.

    With `feeds_them`, those ops read new inputs instead, which come in the same order.
    """
    copy = model.copy()
    block, inputs, probes = copy.function.body.block, list(copy.inputs), list[Port]()
    for op in dict.fromkeys(copy.values[name].owner for name in results):
        assert isinstance(op, Operation)
        for value in _compared_floats(op):
            if feeds_them:
                argument = block.insert_arg(type_of(facts(value)), len(inputs))
                inputs.append(Port(f"{_probe(len(probes))}.fed", argument))
                for use in [use for use in value.uses if op.is_ancestor(use.operation)]:
                    use.operation.operands[use.index] = argument
            block.insert_op_before(probe := nn.Identity(value), op)
            probes.append(Port(_probe(len(probes)), probe.result))
    set_interface(copy.function, inputs, [*copy.outputs, *probes])
    return LoadedModel(copy.module, function_name=copy.function_name)
