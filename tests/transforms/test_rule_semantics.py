"""Runs the lit cases of the passes again, and interprets every rewrite before and after.

Three comments in a chunk of a lit file speak to this test:

    // INPUT: %shape = [2, 3]       fixes an argument that made-up values would not suit
    // NOT-INTERPRETED: the reason  admits that a rule fires beside a foreign or opaque op
    // NO-EMPTY-INPUTS: the reason  is for what `--max-opset` gives up
"""

import argparse
import ast
import re
import shlex
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from xdsl.passes import PassPipeline
from xdsl.transforms import get_all_passes

from planish.conversion.nn_to_linalg.target import RULES as TO_LINALG
from planish.conversion.nn_to_tosa.integer.stage import RULES as TO_INTEGERS
from planish.conversion.nn_to_tosa.target import RULES as TO_TOSA
from planish.conversion.stablehlo_to_nn import cleanup
from planish.conversion.stablehlo_to_nn.ops.passes import RULES as FROM_STABLEHLO
from planish.dialects import nn, plugins
from planish.dialects.patterns import x
from planish.formats.text.reader import new_context, parse_module, verify_module
from planish.support.errors import PlanishError
from planish.transforms import registry
from planish.transforms.rewrite.passes import Pass, all_passes, find_pass
from planish.transforms.rewrite.rule import BEHAVIOUR, EXACT, ROUNDING, Declined, Rule
from planish.transforms.rewrite.run import Run
from tests.helpers import paths
from tests.helpers.semantics import Referee

pytestmark = pytest.mark.slow

FOLDER = paths.FILECHECK
FILES = sorted(
    path
    for room in ("transforms", "conversion", "quantization")
    for path in (FOLDER / room).rglob("*.mlir")
    if "Inputs" not in path.parts
)


def pipelines(text):
    """The passes of each RUN line that gives the file itself to planish-opt."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-p", "--passes", action="append")
    found = []
    for line in re.findall(r"RUN: *(.*)", re.sub(r"\\\n.*?RUN:", " ", text)):
        if re.match(r"planish-opt [^|]*%s", line):
            commands = " ".join(re.findall(r"planish-opt ([^|]*)", line))
            words = shlex.split(re.sub(r"(?<!\S)--?((?:convert-)?nn-\S+)", r"-p \1", commands))
            found.append(",".join(parser.parse_known_args(words)[0].passes or ()))
    known = get_all_passes() | {name: partial(find_pass, name) for name in registry.PASSES}
    return [PassPipeline.parse_spec(known, spec).passes for spec in dict.fromkeys(found) if spec]


def chunks(text):
    """Each with blank lines before it, so that messages give the line in the file."""
    line = 0
    for chunk in re.split(r"(?m)^// -----$", text):
        yield "\n" * line + chunk
        line += chunk.count("\n")


def referee_for(chunk):
    given = re.findall(r"// INPUT: %(\w+) = (.*)", chunk)
    return Referee(
        {name: ast.literal_eval(value) for name, value in given},
        may_skip=bool(re.search(r"// NOT-INTERPRETED: \S", chunk)),
        takes_empty=not re.search(r"// NO-EMPTY-INPUTS: \S", chunk),
    )


def run_file(path, *, interpret):
    """The names of the rules that fired."""
    text = path.read_text(encoding="utf-8")
    files = re.findall(r"--load-plugin (\S+)", text)
    with plugins.loading(file.replace("%S", str(path.parent)) for file in files):
        return _run_text(text, path, interpret)


def _run_text(text, path, interpret):
    fired = set()
    runs = pipelines(text.replace("%S", str(path.parent)))
    assert runs or "// NOT-INTERPRETED: " in text, f"{path} has no `RUN: planish-opt %s -p ...`"
    for passes in runs:
        for chunk in chunks(text):
            run = Run([referee_for(chunk)] if interpret else [])
            context = new_context(allow_unregistered=True)
            try:
                module = parse_module(chunk, str(path), context)
                for pass_ in passes:
                    if isinstance(pass_, Pass):
                        pass_.run_alone(module, run)
                    else:
                        pass_.apply(context, module)
                    verify_module(module)
            except PlanishError:
                if "expected-error" not in chunk:
                    raise
            fired |= set(run.fired)
    return fired


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(FOLDER)))
def test_rewrites_keep_their_numerical_class(path):
    run_file(path, interpret=True)


def run_all_cases():
    """The rules that fire in any lit case, and the lines at which any declines."""
    lines = set()

    def record(self, *arguments, **keywords):
        caller = sys._getframe(1)
        lines.add((Path(caller.f_code.co_filename).resolve(), caller.f_lineno))
        original(self, *arguments, **keywords)

    original = Declined.__init__
    with patch.object(Declined, "__init__", record):
        fired = set().union(*(run_file(path, interpret=False) for path in FILES))
    return SimpleNamespace(fired=fired, declined_at=lines)


def test_every_rule_fires_and_every_guard_declines_in_a_lit_case():
    all_cases = run_all_cases()
    rules = [*TO_LINALG, *TO_INTEGERS, *TO_TOSA, *FROM_STABLEHLO, *cleanup.RULES]
    rules += (rule for pass_ in all_passes() for rule in pass_.all_rules())
    assert sorted({rule.name for rule in rules} - all_cases.fired) == [], "no lit case fires these"
    missed = [
        f"{path.relative_to(paths.ROOT)}:{node.lineno}"
        for room in ("transforms", "planish/conversion", "planish/quantization")
        for path in sorted((paths.ROOT / room).rglob("*.py"))
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Declined"
        if (path.resolve(), node.lineno) not in all_cases.declined_at
    ]
    assert missed == [], "no lit case declines here"


def referee_after(numerics, pattern, rewrite, op, constant, tensor="tensor<?x4xf32>"):
    """Runs a made-up rule on `op(x, constant)`."""
    members = {"numerics": numerics, "pattern": pattern, "rewrite": lambda self, x: rewrite(x)}
    rule = type("MadeUp", (Rule,), members)
    pass_ = type("MadeUpPass", (Pass,), {"name": "made-up", "rules": (rule,)})
    text = f"""func.func @main(%x: {tensor}) -> {tensor} {{
      %c = nn.constant dense<{constant}> : tensor<f32>
      %y = {op.name} %x, %c : {tensor}
      func.return %y : {tensor}
    }}"""
    referee = Referee()
    pass_().run_alone(parse_module(text, "made-up.mlir"), Run([referee]))
    return referee


@pytest.mark.parametrize(
    ("op", "constant", "rewrite", "holds", "fails"),
    [
        (nn.Add, 0.0, lambda x: x, ROUNDING, EXACT),  # at -0.0
        (nn.Multiply, 0.0, lambda x: nn.Subtract(x, x), ROUNDING, EXACT),
        (nn.Divide, 3.0, lambda x: nn.Multiply(x, 1 / 3), ROUNDING, EXACT),
        (nn.Add, 0.5, lambda x: x, BEHAVIOUR, ROUNDING),
        (nn.Maximum, 0.0, lambda x: nn.EltwiseN(0.0, x, operation="max"), EXACT, None),
    ],
)
def test_the_referee_tells_the_classes_apart(op, constant, rewrite, holds, fails):
    case = (op.of(x, constant), rewrite, op, constant)
    assert referee_after(holds, *case).checked == 1
    if fails:
        with pytest.raises(AssertionError, match="became"):
            referee_after(fails, *case)


def test_the_referee_sees_a_huge_constant_absorb_a_small_one():
    path = FOLDER / "transforms" / "rules" / "algebra" / "merge-constant-chains.mlir"
    unguarded = patch("planish.transforms.rules.algebra.chains.absorbs", return_value=None)
    with unguarded, pytest.raises(AssertionError, match=r"bias_after_a_mask.*became"):
        run_file(path, interpret=True)
