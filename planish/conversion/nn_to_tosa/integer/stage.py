"""Runs the integer rules, and says what is left in floats."""

from xdsl.dialects.builtin import ModuleOp

from planish.conversion.nn_to_tosa.builders import ports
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
    IntegerConv,
    IntegerConvTranspose,
    IntegerMatMul,
)
from planish.dialects import names, nn
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError, first_few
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
        raise PlanishError("--convert-interface needs --dtype, or a statically quantised model")
    if left := [port for each in ports.functions(module) for port in byte_ports.convert(each)]:
        listed = first_few((f"'{port.name}'" for port in left), _MOST_NAMED)
        _warn(module, run, f"the model gives no 8-bit range for {listed}, so floats are kept there")


def _floats_between_layers(module: ModuleOp) -> list[NnOp]:
    ops = [op for op in walk(module) if isinstance(op, NnOp) and op.results]
    layers = [
        op for op in ops if isinstance(op, IntegerConv | IntegerConvTranspose | IntegerMatMul)
    ]
    after, before = set[object](layers), set[object](layers)
    for op in ops:
        if any(x.owner in after for x in op.operands):
            after.add(op)
    for op in reversed(ops):
        if op in before:
            before.update(x.owner for x in op.operands)
    floats = (op for op in ops if op in after and op in before and facts(op.result).dtype.is_float)
    return [op for op in floats if not isinstance(op, nn.DequantizeLinear)]


def _warn(module: ModuleOp, run: Run, message: str) -> None:
    run.say(module, Diagnostic("warning", message))
