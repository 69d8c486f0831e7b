"""`planish quantize` beside ONNX Runtime's quantisers and NNCF, on real held-out data."""

from argparse import Namespace
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from benchmarks import preparation
from benchmarks.measure import MB, Command, Cost, measure
from benchmarks.quantization import plot
from benchmarks.quantization.scoring import Scorer, add_tied_head
from benchmarks.report import Target, print_table, progress
from tests.oracles.commands import script

REQUIREMENTS = ("onnx", "onnxruntime==1.32.0", "onnx-ir", "sympy", "nncf==3.4.0")
REQUIREMENTS += ("huggingface_hub", "tokenizers<1", "pillow", "scikit-image", "scikit-learn")
ONE_THREAD: Command = ["env", "OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1"]

TIED = "distilgpt2 with its head"
OUTPUTS = {"minilm": "embedding", "distilgpt2": "hidden", "smollm2": "hidden", "resnet50": "logits"}
PEERS = {
    "dynamic": "`quantize_dynamic`",
    "static": "`quantize_static`",
    "nbits": "`MatMulNBitsQuantizer`",
    "nncf_awq": "NNCF with AWQ",
}


@dataclass(frozen=True)
class Work:
    title: str
    peer: str
    error_limit: float
    """Over the peer's error."""
    time_limit: float
    has_data: bool = True
    has_peers_size: bool = False


ON_TEXT = (
    Work("8 bits, no data", "dynamic", 0.4, 0.55, has_data=False),
    Work("8 bits", "dynamic", 0.15, 0.55),
    Work("`--max-size` of the first 4-bit peer", "nbits", 0.33, 0.55, has_peers_size=True),
    Work("`--max-size` of NNCF", "nncf_awq", 0.35, 0.55, has_peers_size=True),
)
ON_IMAGES = Work("static", "static", 0.5, 0.38)
WITH_HEAD = Work("tied head", "dynamic", 1, 0.6)


@dataclass(frozen=True)
class Result:
    bytes: int
    error: float
    time: float
    cost: Cost

    def cell(self) -> str:
        return f"{self.bytes / MB:.1f} / {self.error:.2g} / {self.time:.2f}"


def peer_command(python: Path, peer: str, source: Path, output: Path, data: Path) -> Command:
    start = [*ONE_THREAD, f"PYTHONPATH={Path(__file__).parents[2]}", python, "-P", "-m"]
    return [*start, "benchmarks.quantization.peers", peer, source, output, data]


def quantize_command(source: Path, output: Path) -> Command:
    return [*ONE_THREAD, script("planish"), "quantize", source, "-o", output]


class Case:
    def __init__(self, model: str, arguments: Namespace, python: Path, scratch: Path) -> None:
        base = model.split()[0]
        self._source, self._python = arguments.corpus / f"{base}.onnx", python
        self._prepared, self._output = scratch / "prepared.onnx", scratch / "out.onnx"
        self._data = scratch / f"{base}.calibration.npz"
        self.is_decoder = OUTPUTS[base] == "hidden"
        if model == TIED:
            add_tied_head(self._source, scratch / "tied.onnx")
            self._source = scratch / "tied.onnx"
        preparation.run_module(python, "benchmarks.quantization.samples", scratch, base)
        measure(peer_command(python, "prepare", self._source, self._prepared, self._data))
        held_out = scratch / f"{base}.held-out.npz"
        self._scorer = Scorer(self._source, held_out, OUTPUTS.get(model, "logits"))
        self._peers: dict[str, Result] = {}

    def _result(self, command: Command, work: Work, *, is_peer: bool) -> Result:
        cost, scorer, path = measure(command), self._scorer, self._output
        error = scorer.best_error(path) if is_peer else scorer.error(path)
        tokens = 1 if work.has_peers_size and self.is_decoder else None
        return Result(path.stat().st_size, error, scorer.time_ratio(path, tokens), cost)

    def results(self, work: Work) -> tuple[Result, Result]:
        """Planish's and the peer's."""
        if work.peer not in self._peers:
            command = peer_command(
                self._python, work.peer, self._prepared, self._output, self._data
            )
            self._peers[work.peer] = self._result(command, work, is_peer=True)
        peer = self._peers[work.peer]
        command = quantize_command(self._source, self._output)
        command += ["--data", self._data] if work.has_data else []
        command += ["--max-size", str(peer.bytes)] if work.has_peers_size else []
        return self._result(command, work, is_peer=False), peer


def run(arguments: Namespace, scratch: Path) -> list[Target]:
    models = [model for model in OUTPUTS if model in arguments.models]
    preparation.build_corpus(arguments.corpus, models, arguments.exporters)
    python = preparation.environment(arguments.quantizers, REQUIREMENTS)
    results = defaultdict[Work, dict[str, tuple[Result, Result]]](dict)
    for model in models + [TIED] * ("distilgpt2" in models):
        case = Case(model, arguments, python, scratch)
        for work in {"resnet50": [ON_IMAGES], TIED: [WITH_HEAD]}.get(model, ON_TEXT):
            own, peer = results[work][model] = case.results(work)
            progress(f"{model}, {work.title}: {own} against {peer}")
    rows = (
        [work.title, model, own.cell(), PEERS[work.peer], peer.cell()]
        for work, by_model in results.items()
        for model, (own, peer) in by_model.items()
    )
    header = ["Work", "Model", "Planish", "Peer", "The peer's"]
    print_table("Quantised: MB / error / time over fp32", header, rows)
    if results:
        plot.draw(points(results), arguments.plot)
    return targets(results)


def points(results: dict[Work, dict[str, tuple[Result, Result]]]) -> plot.Points:
    found = defaultdict[str, dict[str, set[tuple[float, float]]]](lambda: defaultdict(set))
    for work, by_model in results.items():
        for model in (model for model in by_model if model != TIED):
            tools = plot.OWN, PEERS[work.peer].replace("`", "")
            for tool, result in zip(tools, by_model[model], strict=True):
                found[model][tool].add((result.bytes / MB, result.error))
    return found


def targets(results: dict[Work, dict[str, tuple[Result, Result]]]) -> list[Target]:
    found, sizes = [], {}
    for work, by_model in results.items():
        title = f"Quantised, {work.title}"
        if work is WITH_HEAD:
            own, peer = by_model[TIED]
            found.append(Target(f"{title}: KL divergence", 0.01, own.error))
            found.append(Target(f"{title}: size over the peer's", 0.72, own.bytes / peer.bytes))
        else:
            errors = {model: own.error / peer.error for model, (own, peer) in by_model.items()}
            found.append(Target.worst(f"{title}: error over the peer's", work.error_limit, errors))
            sizes |= {f"{m}, {work.title}": a.bytes / b.bytes for m, (a, b) in by_model.items()}
        times = {model: own.time for model, (own, _) in by_model.items()}
        if work.has_peers_size:
            times = {model: time for model, time in times.items() if OUTPUTS[model] == "hidden"}
        what = "time for one token" if work.has_peers_size else "time"
        found.append(Target.worst(f"{title}: {what} over fp32", work.time_limit, times))
    found.append(Target.worst("Quantised: size over the peer's", 1.02, sizes))
    if pair := results.get(ON_TEXT[-1], {}).get("smollm2"):
        seconds, memory = (own / peer for own, peer in zip(pair[0].cost, pair[1].cost, strict=True))
        found.append(Target("Quantising smollm2: CPU time over NNCF's", 1, seconds))
        found.append(Target("Quantising smollm2: peak memory over NNCF's", 0.5, memory))
    return found
