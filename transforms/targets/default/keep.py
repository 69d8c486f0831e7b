"""Undoes the harm that the rules did to a model's chances on other runtimes."""

from xdsl.dialects.builtin import ModuleOp

from planish.dialects.inference import walk
from planish.dialects.op import NnOp
from planish.dialects.ops.plugin import is_from_plugin
from planish.transforms.decompositions.forms import DropAllowzero
from planish.transforms.legalize.legalization import Decomposing
from planish.transforms.rewrite.legality import Illegal
from planish.transforms.rewrite.passes import TargetPass
from planish.transforms.rewrite.rule import Rule
from planish.transforms.rewrite.run import Run
from planish.transforms.targets.default.target import WithinKeptLimits


class NoteKeptLimits(TargetPass):
    """Notes which limits of the shipped profiles the model keeps to, before rules rewrite it."""

    name = "nn-note-kept-limits"

    def transform(self, module: ModuleOp, run: Run) -> bool:
        if (within := run.target.find(WithinKeptLimits)) and run.target.own_opset is not None:
            from planish.transforms.targets.default.limits import KeptLimits  # it loads ONNX

            within.kept = KeptLimits(module, run.target.own_opset)
        return False


class KeepPortable(Decomposing, TargetPass):
    """Respells each op that breaks a limit of a shipped profile which the input kept to, by the
    rules of `nn-fit-target`. The fused ops that `opset` or `max_opset` asks for stay, and so do
    the narrow weights that `standard_ops` gives.
    """

    name = "nn-keep-portable"

    @classmethod
    def all_rules(cls) -> tuple[()]:
        return ()  # they are listed with `nn-fit-target`

    def selected_rules(self) -> list[type[Rule]]:
        """Nobody asked for a model that fails on an empty tensor."""
        return [rule for rule in super().selected_rules() if rule is not DropAllowzero]

    def is_asked_for(self) -> bool:
        return False

    def transform(self, module: ModuleOp, run: Run) -> bool:
        target, within = run.target, run.target.find(WithinKeptLimits)
        if within is None or within.kept is None:
            return False
        given = set(walk(module))

        def check(op: NnOp) -> Illegal | None:
            # A pattern may create an op that the model cannot hold.
            if op not in given and (illegal := target.check_new(op)):
                return illegal
            # Respelling the ops that unpack a vendor's weights would fold them into floats.
            if is_from_plugin(op) or (self.options.standard_ops and op.is_pinned):
                return None
            return next(within.violations(op, target), None)

        return self.legalize(module, run, check)
