"""`planish.check`."""

from collections.abc import Mapping

from planish.api.arguments import parsing_arguments
from planish.checking.compare.comparison import Comparison
from planish.checking.inputs.data import Data
from planish.checking.options import CheckOptions
from planish.checking.result import CheckResult
from planish.checking.tolerance import Tolerance
from planish.conversion import frontends
from planish.execution.child_process import workspace
from planish.execution.loaded_model import LoadedModel
from planish.formats import models

__all__ = ["CheckResult", "check"]


@parsing_arguments()
def check(
    before: models.Model,
    after: models.Model,
    *,
    data: Data = (),
    dims: Mapping[str, int] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    engine: str = "auto",
) -> CheckResult:
    """Whether `after` computes the same as `before`. Each is a `ModelProto` or a path.

    The arguments mirror the flags of `planish check`; `data` may also be arrays by input name.
    A file or an argument that cannot be used raises `PlanishError`.
    """
    options = CheckOptions(engine, data, dims or {}, Tolerance(rtol, atol))
    with workspace(), models.terms_for(before):
        comparison = Comparison(LoadedModel.open(before, frontends.load), options)
        if models.is_mlir(after):
            return comparison.against(LoadedModel.open(after, frontends.load))
        return comparison.against(after)  # an invalid ONNX model counts as a difference
