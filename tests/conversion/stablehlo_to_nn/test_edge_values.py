"""Results on ONNX Runtime at the edges of each type, against the specification's text."""

import math

import ml_dtypes
import numpy as np
import pytest

from tests.conversion.stablehlo_to_nn.programs import (
    INF,
    NAN,
    as_onnx,
    combiner,
    constant,
    function,
    line,
    one_op,
    op_types,
    returning,
    run,
    type_of,
)

F32, I32, I1 = "tensor<f32>", "tensor<i32>", "tensor<i1>"
LESS = "comparison_direction = #stablehlo<comparison_direction LT>"
TOTAL = f"{LESS}, compare_type = #stablehlo<comparison_type TOTALORDER>"
MINUS_INF, PLUS_INF = "0xFF800000", "0x7F800000"


def assert_equal(got, wanted):
    wanted = np.asarray(wanted)
    np.testing.assert_array_equal(got, wanted, strict=True)
    assert (np.signbit(got) == np.signbit(wanted))[wanted == 0].all()


@pytest.fixture
def check(tmp_path):
    """Converts one op, and compares its results. With `types`, the signature has open sizes."""

    def check(name, inputs, outputs, *more, types=None, **options):
        types = types or ([*map(type_of, inputs)], [*map(type_of, outputs)])
        model = as_onnx(one_op(name, *types, *more, **options), tmp_path)
        for got, wanted in zip(run(model, *inputs), outputs, strict=True):
            assert_equal(got, wanted)
        return model

    return check


@pytest.mark.parametrize("source", ["i4", "f4"])
def test_an_if_on_a_converted_number(tmp_path, source):
    number = type_of(np.zeros((), source))
    branches = [constant("%c", f"{n}.0", F32) + returning("%c", F32) for n in (1, 2)]
    body = line("%p", "convert", "%x0", f"({number}) -> {I1}")
    body += line("%y0", "if", "%p", f"({I1}) -> {F32}", regions=branches)
    model = as_onnx(function([number], [F32], body), tmp_path)
    assert [run(model, np.array(n, source))[0] for n in (1, 0, -3)] == [1, 2, 1]


@pytest.mark.parametrize(
    ("dtype", "spans"),
    [
        ("i1", [(-100, 100), (100, -100), (-128, 127)]),
        ("i4", [(2**31 - 1, -(2**31)), (2**31 - 3, 2**31 - 1)]),
        ("i8", [(2**63 - 1, -(2**63)), (-(2**63), 2 - 2**63)]),
    ],
)
def test_a_loop_counts_across_its_whole_type(tmp_path, dtype, spans):
    t = type_of(np.zeros((), dtype))
    head, both = f"^bb0(%i: {t}, %n: {I32}, %seen: {t}):\n", f"{t}, {I32}, {t}"
    test = head + line("%c", "compare", "%i, %x1", f"({t}, {t}) -> {I1}", LESS)
    step = head + line("%j", "add", "%i, %one", f"({t}, {t}) -> {t}")
    step += line("%m", "add", "%n, %unit", f"({I32}, {I32}) -> {I32}")
    regions = test + returning("%c", I1), step + returning("%j, %m, %i", both)
    body = constant("%one", 1, t) + constant("%unit", 1, I32) + constant("%none", 0, I32)
    body += line("%y0, %y1, %y2", "while", "%x0, %none, %x0", f"({both}) -> ({both})", "", regions)
    model = as_onnx(function([t, t], [t, I32, t], body), tmp_path)
    for first, limit in spans:
        wanted = [max(first, limit), max(limit - first, 0), max(first, limit - 1)]
        assert [*map(int, run(model, np.array(first, dtype), np.array(limit, dtype)))] == wanted


def test_uint64_is_not_read_as_signed(check):
    keys, data = np.uint64([1, 2**63, 0, 2**64 - 1]), np.float32([10, 20, 30])
    check("sort", [keys], [np.sort(keys)], "dimension = 0", [combiner("compare", "ui64", LESS)])
    check("chlo.top_k", [keys], [keys[[3, 1]], np.int32([3, 1])], "k = 2")
    numbers = "collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1"
    attributes = f"dimension_numbers = #stablehlo.gather<{numbers}>, slice_sizes = array<i64: 1>"
    check("gather", [data, keys], [data[[1, 2, 0, 2]]], attributes)
    check("dynamic_slice", [data, keys[1]], [data[1:]], "slice_sizes = array<i64: 2>")
    check("dynamic_update_slice", [data, data[:1], keys[3]], [data[[0, 1, 0]]])
    check("negate", [keys], [-keys])


@pytest.mark.parametrize("largest", [True, False])
@pytest.mark.parametrize("dtype", ["f4", "f2", "i4", "u4"])
def test_top_k_in_the_total_order(check, dtype, largest):
    is_float = dtype[0] == "f"
    x = np.array([INF, -0.0, NAN, 0, -INF, 2] if is_float else [4, 1, 5, 2, 0, 3], dtype)
    places = np.int32([2, 0, 5, 3, 1] if largest else [4, 1, 3, 5, 0])
    entries = f"mhlo.attributes = {{k = 5, largest = {str(largest).lower()}}}"
    check("custom_call", [x], [x[places], places], f'call_target_name = "mhlo.topk", {entries}')


def test_a_sort_orders_zeros_only_in_the_total_order(check):
    x = np.float32([0, -0.0, -1, 0])
    for order, places in (TOTAL, [2, 1, 0, 3]), (LESS, [2, 0, 1, 3]):
        check("sort", [x], [x[places]], "dimension = 0", [combiner("compare", "f32", order)])


def test_reduce_precision_underflows_after_it_rounds(check):
    least = 2.0**-14
    x = np.float32([3e-5, -1e-6, least * (1 - 2**-12), least * (1 - 2**-11), 65520, NAN, 1.0001])
    wanted = np.float32([0, -0.0, least, 0, INF, NAN, 1])
    check("reduce_precision", [x], [wanted], "exponent_bits = 5, mantissa_bits = 10")
    x, wanted = np.float64([1e-39, 1e-30]), np.float64([0, ml_dtypes.bfloat16(1e-30)])
    check("reduce_precision", [x], [wanted], "exponent_bits = 8, mantissa_bits = 7")


@pytest.mark.parametrize("dtype", ["u1", "i1", "i4", "u4", "i8"])
def test_a_float_out_of_range_gives_the_nearest_integer(check, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    x = np.float32([NAN, -INF, -1e30, 2.9, 1e30, INF])
    check("convert", [x], [np.array([0, low, low, 2, high, high], dtype)])


@pytest.mark.parametrize("dtype", ["f4", "f2"])
def test_signs_keep_zeros_and_nan(check, dtype):
    x = np.array([-0.0, 0, NAN, -8], dtype)
    check("sign", [x], [np.array([-0.0, 0, NAN, -1], dtype)])
    check("round_nearest_afz", [x], [x])
    check("atan2", [x[:3], np.ones(3, dtype)], [x[:3]])


def test_erfc_keeps_its_tail(tmp_path):
    x = np.float32([-INF, -3, -0.5, 0, 0.5, 2, 5, 9, INF, NAN])
    (y,) = run(as_onnx(one_op("chlo.erfc", [type_of(x)], [type_of(x)]), tmp_path), x)
    np.testing.assert_allclose(y, [*map(math.erfc, x)], 2e-5)


def test_erfc_in_a_gelu_is_still_fused(tmp_path):
    binary, unary = f"({F32}, {F32}) -> {F32}", f"({F32}) -> {F32}"
    body = constant("%half", 0.5, F32) + constant("%root", 0.707106769, F32)
    body += line("%a", "multiply", "%half, %x0", binary) + line("%b", "negate", "%x0", unary)
    body += line("%c", "multiply", "%b, %root", binary) + line("%d", "chlo.erfc", "%c", unary)
    body += line("%y0", "multiply", "%a, %d", binary)
    assert op_types(as_onnx(function([F32], [F32], body), tmp_path)) == ["Gelu"]


def test_a_product_rounds_its_operands_only_as_its_algorithm_says(check):
    numbers = "lhs_contracting_dimensions = [0], rhs_contracting_dimensions = [0]"
    plain = f"dot_dimension_numbers = #stablehlo.dot<{numbers}>"
    check("dot_general", [np.float32([1e5]), np.float32([2**-10])], [np.float16(97.65625)], plain)
    types = "lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32"
    for passes, wanted in (1, 1), (3, 1 + 2**-10):
        counts = f"lhs_component_count = 1, num_primitive_operations = {passes}"
        attributes = f"{plain}, algorithm = #stablehlo.dot_algorithm<{types}, {counts}>"
        inputs = [np.float32([1 + 2**-10]), np.float32([1])]
        check("dot_general", inputs, [np.float32(wanted)], attributes)


def test_a_convolution_may_crop_its_own_padding(check):
    layout = "dimension_numbers = #stablehlo.conv<[b, f, 0]x[o, i, 0]->[b, f, 0]>"
    x, weights = np.ones((1, 1, 3), "f4"), np.ones((1, 1, 1), "f4")
    padding = "padding = dense<[[-5, 4]]> : tensor<1x2xi64>"
    check("convolution", [x, weights], [np.zeros((1, 1, 2), "f4")], f"{layout}, {padding}")
    check("convolution", [weights, x], [x[..., :0]], layout)


def reduced(check, name, x, wanted, initial, *, is_open=False):
    """Along the first axis."""
    element = type_of(x[:0].reshape(0)).removeprefix("tensor<0x")[:-1]
    types = ([f"tensor<?x{type_of(wanted)[7:]}"], [type_of(wanted)]) if is_open else None
    more = "dimensions = array<i64: 0>", [combiner(name, element)]
    return check("reduce", [x], [wanted], *more, initial=initial, types=types)


@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize("dtype", ["i8", "u8", "u4", "i1"])
def test_integer_sums_and_products_are_exact(check, dtype, is_open):
    top = np.iinfo(dtype).max
    x = np.array([[top // 8 + 2, top], [1, top - 2], [3, 7]], dtype)
    for part in x, x[:0]:
        reduced(check, "add", part, part.sum(0, dtype), 0, is_open=is_open)
        reduced(check, "multiply", part, part.prod(0, dtype), 1, is_open=is_open)


@pytest.mark.parametrize("is_open", [False, True])
def test_the_extreme_of_nothing_is_the_initial_value(check, is_open):
    nothing = np.zeros((0, 2), "f4")
    reduced(check, "minimum", nothing, np.float32([INF, INF]), PLUS_INF, is_open=is_open)
    reduced(check, "or", nothing > 0, np.zeros(2, bool), "false", is_open=is_open)


@pytest.mark.parametrize(("source", "size"), [("i1", "?"), ("i32", "4096")])
def test_a_sum_of_small_numbers_stays_one_reduction(tmp_path, source, size):
    narrow, wide, t = f"tensor<{size}x{source}>", f"tensor<{size}xi64>", "tensor<i64>"
    body = line("%w", "convert", "%x0", f"({narrow}) -> {wide}") + constant("%zero", 0, t)
    more = "dimensions = array<i64: 0>", [combiner("add", "i64")]
    body += line("%y0", "reduce", "%w, %zero", f"({wide}, {t}) -> {t}", *more)
    assert op_types(as_onnx(function([narrow], [t], body), tmp_path)) == ["Cast", "ReduceSum"]


def test_integer_powers_are_exact(check, tmp_path):
    base = np.int64([3, -7, 2, 0, 0, 1, -1, -1, 5, 0, -1, 2])
    exponent = np.int64([39, 21, 62, 0, 2**40, -5, -3, -4, -1, -1, 2**62 + 1, 100])
    wanted = np.int64([3**39, (-7) ** 21, 2**62, 1, 0, 1, -1, 1, 0, 0, -1, 0])
    check("power", [base, exponent], [wanted])
    check("power", [np.uint8([3, 2]), np.uint8([5, 200])], [np.uint8([243, 0])])
    t = "tensor<i64>"
    body = constant("%e", 39, t) + line("%y0", "power", "%x0, %e", f"({t}, {t}) -> {t}")
    assert run(as_onnx(function([t], [t], body), tmp_path), np.int64(3))[0] == 3**39


def scattered(check, name, data, indices, updates, wanted):
    window = "update_window_dims = [1], " * (data.ndim > 1)
    numbers = f"{window}inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]"
    attributes = f"scatter_dimension_numbers = #stablehlo.scatter<{numbers}, index_vector_dim = 1>"
    region = combiner(name, f"f{data.itemsize * 8}")
    return check("scatter", [data, indices, updates], [wanted], attributes, [region])


@pytest.mark.parametrize("dtype", ["f4", "f2"])
@pytest.mark.parametrize("name", ["maximum", "minimum"])
def test_a_scatters_extreme_keeps_nan(check, name, dtype):
    data, updates = np.array([NAN, 0, -INF, 3], dtype), np.array([1, NAN, 5, -2, 4], dtype)
    places, wanted = np.int32([0, 1, 1, 2, 3]), data.copy()
    with np.errstate(invalid="ignore"):
        getattr(np, name).at(wanted, places, updates)
    scattered(check, name, data, places, updates, wanted)


@pytest.mark.parametrize("row", [(), (3,)])
def test_a_large_scatter_loses_no_update(check, row):
    places = (np.arange(400_000) % 3).astype("i4")  # the last is out of range
    data, updates = np.zeros((2, *row), "f4"), np.ones((len(places), *row), "f4")
    wanted = (data.T + np.float32([133_334, 133_333])).T
    assert "ScatterND" not in op_types(scattered(check, "add", data, places, updates, wanted))


@pytest.mark.parametrize(("name", "sign"), [("maximum", 1), ("minimum", -1)])
def test_a_pool_keeps_infinities_and_nan(check, name, sign):
    x = np.float32([-INF, -INF, 1, NAN, 2, INF]) * sign
    wanted = np.float32([-INF, 1, NAN, NAN, INF]) * sign
    more = "window_dimensions = array<i64: 2>", [combiner(name, "f32")]
    check("reduce_window", [x], [wanted], *more, initial=MINUS_INF if sign > 0 else PLUS_INF)


@pytest.mark.parametrize("size", [0, 1, 3, 4, 7])
def test_a_window_wider_than_its_input_gives_nothing(check, size):
    x = np.arange(size, dtype="f4")
    wanted = np.float32([x[start : start + 4].sum() for start in range(0, size - 3, 2)])
    window = "window_dimensions = array<i64: 4>, window_strides = array<i64: 2>"
    for types in None, (["tensor<?xf32>"], ["tensor<?xf32>"]):
        more = window, [combiner("add", "f32")]
        check("reduce_window", [x], [wanted], *more, initial="0.0", types=types)


def test_a_window_may_hold_only_padding(check):
    window = "window_dimensions = array<i64: 2>, padding = dense<1> : tensor<1x2xi64>"
    more = window, [combiner("maximum", "f32")]
    check("reduce_window", [np.float32([])], [np.float32([-INF])], *more, initial=MINUS_INF)
