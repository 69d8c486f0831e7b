"""`planish optimize`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from planish._job import Job
from planish.formats import models
from planish.formats.footprint import Footprint, stored_bytes
from planish.formats.onnx.bindings import newest_opset
from planish.support.errors import PlanishError, located
from planish.support.files import written_sizes
from planish.tools.cli import check_flags, optimize_checks
from planish.tools.cli.optimize_report import Report
from planish.tools.entry import declare_outputs
from planish.transforms import registry
from planish.transforms.engine.options import Options
from planish.transforms.engine.run import Run
from planish.transforms.surgery.cutting import require_typed_ports
from planish.transforms.targets.onnx.newer_opset import NewerOpset


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, help="an .onnx, .onnxtxt or .mlir file")
    add("second", type=Path, nargs="?", metavar="output", help="the same as -o")
    add("-o", "--output", type=Path, metavar="FILE", help="where to write; it may be the input")
    targets = f"{', '.join(registry.TARGET_NAMES)} or a .toml profile (default: %(default)s)"
    add("--target", default=Options.target, help=targets)
    add(
        "--best-effort", action="store_true", help="write it even if some ops do not fit the target"
    )
    add("--opset", "--target-opset", type=_opset, metavar="N", help="write exactly this opset")
    add("--exact", action="store_true", help="only rewrites that keep every bit of every result")
    add("--freeze-random", action="store_true", help="replace dropout-like random ops by constants")
    for flag in ("enable", "disable"):
        what = f"{flag} a pass or a rule; repeat it, or separate names with commas"
        add(f"--{flag}", action="extend", type=_names, default=[], metavar="NAME", help=what)
    add("--max-opset", type=int, metavar="N", help="raise the opset up to N where a fusion gains")
    add("--standard-ops", action="store_true", help="rewrite a runtime's own ops into ONNX's")
    add(
        "--size-threshold",
        type=int,
        default=Options.size_threshold,
        metavar="BYTES",
        help="how much one fold may grow the file (default: %(default)s)",
    )
    add(
        "--save-as-external-data",
        action="store_true",
        help="write the weights to OUTPUT.data, as happens anyway above 2 GB",
    )
    add(
        "--weights",
        choices=("inline", "parameters"),
        help="for MLIR: as blobs in the text (the default), or in OUTPUT.safetensors for IREE",
    )
    add("--strip-metadata", action="store_true", help="drop doc strings and the nodes' metadata")
    add("--value-info", action="store_true", help="also name the inner values' sizes, for viewers")
    add("--json", action="store_true", help="print the report as JSON")
    add("--remarks", action="store_true", help="say why each rule that matched declined")
    optimize_checks.add_arguments(parser)
    _add_surgery(parser)


def _add_surgery(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("model surgery").add_argument
    many = partial(add, nargs="+", action="extend")
    shapes = ("--input-shapes", "--overwrite-input-shape")
    many(*shapes, metavar="NAME:SIZES", help="numbers or names, as in x:batch,3,224,224")
    many("--dim", metavar="NAME=SIZE", help="set a named dimension everywhere")
    many("--inputs", metavar="NAME[:TYPE]", help="start the model at these values, or globs")
    many("--outputs", metavar="NAME[:TYPE[:SIZES]]", help="end it at these, as in 'present.*'")
    many("--rename", metavar="OLD=NEW", help="rename an input, an output or another value")
    many("--freeze", metavar="NAME=VALUE", help="make an input a number, a list or a .npy file")
    add("--dtype", type=str.lower, choices=("fp16", "bf16", "fp32"), help="compute in this type")
    add("--convert-interface", action="store_true", help="give inputs and outputs --dtype too")
    many("--mean", metavar="[NAME:]A,B,C", help="subtract these from the input's channels")
    many("--scale", metavar="[NAME:]A,B,C", help="then divide its channels by these")
    add("--reverse-channels", action="store_true", help="take BGR for RGB, or the reverse")
    add("--layout", metavar="[NAME:]nhwc", help="take the input with its channels last")


def _opset(text: str) -> int:
    if text.lower() == "latest":
        return newest_opset()
    if not text.strip().isdigit():
        raise ArgumentTypeError(f"'{text}' is neither a number nor 'latest'")
    return int(text)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _choose_writer(arguments: Namespace, output: Path) -> Callable[[ModuleOp, Path], None]:
    target = f"--target {arguments.target}"
    if registry.target_kind(arguments.target).writes_onnx:
        if arguments.weights:
            others = (n for n in registry.TARGET_NAMES if not registry.target_kind(n).writes_onnx)
            raise PlanishError(f"--weights applies only to --target {' or '.join(others)}")
        return optimize_checks.writer(arguments)
    if models.is_onnx(output):
        raise PlanishError(f"{target} writes MLIR, so name a .mlir file", str(output))
    for flag in ("opset", "save-as-external-data", "check", "best-effort", "value-info"):
        if getattr(arguments, flag.replace("-", "_")):
            raise PlanishError(f"--{flag} is for ONNX models, but {target} writes MLIR")
    from planish.formats import lowered

    return partial(lowered.save, as_parameters=arguments.weights == "parameters")


def run(arguments: Namespace) -> int:
    if (output := arguments.output or arguments.second) is None:
        raise PlanishError("say where to write, with -o FILE or as a second argument")
    if arguments.output and arguments.second:
        raise PlanishError(f"there are two outputs: {arguments.second} and {arguments.output}")
    declare_outputs(output, replaceable=arguments.input)
    with models.terms_for(arguments.input):
        return _optimize(arguments, output)


def _optimize(arguments: Namespace, output: Path) -> int:
    job = Job.of(arguments.input, vars(arguments))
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
