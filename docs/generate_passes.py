"""Writes the table that ends passes.md. Run `python docs/generate_passes.py` after a change.

That keeps the marks of proved rules. `python -m docs.generate_passes --prove` finds them anew.
"""

import inspect
import re
import sys
from collections.abc import Set
from pathlib import Path

from planish.transforms import registry
from planish.transforms.pipelines import CLEANUP_PASSES
from planish.transforms.rewrite.passes import Pass, find_pass
from planish.transforms.rewrite.scheduler import OWN_PHASES, phases_of

PAGE = Path(__file__).with_name("passes.md")

MARKER = "<!-- The rest is generated from the classes by `python docs/generate_passes.py`. -->"


PROVED = ", proved"


def marked_rules() -> set[str]:
    """The rules that the page calls proved. The tests of the lit cases prove each of them again."""
    return set(re.findall(rf"(?m)^\| `(\S+)` \| \w+{PROVED} \|", PAGE.read_text(encoding="utf-8")))


def proved_rules() -> set[str]:
    import z3  # noqa: F401, since nothing is proved without it

    from tests.helpers.proofs import findings_by_rule, is_proved

    return {name for name, findings in findings_by_rule().items() if is_proved(findings)}


def summary(kind: type) -> str:
    """The first paragraph of the class's own docstring, as one table cell."""
    paragraph = inspect.cleandoc(kind.__doc__ or "").partition("\n\n")[0]
    parts = " ".join(paragraph.split()).split("`")
    parts[::2] = (part.replace("*", r"\*").replace("<", "&lt;") for part in parts[::2])
    return "`".join(parts).replace("|", r"\|")


def phase(pass_: type[Pass]) -> str:
    if found := phases_of(OWN_PHASES).get(pass_.name):
        return found.name.lower()
    return "clean-up" if pass_.name in CLEANUP_PASSES else "when named"


def rows(pass_: type[Pass], listed: dict[object, str], proved: Set[str]) -> list[str]:
    """`listed` holds the rules that earlier rows show, which several passes may share."""
    own = tuple(pass_.all_rules())
    owner = listed.setdefault(own, pass_.name) if own else pass_.name
    shared = "" if owner == pass_.name else f" Its rules are those of `{owner}`."
    heading = f"| **`{pass_.name}`** | {phase(pass_)} | {summary(pass_)}{shared} |"
    rules = () if shared else own
    cells = ((r.name, r.numerics.value + PROVED * (r.name in proved), summary(r)) for r in rules)
    return [heading, *("| `{}` | {} | {} |".format(*each) for each in cells)]


def render(proved: Set[str] | None = None) -> str:
    proved = marked_rules() if proved is None else proved
    listed: dict[object, str] = {}
    table = ["| Pass or rule | Phase or class | What it does |", "|---|---|---|"]
    for name in dict.fromkeys([*CLEANUP_PASSES, *phases_of(OWN_PHASES), *registry.PASSES]):
        table += rows(find_pass(name), listed, proved)
    written = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    return written + MARKER + "\n\n" + "\n".join(table) + "\n"


if __name__ == "__main__":
    page = render(proved_rules() if "--prove" in sys.argv else None)
    PAGE.write_text(page, encoding="utf-8", newline="\n")
