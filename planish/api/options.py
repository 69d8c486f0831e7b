"""The options of checking and of writing. `Options` has the pipeline's, and `Surgery` the rest."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from planish.execution.engine_names import ENGINES
from planish.support import parsers
from planish.support.options import Section, declare, switch

if TYPE_CHECKING:
    from planish.checking.inputs.data import Data
    from planish.checking.options import CheckOptions


@dataclass(frozen=True)
class CheckingOptions:
    """What users say of a check. `CheckOptions` adds what follows from the changes to a model."""

    check: bool | None = declare(
        None,
        parsers.SWITCH,
        Section.CHECK,
        "write only a result that is shown to compute the same, and else name the rule at fault; "
        "or, turned off, skip even the trial on the target's runtime",
        flags=("--check", "--no-check"),
    )
    data: Data = declare(
        (),
        parsers.DATA,
        Section.CHECK,
        "real inputs: a text file, images, recordings, .npz or .npy files, or a folder of those; "
        "the rest are generated",
        "PATH",
    )
    dims: Mapping[str, int] | None = declare(
        None,
        parsers.FIXED_DIMS,
        Section.CHECK,
        "the size of a named dimension; repeat it, or separate sizes with commas",
        "NAME=SIZE",
    )
    rtol: float | None = declare(
        None, parsers.NUMBER, Section.CHECK, "relative tolerance (default: 1e-4 for float32)"
    )
    atol: float | None = declare(
        None, parsers.NUMBER, Section.CHECK, "absolute tolerance (default: scales with the output)"
    )
    engine: str = declare(
        "auto",
        parsers.WORD,
        Section.CHECK,
        "what runs the model; auto prefers ONNX Runtime (default: {})",
        choices=ENGINES,
    )

    def for_comparison(self) -> CheckOptions:
        from planish.checking.options import CheckOptions
        from planish.checking.tolerance import Tolerance

        tolerance = Tolerance(self.rtol, self.atol)
        return CheckOptions(self.engine, self.data, self.dims or {}, tolerance)


@dataclass(frozen=True)
class OutputOptions:
    save_as_external_data: bool = switch(
        Section.RESULT, "write the weights to OUTPUT.data, as happens anyway above 2 GB"
    )
    strip_metadata: bool = switch(Section.RESULT, "drop doc strings and the nodes' metadata")
    weights: str | None = declare(
        None,
        parsers.WORD,
        Section.RESULT,
        "for MLIR: as blobs in the text (the default), or in OUTPUT.safetensors for IREE",
        choices=("inline", "parameters"),
    )
    cache_bits: int | None = declare(
        None,
        parsers.INTEGER,
        Section.RESULT,
        "for a decoder's folder: hold the cache in 8 bits, which speeds up long texts",
        choices=("8",),
    )
    value_info: bool = switch(Section.RESULT, "also name the inner values' sizes, for viewers")


DATA_SUFFIX = "data_suffix"
"""Among the given options, what a folder's model adds to its name for that of its data file."""


FOR_FILES = ("save_as_external_data", "weights", "cache_bits")
"""The options that only the commands take, since the functions write no file."""
