"""A fixed batch made dynamic: whether each sample gives what it gave alone, and at what cost."""

import math
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from benchmarks import preparation
from benchmarks.measure import measure
from benchmarks.optimizers import DEFAULT, count_nodes, planish_command
from benchmarks.published import catalog as published
from benchmarks.report import Target, print_table, progress
from benchmarks.zoo import catalog as zoo
from benchmarks.zoo.inputs import Sizes, feeds
from tests.oracles.commands import Failed
from tests.oracles.judge import Feeds, dims, session

FIXED = ("captcha", "efficientnet", "mobilenetv3", "resnet18", "wake")
"""The published models that have a batch of 1."""
RAGGED = ("yolo_nms_ts",)
"""These give each sample another number of boxes, so they must be refused."""
SHARED_INPUTS = ("use_cache_branch",)
COUNT = 3


@dataclass(frozen=True)
class Result:
    """A run that failed has infinite figures, so that it meets no target."""

    nodes: float = math.inf
    error: float = math.inf


def largest_error(fixed: Path, batched: Path, samples: list[Feeds]) -> float:
    """The error of the worst output, by norm, against the samples run singly on the original."""
    alone = session(onnx.load(fixed))
    wanted = zip(*(alone.run(None, sample) for sample in samples), strict=True)
    joined = {
        name: first if name in SHARED_INPUTS else np.concatenate([each[name] for each in samples])
        for name, first in samples[0].items()
    }
    errors = [0.0]
    for got, parts in zip(session(onnx.load(batched)).run(None, joined), wanted, strict=True):
        axis = int(np.argmax(np.not_equal(got.shape, parts[0].shape)))
        if (want := np.concatenate(parts, axis)).shape != got.shape:
            return math.inf
        errors.append(float(np.linalg.norm(got - want) / (np.linalg.norm(want) or 1)))
    return float(np.nan_to_num(np.max(errors), nan=math.inf))


def _with_batch(source: Path, like: Path, output: Path) -> None:
    """Optimizes `source` with an open batch, and the other sizes that the model `like` has."""
    shapes = [
        f"{value.name}:batch,{','.join(str(n or '?') for n in dims(value)[1:])}".rstrip(",")
        for value in onnx.load(like).graph.input
        if value.name not in SHARED_INPUTS
    ]
    measure([*planish_command(DEFAULT, source, output), "--input-shapes", *shapes])


def _result(fixed: Path, samples: list[Feeds], output: Path) -> Result:
    progress(f"{fixed.stem}: a batch of {COUNT}")
    try:
        _with_batch(fixed, fixed, output)
    except Failed as error:
        progress(f"  {error}")
        return Result()
    return Result(count_nodes(output), largest_error(fixed, output, samples))


def _frozen(source: Path, python: Path, fixed: Path) -> list[Feeds]:
    """Fixes each size of a model of the zoo with onnxslim, and returns samples for the result."""
    batch = feeds(onnx.load(source), source.stem, Sizes(COUNT, 4, 6, 64))
    samples = [
        {name: x if name in SHARED_INPUTS else x[index : index + 1] for name, x in batch.items()}
        for index in range(COUNT)
    ]
    shapes = [f"{name}:{','.join(map(str, x.shape))}" for name, x in samples[0].items()]
    measure([python.with_name("onnxslim"), source, fixed, "--input-shapes", *shapes])
    used = [value.name for value in onnx.load(fixed).graph.input]
    return [{name: sample[name] for name in used} for sample in samples]


def run(arguments: Namespace, scratch: Path) -> list[Target]:
    python = preparation.environment(arguments.peers, preparation.PEERS)
    built, output = zoo.build(arguments.zoo, arguments.zoo_exporters), scratch / "out.onnx"
    results: dict[str, Result] = {}
    dynamic: dict[str, int] = {}
    for name in (name for name in zoo.FLOAT_MODELS if name in built):
        source, fixed = arguments.zoo / f"{name}.onnx", scratch / f"{name}.onnx"
        results[name] = _result(fixed, _frozen(source, python, fixed), output)
        if name not in RAGGED:
            _with_batch(source, fixed, output)
            dynamic[name] = count_nodes(output)
    for model in published.build(arguments, FIXED):
        samples = [dict(np.load(path)) for path in sorted(model.test.iterdir())[:COUNT]]
        results[model.name] = _result(model.path, samples, output)

    rows = (
        [name, "refused", "", ""]
        if each == Result()
        else [name, f"{each.nodes:,}", str(dynamic.get(name, "")), f"{each.error:.0e}"]
        for name, each in results.items()
    )
    print_table("A batch in place of 1", ["Model", "Nodes", "The dynamic export's", "Error"], rows)
    wrong = sum(
        each != Result() if n in RAGGED else each.error > 1e-3 for n, each in results.items()
    )
    ratios = {name: results[name].nodes / nodes for name, nodes in dynamic.items()}
    return [
        Target(f"Opened batches, of {len(results)}, that are wrong or wrongly refused", 0, wrong),
        Target.worst("An opened batch's nodes over the dynamic export's", 1.15, ratios),
    ]
