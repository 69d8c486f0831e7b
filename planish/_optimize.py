"""`planish.optimize`."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING

from planish.formats import models
from planish.support.diagnostics import Diagnostic
from planish.transforms.options import Options
from planish.transforms.run import Listener, Run
from planish.transforms.scheduler import Pipeline

if TYPE_CHECKING:
    from onnx import ModelProto


def optimize(
    model: models.Model,
    *,
    target: str = "onnx",
    exact: bool = False,
    freeze_random: bool = False,
    enable: Iterable[str] = (),
    disable: Iterable[str] = (),
    max_opset: int | None = None,
    size_threshold: int = Options.size_threshold,
) -> ModelProto:
    """A smaller model that computes the same as `model`, a `ModelProto` or a path.

    The arguments mirror the flags of `planish optimize`. `model` itself is not changed. Bad input
    raises `PlanishError`, and warnings go through Python's `warnings`.
    """
    module = models.load(model)
    pipeline = Pipeline(
        target=target,
        exact=exact,
        freeze_random=freeze_random,
        enable=_names(enable),
        disable=_names(disable),
        max_opset=max_opset,
        size_threshold=size_threshold,
    )
    collected = _Warnings()
    pipeline.run_alone(module, Run([collected]))
    for message in collected.messages:
        warnings.warn(message, stacklevel=2)
    return models.to_proto(module)


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


class _Warnings(Listener):
    def __init__(self) -> None:
        self.messages: list[str] = []

    def diagnostic(self, diagnostic: Diagnostic) -> None:
        if diagnostic.severity == "warning":
            self.messages.append(diagnostic.message)
