"""The complementary error function, which ONNX lacks."""

import math

from xdsl.ir import Operation, SSAValue

from planish.conversion.stablehlo_to_nn import views
from planish.conversion.stablehlo_to_nn.base import converts, declared, kind
from planish.dialects import nn
from planish.dialects.dtypes import F64
from planish.transforms.toolkit.build import Value, cast, in_32_bits, number, square, tensor

_COEFFICIENTS = (
    *(0.159080577, -0.757327999, 1.33520122, -0.931334049, 0.11175266),
    *(-0.0992449958, 0.0681806441, 0.37976411, 0.999413171, -1.26548528),
)
"""These define p, the highest power first, in erfc(z) = t exp(p(t) - z^2), t = 2 / (2 + z).

It is a least-squares fit for z from 0 to 12, where its relative error is below 1e-7.
"""


@converts("chlo.erfc")
def convert_erfc(op: Operation, x: SSAValue) -> Value:
    """1 - erf(x) is 0 from x = 4 on, so it serves only a GELU, which is fused from that form."""
    by_erf = declared(op).dtype is F64 or _is_in_gelu(op, x)
    return views.elementwise(_by_erf if by_erf else _by_polynomial, x)


def _is_in_gelu(op: Operation, x: SSAValue) -> bool:
    """Whether its operand is scaled by the root of a half, and its result scales another tensor."""
    scaling = views.view_of(x).base.owner
    factors = map(views.number_in, scaling.operands) if isinstance(scaling, nn.Multiply) else ()
    if not any(math.isclose(abs(n or 0), math.sqrt(0.5), rel_tol=1e-2) for n in factors):
        return False
    users = [use.operation for use in op.results[0].uses]
    return all(
        kind(user) == "multiply" and not any(map(views.is_fixed, user.operands)) for user in users
    )


def _by_erf(x: Value) -> Value:
    return nn.Add(nn.Erf(nn.Negate(x)), 1)


def _by_polynomial(x: Value) -> Value:
    z = nn.Abs(in_32_bits(x))
    t = nn.Divide(2, nn.Add(z, 2))
    polynomial: Value = number(_COEFFICIENTS[0], z)
    for coefficient in _COEFFICIENTS[1:]:
        polynomial = nn.Add(nn.Multiply(polynomial, t), coefficient)
    tail = nn.Multiply(t, nn.Exp(nn.Subtract(polynomial, square(z))))
    return cast(nn.Where(nn.Less(x, 0), nn.Subtract(2, tail), tail), tensor(x).dtype)
