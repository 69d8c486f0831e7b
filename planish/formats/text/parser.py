"""Reads ops and regions, and remembers where each op stands."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnregisteredOp
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.parser import UnresolvedOperand
from xdsl.utils.exceptions import DiagnosticException, ParseError
from xdsl.utils.lexer import Span
from xdsl.utils.mlir_lexer import MLIRTokenKind

from planish.dialects import names, stablehlo
from planish.dialects.xdsl_internals import set_name_hint
from planish.formats.text.attribute_parser import AttributeParser
from planish.support.option_names import has_option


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
            op = super().parse_operation()
        except DiagnosticException as error:
            self.raise_error(str(error), start)
        names.set_origin(op, start)
        return op

    def parse_labelled_block(self) -> Any:
        if self.state.current_token.kind is not MLIRTokenKind.CARET_IDENT:
            self.raise_error("expected an operation, or the '}' that ends the region")
        return super().parse_labelled_block()

    def op_by_name(self, name: str) -> type[Operation]:
        if not name.isprintable() or '"' in name or "\\" in name:  # xDSL would print it unescaped
            self.raise_error("an op's name cannot hold a quote, a backslash or a control character")
        dialects = self.state.dialect_stack
        kind = self.ctx.get_optional_op(name, dialect_stack=dialects)
        is_only_generic = kind and issubclass(kind, stablehlo.StableHloOp)
        if is_only_generic and self.text[self._span_of(name).start - 1] != '"':
            raise self._refusal(name, "must be in generic form here", ())
        # No flag makes nn an unregistered dialect.
        if kind and not (name.startswith("nn.") and issubclass(kind, UnregisteredOp)):
            return kind
        dialect, dot, _ = name.partition(".")
        if dot and dialect not in self.ctx.registered_dialect_names:
            if not has_option("allow_unregistered_dialect"):
                raise self._refusal(name, f"is of the unknown dialect '{dialect}'", ())
            advice = "--allow-unregistered-dialect accepts it in generic form"
            raise self._refusal(name, f"is not registered; {advice}", ())
        loaded = (op.name for op in self.ctx.loaded_ops if not issubclass(op, UnregisteredOp))
        raise self._refusal(name, "is not registered", loaded)

    def _span_of(self, name: str) -> Span[str]:
        """Returns the place of the name that was just read."""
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
