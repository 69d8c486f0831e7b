"""Runs the integer rules, and says what is left in floats."""

from xdsl.dialects.builtin import ModuleOp

from planish.analysis.origins import ancestors
from planish.conversion.lowering import interface
from planish.conversion.nn_to_tosa.integer import (
    arithmetic,
    byte_ports,
    functions,
    layers,
    moves,
    normalization,
    opening,
)
from planish.conversion.nn_to_tosa.integer.ops import (
    INTEGER_LAYERS,
)
from planish.dialects import names, nn
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError, first_few
from planish.support.option_names import option
from planish.transforms.decompositions import DECOMPOSITIONS
from planish.transforms.legalize.legalization import require_legal_ports
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import Rule
from planish.transforms.rewrite.run import Run
from planish.transforms.rules.cleanup.folding import FoldConstants

_FAMILIES = (moves, functions, layers, arithmetic, normalization)
RULES: tuple[type[Rule], ...] = (*opening.RULES, *(rule for f in _FAMILIES for rule in f.RULES))

_MOST_NAMED = 5


class ComputeInIntegers(Pass):
    """Turns the ops between a DequantizeLinear and a QuantizeLinear into integer arithmetic."""

    name = "tosa-compute-in-integers"

    def transform(self, module: ModuleOp, run: Run) -> bool:
        require_legal_ports(module, run.target)
        before, kinds = run.rewrites, (nn.LinearQuantization, *opening.OpenQuantizedLayer.roots)
        if any(isinstance(op, kinds) for op in walk(module)):
            self._rewrite(module, run)
            if floats := _floats_between_layers(module):
                listed = first_few(map(names.describe, floats), _MOST_NAMED)
                _warn(module, run, f"floats are left between the 8-bit layers, in {listed}")
        if self.options.convert_interface and self.options.dtype is None:
            _convert_ports(module, run)
        return run.rewrites > before

    def _rewrite(self, module: ModuleOp, run: Run) -> None:
        self.run_rules(self.made(opening.RULES, run), module, run)
        decompositions = [rule for rule in DECOMPOSITIONS if rule.name in opening.DECOMPOSITIONS]
        self.run_rules(self.made(self.selected_among(decompositions), run), module, run)
        # What needs no arithmetic comes first: a sum's rule would take a table's steps apart.
        for kinds in (*moves.RULES, functions.LookUpFunction), RULES:
            self.run_rules(self.made((*FoldConstants.rules, *kinds), run), module, run)


def _convert_ports(module: ModuleOp, run: Run) -> None:
    if not any(isinstance(op, nn.LinearQuantization) for op in walk(module)):
        asked, needed = option("convert_interface", True), option("dtype")
        raise PlanishError(f"{asked} needs {needed}, or a statically quantised model")
    if left := [port for f in interface.functions(module) for port in byte_ports.convert(f)]:
        listed = first_few((f"'{port.name}'" for port in left), _MOST_NAMED)
        _warn(module, run, f"the model gives no 8-bit range for {listed}, so floats are kept there")


def _floats_between_layers(module: ModuleOp) -> list[NnOp]:
    ops = [op for op in walk(module) if isinstance(op, NnOp) and op.results]
    layers = [op for op in ops if isinstance(op, INTEGER_LAYERS)]
    after, before = set[object](layers), ancestors(op.result for op in layers)
    for op in ops:
        if any(x.owner in after for x in op.operands):
            after.add(op)
    between = (op for op in ops if op in after and not before.isdisjoint(op.results))
    floats = (op for op in between if facts(op.result).dtype.is_float)
    return [op for op in floats if not isinstance(op, nn.DequantizeLinear)]


def _warn(module: ModuleOp, run: Run, message: str) -> None:
    run.say(module, Diagnostic("warning", message))
