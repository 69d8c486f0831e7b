"""Textual IR as a verified module."""

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.parser import Parser
from xdsl.utils.exceptions import DiagnosticException, ParseError

from planish.dialects import names
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import walk
from planish.dialects.nn import NN
from planish.dialects.op import NnOp
from planish.support.errors import PlanishError


def new_context(*, allow_unregistered: bool = False) -> Context:
    context = Context(allow_unregistered=allow_unregistered)
    for name, load in get_all_dialects().items():
        context.register_dialect(name, load)
    context.load_dialect(NN)
    return context


class _Parser(Parser):
    def parse_operation(self) -> Operation:
        start = self._current_token.span
        op = super().parse_operation()
        names.set_origin(op, start)
        return op


def parse_module(text: str, name: str, context: Context | None = None) -> ModuleOp:
    """`name` is the file's, for messages."""
    try:
        module = _Parser(context or new_context(), text, name).parse_module()
    except ParseError as error:
        raise PlanishError(error.msg, str(error.span.get_location())) from error
    except InvalidOp as error:
        raise PlanishError(str(error), name) from error
    verify_module(module)
    return module


def verify_module(module: ModuleOp) -> None:
    for op in walk(module):
        try:
            op.verify_() if isinstance(op, NnOp) else op.verify(verify_nested_ops=False)
        except DiagnosticException as error:
            raise PlanishError(f"'{op.name}' {error}", names.place(op)) from error
