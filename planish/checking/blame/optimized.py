"""Checks an optimized model against its original, allowing for what the user asked to change."""

from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from planish.checking.blame.find_rewrite import RewriteBisector, Transform
from planish.checking.compare.new_sizes import NewSizes
from planish.checking.compare.padded import PaddedComparison
from planish.checking.compare.steps import StepComparison
from planish.checking.options import CheckOptions, InterfaceMapping
from planish.checking.result import CheckResult, with_details
from planish.dialects import nn
from planish.dialects.inference import walk
from planish.execution.loaded_model import LoadedModel
from planish.execution.onnxruntime_releases import older_release
from planish.formats import models
from planish.formats.onnx.versions import standard_opset
from planish.support.option_names import option
from planish.transforms.precision.convert import ConvertPrecision, float_type
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run, hearing_all_runs
from planish.transforms.surgery import Surgery
from planish.transforms.surgery.editing.interface import Record
from planish.transforms.targets.onnxruntime.installed import why_raised_too_far

_NORM_TOLERANCES = {"float16": 0.02, "bfloat16": 0.1, "float32": 5e-3}
"""The length of an output's error that `dtype` may cause, as a share of the output's length."""


@dataclass(frozen=True)
class OptimizationCheck:
    """Knows how a model was optimized, so that it can repeat that to blame a rule."""

    surgery: Surgery
    pipeline: Options
    whole: Transform
    """The function that runs the surgery, and then the passes."""
    passes: Transform

    @hearing_all_runs()  # the rewrites that it repeats have been heard of
    def check(
        self,
        original: LoadedModel,
        result: models.Model,
        options: CheckOptions,
        case_path: Path | None,
    ) -> CheckResult:
        """Compares `result` with `original`, and blames a rule for a difference."""
        if options.engine in ("auto", "onnxruntime") and (
            cause := self._why_unread(original, result)
        ):
            advice = f"to check it all the same, give {option('engine', 'builtin')}"
            return CheckResult("unknown", cause, (advice,))
        options = self._allowing_for_rounding(options)
        if self.pipeline.standard_ops:
            original = _without_rounded_activations(original)
        changed, record = original, Record()
        if not self.surgery.is_empty:
            changed, record = self._after(self.surgery, original)
        if record.old_sizes:
            resized = self._check_new_sizes(original, changed, record, options)
            if not resized:
                return resized
        if record.sequence is not None or record.padding is not None:
            compare = self._check_steps if record.sequence else self._check_padding
            whole = compare(original, result, record, options)
            # The data is texts without a past, and no step ever gets a past of extreme values.
            generated = replace(options, data=(), edge_values=False)
            outcome = RewriteBisector(changed, self.passes, generated, case_path).check(result)
            if outcome.verdict == "different" or (whole and not outcome):
                return outcome
            return with_details(whole, *outcome.details)
        if record == Record() and not self.surgery.is_asked_for:
            return RewriteBisector(original, self.whole, options, case_path).check(result)
        if options.data or not record.is_complete or not original.has_port_names:
            return RewriteBisector(changed, self.passes, options, case_path).check(result)
        # Adding the mean back would absorb tiny values.
        edge_values = options.edge_values and not record.raw
        mapped = replace(options, mapping=_mapping(record), edge_values=edge_values)
        mapped = replace(mapped, compares_bits=options.compares_bits and not record.raw)
        return RewriteBisector(original, self.whole, mapped, case_path).check(result)

    def _why_unread(self, original: LoadedModel, result: models.Model) -> str | None:
        """No rule is at fault where an option asks for an opset that the runtime does not read."""
        if older_release() is None or not (self.pipeline.opset or self.pipeline.max_opset):
            return None
        opsets = (standard_opset(each.module) for each in (original, LoadedModel.open(result)))
        return why_raised_too_far(self.pipeline, *opsets)

    def _allowing_for_rounding(self, options: CheckOptions) -> CheckOptions:
        exact = self.pipeline.exact
        options = replace(options, edges_may_become_defined=not exact)
        if self.pipeline.dtype is None:
            return replace(options, compares_bits=exact)
        tolerance = options.tolerance
        if tolerance.is_default:
            norm = _NORM_TOLERANCES[float_type(self.pipeline.dtype).name]
            tolerance = replace(tolerance, norm=norm)
        return replace(
            options,
            tolerance=tolerance,
            edge_values=False,
            approximating=(ConvertPrecision.name,),
        )

    def _after(self, surgery: Surgery, original: LoadedModel) -> tuple[LoadedModel, Record]:
        changed = original.copy()
        return changed, surgery.apply(changed.module, Run(), self.pipeline)

    def _check_new_sizes(
        self, original: LoadedModel, changed: LoadedModel, record: Record, options: CheckOptions
    ) -> CheckResult:
        single = None
        if record.one_sample:
            surgery = replace(self.surgery, input_shapes=record.one_sample, dim=())
            single, _ = self._after(surgery, original)
        new_names = {old: new for new, old in record.old_names.items()}
        sizes = {new_names.get(name, name): old for name, old in record.old_sizes.items()}
        # With a cache, the data is whole texts, which a step does not take.
        options = replace(options, data=()) if record.sequence else options
        return NewSizes(changed, sizes, single).result(options)

    def _check_steps(
        self, original: LoadedModel, result: models.Model, record: Record, options: CheckOptions
    ) -> CheckResult:
        before, first = original, self.surgery.before_cache
        if first.inputs or first.outputs or first.freeze:
            before, _ = self._after(first, original)
        mapping = _mapping(replace(record, slices={}))
        assert record.sequence is not None
        steps = StepComparison(
            before, LoadedModel.open(result), record.sequence, record.slices, mapping
        )
        # Where its sizes do not suit the original's texts, the surgery without them stands in.
        if not steps.can_step or record.old_sizes:
            steps.after, _ = self._after(replace(self.surgery, input_shapes=(), dim=()), original)
        return steps.result(options)

    def _check_padding(
        self, original: LoadedModel, result: models.Model, record: Record, options: CheckOptions
    ) -> CheckResult:
        """Compares with the model that has all the other surgery, but whole outputs."""
        ports = record.padding
        assert ports is not None
        others = replace(self.surgery, skip_padding=False, output_slice=())
        before = original if others.is_empty else self._after(others, original)[0]
        new_names = {old: new for new, old in record.old_names.items()}
        cuts = {new_names.get(name, name): itemgetter(at) for name, at in record.slices.items()}
        return PaddedComparison(
            before,
            LoadedModel.open(result),
            InterfaceMapping(conversions=cuts),
            new_names.get(ports.mask, ports.mask),
            ports.filler,
            {new_names.get(name, name): clear for name, clear in ports.zeroing.items()},
        ).result(options)


def _without_rounded_activations(model: LoadedModel) -> LoadedModel:
    """Makes each product exact, since standard ops cannot say that one may round its operand."""

    def rounding(module: ModuleOp) -> list[nn.MatMulNBits]:
        return [op for op in walk(module) if isinstance(op, nn.MatMulNBits) and op.runtimes_differ]

    if rounding(model.module):
        model = model.copy()
        for op in rounding(model.module):
            del op.attributes["accuracy_level"]
    return model


def _mapping(record: Record) -> InterfaceMapping:
    new_names = {old: new for new, old in record.old_names.items()}
    functions = record.raw | {name: itemgetter(index) for name, index in record.slices.items()}
    conversions = {new_names.get(name, name): function for name, function in functions.items()}
    return InterfaceMapping(record.old_names, conversions, record.frozen, record.shapes)
