"""The one path that `planish optimize` and `planish.optimize` share."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import ModuleOp

from planish.formats import models
from planish.support.errors import located
from planish.transforms.options import Options
from planish.transforms.run import Run
from planish.transforms.scheduler import Pipeline
from planish.transforms.surgery import Surgery

if TYPE_CHECKING:
    from planish.checking.request import Request
    from planish.checking.result import CheckResult


@dataclass(frozen=True)
class Job:
    model: models.Model
    surgery: Surgery
    pipeline: Pipeline

    @staticmethod
    def of(model: models.Model, arguments: Mapping[str, Any]) -> Job:
        """`arguments` are the command's flags or the function's keywords, which share names."""
        options = {field.name: arguments[field.name] for field in fields(Options)}
        options["target"] = os.fspath(options["target"])
        options.update(enable=_names(options["enable"]), disable=_names(options["disable"]))
        given = {field.name: arguments[field.name] for field in fields(Surgery)}
        surgery = Surgery(**{name: value for name, value in given.items() if value is not None})
        return Job(model, surgery, Pipeline(**options))

    def load(self) -> ModuleOp:
        return models.load(self.model)

    def carry_out(self, module: ModuleOp, run: Run) -> None:
        """Turns the loaded model into the one to write."""
        with located(self.model if isinstance(self.model, str | os.PathLike) else None):
            self.surgery.apply(module, run, self.pipeline.dtype)
            self.pipeline.run_alone(module, run)

    def check(
        self, result: models.Model, request: Request, case_path: Path | None = None
    ) -> CheckResult:
        """Compares `result` with the original file, and blames a rule for a difference."""
        from planish.checking.blame import Inquiry
        from planish.checking.subject import Subject

        request = replace(request, edges_may_become_defined=not self.pipeline.exact)
        return Inquiry(Subject.open(self.model), self.carry_out, request, case_path).check(result)


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
