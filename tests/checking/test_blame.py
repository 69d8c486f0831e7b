"""`optimize --check`, `--explain` and `planish-opt --check-each`."""

import re
import shlex
from pathlib import Path

import pytest

import planish
from planish.formats.onnx import files
from planish.tools import cli, opt
from tests.helpers import paths, wrong_rules
from tests.helpers.onnx_text import parsed, saved

ROW = "(float[N,8] x) => (float[N,8] y)"
FAULTS = {
    wrong_rules.SteepLeakyRelu: (
        "Max 'culprit'",
        ROW,
        "i = Identity(x)  t = Tanh(i)  m = Mul(t, k)  culprit = Max(t, m)  y = Sin(culprit)",
        "float k = {2.0}",
    ),
    wrong_rules.DropEpsilon: (
        "Add 'culprit'",
        ROW,
        """i = Identity(x)  q = Mul(i, i)  v = ReduceMean(q, last)  culprit = Add(v, e)
           s = Sqrt(culprit)  y = Div(i, s)""",
        "float e = {1e-6}, int64[1] last = {-1}",
    ),
    wrong_rules.MergeRandomOps: (
        "RandomUniformLike 'culprit'",
        ROW,
        """a = RandomUniformLike(x)  culprit = RandomUniformLike(x)
           m = Mul(x, a)  y = Add(m, culprit)""",
    ),
    wrong_rules.ComposeBackwards: (
        "Transpose 'culprit'",
        "(float[3,3,3] x) => (float[3,3,3] y)",
        """a = Transpose<perm = [1, 0, 2]>(x)  culprit = Transpose<perm = [0, 2, 1]>(a)
           y = Sin(culprit)""",
    ),
}


def run_saved_case(report):
    command = shlex.split(re.search(r"run it with: (.*)", report)[1])
    assert command[0] == "planish-opt"
    return opt.main(command[1:]), Path(command[1])


@pytest.mark.parametrize("engine", ["onnxruntime", "builtin"])
@pytest.mark.parametrize("rule", FAULTS, ids=lambda rule: rule.name)
def test_wrong_rule_is_blamed(rule, engine, tmp_path, monkeypatch, capsys):
    wrong_rules.register(monkeypatch, rule)
    op, *parts = FAULTS[rule]
    output = tmp_path / "out.onnx"
    output.write_bytes(b"old")
    command = ["optimize", saved(tmp_path / "in.onnx", *parts), "-o", str(output), "--check"]
    assert cli.main([*command, "--engine", engine]) == 1
    report = capsys.readouterr().err
    assert output.read_bytes() == b"old"
    assert f"at fault: the rule {rule.name} of wrong, on {op}" in report
    assert f"avoid it with: --disable {rule.name}" in report

    status, case = run_saved_case(report)
    assert (status, case) == (1, tmp_path / "out.case.mlir")
    assert f"at fault: the rule {rule.name}" in capsys.readouterr().err
    assert "nn.sin" not in case.read_text()

    assert cli.main([*command, "--disable", rule.name]) == 0
    assert "Checked: same" in capsys.readouterr().out


def test_the_small_case_computes_the_shapes_that_it_reads(tmp_path, monkeypatch, capsys):
    wrong_rules.register(monkeypatch, wrong_rules.NegateAfterBroadcast)
    body = "s = Shape(x)  t = Concat<axis=0>(two, s)  e = Expand(x, t)  y = Sin(e)"
    signature = "(float[N,8] x) => (float[2,N,8] y)"
    source = saved(tmp_path / "in.onnx", signature, body, "int64[1] two = {2}")
    assert cli.main(["optimize", source, str(tmp_path / "out.onnx"), "--check"]) == 1
    status, case = run_saved_case(capsys.readouterr().err)
    assert status == 1 and "the output 'output_0' is off" in capsys.readouterr().err
    assert "nn.shape" in case.read_text()


def test_the_small_case_has_the_opset_of_its_ops(tmp_path, monkeypatch, capsys):
    wrong_rules.register(monkeypatch, wrong_rules.DropAfterGelu).precedes_cleanup = False
    body = """d = Div(x, root)  e = Erf(d)  a = Add(e, one)  m = Mul(x, a)  g = Mul(m, half)
        y = Sin(g)"""
    constants = "float root = {1.4142135}, float one = {1.0}, float half = {0.5}"
    source = saved(tmp_path / "in.onnx", ROW, body, constants)
    output = str(tmp_path / "out.onnx")
    assert cli.main(["optimize", source, output, "--max-opset", "20", "--check"]) == 1
    status, case = run_saved_case(capsys.readouterr().err)
    assert status == 1 and "nn.gelu" in case.read_text()
    assert cli.main(["run", str(case), "--engine", "onnxruntime"]) == 0


def test_wrong_rule_among_the_rewrites_of_minilm(minilm, tmp_path, monkeypatch, capsys):
    wrong_rules.register(monkeypatch, wrong_rules.SwapPermutation).precedes_cleanup = False
    assert cli.main(["optimize", str(minilm), "-o", str(tmp_path / "out.onnx"), "--check"]) == 1
    report = capsys.readouterr().err
    op = "/encoder/layer.3/attention/output/dense/MatMul"
    assert f"the rule swap-permutation of wrong, on MatMul '{op}'" in report
    assert f"the first value that departs is '{op}" in report
    number, total = map(int, re.search(r"rewrite (\d+) of (\d+)", report).groups())
    assert number > 20 and total >= number
    assert not (tmp_path / "out.onnx").exists()
    status, case = run_saved_case(report)
    assert status == 1 and len(case.read_text()) < 2000


def test_the_first_of_two_faults_is_blamed_though_it_shows_later(monkeypatch):
    wrong_rules.register(monkeypatch, wrong_rules.DropEpsilon, wrong_rules.SteepLeakyRelu)
    model = parsed(
        "(float[N,8] x) => (float[N,8] y, float[N,8] z)",
        "a = Abs(x)  s = Add(a, e)  y = Div(x, s)  m = Mul(x, k)  z = Max(x, m)",
        "float e = {1e-9}, float k = {2.0}",
    )
    with pytest.raises(planish.PlanishError, match="at fault: the rule drop-epsilon"):
        planish.optimize(model, check=True)
    assert planish.optimize(model, check=True, disable="wrong").graph.node


def test_a_fault_of_the_writer_is_caught(tmp_path, monkeypatch, capsys):
    save = files.save_binary

    def save_wrongly(written, path, **options):
        written.proto.graph.node[0].op_type = "Cos"
        save(written, path, **options)

    monkeypatch.setattr(files, "save_binary", save_wrongly)
    source = saved(tmp_path / "in.onnx", ROW, "i = Identity(x)  y = Sin(i)")
    assert cli.main(["optimize", source, str(tmp_path / "out.onnx"), "--check"]) == 1
    assert "no rule is at fault" in capsys.readouterr().err


NOISY = (
    ROW,
    "r = RandomUniformLike(x)  k = Mul(r, c)  d = Mul(x, k)  m = Mul(d, slope)  y = Max(d, m)",
    "float c = {0.75}, float slope = {2.0}",
)


def test_freezing_is_taken_as_intended_and_the_rest_is_checked(tmp_path, monkeypatch, capsys):
    source, output = saved(tmp_path / "in.onnx", *NOISY), str(tmp_path / "out.onnx")
    command = ["optimize", source, output, "--freeze-random", "--check"]
    assert cli.main(command) == 0
    assert "apart from the changes that were asked for" in capsys.readouterr().out
    assert cli.main(["check", source, output]) == 1
    wrong_rules.register(monkeypatch, wrong_rules.SteepLeakyRelu).precedes_cleanup = False
    assert cli.main(command) == 1
    assert "at fault: the rule steep-leaky-relu" in capsys.readouterr().err


def test_a_result_that_cannot_be_checked_is_not_written(tmp_path, capsys):
    source = saved(tmp_path / "in.onnx", ROW, "y = vendor.Secret(x)")
    assert cli.main(["optimize", source, str(tmp_path / "out.onnx"), "--check"]) == 2
    assert "could not tell" in capsys.readouterr().err
    assert not (tmp_path / "out.onnx").exists()


TEXT = """
func.func @fine(%x: tensor<?xf32>) -> tensor<?xf32> {
  %k = nn.constant dense<0.5> : tensor<f32>
  %m = nn.multiply %x, %k : tensor<?xf32>
  %y = nn.maximum %x, %m : tensor<?xf32>
  func.return %y : tensor<?xf32>
}
func.func @foreign(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  func.return %y : i32
}
func.func @steep(%x: tensor<?xf32>) -> tensor<?xf32> {
  %k = nn.constant dense<3.0> : tensor<f32>
  %m = nn.multiply %x, %k : tensor<?xf32>
  %y = nn.maximum %x, %m : tensor<?xf32>
  func.return %y : tensor<?xf32>
}
"""


@pytest.mark.parametrize("passes", ["nn-fuse-leaky-relu,wrong", "nn-pipeline"])
def test_check_each_names_the_function_the_pass_and_the_line(passes, tmp_path, monkeypatch, capsys):
    wrong_rules.register(monkeypatch, wrong_rules.SteepLeakyRelu)
    (path := tmp_path / "in.mlir").write_text(TEXT)
    assert opt.main([str(path), "-p", passes, "--check-each"]) == 1
    printed = capsys.readouterr()
    assert not printed.out
    assert "error: @steep after 'wrong' is different" in printed.err
    assert f"steep-leaky-relu of wrong, on nn.maximum 'y' at {path}:15:3" in printed.err
    assert "warning: @foreign after" in printed.err


def test_check_each_leaves_right_passes_alone(tmp_path, capsys):
    (path := tmp_path / "in.mlir").write_text(TEXT)
    assert opt.main([str(path), "-p", "nn-pipeline"]) == 0
    unchecked = capsys.readouterr().out
    assert opt.main([str(path), "-p", "nn-pipeline", "--check-each"]) == 0
    assert capsys.readouterr().out == unchecked


def test_check_each_runs_calls_with_default_attributes(capsys):
    case = paths.FILECHECK / "transforms/targets/onnx/inline-functions.mlir"
    assert opt.main([str(case), "--split-input-file", "--nn-inline-functions", "--check-each"]) == 0
    assert "@each_call_has_its_attributes" not in capsys.readouterr().err


def test_explain(tmp_path, capsys):
    body = "m = Mul(x, gentle)  a = Max(x, m)  n = Mul(a, steep)  y = Max(a, n)"
    source = saved(tmp_path / "in.onnx", ROW, body, "float gentle = {0.1}, float steep = {2.0}")
    fired = "fuse-leaky-relu-exactly fired: it became LeakyRelu"
    declined = "Max 'y':\n  fuse-leaky-relu-exactly declined: the slope is above 1"

    def explained(*name, status=0):
        command = ["optimize", source, str(tmp_path / "out.onnx"), "--explain", *name]
        assert cli.main(command) == status
        printed = "".join(capsys.readouterr())
        return printed if status else (fired in printed, declined in printed)

    assert explained() == explained("fuse-leaky-relu-exactly") == (True, True)
    assert explained("m") == (True, False)
    assert explained("y") == (False, True)
    assert "did you mean 'steep'" in explained("step", status=1)
