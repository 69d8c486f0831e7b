"""The error for a wrong rewrite: its rule, its ops before and after, and an input."""

from textwrap import indent

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Region, SSAValue

from planish.dialects import names
from planish.dialects.dtypes import Array, dtype_of
from planish.dialects.inference import facts
from planish.formats.text.printer import print_module, ssa_name
from planish.support.errors import PlanishError
from planish.transforms.rewrite.rule import Rule
from planish.validation.cuts import RewriteCut
from planish.validation.rewrites.rewrite import Leaf, Rewrite, Side
from planish.validation.rewrites.running import StrictInterpreter
from planish.validation.rewrites.verdicts import Difference

_MOST_SHOWN = 256


class WrongRewrite(PlanishError):
    """It shows the tightest cut, on the values that the widest one's input leads to."""

    def __init__(
        self, rule: Rule, tightest: RewriteCut, widest: RewriteCut, difference: Difference
    ) -> None:
        self.rule = rule.name
        pairs = zip(widest.leaves, difference.inputs, strict=True)
        leaves = tuple(Leaf(value, facts(value).dtype, array.shape) for value, array in pairs)
        rewrite = Rewrite(rule.name, rule.numerics, leaves, widest.before, widest.after)
        values = StrictInterpreter().run_side(rewrite, rewrite.before, difference.inputs)
        labels = _labels(tightest.leaves)
        self.inputs = {label: values[value] for value, label in labels.items()}
        root = tightest.edit.root
        promise = f"breaks its class, {rule.numerics.value},"
        lines = [
            f"the rule {rule.name} {promise} on {names.describe(root)}: {difference.effect}",
            indent(_text("before", tightest.before, labels), "  "),
            indent(_text("after", tightest.after, labels), "  "),
            "  on this input:" if labels else "  whatever the input is",
            *(indent(f"%{name} = {_shown(data)}", "    ") for name, data in self.inputs.items()),
        ]
        super().__init__("\n".join(lines), names.place(root))


def _labels(leaves: list[SSAValue]) -> dict[SSAValue, str]:
    labels: dict[SSAValue, str] = {}
    for number, value in enumerate(leaves):
        label = ssa_name(value.name_hint or names.value_name(value))
        is_usable = label[:1].isalpha() and label not in labels.values()
        labels[value] = label if is_usable else f"input{number}"
    return labels


def _text(name: str, side: Side, labels: dict[SSAValue, str]) -> str:
    block = Block(arg_types=[value.type for value in labels])
    copies: dict[SSAValue, SSAValue] = dict(zip(labels, block.args, strict=True))
    for value, label in labels.items():
        names.set_value_name(copies[value], label)
    block.add_ops(op.clone(copies) for op in side.ops)
    results = [copies[value] for value in side.results]
    block.add_op(ReturnOp(*results))
    function = FuncOp(name, (block.arg_types, [value.type for value in results]), Region(block))
    lines = print_module(ModuleOp([function]), elide_above=_MOST_SHOWN).strip().splitlines()
    return "\n".join(line.removeprefix("  ") for line in lines[1:-1])


def _shown(data: Array) -> str:
    if not isinstance(data, np.ndarray):
        return repr(data)
    kind = f"{dtype_of(data)}{list(data.shape)}"
    if data.size and data.tobytes() == data.flat[0].tobytes() * data.size:
        return f"{data.flat[0]!s}{' in every element' * (data.size > 1)} of {kind}"
    text = np.array2string(data, separator=", ", formatter={"all": str}, threshold=_MOST_SHOWN)
    return f"{kind}\n{indent(text, '  ')}"
