"""The text form that nn ops share: `%a, none, %b {fields} (regions) : result types`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from xdsl.ir import Attribute, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.mlir_lexer import MLIRTokenKind

from planish.dialects.fields import Ints
from planish.dialects.xdsl_internals import operands_of, parser_state

if TYPE_CHECKING:
    from planish.dialects.op import NnOp

SEGMENT_SIZES = ("operandSegmentSizes", "resultSegmentSizes")
"""The generic form has these attributes for IRDL's sake alone, so an op does not keep them."""


def parse_parts(parser: Parser) -> dict[str, Any]:
    """The arguments for `Operation.create`."""
    inputs = []
    if _at_operand(parser):
        inputs.append(_input(parser))
        while _skip(parser, ","):
            inputs.append(_input(parser))
    attributes = parser.parse_optional_attr_dict()
    if None in inputs:
        omitted = tuple(index for index, value in enumerate(inputs) if value is None)
        attributes["omitted"] = Ints().encode(omitted)
    regions = parser.parse_region_list()
    operands = [value for value in inputs if value is not None]
    types = _result_types(parser, operands) if _skip(parser, ":") else []
    return {
        "operands": operands,
        "attributes": attributes,
        "regions": regions,
        "result_types": types,
    }


def _result_types(parser: Parser, operands: Sequence[SSAValue]) -> list[Attribute]:
    """Parses the result types, alone or after the types of the operands."""
    start = parser_state(parser).current_token
    if start.kind is not MLIRTokenKind.L_PAREN:
        types: list[Attribute] = [parser.parse_type()]
        while _skip(parser, ","):
            types.append(parser.parse_type())
        return types
    type = parser.parse_function_type()
    if len(type.inputs) != len(operands):
        parser.raise_error(
            f"expected {len(operands)} operand types, not {len(type.inputs)}", start.span
        )
    for place, (given, operand) in enumerate(zip(type.inputs, operands, strict=True), 1):
        if given != operand.type:
            parser.raise_error(
                f"operand {place} has the type {operand.type}, not {given}", start.span
            )
    return list(type.outputs)


def _skip(parser: Parser, text: str) -> bool:
    """Skips `text` if it comes next, several times faster than xDSL's own method does."""
    state = parser_state(parser)
    if is_there := state.current_token.text == text:
        state.current_token = state.lexer.lex()
    return is_there


def _at_operand(parser: Parser) -> bool:
    token = parser_state(parser).current_token
    return token.kind is MLIRTokenKind.PERCENT_IDENT or token.text == "none"


def _input(parser: Parser) -> SSAValue | None:
    if _skip(parser, "none"):
        return None
    operand = parser.parse_unresolved_operand()
    name = operand.operand_name
    if (values := parser.ssa_values.get(name)) is None:
        parser.raise_error(f"%{name} is used before its definition", operand.span)
    if operand.index >= len(values):
        parser.raise_error(f"%{name} has no result #{operand.index}", operand.span)
    return values[operand.index]


def print_parts(op: NnOp, printer: Printer) -> None:
    inputs = (
        op.inputs[: len(operands_of(op)) + len(op.omitted)] if op.attributes else operands_of(op)
    )
    for index, value in enumerate(inputs):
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
