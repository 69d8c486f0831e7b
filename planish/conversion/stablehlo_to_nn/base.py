"""The table of converters, each of which builds the nn ops for some StableHLO ops."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from xdsl.ir import Block, Operation, OpResult, SSAValue

from planish.conversion.stablehlo_to_nn import views
from planish.conversion.stablehlo_to_nn.attributes import (
    NoForm,
    ints,
    reading_all,
    require_all_read,
)
from planish.dialects import inference, names, nn
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp, add_detached, building_detached
from planish.dialects.tensor import Tensor, UnknownRank, is_tensor_type, type_of
from planish.dialects.xdsl_internals import Attachment, set_type
from planish.transforms.toolkit.build import Value

Converter: TypeAlias = Callable[..., Value | Sequence[Value]]
CONVERTERS: dict[str, Converter] = {}

_WITH_EFFECTS = ("custom_call", "send", "recv", "infeed", "outfeed")
_STAND_IN = Attachment[SSAValue]("stand_in")


class NestedNoForm(NoForm):
    """The op stays only because of one inside it, which is the one to report."""

    def __init__(self) -> None:
        super().__init__("an op inside it has no form")


def converts(*ops: str) -> Callable[[Converter], Converter]:
    """Registers a converter for these ops. Those of the `stablehlo` dialect need no prefix.

    It gets the op and then the operands, which inside a region are not the op's own. It raises
    `NoForm` for what it cannot do. The op is refused too if it leaves an attribute unread, be it
    of an op in one of its regions.
    """

    def register(converter: Converter) -> Converter:
        for name in ops:
            CONVERTERS[name if "." in name else f"stablehlo.{name}"] = converter
        return converter

    return register


def kind(op: Operation) -> str:
    return op.name.partition(".")[2]


def has_effects(op: Operation) -> bool:
    """Whether it, or an op inside it, may do more than give results."""
    return any(kind(each) in _WITH_EFFECTS for each in (op, *walk(op)))


def declared(op: Operation, index: int = 0) -> Tensor:
    """Returns what the type of a result says."""
    return facts(op.results[index])


def converted(op: Operation, operands: Sequence[SSAValue]) -> list[SSAValue]:
    """Builds the nn ops."""
    if op.name not in CONVERTERS:
        raise NestedNoForm
    for value in (*op.operands, *op.results):
        has_numbers = facts(value).dtype.kind in "biuf"
        if not is_tensor_type(value.type) or not has_numbers or facts(value).shape is None:
            raise NoForm(f"it has a value of type {value.type}")
    if (empty := _empty_results(op)) is not None:
        return empty
    try:
        with reading_all(op):
            outcome = CONVERTERS[op.name](op, *operands)
        for inner in (inner for region in op.regions for inner in region.ops):
            require_all_read(inner, f"the inner {inner.name}'s")
        new = [outcome] if isinstance(outcome, SSAValue | NnOp) else outcome
        return [_standing_for(old, SSAValue.get(x)) for old, x in zip(op.results, new, strict=True)]
    except (LookupError, TypeError, ValueError, ZeroDivisionError, UnknownRank) as error:
        raise NoForm("its operands or attributes are not as the specification has them") from error


def _empty_results(op: Operation) -> list[SSAValue] | None:
    """Builds constants if no result has an element. Runtimes fail on such ops, or give elements."""
    results = [facts(result) for result in op.results]
    if not results or not all(0 in (each.static_shape or ()) for each in results):
        return None
    if has_effects(op):
        return None
    return [nn.constant(np.zeros(each.static_shape or (), each.dtype.numpy)) for each in results]


def _standing_for(old: OpResult, new: SSAValue) -> SSAValue:
    lying = views.view_of(new).varying
    if lying and lying[-1] != max(lying) and _is_reduced_along_last_axis(old):
        new = nn.Identity(new).result  # it is no view, so its users take it as it is
    own = facts(new)
    if (sharper := inference.combine(own, facts(old))).static_shape != own.static_shape:
        new = nn.Identity(new).result  # so that the sizes outlast the next inference
        set_type(new, type_of(sharper))
        inference.set_facts(new, sharper)
    return new


def _is_reduced_along_last_axis(value: SSAValue, depth: int = 2) -> bool:
    """Whether its last axis is reduced, as in a layer norm, which fuses only if that lies last."""
    for user in (use.operation for use in value.uses):
        if user.name == "stablehlo.reduce" and ints(user, "dimensions") == [facts(value).rank - 1]:
            return True
        is_step = kind(user) in ("square", "convert") or list(user.operands) == [value, value]
        if depth and is_step and _is_reduced_along_last_axis(user.results[0], depth - 1):
            return True
    return False


def convert_block(block: Block, arguments: Sequence[SSAValue]) -> list[SSAValue]:
    """Builds the block's ops, and gives what it returns."""
    _let_stand(block.args, arguments)
    *ops, end = block.ops
    for op in ops:
        made: list[Operation] = []
        try:
            with building_detached(made):
                results = converted(op, [*map(stand_in, op.operands)])
        except InvalidOp as error:
            raise NestedNoForm from error
        finally:
            for new in made:
                names.set_origin(new, names.origin(op))
                names.set_source(new, names.source(op))
                add_detached(new)
        _let_stand(op.results, results)
    return [*map(stand_in, end.operands)]


def _let_stand(old: Sequence[SSAValue], new: Sequence[SSAValue]) -> None:
    for pair in zip(old, new, strict=True):
        _STAND_IN.set(*pair)


def stand_in(value: SSAValue) -> SSAValue:
    """Returns what the last `convert_block` made of a value inside a region."""
    return _STAND_IN.get(value) or value
