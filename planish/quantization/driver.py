"""The one path that `planish quantize`, `planish.quantize` and `nn-quantize` share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from rich.filesize import decimal
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.checking.inputs.data import MOST_SAMPLES
from planish.checking.inputs.samples import Sample, SampleData, SampleReader
from planish.checking.measuring.measurement import Measurement
from planish.checking.measuring.quality import Qualities
from planish.checking.metrics import METRICS
from planish.dialects import model, names, nn
from planish.dialects.dtypes import F32
from planish.dialects.inference import walk
from planish.execution.loaded_model import LoadedModel
from planish.execution.subgraph import duplicate
from planish.formats import models
from planish.formats.footprint import count_ops
from planish.quantization.application import apply, legalize_floats
from planish.quantization.calibration import Calibration, calibrate
from planish.quantization.candidates import Candidates
from planish.quantization.caution import with_wide_weights
from planish.quantization.estimates import Estimates
from planish.quantization.exclusion import Exclusion
from planish.quantization.layers import refuse_quantized
from planish.quantization.options import QuantizeOptions
from planish.quantization.own_text import written_samples
from planish.quantization.planning import plan
from planish.quantization.report import LayerSummary, QuantizeReport, floor_warnings
from planish.quantization.schemes import Scheme
from planish.quantization.search import Search
from planish.quantization.selection import LayerSelection, refuse_all_alone
from planish.quantization.speed import CostModel
from planish.quantization.token_scales import calibrate_scales
from planish.quantization.trials import Trials, hold_out, is_tried_without_data
from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError, first_few
from planish.support.option_names import option
from planish.transforms import pipelines
from planish.transforms.legalize.legalization import require_legal_ports
from planish.transforms.rewrite.driver import pass_for
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import open_target, target_kind
from planish.transforms.surgery.cutting import require_typed_ports
from planish.transforms.surgery.editing.interface import Record
from planish.transforms.surgery.padding.suggestion import could_skip_padding
from planish.transforms.targets.onnx.newer_opset import NewerOpset
from planish.transforms.targets.onnxruntime.installed import is_too_new, running_here

_MOST_TELLING_SAMPLES = 16


@dataclass(frozen=True)
class WholeModel:
    """What a command or a function adds to the pass: surgery, and a file to measure and report."""

    change_interface: Callable[[ModuleOp, Options, Run], tuple[Record, Options]]
    """Does the surgery, and gives the options with which to optimize its result."""
    original: Callable[[], LoadedModel] | None
    """Opens the input again, if that has the interface of the result. It saves a copy."""
    wants_report: bool
    save: Callable[[ModuleOp, Path], None] = models.save
    output: Path = Path("model.onnx")


def quantize(
    module: ModuleOp,
    data: SampleData | None,
    options: QuantizeOptions,
    pipeline: Options,
    run: Run,
    whole: WholeModel | None = None,
) -> tuple[ModuleOp, QuantizeReport | None]:
    """Returns the quantised model: `module`, or with `whole` perhaps a copy. It needs a workspace.

    A target with integer ops of its own gets the model quantised as ONNX, and then lowered.
    """
    options.validate(pipeline, has_data=data is not None)
    refuse_quantized(module)
    target = target_kind(pipeline.target)
    as_onnx = pipeline
    if target.computes_in_integers:
        options, as_onnx = replace(options, static=True), replace(pipeline, target=Options.target)
    as_onnx = running_here(as_onnx)
    wants_report = whole is not None and whole.wants_report
    has_floor = data is not None and (whole is not None or options.keeps_floor)
    measures = options.has_budget or wants_report or has_floor

    exclusion = Exclusion(options.exclude, module)
    newer_opset = NewerOpset(module)
    hints = wants_report and as_onnx.opset is None and pipeline.max_opset is None
    watched = replace(run, listeners=[*run.listeners, exclusion, *[newer_opset] * hints])
    original = whole.original if whole and not is_too_new(module) else None
    float_model = original or partial(_copied, module)
    samples, reference = _optimize(module, data, as_onnx, watched, whole, measures)
    if data is None and (samples := written_samples(module)) and reference is None:
        reference = float_model()
    run.rewrites = watched.rewrites
    gain = newer_opset.gain(count_ops(module).total()) if hints else None
    is_padded = wants_report and could_skip_padding(module, pipeline)
    if target.computes_in_integers:
        require_legal_ports(module, open_target(module, pipeline))  # before the long work

    metric = METRICS.get(options.metric or "")
    qualities = Qualities(LoadedModel(module), metric, options.max_error, reference)
    is_tried = not samples and options.keeps_floor and is_tried_without_data(qualities, module)
    if is_tried and reference is None:
        reference = float_model()
    calibrating, held_out = hold_out(samples, qualities, options)
    run.samples = [sample.feeds for sample in held_out or samples]  # for the runtime's trial
    selection = LayerSelection(
        module,
        options,
        as_onnx,
        exclusion.ops_in(module),
        bool(samples),
        target.computes_in_integers,
    )
    calibration = calibrate(selection, calibrating, run)
    if (whole or options.has_budget) and not selection.choices:
        refuse_all_alone(selection.left_alone)
    for message in _warnings(calibration):
        run.say(module, Diagnostic("warning", message))

    trials = None
    if reference:
        runtime = open_target(module, as_onnx).checking_engine
        save, output = (whole.save, whole.output) if whole else (models.save, WholeModel.output)
        trials = Trials(reference, held_out or samples, qualities, save, output, runtime)
        qualities.recognize_classes(trials.float_outputs(_MOST_TELLING_SAMPLES))
    result, layers = _plan_and_apply(
        calibration, trials, run, wants_report, is_tried, in_place=whole is None
    )

    report = None
    if trials and (samples or wants_report or options.max_size):
        times = wants_report and not target.computes_in_integers
        measured = _measure(result, trials, options, run, bool(samples or wants_report), times)
        if layers and measured:
            outputs = {} if measured.failure else trials.qualities.outputs
            counts = len(calibrating), len(held_out)
            advice = gain, is_padded
            report = QuantizeReport(measured, outputs, layers, *counts, options, pipeline, *advice)
    if target.computes_in_integers:
        pass_for(target.passes[-1], pipeline).run_alone(result, run)
    return result, report


def _optimize(
    module: ModuleOp,
    data: SampleData | None,
    pipeline: Options,
    run: Run,
    whole: WholeModel | None,
    needs_reference: bool,
) -> tuple[list[Sample], LoadedModel | None]:
    """Gives the samples, and the float model with the result's interface if that is needed."""
    pipeline, is_unread = _opening_weights(module, pipeline), is_too_new(module)
    for step in pipelines.BEFORE_SURGERY:
        pass_for(step, Options(disable=pipeline.disable)).run_alone(module, run)
    own_inputs = [port.name for port in model.inputs(model.main_function(module))]
    record = Record()
    if whole:
        record, pipeline = whole.change_interface(module, pipeline, run)
    samples = [] if data is None else _read_samples(data, module, own_inputs, record, run)
    reference = None
    if needs_reference and whole and whole.original:
        reference = whole.original()
    elif needs_reference:
        reference = _copied(module)
    pass_for(pipelines.BEFORE_CALIBRATION, pipeline).run_alone(module, run)
    if needs_reference and is_unread:  # the installed runtime loads only the lowered model
        reference = _copied(module)
    if whole:
        require_typed_ports(module, record)
    return samples, reference


def _copied(module: ModuleOp) -> LoadedModel:
    return LoadedModel(duplicate(module))


def _opening_weights(module: ModuleOp, pipeline: Options) -> Options:
    """The options that bring weights in 16 bits, or inside a vendor's op, into the plain."""
    large = [op for op in walk(module) if isinstance(op, nn.Constant) and not op.value.is_small]
    floats = [op for op in large if op.value.dtype.is_float and len(op.value.shape) > 1]
    if any(op.value.dtype.bits < F32.bits for op in floats):
        pipeline = replace(pipeline, dtype="fp32")
    if any(isinstance(use.operation, nn.VendorOp) for op in floats for use in op.result.uses):
        pipeline = replace(pipeline, standard_ops=True)
    return pipeline


def _read_samples(
    data: SampleData, module: ModuleOp, old_inputs: list[str], record: Record, run: Run
) -> list[Sample]:
    new_names = {old: new for new, old in record.old_names.items()}
    reader = SampleReader(model.inputs(model.main_function(module)), old_inputs, new_names)
    samples = reader.read(data)
    if reader.has_more:
        run.say(module, Diagnostic("warning", f"only the first {MOST_SAMPLES} samples are used"))
    return samples


def _warnings(calibration: Calibration) -> Iterator[str]:
    selection = calibration.selection
    if calibration.outliers and not selection.is_for_lowering:
        ops = (x.owner for x in calibration.outliers if isinstance(x.owner, Operation))
        listed = first_few((f"'{names.display_name(op)}'" for op in ops), 1)
        yield f"outliers do not fit 8 bits, so floats are kept after {listed}"
    if selection.options.bits == 4 and {s.bits for s in selection.at(4).values()} == {8}:
        yield "no layer of this model takes 4 bits, so all have 8"


def _plan_and_apply(
    calibration: Calibration,
    trials: Trials | None,
    run: Run,
    wants_summary: bool,
    is_tried: bool,
    *,
    in_place: bool,
) -> tuple[ModuleOp, LayerSummary | None]:
    selection, search = calibration.selection, None
    options, assignment = selection.options, selection.at(selection.options.bits or 8)
    costs = CostModel(calibration, assignment) if options.keeps_floor else None
    if costs:
        assignment = costs.fastest({})[0]
    if not calibration.observer and not options.has_budget and not options.all_activations:
        assignment = with_wide_weights(calibration, assignment)
    fastest, estimates = assignment, None
    if trials:
        estimates = calibrate_scales(calibration, assignment, trials.qualities)
    if trials and (options.has_budget or is_tried or (costs and calibration.observer)):
        search = Search(Candidates(calibration, trials), costs)
        assignment = search.best_assignment(assignment)
    rounded = {layer: scheme for layer, scheme in assignment.items() if scheme is not Scheme.FLOAT}
    left_alone = [*selection.left_alone, *selection.left_exact(assignment)]
    if trials and assignment and not rounded:
        refuse_all_alone(left_alone)
    summary = None
    if trials and wants_summary:  # it runs the float model, so it comes before that changes
        ranked = (search and search.estimates) or (estimates if assignment == fastest else None)
        estimates = ranked or Estimates(calibration, rounded, trials.qualities, 1)
        summary = LayerSummary.of(rounded, left_alone, estimates)
    chosen = search.candidates.of(assignment) if search else None
    if chosen and chosen.caveat:
        run.say(selection.module, Diagnostic("warning", chosen.caveat))
    if chosen and not in_place:  # a pass's remarks and counts must come from its own run
        for warning in chosen.said.warnings:
            run.say(chosen.module, warning)
        return chosen.module, summary
    planned = plan(calibration, assignment)
    legalize_floats(planned.opset, selection.module, selection.pipeline, run)
    apply(planned, selection.module, selection.pipeline, run)
    return selection.module, summary


def _measure(
    result: ModuleOp, trials: Trials, options: QuantizeOptions, run: Run, runs: bool, times: bool
) -> Measurement | None:
    """Raises if a budget is missed. Unless it `runs` the result, it only weighs it."""
    size, most = trials.write(result), options.max_error
    if options.max_size is not None and size > options.max_size:
        raise PlanishError(
            f"{option('max_size')} {decimal(options.max_size)} cannot be met, so nothing was "
            f"written; the smallest result has {decimal(size)} ({size} bytes)"
        )
    measured = trials.measure(times=times, must_succeed=most is not None) if runs else None
    if measured is None or not trials.samples:
        return measured
    name, quality = trials.qualities.worst
    if most is not None and quality.error > most:
        cause = f"{option('max_error', most)} cannot be met, so nothing was written"
        reached = f"the {quality.metric.value} of '{name}' is {quality.error:.3g}"
        raise PlanishError(f"{cause}; at best, {reached}, at {decimal(size)}")
    for message in floor_warnings(measured, trials.qualities.outputs, options):
        run.say(result, Diagnostic("warning", message))
    return measured
