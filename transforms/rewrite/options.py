"""What a user can ask of the pipeline, and of any one pass."""

from dataclasses import dataclass, fields

from xdsl.utils.arg_spec import ArgSpecConvertible

from planish.support.option_names import register_pass_options


@dataclass(frozen=True)
class Options(ArgSpecConvertible):
    name = "options"

    target: str = "onnx"
    """A target's name, or the path of a profile."""
    opset: int | None = None
    """Write exactly this opset."""
    dtype: str | None = None
    """The float type to compute in."""
    exact: bool = False
    """Run only the rules that keep every bit of every result."""
    freeze_random: bool = False
    enable: tuple[str, ...] = ()
    """Names of passes or rules."""
    disable: tuple[str, ...] = ()
    max_opset: int | None = None
    """How far the opset may rise, where a fusion gains by it."""
    size_threshold: int = 1024
    """How many bytes one rewrite may add to the constants."""
    standard_ops: bool = False
    """Rewrite every vendor's op into standard ones."""
    best_effort: bool = False
    """Leave the ops that do not fit the target, with a warning."""
    onnx_output: bool = False
    """The result is written as ONNX, so no rule makes a plugin's op that has no name there."""
    convert_interface: bool = False
    """Give the inputs and outputs `dtype` or, for a target that computes in integers, bytes."""


OPTION_NAMES = frozenset(field.name for field in fields(Options))
register_pass_options(OPTION_NAMES)

SELECTING = frozenset({"enable", "disable"})
"""The options that choose among a pass's rules."""
CREATING = SELECTING | {"target", "opset", "max_opset", "standard_ops", "onnx_output", "exact"}
"""Those, and the ones that decide which ops a rule may create."""
