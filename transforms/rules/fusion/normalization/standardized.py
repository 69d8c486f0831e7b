"""Finds `(x - mean) / sqrt(variance + epsilon)`, with or without the mean, from its root."""

from dataclasses import dataclass, replace

from xdsl.ir import Operation, SSAValue

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.transforms.rules.fusion.statistics import Statistic, statistic
from planish.transforms.toolkit.polynomials import (
    Occurrence,
    Polynomial,
    below,
    expand,
    find,
    number,
)


@dataclass(frozen=True)
class Standardized:
    x: SSAValue
    axes: tuple[int, ...]
    epsilon: float
    is_centred: bool
    occurrence: Occurrence
    """Its ops are those that must go. The mean and `x - mean` may stay for other users."""


@dataclass(frozen=True)
class _Variance:
    x: SSAValue
    mean: Statistic | None
    axes: tuple[int, ...]
    formula: Polynomial
    """In terms of the statistics."""
    ops: tuple[Operation, ...]
    centring: tuple[Operation, ...] = ()


def standardized(root: nn.Sqrt | nn.Power) -> Standardized | None:
    if isinstance(root, nn.Power) and number(root.rhs, root) not in (0.5, -0.5):
        return None
    radicand = root.operands[0]
    means = _means_below(radicand)
    if (variance := next(filter(None, (_variance(m, means) for m in means)), None)) is None:
        return None
    # The radicand is `weight * variance + offset`. The weight corrects a bias, or divides a sum.
    written = expand(radicand, *(mean.value for mean in means))
    leading, coefficient = next(iter(variance.formula.terms.items()))
    weight, offset = written.terms.get(leading, 0) / coefficient, written.coefficient()
    wanted = variance.formula * weight
    wanted = wanted + Polynomial.of(offset) if offset else wanted
    if not (weight > 0 and offset >= 0 and written.is_near(wanted, facts(radicand).dtype)):
        return None
    mean = variance.mean
    formula = _centred(variance.x, mean) * Polynomial({frozenset({(radicand, -0.5)}): weight**0.5})
    found = find(formula, radicand, variance.x, *([mean.value] if mean else []))
    if found is None:
        return None
    ops = [op for op in (*variance.ops, *written.ops, *found.ops) if op not in variance.centring]
    occurrence = replace(found, ops=tuple(ops))
    return Standardized(variance.x, variance.axes, offset / weight, bool(mean), occurrence)


def _means_below(value: SSAValue) -> list[Statistic]:
    return [found for found in map(statistic, below(value)) if found and found.mean_factor]


def _average(mean: Statistic) -> Polynomial:
    return Polynomial.of(mean.value) * (mean.mean_factor or 0)


def _centred(x: SSAValue, mean: Statistic | None) -> Polynomial:
    return Polynomial.of(x) - _average(mean) if mean else Polynomial.of(x)


def _variance(squares: Statistic, means: list[Statistic]) -> _Variance | None:
    """As mean((x - mean(x))^2), as mean(x^2) - mean(x)^2, or as mean(x^2) alone."""
    match square := squares.op.x.owner:
        case nn.Multiply() if square.lhs is square.rhs:
            base = square.lhs
        case nn.Power() if number(square.rhs, square) == 2:
            base = square.lhs
        case _:
            return None
    plain = _Variance(base, None, squares.axes, _average(squares), (square, *squares.ops))
    for mean in means:
        if mean.axes == squares.axes and mean.op.x is base:
            formula = plain.formula - _average(mean) * _average(mean)
            return replace(plain, mean=mean, formula=formula)
    for mean in _means_below(base):
        x = mean.op.x
        centring = expand(base, x, mean.value)
        if mean.axes == squares.axes and centring.is_near(_centred(x, mean), facts(x).dtype):
            return replace(plain, x=x, mean=mean, centring=centring.ops)
    return plain
