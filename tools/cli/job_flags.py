"""The flags that `planish optimize` and `planish quantize` share."""

from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace, _ArgumentGroup
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from planish.formats.onnx.proto.bindings import newest_opset
from planish.support.errors import PlanishError
from planish.tools.entry import declare_outputs
from planish.transforms import registry
from planish.transforms.rewrite.options import Options


def add_files(parser: ArgumentParser) -> _ArgumentGroup:
    add = parser.add_argument
    add("input", type=Path, help="ONNX, textual IR or StableHLO")
    add("second", type=Path, nargs="?", metavar="output", help="the same as -o")
    parser.usage = "%(prog)s input -o output [options]"
    add = (group := parser.add_argument_group("the result")).add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="where to write")
    add(
        "--save-as-external-data",
        action="store_true",
        help="write the weights to OUTPUT.data, as happens anyway above 2 GB",
    )
    add("--strip-metadata", action="store_true", help="drop doc strings and the nodes' metadata")
    add("--json", action="store_true", help="print the report as JSON")
    return group


def declared_output(arguments: Namespace, *, may_replace_input: bool) -> Path:
    if (output := arguments.output or arguments.second) is None:
        raise PlanishError("say where to write, with -o FILE or as a second argument")
    if arguments.output and arguments.second:
        raise PlanishError(f"there are two outputs: {arguments.second} and {arguments.output}")
    output = Path("/dev/stdout") if str(output) == "-" else output
    declare_outputs(output, replaceable=arguments.input if may_replace_input else None)
    return Path(output)


def mlir_writer(arguments: Namespace, output: Path) -> Callable[[ModuleOp, Path], None]:
    """For a target that writes other dialects."""
    from planish.formats import lowered, models

    target = f"--target {arguments.target}"
    if models.is_onnx(output):
        raise PlanishError(f"{target} writes MLIR, so name a .mlir file", str(output))
    for flag in ("opset", "save-as-external-data", "check", "best-effort", "value-info"):
        if getattr(arguments, flag.replace("-", "_"), None):
            raise PlanishError(f"--{flag} is for ONNX models, but {target} writes MLIR")
    return partial(lowered.save, as_parameters=getattr(arguments, "weights", "") == "parameters")


def add_target(parser: ArgumentParser) -> _ArgumentGroup:
    add = (group := parser.add_argument_group("where it must run")).add_argument
    targets = f"{', '.join(registry.TARGETS)} or a .toml profile (default: %(default)s)"
    add("--target", default=Options.target, help=targets)
    add(
        "--best-effort", action="store_true", help="write it even if some ops do not fit the target"
    )
    add("--opset", "--target-opset", type=_opset, metavar="N", help="write exactly this opset")
    add("--max-opset", type=int, metavar="N", help="raise the opset up to N where a fusion gains")
    return group


def add_rules(parser: ArgumentParser) -> _ArgumentGroup:
    add = (group := parser.add_argument_group("choosing rewrites")).add_argument
    for flag in ("enable", "disable"):
        what = f"{flag} a pass or a rule; repeat it, or separate names with commas"
        add(f"--{flag}", action="extend", type=_names, default=[], metavar="NAME", help=what)
    return group


def add_surgery(parser: ArgumentParser) -> _ArgumentGroup:
    add = (group := parser.add_argument_group("model surgery")).add_argument
    many = partial(add, nargs="+", action="extend")
    shapes = ("--input-shapes", "--overwrite-input-shape")
    many(*shapes, metavar="NAME:SIZES", help="numbers or names, as in x:batch,3,224,224")
    many("--dim", metavar="NAME=SIZE", help="set a named dimension everywhere")
    many("--inputs", metavar="NAME[:TYPE]", help="start the model at these values, or globs")
    many("--outputs", metavar="NAME[:TYPE[:SIZES]]", help="end it at these, as in 'present.*'")
    many("--rename", metavar="OLD=NEW", help="rename an input, an output or another value")
    many("--freeze", metavar="NAME=VALUE", help="make an input a number, a list or a .npy file")
    add("--kv-cache", action="store_true", help="make a causal model take only the new tokens")
    many(
        "--output-slice",
        metavar="NAME[INDEX]",
        help="keep part of an output, as in 'logits[:, -1]'",
    )
    many("--mean", metavar="[NAME:]A,B,C", help="subtract these from the input's channels")
    many("--scale", metavar="[NAME:]A,B,C", help="then divide its channels by these")
    reverse = "take BGR for RGB, or the reverse; name the inputs if several could be meant"
    add("--reverse-channels", nargs="*", action=_NamesOrTrue, metavar="NAME", help=reverse)
    many("--layout", metavar="[NAME:]nhwc", help="take the channels last, or with nchw first")
    return group


class _NamesOrTrue(Action):
    """Collects the names after a flag, which is a switch where it has none."""

    def __call__(self, _: ArgumentParser, found: Namespace, names: Any, __: Any = None) -> None:
        earlier = getattr(found, self.dest)
        setattr(found, self.dest, [*(earlier if isinstance(earlier, list) else ()), *names] or True)


def _opset(text: str) -> int:
    if text.lower() == "latest":
        return newest_opset()
    if not text.strip().isdigit():
        raise ArgumentTypeError(f"'{text}' is neither a number nor 'latest'")
    return int(text)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]
