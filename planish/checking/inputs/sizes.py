"""Chooses sizes for a model's dynamic dimensions."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TypeAlias

from xdsl.ir import Attribute, Operation, SSAValue

from planish.analysis.size_demands import size_demands
from planish.dialects import dims, nn
from planish.dialects.attributes import MapType, OptionalType, SequenceType
from planish.dialects.cache_ports import ENCODER_PAST_LENGTH
from planish.dialects.dims import Demand, Dim, Expr, Shape
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts, walk
from planish.dialects.model import Port
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor, is_tensor_type, tensor_from_type, unknown_shape
from planish.execution.loaded_model import LoadedModel
from planish.support.errors import Inapplicable, PlanishError, nearest

Sizes: TypeAlias = dict[Expr, int]

_NEARBY = 64
_MOST_ROUNDS, _MOST_TRIED = 8, 4
"""The limits on rounds over all demands, and on symbols tried for one, keep the search linear."""
_FARTHEST = 1 << 20
_DEEPEST = 12


def element_tensor(port: Port) -> Tensor:
    """The port's tensor, or the one inside its sequence, optional or map."""
    type: Attribute = port.value.type
    while isinstance(type, SequenceType | OptionalType | MapType):
        type = type.element
    return facts(port.value) if is_tensor_type(port.value.type) else tensor_from_type(type)


def size_at(dim: Dim, sizes: Mapping[Expr, int]) -> int | None:
    """Evaluates `dim`. Returns None if it is undefined, or needs more than the inputs' sizes."""
    if isinstance(dim, int):
        return dim
    if dim in sizes:
        return sizes[dim]
    with suppress(InvalidOp, ZeroDivisionError):
        size = dims.substitute(dim, sizes)
        return size if isinstance(size, int) else None
    return None


class Dimensions:
    """The dynamic dimensions of a model's inputs, and what its ops demand of them."""

    def __init__(self, model: LoadedModel) -> None:
        self.shapes: dict[str, Shape] = {}
        self.fixed: Sizes = {}
        """The sizes that the user chose."""
        for port in model.inputs:
            shape = element_tensor(port).shape
            if shape is None:
                shape = unknown_shape(2) if port.default is None else port.default.shape
            self.shapes[port.name] = shape
        every = (size for shape in self.shapes.values() for size in shape)
        each = (sorted(dims.symbols(size), key=lambda s: s.text) for size in every)
        ordered = dict.fromkeys(symbol for symbols in each for symbol in symbols)
        self.symbols = {symbol: position for position, symbol in enumerate(ordered)}
        self.batches = self._find_batches()
        self._demands = self._demands_of(model) if self.symbols else []
        self._limits = list(_table_limits(model.function.body.block.ops)) if self.symbols else []

    def _demands_of(self, model: LoadedModel) -> list[Demand]:
        ops: Iterable[Operation] = model.function.body.block.ops
        if dims.named(ENCODER_PAST_LENGTH) in self.symbols:  # only branches read such a past
            ops = walk(model.function)
        return size_demands(ops, self.symbols)

    def _find_batches(self) -> set[Expr]:
        """The symbols that are called a batch, or that are only ever a first axis."""
        leading = {shape[0] for shape in self.shapes.values() if len(shape) > 1}
        leading -= {size for shape in self.shapes.values() for size in shape[1:]}
        return {s for s in self.symbols if s in leading or "batch" in dims.label(s).lower()}

    def fix_named(self, name: str, size: int) -> None:
        named = {dims.label(symbol): symbol for symbol in self.symbols if not symbol.serial}
        if name not in named:
            known = f"; there are: {', '.join(named)}" if named else ""
            message = f"no input has a dimension '{name}'{nearest(name, named) or known}"
            raise Inapplicable(message, keyword="dims", name=name)
        if not 0 <= size <= dims.LARGEST_SIZE:
            raise PlanishError(f"the dimension '{name}' cannot have the size {size}")
        self.fixed[named[name]] = size

    def fix_shape(self, name: str, shape: Sequence[object]) -> None:
        """Takes over the numbers in `shape`, which the input `name` is known to have."""
        for dim, size in zip(self.shapes[name], shape, strict=False):
            if isinstance(dim, Expr) and dim in self.symbols and isinstance(size, int):
                earlier = self.fixed.setdefault(dim, size)
                if earlier != size:
                    clash = f"makes '{dims.label(dim)}' {size}, but it is {earlier} elsewhere"
                    raise PlanishError(f"the input '{name}' {clash}")

    def choose(self, batch: int, others: Sequence[int], pinned: Sizes | None = None) -> Sizes:
        """Hands out `batch` and `others` in turn, and then moves sizes to meet the demands."""
        batches = [symbol for symbol in self.symbols if symbol in self.batches]
        rest = [symbol for symbol in self.symbols if symbol not in self.batches]
        sizes = {symbol: others[index % len(others)] for index, symbol in enumerate(rest)}
        spare = sorted(set(range(batch, batch + 64)) - set(sizes.values()))
        for index, symbol in enumerate(batches):
            sizes[symbol] = spare[index % 8] if len(others) > 1 else batch
        settled = (pinned or {}) | self.fixed
        sizes |= settled
        for length, most in self._limits:
            _shorten(length, most, sizes, settled)
        for _ in range(min(len(self.symbols), _MOST_ROUNDS)):
            moved = [self._meet(demand, sizes, settled) for demand in self._demands]
            if not any(moved):
                break
        return {symbol: sizes[symbol] for symbol in self.symbols}

    def _meet(self, demand: Demand, sizes: Sizes, settled: Sizes) -> bool:
        """Moves the latest symbol that can meet `demand`. Says whether one moved."""
        a, b = size_at(demand.a, sizes), size_at(demand.b, sizes)
        if a == b or (demand.broadcasts and 1 in (a, b)):
            return False
        involved = dims.symbols(demand.a) | dims.symbols(demand.b)
        free = sorted(
            (s for s in involved if s not in settled), key=self.symbols.__getitem__, reverse=True
        )
        own = {s: sizes[s] for s in involved}
        for symbol in free[:_MOST_TRIED]:
            if (size := _root(demand.a - demand.b, symbol, own)) is not None:
                sizes[symbol] = size
                if len(free) == 1:
                    settled[symbol] = size
                return True
        return False


def _table_limits(ops: Iterable[Operation]) -> Iterator[tuple[Expr, int]]:
    """Yields each length that is read from a constant table, and the most that it holds."""
    for op in ops:
        if isinstance(op, nn.Gather | nn.Slice) and facts(op.operands[0]).weights is not None:
            for axis, length in _lengths_read(op):
                most = facts(op.operands[0]).dims[axis]
                if isinstance(length, Expr) and isinstance(most, int) and most > 1:
                    yield length, most


def _lengths_read(op: nn.Gather | nn.Slice) -> Iterator[tuple[int, Dim | None]]:
    if isinstance(op, nn.Gather):
        yield op.axis, _limit_of(op.index, _DEEPEST)
        return
    for axis, (start, end, _) in (op.ranges() or {}).items():
        yield axis, -start if dims.at_most(start, 0) and isinstance(start, Expr) else end


def _limit_of(positions: SSAValue, depth: int) -> Dim | None:
    """Returns one more than the last of `positions`, if they count along a text."""
    op = positions.owner
    if not isinstance(op, NnOp) or not depth:
        return None
    if isinstance(op, nn.Range):
        return (facts(op.limit).contents or [None])[0] if facts(op.step).item == 1 else None
    if isinstance(op, nn.CumSum):  # of a mask
        shape, axis = facts(op.x).shape, facts(op.axis).item
        return shape[axis] + 1 if shape and axis is not None else None
    if isinstance(op, nn.Add | nn.Subtract) and isinstance(by := facts(op.operands[1]).item, int):
        limit = _limit_of(op.operands[0], depth - 1)
        return None if limit is None else limit + (by if isinstance(op, nn.Add) else -by)
    if isinstance(op, nn.Reshaping | nn.Broadcast | nn.Cast | nn.Slice | nn.Multiply):
        return _limit_of(op.operands[0], depth - 1)
    return None


def _shorten(length: Dim, most: int, sizes: Sizes, settled: Sizes) -> None:
    """Scales the free sizes in `length` down until it is at most `most`, or they are all 1."""
    free = [symbol for symbol in dims.symbols(length) if symbol in sizes and symbol not in settled]
    while (now := size_at(length, sizes) or 0) > most and any(sizes[s] > 1 for s in free):
        sizes.update({symbol: max(sizes[symbol] * most // now, 1) for symbol in free})


def _root(difference: Dim, symbol: Expr, sizes: Sizes) -> int | None:
    """A size for `symbol` at which `difference` is 0: a little larger than now, or any."""

    def at(size: int) -> int | None:
        return size_at(difference, sizes | {symbol: size})

    direction = 1 if (at(_FARTHEST) or 0) > 0 else -1
    crossing = bisect_left(range(_FARTHEST), 0, lo=1, key=lambda size: direction * (at(size) or 0))
    nearby = range(sizes[symbol] + 1, sizes[symbol] + _NEARBY)
    empty = [0] if 0 in sizes.values() else []  # a size that must equal one that is 0
    return next((size for size in (*nearby, crossing, *empty) if at(size) == 0), None)
