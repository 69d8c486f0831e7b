"""The one path that `planish optimize` and `planish.optimize` share."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, fields, replace
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import ModuleOp

from planish.conversion import frontends
from planish.dialects import nn
from planish.dialects.dtypes import I32, I64
from planish.dialects.inference import facts, walk
from planish.dialects.model import fix_interface, inputs, main_function
from planish.formats import models
from planish.formats.text import header
from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError, located
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.passes import find_pass
from planish.transforms.rewrite.run import Listener, Run
from planish.transforms.rewrite.scheduler import Pipeline
from planish.transforms.rewrite.target import target_kind, targeting
from planish.transforms.surgery import Surgery
from planish.transforms.surgery.interface import Record
from planish.transforms.surgery.metadata import strip_metadata

if TYPE_CHECKING:
    from planish.checking.inputs.data import Data
    from planish.checking.options import CheckOptions, InterfaceMapping
    from planish.checking.result import CheckResult
    from planish.execution.loaded_model import LoadedModel

_FIXED_SHAPE_THRESHOLD = 1 << 18
"""Whoever fixes every input wants the positions and masks that follow from the sizes folded."""

_NORM_TOLERANCES = {"float16": 0.02, "bfloat16": 0.1, "float32": 5e-3}
"""For `--dtype`: the length of an output's error, as a share of its own length."""


@dataclass(frozen=True)
class Job:
    model: models.Model
    surgery: Surgery
    options: Options
    strips_metadata: bool = False
    engine: str | None = None
    """The one that the result is meant for."""
    data: Data = ()
    """Inputs of the new model, on which `dtype` measures its ranges."""

    @staticmethod
    def of(model: models.Model, arguments: Mapping[str, Any], *, onnx_output: bool = True) -> Job:
        """`arguments` are the command's flags or the function's keywords, which share names."""
        arguments = {**arguments, "onnx_output": onnx_output}
        options = {field.name: arguments[field.name] for field in fields(Options)}
        options.update(enable=tuple(options["enable"]), disable=tuple(options["disable"]))
        given = {field.name: arguments.get(field.name) for field in fields(Surgery)}
        surgery = {name: value for name, value in given.items() if value is not None}
        with targeting(ModuleOp([]), pipeline := Options(**options)) as target:
            surgery["fixes_implied_sizes"] = target.fixes_implied_sizes
            surgery["narrows_integers"] = target.holds(I32) and not target.holds(I64)
            if target.computes_in_integers and pipeline.dtype is None:
                surgery.pop("convert_interface", None)  # the lowering does that
        engine = target.checking_engine
        data = (pipeline.dtype and arguments.get("data")) or ()
        return Job(model, Surgery(**surgery), pipeline, arguments["strip_metadata"], engine, data)

    def load(self) -> ModuleOp:
        with self._located():
            return frontends.to_nn(models.load(self.model), self.options.max_opset)

    def carry_out(self, module: ModuleOp, run: Run) -> Record:
        """Turns the loaded model into the one to write."""
        with self._located():
            record = self.change_interface(module, run)
            self._optimize(module, run)
        return record

    def only_lower(self, module: ModuleOp, run: Run) -> None:
        """The surgery and, for a target that writes other dialects, the pass that does that."""
        with self._located():
            self.change_interface(module, run)
        self.lower(module, run)

    def lower(self, module: ModuleOp, run: Run) -> None:
        with self._located():
            if not (target := target_kind(self.options.target)).writes_onnx:
                find_pass(target.passes[-1])().with_options(self.options).run_alone(module, run)

    def require_ports_to_fit(self, module: ModuleOp) -> None:
        from planish.transforms.legalize.legalization import require_ports_to_fit

        with targeting(module, self.options) as target:
            require_ports_to_fit(module, target)

    def _located(self) -> AbstractContextManager[None]:
        return located(self.model if isinstance(self.model, str | os.PathLike) else None)

    def change_interface(self, module: ModuleOp, run: Run) -> Record:
        if header.read(module) is None:
            with suppress(PlanishError):  # text with no main function has no interface
                fix_interface(module)
        if self.strips_metadata:
            strip_metadata(module)
        return self.surgery.apply(module, run, self.options)

    def _optimize(self, module: ModuleOp, run: Run) -> None:
        pipeline, surgery = self.options, self.surgery
        is_fixed = bool(surgery.input_shapes or surgery.dim) and all(
            facts(port.value).static_shape is not None for port in inputs(main_function(module))
        )
        if is_fixed and pipeline.size_threshold == Options.size_threshold:
            pipeline = replace(pipeline, size_threshold=_FIXED_SHAPE_THRESHOLD)
        if self.data:
            from planish.checking.inputs.given_sets import input_sets
            from planish.execution.loaded_model import LoadedModel

            run.samples = input_sets(self.data, LoadedModel(module))
        Pipeline().with_options(pipeline).run_alone(module, run)

    def check(
        self, result: models.Model, options: CheckOptions, case_path: Path | None = None
    ) -> CheckResult:
        """Compares `result` with the original file, and blames a rule for a difference."""
        from planish.checking.blame.find_rewrite import RewriteBisector
        from planish.checking.inputs.given_sets import split_sets
        from planish.checking.result import with_details
        from planish.execution.loaded_model import LoadedModel
        from planish.transforms.precision.convert import ConvertPrecision, float_type

        options = replace(options, edges_may_become_defined=not self.options.exact)
        options = replace(options, keeps_doc_string=not self.strips_metadata)
        options = replace(options, deployed_on=self.engine if options.engine == "auto" else None)
        if self.options.dtype is not None:
            options = replace(options, data=split_sets(options.data)[0])
            own = options.tolerance
            tolerance = replace(own, norm=_NORM_TOLERANCES[float_type(self.options.dtype).name])
            options = replace(options, tolerance=tolerance if own.is_default else own)
            options = replace(options, edge_values=False, approximating=(ConvertPrecision.name,))
        original = LoadedModel.open(self.model, frontends.load)
        if self.options.standard_ops:
            original = _without_rounded_activations(original)
        changed, record = original, Record()
        if not self.surgery.is_empty:
            changed = original.copy()
            record = self.surgery.apply(changed.module, Run(), self.options)
        if record.old_sizes:
            resized = self._check_new_sizes(original, changed, record, options)
            if not resized:
                return resized
        if record.sequence is not None:
            steps = self._check_steps(original, result, record, options)
            # The data is texts without a past, and no step ever gets a past of extreme values.
            whole = replace(options, data=(), edge_values=False)
            outcome = RewriteBisector(changed, self._optimize, whole, case_path).check(result)
            if outcome.verdict == "different" or (steps and not outcome):
                return outcome
            return with_details(steps, *outcome.details)
        if record == Record() and not self.surgery.is_asked_for:
            return RewriteBisector(original, self.carry_out, options, case_path).check(result)
        if options.data or not record.is_complete or not original.has_port_names:
            return RewriteBisector(changed, self._optimize, options, case_path).check(result)
        return RewriteBisector(
            original, self.carry_out, _with_mapping(options, record), case_path
        ).check(result)

    def _check_new_sizes(
        self, original: LoadedModel, changed: LoadedModel, record: Record, options: CheckOptions
    ) -> CheckResult:
        from planish.checking.compare.new_sizes import NewSizes

        single = original.copy() if record.one_sample else None
        if single is not None:
            surgery = replace(self.surgery, input_shapes=record.one_sample, dim=())
            surgery.apply(single.module, Run(), self.options)
        new_names = {old: new for new, old in record.old_names.items()}
        sizes = {new_names.get(name, name): old for name, old in record.old_sizes.items()}
        # With a cache, the data is whole texts, which a step does not take.
        options = replace(options, data=()) if record.sequence else options
        return NewSizes(changed, sizes, single).result(options)

    def _check_steps(
        self, original: LoadedModel, result: models.Model, record: Record, options: CheckOptions
    ) -> CheckResult:
        from planish.checking.compare.steps import StepComparison
        from planish.execution.loaded_model import LoadedModel

        def after(surgery: Surgery) -> LoadedModel:
            model = original.copy()
            surgery.apply(model.module, Run(), self.options)
            return model

        first = self.surgery.before_cache
        before = after(first) if first.inputs or first.outputs or first.freeze else original
        mapping = _mapping(replace(record, slices={}))
        assert record.sequence is not None
        steps = StepComparison(
            before, LoadedModel.open(result), record.sequence, record.slices, mapping
        )
        # Where its sizes do not suit the original's texts, the surgery without them stands in.
        if not steps.can_step or record.old_sizes:
            steps.after = after(replace(self.surgery, input_shapes=(), dim=()))
        return steps.result(options)


def _without_rounded_activations(model: LoadedModel) -> LoadedModel:
    """Standard ops cannot say that a product may round its operand, so theirs is the exact one."""

    def rounding(module: ModuleOp) -> list[nn.MatMulNBits]:
        return [op for op in walk(module) if isinstance(op, nn.MatMulNBits) and op.runtimes_differ]

    if rounding(model.module):
        model = model.copy()
        for op in rounding(model.module):
            del op.attributes["accuracy_level"]
    return model


def _mapping(record: Record) -> InterfaceMapping:
    from planish.checking.options import InterfaceMapping

    new_names = {old: new for new, old in record.old_names.items()}
    functions = record.raw | {name: itemgetter(index) for name, index in record.slices.items()}
    conversions = {new_names.get(name, name): function for name, function in functions.items()}
    return InterfaceMapping(record.old_names, conversions, record.frozen, record.shapes)


def _with_mapping(options: CheckOptions, record: Record) -> CheckOptions:
    # Adding the mean back would absorb tiny values.
    edge_values = options.edge_values and not record.raw
    return replace(options, mapping=_mapping(record), edge_values=edge_values)


@contextmanager
def python_warnings(stacklevel: int = 5) -> Iterator[Listener]:
    """For a public function: the run's warnings, at its caller's line, once the block is done."""
    yield (collected := Diagnostics())
    for warning in collected.warnings:
        warnings.warn(warning.message, stacklevel=stacklevel)


class Diagnostics(Listener):
    def __init__(self) -> None:
        self.warnings: list[Diagnostic] = []

    def diagnostic(self, diagnostic: Diagnostic) -> None:
        if diagnostic.severity == "warning":
            self.warnings.append(diagnostic)
