"""The constraints of ONNX itself, and the passes that choose and set the opset by them.

They import the format only once there is an opset, so that text-only runs never load ONNX.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import model, nn
from planish.dialects.inference import walk
from planish.dialects.op import NnOp
from planish.dialects.ops.plugin import is_from_plugin, lacks_onnx_name
from planish.support.diagnostics import Diagnostic
from planish.support.option_names import option
from planish.transforms.rewrite.legality import (
    MISSING_OP,
    UNSUPPORTED,
    Constraint,
    Illegal,
    unsupported,
)
from planish.transforms.rewrite.passes import TargetPass
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import Target


def onnx_label(op: NnOp) -> str:
    from planish.formats.onnx.emission import node_type

    return node_type(op)


class StandardOps(Constraint):
    """`--standard-ops` allows no op of a vendor or a plugin."""

    def check(self, op: NnOp, target: Target) -> Illegal | None:
        if _is_standard(op):
            return None
        return Illegal(
            UNSUPPORTED, f"it is no standard op, as {option('standard_ops', True)} demands"
        )


def _is_standard(op: NnOp) -> bool:
    if not isinstance(op, nn.Opaque):
        return not isinstance(op, nn.VendorOp) and not is_from_plugin(op)
    from planish.formats.onnx.proto.bindings import newest_opset, schema

    return schema(op.op_type, newest_opset(), op.domain) is not None


@dataclass
class InOpset(Constraint):
    """ONNX must be able to write each op at the target's opset."""

    is_format = True

    onnx_output: bool = False

    def check(self, op: NnOp, target: Target) -> Illegal | None:
        if lacks_onnx_name(op):
            return unsupported("it has no ONNX form" if self.onnx_output else None)
        if (opset := target.opset) is None:
            return None
        from planish.formats.onnx.emission import why_changed, why_unwritable

        if reason := why_unwritable(op, opset) or why_changed(op, target.own_opset, opset):
            return Illegal(MISSING_OP if self.check_kind(type(op), target) else UNSUPPORTED, reason)
        return None

    def check_kind(self, kind: type[NnOp], target: Target) -> Illegal | None:
        if target.opset is None:
            return None
        from planish.formats.onnx.emission import why_absent

        reason = why_absent(kind, target.opset)
        return Illegal(MISSING_OP, reason) if reason else None


@dataclass(kw_only=True)
class OpsetRange(Constraint):
    """Lets rules use newer ops, and raises the model's opset only as far as they did."""

    declared: int | None
    """The opset that the module names, if any."""
    highest: int | None
    """How far the target lets the opset rise. It is None where the opset is fixed."""
    max_opset: int | None
    """How far the user asked the opset to rise."""
    needed_by: Callable[[NnOp], int]
    """Gives the opset that the ops which replace an illegal op of a vendor need, or else 0."""
    is_lost: Callable[[NnOp, int, int], bool]
    """Says whether an op that works at the first opset would stop working at the second."""
    newest_ir_version: int | None = None
    why_unread: Callable[[int], str | None] | None = None
    """Gives a warning for an opset that the installed runtime does not read."""
    _rises: bool = False

    def start_from(self, module: ModuleOp, target: Target) -> None:
        """Raises the target's opset to the highest whose ops rules may create."""
        if self.highest is None or (own := target.own_opset) is None:
            return
        wanted = self.max_opset or 0
        if self.max_opset is None and self.declared is not None:
            vendors = (op for op in walk(module) if isinstance(op, nn.VendorOp))
            wanted = max(map(self.needed_by, vendors), default=0)
        # A local function keeps its own opset, which must agree with the model's.
        if min(wanted, self.highest) <= own or model.local_functions(module):
            return
        from planish.formats.onnx.proto.bindings import newest_opset
        from planish.formats.onnx.versions import set_standard_opset

        if self.declared is None:
            set_standard_opset(module, own)
        higher = range(min(wanted, self.highest, newest_opset()), own, -1)
        target.opset = next((v for v in higher if self._nodes_at(module, v, own) < math.inf), own)
        self._rises = True

    def final_opset(self, module: ModuleOp, target: Target) -> int | None:
        """Returns the opset that the module must now be given, if it needs another."""
        if not self._rises or target.opset is None:
            return None if target.opset == self.declared else target.opset
        now = model.opsets(module)[model.STANDARD_DOMAIN]  # quantising may have raised it
        lowest = self._lowest(module, now, target.opset) if now < target.opset else now
        return lowest if lowest > now else None

    def warnings(self, module: ModuleOp, target: Target) -> Iterator[str]:
        own = target.own_opset
        if not self._rises or self.max_opset is not None or own is None or target.opset is None:
            return
        if (opset := self._lowest(module, own, target.opset)) > own:
            is_asked = target.find(StandardOps)
            cause = option("standard_ops", True) if is_asked else "replacing the vendor's ops"
            yield f"{cause} raises the opset from {own} to {opset}; {option('opset', own)} keeps it"

    def _lowest(self, module: ModuleOp, floor: int, ceiling: int) -> int:
        """Returns the first opset from `floor` on that does as well as `ceiling`."""
        fewest = self._nodes_at(module, ceiling, ceiling)
        lower = range(floor, ceiling)
        return next((v for v in lower if self._nodes_at(module, v, ceiling) <= fewest), ceiling)

    def _nodes_at(self, module: ModuleOp, opset: int, best: int) -> float:
        """Counts the nodes at `opset`: infinite if an op has no form there, or needs `best`."""
        from planish.formats.onnx.emission import emit_node
        from planish.formats.onnx.proto.node import NoMapping

        count = 0
        for op in walk(module):
            if isinstance(op, NnOp) and not isinstance(op, nn.Constant | nn.Yield):
                try:
                    count += len(list(emit_node(op, opset).tree()))
                except NoMapping:
                    return math.inf
                if self.is_lost(op, best, opset):
                    return math.inf
        return count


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
        if (opsets := run.target.find(OpsetRange)) is None:
            return False
        opset, newest_ir = opsets.final_opset(module, run.target), opsets.newest_ir_version
        if opset is None and newest_ir is None:
            return False
        from planish.formats.onnx import versions  # text-only runs need no ONNX

        if opset is not None:
            versions.set_standard_opset(module, opset)
            if opsets.why_unread and (warning := opsets.why_unread(opset)):
                run.say(module, Diagnostic("warning", warning))
        if newest_ir is not None and (versions.declared_ir_version(module) or 0) > newest_ir:
            versions.set_ir_version(module, newest_ir)
            return True
        return opset is not None
