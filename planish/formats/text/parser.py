"""Reads ops and regions, and remembers where each op stands."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnregisteredOp
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.parser import UnresolvedOperand
from xdsl.utils.exceptions import DiagnosticException, ParseError
from xdsl.utils.lexer import Span
from xdsl.utils.mlir_lexer import MLIRTokenKind

from planish.dialects import names, stablehlo
from planish.dialects.op import NnOp
from planish.dialects.syntax import parse_after_operands
from planish.dialects.xdsl_internals import loaded_ops, set_name_hint
from planish.formats.text.attribute_parser import AttributeParser
from planish.formats.text.lexer import VALUE_NAME

_PLAIN_HEAD = re.compile(
    rf'%(?P<result>{VALUE_NAME}) = (?P<quote>")?(?P<op>nn\.\w++)(?(quote)"\(| )'
    rf"%(?P<operands>{VALUE_NAME}(?:, %{VALUE_NAME})*+)(?(quote)\))(?= (?:\{{[^{{}}\n]*+\}} )?:)"
)


@cache
def _has_shared_syntax(kind: type[Operation]) -> bool:
    return next(base for base in kind.__mro__ if "parse" in vars(base)) is NnOp


class _SharedNames(dict[str, tuple[SSAValue, ...]]):
    """xDSL copies every name for each region. `TextParser` drops a region's own instead."""

    def copy(self) -> "_SharedNames":
        return self


class TextParser(AttributeParser):
    def __init__(self, context: Context, text: str, name: str) -> None:
        super().__init__(context, text, name)
        self.ssa_values = _SharedNames()
        self._first_uses: dict[str, Span[str]] = {}

    def parse_module(self, allow_implicit_module: bool = True) -> ModuleOp:
        ops = []
        while (kind := self.state.current_token.kind) is not MLIRTokenKind.EOF:
            if kind in (MLIRTokenKind.HASH_IDENT, MLIRTokenKind.EXCLAMATION_IDENT):
                self.parse_alias_definition()
            elif kind is MLIRTokenKind.FILE_METADATA_BEGIN:
                self.parse_file_metadata()
            else:
                ops.append(self.expect(self.parse_optional_operation, "expected an operation"))
        for name in self.forward_ssa_references:
            self.raise_error(f"%{name} is used but never defined", self._first_uses[name])
        return ops[0] if len(ops) == 1 and isinstance(ops[0], ModuleOp) else ModuleOp(ops)

    def parse_operation(self) -> Operation:
        start = self.state.current_token.span
        try:
            op = self._parse_plain_operation(start) or super().parse_operation()
        except DiagnosticException as error:
            self.raise_error(str(error), start)
        names.set_origin(op, start)
        return op

    def _parse_plain_operation(self, start: Span[str]) -> Operation | None:
        """Reads the head of a typical nn op in one step. xDSL reads, or rejects, all else."""
        if not (head := _PLAIN_HEAD.match(self.text, start.start)):
            return None
        kind = loaded_ops(self.ctx).get(head["op"])
        found = [self.ssa_values.get(name) for name in head["operands"].split(", %")]
        operands = [values[0] for values in found if values]
        if kind is None or len(operands) < len(found) or not _has_shared_syntax(kind):
            return None
        self.resume_from(head.end())
        self.state.dialect_stack.append("nn")
        parse = self._parse_generic_rest if head["quote"] else partial(parse_after_operands, self)
        parts = parse(operands)
        self.state.dialect_stack.pop()
        if parts is None or len(parts["result_types"]) != 1:
            self.resume_from(start.start)
            return None
        op = kind.create(location=self.parse_optional_location(), **parts)
        self.define_values(head["result"], op.results, start)
        return op

    def _parse_generic_rest(self, operands: Sequence[SSAValue]) -> dict[str, Any] | None:
        attributes = self.parse_optional_attr_dict()
        self.parse_token(MLIRTokenKind.COLON, "expected ':' and the op's function type")
        type = self.parse_function_type()
        if type.inputs.data != tuple(operand.type for operand in operands):
            return None
        return {"operands": operands, "attributes": attributes, "result_types": type.outputs.data}

    def parse_labelled_block(self) -> Any:
        if self.state.current_token.kind is not MLIRTokenKind.CARET_IDENT:
            self.raise_error("expected an operation, or the '}' that ends the region")
        return super().parse_labelled_block()

    def op_by_name(self, name: str) -> type[Operation]:
        if known := loaded_ops(self.ctx).get(name):
            return known
        if not name.isprintable() or '"' in name or "\\" in name:  # xDSL would print it unescaped
            self.raise_error("an op's name cannot hold a quote, a backslash or a control character")
        dialects = self.state.dialect_stack
        kind = self.ctx.get_optional_op(name, dialect_stack=dialects)
        is_only_generic = kind and issubclass(kind, stablehlo.StableHloOp)
        if is_only_generic and self.text[self._span_of(name).start - 1] != '"':
            raise self._refusal(name, "must be in generic form here", ())
        if kind and not (name.startswith("nn.") and issubclass(kind, UnregisteredOp)):
            return kind
        loaded_ops(self.ctx).pop(name, None)  # no flag makes nn an unregistered dialect
        dialect, dot, _ = name.partition(".")
        if dot and dialect not in self.ctx.registered_dialect_names:
            advice = "--allow-unregistered-dialect accepts it in generic form"
            raise self._refusal(name, f"is not registered; {advice}", ())
        raise self._refusal(name, "is not registered", loaded_ops(self.ctx))

    def _span_of(self, name: str) -> Span[str]:
        """Of the name that was just read."""
        start = self.text.rfind(name, 0, self.pos)
        return Span(start, start, self.lexer.input) if start >= 0 else self.state.current_token.span

    def _refusal(self, name: str, cause: str, others: Iterable[str]) -> ParseError:
        from planish.formats.text.op_hints import hint_for  # it loads ONNX

        return ParseError(self._span_of(name), f"the op '{name}' {cause}{hint_for(name, others)}")

    def parse_optional_region(self, arguments: Any = None) -> Region | None:
        outer = len(self.ssa_values)
        region = self.nested(partial(super().parse_optional_region, arguments))
        while len(self.ssa_values) > outer:
            self.ssa_values.popitem()
        return region

    def resolve_operand(self, operand: UnresolvedOperand, type: Attribute) -> Any:
        name = operand.operand_name
        values = self.ssa_values.get(name, ())
        if operand.index < len(values) and values[operand.index].type is type:
            return values[operand.index]
        self._first_uses.setdefault(name, operand.span)
        return super().resolve_operand(operand, type)

    def define_values(self, name: str, values: Sequence[SSAValue], span: Span[str]) -> None:
        if name in self.ssa_values or name in self.forward_ssa_references:
            super().define_values(name, values, span)
        self.ssa_values[name] = tuple(values)
        if not name[0].isdigit():
            for value in values:
                set_name_hint(value, name)
