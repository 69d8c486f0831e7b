"""Shares `--max-size` among the models of a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.filesize import decimal

from planish.api.folders.job import FolderJob
from planish.api.folders.parts import ModelPart
from planish.execution.child_process import current_workspace
from planish.support.errors import Inapplicable, PlanishError
from planish.support.option_names import option
from planish.support.options import Given

_NOT_FOR_WEIGHING = ("max_size", "max_error", "data", "static", "convert_interface")


class SizeBudget:
    """A model's share follows its size in 4 bits. What it leaves goes to the later ones.

    Its size in floats says too little, since an export may hold a large table twice.
    """

    def __init__(self, job: FolderJob, total: int | None) -> None:
        self._total = self._left = total or 0
        is_shared = total is not None and len(job.parts) > 1
        self._least = job.each("Weighing", _least_size) if is_shared else {}
        self._waiting = sum(self._least.values())

    @contextmanager
    def share(self, part: ModelPart, draft: Path) -> Iterator[Given]:
        """Gives the option for a part, which the block writes into `draft`."""
        if not self._least:
            yield {}
            return
        share, before = max(self._left * self._least[part] // self._waiting, 1), _bytes_in(draft)
        try:
            yield {"max_size": share}
        except Inapplicable:
            raise
        except PlanishError as error:
            whole = f"{option('max_size')} {decimal(self._total)}"
            error.message += f"\n  {decimal(share)} is this model's share of {whole}; in 4 bits, "
            error.message += f"the models have about {decimal(sum(self._least.values()))} together"
            raise
        self._left -= _bytes_in(draft) - before
        self._waiting -= self._least[part]
        if self._left < 0:  # the part had nothing to quantise
            raise PlanishError(f"{option('max_size')} {decimal(self._total)} cannot be met")


def _least_size(part: ModelPart, given: Given) -> int:
    from planish.api.quantize import quantize_model

    given = {key: value for key, value in given.items() if key not in _NOT_FOR_WEIGHING}
    folder = current_workspace().new_folder()
    try:
        quantize_model(part.path, given | {"bits": 4, "check": False}, folder / "m.onnx", [], False)
    except Inapplicable as error:
        if error.keyword:
            raise
        return part.bytes
    return _bytes_in(folder)


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
