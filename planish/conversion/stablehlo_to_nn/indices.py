"""StableHLO moves a start index into range, where ONNX fails or counts from the end."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.conversion.stablehlo_to_nn.sizes import scalar
from planish.conversion.stablehlo_to_nn.views import View, built, view_of
from planish.dialects import dims, nn
from planish.dialects.dims import Dim, Expr
from planish.dialects.dtypes import I32, I64, U64
from planish.dialects.inference import facts, set_facts
from planish.dialects.tensor import Tensor
from planish.transforms.toolkit.build import Value, cast, tensor


class _Counter(NamedTuple):
    trip: SSAValue
    position: Dim
    trips: Dim


_counters: ContextVar[tuple[_Counter, ...]] = ContextVar("counters", default=())


@contextmanager
def counting(trip: SSAValue, count: Dim) -> Iterator[Dim]:
    """Lets inference know a loop's `trip` as any number from 0 to the last, and gives that."""
    position = dims.maximum(dims.minimum(dims.unknown(), count - 1), 0)
    set_facts(trip, Tensor(I64, (), (position,)))
    token = _counters.set((*_counters.get(), _Counter(trip, position, count)))
    try:
        yield position
    finally:
        _counters.reset(token)


def at_most(a: Dim, b: Dim) -> bool:
    """Whether `a <= b` is shown, given that inside a loop its number of trips is at least 1."""
    counts = (counter.trips for counter in _counters.get())
    raised = {n: n + 1 for n in counts if isinstance(n, Expr) and dims.symbols(n) == {n}}
    return dims.at_most(dims.substitute(a, raised), dims.substitute(b, raised))


def is_same(a: Dim, b: Dim) -> bool:
    return a == b or (at_most(a, b) and at_most(b, a))


def known(index: Value, place: int = 0) -> Dim | None:
    contents = tensor(index).contents
    return contents[place] if contents else None


def as_trip(position: Dim | None) -> SSAValue | None:
    """Returns the loop's own number of the trip, if `position` is that."""
    counters = () if position is None else _counters.get()
    return next((c.trip for c in counters if is_same(c.position, position or 0)), None)


def unwrapped(index: SSAValue, size: Dim) -> SSAValue | None:
    """Returns `i` if `index` is `i + size` for a negative `i` and else `i`, as in NumPy."""
    select = index.owner
    if not isinstance(select, nn.Where):
        return None
    test, moved, plain = select.condition.owner, select.if_true.owner, select.if_false
    if isinstance(test, nn.Less) and isinstance(moved, nn.Add) and test.lhs is moved.lhs is plain:
        adds_size = facts(moved.rhs).size == 1 and known(moved.rhs) == size
        return plain if facts(test.rhs).item == 0 and adds_size else None
    return None


def clipped(index: Value, low: Dim, high: Dim, *near: Value) -> Value:
    bounds = (cast(scalar(bound, *near), tensor(index).dtype) for bound in (low, high))
    return nn.Clip(index, *bounds)


def clamped(index: SSAValue, size: Dim, length: Dim, *near: Value, may_wrap: bool = False) -> Value:
    """Keeps a start of `length` elements inside `size`. With `may_wrap` it may be negative."""
    last, position = size - length, known(index) if facts(index).size == 1 else None
    if position is not None and at_most(0, position) and at_most(position, last):
        trip = as_trip(position)
        return trip if trip and not facts(index).rank else as_index(index)
    if is_constant(index) and isinstance(last, int):
        return nn.constant(array(index).astype(object).clip(0, last), I64)
    view = view_of(index)
    plain = unwrapped(view.base, size) if may_wrap and length == 1 else None
    inside = clipped(as_index(plain or view.base), -size if plain else 0, last, *near)
    return built(View(SSAValue.get(inside), view.axes))


def as_index(index: Value) -> Value:
    """Casts to a type that ONNX indexes by. A number too large stays past the end of any axis."""
    if tensor(index).dtype is U64:
        index = nn.Minimum(index, I64.extremes[1])
    return index if tensor(index).dtype in (I32, I64) else cast(index, I64)
