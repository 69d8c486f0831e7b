"""Every converter uses or refuses each attribute, and each entry inside one."""

import re
from functools import partial

import pytest

import planish as api
from planish.conversion.frontends import load
from planish.conversion.stablehlo_to_nn.attributes import WITHOUT_MEANING
from planish.conversion.stablehlo_to_nn.base import CONVERTERS
from planish.conversion.stablehlo_to_nn.ops import passes  # noqa: F401  it defines them all
from planish.conversion.stablehlo_to_nn.ops.elementwise import convert_elementwise
from tests.conversion.stablehlo_to_nn.programs import (
    as_onnx,
    combiner,
    constant,
    line,
    one_op,
    op_types,
    returning,
)
from tests.transforms.test_rule_semantics import FOLDER, run_file


def t(shape, element="f32"):
    return f"tensor<{shape and f'{shape}x'}{element}>"


def array(**lists):
    return ", ".join(f"{name} = array<i64: {value}>" for name, value in lists.items())


X, SCALAR, IMAGE, OPEN = t(2), t(""), t("1x1x2"), t("?")
INTS, INDEX, SIZES, FLAG = t(2, "i32"), t("", "i32"), t(1, "i32"), t("", "i1")
LESS = "comparison_direction = #stablehlo<comparison_direction LT>"
CONV = "dimension_numbers = #stablehlo.conv<[b, f, 0]x[o, i, 0]->[b, f, 0]>"
RAW_CONV = """dimension_numbers = #stablehlo.conv<raw
    input_feature_dimension = 1, input_spatial_dimensions = [2],
    kernel_input_feature_dimension = 1, kernel_spatial_dimensions = [2],
    output_feature_dimension = 1, output_spatial_dimensions = [2]>"""
GATHER = """dimension_numbers = #stablehlo.gather<
    collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>"""
SCATTER = """scatter_dimension_numbers = #stablehlo.scatter<
    inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>"""
DOT = """dot_dimension_numbers = #stablehlo.dot<
    lhs_contracting_dimensions = [0], rhs_contracting_dimensions = [0]>"""
ALGORITHM = """algorithm = #stablehlo.dot_algorithm<
    lhs_precision_type = tf32, rhs_precision_type = tf32, accumulation_type = f32>"""
ACCURACY = (
    "result_accuracy = #stablehlo.result_accuracy<mode = #stablehlo.result_accuracy_mode<{}>>"
)
TOP_K = 'call_target_name = "mhlo.topk", mhlo.attributes = {k = 2}'
SUM = [combiner("add", "f32")]
BRANCHES = [
    line("%r", name, "%x1", f"({X}) -> {X}") + returning("%r", X) for name in ("abs", "tan")
]
LOOP = [
    f"^bb0(%i: {INDEX}):\n{constant('%n', 5, INDEX)}"
    + line("%r", "compare", "%i, %n", f"({INDEX}, {INDEX}) -> {FLAG}", LESS)
    + returning("%r", FLAG),
    f"^bb0(%i: {INDEX}):\n{constant('%n', 1, INDEX)}"
    + line("%r", "add", "%i, %n", f"({INDEX}, {INDEX}) -> {INDEX}")
    + returning("%r", INDEX),
]

BINARY = [
    "add",
    "subtract",
    "multiply",
    "divide",
    "power",
    "remainder",
    "atan2",
    "maximum",
    "minimum",
]
ON_BITS = ["and", "or", "xor", "shift_left", "shift_right_logical", "shift_right_arithmetic"]
PREDICATES = ["is_finite", "chlo.is_inf", "chlo.is_pos_inf", "chlo.is_neg_inf"]
PADDING = array(edge_padding_low=1, edge_padding_high=0, interior_padding=0)
ELEMENTWISE = [
    name.removeprefix("stablehlo.")
    for name, each in CONVERTERS.items()
    if each is convert_elementwise
]
SAMPLES = {
    **dict.fromkeys((*ELEMENTWISE, "chlo.erfc", "convert"), ([X], [X])),
    **dict.fromkeys(BINARY, ([X, X], [X])),
    **dict.fromkeys(ON_BITS, ([INTS, INTS], [INTS])),
    **dict.fromkeys(PREDICATES, ([X], [t(2, "i1")])),
    **dict.fromkeys(("not", "bitcast_convert"), ([INTS], [INTS])),
    **dict.fromkeys(("constant", "chlo.constant"), ([], [X], f"value = dense<1.0> : {X}")),
    "exponential": ([X], [X], ACCURACY.format("DEFAULT")),
    "select": ([FLAG, X, X], [X]),
    "clamp": ([X, X, X], [X]),
    "compare": ([X, X], [t(2, "i1")], LESS),
    "reduce_precision": ([X], [X], "exponent_bits = 5, mantissa_bits = 10"),
    "iota": ([], [X], "iota_dimension = 0"),
    "dynamic_iota": ([SIZES], [OPEN], "iota_dimension = 0"),
    "broadcast": ([X], [t("3x2")], array(broadcast_sizes=3)),
    "broadcast_in_dim": ([X], [t("3x2")], array(broadcast_dimensions=1)),
    "dynamic_broadcast_in_dim": ([X, INTS], [t("?x2")], array(broadcast_dimensions=1)),
    "reshape": ([X], [IMAGE]),
    "dynamic_reshape": ([X, INTS], [t("?x?")]),
    "transpose": ([X], [X], array(permutation=0)),
    "concatenate": ([X, X], [t(4)], "dimension = 0"),
    "reverse": ([X], [X], array(dimensions=0)),
    "get_dimension_size": ([OPEN], [INDEX], "dimension = 0"),
    "pad": ([X, SCALAR], [t(3)], PADDING),
    "dynamic_pad": ([t("?", "i32"), INDEX], [t("?", "i32")], PADDING),
    "slice": ([X], [t(1)], array(start_indices=0, limit_indices=1, strides=1)),
    "real_dynamic_slice": ([X, SIZES, SIZES, SIZES], [OPEN]),
    "dynamic_slice": ([X, INDEX], [t(1)], array(slice_sizes=1)),
    "dynamic_update_slice": ([X, t(1), INDEX], [X]),
    "gather": ([X, INTS], [X], f"{GATHER}, {array(slice_sizes=1)}"),
    "dynamic_gather": ([X, INTS], [X], f"{GATHER}, {array(slice_sizes=1)}"),
    "scatter": ([X, INTS, X], [X], SCATTER, SUM),
    "dot": ([X, X], [SCALAR]),
    "dot_general": ([X, X], [SCALAR], f"{DOT}, {ALGORITHM}"),
    "convolution": ([IMAGE, IMAGE], [t("1x1x1")], RAW_CONV),
    "dynamic_conv": ([IMAGE, IMAGE, t("1x2", "i32")], [t("1x1x?")], CONV),
    "reduce": ([X], [SCALAR], array(dimensions=0), SUM, "0.0"),
    "reduce_window": ([X], [t(1)], array(window_dimensions=2), SUM, "0.0"),
    "batch_norm_inference": ([X] * 5, [X], "epsilon = 0.1 : f32, feature_index = 0"),
    "sort": ([X], [X], "dimension = 0", [combiner("compare", "f32", LESS)]),
    "chlo.top_k": ([X], [X, INTS], "k = 2"),
    "case": ([INDEX, X], [X], "", BRANCHES),
    "if": ([FLAG, X], [X], "", BRANCHES),
    "while": ([INDEX], [INDEX], "", LOOP),
    "custom_call": ([X], [X, INTS], f"{TOP_K}, backend_config = {{largest = true}}"),
    "optimization_barrier": ([X], [X]),
    "shape.shape_of": ([X], [t(1, "i64")]),
    "shape.broadcast": ([t(1, "i64")] * 2, [t(1, "i64")]),
    "shape.num_elements": ([SIZES], [INDEX]),
}
ON_SCALARS = {"tensor.dim", "tensor.extract", "tensor.from_elements"}
ON_SCALARS |= {"arith.floordivsi", "arith.ceildivsi", "arith.divui", "arith.remui"}
ON_SCALARS |= {"arith.extui", "arith.index_castui", "arith.uitofp"}
"""These are converted only where they feed StableHLO, so one sample holds them all."""
ALL_ON_SCALARS = """func.func @main(%x: tensor<?xi32>) -> tensor<2xi32> {
  %zero = arith.constant 0 : index
  %size = "tensor.dim"(%x, %zero) {} : (tensor<?xi32>, index) -> index
  %narrow = arith.index_cast %size : index to i32
  %first = "tensor.extract"(%x, %zero) {} : (tensor<?xi32>, index) -> i32
  %down = "arith.floordivsi"(%first, %narrow) {} : (i32, i32) -> i32
  %up = "arith.ceildivsi"(%first, %narrow) {} : (i32, i32) -> i32
  %whole = "arith.divui"(%down, %up) {} : (i32, i32) -> i32
  %wide = "arith.extui"(%up) {} : (i32) -> i64
  %same = arith.trunci %wide : i64 to i32
  %both = "tensor.from_elements"(%whole, %same) {} : (i32, i32) -> tensor<2xi32>
  %y = "stablehlo.negate"(%both) {} : (tensor<2xi32>) -> tensor<2xi32>
  func.return %y : tensor<2xi32>
}"""


def sample(name):
    text = one_op(name, *SAMPLES[name])
    if name in ("case", "if"):  # the branches read the second argument from outside
        text = re.sub(r"\(%x0, %x1\)(.*): \((\S+), \S+\)", r"(%x0)\1: (\2)", text, flags=re.DOTALL)
    return text


@pytest.fixture
def convert(tmp_path):
    def convert(text):
        (path := tmp_path / "model.mlir").write_text(text)
        return load(path)

    return convert


def with_each_addition(text):
    """The text with one more entry, in turn in each dictionary and each struct."""
    for start in re.finditer(r"(?<=\) ) ?\{(?!\n)|(?<== )\{|<(raw)?\s*(?=\w+ =)", text):
        rest = text[start.end() :]
        yield f"{text[: start.end()]} odd = 1{'' if rest[0] == '}' else ', '}{rest}"


def test_every_converter_has_a_sample():
    assert {name.removeprefix("stablehlo.") for name in CONVERTERS} <= {*SAMPLES, *ON_SCALARS}


def test_every_converter_succeeds_in_a_lit_case(monkeypatch):
    unused = set(CONVERTERS.values())

    def noting(converter, *arguments):
        results = converter(*arguments)
        unused.discard(converter)
        return results

    for name, converter in CONVERTERS.items():
        monkeypatch.setitem(CONVERTERS, name, partial(noting, converter))
    for path in (FOLDER / "conversion" / "stablehlo_to_nn").glob("*.mlir"):
        run_file(path)
    assert unused == set()


@pytest.mark.parametrize("name", [*SAMPLES, "on scalars"])
def test_an_unknown_attribute_or_entry_is_refused(convert, name):
    text = sample(name) if name in SAMPLES else ALL_ON_SCALARS
    convert(text)
    changed = list(with_each_addition(text))
    assert len(changed) >= text.count('"(')
    for each in changed:
        with pytest.raises(api.PlanishError, match=r"does not know .* attribute '[\w.]*odd'"):
            convert(each)


def test_attributes_without_a_meaning_change_nothing(tmp_path):
    noted = one_op("tanh", [X], [X], ", ".join(f'{name} = "any"' for name in WITHOUT_MEANING))
    assert op_types(as_onnx(noted, tmp_path)) == ["Tanh"]


@pytest.mark.parametrize(
    ("name", "attributes", "reason"),
    [
        ("exponential", ACCURACY.format("HIGHEST"), "cannot promise its 'result_accuracy'"),
        ("compare", f"{LESS}, compare_type = #stablehlo<comparison_type SIGNED>", "SIGNED is not"),
        ("broadcast", array(broadcast_sizes=4), "are not those of its result"),
        ("dot_general", f"{DOT}, {ALGORITHM.replace('tf32', 'f8E5M2')}", "computes in f8E5M2"),
        ("dynamic_conv", f"{CONV}, padding = dense<1> : tensor<1x2xi64>", "padding both"),
        ("custom_call", f'{TOP_K}, backend_config = "k=1"', "read its attribute 'backend_config'"),
        ("custom_call", f"{TOP_K}, backend_config = {{k = 1}}", "two values for 'k'"),
        ("custom_call", f"{TOP_K}, mhlo.version = 2", "version 2"),
        ("custom_call", f"{TOP_K}, called_computations = [@main]", "'called_computations'"),
    ],
)
def test_a_value_that_has_no_form_is_refused(convert, name, attributes, reason):
    with pytest.raises(api.PlanishError, match=reason):
        convert(one_op(name, *SAMPLES[name][:2], attributes))


@pytest.mark.parametrize(
    ("more", "wanted"),
    [("version = 1", "Erf"), ("version = 2", "Tanh"), ("composite_attributes = {odd = 1}", "Tanh")],
)
def test_a_composite_that_is_not_understood_runs_its_decomposition(tmp_path, more, wanted):
    callee = one_op("tanh", [X], [X]).replace("@main", "private @own")
    text = one_op("composite", [X], [X], f'name = "chlo.erf", decomposition = @own, {more}')
    assert op_types(as_onnx(f"{text}\n{callee}", tmp_path)) == [wanted]
