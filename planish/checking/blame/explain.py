"""`--explain`: which rules fired on an op, and which matched but declined."""

from collections.abc import Set

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import names, nn, terms
from planish.dialects.inference import walk
from planish.support.errors import PlanishError, first_few, nearest, printable
from planish.support.option_names import option
from planish.transforms.rewrite.edit import Edit
from planish.transforms.rewrite.passes import all_passes
from planish.transforms.rewrite.rule import Rule
from planish.transforms.rewrite.run import Listener


class Explanation(Listener):
    """Collects what rules did to the op, value or rule called `name`, or with "" to all."""

    def __init__(self, name: str, module: ModuleOp) -> None:
        self._name = name
        self.events: dict[str, list[str]] = {}
        """What each rule did, by the op at which it started."""
        self._followed = {op for op in walk(module) if name in names.all_names(op)}
        """The ops with the name that was asked for, and those that took their place."""
        self._followed.update(
            use.operation
            for op in walk(module)
            for region in op.regions
            for block in region.blocks
            for argument in block.args
            if name in (names.value_name(argument), argument.name_hint)
            for use in argument.uses
        )
        rules = [rule.name for pass_ in all_passes() for rule in pass_.all_rules()]
        if name and not self._followed and name not in rules:
            known = [*(known for op in walk(module) for known in names.all_names(op)), *rules]
            hint = nearest(name, filter(None, known), 3)
            raise PlanishError(f"{option('explain')}: there is no op, value or rule '{name}'{hint}")

    @property
    def asks_why(self) -> bool:
        return True

    def before_rewrite(self, rule: Rule, edit: Edit) -> None:
        gone = edit.removed_ops()
        if is_followed := not self._followed.isdisjoint(gone):
            self._followed.update(edit.new_ops)
        if is_followed or self._name in ("", rule.name):
            made = [op for op in edit.new_ops if not isinstance(op, nn.Constant)] or edit.new_ops
            outcome = f"became {', '.join(map(terms.op_type, made))}" if made else "went"
            others = [names.describe(op) for op in gone[1:] if not isinstance(op, nn.Constant)]
            along = f", along with {first_few(others, 6)}" if others else ""
            self._note(edit.root, f"{rule.name} fired: it {outcome}{along}")

    def declined(self, rule: Rule, op: Operation, reason: str, matched: Set[Operation]) -> None:
        if not self._followed.isdisjoint(matched) or self._name in ("", rule.name):
            self._note(op, f"{rule.name} declined: {reason}")

    def _note(self, op: Operation, event: str) -> None:
        events = self.events.setdefault(names.describe(op), [])
        if event not in events:
            events.append(event)

    def __str__(self) -> str:
        if not self.events:
            return printable(
                f"No rule matched {self._name!r}." if self._name else "No rule matched."
            )
        lines = []
        for op, events in self.events.items():
            lines += [f"{op}:", *(f"  {event}" for event in events)]
        return "\n".join(map(printable, lines))
