"""Measures models beside one, on the same inputs, on a runtime as an application would run them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

from planish.checking.inputs.data import Data, given_sets, input_sets
from planish.checking.inputs.generate import InputGenerator
from planish.checking.inputs.trials import TrialPlanner
from planish.checking.measuring.held import Held
from planish.checking.measuring.measurement import InputSource, Measurement, RuntimeUsed
from planish.checking.measuring.positions import Prefixes
from planish.checking.measuring.quality import Qualities
from planish.checking.measuring.timing import interleaved
from planish.checking.metrics import OutputError, Quality
from planish.checking.options import InterfaceMapping
from planish.dialects import dims
from planish.dialects.inference import facts
from planish.execution.engine_names import installed_version
from planish.execution.engines import ModelRunner, find_random_ops
from planish.execution.errors import Failed, Unsupported
from planish.execution.loaded_model import LoadedModel
from planish.execution.runtime import RuntimeRunner
from planish.execution.session_setup import SessionSetup, as_deployed
from planish.execution.values import Feeds, describe
from planish.formats.footprint import Footprint, stored_bytes
from planish.support.errors import located
from planish.support.progress import progress

_MOST_SETS = 64
_MOST_KEPT = 1 << 28
"""The bytes of the first model's outputs that are kept for the next measurement."""


class _CutTexts(NamedTuple):
    prefixes: Prefixes
    ends: list[list[int]]
    step: int


class _Measured(NamedTuple):
    after: LoadedModel
    result: Measurement
    outputs: dict[str, Quality]


@dataclass
class SideBySide:
    """Use it inside a `workspace`. It takes `samples`, or `generate` makes them."""

    before: LoadedModel
    engine: type[ModelRunner]
    threads: int | None = None
    """For timing. The error of several samples is measured with as many as the runtime likes."""
    samples: Sequence[Feeds] = ()
    source: InputSource = InputSource.GIVEN
    exact_engine: type[ModelRunner] | None = None
    """Gives the outputs of `before` in full precision. By default `engine` does, as deployed."""
    qualities: Qualities | None = None
    """Takes in the outputs. Without it, the measurement has the error of each element."""
    _sizes: dict[str, int] = field(default_factory=dict, init=False)
    _sessions: dict[object, ModelRunner] = field(default_factory=dict, init=False)
    _kept: list[Feeds] = field(default_factory=list, init=False)
    _last: _Measured | None = field(default=None, init=False)

    def generate(self, data: Data, sizes: Mapping[str, int], after: LoadedModel) -> None:
        """Takes the sets of inputs in `data`, and generates what they leave out."""
        given, *others = given_sets(data, self.before.inputs, 2)
        if others:
            self.samples = input_sets(data, self.before, _MOST_SETS)
        else:
            self.samples = [self._completed(given, sizes, after)]
        if self.samples[0].keys() - given.keys():
            self.source = InputSource.PARTLY_GENERATED if given else InputSource.GENERATED

    def _completed(self, given: Feeds, sizes: Mapping[str, int], after: LoadedModel) -> Feeds:
        """Finds inputs that both models take, as a check does."""
        generator = InputGenerator(self.before, given)
        for name, size in sizes.items():
            generator.dimensions.fix_named(name, size)
        for port in after.inputs:
            shape = facts(port.value).shape or ()
            if len(shape) == len(generator.dimensions.shapes.get(port.name, ())) > 0:
                generator.dimensions.fix_shape(port.name, shape)
        with located(self.before.path), progress("Finding inputs"):
            runner = self._exact_session(self.before)
            planner = TrialPlanner(generator, lambda feeds, _: runner.run(feeds))
            first = next(planner.trials(edges=False, repeats=False))
        named = {dims.label(s): n for s, n in first.sizes.items() if not dims.is_anonymous(s)}
        self._sizes = {name: size for name, size in named.items() if not _is_formula(name)}
        return first.feeds

    def blank(self, after: LoadedModel) -> Measurement:
        """What is known without a run."""
        new = Footprint.of(after.module, stored_bytes(after.module, after.path))
        return Measurement(self.footprint, new, notes=list(_interface_notes(self.before, after)))

    def measure(self, after: LoadedModel, *, times: bool) -> Measurement:
        """Measures the error over all samples, and the time on the first of them."""
        if self._last is None or self._last.after is not after or self._last.result.failure:
            measured = self._with_error(after)
            outputs = self.qualities.outputs if self.qualities else {}
            self._last = _Measured(after, measured, outputs)
        if self.qualities:
            self.qualities.outputs = self._last.outputs
        result = replace(self._last.result, notes=list(self._last.result.notes))
        if times and not result.failure:
            self._keep_sessions(lambda runner: _setup(runner) == as_deployed(self.threads))
            with _recording_failure(result):
                self._time(after, result)
        is_needed = len(self._kept) < len(self.samples)
        self._keep_sessions(lambda runner: is_needed and runner.model is self._exact_model)
        return result

    def _with_error(self, after: LoadedModel) -> Measurement:
        with _recording_failure(result := self.blank(after)):
            self._measure_error(after, result)
            name = self.engine.engine
            result.runtime = RuntimeUsed(name, self.engine.title, installed_version(name))
            result.samples, result.source = len(self.samples), self.source
            result.sizes = self._sizes
        if result.failure and (held := self._held):  # a held index may lie outside the values
            self._held, self._kept = None, []
            if (result := self._with_error(after)).failure:
                self._held, self._kept = held, []
        return result

    def _keep_sessions(self, is_kept: Callable[[ModelRunner], bool]) -> None:
        self._sessions = {key: each for key, each in self._sessions.items() if is_kept(each)}

    def exact_outputs(self, feeds: Feeds) -> Feeds:
        return self._exact.run(feeds)

    def why_before_fails(self) -> str | None:
        """The reason why the first model does not run on `engine`, if it does not."""
        try:
            self._timed_session(self.before).run(self.samples[0])
        except (Failed, Unsupported) as error:
            return error.message
        return None

    @cached_property
    def footprint(self) -> Footprint:
        return Footprint.of(self.before.module, stored_bytes(self.before.module, self.before.path))

    @cached_property
    def _held(self) -> Held | None:
        """Unrelated models may differ in their very choices, so only noise makes them share."""
        is_wanted = self.qualities or find_random_ops(self.before)
        return Held.of(self.before) if is_wanted else None

    @property
    def _exact_model(self) -> LoadedModel:
        return self._held.model if self._held else self.before

    @property
    def _exact(self) -> ModelRunner:
        return self._exact_session(self._exact_model)

    @cached_property
    def _cut_texts(self) -> _CutTexts | None:
        """Where to end each text, if only the last position comes out of a whole one."""
        if self.source.is_generated or self._held or not (qualities := self.qualities):
            return None
        prefixes, first = qualities.prefixes, self.samples[0]
        with suppress(Failed):  # the model takes only whole texts
            if prefixes and prefixes.are_needed(first, self._exact.run(first)):
                ends, step = prefixes.ends(self.samples)
                prefixes.run(self._exact.run, first, ends[0][:2])
                return _CutTexts(prefixes, ends, step)
        return None

    def _measure_error(self, after: LoadedModel, result: Measurement) -> None:
        held, is_random = self._held, bool(find_random_ops(self.before))
        if not self._kept:  # a fault of the first model shows first
            self._exact_session(self._exact_model)
        with _failing(after, result):
            taking = held and held.taken_by(after)
            runner = self._session(taking or after, self.engine, self._setup_for_error(self.engine))
        # The random ops that are not held get equal seeds, which each runtime uses in its own way.
        is_seeded = bool(runner.random_ops)
        if held and taking:
            result.notes.append(f"both models got the same {held.description}")
        if is_seeded or (is_random and not taking):
            old_draws, new_draws = ((r.engine, len(r.random_ops)) for r in (self._exact, runner))
            if old_draws != new_draws:
                result.notes.append("the models draw different noise, which adds to the error")
        if self._cut_texts and (step := self._cut_texts.step) > 1:
            result.notes.append(f"each position takes a run, so one in {step} was measured")
        if self.qualities:
            self.qualities.reset()
        with progress("Measuring"):
            for index, feeds in enumerate(self.samples):
                old = self._expected(index, is_seeded)
                taken = held.feeds(old) if held and taking else {}
                with _failing(after, result):
                    adapted = _for_model(runner.model, {**feeds, **taken})
                    new = self._outputs(runner, adapted, index, is_seeded)
                self._add({} if self._cut_texts else feeds, old, new, result)
                del old, new  # a long text's logits are large
        if self.qualities:
            self.qualities.drop_unmeasured()

    def _add(self, feeds: Feeds, old: Feeds, new: Feeds, result: Measurement) -> None:
        if self.qualities:
            self.qualities.add(feeds, old, new)
            return
        for name in filter(new.__contains__, old):
            result.outputs.setdefault(name, OutputError()).add(old[name], new[name])

    def _expected(self, index: int, is_seeded: bool) -> Feeds:
        if index < len(self._kept):
            return self._kept[index]
        with located(self.before.path):
            outputs = self._outputs(self._exact, self.samples[index], index, is_seeded)
        if self.qualities and index == len(self._kept):
            wanted = [*self.qualities.outputs, *(self._held.names if self._held else ())]
            outputs = {name: outputs[name] for name in wanted if name in outputs}
            if _bytes_of([*self._kept, outputs]) <= _MOST_KEPT:
                self._kept.append(outputs)
        return outputs

    def _outputs(self, runner: ModelRunner, feeds: Feeds, index: int, is_seeded: bool) -> Feeds:
        run: Callable[[Feeds], Feeds] = partial(
            runner.run, seeds=range(len(runner.random_ops) if is_seeded else 0)
        )
        cut = self._cut_texts
        return cut.prefixes.run(run, feeds, cut.ends[index]) if cut else run(feeds)

    def _time(self, after: LoadedModel, result: Measurement) -> None:
        if not issubclass(self.engine, RuntimeRunner):
            result.notes.append(f"{self.engine.title} is no runtime, so nothing was timed")
            return
        if self.exact_engine not in (None, self.engine) and (cause := self.why_before_fails()):
            result.notes.append(
                f"nothing was timed, as the float model does not run there: {cause}"
            )
            return
        with located(self.before.path):
            old = self._timed_session(self.before)
        with _failing(after, result):
            new = self._timed_session(after)
        assert isinstance(old, RuntimeRunner) and isinstance(new, RuntimeRunner)
        feeds = self.samples[0]
        result.inputs = {name: describe(value) for name, value in feeds.items()}
        result.threads = self.threads if old.has_threads else 1
        timers = partial(old.time, feeds), partial(new.time, _for_model(after, feeds))
        result.timing = interleaved(*timers)

    def _setup_for_error(self, engine: type[ModelRunner]) -> SessionSetup:
        if len(self.samples) <= 1:  # one sample does not pay for loading a model again
            return as_deployed(self.threads)
        # It gives the same numbers, and no threads spin, which stalls runs on a busy machine.
        return SessionSetup(optimized=True) if engine.is_reference else as_deployed()

    def _exact_session(self, model: LoadedModel) -> ModelRunner:
        setup = self._setup_for_error(engine := self.exact_engine or self.engine)
        if self.exact_engine and not engine.is_reference:
            setup = setup._replace(is_deployed=False)
        with located(self.before.path):
            return self._session(model, engine, setup)

    def _timed_session(self, model: LoadedModel) -> ModelRunner:
        return self._session(model, self.engine, as_deployed(self.threads))

    def _session(
        self, model: LoadedModel, engine: type[ModelRunner], setup: SessionSetup
    ) -> ModelRunner:
        if (key := (id(model), engine, setup)) not in self._sessions:
            load = partial(engine, setup=setup) if issubclass(engine, RuntimeRunner) else engine
            with progress("Loading"):
                self._sessions[key] = load(model)
        return self._sessions[key]


def _setup(runner: ModelRunner) -> SessionSetup | None:
    return runner.setup if isinstance(runner, RuntimeRunner) else None


@contextmanager
def _recording_failure(result: Measurement) -> Iterator[None]:
    try:
        yield
    except (Failed, Unsupported) as error:
        result.failure, result.outputs, result.runtime = error, {}, None


@contextmanager
def _failing(after: LoadedModel, result: Measurement) -> Iterator[None]:
    result.is_afters_failure = True
    with located(after.path):
        yield
    result.is_afters_failure = False


def _for_model(after: LoadedModel, feeds: Feeds) -> Feeds:
    """Returns the inputs in the element types that the second model takes."""
    for port in after.inputs:
        if port.name not in feeds and port.default is None:
            cause = f"BEFORE has no input '{port.name}', so the two cannot take the same inputs"
            raise Unsupported(cause, str(after.path or "AFTER"))
    fed = (port for port in after.inputs if port.name in feeds)
    return {port.name: InterfaceMapping().value_for(port, feeds) for port in fed}


def _interface_notes(*models: LoadedModel) -> Iterator[str]:
    for side in ("inputs", "outputs"):
        old, new = ([port.name for port in getattr(model, side)] for model in models)
        for title, own, other in (("BEFORE", old, set(new)), ("AFTER", new, set(old))):
            if alone := [f"'{name}'" for name in own if name not in other]:
                yield f"{side} that only {title} has: {', '.join(alone)}"


def _bytes_of(outputs: Iterable[Feeds]) -> int:
    return sum(getattr(value, "nbytes", 0) for each in outputs for value in each.values())


def _is_formula(name: str) -> bool:
    return len(dims.symbols(dims.parse(name))) > 1
