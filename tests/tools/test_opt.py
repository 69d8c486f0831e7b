"""The flags of planish-opt."""

import re
from dataclasses import dataclass
from typing import Literal

import onnx
import pytest
from xdsl.passes import ModulePass
from xdsl.universe import Universe

from planish.dialects import nn, plugins
from planish.tools.opt.pipelines import Nested, parse_pipeline
from tests.helpers import paths

TEXT = """func.func @main(%input_1: tensor<2xf32>) -> tensor<2xf32> {
  %a = nn.constant dense<0.25> : tensor<f32>
  %dead = nn.tanh %input_1 : tensor<2xf32>
  %m = nn.multiply %input_1, %a : tensor<2xf32>
  %top = nn.maximum %input_1, %m : tensor<2xf32>
  %y = nn.identity %top : tensor<2xf32>
  func.return %y : tensor<2xf32>
}
"""


@dataclass(frozen=True)
class Crash(ModulePass):
    name = "crash"
    mode: Literal["raise", "corrupt"] = "raise"

    def apply(self, ctx, op):
        if self.mode == "raise":
            raise KeyError("oops")
        next(o for o in op.walk() if isinstance(o, nn.Tanh)).operands = []


@pytest.fixture
def plugin(monkeypatch):
    monkeypatch.setattr(
        plugins, "universes", lambda: [Universe(all_passes={"crash": lambda: Crash})]
    )


@pytest.mark.parametrize(
    "flags",
    [
        ["-p", "nn-fuse-leaky-relu,dce"],
        ["--passes= nn-fuse-leaky-relu , dce "],
        ["--nn-fuse-leaky-relu", "-dce"],
        ["-nn-fuse-leaky-relu", "-p", "dce"],
        ["--pass-pipeline=builtin.module(nn-fuse-leaky-relu,dce)"],
        ["-pass-pipeline", "builtin.module(func.func(nn-fuse-leaky-relu), any(cse,dce))"],
    ],
)
def test_spellings_of_a_pipeline(planish_opt, flags):
    out = planish_opt(*flags, stdin=TEXT).out
    assert re.findall(r"nn\.\w+", out) == ["nn.leaky_relu", "nn.identity"]


@pytest.mark.parametrize(
    "options",
    [
        "exact=true size-threshold=7 disable=nn-fold-constants,merge-constants",
        "exact size_threshold=7 disable={nn-fold-constants,merge-constants}",
        'exact=1, disable="nn-fold-constants", merge-constants, size-threshold=7',
    ],
)
def test_spellings_of_options(options):
    (pass_,) = parse_pipeline(f"nn-pipeline{{{options}}}")
    assert (pass_.options.exact, pass_.options.size_threshold) == (True, 7)
    assert pass_.options.disable == ("nn-fold-constants", "merge-constants")


def test_a_pass_flag_takes_options(planish_opt):
    assert "leaky_relu" in planish_opt("--nn-pipeline", stdin=TEXT).out
    assert "leaky" not in planish_opt("--nn-pipeline=disable=nn-fuse-leaky-relu", stdin=TEXT).out


def test_nested_passes_see_one_function_each_and_keep_the_order(planish_opt):
    assert isinstance(parse_pipeline("builtin.module(func.func(cse))")[0], Nested)
    text = TEXT + TEXT.replace("@main", "@other") + '"test.op"() : () -> ()'
    done = planish_opt("-p", "func.func(dce)", "--mlir-print-ir-after-all", stdin=text)
    assert re.findall(r"@\w+|test.op|nn.tanh", done.out) == ["@main", "@other", "test.op"]
    assert re.findall(r"@\w+|Dump", done.err) == ["Dump", "@main", "Dump", "@other"]


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--nn-pipelin", "no flag or pass '--nn-pipelin'; did you mean '--nn-pipeline'?"),
        ("--split-input", "did you mean '--split-input-file'?"),
        (
            "--passes=nn-fold-constant",
            "no pass 'nn-fold-constant'; did you mean 'nn-fold-constants'",
        ),
        ("--nn-pipeline=exakt", "has no option 'exakt'; did you mean 'exact'?"),
        ("--cse=depth=1", "'cse' has no option 'depth'; it takes none"),
        ("--nn-pipeline=exact=maybe", "must be true or false, not 'maybe'"),
        ("--nn-pipeline=max-opset=true", "must be an integer, not 'true'"),
        ("--nn-pipeline=max-opset=1,2", "takes one value"),
        ("--nn-fold-constants=disable=merge-constant", "did you mean 'merge-constants'?"),
        ("--crash=mode=x", "must be raise or corrupt, not 'x'"),
        ("--passes=cse{", "expected an option or '}', not the end"),
        ("--passes=cse dce", "expected a comma, not 'dce'"),
        ("--passes=builtin.module(cse", "expected ')'"),
        ("--passes=func.fun(cse)", "did you mean 'func.func'?"),
        ("--crash", "<stdin>: error: the pass 'crash' failed: KeyError: 'oops'"),
        ("--crash=mode=corrupt", "<stdin>:3:3: error: after 'crash': 'nn.tanh' needs the operand"),
    ],
)
def test_errors_leave_the_output_alone(planish_opt, plugin, tmp_path, flag, message):
    (output := tmp_path / "out.mlir").write_text("old")
    assert message in planish_opt(flag, "-o", output, stdin=TEXT, status=1).err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_missing_file_is_named(planish_opt):
    assert planish_opt("none.mlir", status=1).err.startswith("none.mlir: error: cannot read")


def test_output_may_be_the_input_or_a_dash(planish_opt, tmp_path):
    (path := tmp_path / "my módel.MLIR").write_text(TEXT)
    printed = planish_opt(path, "--dce", "-o", "-").out
    planish_opt(path, "--dce", "-o", path)
    assert path.read_text() == printed and "tanh" not in printed


def test_text_keeps_its_interface_in_onnx(planish_opt, planish, tmp_path):
    (path := tmp_path / "m.mlir").write_text(TEXT.replace("identity %top", "identity %input_1"))
    planish_opt(path, "--nn-pipeline", "-o", tmp_path / "a.ONNX")
    planish("optimize", path, "-o", tmp_path / "b.onnx")
    for name in ("a.ONNX", "b.onnx"):
        graph = onnx.load(tmp_path / name, "protobuf").graph
        assert [port.name for port in (*graph.input, *graph.output)] == ["input_1", "y"]


def test_dumps_show_the_passes_inside_the_pipeline(planish_opt):
    def dumped(flag):
        err = planish_opt("--nn-pipeline", flag, stdin=TEXT).err
        return re.findall(r"// -----// IR Dump (\w+) \w+ \((.*)\) //----- //\nbuiltin.module", err)

    before, after = dumped("--mlir-print-ir-before-all"), dumped("-mlir-print-ir-after-all")
    changed = dumped("--mlir-print-ir-after-change")
    assert before[0] == ("Before", "nn-pipeline") and len(before) == len(after) > len(changed)
    assert ("After", "nn-fuse-leaky-relu") in changed
    assert ("After", "nn-fold-constants") in set(after) - set(changed)
    assert set(dumped("--mlir-print-ir-after=nn-pipeline")) == {("After", "nn-pipeline")}


def test_changes_by_foreign_passes_are_noticed(planish_opt):
    err = planish_opt("-p", "dce,cse", "--mlir-print-ir-after-change", stdin=TEXT).err
    assert re.findall(r"Dump After \w+ \((\w+)", err) == ["dce"]


def test_printing_between_passes(planish_opt):
    out = planish_opt("-p", "dce,cse,dce", "--print-between-passes", stdin=TEXT).out
    assert re.findall("IR after (.*):", out) == ["dce", "cse"]
    assert out.count("builtin.module") == 3


def test_timing_and_statistics(planish_opt):
    done = planish_opt("--nn-pipeline", "--mlir-timing", "--mlir-pass-statistics", stdin=TEXT)
    assert done.out == planish_opt("--nn-pipeline", stdin=TEXT).out
    assert "  nn-remove-dead-ops\n    (S) 1 remove-dead-op\n" in done.err
    rows = re.findall(r"%\)  (.*)", done.err)
    assert rows[:2] == ["Parser", "nn-pipeline"] and "  nn-fuse-leaky-relu" in rows


def test_max_rewrites(planish_opt):
    passes = "-p", "nn-remove-dead-ops,nn-fuse-leaky-relu"
    outs = [planish_opt(*passes, f"--max-rewrites={n}", stdin=TEXT).out for n in range(3)]
    states = [("tanh" in out, "maximum" in out) for out in outs]
    assert states == [(True, True), (False, True), (False, False)]


def test_lists_and_versions(planish_opt, planish):
    lines = planish_opt("--list-passes").out.splitlines()
    assert {"nn-pipeline", "cse", "    - remove-dead-op (exact)"} <= set(lines)
    assert re.fullmatch(r"planish \d+\.\d+.*\n", planish("--version").out)


def test_every_flag_is_documented(planish_opt):
    page = (paths.ROOT / "docs" / "planish-opt.md").read_text()
    flags = set(re.findall(r"--[a-z][\w-]+", planish_opt("--help").out))
    assert [flag for flag in flags - {"--help"} if flag not in page] == []


def test_split_input_goes_on_after_an_error(planish_opt):
    text = f"{TEXT}// -----\nnonsense\n// -----\n{TEXT}".replace("\n", "\r\n")
    done = planish_opt("-split-input-file", stdin=text, status=1)
    assert done.err.startswith("<stdin>:10:1: error: ")
    assert (done.out.count("@main"), done.out.count("// -----")) == (2, 2)


BAD = "%a = nn.tanh %b : tensor<f32>"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (f"{BAD} // expected-error {{{{before its definition}}}}", ""),
        (f"// expected-error@below {{{{%b}}}}\n{BAD}", ""),
        (f"{BAD}\n// expected-error-re @-1 {{{{%{{{{[a-z]}}}} is used}}}}", ""),
        (BAD, "<stdin>:1:14: error: unexpected error: %b is used before its definition"),
        (f"// expected-error {{{{%b}}}}\n{BAD}", '<stdin>:1:4: error: expected error "%b" was not'),
        (f"{BAD} // expected-warning {{{{%b}}}}", "unexpected error"),
        ("// expected-note {{never}}", 'expected note "never" was not produced'),
    ],
)
def test_verify_diagnostics(planish_opt, text, complaint):
    err = planish_opt("--verify-diagnostics", stdin=text, status=int(bool(complaint))).err
    assert complaint in err and bool(err) == bool(complaint)


def test_unexpected_remarks_count_only_when_asked_for(planish_opt):
    flags, text = ("--nn-fuse-leaky-relu", "--verify-diagnostics"), TEXT.replace("0.25", "2.5")
    assert not planish_opt(*flags, stdin=text).err
    assert "unexpected remark" in planish_opt(*flags, "--remarks", stdin=text, status=1).err


def test_rewrites_reach_each_of_very_many_outputs(planish_opt, tmp_path):
    count, type = 300, "tensor<2xf32>"
    types, results = ", ".join([type] * count), ", ".join(f"%y{i}" for i in range(count))
    body = "".join(
        f"%a{i} = nn.constant dense<{i + 1}.0e-3> : tensor<f32>\n"
        f"%m{i} = nn.multiply %x, %a{i} : {type}\n%y{i} = nn.maximum %x, %m{i} : {type}\n"
        for i in range(count)
    )
    text = f"func.func @main(%x: {type}) -> ({types}) {{\n{body}func.return {results} : {types}\n}}"
    out = planish_opt("-p", "nn-fuse-leaky-relu,cse,dce", stdin=text).out
    assert re.findall(r"= (nn\.\w+)", out) == ["nn.leaky_relu"] * count
    assert f"func.return {results} :" in out
    planish_opt("--nn-fuse-leaky-relu", "-o", tmp_path / "m.onnx", stdin=text)
    assert len(onnx.load(tmp_path / "m.onnx").graph.output) == count
