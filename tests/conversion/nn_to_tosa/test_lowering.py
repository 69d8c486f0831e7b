"""Lowered graphs on Arm's reference model, against the ops' own semantics."""

import random

import pytest

from planish.formats.text.printer import print_module
from planish.formats.text.reader import parse_module
from tests.conversion.nn_to_tosa import random_graphs
from tests.conversion.nn_to_tosa.reference import assert_agree, both_results, need_tools
from tests.helpers.lit_cases import FOLDER, chunks, given_in
from tests.helpers.samples import samples
from tests.oracles import tosa_node_cases
from tests.oracles.node_cases import all_cases

NOT_RUN = ("byte-ports", "unsupported")
FILES = [
    p
    for p in sorted((FOLDER / "conversion" / "nn_to_tosa").glob("*.mlir"))
    if p.stem not in NOT_RUN
]


@pytest.fixture(autouse=True)
def _tools():
    need_tools()


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_the_lit_cases_compute_what_numpy_does(path, tmp_path):
    for chunk in (chunk for chunk in chunks(path.read_text()) if "// TOO-LARGE: " not in chunk):
        module = parse_module(chunk, str(path))
        function = module.body.block.first_op
        *_, arguments = samples(function, given_in(chunk), special=False)
        is_quantized = path.stem in ("integers", "floats-that-stay")
        arguments = [random_graphs.spread_out(x) if is_quantized else x for x in arguments]
        expected, results, _ = both_results(module, arguments, tmp_path)
        try:
            assert_agree(expected, results, levels=is_quantized)
        except AssertionError as error:
            raise AssertionError(f"in @{function.sym_name.data}: {error}") from None
        text = print_module(module)
        assert print_module(parse_module(text, "lowered.mlir")) == text


@pytest.mark.parametrize("kind", [random_graphs.in_floats, random_graphs.in_bytes])
def test_random_graphs(kind, tmp_path):
    for seed in range(30):
        expected, results, _ = both_results(*kind(seed), tmp_path)
        assert_agree(expected, results, levels=1)


def test_a_sample_of_the_node_cases(tmp_path):
    cases = random.Random(0).sample(all_cases(), 60)
    found = {case.name: tosa_node_cases.judged_either_way(case, tmp_path) for case in cases}
    assert {name: said for name, said in found.items() if said.startswith("wrong")} == {}
    assert list(found.values()).count("right") >= 35


def test_text_in_xdsls_own_syntax_is_still_read():
    text = """func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {
      %y = tosa.sin %x : (tensor<2xf32>) -> tensor<2xf32>
      func.return %y : tensor<2xf32>
    }"""
    assert "%y = tosa.sin %x" in print_module(parse_module(text, "custom.mlir"))
