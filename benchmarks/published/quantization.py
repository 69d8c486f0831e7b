"""`planish quantize` on published models: its defaults, `--static`, OpenVINO, and whole tasks."""

import math
from argparse import Namespace
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.measure import measure, on_all_cores
from benchmarks.published import catalog
from benchmarks.published.catalog import MODELS, Built
from benchmarks.published.peers import DYNAMIC, NNCF, RECIPES, Peers
from benchmarks.published.scoring import Judge, Score, score_words, time_ratio, transcripts
from benchmarks.quantization.section import quantize_command
from benchmarks.report import Target, print_table, progress
from benchmarks.sessions import OpenVinoSession, Session, cpu_session

NO_DATA, DATA, STATIC, OPENVINO = "no data", "data", "--static", "--target openvino"

_ON_OPENVINO = ("minilm", "distilbert", "resnet50", "vit")
_MOBILE = ("mobilenetv3", "efficientnet")
_WHISPER = ("whisper-encoder", "whisper-decoder")
_TASKS = {
    "tagger": ("labels", DYNAMIC),
    **dict.fromkeys(("resnet18", *_MOBILE), ("top-1 answers", ("static", *NNCF))),
}
_LIMITS = {
    "classifier": ("share of a classifier's top-1 answers that change", 0.1),
    "recogniser": ("share of a recogniser's frames that change", 0.03),
    "other": ("relative error of other models", 0.1),
}


@dataclass
class Result:
    """The defaults are a failure's."""

    path: Path | None = None
    score: Score = field(default_factory=Score)
    size: float = math.inf
    """Over the float model's."""
    time: float = math.inf
    """Over the float model's, or on OpenVINO over NNCF's."""
    cpu_seconds: float = math.inf


Results = Mapping[str, Mapping[str, Result]]
"""By work, then by model."""


def _works(name: str) -> Iterator[str]:
    # The section `quantization` has the defaults on the corpus.
    if MODELS[name].origin:
        yield from (DATA, NO_DATA)
    elif name in _WHISPER:
        yield NO_DATA
    if name in _MOBILE:
        yield STATIC
    if name in _ON_OPENVINO:
        yield OPENVINO


def _session(work: str, path: Path) -> Session:
    return OpenVinoSession(path) if work == OPENVINO else cpu_session(path)


def _quantized(model: Built, judge: Judge, work: str, output: Path) -> Result:
    command = quantize_command(model.path, output)
    command += [] if work == NO_DATA else ["--data", model.calibration]
    command += work.split() if work in (STATIC, OPENVINO) else []
    try:
        seconds, score = measure(command).seconds, judge.score(_session(work, output))
    except Exception as error:  # the runtimes' errors have no common base
        progress(f"{model.name}, {work}: {error}")
        return Result()
    progress(f"{model.name}, {work}: {score}, in {seconds:.0f} s")
    size = output.stat().st_size / model.path.stat().st_size
    return Result(output, score, size, cpu_seconds=seconds)


def _time(model: Built, results: Mapping[str, Result], peers: Peers) -> None:
    original = cpu_session(model.path)
    for work, result in results.items():
        if result.path:
            is_openvino = work == OPENVINO
            before = peers.session(model, NNCF[0], is_deployed=True) if is_openvino else original
            result.time = time_ratio(model, before, _session(work, result.path))


def run(arguments: Namespace, scratch: Path) -> list[Target]:
    def quantized(model: Built) -> dict[str, Result]:
        judge, name = Judge(model, arguments.kept), model.name
        works = enumerate(_works(name))
        return {w: _quantized(model, judge, w, scratch / f"{name}.{i}.onnx") for i, w in works}

    models = {model.name: model for model in catalog.build(arguments, arguments.published_models)}
    peers = Peers(arguments)
    results: dict[str, dict[str, Result]] = {NO_DATA: {}, DATA: {}, STATIC: {}, OPENVINO: {}}
    for name, row in sorted(zip(models, on_all_cores(quantized, models.values()), strict=True)):
        _time(models[name], row, peers)
        for work, result in row.items():
            results[work][name] = result
    _print_defaults(results)
    return [
        *default_targets(results),
        *_against_nncf(results, models, peers),
        _tasks(results, models, peers),
    ]


def _error(name: str, score: Score) -> float:
    return score.relative if MODELS[name].kind == "other" else score.share_changed


def _print_defaults(results: Results) -> None:
    def cells(name: str, result: Result) -> list[str]:
        if not result.path:
            return ["failed", "", ""]
        kept = "" if MODELS[name].kind == "other" else f"{1 - result.score.share_changed:.1%} / "
        sizes = f"{result.size:.2f} / {result.time:.2f}"
        return [f"{kept}{result.score.relative:.2g}", sizes, f"{result.cpu_seconds:.0f}"]

    columns = "answers kept / relative error", "size / time over fp32", "CPU seconds"
    print_table(
        "Published models, quantised with default flags",
        [
            "Model",
            *(f"{work.capitalize()}: {each}" for work in (NO_DATA, DATA) for each in columns),
        ],
        ([n, *cells(n, results[NO_DATA][n]), *cells(n, r)] for n, r in results[DATA].items()),
    )


def default_targets(results: Results) -> Iterator[Target]:
    for work in NO_DATA, DATA:
        title, rows = f"Published, {work}", {name: results[work][name] for name in results[DATA]}
        for kind, (figure, limit) in _LIMITS.items():
            errors = {n: _error(n, r.score) for n, r in rows.items() if MODELS[n].kind == kind}
            yield Target.worst(f"{title}: {figure}", limit, errors)
        yield Target.mean(f"{title}: size over fp32", 0.35, {n: r.size for n, r in rows.items()})
        times = {name: result.time for name, result in rows.items()}
        yield Target.worst(f"{title}: time over fp32", 1.05, times)
        if work == DATA:
            yield Target.mean(f"{title}: time over fp32", 0.75, times)


def _against_nncf(results: Results, models: Mapping[str, Built], peers: Peers) -> list[Target]:
    def cell(name: str, score: Score) -> str:
        kept = "" if MODELS[name].kind == "other" else f" / {1 - score.share_changed:.1%}"
        return f"{score.distance:.2g}{kept}"

    rows, targets = [], []
    for work, recipes, baseline in (STATIC, NNCF, "fp32"), (OPENVINO, NNCF[:1], "NNCF"):
        errors = {}
        for name, own in results[work].items():
            scores = (peers.score(models[name], r, is_deployed=work == OPENVINO) for r in recipes)
            peer = min(scores, key=lambda score: score.distance)
            errors[name] = own.score.distance / peer.distance
            time = f"{own.time:.2f} of {baseline}"
            rows.append([f"`{work}`", name, cell(name, own.score), cell(name, peer), time])
        targets.append(Target.worst(f"Published, `{work}`: error over NNCF's", 1, errors))
    times = {name: result.time for name, result in results[OPENVINO].items()}
    header = ["Work", "Model", "Planish", "NNCF", "Planish's time"]
    print_table("Beside NNCF: error / top-1 answers kept", header, rows)
    return [*targets, Target.worst(f"Published, `{OPENVINO}`: time over NNCF's", 1.05, times)]


def _task_scores(
    results: Results, models: Mapping[str, Built], peers: Peers
) -> Iterator[tuple[str, Score, dict[str, Score]]]:
    """Each task, with Planish's score and each other recipe's."""
    if all(name in models for name in _WHISPER):
        whisper, paths = zip(
            *((models[n], results[NO_DATA][n].path) for n in _WHISPER), strict=True
        )
        expected = peers.float_words(*whisper)
        own = score_words(expected, transcripts(*paths)) if all(paths) else Score()
        yield "whisper-tiny, words", own, {r: peers.score_words(*whisper, r) for r in DYNAMIC}
    for name, (answers, recipes) in _TASKS.items():
        if name in models:
            own = results[NO_DATA if recipes == DYNAMIC else DATA][name].score
            yield f"{name}, {answers}", own, {r: peers.score(models[name], r) for r in recipes}


def _tasks(results: Results, models: Mapping[str, Built], peers: Peers) -> Target:
    rows, behind = [], []
    for task, own, others in _task_scores(results, models, peers):
        recipe, best = min(others.items(), key=lambda item: item[1].changed)
        rows.append([task, str(best.answers), str(own.changed), str(best.changed), RECIPES[recipe]])
        behind.append(own.changed > best.changed)
    header = ["Task", "Answers", "Changed by Planish", "By the best other recipe", "That recipe"]
    print_table("Tasks", header, rows)
    work = f"Published: tasks in which another recipe changes fewer answers, of {len(rows)}"
    return Target(work, 0, sum(behind) if rows else None)
