"""Undoes the harm that the rules did to a model's chances on other runtimes."""

from collections.abc import Set
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from planish.dialects.inference import walk
from planish.dialects.op import NnOp
from planish.dialects.ops.plugin import is_from_plugin
from planish.transforms.decompositions.forms import DropAllowzero
from planish.transforms.legalize.legalization import Decomposing
from planish.transforms.rewrite.passes import TargetPass
from planish.transforms.rewrite.rule import Rule
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import Target
from planish.transforms.targets.portable.target import Portable


@dataclass(frozen=True, kw_only=True)
class _WithinKeptLimits(Target):
    real: Portable
    given: Set[NnOp]
    """Any other op is a step of a route, and may be one that the model cannot hold."""

    def why_unsupported(self, op: NnOp) -> str | None:
        if op not in self.given and (reason := self.real.why_not_create(op)):
            return reason
        is_asked_for = is_from_plugin(op) or self.real.is_asked_for(op)
        # Respelling the ops that unpack a vendor's weights would fold them into floats.
        unpacks_weights = self.real.standard_ops and op.is_pinned
        if self.real.kept is None or is_asked_for or unpacks_weights:
            return None
        return next(self.real.kept.new_refusals(op, self.real.opset or 0), None)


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
        if not isinstance(real := run.target, Portable) or real.kept is None:
            return False
        given = {op for op in walk(module) if isinstance(op, NnOp)}
        target = _WithinKeptLimits(real=real, given=given)
        return self._follow(self._routes(run, target), module, run)
