"""The text form that nn ops share: `%a, none, %b {fields} (regions) : result types`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from xdsl.ir import SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.mlir_lexer import MLIRTokenKind

from planish.dialects.fields import Ints

if TYPE_CHECKING:
    from planish.dialects.op import NnOp


def parse_parts(parser: Parser) -> dict[str, Any]:
    """The arguments for `Operation.create`."""
    inputs = []
    if parser._current_token.kind is MLIRTokenKind.PERCENT_IDENT or _at_none(parser):
        inputs = parser.parse_comma_separated_list(parser.Delimiter.NONE, lambda: _input(parser))
    attributes = parser.parse_optional_attr_dict()
    if omitted := tuple(index for index, value in enumerate(inputs) if value is None):
        attributes["omitted"] = Ints().encode(omitted)
    regions = parser.parse_region_list()
    types = []
    if parser.parse_optional_punctuation(":"):
        if parser._current_token.kind is MLIRTokenKind.L_PAREN:
            parser.raise_error("expected the result type alone, not a function type")
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
    operands = [value for value in inputs if value is not None]
    return {
        "operands": operands,
        "attributes": attributes,
        "regions": regions,
        "result_types": types,
    }


def _at_none(parser: Parser) -> bool:
    return parser._current_token.text == "none"


def _input(parser: Parser) -> SSAValue | None:
    if _at_none(parser):
        parser._consume_token()
        return None
    operand = parser.parse_unresolved_operand()
    values = parser.ssa_values.get(operand.operand_name, ())
    if operand.index >= len(values):
        parser.raise_error(f"%{operand.operand_name} is used before its definition", operand.span)
    return values[operand.index]


def print_parts(op: NnOp, printer: Printer) -> None:
    for index, value in enumerate(op.inputs[: len(op._operands) + len(op.omitted)]):
        printer.print_string(", " if index else " ")
        if value is None:
            printer.print_string("none")
        else:
            printer.print_ssa_value(value)
    printer.print_op_attributes(op.attributes, reserved_attr_names=("omitted",))
    printer.print_regions(op.regions)
    for index, result in enumerate(op.results):
        printer.print_string(", " if index else " : ")
        printer.print_attribute(result.type)
