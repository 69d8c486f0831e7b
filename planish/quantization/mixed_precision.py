"""Chooses each layer's precision within a budget of bytes or of error."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import nn
from planish.dialects.inference import walk
from planish.quantization.layers import Layer
from planish.quantization.schemes import BLOCK, Scheme
from planish.quantization.selection import Assignment

_OVERHEAD = {Scheme.PER_TOKEN: 2000, Scheme.FLOAT: 0}
_USUAL_OVERHEAD, _BYTES_OF_A_NODE = 500, 150
"""About the bytes of a scheme's nodes. A trial gives the true size."""
_MOST_TRIALS = 5


@dataclass(frozen=True)
class Upgrade:
    """One layer takes the next more precise scheme."""

    layer: Layer
    scheme: Scheme
    cost: int
    gain: float


def bytes_for(layer: Layer, scheme: Scheme) -> int:
    scales = 2 * -(-layer.depth // BLOCK) if scheme.is_in_blocks else 4
    if scheme is Scheme.FLOAT:
        scales = 0
    return layer.weights.size * scheme.bits // 8 + layer.channels * scales


def expected_size(module: ModuleOp, assignment: Assignment) -> int:
    ops = list(walk(module))
    constants = {op.value for op in ops if isinstance(op, nn.Constant)}
    others = constants - {layer.weights for layer in assignment}
    layers = sum(_with_nodes(layer, scheme) for layer, scheme in assignment.items())
    return layers + sum(weights.nbytes for weights in others) + _BYTES_OF_A_NODE * len(ops)


def _with_nodes(layer: Layer, scheme: Scheme) -> int:
    return bytes_for(layer, scheme) + _OVERHEAD.get(scheme, _USUAL_OVERHEAD)


class UpgradePath:
    """From the smallest scheme of each layer, the steps that remove the most loss for each byte."""

    def __init__(
        self, losses: Mapping[Layer, Mapping[Scheme, float]], *, within_half: bool = True
    ) -> None:
        self.lowest = {layer: next(iter(each)) for layer, each in losses.items()}
        steps = (step for layer, each in losses.items() for step in _convex_steps(layer, each))
        ordered = sorted(steps, key=lambda step: -step.gain / step.cost)
        self.steps = list(_within_half(self.lowest, ordered)) if within_half else ordered

    def after(self, count: int) -> Assignment:
        return self.lowest | {step.layer: step.scheme for step in self.steps[:count]}

    def spending(self, allowance: int) -> tuple[Assignment, int]:
        """The best schemes that add at most so many bytes to the lowest, and what they add."""
        schemes, stuck, spent = dict(self.lowest), set(), 0
        for step in self.steps:
            if step.layer in stuck or spent + step.cost > allowance:
                stuck.add(step.layer)
            else:
                schemes[step.layer], spent = step.scheme, spent + step.cost
        return schemes, spent

    def within_size(
        self, most: int, least: int, size_of: Callable[[Assignment], int]
    ) -> Assignment:
        """The best schemes that fit `most` bytes, or else the lowest, which take about `least`."""
        best: Assignment = self.lowest
        best_spent, allowance = -1, most - least
        for _ in range(_MOST_TRIALS):
            schemes, spent = self.spending(allowance)
            if spent <= best_spent:
                break
            if (spare := most - size_of(schemes)) >= 0:
                best, best_spent = schemes, spent
            if 0 <= spare < most // 250 or (spare < 0 and not spent):
                break
            allowance = spent + (spare if spare > 0 else spare * 5 // 4 - _USUAL_OVERHEAD)
        return best

    def within_error(self, most: float, error_of: Callable[[Assignment], float]) -> Assignment:
        """The smallest schemes whose error is at most `most`, or else those with the least."""
        failing, passing = -1, len(self.steps)
        if error_of(self.after(passing)) > most:
            return self.after(passing)
        close_enough = sum(bytes_for(*pair) for pair in self.lowest.items()) // 100
        while passing - failing > 1:
            if failing >= 0 and sum(s.cost for s in self.steps[failing:passing]) <= close_enough:
                break
            count = (failing + passing) // 2 if failing >= 0 else 0
            is_met = error_of(self.after(count)) <= most
            failing, passing = (failing, count) if is_met else (count, passing)
        return self.after(passing)


def _within_half(lowest: Assignment, steps: list[Upgrade]) -> Iterator[Upgrade]:
    """Layers get more than 8 bits only while the weights have at most 16 on average."""
    bits = {layer: max(scheme.bits, 8) for layer, scheme in lowest.items()}
    spare = sum(layer.weights.size * (16 - each) for layer, each in bits.items())
    for step in steps:
        added = step.layer.weights.size * (step.scheme.bits - bits[step.layer])
        if step.scheme.bits <= 8:
            yield step
        elif added <= spare:
            bits[step.layer], spare = step.scheme.bits, spare - added
            yield step


def _convex_steps(layer: Layer, losses: Mapping[Scheme, float]) -> Iterator[Upgrade]:
    """The layer's upgrades, of which each gains less for a byte than the one before."""
    sizes = {f: _with_nodes(layer, f) for f in losses}
    now, *later = losses
    while later:
        steps = (
            Upgrade(layer, f, max(sizes[f] - sizes[now], 1), losses[now] - losses[f]) for f in later
        )
        yield (best := max(steps, key=lambda step: step.gain / step.cost))
        now, later = best.scheme, later[later.index(best.scheme) + 1 :]
