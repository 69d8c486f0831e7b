"""What each input is for, judged by where it goes and by its name."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, OpResult, SSAValue

from planish.analysis.constants import array, is_constant
from planish.analysis.masks import SCORE_LIMIT
from planish.analysis.origins import source_of
from planish.analysis.positions import holds_a_range
from planish.analysis.ranges import range_of_data
from planish.dialects import nn
from planish.dialects.dims import Dim
from planish.dialects.dtypes import BOOL
from planish.dialects.inference import facts, walk
from planish.dialects.interfaces import Interval
from planish.dialects.model import Port
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor, UnknownRank

_MASK = re.compile(r"mask", re.IGNORECASE)
_LENGTH = re.compile(r"(^|[^a-z])(seq)?(len|length)s?($|[^a-z])", re.IGNORECASE)
_SCALE = re.compile(r"scale|speed|temperature", re.IGNORECASE)
_ORDERINGS = (nn.Less, nn.LessEqual, nn.Greater, nn.GreaterEqual)
_MOST_USES = 64
"""Bounds the work for a value that indexes many tables, or reaches one by many paths."""


class IndexedTable(NamedTuple):
    """An input `x` is an index `factor * x + offset`, with the offset from `low` to `high`."""

    size: Dim
    factor: int
    low: int
    high: int


@dataclass
class Role:
    tables: list[IndexedTable] = field(default_factory=list)
    is_mask: bool = False
    may_be_mask: bool = False
    """The input is used as masks are, but other numbers are also worth a trial."""
    is_length: bool = False
    is_scale: bool = False
    """A setting such as a speed, which is sensible only near 1."""
    is_divisor: bool = False
    is_control: bool = False
    """The input may be a size, a count or an axis, and so has to stay small."""


class _ScaleAndShift(NamedTuple):
    """`factor * x + offset`, with the offset from `low` to `high`."""

    factor: float = 1
    low: float = 0
    high: float = 0

    def after(self, first: "_ScaleAndShift") -> "_ScaleAndShift":
        low, high = sorted((self.factor * first.low, self.factor * first.high))
        return _ScaleAndShift(self.factor * first.factor, low + self.low, high + self.high)


class _InputUse(NamedTuple):
    """How a value's elements are used, further on in the graph."""

    kind: Literal["control", "divisor", "length", "index", "penalty", "flag"]
    table_size: Dim = 0
    affine: _ScaleAndShift | None = None
    """What happens to them on the way, where that matters."""

    def after(self, step: _ScaleAndShift) -> "_InputUse":
        return self if self.affine is None else self._replace(affine=self.affine.after(step))


def roles_of(
    function: FuncOp, ports: Sequence[Port], *, sizes_depend_on_data: bool
) -> dict[str, Role]:
    """One sweep forward and one back, however many inputs share a path."""
    uses: dict[SSAValue, dict[_InputUse, None]] = {port.value: {} for port in ports}
    steps: list[tuple[SSAValue, OpResult, _ScaleAndShift]] = []
    for op in walk(function):
        if not isinstance(op, NnOp):
            continue
        for index, value in enumerate(op.inputs):
            if value is not None and value in uses:
                uses[value].update(dict.fromkeys(_direct_uses(op, index, value)))
                if (step := _step(op, index)) is not None:
                    for result in op.results:
                        uses.setdefault(result, {})
                        steps.append((value, result, step))
    for value, result, step in reversed(steps):
        known = uses[value]
        for use in uses[result]:
            if use.affine is None or len(known) < _MOST_USES:
                known[use.after(step)] = None
    return {port.name: _role(port, uses[port.value], sizes_depend_on_data) for port in ports}


def _role(port: Port, uses: Iterable[_InputUse], sizes_depend_on_data: bool) -> Role:
    role, tensor = Role(), facts(port.value)
    for kind, table_size, affine in uses:
        factor, low, high = affine or _ScaleAndShift()
        role.is_control |= kind == "control"
        role.is_divisor |= kind == "divisor"
        role.is_length |= kind == "length"
        role.is_mask |= kind == "penalty" and factor == -low == -high
        role.may_be_mask |= (
            kind == "flag" and affine == _ScaleAndShift() and not tensor.dtype.is_float
        )
        if kind == "index" and factor >= 1 and math.isfinite(factor + low + high):
            role.tables.append(IndexedTable(table_size, int(factor), int(low), int(high)))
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


def _direct_uses(op: NnOp, index: int, value: SSAValue) -> Iterator[_InputUse]:
    other = op.operands[1 - index] if len(op.operands) == 2 and index < 2 else value
    if not op.slot(index).tied:
        yield _InputUse("control")
    if getattr(op, "index", None) is value:
        yield from (_InputUse("index", size, _ScaleAndShift()) for size in _table_sizes(op))
    elif isinstance(op, nn.Divide | nn.FloorMod | nn.Fmod) and index == 1:
        yield _InputUse("divisor")
    elif getattr(op, "lengths", None) is value or (
        isinstance(op, _ORDERINGS) and holds_a_range(other, however_moved=True)
    ):
        yield _InputUse("length")
    else:
        if isinstance(op, nn.Multiply) and abs(facts(other).item or 0) >= SCORE_LIMIT:
            yield _InputUse("penalty", affine=_ScaleAndShift())
        is_tested = isinstance(op, nn.Equality) and facts(other).item in (0, 1)
        weighs = isinstance(op, nn.Multiply) and facts(other).dtype.is_float
        if is_tested or (weighs and facts(other).weights is None) or facts(value).dtype is BOOL:
            yield _InputUse("flag", affine=_ScaleAndShift())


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


def _forwards(op: NnOp, index: int) -> bool:
    """Whether the op's results hold elements of this operand."""
    if isinstance(op, nn.Cast | nn.Identity):
        return True
    return op.slot(index).tied and (op.moves_data or isinstance(op, nn.Where))


def _step(op: NnOp, index: int) -> _ScaleAndShift | None:
    """What the op does to the elements of this operand, if it only moves, scales or shifts them."""
    if _forwards(op, index):
        return _ScaleAndShift()
    if not isinstance(op, nn.Add | nn.Subtract | nn.Multiply) or not (span := _constant_span(op)):
        return None
    least, most = span
    if isinstance(op, nn.Add):
        return _ScaleAndShift(1, least, most)
    if isinstance(op, nn.Multiply):
        return _ScaleAndShift(most) if least == most else None
    return _ScaleAndShift(1, -most, -least) if index == 0 else _ScaleAndShift(-1, least, most)


def _constant_span(op: Operation) -> Interval | None:
    """Returns the range of the op's constant operand."""
    for operand in op.operands:
        value = source_of(operand, through=nn.Cast | nn.Identity | nn.Reshaping)
        if is_constant(value) and (span := range_of_data(array(value))).magnitude < 2**62:
            return span
    return None
