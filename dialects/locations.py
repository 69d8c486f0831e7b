"""Where an op comes from in a front end's source. It stands at the end of the op's names."""

from collections.abc import Iterable
from typing import cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    CallSiteLoc,
    FileLineColLoc,
    FusedLoc,
    LocationAttr,
    NameLoc,
    NoneAttr,
)
from xdsl.ir import Attribute, Operation

from planish.dialects import names
from planish.dialects.xdsl_internals import trusted

_MOST_FUSED = 32
"""A long chain of rewrites would otherwise give each op the locations of all before it."""


def fused(ops: Iterable[Operation]) -> LocationAttr | None:
    parts: dict[object, None] = {}
    for source in filter(None, map(names.source, ops)):
        if isinstance(source, FusedLoc) and isinstance(source.metadata, NoneAttr):
            parts |= dict.fromkeys(cast(ArrayAttr, source.locations))
        else:
            parts[source] = None
    listed = cast(list[LocationAttr], list(parts)[:_MOST_FUSED])
    if len(listed) > 1:
        return trusted(FusedLoc, locations=ArrayAttr(listed), metadata=NoneAttr())
    return listed[0] if listed else None


def called_from(op: Operation, call: Operation) -> LocationAttr | None:
    """Returns the location of an op that was inlined at `call`."""
    callee, caller = names.source(op), names.source(call)
    if callee and caller:
        return trusted(CallSiteLoc, callee=callee, caller=caller)
    return callee or caller


def first_file(location: Attribute) -> FileLineColLoc | None:
    """The innermost of a call stack."""
    pending = [location]
    while pending:
        match found := pending.pop():
            case FileLineColLoc():
                return found
            case NameLoc():
                pending.append(found.location)
            case CallSiteLoc():
                pending += (found.caller, found.callee)
            case FusedLoc():
                pending += reversed(cast(ArrayAttr, found.locations).data)
    return None
