"""What `--max-opset` would gain, going by the rewrites that only the opset kept from firing."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import model, nn
from planish.dialects.inference import walk
from planish.dialects.op import NnOp
from planish.execution.onnxruntime_releases import older_release
from planish.formats.onnx.mappings.regular import ROW_OF
from planish.formats.onnx.proto.bindings import newest_opset
from planish.support.option_names import option
from planish.transforms.rewrite.edit import Edit
from planish.transforms.rewrite.rule import Rule
from planish.transforms.rewrite.run import Listener
from planish.transforms.rewrite.target import Target, open_target
from planish.transforms.targets.onnx.constraints import OpsetRange

_WORTH_SAYING, _FEWEST_NODES = 0.05, 4
"""The share of a model's nodes, and their number, from which a gain is worth a line."""
_MOST_OF_THE_GAIN = 0.8
"""A lower opset loads in more places, so one that gains this share of the best is named."""


@dataclass(frozen=True)
class Gain:
    opset: int
    fused: Counter[str] = field(default_factory=Counter)
    """The new ops, by type."""
    nodes: int = 0
    """How many nodes would go. The rewrites that follow a fusion often remove more."""
    perhaps: Counter[str] = field(default_factory=Counter)
    """The fusions that a guard declined too. They may fire once the ops around are rewritten."""

    @property
    def weight(self) -> int:
        return self.nodes + _FEWEST_NODES * self.perhaps.total()

    @property
    def brief(self) -> str:
        """Without its counts, it is one line for all the models of a folder."""
        return f"{option('max_opset', self.opset)} may fuse more"

    def __str__(self) -> str:
        asked = option("max_opset", self.opset)
        if not self.fused:
            return f"{asked} may fuse {_listed(self.perhaps)}"
        sure = f"would fuse {_listed(self.fused)}, saving {self.nodes} nodes or more"
        more = f", and may fuse {_listed(self.perhaps)}" if self.perhaps else ""
        return f"{asked} {sure}{more}"


@dataclass(frozen=True, kw_only=True)
class UnreadGain(Gain):
    """A gain at an opset that the installed runtime does not read."""

    caveat: str

    @property
    def brief(self) -> str:
        return str(self)

    def __str__(self) -> str:
        return f"{super().__str__()}; but the installed {self.caveat}"


class NewerOpset(Listener):
    """Listens to a run that may not change the opset."""

    def __init__(self, module: ModuleOp) -> None:
        self._module = module
        self._gains: dict[Operation, Gain | None] = {}
        self._unsure: dict[Operation, Gain] = {}
        self._targets: dict[int, Target] = {}

    def rewrite_is_illegal(self, rule: Rule, edit: Edit) -> None:
        if edit.root in self._gains:  # a pass meets it in every round
            return
        new = [op for op in edit.new_ops if _is_node(op)]
        lacking = [op for op in new if isinstance(op, NnOp) and rule.target.check_kind(type(op))]
        if not lacking:
            return
        self._gains[edit.root] = None
        for opset, raised in self._targets_with(rule, [type(op) for op in lacking]):
            if not any(raised.check_new(op, edit.replaced_ops()) for op in new):
                saved = sum(map(_is_node, edit.removed_ops())) - len(new)
                self._gains[edit.root] = Gain(opset, Counter(map(raised.label, lacking)), saved)
                return

    def fused_op_is_missing(self, rule: Rule, op: Operation) -> None:
        if rule.fuses and not rule.options.exact:
            for opset, _ in islice(self._targets_with(rule, [rule.fuses]), 1):
                self._unsure[op] = Gain(opset, perhaps=Counter([ROW_OF[rule.fuses].op_type]))

    def _targets_with(self, rule: Rule, kinds: list[type[NnOp]]) -> Iterator[tuple[int, Target]]:
        """Gives the rule's target at each higher opset that has these kinds of op."""
        target, opsets = rule.target, rule.target.find(OpsetRange)
        if opsets is None or opsets.highest is None or target.opset is None:
            return
        for opset in range(target.opset + 1, min(opsets.highest, newest_opset()) + 1):
            if opset not in self._targets:
                raised = open_target(self._module, replace(rule.options, max_opset=opset))
                self._targets[opset] = replace(raised, opset=opset)
            if not any(map(self._targets[opset].check_kind, kinds)):
                yield opset, self._targets[opset]

    def _loses_an_op(self, opset: int) -> bool:
        target = self._targets[opset]
        ops = (op for op in walk(self._module) if isinstance(op, NnOp))
        own = target.own_opset or opset
        return any(each.loses(op, own, opset) for op in ops for each in target.constraints)

    def gain(self, nodes: int) -> Gain | None:
        """Returns the gain for a run that left this many nodes, if the gain is large."""
        every = self._unsure | self._gains
        gains = [gain for op, gain in every.items() if gain and op.parent is not None]
        if not gains or model.local_functions(self._module):
            return None
        passed_through = [op for op in walk(self._module) if isinstance(op, nn.Opaque)]
        totals = [
            _total(opset, [gain for gain in gains if gain.opset <= opset])
            for opset in sorted({gain.opset for gain in gains})
            if not any(map(self._targets[opset].check_writable, passed_through))
            and not self._loses_an_op(opset)
        ]
        best = max((total.weight for total in totals), default=0)
        least = max(_MOST_OF_THE_GAIN * best, _WORTH_SAYING * nodes, _FEWEST_NODES)
        found = next((total for total in totals if total.weight >= least), None)
        if found and (release := older_release()) and (caveat := release.why_unread(found.opset)):
            return UnreadGain(**vars(found), caveat=caveat)
        return found


def _is_node(op: Operation) -> bool:
    return not isinstance(op, nn.Constant)


def _total(opset: int, gains: list[Gain]) -> Gain:
    fused = sum((gain.fused for gain in gains), Counter[str]())
    perhaps = sum((gain.perhaps for gain in gains), Counter[str]())
    return Gain(opset, fused, sum(gain.nodes for gain in gains), perhaps)


def _listed(counts: Counter[str]) -> str:
    *others, last = (f"{count} {name}" for name, count in counts.most_common())
    return f"{', '.join(others)} and {last}" if others else last
