"""Inlines a model's local functions."""

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import model, names, nn
from planish.dialects.inference import walk
from planish.transforms.engine.passes import FRONT, Pass
from planish.transforms.engine.rule import EXACT, Declined, Outcome, Rule
from planish.transforms.engine.run import Run


class InlineCall(Rule):
    """A call -> the function's ops, with this call's attributes and its own calls inlined too"""

    numerics = EXACT
    roots = (nn.Opaque,)
    respects_target = False  # `match` asks it, as ops that the model holds already

    def match(self, op: nn.Opaque) -> Outcome:
        from planish.formats.onnx.node import NoMapping  # text-only runs never load ONNX
        from planish.formats.onnx.reader import read_call

        module = op.get_toplevel_object()
        if not op.results or not isinstance(module, ModuleOp):
            return None
        try:
            results, made = read_call(op, module, names.display_name(op))
        except NoMapping as error:
            return Declined(str(error))
        target = self.run.target
        nested = (
            inner for new in made for inner in (new, *walk(new)) if not isinstance(inner, nn.Yield)
        )
        reason = next(filter(None, (target.why_not_create(new, [new]) for new in nested)), None)
        return Declined(reason) if reason and not target.must_go(op) else results


class InlineFunctions(Pass):
    """Inlines calls of local functions, then drops the unused definitions and their opsets."""

    name = "nn-inline-functions"
    phase = FRONT
    before = ("nn-split-eltwise-n",)
    rules = (InlineCall,)

    def transform(self, module: ModuleOp, run: Run) -> bool:
        if model.local_functions(module) is None or run.is_stopped:
            return False
        from planish.formats.onnx.functions import drop_unused_functions

        changed = super().transform(module, run)
        calls = [op for op in walk(module) if isinstance(op, nn.Opaque)]
        return drop_unused_functions(module, calls) or changed
