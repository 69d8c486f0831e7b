"""Runs the lit cases of the passes again, and interprets every rewrite before and after.

Two comments in a chunk of a lit file speak to this test:

    // INPUT: %shape = [2, 3]       names an argument, where no made-up one runs
    // NOT-INTERPRETED: the reason  admits that a rule fires beside a foreign or opaque op
"""

import ast
import re
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from planish.conversion.nn_to_linalg.target import RULES as TO_LINALG
from planish.conversion.nn_to_tosa.integer.stage import RULES as TO_INTEGERS
from planish.conversion.nn_to_tosa.target import RULES as TO_TOSA
from planish.conversion.stablehlo_to_nn import cleanup
from planish.conversion.stablehlo_to_nn.ops.passes import RULES as FROM_STABLEHLO
from planish.dialects import nn
from planish.dialects.patterns import x
from planish.formats.text.reader import parse_module
from planish.transforms.rewrite.edit import Edit
from planish.transforms.rewrite.passes import Pass, all_passes
from planish.transforms.rewrite.rule import BEHAVIOUR, EXACT, ROUNDING, Declined, Rule
from planish.transforms.rewrite.run import Run
from planish.validation.failure import WrongRewrite
from tests.helpers import paths
from tests.helpers.lit_cases import FILES, FOLDER, given_in, run_file
from tests.helpers.proofs import ProvingReferee
from tests.helpers.semantics import Referee

pytestmark = pytest.mark.slow


def referee_for(path, chunk):
    # What comes from StableHLO is compared with JAX's results.
    may_skip = re.search(r"// NOT-INTERPRETED: \S", chunk) or "stablehlo_to_nn" in path.parts
    return ProvingReferee(given=given_in(chunk), may_skip=bool(may_skip))


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(FOLDER)))
def test_rewrites_keep_their_numerical_class(path):
    run_file(path, partial(referee_for, path))


def run_all_cases():
    """The rules that fire in any lit case, and the lines at which any declines."""
    lines = set()

    def record(self, *arguments, **keywords):
        caller = sys._getframe(1)
        lines.add((Path(caller.f_code.co_filename).resolve(), caller.f_lineno))
        original(self, *arguments, **keywords)

    original = Declined.__init__
    with patch.object(Declined, "__init__", record):
        fired = set().union(*(run_file(path) for path in FILES))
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
    assert referee_after(holds, *case).tally.total == 1
    if fails:
        with pytest.raises(WrongRewrite, match="before, and"):
            referee_after(fails, *case)


def test_the_referee_sees_an_edit_that_is_committed_wrongly():
    def apply(edit, rewriter, cast):
        edit.replacements = dict.fromkeys(edit.replacements, edit.root.operands[0])
        original(edit, rewriter, cast)

    original, case = Edit.apply, (nn.Multiply.of(x, 2), lambda x: nn.Add(x, x), nn.Multiply, 2.0)
    with patch.object(Edit, "apply", apply), pytest.raises(AssertionError, match="@main after"):
        referee_after(EXACT, *case)


def test_the_referee_holds_a_change_of_behaviour_to_the_shape():
    def first_rows(x):
        return nn.Slice(x, [0], [2], [0])

    with pytest.raises(WrongRewrite, match=r"f32\[3, 4\] before, and f32\[2, 4\] after"):
        referee_after(BEHAVIOUR, nn.Add.of(x, 0.5), first_rows, nn.Add, 0.5)


def test_the_referee_sees_a_huge_constant_absorb_a_small_one():
    path = FOLDER / "transforms" / "rules" / "algebra" / "merge-constant-chains.mlir"
    unguarded = patch("planish.transforms.rules.algebra.chains.absorbs", return_value=None)
    with unguarded, pytest.raises(WrongRewrite, match=r"before, and 0.0 after"):
        run_file(path, partial(referee_for, path))
