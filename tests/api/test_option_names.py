"""A message names an option as its reader would type it."""

import ast
import shlex

import pytest
from xdsl.utils.arg_spec import parse_pipeline

from planish.support.option_names import Syntax, naming_options, option
from planish.transforms.rewrite.options import Options


def in_each_syntax(*arguments):
    for syntax in Syntax:
        with naming_options(syntax):
            yield option(*arguments)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["max_opset"], ["--max-opset", "`max_opset`", "{max-opset}"]),
        (["opset", 1], ["--opset 1", "opset=1", "{opset=1}"]),
        (["best_effort", True], ["--best-effort", "best_effort=True", "{best-effort}"]),
        (["enable", "a", "b"], ["--enable a b", 'enable=["a", "b"]', "{enable=a,b}"]),
        # No pass takes this one.
        (["dim", "batch=N"], ["--dim batch=N", 'dim="batch=N"', "--dim batch=N"]),
    ],
)
def test_each_syntax(arguments, expected):
    assert list(in_each_syntax(*arguments)) == expected


@pytest.mark.parametrize("value", ["my npu.toml", 'it\'s "--exact"', "a\\b", "größe"])
def test_a_value_reads_back(value):
    flag, keyword, pass_option = in_each_syntax("target", value)
    assert shlex.split(flag) == ["--target", value]
    assert ast.literal_eval(keyword.removeprefix("target=")) == value
    (spec,) = parse_pipeline(f"options{pass_option}")
    assert Options.from_spec(spec).target == value


def test_a_pass_that_runs_on_its_own_names_pass_options():
    assert option("dtype", "fp16") == "{dtype=fp16}"
