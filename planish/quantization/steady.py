"""Finds the activations whose size does not follow that of the model's inputs.

A normalisation gives rows of one size, whatever it takes, and turns a row that holds a NaN into
all NaN. Both hold for what is computed from such rows, so only there can a scale be calibrated.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from planish.analysis.caches import comes_from_softmax, is_cache
from planish.analysis.constants import is_constant
from planish.analysis.origins import source_of
from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import is_tensor_type
from planish.transforms.rules.fusion.normalization.standardized import standardized
from planish.transforms.toolkit.polynomials import Occurrence

_UNBOUNDED = nn.Log | nn.Sqrt | nn.Reciprocal | nn.Exp | nn.Tan


def steady_values(module: ModuleOp) -> set[SSAValue]:
    steady = set[SSAValue]()
    _add_steady(module, steady)
    return steady


def _add_steady(op: Operation, steady: set[SSAValue]) -> None:
    for inner in (each for region in op.regions for each in region.ops):
        _add_steady(inner, steady)
    if isinstance(op, nn.Sqrt | nn.Power) and facts(op.result).dtype.is_float:
        found = standardized(op)
        if found and facts(found.x).rank - 1 in found.axes and _is_fixed(found.occurrence):
            steady.add(found.occurrence.top)
    if isinstance(op, nn.TrailingNormalization):
        steady.update(op.results[:1] if all(map(is_constant, op.operands[1:])) else ())
    elif isinstance(op, NnOp):
        sources = list(filter(_is_computed_float, _sources(op)))
        steady.update(op.results if sources and steady.issuperset(sources) else ())


def _is_fixed(place: Occurrence) -> bool:
    return all(x is None or is_constant(x) for x in (place.factor.value, place.addend))


def _is_computed_float(x: SSAValue) -> bool:
    return not is_tensor_type(x.type) or (facts(x).dtype.is_float and not is_constant(source_of(x)))


def _sources(op: NnOp) -> Sequence[SSAValue]:
    """The operands that bound the result, if any do. A cache holds what earlier runs gave."""
    if isinstance(op, nn.Attention):
        return [op.value]
    if isinstance(op, nn.GroupQueryAttention):
        return [op.value or op.query]
    if isinstance(op, nn.MatMul) and comes_from_softmax(op.lhs):
        return [op.rhs]
    if isinstance(op, nn.MatMul | nn.Gemm | nn.Divide | nn.Power):
        return () if _is_computed_float(op.operands[1]) else op.operands
    if isinstance(op, nn.Loop | nn.If):
        return [y for region in op.regions for y in nn.terminator(region).values]
    if isinstance(op, nn.Opaque):  # a loop gathers its results in a sequence
        is_gathering = op.op_type in ("SequenceInsert", "ConcatFromSequence")
        return op.operands[-1:] if is_gathering else ()
    if isinstance(op, nn.Concat) and is_cache(op.result):
        return op.operands[-1:]
    is_bounded = op.moves_data or (op.elementwise and not isinstance(op, _UNBOUNDED))
    return op.operands if is_bounded else ()
