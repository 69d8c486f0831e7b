"""The fixed sizes that were overwritten, and the symbols that stand for them in inference."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from xdsl.ir import Operation

from planish.dialects import dims, expr, names
from planish.dialects.dims import Demand, Dim, Expr, Shape
from planish.dialects.errors import InvalidOp
from planish.support.errors import PlanishError
from planish.support.option_names import option

LONGEST = 10**9
"""The limit of an overwritten size. TensorFlow's exporter ends a slice here to take an axis."""
_FACTORS = (2, 3)
"""An open size is tried at these multiples of the old one, which suit any strides that it did."""


@dataclass(frozen=True)
class Overwrite:
    """One new size, with the first place where it was given."""

    input: str
    axis: int
    old: int
    new: Dim
    symbol: Expr

    @property
    def stand_in(self) -> Dim:
        """The size for inference: not 0. Many shapes follow only then."""
        return dims.minimum(dims.maximum(self.symbol, 1), LONGEST)

    def refusal(self, op: Operation, cause: str) -> PlanishError:
        new = "any size" if dims.is_anonymous(self.new) else self.new
        change = f"{new} in place of {self.old} on axis {self.axis} of '{self.input}'"
        heading = f"{option('input_shapes')}: the model is not shown to take {change}"
        hint = "export the model with that size, or with a dynamic one"
        return PlanishError(f"{heading}: {names.describe(op)} {cause}\n  {hint}", names.place(op))


class Overwrites:
    """Compares the shapes of the inputs, by name, before and after `--input-shapes`."""

    def __init__(self, old: Mapping[str, Shape], new: Mapping[str, Shape]) -> None:
        self.places: dict[tuple[str, int], Overwrite] = {}
        """The overwrite at each input and axis. Sizes that changed alike share one."""
        self.shapes = new
        shared: dict[tuple[int, Dim | None, int], Overwrite] = {}
        axes = list(_axes(old, new))
        repeats = Counter[tuple[str, int, Dim | None]]()
        for name, axis, before, after in axes:
            if isinstance(before, int) and before != after:
                given = None if dims.is_anonymous(after) else after
                if isinstance(given, Expr):
                    symbol = given
                else:  # a height and a width need not be one size
                    symbol = dims.named(f"{name}[{axis}]")
                    repeats[name, before, given] += 1
                key = before, given, repeats[name, before, given]
                found = shared.setdefault(key, Overwrite(name, axis, before, after, symbol))
                self.places[name, axis] = found
        self.by_symbol = {each.symbol: each for each in shared.values()}
        self._sources = dict(self.by_symbol)
        self._before: dict[Expr, int] = {s: each.old for s, each in self.by_symbol.items()}
        self._after = [
            {symbol: _example(each, factor) for symbol, each in self.by_symbol.items()}
            for factor in _FACTORS
        ]
        for name, axis, _, after in axes:  # an open size that is now the same goes along
            for each in shared.values():
                is_same = after == each.new and (isinstance(after, Expr) or axis == each.axis)
                if is_same and not isinstance(old[name][axis], int):
                    self.places.setdefault((name, axis), each)

    def learn(self, size: Dim, old: Dim, new: Dim) -> None:
        """Takes note of what a size was and is, if inference found no formula for it."""
        source = next(iter(self.by_symbol.values()), None)
        is_unknown = dims.is_anonymous(size) and dims.symbols(size) == {size}
        if source and is_unknown and isinstance(size, Expr) and isinstance(old, int):
            self._sources[size], self._before[size] = source, old
            if isinstance(new, int):
                for example in self._after:
                    example[size] = new

    def of(self, *sizes: Dim) -> list[Overwrite]:
        """Returns the overwrites that the sizes depend on."""
        used = sorted(set().union(*map(dims.symbols, sizes)), key=expr.text)
        return list(dict.fromkeys(self._sources[s] for s in used if s in self._sources))

    def before(self, size: Dim) -> Dim:
        """Returns what the size was in the original model."""
        return _at(size, self._before)

    def after(self, size: Dim) -> list[Dim]:
        """Returns what the size is now, for a few examples of the open sizes."""
        return [_at(size, example) for example in self._after]

    def changes(self, size: Dim) -> bool:
        """Whether any factor of the size changes. Elements can move while the product stays."""
        if isinstance(size, int) or not self.of(size):
            return False
        factors = map(expr.from_atom, size.atoms())
        return any(set(self.after(factor)) != {self.before(factor)} for factor in factors)

    def breaks(self, demand: Demand) -> bool:
        """Whether two sizes that an op needs to agree did so only at the old sizes."""
        a, b = demand.a, demand.b
        if not self.changes(a) and not self.changes(b):
            return False
        if isinstance(a, int) or isinstance(b, int):
            return True
        if demand.broadcasts and any({self.before(n), *self.after(n)} == {1} for n in (a, b)):
            return False
        return all(map(dims.differ, self.after(a), self.after(b)))

    def with_stand_ins(self, name: str) -> Iterable[Dim]:
        """Yields an input's sizes, with the stand-ins, and with no size that may be 0."""
        for axis, size in enumerate(self.shapes[name]):
            if overwrite := self.places.get((name, axis)):
                yield overwrite.stand_in
            else:
                yield size if isinstance(size, int) else dims.maximum(size, 1)


def _axes(
    old: Mapping[str, Shape], new: Mapping[str, Shape]
) -> Iterator[tuple[str, int, Dim, Dim]]:
    for name, shape in old.items():
        if len(shape) == len(new[name]):
            for axis, sizes in enumerate(zip(shape, new[name], strict=True)):
                yield name, axis, *sizes


def _example(overwrite: Overwrite, factor: int) -> int:
    return overwrite.new if isinstance(overwrite.new, int) else factor * overwrite.old


def _at(size: Dim, numbers: Mapping[Expr, int]) -> Dim:
    try:
        return dims.substitute(size, numbers)
    except (InvalidOp, ZeroDivisionError):
        return dims.unknown()
