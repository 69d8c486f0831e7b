"""Finds `(x - mean) / sqrt(variance + epsilon)`, with or without the mean, from its root."""

from collections.abc import Iterator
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
    """The occurrence has the ops that must go. The mean and `x - mean` may stay for other users."""


@dataclass(frozen=True)
class _Variance:
    x: SSAValue
    mean: Statistic | None
    axes: tuple[int, ...]
    formula: Polynomial
    """The variance in terms of the statistics."""
    ops: tuple[Operation, ...]
    centring: tuple[Operation, ...] = ()


def standardized(root: nn.Sqrt | nn.Power) -> Standardized | None:
    if not _is_root(root):
        return None
    radicand = root.operands[0]
    clamp = next((value for value in below(radicand) if _unclamped(value)), None)
    means = _means_below(radicand if clamp is None else _unclamped(clamp) or radicand)
    written = _radicand(radicand, clamp, [mean.value for mean in means])
    variances = (variance for mean in means for variance in _variances(mean, means))
    return next(filter(None, (_over(variance, radicand, written) for variance in variances)), None)


def variance_below(root: nn.Sqrt | nn.Power, *, is_centred: bool) -> tuple[Operation, ...]:
    """Returns the ops of the variance, or mean of squares, that `root` is the root of, if any."""
    means = _means_below(root.operands[0]) if _is_root(root) else []
    found = next((variance for mean in means for variance in _variances(mean, means)), None)
    return (*found.ops, *found.centring) if found and bool(found.mean) == is_centred else ()


def _is_root(op: nn.Sqrt | nn.Power) -> bool:
    return isinstance(op, nn.Sqrt) or number(op.rhs, op) in (0.5, -0.5)


def _unclamped(value: SSAValue) -> SSAValue | None:
    """Returns x from max(x, 0), with which Keras and Flax keep a rounded variance from below 0."""
    match op := value.owner:
        case nn.Relu():
            return op.x
        case nn.Maximum() if len(op.operands) == 2:
            pairs = (op.operands, op.operands[::-1])
            return next((x for x, bound in pairs if number(bound, op) == 0), None)
    return None


def _radicand(radicand: SSAValue, clamp: SSAValue | None, means: list[SSAValue]) -> Polynomial:
    """Expands `radicand` in terms of the means, through a clamp if what it holds has no offset."""
    if clamp is None or (clamped := _unclamped(clamp)) is None:
        return expand(radicand, *means)
    outer, inner = expand(radicand, clamp), expand(clamped, *means)
    weight, offset = outer.coefficient(clamp), outer.coefficient()
    is_plain = len(outer.terms) == 1 + bool(offset) and weight > 0 and not inner.coefficient()
    if not is_plain or not isinstance(clamp.owner, Operation):
        return outer
    whole = inner * weight + Polynomial.of(offset) if offset else inner * weight
    return Polynomial(whole.terms, (*inner.ops, clamp.owner, *outer.ops))


def _over(variance: _Variance, radicand: SSAValue, written: Polynomial) -> Standardized | None:
    # The radicand is `weight * variance + offset`. The weight corrects a bias, or divides a sum.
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


def _variances(squares: Statistic, means: list[Statistic]) -> Iterator[_Variance]:
    """Reads `squares` as mean((x - mean(x))^2), mean(x^2) - mean(x)^2, both, or mean(x^2)."""
    match square := squares.op.x.owner:
        case nn.Multiply() if square.lhs is square.rhs:
            base = square.lhs
        case nn.Power() if number(square.rhs, square) == 2:
            base = square.lhs
        case _:
            return
    found = _Variance(base, None, squares.axes, _average(squares), (square, *squares.ops))
    if own := next((m for m in means if m.axes == squares.axes and m.op.x is base), None):
        found = replace(found, mean=own, formula=found.formula - _average(own) * _average(own))
        yield found
        found = replace(found, ops=(*found.ops, *own.ops))
    for mean in _means_below(base):
        x = mean.op.x
        centring = expand(base, x, mean.value)
        if mean.axes == squares.axes and centring.is_near(_centred(x, mean), facts(x).dtype):
            yield replace(found, x=x, mean=mean, centring=centring.ops)
            return
    if own is None:
        yield found
