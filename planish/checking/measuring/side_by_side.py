"""Measures two models on the same inputs, on a runtime as an application would run them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from planish.checking.compare.baseline import Baseline
from planish.checking.inputs.data import Data
from planish.checking.measuring.timing import Timing, interleaved
from planish.checking.metrics import OutputError
from planish.checking.options import CheckOptions, InterfaceMapping
from planish.dialects import dims
from planish.dialects.inference import facts
from planish.execution.child_process import workspace
from planish.execution.engines import engines_for
from planish.execution.errors import Failed, Unsupported
from planish.execution.loaded_model import LoadedModel
from planish.execution.runtime import OnnxRuntimeRunner, RuntimeRunner
from planish.execution.session_setup import as_deployed
from planish.execution.values import Feeds, describe
from planish.formats.footprint import Footprint, stored_bytes
from planish.support.errors import PlanishError, located
from planish.support.progress import progress


@dataclass
class Measurement:
    before: Footprint
    after: Footprint
    inputs: dict[str, str] = field(default_factory=dict)
    """The type and shape of each input that was timed."""
    sizes: dict[str, int] = field(default_factory=dict)
    """The sizes of the named dimensions, where the inputs were generated."""
    outputs: dict[str, OutputError] = field(default_factory=dict)
    timing: Timing | None = None
    notes: list[str] = field(default_factory=list)
    """Notes on what weakens the figures."""
    failure: PlanishError | None = None
    """The reason why a model did not run. Then only the footprints are known."""

    def as_data(self) -> dict[str, Any]:
        timing = self.timing
        return {
            "before": self.before.as_data() | {"seconds": timing and timing.before},
            "after": self.after.as_data() | {"seconds": timing and timing.after},
            "time_ratio": timing and timing.ratio,
            "time_ratio_range": timing and timing.ratio_range,
            "inputs": self.inputs,
            "dims": self.sizes,
            "outputs": {name: error.as_data() for name, error in self.outputs.items()},
            "notes": self.notes,
            "failure": self.failure and str(self.failure),
        }


class SideBySide:
    """Measures two models on ONNX Runtime. Each method gives a new `Measurement`.

    `watch` gets each run's inputs and both results, and then measures the error itself.
    """

    def __init__(
        self,
        before: LoadedModel,
        after: LoadedModel,
        watch: Callable[[Feeds, Feeds, Feeds], None] | None = None,
        *,
        times: bool = True,
    ) -> None:
        engines_for(OnnxRuntimeRunner.engine)  # raises if it is not installed
        if not after.has_port_names:
            after = after.named_like(before)
        elif not before.has_port_names:
            before = before.named_like(after)
        self._before, self._after, self._watch, self._times = before, after, watch, times

    def on_generated(self, data: Data, sizes: Mapping[str, int]) -> Measurement:
        """Measures on one set of inputs: those in `data`, and the rest as a check makes them."""
        options = CheckOptions(data=data, dims=sizes, mapping=self._fixed_shapes())
        with self._measuring() as result:
            with located(self._before.path), progress("Finding inputs"):
                baseline = Baseline(self._before, OnnxRuntimeRunner, options)
            assert isinstance(baseline.runner, RuntimeRunner)
            chosen = baseline.first.sizes.items()
            named = {dims.label(s): size for s, size in chosen if not dims.is_anonymous(s)}
            result.sizes = {name: size for name, size in named.items() if not _is_formula(name)}
            self._run(baseline.runner.set_up(as_deployed()), [baseline.first.feeds], result)
        return result

    def on(self, samples: Iterable[Feeds]) -> Measurement:
        """Measures the error over all `samples`, and the time on the first of them."""
        with self._measuring() as result:
            self._run(self._load(self._before), samples, result)
        return result

    @contextmanager
    def _measuring(self) -> Iterator[Measurement]:
        models = self._before, self._after
        old, new = (Footprint.of(m.module, stored_bytes(m.module, m.path)) for m in models)
        result = Measurement(old, new, notes=list(self._interface_notes()))
        with workspace():
            try:
                yield result
            except (Failed, Unsupported) as error:
                result.failure, result.outputs = error, {}

    def _fixed_shapes(self) -> InterfaceMapping:
        """Returns the sizes that the second model fixes, since both must take the inputs."""
        ranks = {port.name: len(facts(port.value).shape or ()) for port in self._before.inputs}
        shapes = {port.name: facts(port.value).shape or () for port in self._after.inputs}
        alike = {name: shape for name, shape in shapes.items() if len(shape) == ranks.get(name)}
        return InterfaceMapping(shapes=alike)

    def _interface_notes(self) -> Iterator[str]:
        for side in ("inputs", "outputs"):
            old, new = ([p.name for p in getattr(m, side)] for m in (self._before, self._after))
            for title, own, other in (("BEFORE", old, set(new)), ("AFTER", new, set(old))):
                if alone := [f"'{name}'" for name in own if name not in other]:
                    yield f"{side} that only {title} has: {', '.join(alone)}"

    def _run(self, before: RuntimeRunner, samples: Iterable[Feeds], result: Measurement) -> None:
        after = self._load(self._after)
        old_count, new_count = len(before.random_ops), len(after.random_ops)
        if old_count != new_count:
            result.notes.append("the models draw different random numbers, which adds to the error")
        timed = None
        for feeds in samples:
            adapted = self._for_after(feeds)
            timed = timed or (feeds, adapted)
            with located(self._before.path):
                old = before.run(feeds, range(old_count))
            with located(self._after.path):
                new = after.run(adapted, range(new_count))
            if self._watch:
                self._watch(feeds, old, new)
                continue
            for name in filter(new.__contains__, old):
                result.outputs.setdefault(name, OutputError()).add(old[name], new[name])
        if timed and self._times:
            result.inputs = {name: describe(value) for name, value in timed[0].items()}
            result.timing = interleaved(
                partial(before.time, timed[0]), partial(after.time, timed[1])
            )

    def _load(self, model: LoadedModel) -> RuntimeRunner:
        with located(model.path), progress("Loading"):
            return OnnxRuntimeRunner(model, setup=as_deployed())

    def _for_after(self, feeds: Feeds) -> Feeds:
        """Returns the inputs in the element types that the second model takes."""
        for port in self._after.inputs:
            if port.name not in feeds and port.default is None:
                cause = f"BEFORE has no input '{port.name}', so the two cannot take the same inputs"
                raise Unsupported(cause, str(self._after.path or "AFTER"))
        fed = (port for port in self._after.inputs if port.name in feeds)
        return {port.name: InterfaceMapping().value_for(port, feeds) for port in fed}


def _is_formula(name: str) -> bool:
    return len(dims.symbols(dims.parse(name))) > 1
