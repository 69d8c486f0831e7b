"""The dialects that text may use: nn, xDSL's own, and those of plugins."""

from typing import Any

from xdsl.context import Context
from xdsl.dialects import get_all_dialects

from planish.dialects.nn import NN


class _Context(Context):
    """Looks for plugins only when the text names an unknown dialect, since that is slow."""

    _has_plugins = False

    def _find_dialect_of(self, name: str) -> None:
        dialect, dot, _ = name.partition(".")
        if dot and dialect not in self._registered_dialects and not self._has_plugins:
            from xdsl.universe import Universe

            self._has_plugins = True
            for plugin, load in Universe.get_multiverse().all_dialects.items():
                self._registered_dialects.setdefault(plugin, load)

    def get_optional_op(self, name: str, **options: Any) -> Any:
        self._find_dialect_of(name)
        return super().get_optional_op(name, **options)

    def get_optional_type(self, name: str) -> Any:
        self._find_dialect_of(name)
        return super().get_optional_type(name)

    def get_optional_attr(self, name: str) -> Any:
        self._find_dialect_of(name)
        return super().get_optional_attr(name)


def new_context(*, allow_unregistered: bool = False) -> Context:
    context = _Context(allow_unregistered=allow_unregistered)
    for name, load in get_all_dialects().items():
        context.register_dialect(name, load)
    context.load_dialect(NN)
    return context
