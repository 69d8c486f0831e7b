"""The engines that run an ONNX file in a child process: ONNX Runtime and the other runtimes."""

import copy
import re
import shutil
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, Self, cast

import numpy as np
from onnx.parser import parse_model

from planish.dialects.dtypes import STRING
from planish.dialects.weights import Weights
from planish.execution.child_process import ChildSession, current_workspace, workspace
from planish.execution.engine_names import RUNTIMES
from planish.execution.engines import ModelRunner, RandomOp, find_random_ops
from planish.execution.errors import Crashed, Failed, MissingKernel, Unsupported
from planish.execution.loaded_model import LoadedModel, inner_messages, is_binary_file
from planish.execution.onnxruntime_releases import older_release
from planish.execution.session_setup import FOR_CHECKING, SessionSetup
from planish.execution.subgraph import without_plugin_ops
from planish.execution.values import Feeds
from planish.formats.onnx.proto.bindings import pb
from planish.formats.onnx.proto.source import source_of
from planish.formats.onnx.proto.tensors import read_tensor, write_tensor
from planish.formats.onnx.writer import Written, write_model
from planish.support.errors import PlanishError
from planish.support.files import reporting

_RANDOM = ("RandomNormal", "RandomUniform", "Bernoulli", "Multinomial", "Dropout")
_DATA_FILE = "weights.bin"
_ALIGNMENT = 64


class RuntimeRunner(ModelRunner):
    """Runs an ONNX file as it is, or from a temporary copy if it needs seeds or more outputs."""

    session_class: ClassVar[str]
    """The `module:Class` that the child process loads models with: a `child_main.Session`."""
    noise: ClassVar[str]
    """A pattern for the parts of the runtime's messages that say nothing of the model."""
    longest_cause: ClassVar[int | None] = 400
    has_threads: ClassVar[bool] = True
    """Whether it can use more than one."""

    def __init__(
        self, model: LoadedModel, fetches: Sequence[str] = (), setup: SessionSetup = FOR_CHECKING
    ) -> None:
        super().__init__(model, fetches)
        if (plain := without_plugin_ops(model.module)) is not None:
            model = LoadedModel(plain)
        is_random = bool(find_random_ops(model))
        outputs = {port.name for port in model.outputs}
        inner = [name for name in self.fetches if name not in outputs]
        self.random_ops = []
        self._unseeded: list[tuple[int, pb.AttributeProto]] = []
        self.setup = setup
        if model.path and is_binary_file(model.path) and not is_random and not inner:
            self._path = model.path
        else:
            self._folder = _Folder()
            self._path = self._folder.path / "model.onnx"
            if is_random and model.proto is not None and model.proto.functions:
                model = LoadedModel(model.module)  # inlined, so that each call has its own seed
            self._proto = _with_external_data(model, self._folder.path)
            self._add_outputs(inner)
            if is_random:
                self._add_seeds()
            self._save_copy()
        self._load()

    def default_session(self) -> Self:
        twin = copy.copy(self)
        twin.setup = self.setup._replace(optimized=True)
        twin._load()
        return twin

    def _add_outputs(self, inner: list[str]) -> None:
        graph = self._proto.graph
        stored = {tensor.name for tensor in graph.initializer} | {info.name for info in graph.input}
        present = stored.union(*(node.output for node in graph.node))
        graph.output.extend(pb.ValueInfoProto(name=name) for name in inner if name in present)
        self.fetches = [name for name in self.fetches if name in present]

    def _add_seeds(self) -> None:
        for node in inner_messages(self._proto.graph, pb.NodeProto):
            kind = node.op_type.removesuffix("Like")
            may_be_random = kind != "Dropout" or any(node.input[2:])
            if kind in _RANDOM and node.domain in ("", "ai.onnx") and may_be_random:
                if all(attribute.name != "seed" for attribute in node.attribute):
                    seed = node.attribute.add(name="seed")
                    seed.type = seed.INT if kind == "Dropout" else seed.FLOAT
                    self._unseeded.append((len(self.random_ops), seed))
                    _set_seed(seed, len(self._unseeded))
                self.random_ops.append(RandomOp(kind, node.name, node.output[0]))

    def run(self, feeds: Feeds, seeds: Sequence[int] = ()) -> dict[str, Any]:
        if seeds:  # a kernel takes its seed when it is built
            for index, attribute in self._unseeded:
                _set_seed(attribute, seeds[index])
            self._save_copy()
            self._load()
            self._run(feeds)  # a seeded op that was frozen is right on the first run only
        return dict(zip(self.fetches, self._run(feeds), strict=True))

    def time(self, feeds: Feeds, seconds: float) -> Sequence[float]:
        """Repeats a run for `seconds`, and returns the time of each, as the child measures it."""
        return self._run(feeds, seconds)

    def _run(self, feeds: Feeds, timed_for: float | None = None) -> Sequence[Any]:
        given = {name: value for name, value in feeds.items() if value is not None}
        with self._errors():
            return self._session.run(self.fetches, given, timed_for)

    def _save_copy(self) -> None:
        with reporting(self._path, "write"):
            self._path.write_bytes(self._proto.SerializeToString())

    def _load(self) -> None:
        with self._errors():
            self._session = ChildSession(self.session_class, self._path, self.setup)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except Crashed as error:
            raise Crashed(f"{self.title} crashed ({error.message})") from error
        except Failed as error:
            cause = re.sub(self.noise, "", error.message)[: self.longest_cause]
            # Text is written for no runtime in particular, so a missing kernel is not its fault.
            is_lacking = isinstance(error, MissingKernel) and self.model.proto is None
            raise (Unsupported if is_lacking else Failed)(f"{self.title}: {cause}") from error
        except Unsupported as error:
            raise Unsupported(f"{self.title}: {error.message}") from error


class OnnxRuntimeRunner(RuntimeRunner):
    engine = "onnxruntime"
    title = "ONNX Runtime"
    is_reference = True
    session_class = "planish.execution.onnxruntime_session:OnnxRuntimeSession"
    noise = (
        r"^\[ONNXRuntimeError\] : \d+ : |Load model from .*? failed:"
        r"|/\S+\.(cc|h):\d+ [^(]*\(.*?\) "
    )
    longest_cause = None

    def _load(self) -> None:
        if (release := older_release()) and (cause := release.why_unsupported):
            raise Unsupported(cause)
        super()._load()


class CudaRunner(OnnxRuntimeRunner):
    engine = "onnxruntime-cuda"
    title = "ONNX Runtime's CUDA provider"
    is_reference = False
    session_class = "planish.execution.onnxruntime_session:CudaSession"


@cache
def cuda_works() -> bool:
    """Runs a convolution, since the provider is listed without a GPU, and loads cuDNN only then."""
    probe = parse_model("""<ir_version: 8, opset_import: ["" : 13]>
        probe (float[1, 1, 1, 1] x) => (float[1, 1, 1, 1] y) { y = Conv (x, x) }""")
    with workspace() as temporary, suppress(PlanishError):
        (path := temporary.new_folder() / "probe.onnx").write_bytes(probe.SerializeToString())
        session = ChildSession(CudaRunner.session_class, path, FOR_CHECKING)
        return bool(session.run(["y"], {"x": np.full((1, 1, 1, 1), 3, np.float32)})[0] == 9)
    return False


class OpenVino(RuntimeRunner):
    engine = "openvino"
    title = "OpenVINO"
    session_class = "planish.execution.openvino_session:OpenVinoSession"
    noise = r"(Exception from|Check '.*?' failed at) \S+:\d+: "


class OpenCv(RuntimeRunner):
    engine = "opencv"
    title = "OpenCV"
    session_class = "planish.execution.opencv_session:OpenCvSession"
    noise = r"OpenCV\(.*?\) \S+:\d+: error: | in function '.*?'"


class Tract(RuntimeRunner):
    engine = "tract"
    title = "tract"
    session_class = "planish.execution.tract_session:TractSession"
    noise = r" Stack backtrace.*"
    has_threads = False


def runtime_named(name: str) -> type[RuntimeRunner]:
    """The class of a key of `RUNTIMES`, whether or not that runtime is installed."""
    return cast(type[RuntimeRunner], globals()[RUNTIMES[name].runner])


class _Folder:
    """A folder that goes with its last runner, since a bisection makes many copies of weights."""

    def __init__(self) -> None:
        self.path = current_workspace().new_folder()
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


def _set_seed(attribute: pb.AttributeProto, seed: int) -> None:
    setattr(attribute, "i" if attribute.type == attribute.INT else "f", seed)


def _with_external_data(model: LoadedModel, folder: Path) -> pb.ModelProto:
    """Copies the model with its large tensors in a file in `folder`, so that any size works."""
    if model.proto is None:
        try:
            written = write_model(model.module)
        except PlanishError as error:
            raise Unsupported(error.message, error.place) from error
    else:
        written = Written(pb.ModelProto(), {}, source=source_of(model.module))
        written.proto.CopyFrom(model.proto)
    with reporting(folder, "write"), (folder / _DATA_FILE).open("wb") as stream:
        for tensor in inner_messages(written.proto, pb.TensorProto):
            _store(tensor, read_tensor(tensor, written.source), stream)
        for name, weights in written.large.items():
            _store(written.proto.graph.initializer.add(name=name), weights, stream)
    return written.proto


def _store(tensor: pb.TensorProto, weights: Weights, stream: BinaryIO) -> None:
    tensor.CopyFrom(pb.TensorProto(name=tensor.name))
    is_inline = weights.is_small or weights.dtype is STRING
    write_tensor(tensor, weights, with_data=is_inline)
    if not is_inline:
        stream.write(bytes(-stream.tell() % _ALIGNMENT))
        tensor.data_location = tensor.EXTERNAL
        place = {"location": _DATA_FILE, "offset": stream.tell(), "length": weights.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        stream.writelines(weights.chunks())
