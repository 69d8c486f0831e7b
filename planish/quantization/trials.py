"""Writes a quantised model to a temporary file, to weigh it and to run it beside the float one."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from shutil import rmtree

from xdsl.dialects.builtin import ModuleOp

from planish.checking.inputs.samples import Sample
from planish.checking.inputs.sizes import Dimensions
from planish.checking.measuring.measurement import InputSource, Measurement
from planish.checking.measuring.quality import Qualities
from planish.checking.measuring.side_by_side import SideBySide
from planish.dialects import dims, nn
from planish.dialects.inference import walk
from planish.execution.child_process import current_workspace
from planish.execution.engine_names import absence, is_installed
from planish.execution.engines import Builtin, ModelRunner
from planish.execution.errors import Failed, Unsupported
from planish.execution.loaded_model import LoadedModel
from planish.execution.runtime import OnnxRuntimeRunner, runtime_named
from planish.execution.values import Feeds
from planish.quantization.calibration import LARGEST_RUN_WITHOUT_DATA
from planish.quantization.options import QuantizeOptions
from planish.support.errors import PlanishError
from planish.support.files import written_sizes
from planish.support.option_names import option

_GENERATED_SIZE = 128
_FEWEST_HELD_OUT, _MOST_HELD_OUT = 4, 64
_TIMING_THREADS = 1
"""The ratio of two times is steadiest on one thread, and can be compared between machines."""


def hold_out(
    samples: Sequence[Sample], qualities: Qualities, options: QuantizeOptions
) -> tuple[list[Sample], list[Sample]]:
    """Splits the samples into a calibration set, and a test set from all over the data."""
    if marked := [sample for sample in samples if sample.is_held_out]:
        return [sample for sample in samples if not sample.is_held_out], marked
    total = len(samples)
    one_in = 8 if qualities.has_many_positions and not options.max_error else 4
    fewest = min(_FEWEST_HELD_OUT, math.ceil(total / 3)) if total > 1 else 0
    count = min(max(total // one_in, fewest), _MOST_HELD_OUT)
    held = {(2 * step + 1) * total // (2 * count) for step in range(count)}
    return [s for i, s in enumerate(samples) if i not in held], [samples[i] for i in sorted(held)]


def is_tried_without_data(qualities: Qualities, module: ModuleOp) -> bool:
    """Whether a run on generated inputs can show that the result is wrecked."""
    weights = {op.value for op in walk(module) if isinstance(op, nn.Constant)}
    return bool(qualities.signals) and sum(x.nbytes for x in weights) <= LARGEST_RUN_WITHOUT_DATA


@dataclass
class _TrialFile:
    model: LoadedModel | None = None
    size: int = 0


@dataclass
class Trials:
    """A copy by `replace`, as with other samples, shares the file that was written last."""

    reference: LoadedModel
    """The float model, with the interface of the result."""
    samples: Sequence[Sample]
    qualities: Qualities
    save: Callable[[ModuleOp, Path], None]
    output: Path
    """A trial has its name, which sets the format and is part of the file."""
    runtime: str | None = None
    """The target's engine. Without one, ONNX Runtime stands in."""
    _file: _TrialFile = field(default_factory=_TrialFile)

    def write(self, module: ModuleOp) -> int:
        """Writes a trial, which stands until the next, and returns its size."""
        if (last := self._file.model) and last.module is module:
            return self._file.size
        if last and last.path:
            rmtree(last.path.parent)
        self._file.model, path = None, current_workspace().new_folder() / self.output.name
        try:
            with written_sizes() as sizes:
                self.save(module, path)
        except PlanishError as error:
            error.place = str(self.output) if error.place == str(path) else error.place
            raise
        self._file.model, self._file.size = LoadedModel(module, path=path), sum(sizes.values())
        return self._file.size

    def measure(self, *, times: bool, must_succeed: bool) -> Measurement:
        """Runs the last trial. `qualities` then has its error, unless the result has a failure."""
        trial, both = self._file.model, self._both
        assert trial is not None
        try:
            if not both.samples:
                self._generate_inputs(trial)
        except (Failed, Unsupported) as error:
            result = both.blank(trial)
            result.failure = error
        else:
            result = self._on_runtime(trial, times=times)
        result.after = replace(result.after, bytes=self._file.size)
        if must_succeed and (failure := result.failure):
            raise PlanishError(f"the error cannot be measured: {failure.message}", failure.place)
        return result

    @property
    def feeds(self) -> Sequence[Feeds]:
        """What the last measurement ran on, which without samples was generated."""
        return self._both.samples

    def float_outputs(self, most: int) -> Iterator[Feeds]:
        """The float model's outputs on a few samples, or none if it does not run."""
        with suppress(Failed, Unsupported):
            yield from map(self._both.exact_outputs, (s.feeds for s in self.samples[:most]))

    @cached_property
    def _target(self) -> type[ModelRunner]:
        return runtime_named(self.runtime or OnnxRuntimeRunner.engine)

    @cached_property
    def _both(self) -> SideBySide:
        """Measures on the target's runtime, against the float model on an engine that is exact."""
        found = [each for each in (self._target, OnnxRuntimeRunner) if is_installed(each.engine)]
        engines = found or [Builtin]
        is_own_text = any(sample.is_own_text for sample in self.samples)
        return SideBySide(
            self.reference,
            engines[0],
            _TIMING_THREADS,
            [sample.feeds for sample in self.samples],
            InputSource.OWN_TEXT if is_own_text else InputSource.GIVEN,
            engines[-1],
            self.qualities,
        )

    def _generate_inputs(self, trial: LoadedModel) -> None:
        both, data = self._both, option("data")
        if (both.footprint.bytes or 4 * self._file.size) > LARGEST_RUN_WITHOUT_DATA:
            raise Unsupported(f"a model above 1 GB is run only with {data}")
        if both.engine is Builtin:
            advice = f"pip install 'planish[{self._target.engine}]', or give {data}"
            raise Unsupported(f"{self._target.title} is not installed: {advice}")
        # A check's tiny sizes would time only the runtime's overhead.
        sizes = Dimensions(self.reference).choose(1, [_GENERATED_SIZE])
        try:
            both.generate((), {dims.label(s): n for s, n in sizes.items() if not s.serial}, trial)
        except (Failed, Unsupported):
            both.generate((), {}, trial)

    def _on_runtime(self, trial: LoadedModel, *, times: bool) -> Measurement:
        both, target = self._both, self._target
        result = both.measure(trial, times=times and both.engine is target)
        if (failure := result.failure) and result.is_afters_failure and both.engine is not Builtin:
            exact = both.exact_engine
            if exact is None or exact is both.engine or not both.why_before_fails():
                cause = "the quantised model does not run, so it was not written"
                raise PlanishError(f"{cause}: {failure.message}")
            both.engine = exact
            return self._on_runtime(trial, times=times)
        if both.engine is not target and not failure:
            is_there = is_installed(target.engine)
            cause = "runs neither model" if is_there else absence(target.engine)
            result.notes.append(
                f"{target.title} {cause}, so nothing was timed, and the error is that on "
                f"{both.engine.title}"
            )
        return result
