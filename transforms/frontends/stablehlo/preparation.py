"""What must go before any op is converted: composites, tuples, and what nothing uses."""

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.dialects.func import CallOp
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter

from planish.dialects import locations, names
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import walk
from planish.dialects.stablehlo import StableHloOp, op_class
from planish.transforms.engine.passes import Sweep
from planish.transforms.frontends.stablehlo.attributes import attribute, number, text
from planish.transforms.frontends.stablehlo.base import CONVERTERS, kind

_ONLY_FOR_DEVICES = (
    *("Sharding", "LayoutConstraint", "annotate_device_placement"),
    *("optimization_barrier", "sharding_constraint"),
)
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
        source, callee = (
            op.operands[0].owner if op.operands else None,
            attribute(op, "decomposition"),
        )
        if (target == "shape_assertion" or op.name == "sdy.mesh") and not op.results:
            rewriter.erase(op)
        elif target in _ONLY_FOR_DEVICES or kind(op) in _ONLY_FOR_DEVICES:
            if op.operand_types == op.result_types:
                rewriter.replace(op, (), op.operands)
        elif kind(op) == "get_tuple_element":
            if isinstance(source, Operation) and kind(source) == "tuple":
                rewriter.replace(op, (), [source.operands[number(op, "index")]])
        elif meant.startswith("chlo.") and meant in CONVERTERS:
            own = {k: v for k, v in (op.attributes | op.properties).items() if v is not callee}
            new = op_class(meant).create(
                operands=op.operands, result_types=op.result_types, attributes=own
            )
            rewriter.replace(op, _in_place_of(op, new))
        elif isinstance(callee, SymbolRefAttr):
            rewriter.replace(op, _in_place_of(op, CallOp(callee, op.operands, op.result_types)))


def _in_place_of(old: Operation, new: Operation) -> Operation:
    new.location = old.location
    names.set_origin(new, names.origin(old))
    return new


def shorten_locations(module: ModuleOp) -> None:
    """JAX gives each op its whole call stack. Its name and its own line are kept."""
    for op in walk(module):
        if isinstance(op, StableHloOp | CallOp):
            name, line = names.op_name(op).rstrip(":"), locations.first_file(op.location)
            op.location = names.location([name], line)


def drop_unused(module: ModuleOp) -> None:
    """JAX leaves the random keys of initialisers, and the conditions of its assertions."""
    for op in reversed(list(walk(module))):
        if isinstance(op, StableHloOp) and op.results and op.parent is not None:
            has_effects = any(kind(each) in _WITH_EFFECTS for each in (op, *walk(op)))
            if not has_effects and not any(result.first_use for result in op.results):
                op.parent.erase_op(op)
