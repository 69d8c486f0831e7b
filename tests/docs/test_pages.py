"""What the pages and `--help` show can be typed, and their links lead somewhere."""

import re
import shlex

import pytest

from planish.tools import cli
from planish.tools.opt import flags
from tests.helpers.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def assert_parses(line):
    program, *arguments = shlex.split(re.split(r" \|| 2?>", line)[0], comments=True)
    if "--load-plugin" not in arguments:  # a plugin's passes are flags too
        (cli.parse if program == "planish" else flags.parse_arguments)(arguments)


@each_page
def test_the_commands_parse(page):
    blocks = "".join(re.findall(r"```(?:sh|console)\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    for line in re.findall(r"(?m)^(?:\$ )?(planish(?:-opt)? .*)", blocks.replace("\\\n", " ")):
        assert_parses(line)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(
        r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")
    ):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{file}#{anchor}"


@pytest.mark.parametrize("command", [*cli.COMMANDS, None])
def test_each_command_has_examples(planish, planish_opt, command):
    shown = (planish(command, "--help") if command else planish_opt("--help")).out
    examples = shown.partition("examples:\n")[2].splitlines()
    assert examples
    for line in examples:
        assert_parses(line)
