"""Reads types, attributes and locations: bit for bit, within limits, and each spelling once."""

import math
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar, cast

from xdsl.context import Context
from xdsl.dialects import builtin
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, LocationAttr, NameLoc, NoneAttr
from xdsl.ir import Attribute, TypeAttribute
from xdsl.utils.mlir_lexer import MLIRTokenKind

from planish.dialects import blobs, literals
from planish.dialects.attributes import string
from planish.dialects.dtypes import UNKNOWN
from planish.dialects.literals import WeightsAttr
from planish.dialects.tensor import LARGEST_RANK, tensor_from_type
from planish.dialects.weights import Unresolved
from planish.dialects.xdsl_internals import OpenParser, trusted
from planish.formats.text import foreign
from planish.formats.text.lexer import BLANK, Lexer, SourceText

T = TypeVar("T")

DEEPEST_NESTING = 64
_DEEPEST_CALL_STACK = DEEPEST_NESTING - 4
"""JAX notes each op's whole Python stack. Callers that nest deeper are left out."""
WIDEST_INTEGER = 4096
LARGEST_EXPANSION = 1 << 24
"""How many characters one alias may stand for, beyond the length of the text."""

_TENSOR = r'tensor<(?:[^<>"#!\n]++|"[^"\\\n]*+")*+>'
_TENSOR_TYPE = re.compile(_TENSOR)
_FUNCTION_TYPE = re.compile(rf"\((?:{_TENSOR}(?:, )?)*+\) -> {_TENSOR}")
_DICTIONARY = re.compile(r'\{(?:[^{}"#!\n]++|"[^"\\\n]*+"){0,40}+\}')
_BLANK = re.compile(BLANK)
_LINE_AND_COLUMN = re.compile(
    r":\s*+(\d{1,18})(?:\s*+:\s*+(\d{1,18}))?(?:\s++to\s*+\d*+\s*+:\s*+\d++)?"
)
_ALIAS = re.compile(r"^[ \t]*+(#[\w$.-]++)[ \t]*+=[ \t]*+(?=loc\b)", re.MULTILINE)


class AttributeParser(OpenParser):
    def __init__(self, context: Context, text: str, name: str) -> None:
        super().__init__(context, Lexer(SourceText(text, name)))
        self.text = text
        self.references: list[tuple[WeightsAttr, int]] = []
        """Each `#nn.weights` in the text, with its position."""
        self._remembered: dict[tuple[str, bool], Any] = {}
        self._depth = 0
        self._expansion = 0
        self._alias_sizes: dict[str, int] = {}
        self._open_locations: set[str] = set()
        self._locations: dict[str, LocationAttr] = {}

    @property
    def _is_in_nn(self) -> bool:
        return self.state.dialect_stack[-1] == "nn"

    def nested(self, parse: Callable[[], T]) -> T:
        if self._depth >= DEEPEST_NESTING:
            self.raise_error(f"the text is nested more than {DEEPEST_NESTING} levels deep")
        self._depth += 1
        parsed = parse()
        self._depth -= 1
        return parsed

    def _once(self, spelling: re.Pattern[str], parse: Callable[[], T]) -> T:
        """Parses a spelling only the first time that it occurs."""
        state = self.state
        start = state.lexer.pos - len(state.current_token.text)
        if not (match := spelling.match(self.text, start)):
            return self.nested(parse)
        key = match[0], state.dialect_stack[-1] == "nn"
        if key in self._remembered:
            state.lexer.pos = match.end()
            state.current_token = state.lexer.lex()
            return cast(T, self._remembered[key])
        parsed = self.nested(parse)
        is_whole = _BLANK.fullmatch(self.text, match.end(), self.pos)
        if is_whole and "dense_resource" not in match[0]:
            self._remembered[key] = parsed
        return parsed

    # Types

    def parse_optional_type(self) -> TypeAttribute | None:
        return self._once(_TENSOR_TYPE, super().parse_optional_type)

    def parse_function_type(self) -> builtin.FunctionType:
        return self._once(_FUNCTION_TYPE, super().parse_function_type)

    def parse_dimension_list(self) -> list[int]:
        self._rank = 0
        return super().parse_dimension_list()

    def parse_shape_dimension(self, allow_dynamic: bool = True) -> int:
        start, size = self.pos, super().parse_shape_dimension(allow_dynamic)
        if size >> 63 > 0:
            self.raise_error("a dimension does not fit in 64 bits", start)
        if allow_dynamic:  # xDSL reads the dimensions of vectors outside a list
            self._rank += 1
            if self._rank > LARGEST_RANK:
                self.raise_error(f"the rank is past the limit of {LARGEST_RANK}", start)
        return size

    _rank = 0

    def parse_optional_scalar_type(self) -> TypeAttribute | None:
        token, type = self.state.current_token, super().parse_optional_scalar_type()
        if isinstance(type, builtin.IntegerType) and type.bitwidth > WIDEST_INTEGER:
            self.raise_error(f"an integer type is wider than {WIDEST_INTEGER} bits", token.span)
        return type

    # Attributes

    def parse_optional_attribute(self) -> Attribute | None:
        token, attribute = self.state.current_token, self.nested(super().parse_optional_attribute)
        if isinstance(attribute, WeightsAttr) and token.kind is MLIRTokenKind.HASH_IDENT:
            self.references.append((attribute, token.span.start))
        return attribute

    def parse_optional_dictionary_attr_dict(self) -> dict[str, Attribute]:
        if self.state.current_token.kind is not MLIRTokenKind.L_BRACE:
            return {}
        return dict(self._once(_DICTIONARY, super().parse_optional_dictionary_attr_dict))

    def parse_attribute_entry(self) -> tuple[str, Attribute]:
        """An attribute named `nn.…` belongs to the dialect, on whatever op it stands."""
        dialects = self.state.dialect_stack
        is_ours = self.state.current_token.text.startswith(("nn.", '"nn.'))
        dialects.append("nn" if is_ours else dialects[-1])
        entry = super().parse_attribute_entry()
        dialects.pop()
        return entry

    def parse_optional_str_literal(self) -> str | None:
        token = self.state.current_token
        if token.kind is not MLIRTokenKind.STRING_LIT or "\\" in token.text:
            return super().parse_optional_str_literal()
        return self.consume_token().text[1:-1]

    def parse_dense(self) -> Any:
        start = self.pos
        literals.skip_elements(self)
        self.parse_punctuation(":", " before the type of a constant")
        is_ours = self._is_in_nn and tensor_from_type(self.parse_type()).dtype is not UNKNOWN
        self.resume_from(start)
        return literals.parse_dense(self) if is_ours else super().parse_dense()

    def parse_dense_int_or_fp_elements_attr(self, type: Any) -> DenseIntOrFPElementsAttr:
        start, elements = self.pos, literals.skip_elements(self)
        given = type
        if given is None:
            self.parse_punctuation(":", " before the type of a constant")
            given = self.parse_dense_literal_type()
        if math.prod(given.get_shape()) > foreign.MOST_ELEMENTS + len(elements):
            limit = foreign.MOST_ELEMENTS
            self.raise_error(f"another dialect's splat has more than {limit} elements", start)
        with literals.blaming(self, start):
            if (attribute := foreign.read_dense(elements, given)) is not None:
                return attribute
        self.resume_from(start)
        return super().parse_dense_int_or_fp_elements_attr(type)

    def parse_dense_array(self) -> builtin.DenseArrayBase | None:
        start, elements = self.pos, literals.skip_elements(self)
        with literals.blaming(self, start):
            if (attribute := foreign.read_float_array(elements)) is not None:
                return attribute
        self.resume_from(start)
        return super().parse_dense_array()

    def parse_dense_resource(self) -> Any:
        """xDSL keeps resources in one table for the whole process, and loses a repeated key."""
        start = self.pos
        with self.in_angle_brackets():
            key = self.parse_identifier_or_str_literal()
        blob = self._blobs.get(key)
        if not self._is_in_nn:
            self.parse_punctuation(":", " before the type of a constant")
            return blobs.resource(key, self.parse_type(), blob)
        dtype, shape = literals.parse_static_type(self)
        if blob is None:  # elided data: no two of them are known to be equal
            return WeightsAttr.of(Unresolved(dtype, shape, f"{key}{start}"))
        with literals.blaming(self, start):
            return WeightsAttr.of(literals.read_elements(blobs.unaligned(blob), dtype, shape))

    @cached_property
    def _blobs(self) -> dict[str, str]:
        return foreign.find_blobs(self.text)

    def parse_resource(self, dialect_name: str, interface: Any) -> None:
        self.parse_identifier_or_str_literal()
        self.parse_punctuation(":")
        self.parse_str_literal()

    # Aliases

    def parse_alias_definition(self) -> None:
        self._sized(self.state.current_token.text, super().parse_alias_definition)

    def _sized(self, alias: str, parse: Callable[[], T]) -> T:
        """Aliases of aliases can stand for exponentially much text."""
        start, outer, self._expansion = self.pos, self._expansion, 0
        parsed = parse()
        self._alias_sizes[alias] = size = self._expansion + self.pos - start
        self._expansion = outer
        if size > len(self.text) + LARGEST_EXPANSION:
            self.raise_error(f"{alias} stands for more than {LARGEST_EXPANSION} characters", start)
        return parsed

    def parse_dialect_symbol(self, attr_or_dialect_name: str, is_type: Any) -> Any:
        self._expansion += self._alias_sizes.get(
            ("!" if is_type else "#") + attr_or_dialect_name, 0
        )
        start = self.pos
        try:
            return super().parse_dialect_symbol(attr_or_dialect_name, is_type)
        except ValueError:
            self.raise_error(f"these are not the parameters of '{attr_or_dialect_name}'", start)

    # Locations

    def parse_optional_location(self) -> LocationAttr | None:
        if self.state.current_token.text != "loc":
            return None
        return super().parse_optional_location()

    def parse_bare_location(self) -> LocationAttr:
        """A chain of names is as long as its op has results, so it is read in a loop."""
        names: list[str] = []
        inner: Any = None
        while inner is None and self.state.current_token.kind is MLIRTokenKind.STRING_LIT:
            name = self.parse_str_literal()
            if self.state.current_token.text == ":":
                inner = self._parse_file_location(name)
                break
            if self.parse_optional_punctuation("("):
                names.append(name)
            else:
                inner = trusted(NameLoc, desc=string(name), location=_NOWHERE)
        if inner is None:
            is_alias = self.state.current_token.text in self._location_aliases
            inner = self.nested(self._aliased_location if is_alias else super().parse_bare_location)
        for name in reversed(names):
            self.parse_punctuation(")")
            inner = trusted(NameLoc, desc=string(name), location=inner)
        return cast(LocationAttr, inner)

    def _parse_file_location(self, file: str) -> LocationAttr:
        """xDSL reads neither a range nor a line alone. A range counts as its start."""
        if not (match := _LINE_AND_COLUMN.match(self.text, self.pos)):
            self.raise_error("expected a line number after the file's name")
        self.resume_from(match.end())
        line, column = (builtin.IntAttr(int(number or 0)) for number in match.groups())
        return builtin.FileLineColLoc(string(file), line, column)

    @cached_property
    def _location_aliases(self) -> dict[str, int]:
        """Finds where each location alias is defined, since mlir-opt does so after its uses."""
        return {match[1]: match.end() for match in _ALIAS.finditer(self.text)}

    def _aliased_location(self) -> LocationAttr:
        alias = self.consume_token().text
        if alias not in self._locations and self._depth > _DEEPEST_CALL_STACK:
            return builtin.UNKNOWN_LOC
        if alias not in self._locations:
            if alias in self._open_locations:
                self.raise_error(f"the location {alias} contains itself")
            self._open_locations.add(alias)
            back = self.pos
            self.resume_from(self._location_aliases[alias])
            self._locations[alias] = cast(LocationAttr, self._sized(alias, self.parse_attribute))
            self.resume_from(back)
        self._expansion += self._alias_sizes[alias]
        return self._locations[alias]


_NOWHERE = NoneAttr()
