"""The result of a target that is a folder for a library, and not one model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp

from planish.checking.inputs.data import Data
from planish.checking.result import CheckResult
from planish.checking.tolerance import Tolerance
from planish.execution.loaded_model import LoadedModel
from planish.repair.report import TrialReport
from planish.transforms.rewrite.run import Run
from planish.transforms.surgery import Surgery


@dataclass(frozen=True)
class PackageRequest:
    original: LoadedModel
    """The model as it was read, with the user's own cuts."""
    save: Callable[[ModuleOp, Path], None]
    check: bool | None
    """True demands a result that is shown to be the same, and False skips the trial."""
    data: Data = ()
    held_out: Sequence[Mapping[str, Any]] = ()
    """Inputs on which nothing was calibrated."""
    tolerance: Tolerance = field(default_factory=Tolerance)
    is_quantized: bool = False


class Delivery(NamedTuple):
    model_bytes: int | None
    """None where nothing was written, since `check` failed."""
    check: CheckResult | None
    trial: TrialReport


class Package(ABC):
    """It changes the model's interface, and later tries and writes the result in its own way."""

    @abstractmethod
    def __init__(self, source: Path | None, output: Path, cache_bits: int | None) -> None:
        """Refuses an `output` that it could not write, before any long work."""

    @abstractmethod
    def surgery(self, own: Surgery) -> Surgery:
        """Returns the user's changes to the interface, with the library's."""

    @abstractmethod
    def deliver(self, module: ModuleOp, request: PackageRequest, run: Run) -> Delivery:
        """It needs a workspace."""
