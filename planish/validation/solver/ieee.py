"""Floats as IEEE 754 has them, for exact rules. z3 has one NaN, so no payload is compared."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import numpy as np
import z3

from planish.dialects.dtypes import BF16, BOOL, F32, DType
from planish.validation.solver.encoding import ORDER, Encoding, Formula, Table, bits_of, from_bits
from planish.validation.solver.terms import CONSTANT, FIXED_TIE, ElementTerm, cone

_NEAREST = z3.RNE()

_ARITHMETIC: Table = {
    np.add: partial(z3.fpAdd, _NEAREST),
    np.subtract: partial(z3.fpSub, _NEAREST),
    np.multiply: partial(z3.fpMul, _NEAREST),
    np.divide: partial(z3.fpDiv, _NEAREST),
    np.square: lambda a: z3.fpMul(_NEAREST, a, a),
    np.reciprocal: lambda a: z3.fpDiv(_NEAREST, z3.FPVal(1, a.sort()), a),
    np.sqrt: partial(z3.fpSqrt, _NEAREST),
}

EXTREMES = {
    np.maximum: (operator.gt, True),
    np.minimum: (operator.lt, True),
    np.fmax: (operator.gt, False),
    np.fmin: (operator.lt, False),
}
"""When the first operand wins, and whether a NaN does."""


def _is_open(tie: ElementTerm) -> bool:
    return tie.op in (np.maximum, np.minimum) and tie.detail is not FIXED_TIE


def _sign(a: Formula) -> Formula:
    one, zero = z3.FPVal(1, a.sort()), z3.fpPlusZero(a.sort())
    return z3.If(z3.fpIsNaN(a), a, z3.If(a > zero, one, z3.If(a < zero, -one, zero)))


@dataclass
class IeeeEncoding(Encoding):
    """Which of two zeros a maximum gives is open: a boolean for each says if it is the negative."""

    ties: dict[ElementTerm, Formula] = field(default_factory=dict)

    floats: ClassVar[Table] = {
        **ORDER,
        **_ARITHMETIC,
        np.equal: z3.fpEQ,
        np.not_equal: z3.fpNEQ,
        np.negative: z3.fpNeg,
        np.absolute: z3.fpAbs,
        np.sign: _sign,
        np.floor: partial(z3.fpRoundToIntegral, z3.RTN()),
        np.ceil: partial(z3.fpRoundToIntegral, z3.RTP()),
        np.trunc: partial(z3.fpRoundToIntegral, z3.RTZ()),
        np.rint: partial(z3.fpRoundToIntegral, _NEAREST),
        np.isnan: z3.fpIsNaN,
        np.isinf: z3.fpIsInf,
        np.isfinite: lambda a: z3.Not(z3.Or(z3.fpIsNaN(a), z3.fpIsInf(a))),
    }

    def float_sort(self, dtype: DType) -> Any:
        return z3.FPSort(dtype.limits.nexp, dtype.limits.nmant + 1)

    def float_constant(self, term: ElementTerm) -> Formula:
        return z3.simplify(z3.fpBVToFP(bits_of(term), self.sort(term.dtype)))

    def float_value(self, model: Any, term: ElementTerm) -> Any:
        found = model.eval(self.formulas[term], True)
        if found.isNaN():
            return term.dtype.numpy.type(np.nan)
        return from_bits(z3.simplify(z3.fpToIEEEBV(found)), term.dtype)

    def float_bounds(self, x: Formula, dtype: DType, low: float, high: float) -> Formula:
        # Rounding keeps the order, so a number of this type that is within them stays so.
        least, most = (
            z3.fpFPToFP(_NEAREST, z3.FPVal(b, z3.Float64()), x.sort()) for b in (low, high)
        )
        return z3.Not(z3.Or(x < least, x > most))

    def float_operation(self, term: ElementTerm, args: list[Formula]) -> Formula | None:
        if term.op in EXTREMES:
            (a, b), (beats, spreads_nan) = args, EXTREMES[term.op]
            negative = self.ties.setdefault(term, z3.Bool(f"tie{len(self.ties)}"))
            wins_tie = z3.And(z3.fpEQ(a, b), z3.fpIsNegative(a) == negative)
            return z3.If(z3.Or(beats(a, b), wins_tie, z3.fpIsNaN(a if spreads_nan else b)), a, b)
        if term.op is np.multiply:
            # z3 would build the whole multiplier.
            for factor, other in zip(term.args, args[::-1], strict=True):
                if factor.op is CONSTANT and abs(factor.value) == 1:
                    return other if factor.value == 1 else -other
        if term.dtype is BF16 and term.op in (np.sign, np.sqrt):
            return None  # ml_dtypes has its own
        return super().float_operation(term, args)

    def float_cast(self, term: ElementTerm, x: Formula) -> Formula | None:
        source, to = term.args[0].dtype, term.dtype
        if to is BOOL:
            return z3.Not(z3.fpIsZero(x))
        if to is BF16 and source is not F32 and source.bits > 16:
            return None  # whether it rounds twice depends on the release of ml_dtypes
        if to.is_float:
            convert = {"f": z3.fpFPToFP, "i": z3.fpSignedToFP, "u": z3.fpUnsignedToFP}[source.kind]
            return convert(_NEAREST, x, self.sort(to))
        # Out of range, the result depends on the processor.
        whole = z3.fpFPToFP(_NEAREST, z3.fpRoundToIntegral(z3.RTZ(), x), z3.Float64())
        low, high = to.extremes
        fits = z3.And(whole >= float(low), whole < float(high + 1))
        convert = z3.fpToSBV if to.kind == "i" else z3.fpToUBV
        return z3.If(fits, convert(z3.RTZ(), x, self.sort(to)), self.uninterpreted(term, [x]))

    def differs(self, terms: Sequence[ElementTerm], old: ElementTerm, new: ElementTerm) -> Formula:
        """Whichever zeros the new ops give, the old ones must be free to give that result."""
        bound = set(cone(terms, self.cut))
        free = [tie for term, tie in self.ties.items() if term not in bound and _is_open(term)]
        same = self.formulas[old] == self.formulas[new]
        choices = ([(tie, z3.BoolVal(negative)) for tie in free] for negative in (False, True))
        return z3.Not(z3.Or([z3.substitute(same, choice) for choice in choices]) if free else same)
