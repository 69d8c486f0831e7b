"""Text that xDSL alone would corrupt, and text that is wrong."""

import re

import numpy as np
import pytest
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition

from planish.dialects import dtypes, names, nn
from planish.dialects.inference import walk
from planish.dialects.literals import WeightsAttr
from planish.dialects.weights import InMemory
from planish.formats.text.printer import print_module
from planish.formats.text.reader import new_context, parse_module
from planish.support.errors import PlanishError

HOLDERS = {
    "custom": "%c = nn.constant {0} : {1}",
    "generic": '%c = "nn.constant"() {{value = {0} : {1}}} : () -> {1}',
    "foreign": "%c = arith.constant {0} : {1}",
    "unregistered": '"my.op"() {{value = {0} : {1}}} : () -> ()',
}


def read(text):
    return parse_module(text, "t.mlir", new_context(allow_unregistered=True))


def bytes_of(module):
    op = next(walk(module))
    value = (op.attributes | op.properties)["value"]
    if isinstance(value, WeightsAttr):
        return b"".join(value.data.chunks())
    return value.data.data


@pytest.mark.parametrize("generic", [False, True])
@pytest.mark.parametrize("holder", HOLDERS.values(), ids=HOLDERS)
@pytest.mark.parametrize(
    ("elements", "bits"),
    [
        ("0xFF800000", [0xFF800000] * 2),
        ("[0.0, -0.0]", [0, 0x80000000]),
        ("[0x7FA00001, 0xFFC12345]", [0x7FA00001, 0xFFC12345]),
        ('"0x0100000000000080"', [1, 0x80000000]),
    ],
)
def test_floats_keep_their_bits(elements, bits, holder, generic):
    module = read(holder.format(f"dense<{elements}>", "tensor<2xf32>"))
    for each in (module, read(print_module(module, generic=generic))):
        assert np.frombuffer(bytes_of(each), "<u4").tolist() == bits


def test_every_element_type_survives_mlir_opt(mlir_opt):
    module, random = read(""), np.random.default_rng(0)
    for dtype in (d for d in dtypes.ALL if d.bits):
        for count in (1, 5, 300):
            top = 2 if dtype is dtypes.BOOL else 1 << min(dtype.bits, 8)
            data = random.integers(0, top, count * dtype.numpy.itemsize, np.uint8)
            module.body.block.add_op(nn.Constant(value=InMemory(data.view(dtype.numpy))))
    strings = np.array([b"0x00", "é\n".encode(), b'\xff">\\'], object)
    module.body.block.add_op(nn.Constant(value=InMemory(strings)))
    done = mlir_opt(print_module(module, generic=True), "--allow-unregistered-dialect")
    for text in (print_module(module), done.stdout):
        assert [op.value for op in read(text).ops] == [op.value for op in module.ops], done.stderr


@pytest.mark.parametrize("holder", ["generic", "foreign"])
def test_packed_booleans(holder):
    module = read(HOLDERS[holder].format('dense<"0x0102">', "tensor<10xi1>"))
    assert [bool(b) for b in bytes_of(module)] == [True] + [False] * 8 + [True]
    assert "dense<[true, false," in print_module(module)


def test_float_arrays_with_an_infinity():
    module = read('"my.op"() {value = array<f32: 0x7F800000, -0.0>} : () -> ()')
    assert bytes_of(read(print_module(module))) == np.float32([np.inf, -0.0]).tobytes()


def with_resource(holder, data):
    op = HOLDERS[holder].format("dense_resource<blob>", "tensor<2xi8>")
    return f'{op}\n{{-# dialect_resources: {{ builtin: {{ blob: "0x01000000{data}" }} }} #-}}'


def test_resources_belong_to_their_file():
    assert bytes_of(read(with_resource("generic", "0708"))) == b"\7\x08"
    modules = [read(with_resource("foreign", data)) for data in ("0102", "0304")]
    printed = [print_module(read(print_module(module))) for module in modules]
    blobs = [re.findall(r'blob: "(\w+)"', text) for text in printed]
    assert blobs == [["0x010000000102"], ["0x010000000304"]]


def test_elided_constants_are_read_but_never_equal():
    text = "".join(f"%c{i} = nn.constant dense<[{i}, 5, 6]> : tensor<3xi8>\n" for i in range(2))
    text += "%s = arith.constant dense<1> : tensor<3xi8>\n"
    text += "%d = arith.constant dense<[1, 2]> : tensor<2xi8>"
    elided = print_module(read(text), elide_above=1)
    assert elided.count("dense_resource<__elided__>") == 3
    first, second, splat, _ = read(elided).ops
    assert first.value != second.value and isinstance(splat.value, DenseIntOrFPElementsAttr)


def test_names_outside_ascii(mlir_opt):
    text = r'%c = nn.constant {nn.note = "\C3\A9\0A"} dense<1> : tensor<i8> loc("节点"("\22ü"))'
    generic = print_module(read(text), generic=True, debuginfo=True)
    aliased = mlir_opt(generic, "--allow-unregistered-dialect", "--mlir-print-debuginfo").stdout
    assert "#loc" in aliased
    for op in (next(walk(read(each))) for each in (text, generic, aliased)):
        found = op.attributes["nn.note"].data, names.op_name(op), names.value_name(op.result)
        assert found == ("é\n", "节点", '"ü')


def test_ssa_names_are_valid_and_distinct():
    given = ["a_1", "a", "a", "a_1_1", "a_1", "/enc/Add_output_0", "123", "é", "a b"]
    module = read("".join(f"%{i} = nn.constant dense<1> : tensor<i8> " for i in range(len(given))))
    for op, name in zip(module.ops, given, strict=True):
        names.set_value_name(op.result, name)
    printed = re.findall(r"%(\S+)", print_module(module))
    assert printed == ["a_1", "a", "a_2", "a_1_1", "a_1_2", "enc.Add", "v123", "_", "a_b"]


def test_an_op_with_thousands_of_named_results():
    chain = "(".join(f'"n{i}"' for i in range(3001)) + ")" * 3000
    text = (
        f'%r:3000 = nn.opaque {{op_type = "X"}} : {", ".join(["tensor<i8>"] * 3000)} loc({chain})'
    )
    assert f"loc({chain})" in print_module(read(text), debuginfo=True)


def test_a_splat_takes_no_memory():
    module = read("%c = nn.constant dense<1.5> : tensor<20000x20000xf32>")
    assert "dense<1.500000e+00> : tensor<20000x20000xf32>" in print_module(module)
    assert hash(next(walk(module)).value) == hash(next(walk(read(print_module(module)))).value)


def test_blocks_may_use_values_of_a_later_block_that_dominates():
    text = """func.func @f() -> i1 {
      cf.br ^late
    ^early:
      func.return %v : i1
    ^late:
      %v = arith.constant true
      cf.br ^early
    }"""
    assert "func.return %v" in print_module(read(text))


def function(body):
    return f"func.func @f(%x: tensor<f32>) {{\n{body}\n}}"


TANH = '%{} = "nn.tanh"(%{}) : (tensor<f32>) -> tensor<f32>\n'
ALIASES = "#a0 = 1\n" + "".join(f"#a{i + 1} = [#a{i}, #a{i}]\n" for i in range(60))
WRONG = {
    "2:1: 'nn.tanh' uses %b before its": function(
        TANH.format("a", "b") + TANH.format("b", "x") + "return"
    ),
    "2:1: 'nn.tanh' uses %a before its": function(TANH.format("a", "a") + "return"),
    "2:16: %b is used but never defined": function(TANH.format("a", "b") + "return"),
    "3:1: SSA value %a is already defined": function(TANH.format("a", "x") * 2),
    "2:16: operand is used with type": function(TANH.format("a", "x").replace("f32", "i8")),
    "2:1: 'nn.tanh' ends a block but is not a terminator": function(TANH.format("a", "x")),
    "1:1: 'func.func' has an empty block": function(""),
    "2:1: 'nn.yield' ends the region of an nn op": function("nn.yield"),
    "2:1: 'func.return' 'func.return' must be the last": function("return\nreturn"),
    "3:1: 'nn.tanh' uses %x, which is defined outside": function(
        f"func.func @g() {{\n{TANH.format('a', 'x')} return }} return"
    ),
    "2:1: 'arith.addi' ": function(
        '%a = "arith.addi"(%x, %x) : (tensor<f32>, tensor<f32>) -> tensor<f32> return'
    ),
    "2:6: the op 'nn.tanhh' is not registered; did you mean 'nn.tanh'?": function("%a = nn.tanhh"),
    "an op's name cannot hold a quote": '"my.\\0A"() : () -> ()',
    "2:1: expected an operation, or the '}'": "func.func @f() {\n",
    "1:1: the string is not closed": '"' + "a" * 100,
    "nested more than 64": '"my.op"() ({' * 1000,
    "1:79: the text is nested more than 64": '"my.op"() {a = ' + "[" * 100_000,
    "1:384: the text is nested": "!t = " + "tuple<" * 100_000,
    "the location #a contains itself": '#a = loc(#a)\n"my.op"() : () -> () loc(#a)',
    "the rank is past the limit of 64": "!t = tensor<" + "1x" * 100_000 + "f32>",
    "a dimension does not fit": f"!t = tensor<{2**63}xf32>",
    "a number is longer than 400": "#a = " + "9" * 1_000_000,
    "wider than 4096 bits": "#a = 1 : i99999999999",
    "is not a value of type i8": "%c = nn.constant dense<256> : tensor<i8>",
    "a splat of f32 is limited": f"%c = nn.constant dense<1.0> : tensor<{10**15}xf32>",
    "another dialect's splat": f"%c = arith.constant dense<1> : tensor<{10**15}xi8>",
    "do not have the shape": f"%c = nn.constant dense<[1]> : tensor<{10**15}xi8>",
    "1:6: Unexpected character: ²": "#a = ²",
    "not the parameters of 'nn.sequence'": "!t = !nn.sequence",
    "uses %v before its definition": function(
        "%c = arith.constant true cf.cond_br %c, ^a, ^b ^a: %v = arith.constant 1 : i8 cf.br ^b "
        "^b: %w = arith.addi %v, %v : i8 return"
    ),
    "stands for more than": ALIASES,
    "format version 2, but this Planish reads up to version 1": (
        "module attributes {nn.format = {version = 2}} { future syntax }"
    ),
    "format version 3": "module attributes {nn.format = {version = 3, more}} {}",
    "nn.format must have the form": "module attributes {nn.format = 1} {}",
}


@pytest.mark.parametrize("message", WRONG)
def test_wrong_text(message):
    with pytest.raises(PlanishError) as caught:
        read(WRONG[message])
    assert str(caught.value).startswith("t.mlir:") and message in str(caught.value)


def test_nesting_up_to_the_limit_works(planish_opt):
    body = "nn.yield %x"
    for depth in range(56):
        branch = f"%y{depth} = nn.if %c ({{ {body} }}, {{ nn.yield %x }}) : tensor<f32>"
        body = f"{branch} nn.yield %y{depth}"
    text = f"func.func @f(%c: tensor<i1>, %x: tensor<f32>) {{ {branch} return }}"
    generic = planish_opt("--print-op-generic", stdin=text).out
    assert planish_opt(stdin=generic).out.count("nn.if") == 56


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_text_as_editors_save_it(planish_opt, newline):
    text = "// é\n" + function("return")
    saved = text.replace("\n", newline).encode("utf-8-sig")
    assert planish_opt(stdin=saved).out == planish_opt(stdin=text).out


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_text_that_is_not_utf8(planish_opt, encoding):
    err = planish_opt(stdin="// é".encode(encoding), status=1).err
    assert err.startswith("<stdin>: error: the text is not UTF-8")


def test_a_dialect_that_defines_stablehlo_keeps_its_own_syntax():
    @irdl_op_definition
    class Own(IRDLOperation):
        name = "stablehlo.own"
        assembly_format = "attr-dict"

    (context := new_context()).load_dialect(Dialect("stablehlo", [Own]))
    assert isinstance(parse_module("stablehlo.own", "own.mlir", context).body.block.first_op, Own)
