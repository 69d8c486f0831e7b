"""Spellings that a runtime loads and then misreads. Each result is compared with ONNX Runtime's."""

import numpy as np
import pytest

import planish
from planish.execution.engines import engines_for
from planish.execution.loaded_model import LoadedModel
from tests.helpers.fitting import normal, op_types, parse, run
from tests.helpers.programs import need_runtime


def levels(*shape, dtype=np.int8):
    return np.random.default_rng(shape).integers(-128, 128, shape).astype(dtype)


def requantized(source, result):
    """The text that rounds `source` to 8 bits."""
    levels = f"{result}_levels"
    return f"""{levels} = QuantizeLinear ({source}, scale, zero)
        {result} = DequantizeLinear ({levels}, scale, zero)"""


GRID = {"scale": np.float32(0.03), "zero": np.int8(-12)}
LEFT_PADDED = np.tri(4, dtype=bool)[None, None] & (np.arange(4) > 0)


def model_of(interface, body, opset=18, **weights):
    proto = parse(
        f"{interface} {{ {body} }}", opset, **{k: np.asarray(v) for k, v in weights.items()}
    )
    if "com.microsoft" in body:
        proto.opset_import.add(domain="com.microsoft", version=1)
    return proto


def is_right_on(runtime, result, original, *inputs, tolerance=1e-3):
    feeds = {port.name: x for port, x in zip(original.graph.input, inputs, strict=True)}
    got = engines_for(need_runtime(runtime))[0](LoadedModel.open(result)).run(feeds)["y"]
    wanted = run(original, *inputs)[0].astype(np.float64)
    error = np.linalg.norm(got - wanted) if got.shape == wanted.shape else np.inf
    return error <= tolerance * np.linalg.norm(wanted)


GROUPS = """g = Reshape (x, grouped) n = InstanceNormalization (g, ones, zeros)
    r = Reshape (n, back) m = Mul (r, gain) a = Add (m, shift)"""
GROUP_WEIGHTS = {"grouped": [0, 2, -1], "ones": np.ones(2, "f"), "zeros": np.zeros(2, "f")}

WORK_AS_GIVEN = {
    "slices that become a split": (
        ["opencv"],
        model_of(
            "(float[2, 3, 4] x) => (float[1, 3, 4] y)",
            "t = Tanh (x) a = Slice (t, i0, i1, i0) b = Slice (t, i1, i2, i0) y = Mul (a, b)",
            **{f"i{n}": [n] for n in range(3)},
        ),
        normal(2, 3, 4),
    ),
    "a scale of rank 3 after a product": (
        ["opencv"],
        model_of(
            "(float[n, 5, 4] x) => (float[n, 5, 3] y)",
            "p = MatMul (x, w) s = Add (p, b) t = Mul (s, g) u = Add (t, g) y = Tanh (u)",
            w=normal(4, 3),
            b=normal(3),
            g=normal(1, 1, 3),
        ),
        normal(2, 5, 4),
    ),
    "a group normalisation that is flattened": (
        ["opencv"],
        model_of(
            "(float[2, 8, 3, 4] x) => (float[2, 8, 12] y)",
            f"""f = Reshape (x, flat) {GROUPS.replace("(x,", "(f,")} y = Tanh (a)""",
            **GROUP_WEIGHTS,
            flat=[2, 8, 12],
            back=[2, 8, 12],
            gain=normal(8, 1),
            shift=normal(8, 1, seed=1),
        ),
        normal(2, 8, 3, 4),
    ),
    "a gate from a hard sigmoid": (
        ["opencv"],
        model_of(
            "(float[1, 2, 3, 3] x) => (float[1, 2, 3, 3] y)",
            "p = GlobalAveragePool (x) g = HardSigmoid <alpha = 0.16666667> (p) y = Mul (x, g)",
        ),
        normal(1, 2, 3, 3),
    ),
    "a clip that is scaled": (
        ["openvino"],
        model_of(
            "(float[3, 4] x) => (float[3, 4] y)",
            "s = Add (x, three) c = Clip (s, low, six) g = Div (c, six) y = Sub (g, s)",
            three=np.float32(3),
            low=np.float32(0),
            six=np.float32(6),
        ),
        normal(3, 4),
    ),
    "rows that are overwritten": (
        ["tract"],
        model_of(
            "(float[n, m] x) => (float[n, m] y)",
            """s = Shape (x) n = Gather (s, first) r = Range (first, n, step)
            g = Less (first, r) u = Unsqueeze (g, last) y = Where (u, fill, x)""",
            first=0,
            step=1,
            last=[1],
            fill=np.float32(7),
        ),
        normal(5, 4),
    ),
    "a stable log softmax": (
        ["opencv", "tract"],
        model_of(
            "(float[1, 2] x) => (float[1, 2] y)",
            """m = ReduceMax (x, last) d = Sub (x, m) e = Exp (d) s = ReduceSum (e, last)
            l = Log (s) y = Sub (d, l)""",
            last=[-1],
        ),
        np.float32([[200, 0]]),
    ),
    "attention on left padding": (
        ["tract"],
        model_of(
            "(float[1, 2, 4, 8] x, bool[1, 1, 4, 4] allowed) => (float[1, 2, 4, 8] y)",
            """k = Tanh (x) t = Transpose <perm = [0, 1, 3, 2]> (k) s = MatMul (x, t)
            b = Where (allowed, none, hidden) m = Add (s, b) p = Softmax (m) n = IsNaN (p)
            a = Where (n, none, p) y = MatMul (a, x)""",
            opset=23,
            none=np.float32(0),
            hidden=np.float32(-np.inf),
        ),
        normal(1, 2, 4, 8),
        LEFT_PADDED,
    ),
}


@pytest.mark.parametrize("name", WORK_AS_GIVEN)
def test_what_worked_still_works(name):
    runtimes, model, *inputs = WORK_AS_GIVEN[name]
    default = planish.optimize(model)
    assert len(default.graph.node) <= len(model.graph.node)
    for runtime in runtimes:
        for result in model, default, planish.optimize(model, target=runtime, max_opset=23):
            assert is_right_on(runtime, result, model, *inputs)


def test_the_default_still_fuses_a_log_that_underflows_anyway():
    model = model_of("(float[2, 3] x) => (float[2, 3] y)", "s = Softmax (x) y = Log (s)")
    assert op_types(planish.optimize(model)) == {"LogSoftmax": 1}


@pytest.mark.parametrize(("low", "is_kept"), [(-1e4, True), (-65504, False), (-1e9, False)])
def test_tract_keeps_an_attention_only_if_its_mask_hides_no_row(low, is_kept):
    model = model_of(
        "(float[1, 2, 4, 8] x, bool[1, 1, 4, 4] allowed) => (float[1, 2, 4, 8] y)",
        "b = Where (allowed, none, low) y = Attention (x, x, x, b)",
        opset=23,
        none=np.float32(0),
        low=np.float32(low),
    )
    result = planish.optimize(model, target="tract")
    assert ("Attention" in op_types(result)) == is_kept
    for allowed in LEFT_PADDED, np.zeros_like(LEFT_PADDED):
        assert is_right_on("tract", result, model, normal(1, 2, 4, 8), allowed)


def on_images(body, opset=18, **weights):
    interface = "(float[n, 4, 6, 6] x) => (float[?, ?, ?, ?] y)"
    return model_of(interface, body, opset, **weights), normal(2, 4, 6, 6)


def between_quantizers(body, **weights):
    return on_images(f"{requantized('x', 'd')} {body} {requantized('e', 'y')}", **GRID, **weights)


def log_softmax(opset):
    model, x = on_images("y = LogSoftmax <axis = -1> (x)", opset)
    return model, 60 * x


def masked_attention(attributes=""):
    interface = "(float[1, 2, 4, 8] x, bool[1, 1, 4, 4] allowed) => (float[1, 2, 4, 8] y)"
    model = model_of(interface, f"y = Attention {attributes} (x, x, x, allowed)", opset=23)
    return model, normal(1, 2, 4, 8), LEFT_PADDED


FILTERS = {"w": levels(4, 4, 1, 1), "ws": np.float32([1, 2, 3, 4]) / 900, "wz": np.zeros(4, "b")}

MISREAD = {
    ("opencv", "a bias that adds an axis"): (
        model_of(
            "(float[5, 4] x) => (float[1, 5, 3] y)",
            "p = MatMul (x, w) y = Add (p, b)",
            w=normal(4, 3),
            b=normal(1, 1, 3),
        ),
        normal(5, 4),
    ),
    ("opencv", "groups with a scale along the width"): on_images(
        f"{GROUPS} y = Tanh (a)",
        **GROUP_WEIGHTS,
        back=[-1, 4, 6, 6],
        gain=normal(6),
        shift=normal(6),
    ),
    ("opencv", "a log softmax that is spelled out"): (
        model_of(
            "(float[1, 2] x) => (float[1, 2] y)",
            """m = ReduceMax <axes = [-1]> (x) d = Sub (x, m) e = Exp (d) s = ReduceSum (e, last)
            l = Log (s) y = Sub (d, l)""",
            opset=13,
            last=[-1],
        ),
        np.float32([[200, 0]]),
    ),
    **{
        (runtime, "a row of minus infinity"): (
            model_of(
                "(float[n, 2] x) => (float[n, 1] y)",
                "m = ReduceMax (x, last) e = Equal (m, hidden) y = Cast <to = 1> (e)",
                last=[-1],
                hidden=np.float32(-np.inf),
            ),
            np.float32([[-np.inf, -np.inf], [-np.inf, np.finfo("f").min], [0, 1]]),
        )
        for runtime in ("openvino", "tract")
    },
    ("openvino", "a quotient of bytes"): (
        model_of("(uint8[n] x, uint8[n] d) => (uint8[n] y)", "y = Div (x, d)"),
        np.uint8([3, 7, 255]),
        np.uint8([4, 2, 2]),
    ),
    ("opencv", "log softmax"): log_softmax(13),
    ("opencv", "a crop that wraps"): on_images(
        'y = Pad <mode = "wrap"> (x, pads)', opset=19, pads=[0, 0, 0, -2, 0, 0, 0, 3]
    ),
    **{
        ("opencv", f"a quantised {op_type}"): between_quantizers(
            f"t = Sigmoid (x) {requantized('t', 'o')} e = {op_type} (o, d)"
        )
        for op_type in ("Max", "Mean", "Min", "Pow", "Sub")
    },
    ("opencv", "quantised slopes"): between_quantizers(
        "s = DequantizeLinear (slopes, scale, zero) e = PRelu (d, s)", slopes=levels(4, 1, 1)
    ),
    ("openvino", "a class token"): (
        model_of(
            "(float[n, 4, 2, 2] x) => (float[n, 4, 5] y)",
            f"""{requantized("x", "d")} f = DequantizeLinear <axis = 0> (w, ws, wz)
            b = DequantizeLinear <axis = 0> (bias, bs) c = Conv (d, f, b) {requantized("c", "e")}
            r = Reshape (e, rows) n = Shape <end = 1> (x) s = Concat <axis = 0> (n, units)
            t = Expand (token, s) y = Concat <axis = 2> (t, r)""",
            **GRID,
            **FILTERS,
            bias=np.int32([9000, -9000, 4000, 0]),
            bs=FILTERS["ws"] * GRID["scale"],
            rows=[-1, 4, 4],
            units=[1, 1],
            token=normal(1, 4, 1),
        ),
        normal(2, 4, 2, 2),
    ),
    ("openvino", "a scale for each filter"): on_images(
        """q = QuantizeLinear (x, scale, zero)
        c = QLinearConv (q, scale, zero, w, ws, wz, scale, zero)
        y = DequantizeLinear (c, scale, zero)""",
        **GRID,
        **FILTERS,
    ),
    ("openvino", "a quantised average of padding"): between_quantizers(
        "e = AveragePool <kernel_shape = [3, 3], pads = [1, 1, 1, 1], count_include_pad = 1> (d)"
    ),
    ("openvino", "a window that starts too late"): on_images(
        "y = MaxPool <kernel_shape = [1, 1], strides = [2, 2], ceil_mode = 1> (x)", opset=22
    ),
    ("openvino", "a shift that overflows"): (
        model_of(
            "(uint8[3] x) => (uint8[3] y)",
            'y = BitShift <direction = "LEFT"> (x, n)',
            n=np.uint8([4, 0, 7]),
        ),
        np.uint8([100, 255, 3]),
    ),
    ("openvino", "causal attention on left padding"): masked_attention("<is_causal = 1>"),
    ("tract", "attention on left padding"): masked_attention(),
    ("tract", "a range above a bound"): on_images(
        """s = Shape (x) n = Gather (s, first) r = Range (first, n, step) g = Greater (r, first)
        u = Unsqueeze (g, last) y = Where (u, fill, x)""",
        first=0,
        step=1,
        last=[1, 2, 3],
        fill=np.float32(7),
    ),
    ("tract", "log softmax"): log_softmax(18),
    ("tract", "a quantised softmax"): between_quantizers("t = Tanh (d) e = Softmax (t)"),
    ("tract", "a global norm"): on_images("y = GlobalLpPool <p = 2> (x)"),
    ("tract", "blocks by column"): on_images(
        'y = SpaceToDepth <blocksize = 2, mode = "CRD"> (x)', opset=28
    ),
    ("tract", "aligned corners"): on_images(
        'y = Resize <mode = "linear", coordinate_transformation_mode = "align_corners"> (x, , s)',
        s=np.float32([1, 1, 0.6, 0.6]),
    ),
    ("tract", "4-bit weights after a merge of heads"): (
        model_of(
            "(float[b, 4, t, 16] x) => (float[b, t, 16] y)",
            """h = Transpose <perm = [0, 2, 1, 3]> (x) f = Reshape (h, merged)
            y = com.microsoft.MatMulNBits <K = 64, N = 16, bits = 4, block_size = 32> (f, w, s)""",
            merged=[0, 0, 64],
            w=levels(16, 2, 16, dtype=np.uint8),
            s=normal(32),
        ),
        normal(1, 4, 3, 16),
    ),
}


@pytest.mark.parametrize(("runtime", "name"), MISREAD)
def test_the_target_gives_the_right_values(runtime, name):
    model, *inputs = MISREAD[runtime, name]
    result = planish.optimize(model, target=runtime)
    # Another order of rounding may move a quantised value by one level.
    tolerance = 0.02 if "QuantizeLinear" in op_types(model) else 1e-3
    assert is_right_on(runtime, result, model, *inputs, tolerance=tolerance)


SHIFT = "(int32[2] x, int32[2] n) => (int32[2] y)", 'y = BitShift <direction = "RIGHT"> (x, n)', 28
HARDMAX = "(float[2, 3, 4] x) => (float[2, 3, 4] y)", "y = Hardmax <axis = 1> (x)", 11
SAME = (
    "(float[1, 1, n] x, float[1, 1, 3] w) => (float[1, 1, ?] y)",
    'y = ConvTranspose <auto_pad = "SAME_UPPER", strides = [2]> (x, w)',
)
UNIQUE = "(float[6] x) => (float[?] y)", "y = Unique <sorted = 0> (x)"


@pytest.mark.parametrize(
    ("runtime", "model", "cause"),
    [
        ("openvino", SHIFT, "only by constants below their width"),
        ("tract", SHIFT, "only by constants below their width"),
        ("openvino", SAME, "works out no padding"),
        ("opencv", HARDMAX, "only the last axis before opset 13"),
        ("openvino", UNIQUE, "only where the inverse indices are used"),
    ],
)
def test_an_op_with_no_right_form_is_refused(runtime, model, cause):
    with pytest.raises(planish.PlanishError, match=cause):
        planish.optimize(model_of(*model), target=runtime)


def test_a_hardmax_of_a_later_opset_stays():
    model, x = on_images("y = Hardmax <axis = 1> (x)")
    assert is_right_on("opencv", planish.optimize(model, target="opencv"), model, x)


def test_a_profile_can_say_that_an_op_gives_wrong_values(profile):
    target = profile('[op.Det]\ngives_wrong_values = "it drops the sign"')
    model = model_of("(float[2, 2] x) => (float y)", "y = Det (x)")
    with pytest.raises(planish.PlanishError, match="Det gives wrong values: it drops the sign"):
        planish.optimize(model, target=target)
