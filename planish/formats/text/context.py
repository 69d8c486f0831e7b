"""The dialects that text may use: nn, xDSL's own, and those of plugins."""

from functools import cache, partial
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.ir import Operation

from planish.dialects import ops

_EXTENDED = ("arith", "linalg")
"""Lowered modules hold ops of these dialects that xDSL lacks."""


class _Context(Context):
    """Imports no more than the text needs: start-up is most of the time that a small file takes."""

    _has_plugins = False

    def _find_dialect_of(self, name: str) -> None:
        dialect, dot, _ = name.partition(".")
        if dot and dialect not in self._registered_dialects and not self._has_plugins:
            from xdsl.universe import Universe

            self._has_plugins = True
            for plugin, load in Universe.get_multiverse().all_dialects.items():
                self._registered_dialects.setdefault(plugin, load)

    def get_optional_op(self, name: str, **options: Any) -> Any:
        if name not in self._loaded_ops and name.startswith("nn."):
            self._loaded_ops.update(_family_of(name))
        self._find_dialect_of(name)
        return super().get_optional_op(name, **options)

    def load_op(self, op: type[Operation]) -> None:
        if self._loaded_ops.get(op.name) is not op:
            super().load_op(op)

    def get_optional_type(self, name: str) -> Any:
        self._find_dialect_of(name)
        return super().get_optional_type(name)

    def get_optional_attr(self, name: str) -> Any:
        self._find_dialect_of(name)
        return super().get_optional_attr(name)


def _family_of(name: str) -> dict[str, type[Operation]]:
    """The ops of the module that defines `name`. If none seems to, xDSL loads the whole dialect."""
    for family, source in _family_sources().items():
        if f'name = "{name}"'.encode() in source:
            members = vars(import_module(f"{ops.__name__}.{family}")).values()
            kinds = (m for m in members if Operation in getattr(m, "__mro__", ()))
            return {
                kind.name: kind for kind in kinds if vars(kind).get("name", "").startswith("nn.")
            }
    return {}


@cache
def _family_sources() -> dict[str, bytes]:
    return {path.stem: path.read_bytes() for path in Path(ops.__file__).parent.glob("*.py")}


def new_context(*, allow_unregistered: bool = False) -> Context:
    context = _Context(allow_unregistered=allow_unregistered)
    extended = {
        n: partial(resolve_name, f"planish.dialects.upstream:{n.upper()}") for n in _EXTENDED
    }
    for name, load in (get_all_dialects() | extended).items():
        context.register_dialect(name, load)
    context.register_dialect("nn", lambda: resolve_name("planish.dialects.nn:NN"))
    return context
