"""A flag that several commands share is typed in the same ways in each."""

import pytest

import planish
from planish.support.option_names import Syntax, naming_options, option
from planish.tools import cli, opt

FILES = {
    "optimize": ["in.onnx", "out.onnx"],
    "quantize": ["in.onnx", "out.onnx"],
    "check": ["in.onnx", "out.onnx"],
    "compare": ["in.onnx", "out.onnx"],
    "inspect": ["in.onnx"],
    "run": ["in.onnx"],
}


def given(command, words, files_first):
    files = FILES[command]
    return cli.parse([command, *(files + words if files_first else words + files)]).given


@pytest.mark.parametrize("command", FILES)
@pytest.mark.parametrize("files_first", [True, False])
@pytest.mark.parametrize(
    "words",
    [
        ["--dim", "a=1,max(a, b)=2"],
        ["--dim", "a=1, max(a, b) = 2"],
        ["--dim", "a=1", "max(a, b)=2"],
        ["--dim", "a=1", "--dim=max(a, b)=2"],
    ],
)
def test_sizes(command, files_first, words):
    expected = [{"dim": ("a=1", "max(a, b)=2")}, {"dims": {"a": 1, "max(a, b)": 2}}]
    assert given(command, words, files_first) in expected


def test_a_file_of_inputs_may_follow_a_size():
    found = cli.parse(["run", "--dim", "a=1", "in.onnx", "x=x.npy"])
    assert (found.given, found.files) == ({"dims": {"a": 1}}, ["x=x.npy"])


def test_an_option_that_a_command_lacks_is_named_with_the_one_that_has_it():
    with naming_options(Syntax.FLAG, cli.parse(["quantize", "in.onnx"]).offered):
        assert option("dtype", "fp32") == "`planish optimize --dtype fp32`"
        assert option("check", False) == "--no-check"
    with naming_options(Syntax.KEYWORD, ["--data"]):
        assert option("exact", True) == "planish.optimize(exact=True)"
        assert option("data") == "`data`"


def test_only_planish_opt_advises_its_own_flag(tmp_path, capsys):
    (path := tmp_path / "in.mlir").write_text('"other.op"() : () -> ()')
    assert opt.main([str(path)]) == 1
    assert "--allow-unregistered-dialect" in capsys.readouterr().err
    assert cli.main(["inspect", str(path)]) == 1
    assert "is of the unknown dialect 'other'\n" in capsys.readouterr().err
    with pytest.raises(planish.PlanishError, match=r"unknown dialect 'other'$"):
        planish.optimize(path)


@pytest.mark.parametrize("command", sorted(FILES.keys() - {"inspect"}))
@pytest.mark.parametrize("files_first", [True, False])
def test_data(command, files_first, tmp_path):
    (tmp_path / "cat.jpg").touch()
    words = ["x=x.npy", "texts.TXT", str(tmp_path), "a.wav"]
    assert given(command, ["--data", *words], files_first) == {"data": words}
