"""The dialects that text may use: nn, xDSL's own, and those of plugins."""

from functools import cache, partial
from pkgutil import resolve_name
from typing import Any

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import UnregisteredAttr

from planish.dialects import plugins, stablehlo

_EXTENDED = {"arith": "upstream:ARITH", "linalg": "upstream:LINALG", "tosa": "tosa:TOSA"}
"""Lowered modules hold ops of these dialects that xDSL lacks."""


class _Context(Context):
    """Looks for plugins only when the text names an unknown dialect, since looking is slow."""

    _has_plugins = False

    def _find_dialect_of(self, name: str) -> None:
        dialect, dot, _ = name.partition(".")
        if dot and dialect not in self.registered_dialect_names and not self._has_plugins:
            self._has_plugins = True
            for universe in plugins.universes()[::-1]:
                for plugin, load in universe.all_dialects.items():
                    if plugin not in self.registered_dialect_names:
                        self.register_dialect(plugin, load)

    def _is_stablehlo(self, name: str) -> bool:
        """A plugin that defines one of these dialects comes first."""
        return (
            stablehlo.is_own(name) and name.partition(".")[0] not in self.registered_dialect_names
        )

    def get_optional_op(self, name: str, **options: Any) -> Any:
        self._find_dialect_of(name)
        if self._is_stablehlo(name):
            return stablehlo.op_class(name)
        return super().get_optional_op(name, **options)

    def get_optional_type(self, name: str) -> Any:
        self._find_dialect_of(name)
        if self._is_stablehlo(name):
            return _kept_as_text(name, is_type=True)
        return super().get_optional_type(name)

    def get_optional_attr(self, name: str) -> Any:
        self._find_dialect_of(name)
        if self._is_stablehlo(name):
            return _kept_as_text(name, is_type=False)
        return super().get_optional_attr(name)


@cache
def _kept_as_text(name: str, *, is_type: bool) -> type[UnregisteredAttr]:
    return UnregisteredAttr.with_name_and_type(name, is_type)


def new_context(*, allow_unregistered: bool = False) -> Context:
    context = _Context(allow_unregistered=allow_unregistered)
    extended = {n: partial(resolve_name, f"planish.dialects.{at}") for n, at in _EXTENDED.items()}
    for name, load in (get_all_dialects() | extended).items():
        context.register_dialect(name, load)
    context.register_dialect("nn", lambda: resolve_name("planish.dialects.nn:NN"))
    return context
