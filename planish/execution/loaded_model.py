"""A model to run: its module and, where it came from ONNX, its message and file."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from google.protobuf.message import EncodeError
from onnx import checker, shape_inference
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue

from planish.dialects import model, names
from planish.execution.errors import Failed
from planish.execution.subgraph import duplicate
from planish.formats import models
from planish.formats.onnx.proto.bindings import pb
from planish.formats.onnx.proto.source import Source
from planish.formats.onnx.proto.tensors import read_tensor
from planish.formats.text.header import mark_as_model
from planish.support.errors import PlanishError, located


@dataclass
class LoadedModel:
    module: ModuleOp
    proto: pb.ModelProto | None = None
    """The ONNX model that `module` was read from. Running it involves neither reader nor writer."""
    path: Path | None = None
    function_name: str | None = None
    """The function to run in a module of several. By default it is the main one."""

    @staticmethod
    def open(
        source: models.Model, load: Callable[[models.Model], ModuleOp] = models.load
    ) -> LoadedModel:
        """Opens a model, MLIR with `load`. Raises `Failed` for an intact but invalid ONNX file."""
        path = Path(source) if isinstance(source, str | os.PathLike) else None
        if models.is_mlir(source):
            with located(path):
                loaded = LoadedModel(load(source), None, path)
                model.returned(loaded.function)
            return loaded
        from planish.formats.onnx.reader import read_model

        with located(path), models.terms_for(source):
            proto = models.load_proto(source)
            try:
                return LoadedModel(mark_as_model(read_model(proto, path)), proto, path)
            except PlanishError as error:
                for tensor in inner_messages(proto, pb.TensorProto):
                    # Raises for a damaged file, which says nothing about the model.
                    read_tensor(tensor, Source(path) if path else None)
                if proto.HasField("graph") and checker_error(proto, path):
                    raise Failed(error.message, error.place) from error
                raise

    @cached_property
    def function(self) -> FuncOp:
        named = (op for op in self.module.ops if isinstance(op, FuncOp))
        found = (op for op in named if op.sym_name.data == self.function_name)
        return next(found, None) or model.main_function(self.module)

    def copy(self) -> LoadedModel:
        """The same function in a copy of the module, for a caller to change."""
        return LoadedModel(duplicate(self.module), function_name=self.function_name)

    @property
    def has_port_names(self) -> bool:
        described = (*(self.function.arg_attrs or ()), *(self.function.res_attrs or ()))
        return any(model.NAME in attributes.data for attributes in described)

    def named_like(self, other: LoadedModel) -> LoadedModel:
        """Names the inputs and outputs by position, since plain text has no names for them."""
        if (len(self.inputs), len(self.outputs)) != (len(other.inputs), len(other.outputs)):
            return self
        inputs, outputs = (
            [replace(port, name=like.name) for port, like in zip(*sides, strict=True)]
            for sides in ((self.inputs, other.inputs), (self.outputs, other.outputs))
        )
        model.set_interface(self.function, inputs, outputs)
        return replace(self)

    @cached_property
    def inputs(self) -> list[model.Port]:
        return model.inputs(self.function)

    @cached_property
    def outputs(self) -> list[model.Port]:
        return model.outputs(self.function)

    @cached_property
    def values(self) -> dict[str, SSAValue]:
        """The named values of the main graph, in the order in which they are computed."""
        results = (result for op in self.function.body.block.ops for result in op.results)
        inner = {name: r for r in results if (name := names.value_name(r) or r.name_hint)}
        return inner | {port.name: port.value for port in (*self.inputs, *self.outputs)}


def is_binary_file(path: Path | None) -> bool:
    return (
        path is not None
        and path.suffix.lower() != ".onnxtxt"
        and path.is_file()
        and not models.is_mlir(path)
    )


def checker_error(proto: pb.ModelProto, path: Path | None) -> str | None:
    """The error of ONNX's checker, with shape inference on, or None for a valid model."""
    try:
        if path and is_binary_file(path):
            checker.check_model(path, True)
        else:
            checker.check_model(proto.SerializeToString(), True)
    except (checker.ValidationError, shape_inference.InferenceError, ValueError) as error:
        return " ".join(str(error).split())
    except EncodeError:  # past 2 GB, the checker takes only files
        pass
    return None


def inner_messages(message: Any, kind: type) -> Iterator[Any]:
    """Each message of this kind inside `message`, also in subgraphs and functions."""
    for field, value in message.ListFields():
        if field.message_type is not None and field.message_type.name != "ValueInfoProto":
            for inner in [value] if hasattr(value, "ListFields") else value:
                if isinstance(inner, kind):
                    yield inner
                if not isinstance(inner, pb.TensorProto):
                    yield from inner_messages(inner, kind)
