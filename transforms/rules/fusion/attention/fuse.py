"""Attention, on operands that are split into heads."""

from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from planish.dialects import nn
from planish.dialects.dims import Shape
from planish.dialects.dtypes import F16, F32, DType
from planish.dialects.inference import facts
from planish.dialects.patterns import Capture, Pattern, x
from planish.dialects.tensor import fits_into
from planish.transforms.engine.passes import MIDDLE, Pass
from planish.transforms.engine.rule import ROUNDING, Declined, Outcome, Rule
from planish.transforms.rules.fusion.attention import heads, masks, rotary
from planish.transforms.rules.fusion.attention.scores import Fill, Scores, read_scores, scaling
from planish.transforms.rules.fusion.attention.triangles import spans, triangle
from planish.transforms.rules.fusion.guards import needs_wider_numbers
from planish.transforms.rules.layout.composing import transposed
from planish.transforms.toolkit.polynomials import kept_alive
from planish.transforms.toolkit.reshape import padded

_ABSORBING = -1e30
"""A score added to this leaves no trace, so adding it is the same as filling it in."""


def _perhaps_cast(weights: Pattern, name: str) -> Pattern:
    return weights | nn.Cast.of(weights).as_op(name)


_SOFTMAX = _perhaps_cast(nn.Softmax.of(x).as_op("softmax"), "cast").named("weights")
_NAN_GUARD = nn.Where.of(nn.IsNaN.of(_SOFTMAX), 0, _SOFTMAX).as_op("guard")


@dataclass(frozen=True)
class _Masking:
    mask: SSAValue | None = None
    is_causal: bool = False


class FuseAttention(Rule):
    """softmax(q @ k^T * scale + mask) @ v -> attention(q, k, v, mask)"""

    numerics = ROUNDING
    pattern = nn.MatMul.of(_SOFTMAX | _NAN_GUARD, Capture("value"))

    def rewrite(
        self,
        op: nn.MatMul,
        softmax: nn.Softmax,
        cast: nn.Cast | None,
        guard: nn.Where | None,
        value: SSAValue,
    ) -> Outcome:
        if (scores := read_scores(softmax.x)) is None:
            return None
        query, (keys, scale) = scores.product.lhs, scaling(scores.product.rhs)
        shape, dtype = facts(scores.product.result).dims, facts(query).dtype
        guarding = (guard, guard.condition.owner) if guard else ()
        inner = [o for o in (*scores.ops, softmax, cast, *guarding) if isinstance(o, Operation)]
        if facts(softmax.x).axis(softmax.axis) != facts(softmax.x).rank - 1:
            return Declined("the softmax does not run over the keys")
        if facts(softmax.x).dims != shape:
            return Declined("a mask may widen the scores")
        if facts(value).dtype is not dtype:
            return Declined("the values have another type than the queries")
        is_asked_for = self.options.max_opset or self.options.opset
        if dtype is F16 and self.run.target.opset is not None and not is_asked_for:
            return Declined("in 16 bits its other rounding shows, so it needs --max-opset")
        if declined := (
            needs_wider_numbers(query)
            or _unlike_heads(*(facts(operand).dims for operand in (query, keys, value)))
            or kept_alive(inner, op)
        ):
            return declined
        masking = _masking(scores, dtype, has_nan_guard=guard is not None)
        if isinstance(masking, Declined):
            return masking
        one_head = 1 if len(shape) == 3 else None
        fused = nn.Attention(
            query,
            transposed(keys, (0, 2, 1) if one_head else (0, 1, 3, 2)),
            value,
            masking.mask,
            is_causal=masking.is_causal,
            scale=scores.scale * scale,
            softcap=scores.softcap,
            q_num_heads=one_head,
            kv_num_heads=one_head,
            softmax_precision=F32 if dtype is not facts(softmax.x).dtype is F32 else None,
        )
        return self.run.target.adapted(fused)


def _unlike_heads(query: Shape, keys: Shape, values: Shape) -> Declined | None:
    """A product broadcasts any leading axis, but attention only shares heads."""
    if not len(query) == len(keys) == len(values) or len(query) not in (3, 4):
        return Declined("the operands must all have rank 3, or all rank 4")
    shares_heads = len(query) == 4 and keys[:2] == (query[0], 1)
    if keys[:-2] != values[:-2] or (keys[:-2] != query[:-2] and not shares_heads):
        return Declined("the operands may differ in batch or heads")
    return None


def _masking(scores: Scores, dtype: DType, *, has_nan_guard: bool) -> _Masking | Declined:
    if not scores.masks:
        return _Masking()
    *leading, queries, keys = shape = facts(scores.product.result).dims
    parts = (part.scores if isinstance(part, Fill) else part for part in scores.masks)
    if any(facts(part).dtype is not dtype for part in parts):
        return Declined("a mask has another type than the queries")
    mask = _summed(scores.masks)
    if not fits_into(facts(mask).dims, shape):
        return Declined("a mask may widen the scores")
    is_square = queries == keys and all(map(spans, padded(facts(mask).dims, 2)[-2:], shape[-2:]))
    sides = triangle(mask) if is_square else None
    if sides is not None and sides[0] == 0 and masks.hides(float(sides[1]), dtype):
        return _Masking(is_causal=True)
    if weak := [p for p in scores.masks if isinstance(p, Fill) and not p.number <= _ABSORBING]:
        if len(scores.masks) > 1 or dtype is not F32 or not masks.hides(weak[0].number, dtype):
            return Declined("the number that is filled in is too near the scores to be added")
        mask = weak[0].applied(None, _ABSORBING)
    mask = mask if has_nan_guard else masks.keeping_nan(mask)
    if len(leading) == 1 and facts(mask).rank == 3:
        mask = nn.Unsqueeze(mask, [1]).result
    return _Masking(mask)


def _summed(parts: tuple[SSAValue | Fill, ...]) -> SSAValue:
    mask = None
    for part in parts:
        if isinstance(part, Fill):
            mask = part.applied(mask, part.number)
        else:
            mask = part if mask is None else nn.Add(mask, part).result
    assert mask is not None
    return mask


class FuseAttentionLayers(Pass):
    """Recognises rotary embedding and attention, with the ops that split and repeat heads."""

    name = "nn-fuse-attention-layers"
    phase = MIDDLE
    rules = (
        rotary.FuseRotatedHalf,
        rotary.FuseRotatedNeighbours,
        rotary.FuseRotatedPair,
        rotary.AbsorbUnrotatedPart,
        heads.TransposeWithoutFlattening,
        FuseAttention,
        heads.AbsorbAttentionScale,
        heads.AbsorbHeadRepeats,
        heads.AbsorbHeadSplits,
    )
