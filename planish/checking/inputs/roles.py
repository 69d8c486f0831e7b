"""What each input is for, judged by where it goes and by its name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from planish.dialects import nn
from planish.dialects.dims import Dim
from planish.dialects.dtypes import BOOL
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor, UnknownRank

_MASK = re.compile(r"mask", re.IGNORECASE)
_LENGTH = re.compile(r"(^|[^a-z])(seq)?(len|length)s?($|[^a-z])", re.IGNORECASE)
_SCALE = re.compile(r"scale|speed|temperature", re.IGNORECASE)
_ORDERINGS = (nn.Less, nn.LessEqual, nn.Greater, nn.GreaterEqual)
_MASK_PENALTY = 1000
"""`(1 - x) * c` turns a mask into a bias when `c` is at least this large."""


class Table(NamedTuple):
    """An input `x` is an index `factor * x + offset`, with the offset from `low` to `high`."""

    size: Dim
    factor: int
    low: int
    high: int


@dataclass
class Role:
    tables: list[Table] = field(default_factory=list)
    is_mask: bool = False
    may_be_mask: bool = False
    """It is used as masks are, but other numbers are also worth a trial."""
    is_length: bool = False
    is_scale: bool = False
    """A setting such as a speed, which is sensible only near 1."""
    is_divisor: bool = False
    is_control: bool = False
    """It may be a size, a count or an axis, and so has to stay small."""


class _Path(NamedTuple):
    """A value that holds the input's elements, times `factor` and plus an offset."""

    value: SSAValue
    factor: float = 1
    low: float = 0
    high: float = 0


def role_of(port: Port, *, sizes_depend_on_data: bool) -> Role:
    role, tensor = Role(), facts(port.value)
    pending, seen = [_Path(port.value)], set()
    while pending:
        path = pending.pop()
        if path.value not in seen:
            seen.add(path.value)
            for op in {use.operation for use in path.value.uses}:
                if isinstance(op, NnOp):
                    _note_use(role, op, path, tensor)
                    pending += _next_paths(op, path)
    rank = 2 if tensor.shape is None else tensor.rank
    is_setting = tensor.dtype.is_float and isinstance(size := _size(tensor), int) and size <= 4
    role.is_mask |= rank > 0 and bool(_MASK.search(port.name))
    role.may_be_mask &= rank > 1 and not role.tables
    role.is_length |= bool(_LENGTH.search(port.name))
    role.is_length &= tensor.dtype.is_integer and (rank < 2 or tensor.shape == (_size(tensor), 1))
    role.is_scale = is_setting and (sizes_depend_on_data or bool(_SCALE.search(port.name)))
    return role


def _size(tensor: Tensor) -> Dim | None:
    return None if tensor.shape is None else tensor.size


def _note_use(role: Role, op: NnOp, path: _Path, source: Tensor) -> None:
    value, is_plain = path.value, path[1:] == (1, 0, 0)
    other = next((operand for operand in op.operands if operand is not value), value)
    role.is_control |= any(v is value and not op.slot(i).tied for i, v in enumerate(op.inputs))
    if getattr(op, "index", None) is value and path.factor >= 1:
        offsets = int(path.factor), int(path.low), int(path.high)
        role.tables += (Table(size, *offsets) for size in _table_sizes(op))
    elif isinstance(op, nn.Divide | nn.FloorMod | nn.Fmod) and op.operands[1] is value:
        role.is_divisor = True
    elif getattr(op, "lengths", None) is value or (isinstance(op, _ORDERINGS) and _is_range(other)):
        role.is_length = True
    elif isinstance(op, nn.Multiply) and path.factor == -path.low == -path.high:
        role.is_mask |= abs(facts(other).item or 0) >= _MASK_PENALTY
    elif is_plain and not source.dtype.is_float:
        is_tested = isinstance(op, nn.Equality) and facts(other).item in (0, 1)
        weighs = isinstance(op, nn.Multiply) and facts(other).dtype.is_float
        weighs = weighs and facts(other).weights is None
        role.may_be_mask |= is_tested or weighs or facts(value).dtype is BOOL


def _table_sizes(op: NnOp) -> tuple[Dim, ...]:
    try:
        if isinstance(op, nn.Gather | nn.GatherElements | nn.ScatterElements):
            return (facts(op.data).dims[op.axis],)
        if isinstance(op, nn.GatherND | nn.ScatterND):
            sizes = facts(op.data).dims[op.field_values.get("batch_dims", 0) :]
            depth = facts(op.index).dims[-1]
            return sizes[:depth] if isinstance(depth, int) else sizes
    except UnknownRank:
        return ()
    classes = facts(op.depth).item if isinstance(op, nn.OneHot) else None
    return () if classes is None else (int(classes),)


def _is_range(value: SSAValue) -> bool:
    """Whether `value` is a range, perhaps reshaped."""
    while isinstance(op := value.owner, NnOp) and op.operands and not isinstance(op, nn.Range):
        if not _forwards(op, op.operands[0]):
            return False
        value = op.operands[0]
    return isinstance(op, nn.Range)


def _forwards(op: NnOp, value: SSAValue) -> bool:
    if isinstance(op, nn.Cast | nn.Identity):
        return True
    is_data = any(v is value and op.slot(index).tied for index, v in enumerate(op.inputs))
    return is_data and (op.moves_data or isinstance(op, nn.Where))


def _next_paths(op: NnOp, path: _Path) -> Iterator[_Path]:
    if _forwards(op, path.value):
        yield from (path._replace(value=result) for result in op.results)
    elif isinstance(op, nn.Add | nn.Subtract | nn.Multiply) and (span := _constant_span(op)):
        _, factor, low, high = path
        least, most = span
        if isinstance(op, nn.Add):
            yield _Path(op.result, factor, low + least, high + most)
        elif isinstance(op, nn.Multiply):
            if least == most:
                yield _Path(op.result, factor * most, *sorted((low * most, high * most)))
        elif op.operands[0] is path.value:
            yield _Path(op.result, factor, low - most, high - least)
        else:
            yield _Path(op.result, -factor, least - high, most - low)


def _constant_span(op: Operation) -> tuple[float, float] | None:
    """The least and the greatest element of the op's constant operand."""
    for value in op.operands:
        while isinstance(value.owner, nn.Cast | nn.Identity | nn.Reshaping):
            value = value.owner.operands[0]
        if (weights := facts(value).weights) is not None and weights.size:
            array = weights.array().astype(float)
            if abs(array).max() < 2**62:  # and so not NaN
                return float(array.min()), float(array.max())
    return None
