"""The forms of StableHLO that only jaxlib can read, as text in generic form."""

import re
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from planish.support.errors import PlanishError

BYTECODE = b"ML\xefR"
_ARTIFACT = re.compile(BYTECODE + rb".{1,4}StableHLO_v", re.DOTALL)


@runtime_checkable
class Exported(Protocol):
    """A `jax.export.Exported`."""

    def mlir_module(self) -> Any: ...


def is_custom_form(text: str) -> bool:
    """Whether the text is StableHLO's custom form. Beside nn ops, it is more likely a slip."""
    op = r'(?m)^[^"/\n]*?(?<![^\s=])(?:{})\.\w'
    has_nn_ops = re.search(op.format('"?nn'), text)
    return not has_nn_ops and bool(re.search(op.format("stablehlo|chlo"), text))


def may_be_serialized(path: Path) -> bool:
    """Whether the file starts as MLIR's bytecode does, or the flatbuffer that JAX wraps it in."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(4)
    return head == BYTECODE or (len(head) == 4 and head[0] > 0 and not any(head[1:]))


def is_serialized(data: bytes) -> bool:
    return bool(_ARTIFACT.match(data) or (data[1:4] == bytes(3) and _ARTIFACT.search(data)))


def generic_form(source: str | bytes | Exported, name: str = "") -> str:
    """Returns text in custom form, a portable artifact or a JAX export in generic form."""
    try:
        from jax import export
        from jax.interpreters.mlir import make_ir_context
        from jaxlib.mlir import ir
        from jaxlib.mlir.dialects import stablehlo
    except ImportError:
        what = "StableHLO's custom form" if isinstance(source, str) else "serialized StableHLO"
        advice = "pip install 'planish[jax]', or give its generic form"
        raise PlanishError(f"reading {what} takes jaxlib: {advice}") from None
    try:
        if isinstance(source, bytes) and not source.startswith(BYTECODE):
            source = export.deserialize(bytearray(source))
        with make_ir_context() as context:
            if isinstance(source, bytes):
                module = stablehlo.deserialize_portable_artifact(context, source).operation
            else:
                text = source if isinstance(source, str) else source.mlir_module()
                module = ir.Operation.parse(text, source_name=name)
            return str(module.get_asm(print_generic_op_form=True, enable_debug_info=True))
    except Exception as error:  # the bindings and the flatbuffer's reader raise many kinds
        cause = " ".join(str(error).split())[:400]
        raise PlanishError(f"jaxlib cannot read it: {cause}") from error
