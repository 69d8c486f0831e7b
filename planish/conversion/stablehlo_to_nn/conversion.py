"""`convert-stablehlo-to-nn`."""

from xdsl.dialects.builtin import ModuleOp

from planish.conversion.stablehlo_to_nn import cleanup
from planish.dialects import inference
from planish.dialects.inference import walk
from planish.dialects.stablehlo import StableHloOp
from planish.transforms import pipelines
from planish.transforms.rewrite.driver import Composite
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.run import Run


class ConvertStablehloToNn(Composite):
    """Converts every StableHLO and CHLO op to nn ops, or fails with a list of those left."""

    name = "convert-stablehlo-to-nn"
    steps = pipelines.STABLEHLO_TO_NN

    def transform(self, module: ModuleOp, run: Run) -> bool:
        if not any(isinstance(op, StableHloOp) for op in walk(module)):
            return False
        super().transform(module, run)
        return True


class CleanUp(Pass):
    """Simplifies what the converters leave, such as loops that only count."""

    name = "stablehlo-clean-up"
    single_sweep = True

    def transform(self, module: ModuleOp, run: Run) -> bool:
        changed = self.run_rules(self.made(cleanup.RULES, run), module, run)
        inference.forget_all(module)  # what held of a loop's counter must not outlive the pass
        return changed
