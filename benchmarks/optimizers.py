"""Planish and its peers on the corpus: nodes, faithfulness, time, memory and file size."""

import math
from argparse import Namespace
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path

import onnx

from benchmarks import preparation
from benchmarks.measure import MB, Command, Cost, measure
from benchmarks.report import Target, print_table, progress
from tests.oracles.commands import Failed, script
from tests.oracles.judge import Unfaithful, judge

DEFAULT, RAISED, EXACT = "planish", "planish --max-opset 23", "planish --exact"
STANDARD = "planish --standard-ops"
PEERS = ("onnxslim", "onnxsim", "onnxscript")
BASIC = "ONNX Runtime, basic"
TOOLS = (DEFAULT, RAISED, EXACT, *PEERS, BASIC)

AMPLIFIERS = ("kokoro", "minilm-int8")
"""These amplify rounding, so that only an exact rewrite can be held to their values."""

LARGE_BYTES = 250 * MB
_TIMED_RUNS = 3

_ONNXSCRIPT = """import sys, onnx, onnxscript.optimizer
onnx.save(onnxscript.optimizer.optimize(onnx.load(sys.argv[1])), sys.argv[2])"""

_FUNCTIONS = {
    "onnxslim": "import sys, onnxslim; onnxslim.slim(sys.argv[1], sys.argv[2])",
    "onnxsim": """import sys, onnx, onnxsim
onnx.save(onnxsim.simplify(sys.argv[1])[0], sys.argv[2])""",
}
"""For the peers that also have a command. Their function can be several times as fast."""

_BASIC = """import sys, onnxruntime as ort
ort.disable_telemetry_events()
options = ort.SessionOptions()
options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
options.optimized_model_filepath = sys.argv[2]
ort.InferenceSession(sys.argv[1], options, providers=["CPUExecutionProvider"])"""


@dataclass(frozen=True)
class Result:
    """A tool that failed has infinite figures, so that it wins nothing and meets no target."""

    verdict: str = "failed"
    nodes: float = math.inf
    file_bytes: float = math.inf
    cost: Cost = Cost(math.inf, math.inf)  # noqa: RUF009 (it is immutable)
    fastest_entry: Command | None = None

    @property
    def is_sound(self) -> bool:
        return self.verdict in ("faithful", "runs")


Results = dict[str, dict[str, Result]]
"""By model, then by tool. The tool "input" is the model itself."""


def planish_command(tool: str, source: Path, output: Path) -> Command:
    return [script("planish"), "optimize", source, "-o", output, *tool.split()[1:]]


def tool_command(tool: str, python: Path, source: Path, output: Path) -> Command:
    if tool.startswith("planish"):
        return planish_command(tool, source, output)
    if program := {"onnxscript": _ONNXSCRIPT, BASIC: _BASIC}.get(tool):
        return [python, "-c", program, source, output]
    return [python.with_name(tool), source, output]


def count_nodes(path: Path) -> int:
    def count(nodes: Iterable[onnx.NodeProto]) -> int:
        return sum(
            (node.op_type != "Constant")
            + sum(count(graph.node) for a in node.attribute for graph in (a.g, *a.graphs))
            for node in nodes
        )

    model = onnx.load(path, load_external_data=False)
    return sum(count(holder.node) for holder in (model.graph, *model.functions))


def _verdict(source: Path, output: Path, may_round: bool) -> str:
    for verdict in ("faithful", "runs") if may_round else ("faithful",):
        try:
            judge(source, output, values=verdict == "faithful")
        except Unfaithful as reason:
            progress(f"  {' '.join(str(reason).split())[:200]}")
        else:
            return verdict
    return "unfaithful"


def _entries(tool: str, python: Path, source: Path, output: Path) -> list[Command]:
    """The command comes last, so its result is the one that is judged."""
    function: list[Command] = []
    if tool in _FUNCTIONS:
        function.append([python, "-c", _FUNCTIONS[tool], source, output])
    return [*function, tool_command(tool, python, source, output)]


def _least(*costs: Cost) -> Cost:
    return Cost(*map(min, zip(*costs, strict=True)))


def _empty(folder: Path) -> None:
    for path in folder.iterdir():
        path.unlink()


def _result(tool: str, python: Path, source: Path, output: Path) -> Result:
    progress(f"{source.stem}: {tool}")
    *others, command = _entries(tool, python, source, output)
    runs = []
    try:
        for entry in others:
            with suppress(Failed):
                runs.append((measure(entry), entry))
        runs.append((measure(command), command))
        with ProcessPoolExecutor(1) as judging:  # a bad model can crash the runtime
            may_round = source.stem in AMPLIFIERS and tool != EXACT
            verdict = judging.submit(_verdict, source, output, may_round).result()
        size = sum(path.stat().st_size for path in output.parent.iterdir())  # with external data
        cost, fastest = _least(*(cost for cost, _ in runs)), min(runs, key=itemgetter(0))[1]
        return Result(verdict, count_nodes(output), size, cost, fastest)
    except (Failed, BrokenProcessPool) as error:
        progress(f"  {error}")
        return Result()
    finally:
        _empty(output.parent)


def _retime(row: dict[str, Result], scratch: Path) -> None:
    """One run's time is noisy, so Planish and each peer that may be the fastest run again."""
    bar = 2 * min(row[peer].cost.seconds for peer in PEERS)
    rivals = [DEFAULT, *(peer for peer in PEERS if row[peer].cost.seconds < bar)]
    for tool in rivals * (_TIMED_RUNS - 1):
        if entry := row[tool].fastest_entry:
            row[tool] = replace(row[tool], cost=_least(row[tool].cost, measure(entry)))
            _empty(scratch)


def run(arguments: Namespace, scratch: Path) -> list[Target]:
    preparation.build_corpus(arguments.corpus, arguments.models, arguments.exporters)
    python = preparation.environment(arguments.peers, preparation.PEERS)
    results: Results = {}
    for model in arguments.models:
        source = arguments.corpus / f"{model}.onnx"
        results[model] = {"input": Result("", count_nodes(source), source.stat().st_size)}
        for tool in TOOLS:
            if tool != EXACT or model in AMPLIFIERS:
                results[model][tool] = _result(tool, python, source, scratch / "out.onnx")
        _retime(results[model], scratch)
    _print(results)
    return targets(results)


def _print(results: Results) -> None:
    def table(title: str, tools: tuple[str, ...], cell: Callable[[Result], str]) -> None:
        def shown(result: Result | None) -> str:
            return "" if not result else "failed" if result == Result() else cell(result)

        rows = ([model, *map(shown, map(row.get, tools))] for model, row in results.items())
        print_table(title, ["Model", *tools], rows)

    table("Nodes", ("input", *TOOLS), lambda r: f"{r.nodes:,}")
    table("Faithfulness", TOOLS, lambda r: r.verdict)
    table("CPU seconds", TOOLS, lambda r: f"{r.cost.seconds:.1f}")
    table("Peak memory, MB", TOOLS, lambda r: f"{r.cost.peak_bytes / MB:,.0f}")
    table("File size, MB", ("input", *TOOLS), lambda r: f"{r.file_bytes / MB:,.1f}")


def targets(results: Results) -> list[Target]:
    def ratios(
        ours: str, rivals: tuple[str, ...], figure: Callable[[Result], float]
    ) -> dict[str, float]:
        """Our figure over the lowest of the rivals', on each model where one has a figure."""
        best = {model: min(figure(row[r]) for r in rivals) for model, row in results.items()}
        return {m: figure(results[m][ours]) / low for m, low in best.items() if low < math.inf}

    def nodes(result: Result) -> float:
        return result.nodes if result.is_sound else math.inf

    ours = [row[tool] for row in results.values() for tool in row if tool.startswith("planish")]
    fewest = ratios(DEFAULT, (*PEERS, BASIC), nodes)
    sizes = ratios(DEFAULT, ("input",), lambda r: r.file_bytes)
    seconds = ratios(DEFAULT, PEERS, lambda r: r.cost.seconds)
    peaks = ratios(DEFAULT, PEERS, lambda r: r.cost.peak_bytes)
    peaks = {m: r for m, r in peaks.items() if results[m]["input"].file_bytes > LARGE_BYTES}
    return [
        Target("Results of Planish that are not sound", 0, sum(not r.is_sound for r in ours)),
        # Both node targets are given to two places.
        Target.mean("Nodes over the best sound peer's", 0.665, ratios(DEFAULT, PEERS, nodes)),
        Target.mean("The same with `--max-opset 23`", 0.385, ratios(RAISED, PEERS, nodes)),
        Target.worst("Nodes over the fewest of any sound peer or ONNX Runtime", 1, fewest),
        Target.worst("File size over the input's", 1.02, sizes),
        Target.mean("CPU time over the fastest peer's", 0.42, seconds),
        Target.worst("CPU time over the fastest peer's", 1.05, seconds),
        Target.worst("Peak memory over the leanest peer's, models above 250 MB", 0.1, peaks),
    ]
