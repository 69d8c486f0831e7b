"""Attention, on operands that are split into heads."""

from dataclasses import dataclass

from xdsl.ir import SSAValue

from planish.analysis.axes import spans
from planish.analysis.masks import ABSORBING_ANY_SCORE, hides, is_causal
from planish.dialects import dims, nn
from planish.dialects.dims import Shape
from planish.dialects.dtypes import F16, F32, DType
from planish.dialects.inference import facts
from planish.dialects.tensor import fits_into
from planish.support.option_names import option
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import ROUNDING, Declined, Outcome, Rule
from planish.transforms.rules.fusion.attention import (
    empty_sizes,
    heads,
    masks,
    needless_masks,
    rotary,
)
from planish.transforms.rules.fusion.attention.batches import (
    batch_and_heads,
    regrouped_mask,
    with_leading,
)
from planish.transforms.rules.fusion.attention.scores import (
    AttentionWeights,
    MaskTerm,
    Scores,
    interruption,
    read_weights,
    scaling,
)
from planish.transforms.rules.fusion.guards import needs_wider_numbers
from planish.transforms.rules.layout.composing import transposed
from planish.transforms.toolkit.polynomials import kept_alive
from planish.transforms.toolkit.reshape import padded, reshaped


@dataclass(frozen=True)
class _Masking:
    mask: SSAValue | None = None
    is_causal: bool = False


class FuseAttention(Rule):
    """softmax(q @ k^T * scale + mask) @ v -> attention(q, k, v, mask)"""

    numerics = ROUNDING
    roots = (nn.BatchedProduct,)
    fuses = nn.Attention

    def match(self, op: nn.BatchedProduct) -> Outcome:
        if (weights := read_weights(op.lhs)) is None:
            return interruption(op)
        self.spans(weights.ops)
        scores, softmax = weights.scores, weights.softmax
        (query, keys), (given, value) = _permuted(scores.product), _permuted(op)
        if given is not op.lhs or op.factor != 1:
            return None
        keys, scale = scaling(keys)
        dtype = facts(query).dtype
        if min(facts(operand).rank for operand in (query, keys, value)) < 3:
            return Declined("an operand has no batch axis")
        if declined := _not_over_keys(weights, op):
            return declined
        if facts(value).dtype is not dtype:
            return Declined("the values have another type than the queries")
        is_asked_for = self.options.max_opset or self.options.opset
        if dtype is F16 and self.target.opset is not None and not is_asked_for:
            cause = "in 16 bits its other rounding shows"
            return Declined(f"{cause}, so it needs {option('max_opset')}")
        if not is_asked_for and any(isinstance(p, nn.VendorOp) for p in (scores.product, op)):
            return Declined(f"a vendor's op stays as it is, unless {option('max_opset')} is given")
        if declined := needs_wider_numbers(query) or kept_alive(weights.ops, op):
            return declined
        rank = facts(keys).rank
        key = transposed(keys, (*range(rank - 2), rank - 1, rank - 2))
        if isinstance(axes := _leading_axes(weights, query, key, value, op), Declined):
            return axes
        leading, key_leading = axes
        masking = _masking(scores, (*leading, 1)[:2], dtype, has_nan_guard=weights.has_nan_guard)
        if isinstance(masking, Declined):
            return masking
        one_head = 1 if len(leading) == 1 else None
        is_widened = facts(softmax.x).dtype is F32 and dtype is not F32
        fused = nn.Attention(
            with_leading(query, leading),
            with_leading(key, key_leading),
            with_leading(value, key_leading),
            masking.mask,
            is_causal=masking.is_causal,
            scale=scores.scale * scale,
            softcap=scores.softcap,
            q_num_heads=one_head,
            kv_num_heads=one_head,
            softmax_precision=F32 if is_widened else None,
        )
        return reshaped(self.target.adapted(fused), facts(op.result).dims)


def _permuted(product: nn.BatchedProduct) -> list[SSAValue]:
    orders = product.permutations(facts(product.lhs).rank, facts(product.rhs).rank)
    return [
        value if order == sorted(order) else transposed(value, tuple(order))
        for value, order in zip(product.operands, orders, strict=True)
    ]


def _not_over_keys(weights: AttentionWeights, output: nn.BatchedProduct) -> Declined | None:
    """Declines unless the last two axes of the scores stay the queries and the keys throughout."""
    scores, logits = weights.scores, facts(weights.softmax.x)
    shape = facts(scores.product.result).dims
    if logits.axis(weights.softmax.axis) != logits.rank - 1:
        return Declined("the softmax does not run over the keys")
    for mask in scores.masks:
        own, widest = facts(mask.value).dims, facts(mask.scores).dims
        if facts(mask.op.results[0]).dims != widest or not fits_into(own, widest):
            return Declined("a mask may widen the scores")
    for value in (*(mask.scores for mask in scores.masks), weights.softmax.x, output.lhs):
        if facts(value).dims[-2:] != shape[-2:] or facts(value).size != dims.product(shape):
            return Declined("a reshape may mix the queries or the keys with other axes")
    return None


def _leading_axes(
    weights: AttentionWeights,
    query: SSAValue,
    key: SSAValue,
    value: SSAValue,
    output: nn.BatchedProduct,
) -> tuple[Shape, Shape] | Declined:
    """Returns the queries' and the keys' leading axes. Attention broadcasts only heads."""
    scores = weights.scores
    first, second = (facts(product.result).dims[:-2] for product in (scores.product, output))
    queries, keys = (padded(facts(v).dims[:-2], len(first)) for v in (query, key))
    given, values = (padded(facts(v).dims[:-2], len(second)) for v in (output.lhs, value))
    if (queries, given) == (first, second):
        if (keys, values) == (first, second):
            related = (*(mask.scores for mask in scores.masks), weights.softmax.x, query)
            leading = batch_and_heads(first, related) or (dims.product(first),)
            return leading, leading
        if len(first) > 1 and first == second and keys == values == (*first[:-1], 1):
            return (first[0], dims.product(first[1:])), (first[0], dims.product(first[1:-1]))
    return Declined("the operands may differ in batch or heads")


def _masking(
    scores: Scores, leading: Shape, dtype: DType, *, has_nan_guard: bool
) -> _Masking | Declined:
    if not scores.masks:
        return _Masking()
    if any(facts(part.scores).dtype is not dtype for part in scores.masks):
        return Declined("a mask has another type than the queries")
    lengths = queries, keys = facts(scores.product.result).dims[-2:]
    mask = None
    for part in scores.masks:
        mask = _applied(part, mask, leading, part.filling)
    assert mask is not None
    if has_nan_guard and any(masks.puts_nan(part.value) for part in scores.masks):
        return Declined("a mask holds NaN, which the softmax's guard turns into 0")
    is_square = queries == keys and all(map(spans, padded(facts(mask).dims, 2)[-2:], lengths))
    if is_square and is_causal(mask):
        return _Masking(is_causal=True)
    fillings = (part.filling * part.factor for part in scores.masks if part.filling is not None)
    if weak := [filling for filling in fillings if not filling <= -ABSORBING_ANY_SCORE]:
        if len(scores.masks) > 1 or dtype is not F32 or not hides(weak[0], dtype):
            return Declined("the number that is filled in is too near the scores to be added")
        mask = _applied(scores.masks[0], None, leading, -ABSORBING_ANY_SCORE)
    return _Masking(mask if has_nan_guard else masks.keeping_nan(mask))


def _applied(
    part: MaskTerm, mask: SSAValue | None, leading: Shape, filling: float | None
) -> SSAValue:
    """Returns `part` applied to the masks before it, in place of the scores."""
    dtype, value = facts(part.scores).dtype, regrouped_mask(part.value, part.scores, leading)
    if filling is None:
        value = value if part.factor == 1 else nn.Multiply(value, part.factor).result
        return value if mask is None else nn.Add(mask, value).result
    kept, filled = mask or nn.constant(0, dtype), nn.constant(filling * part.factor, dtype)
    choices = (kept, filled) if part.op.operands[1] is part.scores else (filled, kept)
    return nn.Where(value, *choices).result


class FuseAttentionLayers(Pass):
    """Recognises rotary embedding and attention, with the ops that split and repeat heads."""

    name = "nn-fuse-attention-layers"
    rules = (
        rotary.FuseRotatedHalf,
        rotary.FuseRotatedNeighbours,
        rotary.FuseRotatedPair,
        rotary.AbsorbUnrotatedPart,
        empty_sizes.AllowZeroAtAttention,
        heads.TransposeWithoutFlattening,
        FuseAttention,
        heads.AbsorbAttentionScale,
        heads.AbsorbHeadRepeats,
        heads.AbsorbCache,
        heads.AbsorbHeadSplits,
        needless_masks.DropAttentionMask,
        needless_masks.MaskToIsCausal,
    )
