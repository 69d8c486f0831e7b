"""What must go before any op is converted: composites, tuples and call stacks."""

from contextlib import suppress
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.dialects.func import CallOp
from xdsl.ir import Attribute, Operation
from xdsl.pattern_rewriter import PatternRewriter

from planish.conversion.stablehlo_to_nn.attributes import (
    NoForm,
    attribute,
    dictionary,
    ignore,
    number,
    reading_all,
    require_all_read,
    text,
)
from planish.conversion.stablehlo_to_nn.base import CONVERTERS, converted, kind
from planish.dialects import locations, names
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import walk
from planish.dialects.op import building_detached
from planish.dialects.stablehlo import StableHloOp, op_class
from planish.transforms.rewrite.passes import Sweep

_ONLY_FOR_DEVICES = (
    *("Sharding", "LayoutConstraint", "annotate_device_placement"),
    *("optimization_barrier", "sharding_constraint"),
)


@dataclass
class OpenWrappers(Sweep):
    """A composite or a custom call becomes the op that it stands for, or else a plain call."""

    reasons: dict[Operation, str]
    """Gets the reason for each wrapper that is refused."""

    def candidates(self, root: Operation) -> list[Operation]:
        return [op for op in walk(root) if isinstance(op, StableHloOp)]

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        try:
            self._open(op, rewriter)
        except InvalidOp as error:
            self.reasons[op] = str(error)

    def _open(self, op: Operation, rewriter: PatternRewriter) -> None:
        target = _call_target(op) if kind(op) == "custom_call" else ""
        if op.name == "sdy.mesh" and not op.results:
            rewriter.erase(op)
        elif target == "shape_assertion" and not op.results:
            ignore(op, "error_message", "backend_config")
            require_all_read(op)
            rewriter.erase(op)
        elif target in _ONLY_FOR_DEVICES or kind(op) in _ONLY_FOR_DEVICES:
            ignore(op, "sharding", "backend_config")
            require_all_read(op)
            if op.operand_types == op.result_types:
                rewriter.replace(op, (), op.operands)
        elif kind(op) == "get_tuple_element" and op.operands:
            source, index = op.operands[0].owner, number(op, "index")
            require_all_read(op)
            if isinstance(source, Operation) and kind(source) == "tuple":
                require_all_read(source, "the tuple's")
                if 0 <= index < len(source.operands):
                    rewriter.replace(op, (), [source.operands[index]])
        elif kind(op) == "composite":
            rewriter.replace(op, _in_place_of(op, _opened_composite(op)))
        elif name := _chlo_name(target):
            holders = "mhlo.attributes", "mhlo.backend_config", "backend_config"
            new = _chlo_op(op, name, number(op, "mhlo.version", 1), *holders)
            rewriter.replace(op, _in_place_of(op, new))


def _call_target(op: Operation) -> str:
    """Returns the name that a custom call gives. No call that we know has an effect to keep."""
    ignore(op, "has_side_effect")
    if not getattr(op.get_attr_or_prop("called_computations"), "data", None):
        ignore(op, "called_computations")
    return text(op, "call_target_name")


def _chlo_name(name: str) -> str | None:
    """Returns the CHLO op that a wrapper of this name stands for, if it has a converter."""
    name = name.replace("mhlo.", "chlo.").replace("topk", "top_k")
    return name if name.startswith("chlo.") and name in CONVERTERS else None


def _chlo_op(wrapper: Operation, name: str, version: int, *holders: str) -> Operation:
    """Builds the op `name`, with the entries of the wrapper's `holders` as its attributes."""
    if version > 1:
        raise NoForm(f"Planish does not know version {version} of it")
    own: dict[str, Attribute] = {}
    for holder in holders:
        for key, value in dictionary(wrapper, holder).items():
            if own.setdefault(key, value) != value:
                raise NoForm(f"it has two values for '{key}'")
    require_all_read(wrapper)
    return op_class(name).create(
        operands=wrapper.operands, result_types=wrapper.result_types, attributes=own
    )


def _opened_composite(op: Operation) -> Operation:
    """Builds the CHLO op that it names if that converts, and else a call of its decomposition."""
    with reading_all(op):
        name, callee = _chlo_name(text(op, "name", "")), attribute(op, "decomposition")
        version = number(op, "version", 0)
        ignore(op, "composite_attributes")  # the decomposition means the same without them
    with suppress(NoForm):
        if name and _converts(new := _chlo_op(op, name, version, "composite_attributes")):
            return new
    if not isinstance(callee, SymbolRefAttr):
        raise NoForm("it has no decomposition")
    return CallOp(callee, op.operands, op.result_types)


def _converts(new: Operation) -> bool:
    """Tries the converter on an op that is not inserted yet, and drops the op if that fails."""
    with building_detached() as made:
        try:
            converted(new, new.operands)
        except InvalidOp:
            new.drop_all_references()
            return False
        finally:
            for built in made:
                built.drop_all_references()
    return True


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
