"""What must go before any op is converted: composites, tuples, and what nothing uses."""

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.dialects.func import CallOp
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter

from planish.dialects import names
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import walk
from planish.dialects.stablehlo import StableHloOp, op_class
from planish.transforms.engine.passes import Sweep
from planish.transforms.frontends.stablehlo.attributes import attribute, number, text
from planish.transforms.frontends.stablehlo.base import CONVERTERS, kind

_ONLY_FOR_DEVICES = ("Sharding", "LayoutConstraint", "annotate_device_placement")
_WITH_EFFECTS = ("custom_call", "send", "recv", "infeed", "outfeed")


class OpenWrappers(Sweep):
    """A composite or a custom call becomes the op that it stands for, or else a plain call."""

    def candidates(self, root: Operation) -> list[Operation]:
        return [op for op in walk(root) if isinstance(op, StableHloOp)]

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        try:
            self._open(op, rewriter)
        except (InvalidOp, IndexError):
            return  # it is listed with the ops that have no form

    def _open(self, op: Operation, rewriter: PatternRewriter) -> None:
        target = text(op, "call_target_name") if kind(op) == "custom_call" else ""
        meant = text(op, "name") if kind(op) == "composite" else target
        meant = meant.replace("mhlo.", "chlo.").replace("topk", "top_k")
        new: Operation
        if target == "shape_assertion" or op.name == "sdy.mesh":
            return None if op.results else rewriter.erase(op)
        if target in _ONLY_FOR_DEVICES or kind(op) in (
            "optimization_barrier",
            "sharding_constraint",
        ):
            is_same = op.operand_types == op.result_types
            return rewriter.replace(op, (), op.operands) if is_same else None
        if kind(op) == "get_tuple_element":
            if kind(source := op.operands[0].owner) == "tuple" and isinstance(source, Operation):
                rewriter.replace(op, (), [source.operands[number(op, "index")]])
            return None
        if meant.startswith("chlo.") and meant in CONVERTERS:
            parts = {"operands": op.operands, "result_types": op.result_types}
            new = op_class(meant).create(**parts, attributes=op.attributes | op.properties)
        elif isinstance(callee := attribute(op, "decomposition"), SymbolRefAttr):
            new = CallOp(callee, op.operands, op.result_types)
        else:
            return None
        new.location = op.location
        names.set_origin(new, names.origin(op))
        return rewriter.replace(op, new)


def drop_unused(module: ModuleOp) -> None:
    """JAX leaves the random keys of initialisers, and the conditions of its assertions."""
    for op in reversed(list(walk(module))):
        if isinstance(op, StableHloOp) and op.results and op.parent is not None:
            has_effects = any(kind(each) in _WITH_EFFECTS for each in (op, *walk(op)))
            if not has_effects and not any(result.first_use for result in op.results):
                op.parent.erase_op(op)
