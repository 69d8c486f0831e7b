"""How many of ONNX's node cases lower to linalg, and how many of those are right."""

import re
from collections import Counter

from benchmarks.report import Target, print_table, progress
from tests.oracles import mlir_runner
from tests.oracles.linalg_node_cases import judged
from tests.oracles.node_cases import all_cases

WANTED = 1820


def tallied(title, found):
    """Prints the verdicts, and gives how many are refused and how many are wrong."""
    wrong = {name: said for name, said in found.items() if said.startswith("wrong")}
    for name, said in wrong.items():
        progress(f"  {name}: {said}")
    counts = Counter(re.sub(r"^(refused|wrong).*", r"\1", v, flags=re.S) for v in found.values())
    rows = ([said, f"{count:,}"] for said, count in counts.most_common())
    print_table(title, ["Verdict", "Cases"], rows)
    return counts["refused"], len(wrong)


def run(arguments, scratch):
    mlir_runner.tool("mlir-runner")
    found = judged(all_cases())
    refused, wrong = tallied("ONNX's node cases through linalg", found)
    return [
        Target(f"Node cases, of {len(found):,}, that do not lower", len(found) - WANTED, refused),
        Target("Node cases that lower and are wrong", 0, wrong),
    ]
