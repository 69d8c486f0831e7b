"""The passes that choose the opset for the rules, and that give the model its opset at the end."""

from xdsl.dialects.builtin import ModuleOp

from planish.transforms.rewrite.passes import TargetPass
from planish.transforms.rewrite.run import Run
from planish.transforms.targets.onnx.constraints import OpsetRange


class ChooseOpset(TargetPass):
    """Shows the model to the target's constraints, which decide how far the opset may rise."""

    name = "nn-choose-opset"
    is_mandatory = True

    def transform(self, module: ModuleOp, run: Run) -> bool:
        for constraint in run.target.constraints:
            constraint.start_from(module, run.target)
        return False


class SetOpset(TargetPass):
    """Gives the model the target's opset or, if that could rise, the lowest that does as well."""

    name = "nn-set-opset"
    is_mandatory = True

    def transform(self, module: ModuleOp, run: Run) -> bool:
        opsets = run.target.find(OpsetRange)
        if opsets is None or (opset := opsets.final_opset(module, run.target)) is None:
            return False
        from planish.formats.onnx.versions import set_standard_opset  # text-only runs need no ONNX

        set_standard_opset(module, opset)
        return True
