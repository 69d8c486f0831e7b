"""`convert-nn-to-tosa`."""

from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp

from planish.transforms.decompositions.fit_target import FitTarget, require_ports_to_fit
from planish.transforms.engine.run import Run
from planish.transforms.rules.cleanup.dead_ops import RemoveDeadOps
from planish.transforms.rules.cleanup.folding import FoldConstants
from planish.transforms.rules.control_flow.if_and_loop import SimplifyControlFlow
from planish.transforms.targets.mlir.conversion import OPENING, Conversion


class ConvertNnToTosa(Conversion):
    """Lowers every nn op to TOSA 1.0, and a statically quantised model to its integer ops."""

    name, lowers_to = "convert-nn-to-tosa", "tosa"

    def lower(self, module: ModuleOp, run: Run) -> None:
        from planish.transforms.targets.mlir import interface
        from planish.transforms.targets.tosa import finishing, layouts, limits, ports
        from planish.transforms.targets.tosa.integer.stage import ComputeInIntegers
        from planish.transforms.targets.tosa.target import RULES

        # TOSA computes no shapes, and takes many operands only as constants.
        self.prepare((*OPENING, FoldConstants, SimplifyControlFlow), module, run)
        require_ports_to_fit(module, run.target)
        self.prepare((ComputeInIntegers, RemoveDeadOps), module, run)
        # The integer stage needs the layers whole, so only now are they decomposed.
        fitting = replace(self, enable=(*self.enable, FitTarget.name))
        fitting.prepare((FitTarget, RemoveDeadOps), module, run)
        if not run.is_stopped:
            limits.require_sums_to_fit(module)
            limits.require_indices_in_range(module)
            layouts.plan(module)
            ports.narrow_integers(module)
            interface.make_plain(module, is_static=True)
            self.run_rules(self.made(RULES, run), module, run)
            ports.flip_unsigned(module)
            finishing.tidy(module)
            ports.copy_outputs(module)
            limits.require_level(module)
