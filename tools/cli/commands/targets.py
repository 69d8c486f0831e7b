"""`planish targets`."""

from argparse import ArgumentParser, Namespace

from planish.formats.models import read_text
from planish.support.errors import PlanishError, nearest
from planish.tools.cli.summary import new_console, table
from planish.transforms.registry import SHIPPED_PROFILES
from planish.transforms.targets.profile.reader import read_profile

EXAMPLES = ("tract > mine.toml",)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="print this profile, to copy or to extend")


def run(arguments: Namespace) -> int:
    if (name := arguments.name) is None:
        listed = table("Profile")
        listed.add_column("Tested with")
        for each in SHIPPED_PROFILES:
            listed.add_row(each, read_profile(each).tested_with)
        new_console().print(listed)
    elif name.lower() in SHIPPED_PROFILES:
        print(read_text(SHIPPED_PROFILES[name.lower()]), end="")
    else:
        hint = nearest(name, SHIPPED_PROFILES) or f"; there are {', '.join(SHIPPED_PROFILES)}"
        raise PlanishError(f"Planish ships no profile '{name}'{hint}")
    return 0
