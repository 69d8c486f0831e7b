"""Inlines a model's local functions."""

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import model, names, nn
from planish.dialects.inference import walk
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome, Rule
from planish.transforms.rewrite.run import Run
from planish.transforms.rules.control_flow.calls import InlineFuncCall, drop_helpers


class InlineCall(Rule):
    """A call -> the function's ops, with this call's attributes and its own calls inlined too"""

    numerics = EXACT
    roots = (nn.Opaque,)
    respects_target = False  # `match` asks it, as ops that the model holds already

    def match(self, op: nn.Opaque) -> Outcome:
        module = op.get_toplevel_object()
        if not op.results or not isinstance(module, ModuleOp) or not model.local_functions(module):
            return None
        from planish.formats.onnx.proto.node import NoMapping  # text-only runs never load ONNX
        from planish.formats.onnx.reader import read_call

        try:
            results, made = read_call(op, module, names.display_name(op))
        except NoMapping as error:
            return Declined(str(error))
        target = self.target
        nested = (
            inner for new in made for inner in (new, *walk(new)) if not isinstance(inner, nn.Yield)
        )
        illegal = next(filter(None, (target.check_new(new, [new]) for new in nested)), None)
        return Declined(illegal.message) if illegal and not target.must_go(op) else results


class InlineFunctions(Pass):
    """Inlines `func.call` and calls of ONNX's local functions, then drops the unused functions."""

    name = "nn-inline-functions"
    rules = (InlineCall, InlineFuncCall)

    def transform(self, module: ModuleOp, run: Run) -> bool:
        has_local = model.local_functions(module) is not None
        if run.is_stopped or not (has_local or len(module.body.block.ops) > 1):
            return False
        changed = super().transform(module, run)
        if has_local:
            from planish.formats.onnx.functions import drop_unused_functions

            calls = [op for op in walk(module) if isinstance(op, nn.Opaque)]
            changed |= drop_unused_functions(module, calls)
        return drop_helpers(module) or changed
