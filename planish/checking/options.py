"""The options of a check."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from planish.checking.inputs.data import Data
from planish.checking.tolerance import Tolerance
from planish.dialects.dtypes import UNKNOWN, Array
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.execution.values import Feeds


@dataclass(frozen=True)
class InterfaceMapping:
    """How AFTER's inputs and outputs follow from BEFORE's, where they were changed on purpose.

    BEFORE runs first. Each of AFTER's ports then takes one of BEFORE's values, which is fed if
    the port is an input, and expected if it is an output. It is cast to the port's element type.
    """

    sources: Mapping[str, str] = field(default_factory=dict)
    """BEFORE's name for each renamed port. In a cut, any value of its main graph can be one."""
    conversions: Mapping[str, Callable[[Array], Array]] = field(default_factory=dict)
    """For each of AFTER's ports, what to do to its source, such as undoing a preprocessing."""
    frozen: Feeds = field(default_factory=dict)
    """The values of those inputs of BEFORE that AFTER holds as constants."""
    shapes: Mapping[str, Sequence[object]] = field(default_factory=dict)
    """The shape that AFTER gives each input of BEFORE. Only a number fixes a size."""

    def source(self, name: str) -> str:
        """Returns BEFORE's name for one of AFTER's inputs or outputs."""
        return self.sources.get(name, name)

    def value_for(self, port: Port, before: Feeds) -> Any:
        value = before[self.source(port.name)]
        if port.name in self.conversions:
            value = np.asarray(self.conversions[port.name](value))
        if isinstance(value, np.ndarray) and (dtype := facts(port.value).dtype) is not UNKNOWN:
            return np.asarray(value, dtype.numpy, order="C")
        return value


@dataclass(frozen=True)
class CheckOptions:
    engine: str = "auto"
    data: Data = ()
    dims: Mapping[str, int] = field(default_factory=dict)
    tolerance: Tolerance = field(default_factory=Tolerance)
    mapping: InterfaceMapping | None = None
    """How the interface was changed, or None if it must stay as it is."""
    edge_values: bool = True
    """Whether to try zeros, and tiny and large values, which half precision may not hold."""
    edges_may_become_defined: bool = False
    """Whether a NaN or an infinity on edge values may become anything, as after rounding rules."""
    compares_bits: bool = False
    """Whether results must also have the same bits, unless a tolerance is given."""
    approximating: Sequence[str] = ()
    """Passes that change the numbers on request, and must still stay within the tolerance."""
    keeps_doc_string: bool = True
    """Whether AFTER must have the doc string of BEFORE."""
    plain_inputs: bool = False
    """Whether to generate only inputs that any runtime must take."""

    @staticmethod
    def after_one_pass(*, exact: bool) -> "CheckOptions":
        return CheckOptions("builtin", edges_may_become_defined=not exact, compares_bits=exact)

    def after_surgery(self) -> "CheckOptions":
        """Returns the options for comparing two models that both have the changed interface."""
        return replace(self, mapping=None, data=(), dims={}) if self.mapping else self
