"""What the commands show while passes run: progress, warnings and grouped remarks."""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Set
from dataclasses import dataclass, field, replace
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from planish.dialects import names, terms
from planish.support.diagnostics import Diagnostic
from planish.transforms.rewrite.rule import Rule
from planish.transforms.rewrite.run import Listener

_NAME_OF_AN_OP = re.compile(r"(\b(?:[A-Z]\w*|nn\.\w+)) '.*?'(?=,| |$)")


@dataclass
class Remark:
    """One rule declined on these ops for the same reason, which is worded for the first."""

    rule: str
    reason: str
    ops: list[Operation]

    def diagnostic(self, model: str | None) -> Diagnostic:
        first, count = self.ops[0], len(self.ops)
        where = f"{count} times, first on" if count > 1 else "on"
        message = f"{self.rule} declined {where} {names.describe(first)}: {self.reason}"
        return Diagnostic("remark", message, names.place(first) or model)

    def as_data(self) -> dict[str, Any]:
        return {
            "rule": self.rule,
            "op_type": terms.op_type(self.ops[0]),
            "reason": self.reason,
            "count": len(self.ops),
            "ops": list(map(names.display_name, self.ops)),
        }


@dataclass
class PassProgress(Listener):
    begin: Callable[[str], None]

    def before_pass(self, pass_: ModulePass, module: ModuleOp) -> None:
        self.begin(pass_.name)


@dataclass
class Messages(Listener):
    """Prints each warning at once, and keeps the remarks for the end."""

    keeps_remarks: bool
    place: str | None = None
    """The model, where a command has several."""
    warnings: list[str] = field(default_factory=list)
    _reasons: dict[tuple[str, Operation], str] = field(default_factory=dict)

    @property
    def asks_why(self) -> bool:
        return self.keeps_remarks

    def diagnostic(self, diagnostic: Diagnostic) -> None:
        if diagnostic.severity != "remark":
            self.warnings.append(diagnostic.message)
            print(replace(diagnostic, place=diagnostic.place or self.place), file=sys.stderr)

    def declined(self, rule: Rule, op: Operation, reason: str, matched: Set[Operation]) -> None:
        if self.keeps_remarks:
            self._reasons[rule.name, op] = reason

    def remarks(self) -> list[Remark]:
        """Groups each rule's last reason on each op that is still there, the commonest first."""
        groups = defaultdict(list)
        for (rule, op), reason in self._reasons.items():
            if op.parent is not None:
                groups[rule, terms.op_type(op), _NAME_OF_AN_OP.sub(r"\1", reason)].append(op)
        found = (
            Remark(rule, self._reasons[rule, ops[0]], ops) for (rule, _, _), ops in groups.items()
        )
        return sorted(found, key=lambda remark: -len(remark.ops))
