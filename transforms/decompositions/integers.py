"""Computes in 32-bit integers, between casts. `bridges` then joins the casts."""

from xdsl.ir import SSAValue

from planish.analysis.constants import is_constant
from planish.analysis.ranges import bounds
from planish.dialects import nn
from planish.dialects.dtypes import I32, I64
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.decompositions import open_sizes
from planish.transforms.decompositions.base import Workaround
from planish.transforms.rewrite.rule import BEHAVIOUR, EXACT, Declined, Outcome, Replace
from planish.transforms.toolkit.build import Value, cast, tensor


def narrowable_operands(op: NnOp) -> list[int]:
    """Returns the places of the int64 operands, but not of those that ONNX needs as int64."""
    takes_any_index = isinstance(op, nn.Gather | nn.GatherElements | nn.ScatterElements | nn.OneHot)
    return [
        index
        for index, value in enumerate(op.inputs)
        if value and facts(value).dtype is I64
        if op.slot(index).tied
        or isinstance(op, nn.Cast | nn.Power)
        or (takes_any_index and not is_constant(value))
    ]


def _fits(value: SSAValue) -> bool:
    return bounds(value).is_within(I32.extremes)


class ComputeInNarrowIntegers(Workaround):
    """op(x) -> cast(op(cast(x))), in int32, once no value is found to wrap around"""

    numerics = EXACT
    roots = (NnOp,)
    lifts = ("int64",)

    def decompose(self, op: NnOp) -> Outcome:
        if op.regions or op.is_random or isinstance(op, nn.Opaque):
            return None
        places = narrowable_operands(op)
        data = [
            v for i, v in enumerate(op.inputs) if v and i in places and op.slot(i).name != "index"
        ]
        if any(is_constant(value) and not _fits(value) for value in data):
            return Declined("a constant does not fit 32 bits")
        inputs = [cast(v, I32) if v and i in places else v for i, v in enumerate(op.inputs)]
        if isinstance(op, nn.Cast):
            if {facts(op.x).dtype, op.to} == {I32, I64}:
                return None
            new: NnOp = op.with_inputs(*inputs, to=I32 if op.to is I64 else op.to)
        elif places:
            new = op.with_inputs(*inputs)
        else:
            return None
        pairs = zip(op.results, new.results, strict=True)
        values: dict[SSAValue, Value] = {old: cast(v, tensor(old).dtype) for old, v in pairs}
        return Replace(values)


class AssumeIntegersFit(ComputeInNarrowIntegers):
    """op(x) -> cast(op(cast(x))), in int32, also where a value may wrap around"""

    numerics = BEHAVIOUR
    penalty = -0.001  # so that it gets the credit, once it is enabled


NARROWING_RULES = (ComputeInNarrowIntegers.name, open_sizes.HideSizeBehindCasts.name)
