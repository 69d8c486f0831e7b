"""Finds the values that may tell a model's real tokens from its padding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from planish.analysis.origins import source_of
from planish.dialects import nn
from planish.dialects.cache_ports import is_named_as_padding
from planish.dialects.dtypes import BOOL
from planish.dialects.inference import facts
from planish.dialects.model import Port


@dataclass(frozen=True)
class PaddingFlag:
    """A guess at the value with one truth for each token. Only a proof confirms it.

    Its first axis is the batch, its last that of the positions, and any other has size 1.
    """

    value: SSAValue
    real: int
    """What it holds at a real token, 0 or 1."""
    port: Port
    """The input that it is, or is computed from."""
    filler: int
    """What that input holds at padding."""


def padding_flags(inputs: Sequence[Port], ops: Sequence[Operation]) -> Iterator[PaddingFlag]:
    """Yields the masks among the inputs or, if there is none, the tests for a token's id."""
    matrices = [port for port in inputs if port.rank == 2]
    named = [p for p in matrices if is_named_as_padding(p.name) or "mask" in p.name.lower()]
    named.sort(key=lambda port: not is_named_as_padding(port.name))
    masks = named or [port for port in matrices if facts(port.value).dtype is BOOL]
    # PyTorch's `key_padding_mask` is true at the padding.
    yield from (PaddingFlag(port.value, real, port, 1 - real) for real in (1, 0) for port in masks)
    if not masks:
        ids = {port.value: port for port in matrices if facts(port.value).dtype.is_integer}
        yield from filter(None, (_test_of_ids(op, ids) for op in ops) if ids else ())


def _test_of_ids(op: Operation, ids: dict[SSAValue, Port]) -> PaddingFlag | None:
    if isinstance(op, nn.Cast) and op.to is BOOL:
        tested, filler = op.x, 0.0
    elif isinstance(op, nn.Equality | nn.Greater):
        tested, other = op.operands
        if isinstance(op, nn.Equality) and facts(other).item is None:
            tested, other = other, tested
        if (number := facts(other).item) is None or (isinstance(op, nn.Greater) and number):
            return None
        filler = number
    else:
        return None
    port = ids.get(source_of(tested, through=nn.Cast | nn.Reshaping))
    shape = facts(op.result).shape or ()
    if port is None or len(shape) < 2 or (shape[0], shape[-1]) != facts(port.value).dims:
        return None
    return PaddingFlag(op.result, int(not isinstance(op, nn.Equal)), port, int(filler))
