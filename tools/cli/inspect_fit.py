"""What `planish inspect --target` says: what does not fit, and what `optimize` would leave."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from xdsl.dialects.builtin import ModuleOp

from planish.api.optimizer import Optimizer
from planish.dialects import names
from planish.support.errors import first_few
from planish.tools.cli.summary import plain, table
from planish.transforms.legalize.illegal_ops import (
    IllegalOp,
    LegalizationError,
    illegal_ports,
    written_ops,
)
from planish.transforms.registry import SHIPPED_PROFILES, TARGETS
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import open_target
from planish.transforms.surgery import Surgery


def fit(path: Path, target: str, sizes: Mapping[str, int]) -> dict[str, Any]:
    options = Options(target=target)
    optimizer = Optimizer.of(path, {"target": target, "dim": sizes or ()})
    module = optimizer.load()
    Surgery(dim=sizes or ()).apply(module, Run(), Options())
    misfits = list(_illegal_ops(module, options))
    found = {"name": target, "engine": optimizer.engine, "misfits": misfits}
    try:
        optimizer.carry_out(optimizer.load(), Run())
    except LegalizationError as error:
        return {**found, "left": error.illegal_ops, "hint": error.hint}
    return {**found, "left": [], "hint": None}


def _illegal_ops(module: ModuleOp, options: Options) -> Iterator[IllegalOp]:
    target = open_target(module, options)
    yield from illegal_ports(module, target)[0]
    for op in written_ops(module):
        if illegal := target.check(op):
            yield IllegalOp(
                target.label(op), names.display_name(op), illegal.message, illegal.limit
            )


def print_fit(console: Console, found: Mapping[str, Any]) -> None:
    name, misfits, left = found["name"], found["misfits"], found["left"]
    command = f"planish optimize --target {shlex.quote(name)}"
    if misfits:
        console.print(plain(f"What does not fit {name}:"), _grouped(misfits))
    if left:
        console.print(plain(f"What {command} has no form for:"), _grouped(left))
        if hint := found["hint"]:
            console.print(plain(hint[0].upper() + hint[1:]))
    else:
        fits = f"{command} makes it fit" if misfits else f"The model fits {name}"
        is_profile = name.lower() in SHIPPED_PROFILES or name.lower() not in TARGETS
        console.print(plain(f"{fits}, as far as the profile knows." if is_profile else f"{fits}."))
        if engine := found["engine"]:
            console.print(plain(f"It was not tried on {engine}. {command} does that."))


def fit_in_short(found: Mapping[str, Any]) -> str:
    name, command = found["name"], f"planish optimize --target {shlex.quote(found['name'])}"
    misfits, left = (
        first_few(dict.fromkeys(each.kind for each in found[key]), 4) for key in ("misfits", "left")
    )
    if left:
        return f"{command} has no form for {left}."
    if misfits:
        return f"What does not fit {name}: {misfits}. {command} mends that."
    return f"Nothing is known not to fit {name}."


def _grouped(lines: Iterable[IllegalOp]) -> Table:
    """Makes one row for each op type and limit, though the shapes in the reasons differ."""
    groups: dict[tuple[str, str], list[IllegalOp]] = {}
    for line in lines:
        groups.setdefault((line.kind, line.limit or line.reason), []).append(line)
    listed = table("Op", "Count")
    for header in ("The first", "Why"):
        listed.add_column(header, overflow="fold")
    for first, *others in groups.values():
        listed.add_row(
            plain(first.kind), str(1 + len(others)), plain(first.name), plain(first.reason)
        )
    return listed
