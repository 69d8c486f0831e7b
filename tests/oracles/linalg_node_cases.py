"""ONNX's node cases, lowered to linalg and run by upstream MLIR."""

import warnings
from itertools import islice
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp

import planish
from planish.formats.text.printer import print_module
from tests.oracles import mlir_runner
from tests.oracles.commands import Failed
from tests.oracles.node_cases import as_array, refusal, verdict, with_constants

_PER_MODULE = 25


class Lowered(NamedTuple):
    case: object
    function: FuncOp
    arguments: list


def lowered(case):
    """Raises `PlanishError` for a case that has no lowering."""
    model, arguments = with_constants(case)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        function = planish.to_module(model, target="linalg").body.block.first_op
    function.detach()
    function.sym_name = StringAttr(case.name.replace("-", "minus_"))
    return Lowered(case, function, [*map(as_array, arguments)])


def verdicts(batch):
    """By the name of each case. `mlir-opt` verifies the module on the way."""
    module = ModuleOp([each.function for each in batch])
    text = print_module(module)
    for each in batch:
        each.function.detach()
    try:
        calls = [(each.function, each.arguments) for each in batch]
        results = mlir_runner.run(text, calls, loops_grow=True)
    except Failed as error:
        if len(batch) == 1:
            return {batch[0].case.name: f"wrong: {str(error)[:200]}"}
        return {name: said for each in batch for name, said in verdicts([each]).items()}
    return {
        each.case.name: verdict(each.case, got) for each, got in zip(batch, results, strict=True)
    }


def judged(cases):
    """A verdict for each case: right, excused, wrong or refused, with its reason."""
    found = {}

    def lowering():
        for case in cases:
            try:
                yield lowered(case)
            except planish.PlanishError as error:
                found[case.name] = refusal(error)

    pending = lowering()
    while batch := list(islice(pending, _PER_MODULE)):
        found |= verdicts(batch)
    return found
