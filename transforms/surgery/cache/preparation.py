"""Brings a model into the few forms whose positions can be followed."""

from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from planish.analysis.constants import is_constant
from planish.dialects import dims, nn
from planish.dialects.dims import Expr
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts
from planish.dialects.op import building_detached
from planish.dialects.tensor import UnknownRank
from planish.transforms import pipelines
from planish.transforms.decompositions.attention import split_heads, without_heads
from planish.transforms.rewrite.driver import pass_for
from planish.transforms.rewrite.options import Options
from planish.transforms.surgery.cache.refusals import cannot_follow
from planish.transforms.surgery.editing.interface import Interface
from planish.transforms.surgery.editing.reinference import infer_again
from planish.transforms.toolkit.build import TO_THE_END
from planish.transforms.toolkit.sizes import function_inputs, shape_value
from planish.transforms.toolkit.subsets import WITHOUT_WINDOW, has_window, mask_with_window


def prepare(interface: Interface, options: Options) -> None:
    """Simplifies the model first, since exporters hide masks and sizes in computations."""
    interface.commit()
    module, run = interface.module, interface.run
    for_einsums, for_all = pipelines.BEFORE_CACHE
    if any(isinstance(op, nn.Einsum) for op in interface.block.ops):
        pass_for(for_einsums, Options(disable=options.disable)).run_alone(module, run)
    own = Options(
        exact=options.exact,
        disable=options.disable,
        standard_ops=options.standard_ops,
        onnx_output=options.onnx_output,
        max_opset=options.max_opset if options.standard_ops else None,
    )
    pipeline = pass_for(for_all, own)
    pipeline.run_alone(module, run)
    if sum(map(_count_from_the_end, list(interface.block.ops))):
        interface.follow_outputs()
        infer_again(interface)
        pipeline.run_alone(module, run)
    for op in list(interface.block.ops):
        if isinstance(op, nn.Attention) and op.past_key is None and len(op.results) == 1:
            try:
                _split_heads_and_mask(op)
            except (InvalidOp, UnknownRank):
                raise cannot_follow(op) from None
    interface.follow_outputs()


def _count_from_the_end(op: Operation) -> bool:
    """table[size - n:] -> table[-n:], whose length inference knows. Says whether it was one."""
    if not isinstance(op, nn.Slice) or not is_constant(op.x) or len(op.ranges() or ()) != 1:
        return False
    ((axis, (start, end, step)),) = (op.ranges() or {}).items()
    size = facts(op.x).dims[axis]
    inputs = function_inputs(op.x)
    lengths = (n for x in inputs for n in facts(x).shape or () if isinstance(n, Expr))
    count = next((n for n in lengths if start in (size - n, dims.maximum(size - n, 0))), None)
    if count is None or step != 1 or not dims.at_most(size, end):
        return False
    with building_detached() as made:
        starts = shape_value([-count], *inputs)
        nn.Slice(op.x, starts, [TO_THE_END], [axis])
    Rewriter.replace_op(op, made)
    return True


def _split_heads_and_mask(op: nn.Attention) -> None:
    """Rewrites an attention so that its heads are apart, and all that it hides is in its mask."""
    with building_detached() as made:
        by_head = (split_heads(x, op.kv_num_heads) for x in (op.key, op.value))
        mask = mask_with_window(op) if has_window(op) else op.mask
        fields = {**WITHOUT_WINDOW, "q_num_heads": None, "kv_num_heads": None}
        queries = split_heads(op.query, op.q_num_heads)
        new = op.with_inputs(queries, *by_head, mask, *op.inputs[4:], **fields)
        new.location = op.location
        if facts(op.query).rank == 3:
            without_heads(nn.Transpose(new, perm=(0, 2, 1, 3)))
    Rewriter.replace_op(op, made)
