"""The figures of two models, with what they were measured on."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from planish.checking.measuring.timing import Timing
from planish.checking.metrics import OutputError
from planish.formats.footprint import Footprint
from planish.support.errors import PlanishError


class InputSource(Enum):
    GIVEN = "given"
    OWN_TEXT = "own text"
    """A language model wrote them."""
    PARTLY_GENERATED = "partly generated"
    GENERATED = "generated"

    @property
    def is_generated(self) -> bool:
        return self in (InputSource.GENERATED, InputSource.PARTLY_GENERATED)


@dataclass(frozen=True)
class RuntimeUsed:
    name: str
    title: str
    version: str | None

    def __str__(self) -> str:
        return f"{self.title} {self.version}" if self.version else self.title


@dataclass
class Measurement:
    before: Footprint
    after: Footprint
    runtime: RuntimeUsed | None = None
    """Where the error and the time were measured."""
    samples: int = 0
    source: InputSource = InputSource.GIVEN
    inputs: dict[str, str] = field(default_factory=dict)
    """The type and shape of each input that was timed."""
    sizes: dict[str, int] = field(default_factory=dict)
    """The sizes of the named dimensions, where the inputs were generated."""
    outputs: dict[str, OutputError] = field(default_factory=dict)
    timing: Timing | None = None
    threads: int | None = None
    """Those of the timed runs, or None if their number was left to the runtime."""
    notes: list[str] = field(default_factory=list)
    """Notes on what weakens the figures."""
    failure: PlanishError | None = None
    """The reason why a model did not run. Then only the footprints are known."""
    is_afters_failure: bool = False

    def as_data(self) -> dict[str, Any]:
        timing, runtime = self.timing, self.runtime
        basis = {"samples": self.samples, "source": self.source.value}
        return {
            "before": self.before.as_data() | {"seconds": timing and timing.before},
            "after": self.after.as_data() | {"seconds": timing and timing.after},
            "time_ratio": timing and timing.ratio,
            "time_ratio_range": timing and timing.ratio_range,
            "runtime": runtime
            and {"name": runtime.name, "version": runtime.version, "threads": self.threads},
            "measured_on": runtime and basis,
            "inputs": self.inputs,
            "dims": self.sizes,
            "outputs": {name: error.as_data() for name, error in self.outputs.items()},
            "notes": self.notes,
            "failure": self.failure and str(self.failure),
        }
