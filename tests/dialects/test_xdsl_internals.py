"""What `xdsl_internals` assumes of xDSL, and that no other module assumes anything."""

import ast
import inspect
import io
import re
from importlib import import_module

import pytest
from xdsl.context import Context
from xdsl.dialects import arith, builtin, func, test
from xdsl.dialects.builtin import ModuleOp, StringAttr, f32, i32
from xdsl.ir import Block, Dialect, Operation, OpResult, SSAValues
from xdsl.parser import Parser
from xdsl.pattern_rewriter import PatternRewriter, PatternRewriteWalker, RewritePattern
from xdsl.printer import Printer
from xdsl.utils.lexer import Input
from xdsl.utils.mlir_lexer import MLIRLexer

from planish.dialects import xdsl_internals as internals
from tests.helpers.paths import ROOT

TEXT = """
#unit = 1 : i32
%a = "test.op"() {
  dense = dense<1> : tensor<2xi32>, array = array<i32: 1>, alias = #unit, text = "a\\nb",
  blob = dense_resource<key> : tensor<1xi32>
} : () -> i32 loc("somewhere")
"test.op"(%a) ({
^first:
  "test.termop"()[^second] : () -> ()
^second:
  "test.termop"() : () -> ()
}) : (i32) -> ()
{-# dialect_resources: { builtin: { key: "0x0400000001000000" } } #-}
"""


def context():
    made = Context()
    for dialect in (builtin.Builtin, test.Test):
        made.load_dialect(dialect)
    return made


def parsed(parser=internals.OpenParser, lexer=MLIRLexer):
    return parser(context(), lexer(Input(TEXT, "text"))).parse_module()


def extends_xdsl(path, definition):
    if not definition.bases:
        return False  # without importing its module, which may need an optional runtime
    parts = path.relative_to(ROOT).with_suffix("").parts
    module = ".".join(["planish", *(part for part in parts if part not in ("planish", "__init__"))])
    bases = getattr(import_module(module), definition.name).__mro__
    return any("xdsl" in base.__module__ for base in bases)


def is_own(attribute):
    return getattr(attribute.value, "id", None) == "self"


def test_no_other_module_uses_a_private_member():
    classes = (Operation, OpResult, Block, Dialect, Context, Parser, MLIRLexer, Printer)
    classes += (PatternRewriter, PatternRewriteWalker)
    bases = {base for kind in classes for base in kind.__mro__ if "xdsl" in base.__module__}
    source = "".join(map(inspect.getsource, bases))
    private = set(re.findall(r"(?:def |self\.|\n    )(_[a-z]\w*)", source)) | {"__dict__"}
    found = []
    for folder in ("dialects", "transforms", "tools", "planish"):
        for path in (ROOT / folder).rglob("*.py"):
            if path.name != "xdsl_internals.py":
                text = path.read_text(encoding="utf-8")
                nodes = list(ast.walk(ast.parse(text)))
                used = {n.attr for n in nodes if isinstance(n, ast.Attribute) and not is_own(n)}
                for kind in (
                    n for n in nodes if isinstance(n, ast.ClassDef) and extends_xdsl(path, n)
                ):
                    used |= set(re.findall(r"(?:def |self\.)(\w+)", ast.unparse(kind)))
                used = (used & private) | set(re.findall(r"vars\(\w+\)(?:\[|\.update)", text))
                found += (f"{path.relative_to(ROOT)}: {name}" for name in used)
    assert found == []


def test_the_fast_readers_agree_with_the_public_ones():
    module = parsed()
    assert list(internals.walk(module)) == list(module.walk())[1:]
    for op in module.walk():
        assert list(internals.operands_of(op)) == list(op.operands)


def test_a_value_changes_in_place():
    value = test.TestOp(result_types=[i32]).results[0]
    internals.set_type(value, f32)
    internals.set_name_hint(value, "input_1")
    assert (value.type, value.name_hint) == (f32, "input_1")


def test_a_wide_op_reads_prints_and_clones_as_before():
    source = test.TestOp(result_types=[i32, i32])
    old, new = source.results
    wide, narrow = func.ReturnOp(*[old] * (internals.WIDE + 1)), test.TestOp([old])
    assert set(internals.move_wide_uses(old, new, lambda op: True)) == {wide}
    assert [use.operation for use in old.uses] == [narrow]
    assert set(wide.operands) == set(wide.clone().operands) == {new}
    assert isinstance(wide.arguments, SSAValues)
    assert wide.operand_types == wide.arguments.types == (i32,) * (internals.WIDE + 1)
    wide.operands[0] = old
    assert list(wide.operands[:2]) == [old, new]
    assert str(wide).count("%") == internals.WIDE + 1


def test_a_block_with_many_arguments_reads_and_changes_as_before():
    block, count = Block(), internals.WIDE + 3
    added = [internals.append_argument(block, i32, builtin.UNKNOWN_LOC) for _ in range(count)]
    assert list(block.args) == added and block.arg_types == (i32,) * count
    block.erase_arg(added[0])
    block.insert_arg(f32, 1)
    assert [(a.index, a.block) for a in block.args] == [(i, block) for i in range(count)]


def test_a_trusted_attribute_equals_a_verified_one():
    attribute = internals.trusted(StringAttr, data="a")
    assert attribute == StringAttr("a") and hash(attribute) == hash(StringAttr("a"))
    internals.overwrite(attribute, data="b")
    assert attribute == StringAttr("b")


def test_an_attachment_is_not_compared_printed_or_cloned():
    mark = internals.Attachment("mark")
    op = test.TestOp(result_types=[builtin.TensorType(f32, [2])])
    text, type = str(op), op.results[0].type
    for holder in (op, op.results[0], type, Block()):
        assert mark.get(holder) is None
        mark.set(holder, 7)
        assert mark.get(holder) == mark.of(holder) == 7
    assert str(op) == text and type == builtin.TensorType(f32, [2])
    assert mark.get(op.clone()) is mark.get(op.clone().results[0]) is None
    mark.drop(op)
    with pytest.raises(AttributeError):
        mark.of(op)


def test_an_extended_dialect_keeps_its_interfaces():
    from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface

    dialect = internals.extended(builtin.Builtin, [arith.AddiOp])
    assert arith.AddiOp in dialect.operations and dialect.get_interface(OpAsmDialectInterface)


def test_the_walker_visits_just_the_candidates_in_order():
    ops, seen = [test.TestOp() for _ in range(3)], []

    class Record(RewritePattern):
        def match_and_rewrite(self, op, rewriter):
            seen.append(op)

    class Walker(internals.SelectiveWalker):
        def candidates(self, root):
            return list(internals.walk(root))[::2]

    Walker(Record()).rewrite_module(ModuleOp(ops))
    assert seen == ops[::2]


def aliases(kind):
    members = vars(kind).items()
    return [n for n, f in members if inspect.isfunction(f) and n[0] != "_" == f.__name__[0]]


def recording(kind, alias, calls):
    def override(self, *arguments, **keywords):
        calls.append(alias)
        return getattr(kind, alias)(self, *arguments, **keywords)

    return type("Recording", (kind,), {alias: override})


@pytest.mark.parametrize("alias", aliases(internals.OpenParser))
def test_xdsl_calls_an_override_of_the_parser(alias):
    parsed(parser=recording(internals.OpenParser, alias, calls := []))
    assert calls


@pytest.mark.parametrize("alias", aliases(internals.OpenLexer))
def test_xdsl_calls_an_override_of_the_lexer(alias):
    parsed(lexer=recording(internals.OpenLexer, alias, calls := []))
    assert calls


def test_the_parser_resumes_where_it_is_told_to():
    lexer = internals.OpenLexer(Input("one~two~three", "text"))
    lexer.skip_blanks_with(re.compile("~*"))
    parser = internals.OpenParser(context(), lexer)
    internals.resume_from(parser, 3)
    assert parser.state is internals.parser_state(parser)
    assert parser.state.current_token.text == parser.parse_identifier() == "two"


def test_the_printer_shows_its_names_and_numbers():
    printer, value = internals.OpenPrinter(text := io.StringIO()), Block(arg_types=[i32]).args[0]
    printer.value_names[value] = "chosen"
    assert [printer.next_number(), printer.next_number()] == ["0", "1"]
    printer.print_ssa_value(value)
    assert text.getvalue() == "%chosen"
