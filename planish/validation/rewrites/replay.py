"""Runs both sides of a rewrite on one input, and judges them by the rule's numerical class."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects.dtypes import Array, dtype_of
from planish.execution.bits import ZEROS, never_same, same_bits
from planish.execution.errors import Unsupported
from planish.support.errors import PlanishError
from planish.transforms.rewrite.rule import BEHAVIOUR, EXACT
from planish.validation.rewrites import rounding
from planish.validation.rewrites.rewrite import Rewrite, Side
from planish.validation.rewrites.running import StrictInterpreter
from planish.validation.rewrites.verdicts import Difference


class Undefined(Exception):
    """The ops before the rewrite fail on the input, or the standard leaves their result open."""


def replay(rewrite: Rewrite, inputs: Sequence[Array]) -> Difference | None:
    """Returns how the sides differ on `inputs`, an array for each leaf. May raise `Undefined`."""
    with np.errstate(all="ignore"):
        difference = Replay(rewrite, inputs).difference()
    if difference:
        try:
            StrictInterpreter(refuses_unspecified=True).run_side(rewrite, rewrite.before, inputs)
        except PlanishError as error:
            raise Undefined(error.message) from error
    return difference


@dataclass
class Replay:
    rewrite: Rewrite
    inputs: Sequence[Array]
    constants: Mapping[SSAValue, Array] | None = None
    """Stand-ins for the constants of both sides."""
    _may_have_tied: bool = field(default=False, init=False)

    def _run(self, side: Side, **settings: Any) -> dict[SSAValue, Any]:
        interpreter = StrictInterpreter(**settings)
        values = interpreter.run_side(self.rewrite, side, self.inputs, self.constants)
        self._may_have_tied |= interpreter.may_have_tied
        return values

    def _results(self, side: Side, **settings: Any) -> list[Any]:
        values = self._run(side, **settings)
        return list(_flattened([values[result] for result in side.results]))

    @cached_property
    def _values(self) -> tuple[dict[SSAValue, Any], dict[SSAValue, Any]]:
        try:
            before = self._run(self.rewrite.before)
        except Unsupported:
            raise
        except Exception as error:  # a plugin's op may raise anything
            raise Undefined(str(error)) from error
        return before, self._run(self.rewrite.after)

    @cached_property
    def _pairs(self) -> list[tuple[Array, Array]]:
        sides = zip((self.rewrite.before, self.rewrite.after), self._values, strict=True)
        old, new = (_flattened([values[v] for v in side.results]) for side, values in sides)
        return list(zip(old, new, strict=False))

    def difference(self) -> Difference | None:
        try:
            pairs = self._pairs
        except (Undefined, Unsupported, MemoryError):
            raise
        except Exception as error:
            cause = error.message if isinstance(error, PlanishError) else repr(error)
            return Difference(self.inputs, f"only the ops after it fail: {cause}")
        for old, new in pairs:
            if (old.dtype, old.shape) != (new.dtype, new.shape):
                was, now = (f"{dtype_of(a)}{list(a.shape)}" for a in (old, new))
                return Difference(self.inputs, f"a result is {was} before, and {now} after")
        for index, (old, new) in enumerate(() if self.rewrite.numerics is BEHAVIOUR else pairs):
            if (differs := self.differs(index)).any():
                at = tuple(map(int, np.unravel_index(differs.argmax(), differs.shape)))
                what = "the result" if len(pairs) == 1 else f"result {index}"
                what = f"element {list(at)} of {what}" if at else what
                effect = f"{what} is {old[at]!s} before, and {new[at]!s} after"
                return Difference(self.inputs, effect, at)
        return None

    def differs(self, index: int) -> Array:
        """Marks the elements of one result at which the rewrite breaks its class."""
        old, new = self._pairs[index]
        differs: Array = ~same_bits(old, new)
        if not differs.any():
            return differs
        sides = self.rewrite.before, self.rewrite.after
        if self.rewrite.numerics is not EXACT:
            return differs & rounding.is_unexplained(
                self.rewrite,
                self.inputs,
                self._values,
                (old, new),
                lambda side, disturb: self._results(side, disturb=disturb)[index],
            )
        zeros = ZEROS if self._may_have_tied else ()
        olds, news = ([self._results(side, zero=zero)[index] for zero in zeros] for side in sides)
        return never_same([old, *olds], [new, *news])


def _flattened(values: Sequence[Any]) -> Iterator[Array]:
    """A sequence stands as its length and its elements, and an empty optional as -1."""
    for value in values:
        if isinstance(value, list):
            yield np.asarray(len(value))
            yield from _flattened(value)
        else:
            yield np.asarray(-1 if value is None else value)
