"""What `planish optimize` says of its work, as text or as JSON."""

from __future__ import annotations

import json
import sys
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from planish.formats.footprint import Footprint
from planish.tools.cli import summary
from planish.tools.cli.remarks import Remark
from planish.transforms.targets.onnx.newer_opset import Gain

if TYPE_CHECKING:
    from planish.checking.blame.explain import Explanation
    from planish.checking.result import CheckResult


@dataclass
class Report:
    """As text, each part is printed as it comes. As JSON, all are printed at the end."""

    as_json: bool
    before: Footprint
    warnings: list[str] = field(default_factory=list)
    _asked_for: dict[str, Any] = field(default_factory=dict)

    def add_remarks(self, remarks: list[Remark]) -> None:
        self._asked_for["remarks"] = [remark.as_data() for remark in remarks]
        for remark in () if self.as_json else remarks:
            print(remark, file=sys.stderr)

    def add_explanation(self, explanation: Explanation) -> None:
        self._asked_for["explanation"] = explanation.events
        if not self.as_json:
            print(explanation)

    def add_check(self, result: CheckResult) -> None:
        from planish.checking.result import as_data

        self._asked_for["check"] = as_data(result)
        if result and not self.as_json:
            print(f"Checked: {result}")

    def finish(self, after: Footprint | None, fired: Counter[str], gain: Gain | None) -> None:
        """`after` is None if nothing was written."""
        if self.as_json:
            data = {
                "before": self.before.as_data(),
                "after": after and after.as_data(),
                "rules": dict(fired.most_common()),
                "max_opset_hint": gain and vars(gain),
                "warnings": self.warnings,
            }
            print(json.dumps(data | self._asked_for, indent=2))
        elif after:
            summary.print_changes(self.before, after, fired)
            if gain:
                print(f"Hint: {gain}.")
