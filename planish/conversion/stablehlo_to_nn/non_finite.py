"""Where NaN and infinities can arrive, and a max pool that keeps them.

ONNX Runtime's MaxPool skips a NaN and turns -inf into the lowest finite number. The form that
mends this takes six times as long, so a network's own activations are taken to be finite.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.conversion.stablehlo_to_nn.views import is_fixed, number_in
from planish.dialects import nn
from planish.dialects.dtypes import widened
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.toolkit.build import Value, cast, tensor
from planish.transforms.toolkit.folding import evaluated
from planish.transforms.toolkit.reshape import padded

_LAYERS = (nn.Conv, nn.ConvTranspose, nn.MatMul)


def max_pool(x: Value, **fields: Any) -> Value:
    """Builds a MaxPool with these fields. A second one finds the windows that give NaN or -inf."""
    y, dtype = nn.MaxPool(x, **fields), tensor(x).dtype
    if is_taken_as_finite(x):
        return y
    marks = nn.Subtract(cast(nn.IsNaN(x), dtype), cast(nn.Equal(x, -np.inf), dtype))
    mark = nn.MaxPool(marks, **fields)
    return nn.Where(nn.Less(mark, 0), -np.inf, nn.Where(nn.Greater(mark, 0), np.nan, y))


def follows_layer(x: Value) -> bool:
    """Whether it is computed from the result of a convolution or a matrix product."""
    return any(isinstance(source.owner, _LAYERS) for source in _sources(x))


def is_taken_as_finite(x: Value) -> bool:
    """Whether it comes from layers, integers and finite constants alone, by ops that stay finite.

    An input, a mask of -inf or a logarithm that reaches it past the last layer makes this false.
    """
    return all(
        isinstance(source.owner, _LAYERS)
        or (is_constant(source) and np.isfinite(widened(array(source))).all())
        for source in _sources(x)
    )


def _sources(x: Value) -> Iterator[SSAValue]:
    """Yields the floats behind `x`: layers, constants, inputs, and results of ops with poles."""
    pending = [SSAValue.get(x)]
    seen = set(pending)
    while pending:
        value = pending.pop()
        op = value.owner
        if not isinstance(op, NnOp) or isinstance(op, (nn.Constant, *_LAYERS)) or op.regions:
            yield value
            continue
        if _may_leave_its_domain(op):
            yield value
        floats = (v for v in op.operands if facts(v).dtype.is_float and not _is_parameter(v, op))
        pending += (new := [v for v in floats if v not in seen])
        seen.update(new)


def _is_parameter(operand: SSAValue, op: NnOp) -> bool:
    """Whether it is a bias or a scale for each channel, which a model may take as an argument."""
    if is_fixed(operand):
        return False
    if isinstance(op, nn.BatchNormalization):
        return operand is not op.x
    if not isinstance(op, nn.Add | nn.Subtract | nn.Multiply):
        return False
    whole = facts(op.result).dims
    own = padded(facts(operand).dims, len(whole))
    return own[2:] != whole[2:] and set(own[:1] + own[2:]) == {1}


def _may_leave_its_domain(op: NnOp) -> bool:
    if isinstance(op, nn.Divide):
        return not _is_meant_positive(op.rhs)
    if isinstance(op, nn.Reciprocal | nn.Sqrt | nn.Log | nn.Log1p | nn.Power):
        return not _is_meant_positive(op.operands[0])
    return isinstance(op, nn.Fmod | nn.Asin | nn.Acos | nn.Acosh | nn.Atanh)


def _is_meant_positive(x: SSAValue) -> bool:
    """Whether it is an exponential, a size, a positive constant, or has an epsilon added."""
    op = x.owner
    if (data := evaluated(x)) is not None:
        return bool((data > 0).all())
    if isinstance(op, nn.Add | nn.Maximum):
        return any((number_in(operand) or 0) > 0 for operand in op.operands)
    if isinstance(op, nn.Sqrt | nn.Power | nn.Cast | nn.Reshaping | nn.Broadcast | nn.Transpose):
        return _is_meant_positive(op.operands[0])
    return isinstance(op, nn.Exp) or facts(x).contents is not None or is_fixed(x)
