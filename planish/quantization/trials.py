"""Writes a quantised model to a temporary file, to weigh it and to run it beside the float one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from shutil import rmtree
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from planish.checking.inputs.samples import Sample
from planish.checking.inputs.sizes import Dimensions
from planish.checking.measuring.quality import Qualities
from planish.checking.measuring.side_by_side import Measurement, SideBySide
from planish.dialects import dims
from planish.execution.child_process import current_workspace
from planish.execution.engine_names import is_installed
from planish.execution.engines import Builtin
from planish.execution.errors import Failed, Unsupported
from planish.execution.loaded_model import LoadedModel
from planish.execution.runtime import OnnxRuntimeRunner
from planish.formats.footprint import Footprint, stored_bytes
from planish.quantization.calibration import LARGEST_RUN_WITHOUT_DATA
from planish.support.errors import PlanishError
from planish.support.files import written_sizes
from planish.support.option_names import option

_GENERATED_SIZE = 128


@dataclass
class Trials:
    reference: LoadedModel
    """The float model, with the interface of the result."""
    samples: Sequence[Sample]
    qualities: Qualities
    save: Callable[[ModuleOp, Path], None]
    output: Path
    """A trial has its name, which sets the format and is part of the file."""
    _path: Path | None = field(default=None, init=False)
    _written: tuple[ModuleOp, int] | None = field(default=None, init=False)

    def write(self, module: ModuleOp) -> int:
        """Writes a trial, which stands until the next, and returns its size."""
        if self._written and self._written[0] is module:
            return self._written[1]
        if self._path:
            rmtree(self._path.parent)
        self._path = current_workspace().new_folder() / self.output.name
        try:
            with written_sizes() as sizes:
                self.save(module, self._path)
        except PlanishError as error:
            error.place = str(self.output) if error.place == str(self._path) else error.place
            raise
        self._written = module, sum(sizes.values())
        return self._written[1]

    def measure(self, *, times: bool, must_succeed: bool) -> Measurement:
        """Runs the last trial. `qualities` then has its error, unless the result has a failure."""
        assert self._path is not None
        trial = LoadedModel.open(self._path)
        self.qualities.reset()
        old, new = (
            Footprint.of(m.module, stored_bytes(m.module, m.path)) for m in (self.reference, trial)
        )
        result = Measurement(old, new)
        if not self.samples and (old.bytes or 4 * (new.bytes or 0)) > LARGEST_RUN_WITHOUT_DATA:
            result.failure = PlanishError(f"a model above 1 GB is run only with {option('data')}")
        elif is_installed(OnnxRuntimeRunner.engine):
            result = self._on_runtime(trial, times=times)
        elif not self.samples:
            advice = f"pip install 'planish[onnxruntime]', or give {option('data')}"
            result.failure = PlanishError(f"ONNX Runtime is not installed: {advice}")
        else:
            self._on_interpreter(trial, result)
        if must_succeed and (failure := result.failure):
            raise PlanishError(f"the error cannot be measured: {failure.message}", failure.place)
        return result

    def _on_runtime(self, trial: LoadedModel, *, times: bool) -> Measurement:
        both = SideBySide(self.reference, trial, self.qualities.add, times=times)
        if self.samples:
            result = both.on(sample.feeds for sample in self.samples)
        elif (result := both.on_generated((), self._usual_sizes())).failure:
            self.qualities.reset()
            result = both.on_generated((), {})
        if result.failure and result.failure.place == str(self._path):
            cause = (
                f"the quantised model does not run, so it was not written: {result.failure.message}"
            )
            raise PlanishError(cause)
        return result

    def _usual_sizes(self) -> dict[str, int]:
        """A check's tiny sizes would time only the runtime's overhead."""
        sizes = Dimensions(self.reference).choose(1, [_GENERATED_SIZE])
        return {dims.label(symbol): size for symbol, size in sizes.items() if not symbol.serial}

    def _on_interpreter(self, trial: LoadedModel, result: Measurement) -> None:
        result.notes.append("ONNX Runtime is not installed, so the built-in interpreter ran both")
        runners = Builtin(self.reference), Builtin(trial)
        try:
            for sample in self.samples:
                outputs: list[Any] = [
                    r.run(sample.feeds, range(len(r.random_ops))) for r in runners
                ]
                self.qualities.add(sample.feeds, *outputs)
        except (Failed, Unsupported) as error:
            result.failure = error
