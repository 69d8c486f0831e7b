"""Sets up the trial on the target's runtime, for `optimize` and `quantize`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp

from planish.api.optimizer import Optimizer
from planish.api.options import CheckingOptions
from planish.api.writers import Writer, case_path
from planish.checking.compare.deployment import weighed
from planish.checking.inputs.data import first_samples
from planish.checking.inputs.trials import USUAL_COUNT
from planish.checking.result import CheckResult, with_details, with_error
from planish.checking.tolerance import Tolerance
from planish.execution.loaded_model import LoadedModel
from planish.execution.subgraph import duplicate
from planish.repair.driver import Placer, Repair, refitted
from planish.repair.refusal import Unrepaired
from planish.repair.report import TrialReport
from planish.repair.trial import USUAL_SETS, RuntimeTrial
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run

if TYPE_CHECKING:
    from planish.execution.values import Feeds


class OptimizedTrial:
    """Make it before the passes change the `loaded` model, since a pipe cannot be read again."""

    def __init__(
        self,
        optimizer: Optimizer,
        checking: CheckingOptions,
        loaded: ModuleOp,
        run: Run,
        output: Path | None,
    ) -> None:
        assert optimizer.engine is not None
        self._optimizer, self._checking, options = optimizer, checking, optimizer.options
        self._as_read = LoadedModel(duplicate(loaded), None, optimizer.path)
        self._is_cut = optimizer.surgery.is_asked_for or optimizer.surgery.narrows_integers
        # The original does not say what a result should compute that was asked to differ.
        may_differ = bool(options.dtype or options.enable or options.freeze_random)
        self._trial = RuntimeTrial(
            optimizer.engine,
            None if may_differ else self._original,
            self._real_inputs,
            USUAL_COUNT if checking.check else USUAL_SETS,
            checking.engine,
            Tolerance(checking.rtol, checking.atol),
        )
        self._trial.prepare(None if self._is_cut or may_differ else self._as_read)
        self._repair = Repair(self._trial, options, run, case_path(output, ".onnx"))

    def outcome(
        self, module: ModuleOp, place: Placer
    ) -> tuple[ModuleOp, TrialReport, CheckResult | None]:
        """Returns the model that works. With `check`, a failure is returned as the check's."""
        try:
            with self._optimizer.located():
                module = self._repair.working(module, self._build, place)
        except Unrepaired as error:
            if not self._checking.check:
                raise
            trial, fault = self._trial, error.fault
            failure = CheckResult("different", error.reason, error.details, trial.engine_name)
            if fault.output and fault.mismatch:
                failure = with_error(failure, fault.output, fault.mismatch)
            failure = weighed(failure, trial.engine.title, trial.original_works())
            return module, self._repair.report, failure
        return module, self._repair.report, None

    def added_to(self, agreement: CheckResult) -> CheckResult:
        if not (report := self._trial.report).works:
            return agreement
        verb, count = "matches" if report.reference else "runs", min(report.sets, agreement.trials)
        passed = f"AFTER also {verb} on {report.runtime}, on {count} of those sets"
        return with_details(replace(agreement, engine=self._trial.engine_name), passed)

    def _original(self) -> LoadedModel:
        if not self._is_cut:
            return self._as_read
        self._optimizer.change_interface(changed := duplicate(self._as_read.module), Run())
        return LoadedModel(changed)

    def _real_inputs(self, model: LoadedModel) -> list[Feeds]:
        data = self._checking.data
        return first_samples(data, model, self._trial.most_sets) if data else []

    def _build(self, options: Options, run: Run) -> ModuleOp:
        module = duplicate(self._as_read.module)
        replace(self._optimizer, options=options).carry_out(module, run)
        return module


class RepairingWriter:
    """Writes a quantised model only once it works. It repairs the module in place.

    The model is held to its own meaning, since how far it is from the float one is the report's
    concern. The inputs are the run's `samples`.
    """

    def __init__(self, optimizer: Optimizer, write: Writer, run: Run, output: Path | None) -> None:
        assert optimizer.engine is not None
        trial = RuntimeTrial(optimizer.engine, None, lambda _: run.samples)
        trial.prepare(None)
        self.repair = Repair(trial, optimizer.options, run, case_path(output, ".onnx"))
        self._write = write
        self.last: ModuleOp | None = None

    def __call__(self, module: ModuleOp, path: Path) -> None:
        def place(each: ModuleOp) -> Path:
            path.unlink(missing_ok=True)  # its inode may be that of an earlier file that was read
            self._write(each, path)
            return path

        if (working := self.repair.working(module, partial(refitted, module), place)) is not module:
            module.body.detach_block(0)
            working.body.move_blocks(module.body)
            module.attributes = working.attributes
        self.last = module
