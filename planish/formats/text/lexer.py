"""xDSL's lexer, several times faster, and right about strings and very long tokens."""

import re
from bisect import bisect_right
from functools import cached_property

from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input, Location, Span, Token
from xdsl.utils.mlir_lexer import (
    KIND_BY_PUNCTUATION_SPELLING,
    MLIRToken,
    MLIRTokenKind,
    StringLiteral,
)

from planish.dialects.xdsl_internals import OpenLexer, overwrite

LONGEST_NUMBER = 400
"""The most characters in a number, which is enough for any float written out in full."""

BLANK = r"(?:[ \t\n\r\f\v]++|//[^\n]*+)*+"
VALUE_NAME = r"(?:[0-9]++|[a-zA-Z$._-][a-zA-Z0-9$._-]*+)"
_COMMON = {
    rf"%{VALUE_NAME}": MLIRTokenKind.PERCENT_IDENT,
    r"[a-zA-Z_][a-zA-Z0-9_$.]*+": MLIRTokenKind.BARE_IDENT,
    r"->|[=:,()\[\]<>}?]|\{(?!-#)": None,
    r'"[^"\\\n\v\f]*+"': MLIRTokenKind.STRING_LIT,
}
_TOKEN = re.compile(BLANK + "(?:" + "|".join(f"({pattern})" for pattern in _COMMON) + ")")
_KINDS = (None, *_COMMON.values())
_STRING = re.compile(r'"(?:[^"\\\n\v\f]++|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+"')


class SourceText(Input[str]):
    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(newline.end() for newline in re.finditer("\n", self.content))]


class Place(Span[str]):
    """A span that finds its line without counting those before it."""

    input: SourceText

    def __init__(self, start: int, end: int, input: SourceText) -> None:
        overwrite(self, start=start, end=end, input=input)

    def get_location(self) -> Location:
        line = bisect_right(self.input.line_starts, self.start)
        return Location(self.input.name, line, self.start - self.input.line_starts[line - 1] + 1)


class _Token(Token[MLIRTokenKind, str]):
    """Most tokens are only compared, so the span is made when it is asked for."""

    text = ""

    def __init__(self, kind: MLIRTokenKind, text: str, end: int, source: SourceText) -> None:
        self.kind, self.text, self.end, self.source = kind, text, end, source

    @property
    def span(self) -> Place:  # type: ignore[override]
        return Place(self.end - len(self.text), self.end, self.source)


class Lexer(OpenLexer):
    input: SourceText

    def __init__(self, source: SourceText) -> None:
        super().__init__(source)
        self.skip_blanks_with(re.compile(BLANK))

    def lex(self) -> MLIRToken:
        source = self.input
        if not (match := _TOKEN.match(source.content, self.pos)):
            return super().lex()
        group = match.lastindex or 0
        text = match[group]
        self.pos = end = match.end()
        return _Token(_KINDS[group] or KIND_BY_PUNCTUATION_SPELLING[text], text, end, source)

    def lex_number(self, start_pos: int) -> MLIRToken:
        token = super().lex_number(start_pos)
        if not token.text.isascii():
            raise ParseError(token.span, f"Unexpected character: {token.text[0]}")
        if len(token.span) > LONGEST_NUMBER:
            raise ParseError(token.span, f"a number is longer than {LONGEST_NUMBER} characters")
        return token

    def lex_string(self, start_pos: int) -> MLIRToken:
        """xDSL takes exponential time on an unclosed string, and reads escaped UTF-8 as bytes."""
        if not (match := _STRING.match(self.input.content, start_pos)):
            place = Place(start_pos, self.pos, self.input)
            raise ParseError(place, "the string is not closed on its line, or has a bad escape")
        self.pos = match.end()
        literal = StringLiteral(start_pos, self.pos, self.input)
        try:
            literal.bytes_contents.decode()
        except UnicodeDecodeError:
            return Token(MLIRTokenKind.BYTES_LIT, literal)
        return Token(MLIRTokenKind.STRING_LIT, literal)
