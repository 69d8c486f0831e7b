"""Which release of ONNX Runtime is installed, and which models it reads. Nothing here loads it."""

import re
from functools import cache
from typing import NamedTuple

from planish.execution.engine_names import installed_version

OLDEST, CURRENT = (1, 20), (1, 32)
"""The oldest release that Planish supports, and the one that its tables describe."""

_READS = {
    OLDEST: (21, 10),
    (1, 21): (22, 10),
    (1, 23): (23, 11),
    (1, 24): (25, 13),
    (1, 25): (26, 13),
    CURRENT: (28, 14),
}
"""The newest opset and IR version, from each release on. Some list kernels that they refuse."""


class Release(NamedTuple):
    number: tuple[int, ...]
    title: str

    @property
    def newest_opset(self) -> int:
        return self._reads[0]

    @property
    def newest_ir_version(self) -> int:
        return self._reads[1]

    @property
    def _reads(self) -> tuple[int, int]:
        return max((r for since, r in _READS.items() if since <= self.number), default=(0, 0))

    @property
    def why_unsupported(self) -> str | None:
        if self.number >= OLDEST:
            return None
        needed = f"Planish needs {OLDEST[0]}.{OLDEST[1]} or later"
        return f"{self.title} is installed, and {needed}: pip install --upgrade onnxruntime"

    def why_unread(self, opset: int) -> str | None:
        if opset <= self.newest_opset or self.why_unsupported:
            return None
        return f"{self.title} reads opsets up to {self.newest_opset}"


TABLED = Release(CURRENT, "ONNX Runtime")


@cache
def older_release() -> Release | None:
    """Returns the installed release, if that is older than the one which the tables describe."""
    version = installed_version("onnxruntime") or ""
    number = tuple(map(int, re.findall(r"\d+", version)[:2]))
    return Release(number, f"ONNX Runtime {version}") if number and number < CURRENT else None
