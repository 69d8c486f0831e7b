"""Makes a model skip its padding: the steps in order."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from xdsl.rewriter import Rewriter

from planish.dialects import model, nn
from planish.dialects.inference import facts, walk
from planish.dialects.op import building_detached
from planish.dialects.xdsl_internals import set_type
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.transforms import pipelines
from planish.transforms.legalize.legalization import FitTarget
from planish.transforms.rewrite.driver import pass_for
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.target import Target, open_target
from planish.transforms.rules.fusion.attention.fuse import FuseAttentionLayers
from planish.transforms.surgery.cache.text import assume_a_token, plain
from planish.transforms.surgery.editing.interface import Interface, PaddedPorts
from planish.transforms.surgery.editing.reinference import infer_again
from planish.transforms.surgery.padding.attention import LOOP_OPSET, has_loops
from planish.transforms.surgery.padding.demand import TokenDemand, refusal, shown_demand
from planish.transforms.surgery.padding.flags import padding_flags
from planish.transforms.surgery.padding.flow import TokenFlow
from planish.transforms.surgery.padding.packing import Packing, with_zeros
from planish.transforms.surgery.padding.rewriting import TokenPacker
from planish.transforms.surgery.padding.suggestion import why_no_search
from planish.transforms.toolkit.reshape import reshaped
from planish.transforms.toolkit.sizes import shape_value


def skip_padding(
    interface: Interface, options: Options, pick: Callable[[Mapping[str, int]], None]
) -> None:
    """Packs the tokens. Before that, `pick` may take one position of an output along its axis."""
    interface.commit()
    target = _target(interface, options)
    keeps_attention = target.check_kind(nn.Attention) is None
    own = Options(
        exact=options.exact,
        disable=options.disable,
        standard_ops=options.standard_ops,
        onnx_output=options.onnx_output,
        max_opset=target.opset if options.opset or options.max_opset else None,
    )
    _simplify(interface, own)
    with _known_sizes(interface, own):
        demand = _shown(interface)  # first, so that a refusal names an op of the user's
        if illegal := why_no_search(target, demand.flow.flag.value):
            cause = f"{target.title} cannot list the real tokens, which takes a NonZero"
            raise refusal(f"{cause}: {illegal}")
        axes = {port.name: demand.flow.axes[port.value] for port in interface.outputs}
        pick({name: own[0].position.index for name, own in axes.items() if len(own) == 1})
        if loops := has_loops(target):
            _fuse_attention(interface, own, keeps_attention)
        _pack(interface, _shown(interface), loops)
        _legalize(interface, own, loops)


def _target(interface: Interface, options: Options) -> Target:
    """Returns the target, at an opset with loops over texts unless the user has set a limit."""
    target = open_target(interface.module, options)
    if not (options.opset or options.max_opset) and (target.opset or LOOP_OPSET) < LOOP_OPSET:
        target = open_target(interface.module, replace(options, max_opset=LOOP_OPSET))
    for constraint in target.constraints:
        constraint.start_from(interface.module, target)
    return target


def _legalize(interface: Interface, options: Options, loops: bool) -> None:
    """Spells the new ops at the model's opset, which rises only if the loops need that."""
    module = interface.module
    opset = model.opsets(module).get(model.STANDARD_DOMAIN, LOOP_OPSET)
    if loops and opset < LOOP_OPSET and any(isinstance(op, nn.Loop) for op in walk(module)):
        from planish.formats.onnx.versions import set_standard_opset  # text needs no ONNX

        set_standard_opset(module, LOOP_OPSET)
        if options.max_opset is None:
            rise = f"{option('skip_padding', True)} raises the opset from {opset} to {LOOP_OPSET}"
            interface.warn(f"{rise}; {option('opset', opset)} keeps it, with slower attention")
    pass_for(FitTarget.name, options).run_alone(module, interface.run)
    interface.follow_outputs()


def _simplify(interface: Interface, options: Options) -> None:
    """Exporters hide masks and sizes in computations."""
    for_einsums, for_all = pipelines.BEFORE_CACHE
    if any(isinstance(op, nn.Einsum) for op in interface.block.ops):
        pass_for(for_einsums, Options(disable=options.disable)).run_alone(
            interface.module, interface.run
        )
    pass_for(for_all, options).run_alone(interface.module, interface.run)
    interface.follow_outputs()


@contextmanager
def _known_sizes(interface: Interface, options: Options) -> Iterator[None]:
    """Takes the batch to have a token, and a mask to have its shape, if sizes follow only then."""
    ops = list(interface.block.ops)
    flag = next(padding_flags(interface.inputs, ops), None)
    flow = flag and TokenFlow(interface.inputs, ops, flag)
    if not flow or (flow.layers and all(flow.is_known(facts(x).shape) for x in flow.activations)):
        yield
        return
    declared = [(port.value.type, dict(port.attributes)) for port in interface.inputs]
    assume_a_token(interface)
    _simplify(interface, options)
    yield
    for port, (type, attributes) in zip(interface.inputs, declared, strict=True):
        set_type(port.value, type)
        port.attributes = attributes
    infer_again(interface, lambda t: t.with_shape(t.shape and tuple(map(plain, t.shape))))


def _shown(interface: Interface) -> TokenDemand:
    outputs = [port.value for port in interface.outputs]
    return shown_demand(interface.inputs, outputs, list(interface.block.ops)[:-1])


def _fuse_attention(interface: Interface, options: Options, keeps_attention: bool) -> None:
    """Where the opset lacks the op, it is fused all the same, and spelled out again later."""
    module, run = interface.module, interface.run
    fusions = FuseAttentionLayers().with_options(options)
    if keeps_attention:
        fusions.run_alone(module, run)
    else:
        kinds = (rule for rule in fusions.rules if rule.fuses is not nn.RotaryEmbedding)
        fusions.run_rules(fusions.made(fusions.selected_among(kinds), run, Target()), module, run)
    interface.follow_outputs()


def _pack(interface: Interface, demand: TokenDemand, loops: bool) -> None:
    flow, block = demand.flow, interface.block
    inputs, end = [port.value for port in interface.inputs], model.returned(interface.function)
    for op in filter(flow.only_measures, flow.ops):
        if op.operands[0] in flow.activations:
            with building_detached() as made:
                sizes = facts(op.results[0])
                new = reshaped(shape_value(sizes.entries(), *inputs), sizes.dims)
            Rewriter.replace_op(op, made, [new])
    # The layers go last, since the choice of tokens may read anything else.
    layers = [op for op in flow.ops if not flow.activations.isdisjoint(op.results)]
    with building_detached() as made:
        packing = Packing(
            flow,
            demand.picks,
            empty_texts_whole=demand.visibility.assumes_a_real_token,
            picked_texts_whole=bool(demand.picks) and not _holds_for_any_query(demand),
        )
    for op in layers:
        op.detach()
    block.insert_ops_before([*made, *layers], end)
    packer = TokenPacker(demand, packing, loops=loops)
    for op in layers:
        packer.rewrite(op)
    interface.record.padding = _padded_ports(interface, flow)
    with interface.building(at_end=True):
        for port in interface.outputs:
            port.value = packer.output(port.value)
    interface.commit()
    interface.erase_dead_ops()


def _holds_for_any_query(demand: TokenDemand) -> bool:
    try:
        other = TokenDemand(demand.flow, demand.outputs, any_query=True)
    except PlanishError:
        return False
    return other.along == demand.along


def _padded_ports(interface: Interface, flow: TokenFlow) -> PaddedPorts:
    zeroing = {
        port.name: partial(with_zeros, facts(port.value).dims, flow.axes[port.value])
        for port in interface.outputs
        if port.value in flow.activations and flow.axes[port.value]
    }
    return PaddedPorts(flow.flag.port.name, flow.flag.filler, zeroing)
