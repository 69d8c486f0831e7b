"""A quantised file's error and run time against its float model, without Planish's own code."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper

from benchmarks.inference import median_seconds
from benchmarks.quantization.samples import each_of
from benchmarks.sessions import cpu_session

_TIMED_RUNS = 9


def largest_table(model: onnx.ModelProto) -> np.ndarray:
    return numpy_helper.to_array(max(model.graph.initializer, key=lambda t: np.prod(t.dims)))


def add_tied_head(source: Path, output: Path) -> None:
    """As exporters write it: a transposed copy of the embedding table."""
    model = onnx.load(source)
    head, (hidden,) = largest_table(model).T.copy(), model.graph.output
    model.graph.initializer.append(numpy_helper.from_array(head, "head"))
    model.graph.node.append(helper.make_node("MatMul", [hidden.name, "head"], ["logits"], "head"))
    hidden.name, hidden.type.tensor_type.shape.dim[-1].dim_value = "logits", head.shape[1]
    onnx.save(model, output)


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def pooled(hidden: np.ndarray) -> np.ndarray:
    return hidden.mean(0) / np.linalg.norm(hidden.mean(0))


def cosine_distance(pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> float:
    """Between unit vectors."""
    return float(np.mean([np.square(a - b).sum() / 2 for a, b in pairs]))


def divergence(pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> float:
    """Kullback and Leibler's, between logarithms of probabilities."""
    return float(np.mean([(np.exp(p) * (p - q)).sum(-1).mean() for p, q in pairs]))


class Scorer:
    """`output` is "embedding", "logits", or "hidden" for a decoder that lacks its tied head."""

    def __init__(self, source: Path, samples: Path, output: str) -> None:
        self._float, self._feeds, self._output = cpu_session(source), each_of(samples), output
        self._head = largest_table(onnx.load(source)).T if output == "hidden" else None
        self._expected = list(self._results(self._float))

    def _results(self, session: ort.InferenceSession) -> Iterator[np.ndarray]:
        for feeds in self._feeds:
            (result,) = session.run(None, feeds)[0]
            if self._output == "embedding":
                yield pooled(result)
            else:
                yield log_softmax(result if self._head is None else result @ self._head)

    def error(self, path: Path, *, never_saturates: bool = False) -> float:
        results = self._results(cpu_session(path, never_saturates=never_saturates))
        pairs = zip(self._expected, results, strict=True)
        return cosine_distance(pairs) if self._output == "embedding" else divergence(pairs)

    def best_error(self, path: Path) -> float:
        """A peer also gets the runtime's slower kernels for x86 without VNNI, where they load."""
        errors = [self.error(path)]
        with suppress(Exception):  # the runtime's errors have no common base
            errors.append(self.error(path, never_saturates=True))
        return min(errors)

    def time_ratio(self, path: Path, tokens: int | None = None) -> float:
        feeds = {name: x[:, :tokens].copy() for name, x in self._feeds[0].items()}
        before, after = median_seconds(self._float, cpu_session(path), feeds, _TIMED_RUNS)
        return after / before
