"""Textual IR as a verified module."""

import re
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.exceptions import ParseError

from planish.dialects import names
from planish.dialects.inference import walk
from planish.dialects.misspellings import stray_attributes
from planish.dialects.op import NnOp
from planish.formats.text import header, stablehlo
from planish.formats.text.context import new_context
from planish.formats.text.lexer import Place, SourceText
from planish.formats.text.parser import TextParser
from planish.formats.text.verifier import verify_module
from planish.support.diagnostics import warn
from planish.support.errors import PlanishError, located

__all__ = ["new_context", "parse_module", "read_module", "verify_module", "with_plain_newlines"]


def with_plain_newlines(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


def parse_module(text: str, name: str, context: Context | None = None) -> ModuleOp:
    """Returns the text as a verified module. `name` is its file, with any weights beside it."""
    return read_module(text, name, context, verifies=True)


def read_module(text: str, name: str, context: Context | None, *, verifies: bool) -> ModuleOp:
    source = SourceText(with_plain_newlines(text), name)

    def place(position: int) -> str:
        return str(Place(position, position, source).get_location())

    parser = None
    with located(name):
        try:
            parser = TextParser(context or new_context(), source.content, name)
            module = parser.parse_module()
        except Exception as error:  # xDSL's parsers also assert, overflow and recurse
            header.refuse_newer_text(source.content)
            if stablehlo.is_custom_form(source.content):
                return read_stablehlo(source.content, name, context)
            if isinstance(error, ParseError):
                raise PlanishError(error.msg, place(error.span.start)) from error
            cause = getattr(error, "message", str(error)) or "this cannot be read"
            raise PlanishError(cause, place(parser.pos if parser else 0)) from error
        if (found := header.read(module)) and found.weights:
            from planish.formats.text.weights_file import WeightsFile

            weights = WeightsFile(Path(name).parent, found)
            for reference, position in parser.references:
                try:
                    weights.resolve(reference)
                except PlanishError as error:
                    raise PlanishError(error.message, place(position)) from error
        if verifies:
            verify_module(module)
            _warn_of_stray_attributes(module)
    return module


def read_stablehlo(
    source: str | bytes | stablehlo.Exported, name: str, context: Context | None = None
) -> ModuleOp:
    """Reads StableHLO through jaxlib. Its ops keep their locations, but get no place in a text."""
    text = stablehlo.generic_form(source, name)
    try:
        module = TextParser(context or new_context(), text, name).parse_module()
    except ParseError as error:
        raise PlanishError(f"its generic form cannot be read: {error.msg}") from error
    for op in walk(module):
        names.set_origin(op, None)
    return module


def _warn_of_stray_attributes(module: ModuleOp) -> None:
    for op in walk(module):
        for name in stray_attributes(op) if op.attributes and isinstance(op, NnOp) else ():
            advice = f"to keep it without a warning, give it a prefix, as in 'my.{name}'"
            warn(
                f"'{op.name}' has no attribute '{name}', and ignores it; {advice}", names.place(op)
            )
