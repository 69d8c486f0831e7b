"""What JAX spells with several elementwise ops, where ONNX has one."""

from collections.abc import Iterator

from xdsl.ir import SSAValue

from planish.conversion.stablehlo_to_nn.indices import known
from planish.conversion.stablehlo_to_nn.views import number_in
from planish.dialects import dims, nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.patterns import Capture, Captures, Pattern, x, y
from planish.transforms.toolkit.build import Value

_LOGISTIC = nn.Divide.of(1, nn.Add.of(1, nn.Exp.of(nn.Negate.of(x))))
_MEAN = nn.Divide.of(nn.ReduceSum.of(x, ...).as_op("total"), Capture("count"))

_REST, _QUOTIENT = nn.Fmod.of(x, y), nn.Divide.of(x, y)
_FLOORED_QUOTIENT = nn.Where.of(
    nn.LogicalAnd.of(nn.NotEqual.of(nn.Sign.of(x), nn.Sign.of(y)), nn.NotEqual.of(_REST, 0)),
    nn.Subtract.of(_QUOTIENT, 1),
    _QUOTIENT,
)
_SIGNS_DIFFER = nn.LogicalXor.of(nn.Less.of(_REST, 0), nn.Less.of(y, 0))
_FLOORED_REST = nn.Where.of(
    nn.LogicalAnd.of(_SIGNS_DIFFER, nn.NotEqual.of(_REST, 0)), nn.Add.of(_REST, y), _REST
)


def shortened(op: Value) -> Value:
    """Shortens an op that was just built. A symbolic size is followed only through short forms."""
    if not isinstance(op, NnOp):
        return op
    forms = _of_floats(op) if facts(op.result).dtype.is_float else _of_integers(op)
    return next((new for new in forms if facts(new.result).shape == facts(op.result).shape), op)


def _matches(pattern: Pattern, op: NnOp) -> Iterator[Captures]:
    return iter(pattern.match(op.result, op, {}))


def _of_floats(op: NnOp) -> Iterator[NnOp]:
    yield from (nn.Sigmoid(found["x"]) for found in _matches(_LOGISTIC, op))
    for found in _matches(_MEAN, op):
        total, count = found["total"], found["count"]
        size = dims.product(facts(total.x).dims[axis] for axis in total.reduced_axes() or ())
        if size and not facts(count).rank and size in (number_in(count), _size_in(count)):
            yield nn.ReduceMean(*total.inputs, **total.field_values)


def _size_in(value: SSAValue) -> dims.Dim | None:
    return known(value.owner.x) if isinstance(value.owner, nn.Cast) else None


def _of_integers(op: NnOp) -> Iterator[NnOp]:
    yield from (nn.FloorMod(found["x"], found["y"]) for found in _matches(_FLOORED_REST, op))
    for found in _matches(_FLOORED_QUOTIENT, op):
        a, b = found["x"], found["y"]
        sizes = [known(each) if not facts(each).rank else None for each in (a, b)]
        if None not in sizes:  # taking the rest off a tensor's lowest number could overflow
            is_positive = all(dims.at_most(0, size or 0) for size in sizes)
            yield nn.Divide(a if is_positive else nn.Subtract(a, nn.FloorMod(a, b)), b)
