"""What a user can ask of the quantiser."""

from dataclasses import dataclass

from planish.checking.metrics import METRICS
from planish.support import parsers
from planish.support.errors import PlanishError
from planish.support.option_names import option, register_pass_options
from planish.support.options import Section, declarations, declare, switch
from planish.transforms import registry
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.target import target_kind

_SECTION = Section.QUANTIZING


@dataclass(frozen=True)
class QuantizeOptions:
    bits: int | None = declare(
        None, parsers.INTEGER, _SECTION, "of the weights (default: 8)", choices=("8", "4")
    )
    max_size: int | None = declare(
        None, parsers.FILE_SIZE, _SECTION, "the least error within a size, as in 60MB", "SIZE"
    )
    max_error: float | None = declare(
        None, parsers.NUMBER, _SECTION, "the least size within an error", "ERROR"
    )
    metric: str | None = declare(
        None,
        parsers.WORD,
        _SECTION,
        "what error means (default: kl for logits, 1 - cosine for embeddings, else relative)",
        choices=tuple(METRICS),
    )
    static: bool = switch(_SECTION, "fix every range ahead of time, as NPUs need")
    weights_only: bool = switch(_SECTION, "keep all activations in floats, which saves only space")
    all_activations: bool = switch(
        _SECTION, "use 8-bit activations also where they gain no time or break the floor"
    )
    portable: bool = switch(_SECTION, "avoid saturation on x86 without VNNI")
    exclude: tuple[str, ...] = declare(
        (), parsers.GLOBS, _SECTION, "leave these ops alone: names, globs or types", "NAME"
    )

    @property
    def has_budget(self) -> bool:
        return self.max_size is not None or self.max_error is not None

    @property
    def keeps_floor(self) -> bool:
        """Whether the quantiser chooses the activations to round, and does not just as asked."""
        return not (self.static or self.all_activations or self.bits == 4)

    def validate(self, pipeline: Options, *, has_data: bool) -> None:
        bits, max_error, data, static = map(option, ("bits", "max_error", "data", "static"))
        if self.bits not in (None, 4, 8):
            raise PlanishError(f"{bits} is 8 or 4, not {self.bits}")
        if self.bits is not None and self.has_budget:
            raise PlanishError(f"a budget chooses each layer's bits, so give it without {bits}")
        if self.max_error is not None and not self.max_error > 0:
            raise PlanishError(f"{max_error} must be above 0, not {self.max_error:g}")
        if self.max_error is not None and not has_data:
            raise PlanishError(f"{max_error} needs {data}, on which the error is measured")
        if self.metric not in (None, *METRICS):
            known = ", ".join(METRICS)
            raise PlanishError(f"{option('metric')} is one of {known}, not '{self.metric}'")
        target, kind = option("target", pipeline.target), target_kind(pipeline.target)
        if not kind.computes_in_integers and not kind.writes_onnx:
            raise PlanishError(f"{target} takes no quantised model")
        if self.weights_only and (kind.computes_in_integers or self.static or self.all_activations):
            other = static if self.static else option("all_activations")
            cause = target if kind.computes_in_integers else other
            raise PlanishError(f"{cause} rounds activations, but {option('weights_only')} does not")
        if not has_data and (kind.computes_in_integers or self.static):
            cause = target if kind.computes_in_integers else static
            raise PlanishError(f"{cause} needs {data}, from which it takes the ranges")
        if kind.computes_in_integers and self.max_size is not None:
            raise PlanishError(f"{option('max_size')} is for ONNX models, but {target} writes MLIR")
        if pipeline.convert_interface and not (self.static or kind.computes_in_integers):
            names = (name for name in registry.TARGETS if target_kind(name).computes_in_integers)
            targets = " or ".join(option("target", name) for name in names)
            raise PlanishError(f"8-bit ports are only for {targets}, or with {static}")


register_pass_options([*declarations(QuantizeOptions), "data"])
