"""What `planish inspect --target` says: what does not fit, and what `optimize` would leave."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from xdsl.dialects.builtin import ModuleOp

from planish.api.optimizer import Optimizer
from planish.dialects import names
from planish.tools.cli.summary import plain, table
from planish.transforms.legalize.illegal_ops import DoesNotFit, Misfit, port_misfits, written_ops
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import Refusal, targeting
from planish.transforms.surgery import Surgery


def fit(path: Path, target: str, sizes: Mapping[str, int]) -> dict[str, Any]:
    options = Options(target=target)
    optimizer = Optimizer.of(path, {"target": target, "dim": sizes or ()})
    module = optimizer.load()
    Surgery(dim=sizes or ()).apply(module, Run(), Options())
    found = {"name": target, "misfits": list(map(asdict, _misfits(module, options)))}
    try:
        optimizer.carry_out(optimizer.load(), Run())
    except DoesNotFit as error:
        return {**found, "left": list(map(asdict, error.misfits)), "hint": error.hint}
    return {**found, "left": [], "hint": None}


def _misfits(module: ModuleOp, options: Options) -> Iterator[Misfit]:
    with targeting(module, options) as target:
        yield from port_misfits(module, target)[0]
        for op in written_ops(module):
            if reason := target.why_unsupported(op):
                yield Misfit(target.label(op), names.display_name(op), reason)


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
        console.print(plain(f"{command} makes it fit." if misfits else f"The model fits {name}."))


def _grouped(misfits: Iterable[Mapping[str, str]]) -> Table:
    """A row for each op type and limit, though the shapes in the reasons differ."""
    groups: dict[tuple[str, str], list[Mapping[str, str]]] = {}
    for misfit in misfits:
        limit = why.limit if isinstance(why := misfit["reason"], Refusal) else why
        groups.setdefault((misfit["kind"], limit), []).append(misfit)
    listed = table("Op", "Count")
    for header in ("The first", "Why"):
        listed.add_column(header, overflow="fold")
    for members in groups.values():
        kind, name, reason = map(plain, members[0].values())
        listed.add_row(kind, str(len(members)), name, reason)
    return listed
