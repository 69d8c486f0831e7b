"""An option's flag and its keyword come from one declaration."""

import inspect
import pydoc

import onnx
import pytest

import planish as api
from planish.tools import cli
from tests.helpers.fitting import parse

MODEL = parse("(float[n, 3, 2, 2] x) => (float[n, 3, 2, 2] y) { i = Identity (x) y = Relu (i) }")
FUNCTIONS = [api.optimize, api.quantize, api.to_module, api.check]


def given(*words):
    return cli.parse(["optimize", "in.onnx", "out.onnx", *words]).given


@pytest.mark.parametrize("function", FUNCTIONS)
def test_an_unknown_keyword_is_a_type_error(function):
    models = [MODEL] * (2 if function is api.check else 1)
    for name in ("colour", "options", "onnx_output", "save_as_external_data"):
        with pytest.raises(TypeError, match=rf"{function.__name__}\(\) .* argument '{name}'"):
            function(*models, **{name: None})


def test_help_and_inspect_show_the_keywords():
    threshold = inspect.signature(api.optimize).parameters["size_threshold"]
    assert (threshold.kind, threshold.default) == (threshold.KEYWORD_ONLY, 1024)
    shown = pydoc.render_doc(api.optimize)
    assert "size_threshold: how much one fold may grow the file (default: 1024)" in shown


def test_a_repeated_flag_gathers_its_words():
    assert given() == {}
    assert given("--enable", "a, b", "--enable", "c") == {"enable": ("a", "b", "c")}
    assert given("--dim", "a=1", "b=2", "--dim", "c=3") == {"dim": ("a=1", "b=2", "c=3")}
    assert given("--reverse-channels") == {"reverse_channels": True}
    assert given("--reverse-channels", "x") == {"reverse_channels": ("x",)}
    assert given("--opset", "13", "--target-opset", "17", "--dtype", "FP16", "--exact") == {
        "opset": 17,
        "dtype": "fp16",
        "exact": True,
    }


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("optimize a b --opset new", "--target-opset: expected a whole number or 'latest', not"),
        ("optimize a b --dim n", "--dim: expected NAME=SIZE, such as batch=2, not 'n'"),
        ("check a b --dim n=1,n=2", "--dim: expected NAME=SIZE, one number for each name"),
        ("check a b --dim n=-1", "--dim: expected NAME=SIZE"),
    ],
)
def test_a_wrong_value_of_a_flag_is_named(words, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.parse(words.split())
    assert message in capsys.readouterr().err


def test_one_message_names_flags_or_keywords(tmp_path, capsys):
    onnx.save(MODEL, path := tmp_path / "in.onnx")
    assert cli.main(["optimize", str(path), str(tmp_path / "out.onnx"), "--rtol", "0.1"]) == 1
    assert "error: --rtol and --atol need --check" in capsys.readouterr().err
    with pytest.raises(api.PlanishError, match=r"^`rtol` and `atol` need `check`$"):
        api.optimize(path, rtol=0.1)


def test_the_quantiser_names_keywords():
    with pytest.raises(api.PlanishError, match=r"^`max_error` needs `data`, on which"):
        api.quantize(MODEL, max_error=0.1)
    with pytest.raises(api.PlanishError, match=r'^target="tosa" needs `data`'):
        api.quantize(MODEL, target="tosa")


def test_the_quantisers_help_names_only_its_own_flags(planish):
    assert "--dtype" not in planish("quantize", "--help").out


def test_a_name_that_looks_like_a_flag_stays_as_it_is():
    with pytest.raises(api.PlanishError, match="'--max-opset'"):
        api.optimize(MODEL, outputs="--max-opset")


def test_the_check_takes_its_tolerances_in_python():
    model = parse("(float[64] x) => (float[64] y) { y = Tanh (x) }")
    half = {"dtype": "fp16", "check": True, "engine": "builtin"}
    with pytest.warns(UserWarning, match="ranges were not measured"):
        api.optimize(model, **half)
        with pytest.raises(api.PlanishError, match="the check failed"):
            api.optimize(model, **half, rtol=1e-7, atol=0)
