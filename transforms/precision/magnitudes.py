"""How large a model's numbers are: its constants, and its other values on the user's data."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from planish.dialects import model, nn
from planish.dialects.dtypes import Array, DType, widened
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.execution.errors import Failed
from planish.execution.interpreter import Interpreter
from planish.execution.values import arguments_for
from planish.support.errors import PlanishError

_NO_BOUND = 1e38
"""A bound this large stands for none, as exporters write the largest float32 for that."""


class Constants:
    """Reads each constant once, and judges it for the type `to`."""

    def __init__(self, to: DType) -> None:
        self.to = to
        self.largest, self.smallest = float(to.limits.max), float(to.limits.tiny)
        self._peaks: dict[SSAValue, float] = {}

    def peak(self, value: SSAValue) -> float:
        """Returns a float constant's finite element of the largest size, with its sign, or 0."""
        weights = facts(value).weights
        if weights is None or not weights.dtype.is_float:
            return 0
        if value not in self._peaks:
            data = widened(weights.array())
            low, high = data.min(initial=0), data.max(initial=0)
            if not (np.isfinite(low) and np.isfinite(high)):
                finite = data[np.isfinite(data)]
                low, high = finite.min(initial=0), finite.max(initial=0)
            self._peaks[value] = max(float(low), float(high), key=abs)
        return self._peaks[value]

    def is_large(self, value: SSAValue) -> bool:
        return abs(self.peak(value)) > self.largest

    def is_tiny(self, value: SSAValue) -> bool:
        return 0 < abs(self.peak(value)) < self.smallest

    def large_operands(self, op: NnOp) -> list[SSAValue]:
        """The constants that are out of range, except for a bound that stands for none."""
        inputs = ((index, v) for index, v in enumerate(op.inputs) if v and self.is_large(v))
        return [value for index, value in inputs if not self._is_no_bound(op, index, value)]

    def _is_no_bound(self, op: NnOp, index: int, value: SSAValue) -> bool:
        is_lower = isinstance(op, nn.Maximum) or (isinstance(op, nn.Clip) and index == 1)
        is_upper = isinstance(op, nn.Minimum) or (isinstance(op, nn.Clip) and index == 2)
        if not (is_lower or is_upper) or facts(value).size != 1:
            return False
        return self.peak(value) <= -_NO_BOUND if is_lower else self.peak(value) >= _NO_BOUND

    def large_attributes(self, op: NnOp) -> list[float]:
        if isinstance(op, nn.VendorOp):  # its own kernel knows what they mean, as for a mask
            return []
        numbers = (value for value in op.field_values.values() if isinstance(value, float))
        return [number for number in numbers if self.largest < abs(number) < np.inf]

    def underflows(self, value: SSAValue, user: NnOp) -> bool:
        """Whether `value` is a constant that is too small, where that matters to `user`.

        A few tiny elements among larger ones, as in any trained bias, matter only before a pole.
        """
        if self.is_tiny(value):
            return True
        if not self.peak(value) or not user.elementwise:
            return False
        return reaches_a_pole(user.result) and bool(self.tiny_elements(value).size)

    def tiny_elements(self, value: SSAValue) -> Array:
        weights = facts(value).weights
        data = widened(weights.array()) if weights and self.peak(value) else np.zeros(0)
        return np.asarray(data[(data != 0) & (np.abs(data) < self.smallest)])


def reaches_a_pole(value: SSAValue, depth: int = 3) -> bool:
    """Whether a logarithm, a root or a division follows, which tells a tiny number from zero."""
    for use in value.uses:
        user = use.operation
        if isinstance(user, nn.Log | nn.Sqrt | nn.Reciprocal):
            return True
        if isinstance(user, nn.Divide) and use.index == 1:
            return True
        if isinstance(user, nn.Power) and (facts(user.rhs).item or 0) < 1:
            return True
        scales = isinstance(user, nn.Multiply | nn.Divide | nn.Abs | nn.Relu)
        passes_on = scales or (isinstance(user, NnOp) and user.moves_data)
        if depth and passes_on and any(reaches_a_pole(r, depth - 1) for r in user.results):
            return True
    return False


Peaks: TypeAlias = Mapping[SSAValue, float]
"""Maps each float value that a sample reached to the size of its largest finite element."""

HEADROOM = 4
"""Other inputs may give values that are this many times as large as the data does."""


def measure_peaks(module: ModuleOp, samples: Iterable[Mapping[str, Any]]) -> Peaks:
    """Measures all but the constants. Raises `Unsupported` if the interpreter lacks an op."""
    peaks: dict[SSAValue, float] = {}

    def observe(value: SSAValue, data: Any) -> None:
        is_float = isinstance(data, np.ndarray | np.generic) and facts(value).dtype.is_float
        if is_float and facts(value).weights is None:
            sizes = np.abs(widened(np.asarray(data)))
            peak = float(np.max(sizes, initial=0, where=np.isfinite(sizes)))
            peaks[value] = max(peaks.get(value, 0), peak)

    function = model.main_function(module)
    ports = model.inputs(function)
    random_ops = (op for op in walk(module) if isinstance(op, nn.Random))
    interpreter = Interpreter(observe, seeds={op: seed for seed, op in enumerate(random_ops)})
    for sample in samples:
        try:
            interpreter.run(function, arguments_for(ports, sample))
        except Failed as error:
            cause = f"the model does not run on the data: {error.message}"
            raise PlanishError(cause, error.place) from error
    return peaks
