"""Arithmetic, comparisons and logic."""

from collections.abc import Callable
from functools import partial

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.conversion.stablehlo_to_nn import exact_integers, views
from planish.conversion.stablehlo_to_nn.attributes import Fields, NoForm, attribute, choice
from planish.conversion.stablehlo_to_nn.base import converts, declared, kind
from planish.conversion.stablehlo_to_nn.idioms import shortened
from planish.dialects import nn
from planish.dialects.dtypes import BOOL, BY_NAME, I32
from planish.dialects.inference import facts
from planish.transforms.toolkit.build import Value, cast, square, tensor
from planish.transforms.toolkit.build import number as constant_like


def _sign(x: Value) -> Value:
    """A float's sign keeps a NaN and a -0, which ONNX's Sign may turn into 0."""
    if not tensor(x).dtype.is_float:
        return nn.Sign(x)
    return nn.Where(nn.Greater(nn.Abs(x), 0), nn.Sign(x), x)


def _negate(x: Value) -> Value:
    return nn.Subtract(0, x) if tensor(x).dtype.kind == "u" else nn.Negate(x)


def _power(x: Value, y: Value) -> Value:
    return nn.Power(x, y) if tensor(x).dtype.is_float else exact_integers.power(x, y)


def _remainder(x: Value, y: Value) -> Value:
    """Older releases of ONNX Runtime compute Fmod in doubles, which round 64-bit integers."""
    return nn.FloorMod(x, y) if tensor(x).dtype is BY_NAME["uint64"] else nn.Fmod(x, y)


def _round_away(x: Value) -> Value:
    """ONNX's Round sends ties to even. Adding a half first would round 0.49999997 up."""
    whole = nn.Floor(size := nn.Abs(x))
    up = cast(nn.GreaterEqual(nn.Subtract(size, whole), 0.5), tensor(x).dtype)
    return nn.Multiply(_sign(x), nn.Add(whole, up))


def _is_negative(x: Value) -> Value:
    """Builds the test for a negative sign, which -0 has too."""
    return nn.LogicalOr(nn.Less(x, 0), nn.Less(nn.Reciprocal(x), 0))


def _atan2(y: Value, x: Value) -> Value:
    both_infinite = nn.LogicalAnd(nn.IsInf(x), nn.IsInf(y))
    slope = nn.Where(both_infinite, 1, nn.Abs(nn.Divide(y, x)))
    angle: Value = nn.Atan(nn.Where(nn.LogicalAnd(nn.Equal(y, 0), nn.Equal(x, 0)), 0, slope))
    angle = nn.Where(_is_negative(x), nn.Subtract(np.pi, angle), angle)
    # ONNX Runtime's Where would lose the sign of a -0.
    return nn.Multiply(angle, nn.Where(_is_negative(y), constant_like(-1, y), 1))


def _extreme(kind: type[nn.Maximum | nn.Minimum], a: Value, b: Value) -> Value:
    """Builds a maximum or minimum. It drops a bound that nothing passes, as in JAX's softmax."""
    dtype = tensor(a).dtype
    lowest, highest = dtype.extremes
    for x, bound in (a, b), (b, a):
        limit = None if tensor(bound).rank else tensor(bound).item
        if limit == (lowest if kind is nn.Maximum else highest):
            return x
        if limit == 0 and kind is nn.Maximum and dtype.is_float:
            return nn.Relu(x)
    return kind(a, b)


def _clamp(low: Value, x: Value, high: Value) -> Value:
    bounds = [tensor(bound).item for bound in (low, high) if not tensor(bound).rank]
    if len(bounds) == 2 and None not in bounds and bounds[0] <= bounds[1]:
        return nn.Clip(x, low, high)
    return nn.Minimum(nn.Maximum(x, low), high)


_BUILDERS: dict[str, Callable[..., Value]] = {
    **{"abs": nn.Abs, "negate": _negate, "sign": _sign, "floor": nn.Floor, "ceil": nn.Ceil},
    **{"add": nn.Add, "subtract": nn.Subtract, "multiply": nn.Multiply, "divide": nn.Divide},
    **{"power": _power, "remainder": _remainder, "sqrt": nn.Sqrt, "logistic": nn.Sigmoid},
    **{"exponential": nn.Exp, "exponential_minus_one": nn.Expm1},
    **{"log": nn.Log, "log_plus_one": nn.Log1p, "atan2": _atan2},
    **{"sine": nn.Sin, "cosine": nn.Cos, "tan": nn.Tan, "tanh": nn.Tanh},
    **{"and": nn.BitwiseAnd, "or": nn.BitwiseOr, "xor": nn.BitwiseXor, "not": nn.BitwiseNot},
    **{"round_nearest_even": nn.Round, "round_nearest_afz": _round_away},
    **{"select": nn.Where, "clamp": _clamp},
    "maximum": partial(_extreme, nn.Maximum),
    "minimum": partial(_extreme, nn.Minimum),
    "rsqrt": lambda x: nn.Reciprocal(nn.Sqrt(x)),
    "cbrt": lambda x: nn.Multiply(_sign(x), nn.Power(nn.Abs(x), constant_like(1 / 3, x))),
    "is_finite": lambda x: nn.Less(nn.Abs(x), np.inf),
    **{"chlo.asin": nn.Asin, "chlo.acos": nn.Acos, "chlo.atan": nn.Atan, "chlo.tan": nn.Tan},
    **{"chlo.sinh": nn.Sinh, "chlo.cosh": nn.Cosh, "chlo.erf": nn.Erf, "chlo.square": square},
    **{"chlo.asinh": nn.Asinh, "chlo.acosh": nn.Acosh, "chlo.atanh": nn.Atanh},
    "chlo.is_inf": nn.IsInf,
    "chlo.is_pos_inf": partial(nn.IsInf, detect_negative=False),
    "chlo.is_neg_inf": partial(nn.IsInf, detect_positive=False),
}
_ON_BOOLEANS: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(("or", "add", "maximum"), nn.LogicalOr),
    **dict.fromkeys(("and", "multiply", "minimum"), nn.LogicalAnd),
    **{"xor": nn.LogicalXor, "not": nn.LogicalNot},
}


def builder(op: Operation, is_boolean: bool) -> Callable[..., Value]:
    name = op.name.removeprefix("stablehlo.")
    return _ON_BOOLEANS[name] if is_boolean and name in _ON_BOOLEANS else _BUILDERS[name]


@converts(*_BUILDERS)
def convert_elementwise(op: Operation, *operands: SSAValue) -> Value:
    if kind(op) == "select" and (taken := views.number_in(operands[0])) is not None:
        return operands[1 if taken else 2]
    if attribute(op, "result_accuracy") is not None:
        _require_default_accuracy(Fields(op, "result_accuracy"))
    build = builder(op, declared(op).dtype is BOOL)
    return views.elementwise(lambda *given: shortened(build(*given)), *operands)


def _require_default_accuracy(accuracy: Fields) -> None:
    tolerances = [float(accuracy.text(key, "0")) for key in ("atol", "rtol", "ulps")]
    if "DEFAULT" not in accuracy.text("mode") or any(tolerances):
        raise NoForm("ONNX cannot promise its 'result_accuracy'")


_COMPARISONS = {
    **{"EQ": nn.Equal, "NE": nn.NotEqual, "LT": nn.Less, "LE": nn.LessEqual},
    **{"GT": nn.Greater, "GE": nn.GreaterEqual},
}
_COMPARE_TYPES = {"f": "FLOAT", "i": "SIGNED", "u": "UNSIGNED", "b": "UNSIGNED"}


@converts("compare")
def convert_compare(op: Operation, lhs: SSAValue, rhs: SSAValue) -> Value:
    compare = _COMPARISONS[choice(op, "comparison_direction")]
    dtype, order = facts(lhs).dtype, choice(op, "compare_type", "NOTYPE")
    is_total = order == "TOTALORDER"
    if order not in ("NOTYPE", "TOTALORDER", _COMPARE_TYPES[dtype.kind]):
        raise NoForm(f"its compare_type {order} is not for {dtype}")

    def build(a: Value, b: Value) -> Value:
        if tensor(a).dtype is BOOL:
            is_xor = compare is nn.NotEqual
            return nn.LogicalXor(a, b) if is_xor else compare(cast(a, I32), cast(b, I32))
        if compare is nn.NotEqual and a is b and tensor(a).dtype.is_float and not is_total:
            return nn.IsNaN(a)
        if not is_total or not tensor(a).dtype.is_float:
            return compare(a, b)
        is_ordered = nn.LogicalOr(nn.Less(a, b), nn.Greater(a, b))
        ranks = compare(rank_among_equals(a), rank_among_equals(b))
        return nn.Where(is_ordered, compare(a, b), ranks)

    return views.elementwise(build, lhs, rhs)


def is_minus_zero(x: Value) -> Value:
    return nn.LogicalAnd(nn.Equal(x, 0), nn.Less(nn.Reciprocal(x), 0))


def rank_among_equals(x: Value) -> Value:
    """-0 comes before 0, and NaN last. ONNX cannot read a NaN's sign."""
    return nn.Subtract(cast(nn.IsNaN(x), I32), cast(is_minus_zero(x), I32))


@converts("shift_left", "shift_right_logical", "shift_right_arithmetic")
def convert_shift(op: Operation, *operands: SSAValue) -> Value:
    """A count below 0 or past the width shifts every bit out."""
    dtype, direction = declared(op).dtype, "LEFT" if kind(op) == "shift_left" else "RIGHT"
    keeps_sign, unsigned = kind(op) == "shift_right_arithmetic", BY_NAME[f"uint{dtype.bits}"]
    wide = BY_NAME[f"uint{max(dtype.bits, 32)}"]

    def shifted(x: Value, count: Value) -> Value:
        bits = cast(cast(x, unsigned), wide)
        if tensor(count).item in range(dtype.bits):
            return cast(nn.BitShift(bits, cast(count, wide), direction=direction), dtype)
        steps = cast(cast(count, unsigned), wide)
        moved = nn.BitShift(bits, nn.Minimum(steps, dtype.bits - 1), direction=direction)
        return cast(nn.Multiply(moved, cast(nn.Less(steps, dtype.bits), wide)), dtype)

    def keeping_sign(x: Value, count: Value) -> Value:
        is_negative = nn.Less(cast(x, BY_NAME[f"int{dtype.bits}"]), 0)
        signs = cast(nn.Negate(cast(is_negative, I32)), dtype)
        return nn.BitwiseXor(shifted(nn.BitwiseXor(x, signs), count), signs)

    return views.elementwise(keeping_sign if keeps_sign else shifted, *operands)
