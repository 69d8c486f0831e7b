"""The flags, functions and keywords that the pages show exist, since users may rely on them."""

import ast
import inspect
import re
from pkgutil import resolve_name

import pytest

from planish.tools import cli
from tests.helpers.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXT = "\n".join(page.read_text(encoding="utf-8") for page in PAGES if page.stem != "benchmarks")
# Of the table that compares other tools' flags with ours, only the last column is ours.
TEXT = re.sub(
    r"(?ms)^## From other tools.*?^##", lambda table: re.sub(r"\|.*\|(?= )", "", table[0]), TEXT
)
PROGRAMS = re.findall(r"```python\n(.*?)```", TEXT, re.DOTALL)
SPANS = re.findall(r"`([^`\n]+)`", re.sub(r"```.*?```", "", TEXT, flags=re.DOTALL))

OTHER_TOOLS_FLAGS = {"--iree-input-demote-f64-to-f32", "--one-shot-bufferize"}


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z\d-]*", text))


def test_each_flag_in_the_prose_exists(planish, planish_opt):
    helps = [planish("--help"), planish_opt("--help")]
    helps += [planish(command, "--help") for command in cli.COMMANDS]
    known = flags_in(" ".join(shown.out for shown in helps))
    shown = flags_in(" ".join(span for span in SPANS if span.startswith(("--", "planish"))))
    assert len(shown) > 50
    assert shown - known - OTHER_TOOLS_FLAGS == set()


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_each_alias_of_a_flag_is_shown(planish, command):
    aliases = re.findall(r"(?m)^  --\S+(?: \S+)*?, (--[a-z-]+)", planish(command, "--help").out)
    assert set(aliases) <= flags_in(" ".join(page.read_text(encoding="utf-8") for page in PAGES))


def test_each_python_name_exists():
    names = set(re.findall(r"(?<![\w./-])planish(?:\.\w+)+", " ".join(PROGRAMS)))
    names.update(re.findall(r"`(planish\.[\w.]+)\(", TEXT))
    for program in PROGRAMS:
        for node in ast.walk(ast.parse(program)):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("planish"):
                names.update(f"{node.module}.{alias.name}" for alias in node.names)
    assert {"planish.optimize", "planish.extend.Rule"} <= names
    for name in names:
        assert resolve_name(name)


def test_each_call_fits_its_function():
    sources = [*PROGRAMS, *(span for span in SPANS if re.fullmatch(r"planish\.\w+\(.*\)", span))]
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    calls = [call for call in calls if re.fullmatch(r"planish\.\w+", ast.unparse(call.func))]
    assert len(calls) > 5
    for call in calls:
        signature = inspect.signature(resolve_name(ast.unparse(call.func)))
        signature.bind(*call.args, **{keyword.arg: None for keyword in call.keywords})
