"""`planish quantize`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace
from functools import partial

from planish.api.arguments import byte_count
from planish.api.quantize_job import QuantizeJob
from planish.checking.metrics import METRICS
from planish.execution.child_process import workspace
from planish.formats import models
from planish.formats.footprint import Footprint, stored_bytes
from planish.support.progress import progress
from planish.tools.cli import job_flags
from planish.tools.cli.quantize_report import Report
from planish.tools.cli.remarks import Messages, PassProgress
from planish.transforms.rewrite.run import Run

EXAMPLES = (
    "model.onnx -o int8.onnx --data samples.npz",
    "model.onnx -o small.onnx --data samples.npz --max-size 60MB",
)


def add_arguments(parser: ArgumentParser) -> None:
    job_flags.add_files(parser)
    add = parser.add_argument_group("quantising").add_argument
    many = partial(add, nargs="+", action="extend")
    many(
        "--data",
        metavar="PATH",
        help="real inputs: FILE.npz, FILE.npy or NAME=FILE.npy with samples along the first axis, "
        "or a folder with a file for each set of inputs",
    )
    add("--bits", type=int, choices=(8, 4), help="of the weights (default: 8)")
    add("--max-size", type=_size, metavar="SIZE", help="the least error within a size, as in 60MB")
    add("--max-error", type=float, metavar="ERROR", help="the least size within an error")
    add(
        "--metric",
        type=str.lower,
        choices=METRICS,
        help="what error means (default: kl for logits, 1 - cosine for embeddings, else relative)",
    )
    add("--static", action="store_true", help="fix every range ahead of time, as NPUs need")
    add("--portable", action="store_true", help="avoid saturation on x86 without VNNI")
    many(
        "--exclude", default=[], metavar="NAME", help="leave these ops alone: names, globs or types"
    )
    job_flags.add_target(parser)
    job_flags.add_rules(parser)
    add = job_flags.add_surgery(parser).add_argument
    add("--convert-interface", action="store_true", help="round the inputs and outputs too")


def _size(text: str) -> int:
    try:
        return byte_count(text)
    except (ValueError, OverflowError):
        raise ArgumentTypeError(f"'{text}' is not a size, such as 60MB, 1.5GiB or 500kB") from None


def run(arguments: Namespace) -> int:
    # Nothing could bring the float weights back.
    output = job_flags.declared_output(arguments, may_replace_input=False)
    job = QuantizeJob.of(arguments.input, vars(arguments))
    save = partial(models.save, external_data=arguments.save_as_external_data)
    write = job_flags.mlir_writer(arguments, output) if job.lowering else save
    trial = output.with_suffix(".onnx") if job.lowering else output
    messages = Messages(keeps_remarks=False)
    with models.terms_for(arguments.input), workspace(), progress("Quantising") as begin:
        module, state = job.optimizing.load(), Run([PassProgress(begin), messages])
        before = Footprint.of(module, stored_bytes(module, arguments.input))
        quantizing = job.start(module, state, save, trial)
        result = quantizing.result()
        measured = replace(quantizing.measure(times=not job.lowering), before=before)
        summary = quantizing.summary()
        if job.lowering:
            job.lowering.lower(result, state)
            measured.notes.append(
                "the figures are those of the same model as ONNX, before lowering"
            )
            if not arguments.convert_interface:
                measured.notes.append("the ports are floats; an NPU needs --convert-interface")
        write(result, output)
    Report(measured, summary, quantizing, messages.warnings).print(as_json=arguments.json)
    return 0
