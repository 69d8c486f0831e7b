"""Measures how large each value gets on the user's data."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from planish.dialects import model, nn
from planish.dialects.dtypes import widened
from planish.dialects.inference import facts, walk
from planish.execution.errors import Failed
from planish.execution.interpreter import Interpreter
from planish.execution.values import with_bytes
from planish.support.errors import PlanishError

Peaks: TypeAlias = Mapping[SSAValue, float]
"""For each float value that a sample reached: the size of its largest finite element."""

HEADROOM = 4
"""Other inputs may give values that are this many times as large as the data does."""


def measure_peaks(module: ModuleOp, samples: Iterable[Mapping[str, Any]]) -> Peaks:
    """Raises `Unsupported` if the interpreter lacks an op. Constants are left out."""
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
    defaults = {port.name: port.default.array() for port in ports if port.default is not None}
    for sample in samples:
        feeds = {**defaults, **sample}
        try:
            interpreter.run(function, [with_bytes(feeds[port.name]) for port in ports])
        except Failed as error:
            cause = f"the model does not run on the data: {error.message}"
            raise PlanishError(cause, error.place) from error
    return peaks
