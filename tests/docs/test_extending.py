"""The page on extending Planish is true."""

import re

from xdsl.context import Context
from xdsl.dialects.builtin import Builtin
from xdsl.dialects.func import Func
from xdsl.ir import Dialect

from planish import extend
from tests.helpers import paths

PAGE = (paths.ROOT / "docs" / "extending.md").read_text(encoding="utf-8")

REPEATING = """func.func @main(%x: tensor<?xi32, ["n"]>) -> (tensor<2xi32>, tensor<?xi32>) {
  %c = nn.constant dense<7> : tensor<1xi32>
  %folded = example.repeat %c : tensor<2xi32>
  %y = example.repeat %x {count = 3} : tensor<?xi32>
  func.return %folded, %y : tensor<2xi32>, tensor<?xi32>
}"""


def test_the_examples_run():
    defined = {}
    for block in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(block, defined)

    context = Context()
    for dialect in (Builtin, Func, extend.nn.NN, Dialect("example", [defined["Repeat"]])):
        context.load_dialect(dialect)
    module = extend.parse_module(REPEATING, "repeating.mlir", context)
    extend.Pipeline().apply(context, module)
    assert "nn.constant dense<7> : tensor<2xi32>" in str(module)
    repeated = next(op for op in module.walk() if isinstance(op, defined["Repeat"]))
    assert extend.facts(repeated.result).dims[0] == extend.facts(repeated.x).dims[0] * 3


def test_every_public_name_is_documented():
    assert [name for name in extend.__all__ if not re.search(rf"\b{name}\b", PAGE)] == []
