"""Loads and saves a model in the format that its file name gives."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, cast

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import terms
from planish.formats.model_folder import refuse_folder
from planish.formats.text import stablehlo
from planish.formats.text.header import mark_as_model
from planish.support.errors import PlanishError, located
from planish.support.files import reporting

if TYPE_CHECKING:
    from onnx import ModelProto

Model: TypeAlias = "ModelProto | stablehlo.Exported | str | os.PathLike[str]"
"""The public functions also take PyTorch's programs, which they turn into a `ModelProto` first."""


def is_onnx(path: Path) -> bool:
    return path.suffix.lower() in (".onnx", ".onnxtxt")


def is_model_file(path: Path) -> bool:
    """Whether the name is that of a model's file, and so of no folder."""
    return is_onnx(path) or path.suffix.lower() == ".mlir"


def is_mlir(model: Model) -> bool:
    """Whether the model is textual IR by its name, or StableHLO by its type or first bytes."""
    if not isinstance(model, str | os.PathLike):
        return isinstance(model, stablehlo.Exported)
    refuse_folder(path := Path(model))
    if path.suffix.lower() == ".mlir" or is_onnx(path):
        return not is_onnx(path)
    with located(path), reporting(path, "read"):
        return stablehlo.may_be_serialized(path)


def terms_for(model: Model) -> AbstractContextManager[None]:
    """In the block, messages use the terms of the model's own format."""
    if is_mlir(model):
        return terms.using(None)
    from planish.formats.onnx.emission import onnx_terms

    return onnx_terms()


def decode(data: bytes) -> str:
    if data.startswith(stablehlo.BYTECODE):
        raise PlanishError(
            "this is MLIR bytecode; make it text with mlir-opt --mlir-print-op-generic"
        )
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        cause = f"the text is not UTF-8 (line {line}, byte {error.start}); save it as UTF-8"
        raise PlanishError(cause) from error


def read_text(path: Path) -> str:
    with located(path), reporting(path, "read"):
        return decode(path.read_bytes())


def load(model: Model) -> ModuleOp:
    """Returns the model as it is stored. A file that ends in `.onnxtxt` is ONNX's text."""
    path = Path(model) if isinstance(model, str | os.PathLike) else None
    with located(path), terms_for(model):
        if is_mlir(model):
            return _load_mlir(path or cast(stablehlo.Exported, model))
        from planish.formats.onnx.reader import read_model

        return mark_as_model(read_model(load_proto(model), path))


def _load_mlir(source: Path | stablehlo.Exported) -> ModuleOp:
    from planish.formats.text.reader import parse_module, read_stablehlo

    if not isinstance(source, Path):
        return read_stablehlo(source, "")
    with reporting(source, "read"):
        data = source.read_bytes()
    if stablehlo.is_serialized(data):
        return read_stablehlo(data, str(source))
    if not (text := decode(data)).strip():
        raise PlanishError("the file is empty")
    del data
    return parse_module(text, str(source))


def load_proto(model: Model) -> ModelProto:
    """An ONNX model as it is, but with references into its file in place of large tensors."""
    from planish.formats.onnx import files
    from planish.formats.onnx.proto.bindings import pb

    if isinstance(model, pb.ModelProto):
        return model
    path = Path(cast(str, model))
    is_text = path.suffix.lower() == ".onnxtxt"
    return files.parse_text(read_text(path), path) if is_text else files.load_binary(path)


def save(
    module: ModuleOp,
    path: Path,
    *,
    external_data: bool = False,
    value_info: bool = False,
    data_suffix: str = ".data",
) -> None:
    with located(path):
        if external_data and path.suffix.lower() == ".onnxtxt":
            raise PlanishError("ONNX's text form holds its own data; write .onnx for external data")
        if path.suffix.lower() == ".mlir":
            from planish.formats.text.weights_file import save_text

            save_text(module, path)
            return
        from planish.formats.onnx import files, writer

        written = writer.write_model(module, value_info=value_info)
        if path.suffix.lower() == ".onnxtxt":
            files.save_text(written, path)
        else:
            files.save_binary(written, path, external_data=external_data, data_suffix=data_suffix)


def save_module(module: ModuleOp, path: str | os.PathLike[str]) -> None:
    """Saves as textual IR, with its weights, if the name ends in `.mlir`; and else as ONNX."""
    save(module, Path(path))


def to_proto(module: ModuleOp, *, value_info: bool = False) -> ModelProto:
    from planish.formats.onnx.writer import write_model

    return write_model(module, value_info=value_info).whole()
