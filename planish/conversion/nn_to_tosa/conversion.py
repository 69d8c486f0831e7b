"""`convert-nn-to-tosa`."""

from xdsl.dialects.builtin import ModuleOp

from planish.conversion.lowering.conversion import Conversion
from planish.transforms import pipelines
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.run import Run


class ConvertNnToTosa(Conversion):
    """Lowers every nn op to TOSA 1.0, and a statically quantised model to its integer ops."""

    name = "convert-nn-to-tosa"
    reads = Conversion.reads | {"convert_interface", "size_threshold"}
    lowers_to = "tosa"
    steps = pipelines.NN_TO_TOSA


class LowerOpsToTosa(Pass):
    """Lowers a module in which each op has a lowering."""

    name = "tosa-lower-ops"
    single_sweep = True

    def transform(self, module: ModuleOp, run: Run) -> bool:
        from planish.conversion.lowering import interface
        from planish.conversion.nn_to_tosa import finishing, limits
        from planish.conversion.nn_to_tosa.builders import layouts, ports
        from planish.conversion.nn_to_tosa.target import RULES

        limits.require_sums_to_fit(module)
        limits.require_indices_in_range(module)
        layouts.plan(module)
        ports.narrow_integers(module)
        interface.make_plain(module, is_static=True)
        changed = self.run_rules(self.made(RULES, run), module, run)
        ports.flip_unsigned(module)
        finishing.tidy(module)
        ports.copy_outputs(module)
        limits.require_level(module)
        return changed
