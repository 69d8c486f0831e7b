"""A model's names, and where an op came from.

Names live in the location, as `loc("op"("first result"("second result")))`, since attributes
would keep equal ops from merging. A source location stands innermost.
"""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from xdsl.dialects.builtin import UNKNOWN_LOC, LocationAttr, NameLoc, NoneAttr, UnknownLoc
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue
from xdsl.traits import IsTerminator
from xdsl.utils.lexer import Span

from planish.dialects import terms
from planish.dialects.attributes import string
from planish.dialects.xdsl_internals import Attachment, trusted

_END = NoneAttr()
_ORIGIN = Attachment[Span[str] | None]("origin")
_LISTED = Attachment[list[str]]("names")
_INNERMOST = Attachment[Any]("source")
_LONGEST_WALK = 8


def location(names: Sequence[str], source: LocationAttr | None = None) -> LocationAttr:
    chain: Any = source or _END
    for name in reversed(names):
        if name or isinstance(chain, NameLoc):
            chain = trusted(NameLoc, desc=string(name), location=chain)
    return UNKNOWN_LOC if chain is _END else cast(LocationAttr, chain)


def _name_at(chain: Any, depth: int) -> str:
    if depth > _LONGEST_WALK and isinstance(chain, NameLoc):
        listed = _listed(chain)
        return listed[depth] if depth < len(listed) else ""
    while depth and isinstance(chain, NameLoc):
        chain, depth = chain.location, depth - 1
    return chain.desc.data if isinstance(chain, NameLoc) else ""


def _listed(head: NameLoc) -> list[str]:
    """Returns the names, kept on the chain so that each result of a wide op need not walk it."""
    if (listed := _LISTED.get(head)) is None:
        listed = []
        chain: Any = head
        while isinstance(chain, NameLoc):
            listed.append(chain.desc.data)
            chain = chain.location
        _LISTED.set(head, listed)
        _INNERMOST.set(head, chain)
    return listed


def op_name(op: Operation) -> str:
    """The op's name in the model, or ""."""
    return _name_at(op.location, 0)


def value_name(value: SSAValue) -> str:
    """The value's name in the model, or ""."""
    if isinstance(value, OpResult):
        return _name_at(value.op.location, value.index + 1)
    return _name_at(value.location, 0) if isinstance(value, BlockArgument) else ""


def set_op_name(op: Operation, name: str) -> None:
    op.location = location([name, *map(value_name, op.results)], source(op))


def set_value_name(value: SSAValue, name: str) -> None:
    """Names one value, and builds its op's whole chain anew. For many, use `set_value_names`."""
    set_value_names({value: name})


def set_value_names(given: Mapping[SSAValue, str]) -> None:
    for op in {value.op for value in given if isinstance(value, OpResult)}:
        results = (given[r] if r in given else value_name(r) for r in op.results)
        op.location = location([op_name(op), *results], source(op))
    for value, name in given.items():
        if isinstance(value, BlockArgument):
            value.location = location([name])


def source(op: Operation) -> LocationAttr | None:
    """The op's location without its names, if there is more to it."""
    chain: Any = op.location
    while type(chain) is NameLoc:
        if len(op.results) > _LONGEST_WALK:
            _listed(chain)
            chain = _INNERMOST.of(chain)
        else:
            chain = chain.location
    return None if chain is _END or isinstance(chain, NoneAttr | UnknownLoc) else chain


def set_source(op: Operation, new: LocationAttr | None) -> None:
    if new is not None:
        op.location = location([op_name(op), *map(value_name, op.results)], new)


def all_names(op: Operation) -> list[str]:
    """The names by which a user may mean `op`: its own, and then its results'."""
    of_results = (name for value in op.results for name in (value_name(value), value.name_hint))
    return [name for name in (op_name(op), *of_results) if name]


def display_name(op: Operation) -> str:
    """The best name to show for an op, and to derive new names from."""
    result = op.results[0] if op.results else None
    fallback = result and (value_name(result) or result.name_hint)
    return op_name(op) or fallback or op.name.rpartition(".")[2]


def describe(op: Operation) -> str:
    """The op's kind and name, for a message."""
    if terms.are_onnx() and op.has_trait(IsTerminator):
        return "an output of the graph"
    return f"{terms.op_type(op)} '{display_name(op)}'"


def origin(op: Operation) -> Span[str] | None:
    """Where the op, or the one that it replaced, stands in the text that was read."""
    return _ORIGIN.get(op)


def set_origin(op: Operation, span: Span[str] | None) -> None:
    _ORIGIN.set(op, span)


def place(op: Operation) -> str | None:
    """`file:line:column` of the op, when it was read from text."""
    span = origin(op)
    return None if span is None else str(span.get_location())
