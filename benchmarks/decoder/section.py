"""Whether a pretrained 4-bit decoder generates the same tokens after Planish, and as fast."""

import json
from argparse import Namespace
from pathlib import Path

from benchmarks import preparation
from benchmarks.decoder import export
from benchmarks.decoder.generation import generate
from benchmarks.inference import median_seconds
from benchmarks.measure import MB, measure
from benchmarks.optimizers import DEFAULT, RAISED, STANDARD, count_nodes, planish_command
from benchmarks.report import Target, print_table, progress
from benchmarks.zoo.catalog import FAMILIES
from tests.oracles import judge

TOKENS = 32
TOOLS = (DEFAULT, RAISED, STANDARD)


def _size(path: Path) -> list[str]:
    return [f"{count_nodes(path):,}", f"{path.stat().st_size / MB:,.0f}"]


def run(arguments: Namespace, scratch: Path) -> list[Target]:
    source, prompt_path = arguments.decoder / export.QUANTIZED, arguments.decoder / export.PROMPT
    if not (source.exists() and prompt_path.exists()):
        python = FAMILIES["optimum"].python(arguments.zoo_exporters)
        preparation.run_module(python, export.__name__, arguments.decoder)
    prompt = json.loads(prompt_path.read_bytes())
    original = judge.session(judge.load(source), optimized=True)
    wanted, last_step = generate(original, prompt, TOKENS)
    rows, same = [["input", *_size(source), "", ""]], 0
    for tool in TOOLS:
        progress(f"Generating with the result of {tool}")
        output = scratch / "out.onnx"
        try:
            measure(planish_command(tool, source, output))
            session = judge.session(judge.load(output), optimized=True)
            is_same = generate(session, prompt, TOKENS)[0] == wanted
            before, after = median_seconds(original, session, last_step, arguments.runs)
        except Exception as error:  # the runtime's errors have no common base
            progress(f"  {error}")
            rows.append([tool, "", "", "failed", ""])
            continue
        same += is_same
        times = f"{after / before:.2f} ({after * 1e3:.1f} / {before * 1e3:.1f} ms)"
        rows.append([tool, *_size(output), "same" if is_same else "different", times])
    header = ["Tool", "Nodes", "MB", f"{TOKENS} tokens", "Time for one token, after over before"]
    print_table("SmolLM2 in 4 bits, with a cache", header, rows)
    return [Target(f"Decoder: results that change any of {TOKENS} tokens", 0, len(TOOLS) - same)]
