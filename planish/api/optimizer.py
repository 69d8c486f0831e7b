"""The steps of optimizing a model, which `optimize`, `quantize` and `to_module` share."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp

from planish.api.options import CheckingOptions, OutputOptions
from planish.conversion import frontends
from planish.dialects.dtypes import I32, I64
from planish.dialects.inference import facts
from planish.dialects.model import fix_interface, inputs, main_function
from planish.execution.engine_names import absence, is_installed
from planish.formats import models
from planish.formats.text import header
from planish.support import errors
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.support.options import Given, filled
from planish.transforms.rewrite.driver import pass_for
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.scheduler import Pipeline
from planish.transforms.rewrite.target import open_target, target_kind
from planish.transforms.surgery import Surgery
from planish.transforms.surgery.editing.interface import Record
from planish.transforms.surgery.metadata import strip_metadata

if TYPE_CHECKING:
    from planish.checking.inputs.data import Data
    from planish.checking.options import CheckOptions
    from planish.checking.result import CheckResult
    from planish.repair.report import TrialReport

_FIXED_SHAPE_THRESHOLD = 1 << 18
"""Whoever fixes every input wants the positions and masks that follow from the sizes folded."""


@dataclass(frozen=True)
class Optimizer:
    """A model, and the steps that the options ask for. The drivers put them in order."""

    model: models.Model
    surgery: Surgery
    options: Options
    strips_metadata: bool = False
    engine: str | None = None
    """The engine that the result is meant for."""
    data: Data = ()
    """Inputs of the new model, on which `dtype` measures its ranges."""
    has_profile: bool = False

    @staticmethod
    def of(model: models.Model, given: Given, *, onnx_output: bool = True) -> Optimizer:
        options = replace(filled(Options, given), onnx_output=onnx_output)
        target = open_target(ModuleOp([]), options)
        # Where the target computes in integers, its lowering converts the interface.
        is_left_to_lowering = target.kind.computes_in_integers and options.dtype is None
        surgery = replace(
            filled(Surgery, given),
            convert_interface=options.convert_interface and not is_left_to_lowering,
            fixes_implied_sizes=target.fixes_implied_sizes,
            narrows_integers=target.holds(I32) and not target.holds(I64),
        )
        strips_metadata = filled(OutputOptions, given).strip_metadata
        data = filled(CheckingOptions, given).data if options.dtype else ()
        engine, has_profile = target.checking_engine, target.name is not None
        return Optimizer(model, surgery, options, strips_metadata, engine, data, has_profile)

    @property
    def path(self) -> Path | None:
        return Path(self.model) if isinstance(self.model, str | os.PathLike) else None

    def load(self) -> ModuleOp:
        with self.located():
            return frontends.to_nn(models.load(self.model), self.options)

    def carry_out(self, module: ModuleOp, run: Run) -> Record:
        """Turns the loaded model into the one to write."""
        with self.located():
            record = self.change_interface(module, run)
            self._run_passes(module, run)
        return record

    def only_lower(self, module: ModuleOp, run: Run) -> None:
        """Runs only the surgery and, for a target that writes other dialects, its lowering."""
        with self.located():
            self.change_interface(module, run)
            if not (target := target_kind(self.options.target)).writes_onnx:
                pass_for(target.passes[-1], self.options).run_alone(module, run)

    def located(self) -> AbstractContextManager[None]:
        return errors.located(None if self.path is None else self.model)

    def change_interface(self, module: ModuleOp, run: Run) -> Record:
        if header.read(module) is None:
            with suppress(PlanishError):  # text with no main function has no interface
                fix_interface(module)
        if self.strips_metadata:
            strip_metadata(module)
        return self.surgery.apply(module, run, self.options)

    def prepare(self, module: ModuleOp, pipeline: Options, run: Run) -> tuple[Record, Options]:
        """Does the surgery under `pipeline`, and returns the options for optimizing its result."""
        record = replace(self, options=pipeline).change_interface(module, run)
        return record, self._for_shapes(module, pipeline)

    def _for_shapes(self, module: ModuleOp, pipeline: Options) -> Options:
        surgery = self.surgery
        is_fixed = bool(surgery.input_shapes or surgery.dim) and all(
            facts(port.value).static_shape is not None for port in inputs(main_function(module))
        )
        if is_fixed and pipeline.size_threshold == Options.size_threshold:
            return replace(pipeline, size_threshold=_FIXED_SHAPE_THRESHOLD)
        return pipeline

    def _run_passes(self, module: ModuleOp, run: Run) -> None:
        pipeline = self._for_shapes(module, self.options)
        if self.data:
            from planish.checking.inputs.data import input_sets
            from planish.execution.loaded_model import LoadedModel

            run.samples = input_sets(self.data, LoadedModel(module))
        Pipeline().with_options(pipeline).run_alone(module, run)

    def check(
        self, result: models.Model, options: CheckOptions, case_path: Path | None = None
    ) -> CheckResult:
        """Compares `result` with the original file, and blames a rule for a difference."""
        from planish.checking.blame.optimized import OptimizationCheck
        from planish.execution.loaded_model import LoadedModel

        options = replace(options, keeps_doc_string=not self.strips_metadata)
        original = LoadedModel.open(self.model, frontends.load)
        checker = OptimizationCheck(self.surgery, self.options, self.carry_out, self._run_passes)
        return checker.check(original, result, options, case_path)


def why_not_tried(optimizer: Optimizer, check: bool | None) -> TrialReport | None:
    """Returns the report of a result for a profile that gets no trial on its runtime."""
    if not optimizer.has_profile:
        return None
    from planish.execution.runtime import runtime_named
    from planish.repair.report import TrialReport

    if (engine := optimizer.engine) is None:
        return TrialReport("any runtime", notes=("the profile names no engine",))
    if check is False:
        why = f"{option('check', False)} was given"
    elif not is_installed(engine):
        why = f"it {absence(engine)}"
    else:
        return None
    return TrialReport(runtime_named(engine).title, notes=(why,))
