"""Chooses each layer's precision within a budget of bytes or of error."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import nn
from planish.dialects.inference import walk
from planish.quantization.forms import BLOCK, Form
from planish.quantization.layers import Layer
from planish.quantization.quantizer import Assignment

_OVERHEAD = {Form.PER_TOKEN: 2000, Form.FLOAT: 0}
_USUAL_OVERHEAD, _BYTES_OF_A_NODE = 500, 150
"""About the bytes of a form's nodes. A trial gives the true size."""
_MOST_TRIALS = 5


@dataclass(frozen=True)
class Step:
    """One layer takes the next more precise form."""

    layer: Layer
    form: Form
    cost: int
    gain: float


def bytes_for(layer: Layer, form: Form) -> int:
    scales = 2 * -(-layer.depth // BLOCK) if form.is_in_blocks else 4 * (form is not Form.FLOAT)
    return layer.weights.size * form.bits // 8 + layer.channels * scales


def expected_size(module: ModuleOp, assignment: Assignment) -> int:
    ops = list(walk(module))
    constants = {op.value for op in ops if isinstance(op, nn.Constant)}
    others = constants - {layer.weights for layer in assignment}
    layers = sum(_with_nodes(layer, form) for layer, form in assignment.items())
    return layers + sum(weights.nbytes for weights in others) + _BYTES_OF_A_NODE * len(ops)


def _with_nodes(layer: Layer, form: Form) -> int:
    return bytes_for(layer, form) + _OVERHEAD.get(form, _USUAL_OVERHEAD)


class Ladder:
    """From the smallest form of each layer, the steps that remove the most loss for each byte."""

    def __init__(self, losses: Mapping[Layer, Mapping[Form, float]]) -> None:
        self.lowest = {layer: next(iter(each)) for layer, each in losses.items()}
        steps = (step for layer, each in losses.items() for step in _convex_steps(layer, each))
        ordered = sorted(steps, key=lambda step: -step.gain / step.cost)
        self.steps = list(_within_half(self.lowest, ordered))

    def after(self, count: int) -> Assignment:
        return self.lowest | {step.layer: step.form for step in self.steps[:count]}

    def spending(self, allowance: int) -> tuple[Assignment, int]:
        """The best forms that add at most so many bytes to the lowest, and what they add."""
        forms, stuck, spent = dict(self.lowest), set(), 0
        for step in self.steps:
            if step.layer in stuck or spent + step.cost > allowance:
                stuck.add(step.layer)
            else:
                forms[step.layer], spent = step.form, spent + step.cost
        return forms, spent

    def within_size(
        self, most: int, least: int, size_of: Callable[[Assignment], int]
    ) -> Assignment:
        """`least` is about the size with the lowest forms, which it gives if nothing else fits."""
        best: Assignment = self.lowest
        best_spent, allowance = -1, most - least
        for _ in range(_MOST_TRIALS):
            forms, spent = self.spending(allowance)
            if spent <= best_spent:
                break
            if (spare := most - size_of(forms)) >= 0:
                best, best_spent = forms, spent
            if 0 <= spare < most // 250 or (spare < 0 and not spent):
                break
            allowance = spent + (spare if spare > 0 else spare * 5 // 4 - _USUAL_OVERHEAD)
        return best

    def within_error(self, most: float, error_of: Callable[[Assignment], float]) -> Assignment:
        """The forms with the least error, if none is good enough."""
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


def _within_half(lowest: Assignment, steps: list[Step]) -> Iterator[Step]:
    """Layers go back to floats only while the weights stay at half of their size."""
    spare = sum(bytes_for(each, Form.FLOAT) // 2 - bytes_for(each, f) for each, f in lowest.items())
    spare -= sum(step.cost for step in steps if step.form is not Form.FLOAT)
    for step in steps:
        if step.form is not Form.FLOAT:
            yield step
        elif step.cost <= spare:
            spare -= step.cost
            yield step


def _convex_steps(layer: Layer, losses: Mapping[Form, float]) -> Iterator[Step]:
    """Each gains less for a byte than the one before."""
    sizes = {f: _with_nodes(layer, f) for f in losses}
    now, *later = losses
    while later:
        steps = (
            Step(layer, f, max(sizes[f] - sizes[now], 1), losses[now] - losses[f]) for f in later
        )
        yield (best := max(steps, key=lambda step: step.gain / step.cost))
        now, later = best.form, later[later.index(best.form) + 1 :]
