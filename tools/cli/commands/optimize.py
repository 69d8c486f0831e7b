"""`planish optimize`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from planish.api.job import Job
from planish.formats import models
from planish.formats.footprint import Footprint, stored_bytes
from planish.support.errors import PlanishError, located
from planish.support.files import written_sizes
from planish.tools.cli import check_flags, job_flags, optimize_checks
from planish.tools.cli.optimize_report import Report
from planish.transforms import registry
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import target_kind
from planish.transforms.surgery.cutting import require_typed_ports
from planish.transforms.targets.onnx.newer_opset import NewerOpset

EXAMPLES = (
    "model.onnx -o small.onnx --check",
    "model.onnx -o fitted.onnx --target openvino --dim batch=1",
    "exported.mlir -o model.onnx --max-opset 23",
)


def add_arguments(parser: ArgumentParser) -> None:
    add = job_flags.add_files(parser).add_argument
    add(
        "--weights",
        choices=("inline", "parameters"),
        help="for MLIR: as blobs in the text (the default), or in OUTPUT.safetensors for IREE",
    )
    add("--value-info", action="store_true", help="also name the inner values' sizes, for viewers")
    add = job_flags.add_target(parser).add_argument
    add("--standard-ops", action="store_true", help="rewrite a runtime's own ops into ONNX's")
    add = (rules := job_flags.add_rules(parser)).add_argument
    add("--exact", action="store_true", help="only rewrites that keep every bit of every result")
    add("--freeze-random", action="store_true", help="replace dropout-like random ops by constants")
    add(
        "--size-threshold",
        type=int,
        default=Options.size_threshold,
        metavar="BYTES",
        help="how much one fold may grow the file (default: %(default)s)",
    )
    add("--remarks", action="store_true", help="say why each rule that matched declined")
    optimize_checks.add_explain(rules)
    optimize_checks.add_arguments(parser)
    add = job_flags.add_surgery(parser).add_argument
    add("--dtype", type=str.lower, choices=("fp16", "bf16", "fp32"), help="compute in this type")
    add(
        "--convert-interface",
        action="store_true",
        help="give inputs and outputs --dtype too, or 8 bits for a quantised model in TOSA",
    )


def _choose_writer(arguments: Namespace, output: Path) -> Callable[[ModuleOp, Path], None]:
    kind = target_kind(arguments.target)
    is_default = arguments.weights == "inline" and not kind.writes_onnx
    if arguments.weights and not (kind.takes_parameters or is_default):
        others = (n for n in registry.TARGETS if target_kind(n).takes_parameters)
        raise PlanishError(f"--weights applies only to --target {' or '.join(others)}")
    if kind.writes_onnx:
        return optimize_checks.writer(arguments)
    return job_flags.mlir_writer(arguments, output)


def run(arguments: Namespace) -> int:
    output = job_flags.declared_output(arguments, may_replace_input=True)
    with models.terms_for(arguments.input):
        return _optimize(arguments, output)


def _optimize(arguments: Namespace, output: Path) -> int:
    job = Job.of(arguments.input, vars(arguments), onnx_output=output.suffix.lower() != ".mlir")
    save = _choose_writer(arguments, output)
    module = job.load()
    report = Report(arguments.json, Footprint.of(module, stored_bytes(module, arguments.input)))
    newer_opset = NewerOpset(module)
    with optimize_checks.listeners(arguments, module, report) as listeners:
        is_opset_chosen = arguments.opset is not None or arguments.max_opset is not None
        state = Run(listeners if is_opset_chosen else [*listeners, newer_opset])
        record = job.carry_out(module, state)
    if output.suffix.lower() != ".mlir":
        with located(arguments.input):
            require_typed_ports(module, record)
    if arguments.check:
        report.add_check(result := optimize_checks.check(arguments, job, module, output))
        if not result:
            report.finish(None, state.fired, None)
            return check_flags.STATUS[result.verdict]
    with written_sizes() as sizes:
        save(module, output)
    after = Footprint.of(module, sum(sizes.values()))
    report.finish(after, state.fired, newer_opset.gain(after.nodes))
    return 0
