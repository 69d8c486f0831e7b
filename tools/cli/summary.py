"""Op counts, and the tables that `planish optimize` prints."""

from collections import Counter
from contextlib import suppress

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text
from xdsl.dialects.builtin import ModuleOp

from planish.dialects import model, nn
from planish.dialects.inference import walk
from planish.dialects.op import NnOp
from planish.dialects.tensor import is_tensor_type
from planish.formats.onnx.versions import standard_opset
from planish.formats.onnx.writer import spell_all
from planish.support.errors import PlanishError, printable


def count_ops(module: ModuleOp) -> Counter[str]:
    """The nodes of the ONNX model by type, or the ops of plain text; without constants."""
    ops = [
        op
        for op in walk(module)
        if isinstance(op, NnOp) and not isinstance(op, nn.Constant | nn.Yield)
    ]
    if not ops:  # it is lowered
        lowered = (op for op in walk(module) if op.results and is_tensor_type(op.results[0].type))
        return Counter(
            op.name
            for op in lowered
            if op.name not in ("arith.constant", "nn.constant", "tensor.empty")
        )
    if (opset := standard_opset(module)) is not None:
        with suppress(PlanishError):  # saving reports it
            spelled = spell_all(model.main_function(module), opset).values()
            nodes = (node for root in spelled for node in dict.fromkeys(root.tree()))
            return Counter(f"{node.domain}.{node.op_type}".lstrip(".") for node in nodes)
    return Counter(op.op_type if isinstance(op, nn.Opaque) else op.name for op in ops)


def table(first: str, *numbers: str) -> Table:
    columns = (Column(header, justify="right") for header in numbers)
    return Table(Column(first, overflow="fold"), *columns, box=box.SIMPLE_HEAD, pad_edge=False)


def plain(text: str) -> Text:
    """A model's own text, which must not be read as markup."""
    return Text(printable(text))


def print_changes(before: Counter[str], after: Counter[str], fired: Counter[str]) -> None:
    ops = table("Op", "Before", "After")
    for name in sorted(before.keys() | after.keys()):
        style = (
            "green"
            if after[name] < before[name]
            else "yellow"
            if after[name] > before[name]
            else ""
        )
        ops.add_row(plain(name), str(before[name]), Text(str(after[name]), style))
    ops.add_row("Total", str(before.total()), str(after.total()), style="bold")
    rules = table("Rule", "Fired")
    for name, count in fired.most_common():
        rules.add_row(plain(name), str(count))
    Console().print(ops, rules if fired else "No rule fired.")
