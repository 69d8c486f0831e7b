"""`--verify-roundtrip`."""

from itertools import zip_longest

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from planish.formats.text.printer import print_module
from planish.formats.text.reader import parse_module
from planish.support.diagnostics import warnings_to
from planish.support.errors import PlanishError


def verify_round_trip(module: ModuleOp, name: str, context: Context) -> None:
    """Each form of the text must be read as a module that prints the same again."""
    wanted = print_module(module, generic=True, debuginfo=True)
    for form, is_generic in ("custom", False), ("generic", True):
        try:
            with warnings_to(lambda _: None):
                text = print_module(module, generic=is_generic, debuginfo=True)
                again = parse_module(text, name, context)
        except PlanishError as error:
            raise PlanishError(f"the {form} form cannot be read again: {error.message}") from error
        found = print_module(again, generic=True, debuginfo=True)
        for old, new in zip_longest(wanted.splitlines(), found.splitlines(), fillvalue=""):
            if old != new:
                lines = f"{old.strip()[:300]}\n  became {new.strip()[:300]}"
                raise PlanishError(f"the {form} form is read as another module:\n  {lines}")
