"""Judges one model on a runtime that is no reference: whether it loads, runs and is right."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.checking.compare.selections import selects
from planish.checking.tolerance import GROSS_ERROR, Mismatch, Tolerance, mismatch
from planish.dialects import nn
from planish.dialects.dtypes import BF16, F16
from planish.dialects.inference import facts, walk
from planish.dialects.tensor import is_tensor_type
from planish.execution.engines import ModelRunner, find_random_ops
from planish.execution.errors import Failed, MissingKernel, Unsupported
from planish.execution.loaded_model import LoadedModel
from planish.execution.runtime import RuntimeRunner
from planish.execution.session_setup import SessionSetup
from planish.execution.subgraph import reads
from planish.execution.values import Feeds

OPTIMIZED = SessionSetup(optimized=True)
"""The runtime's default optimizations, but no type narrower than the model's own."""

IN_32_BITS, _IN_16_BITS = 1e-3, 0.05
"""Each runtime has its own approximations of Erf and Tanh, and rounds in other places."""
_NEGLIGIBLE = 1e-6
"""Those approximations are good to about this much, however small the true result is."""


class FailedStep(IntEnum):
    LOAD = 1
    RUN = 2
    VALUES = 3


@dataclass(frozen=True)
class Fault:
    """How a model fails on a runtime."""

    step: FailedStep
    message: str
    feeds: Feeds | None = field(default=None, repr=False)
    where: str | None = None
    """The description of `feeds`."""
    output: str | None = None
    mismatch: Mismatch | None = None

    @property
    def verb(self) -> str:
        return ("does not load", "does not run", "gives wrong values")[self.step - 1]


def tolerance_on_runtime(model: LoadedModel) -> Tolerance:
    """Beside anything quantised, a runtime's kernels may round activations to 8 bits."""
    norm = IN_32_BITS
    for op in walk(model.function):
        for dtype in (facts(result).dtype for result in op.results):
            is_large = isinstance(op, nn.Constant) and not op.value.is_small
            holds_levels = is_large and dtype.kind in "iuf" and dtype.bits <= 8
            if holds_levels or dtype is BF16 or isinstance(op, _QUANTIZING):
                return Tolerance(norm=GROSS_ERROR)
            norm = _IN_16_BITS if dtype is F16 else norm
    return Tolerance(norm=norm)


_QUANTIZING = nn.QuantizeLinear, nn.DynamicQuantizeLinear, nn.QLinearConv, nn.MatMulNBits


class OnRuntime:
    """One model on one runtime. Raises `Unsupported` only if the runtime does not start."""

    def __init__(
        self,
        model: LoadedModel,
        engine: type[ModelRunner],
        tolerance: Tolerance,
        *,
        allows_ties: bool = True,
    ) -> None:
        self.model, self.engine, self.tolerance = model, engine, tolerance
        self._allows_ties = allows_ties
        self.compared: set[str] = set()
        """The outputs that have matched."""
        self.tied: set[str] = set()
        """The outputs that have differed, perhaps only as a selection broke a near tie."""
        self.unfed: str | None = None
        """The message if the last run failed, perhaps only in the runtime's binding for Python."""

    def load(self) -> Fault | None:
        assert issubclass(self.engine, RuntimeRunner)
        try:
            self._runner = self.engine(self.model, setup=OPTIMIZED)
        except (Failed, Unsupported) as error:
            return self._fault(FailedStep.LOAD, error, None)
        return None

    def run(
        self,
        feeds: Feeds,
        expected: Feeds,
        is_excused: Callable[[str, Mismatch], object] = lambda *_: False,
    ) -> Fault | None:
        """Compares the outputs that `expected` has, but for those that are random."""
        self.unfed = None
        try:
            results = self._runner.run(feeds)
        except (Failed, Unsupported) as error:
            if self._has_plain_ports():
                return self._fault(FailedStep.RUN, error, feeds)
            self.unfed = error.message
            return None
        for name in (name for name in results if name in expected and name not in self.random):
            found = self._mismatch(expected[name], results[name])
            if found and self._allows_ties and name in self._selected:
                self.tied.add(name)
            elif found and not is_excused(name, found):
                message = f"the output '{name}' {found.description}"
                return Fault(FailedStep.VALUES, message, feeds, None, name, found)
            else:
                self.compared.add(name)
        return None

    @cached_property
    def random(self) -> set[str]:
        """The outputs that depend on random numbers, which each runtime draws in its own way."""
        random = find_random_ops(self.model)
        return self._outputs_after(lambda op: any(map(op.is_ancestor, random))) if random else set()

    @cached_property
    def _selected(self) -> set[str]:
        return self._outputs_after(selects)

    def _outputs_after(self, is_source: Callable[[Operation], bool]) -> set[str]:
        reached: set[SSAValue] = set()
        for op in self.model.function.body.block.ops:
            if not reached.isdisjoint(reads(op)) or is_source(op):
                reached.update(op.results)
        return {port.name for port in self.model.outputs if port.value in reached}

    def _fault(self, step: FailedStep, error: Failed | Unsupported, feeds: Feeds | None) -> Fault:
        if isinstance(error, Unsupported) and not isinstance(error.__cause__, MissingKernel):
            raise error
        return Fault(step, error.message, feeds)

    def _has_plain_ports(self) -> bool:
        """Whether each input and output is an array of one of NumPy's own types of number."""
        values = (port.value for port in (*self.model.inputs, *self.model.outputs))
        return all(
            is_tensor_type(value.type)
            and (dtype := facts(value).dtype).kind in "biuf"
            and dtype.numpy.isbuiltin == 1
            for value in values
        )

    def _mismatch(self, want: Any, got: Any) -> Mismatch | None:
        if isinstance(want, np.ndarray) and isinstance(got, np.ndarray):
            if want.ndim < 2 and want.size == got.size:  # not every runtime has these ranks
                got = got.reshape(want.shape)
            is_coarse = (self.tolerance.norm or 0) >= GROSS_ERROR
            if is_coarse and want.dtype.kind in "iu" and want.itemsize == 1:  # these are levels
                want = want.astype(np.float32)
            with np.errstate(all="ignore"):
                got = got.astype(want.dtype)  # nor every type
        found = mismatch(want, got, self.tolerance)
        is_negligible = found and self.tolerance.norm and found.largest <= _NEGLIGIBLE
        return None if is_negligible else found
