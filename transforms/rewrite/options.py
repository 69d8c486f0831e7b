"""What a user can ask of the pipeline, and of any one pass."""

from dataclasses import dataclass, fields

from xdsl.utils.arg_spec import ArgSpecConvertible

from planish.support import parsers
from planish.support.option_names import register_pass_options
from planish.support.options import Section, declare, switch
from planish.transforms import registry

_NAMED = "a pass or a rule; repeat it, or separate names with commas"

DTYPE_NAMES = ("fp16", "bf16", "fp32")


@dataclass(frozen=True)
class Options(ArgSpecConvertible):
    name = "options"

    target: str = declare(
        "onnx",
        parsers.TARGET,
        Section.TARGET,
        f"{', '.join(registry.TARGETS)} or a .toml profile (default: {{}})",
    )
    opset: int | None = declare(
        None,
        parsers.OPSET,
        Section.TARGET,
        "write exactly this opset",
        "N",
        flags=("--opset", "--target-opset"),
    )
    dtype: str | None = declare(
        None,
        parsers.DTYPE,
        Section.SURGERY,
        "compute in this type",
        choices=DTYPE_NAMES,
    )
    exact: bool = switch(Section.REWRITES, "only rewrites that keep every bit of every result")
    freeze_random: bool = switch(Section.REWRITES, "replace dropout-like random ops by constants")
    enable: tuple[str, ...] = declare(
        (), parsers.NAMES, Section.REWRITES, f"enable {_NAMED}", "NAME"
    )
    disable: tuple[str, ...] = declare(
        (), parsers.NAMES, Section.REWRITES, f"disable {_NAMED}", "NAME"
    )
    max_opset: int | None = declare(
        None, parsers.INTEGER, Section.TARGET, "raise the opset up to N where a fusion gains", "N"
    )
    size_threshold: int = declare(
        1024,
        parsers.BYTES,
        Section.REWRITES,
        "how much one fold may grow the file (default: {})",
        "BYTES",
    )
    standard_ops: bool = switch(Section.TARGET, "rewrite a runtime's own ops into ONNX's")
    best_effort: bool = switch(Section.TARGET, "write it even if some ops do not fit the target")
    onnx_output: bool = False
    """The result is written as ONNX, so no rule makes a plugin's op that has no name there."""
    runs_here: bool = False
    """The result is run on this machine, so it keeps to what the installed runtime can load."""
    convert_interface: bool = switch(
        Section.SURGERY,
        "give inputs and outputs --dtype too, or 8 bits for a quantised model in TOSA",
    )


OPTION_NAMES = frozenset(field.name for field in fields(Options))
register_pass_options(OPTION_NAMES)

SELECTING = frozenset({"enable", "disable"})
"""The options that choose among a pass's rules."""
CREATING = SELECTING | {"target", "opset", "max_opset", "standard_ops", "onnx_output", "exact"}
"""The options that choose among a pass's rules, or decide which ops a rule may create."""
