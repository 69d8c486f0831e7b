"""Gives a public function its keywords from declared options, and its warnings as Python's."""

import inspect
import reprlib
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from planish.formats import pytorch
from planish.formats.onnx.proto.bindings import pb
from planish.formats.text.stablehlo import Exported
from planish.support import parsers
from planish.support.errors import PlanishError
from planish.support.option_names import Syntax, flag, naming_options
from planish.support.options import Declarations
from planish.support.parsers import PARSE_ERRORS, ValueParser
from planish.transforms.rewrite.run import WarningCollector

_P = ParamSpec("_P")
_R = TypeVar("_R")


def _model(value: Any) -> Any:
    if isinstance(value, pb.ModelProto | Exported):
        return value
    return parsers.path(value) if (proto := pytorch.as_onnx(value)) is None else proto


MODEL = ValueParser(_model, "a ModelProto, a path, or an export of JAX or PyTorch")


class _WrongArgument(PlanishError, TypeError):
    """An argument of a wrong type. Callers may catch either base."""


def taking(
    options: Declarations, **own: ValueParser
) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]:
    """Puts `options` in the place of a function's `**` parameter, also for `help` and `inspect`.

    `own` has the parsers of its other parameters. The function gets each argument that was given,
    parsed. None stands for the default.
    """
    by_name = {name: declared.parser for name, declared in options.items()} | own
    offered = frozenset(map(flag, by_name))

    def decorate(function: Callable[_P, _R]) -> Callable[_P, _R]:
        signature = _signature(function, options)

        @wraps(function)
        def call(*positional: Any, **keywords: Any) -> Any:
            try:
                given = signature.bind(*positional, **keywords).arguments
            except TypeError as error:
                raise TypeError(f"{function.__name__}() {error}") from None
            parsed = {
                name: _parsed(name, value, by_name[name])
                for name, value in given.items()
                if value is not None or by_name[name] is MODEL
            }
            untyped: Callable[..., _R] = function
            with naming_options(Syntax.KEYWORD, offered):
                return untyped(**parsed)

        listed = (f"{name}: {declared.description}" for name, declared in options.items())
        call.__doc__ = "\n    ".join([f"{inspect.getdoc(function)}\n\nKeywords:", *listed])
        call.__signature__ = signature  # type: ignore[attr-defined]
        return call

    return decorate


def _signature(function: Callable[..., Any], options: Declarations) -> inspect.Signature:
    signature = inspect.signature(function)
    *own, rest = signature.parameters.values()
    keywords = (
        inspect.Parameter(name, rest.KEYWORD_ONLY, default=each.default, annotation=each.annotation)
        for name, each in options.items()
    )
    return signature.replace(parameters=[*own, *keywords])


def _parsed(name: str, value: Any, parser: ValueParser) -> Any:
    try:
        return parser.parse(value)
    except PARSE_ERRORS:
        raise _WrongArgument(f"{name} must be {parser.expected}, not {_shown(value)}") from None


def _shown(value: object) -> str:
    with suppress(ValueError):  # an integer too long to print
        return " ".join(reprlib.repr(value).split())
    return f"this {type(value).__name__}"


@contextmanager
def python_warnings() -> Iterator[WarningCollector]:
    """Issues a run's warnings once the block is done, at the line that called a public function."""
    yield (collected := WarningCollector())
    for warning in collected.warnings:
        # The frames between are contextlib, the public function and `taking`.
        warnings.warn(warning.message, stacklevel=5)
