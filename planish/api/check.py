"""The driver of `planish check` and `planish.check`."""

from typing import Any

from planish.api.keywords import MODEL, taking
from planish.api.options import CheckingOptions
from planish.checking.compare.comparison import Comparison
from planish.checking.result import CheckResult
from planish.conversion import frontends
from planish.execution.child_process import workspace
from planish.execution.loaded_model import LoadedModel
from planish.formats import models
from planish.raw_data.options import ImageOptions, with_raw_data
from planish.support.options import Given, declarations, filled

__all__ = ["OPTIONS", "CheckResult", "check", "check_models"]

OPTIONS = declarations(CheckingOptions, ImageOptions, without=["check"])


def check_models(before: models.Model, after: models.Model, given: Given) -> CheckResult:
    options = filled(CheckingOptions, with_raw_data(given, before)).for_comparison()
    with workspace(), models.terms_for(before):
        comparison = Comparison(LoadedModel.open(before, frontends.load), options)
        if models.is_mlir(after):
            return comparison.against(LoadedModel.open(after, frontends.load))
        return comparison.against(after)  # an invalid ONNX model counts as a difference


@taking(OPTIONS, before=MODEL, after=MODEL)
def check(before: models.Model, after: models.Model, **options: Any) -> CheckResult:
    """Says whether `after` computes the same as `before`. Each is a `ModelProto` or a path.

    The keywords mirror the flags of `planish check`; `data` may also be arrays by input name.
    A file or an argument that cannot be used raises `PlanishError`.
    """
    return check_models(before, after, options)
