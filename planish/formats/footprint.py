"""How large a model is: its files, its nodes, and the opset that it needs."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import model, nn
from planish.dialects.inference import walk
from planish.dialects.op import NnOp
from planish.dialects.tensor import is_tensor_type
from planish.formats.onnx.emission import qualified_type
from planish.formats.onnx.proto.source import source_of
from planish.formats.onnx.versions import standard_opset
from planish.formats.onnx.writer import emit_nodes
from planish.formats.text import header
from planish.support.errors import PlanishError
from planish.support.paths import real_path


@dataclass(frozen=True)
class Footprint:
    bytes: int | None
    """The size with the data files, or None for a model that came from a pipe or from no file."""
    opset: int | None
    ops: Counter[str]

    @staticmethod
    def of(module: ModuleOp, size: int | None) -> "Footprint":
        return Footprint(size, standard_opset(module), count_ops(module))

    @property
    def nodes(self) -> int:
        return self.ops.total()

    def as_data(self) -> dict[str, Any]:
        ops = dict(sorted(self.ops.items()))
        return {"bytes": self.bytes, "opset": self.opset, "nodes": self.nodes, "ops": ops}


def stored_bytes(module: ModuleOp, path: Path | None) -> int | None:
    """The size of the file that `module` was just read from, and of its data files."""
    if path is None or not path.is_file():
        return None
    files = [path]
    if (source := source_of(module)) is not None:
        files += (file for file, _ in source.data_files.values())
    if (found := header.read(module)) and found.weights:
        files.append(path.parent / found.weights)
    return sum(file.stat().st_size for file in set(map(real_path, files)))


def count_ops(module: ModuleOp) -> Counter[str]:
    """The nodes of the ONNX model by type, or the ops of plain text; without constants."""
    ops = [
        op
        for op in walk(module)
        if isinstance(op, NnOp) and not isinstance(op, nn.Constant | nn.Yield)
    ]
    if not ops:  # it is lowered
        lowered = (op for op in walk(module) if op.results and is_tensor_type(op.results[0].type))
        return Counter(
            op.name
            for op in lowered
            if op.name not in ("arith.constant", "nn.constant", "tensor.empty")
        )
    if (opset := standard_opset(module)) is not None:
        with suppress(PlanishError):  # saving reports it
            spelled = emit_nodes(model.main_function(module), opset, checked=False).values()
            nodes = (node for root in spelled for node in dict.fromkeys(root.tree()))
            return Counter(map(qualified_type, nodes))
    return Counter(op.op_type if isinstance(op, nn.Opaque) else op.name for op in ops)
