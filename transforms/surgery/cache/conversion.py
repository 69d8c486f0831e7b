"""Gives a model its cache: the steps in order, and the new interface."""

from collections.abc import Mapping
from itertools import chain

from xdsl.ir import Operation, SSAValue

from planish.analysis.axes import Axis
from planish.dialects import dims, inference, model, names
from planish.dialects.cache_ports import (
    PAST,
    PAST_LENGTH,
    PAST_LENGTHS,
    PRESENT,
    SequencePorts,
)
from planish.dialects.dims import Expr
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.op import building_detached
from planish.dialects.tensor import type_of
from planish.dialects.xdsl_internals import set_type
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.target import open_target
from planish.transforms.surgery.cache.causality import Causality
from planish.transforms.surgery.cache.cross import EncoderCache
from planish.transforms.surgery.cache.layers import Cached, attention_layers
from planish.transforms.surgery.cache.padding import readings
from planish.transforms.surgery.cache.plan import Need, Planner, Task
from planish.transforms.surgery.cache.preparation import prepare
from planish.transforms.surgery.cache.refusals import cannot_follow, refusal
from planish.transforms.surgery.cache.step import DecodingStep
from planish.transforms.surgery.cache.text import (
    TextFlow,
    as_declared,
    assume_a_token,
    hint_for_a_mask_of_ids,
    plain,
    refuse_cached,
)
from planish.transforms.surgery.editing.interface import Interface

_KINDS = "key", "value"


def add_cache(interface: Interface, options: Options) -> None:
    refuse_cached(interface)
    # An export of the first step alone has presents, for which the cache's own stand in.
    interface.outputs = [port for port in interface.outputs if not port.name.startswith(PRESENT)]
    hint = hint_for_a_mask_of_ids(interface)
    assume_a_token(interface)
    prepare(interface, options)
    text, ops = TextFlow.of(interface), list(interface.block.ops)[:-1]
    outputs = [(port.value, _text_axis(port, text)) for port in interface.outputs]
    layers = attention_layers(ops, text)
    cached = {each.value: Axis(each.length_axis) for layer in layers for each in layer}
    lasting = [*((value, axis) for value, axis in outputs if axis), *cached.items()]
    real = _show_causality(interface, text, ops, lasting, hint)
    tasks = Planner(text, cached).tasks(ops, [*outputs, *((value, None) for value in cached)])
    if not layers:
        raise refusal("the model has no attention over its tokens, so there is nothing to cache")
    interface.record.sequence = _sequence_ports(interface, text, real)
    interface.record.is_complete = False
    own = [port.value for port in interface.inputs if port.value in text.on_text]
    count = len(layers) * 2
    _replace_graph(interface, text, layers, tasks, outputs)
    encoder = EncoderCache(
        interface, text, [*own, *interface.block.args[-count:]], exact=options.exact
    )
    if encoder.pairs:
        _add_encoder_ports(interface, encoder, count, options)


def _text_axis(port: Port, text: TextFlow) -> Axis | None:
    tensor = facts(port.value)
    if port.value in text.on_text and not text.is_known(tensor.shape):
        raise cannot_follow(text.first_of_unknown_size(port.value))
    return text.token_axis(port, "output", f"leave it out with {option('outputs')}")


def _show_causality(
    interface: Interface,
    text: TextFlow,
    ops: list[Operation],
    values: list[tuple[SSAValue, Axis]],
    hint: str,
) -> Mapping[str, int]:
    """Proves causality, and returns what each mask that marks padding holds at a real token."""
    errors = []
    for padding in readings(interface.inputs, text.flags):
        try:
            Causality(text, padding).show(ops, values)
        except PlanishError as error:
            errors.append(error)
        else:
            return padding.real
    errors[0].message += hint
    raise errors[0]


def _sequence_ports(interface: Interface, text: TextFlow, real: Mapping[str, int]) -> SequencePorts:
    shapes = {p.name: facts(p.value).shape or () for p in (*interface.inputs, *interface.outputs)}
    axes, batch_axes = (
        {name: shape.index(size) for name, shape in shapes.items() if size in shape}
        for size in (text.length, text.batch)
    )
    masks = {port.name for port in interface.inputs if port.value in text.masks}
    return SequencePorts(axes, batch_axes, masks, real)


def _replace_graph(
    interface: Interface,
    text: TextFlow,
    layers: list[tuple[Cached, Cached]],
    tasks: list[Task],
    outputs: list[Need],
) -> None:
    block, end = interface.block, model.returned(interface.function)
    # Their facts have the old meaning of the length, so no size may be read from them.
    old = [op for op in block.ops if op.results and op.results[0] in text.on_text]
    for op in old:
        facts(op.results[0])
        op.detach()
    past = dims.named(PAST_LENGTH)
    for name in PAST_LENGTHS:
        if dims.named(name) in text.known_sizes:
            cause = f"the model has a dimension '{name}' already"
            raise refusal(f"{cause}; rename it with {option('dim')}")
    pasts = _add_inputs(interface, text, layers, past)
    step = DecodingStep(text, past, block.args, {port.value: cached for port, cached in pasts})
    with building_detached() as made:
        for task in tasks:
            step.carry_out(task)
    block.insert_ops_before(made, end)
    for port, need in zip(interface.outputs, outputs, strict=True):
        port.value = step.value(need)
    for port, _ in pasts:
        interface.outputs.append(_present(port, step.presents[port.value]))
    end.operands = [port.value for port in interface.outputs]
    for op in old:
        op.drop_all_references()
    interface.commit()


def _present(past: Port, value: SSAValue) -> Port:
    names.set_value_name(value, name := PRESENT + past.name.removeprefix(PAST))
    return Port(name, value)


def _add_encoder_ports(
    interface: Interface, encoder: EncoderCache, count: int, options: Options
) -> None:
    """Each layer gets Optimum's four ports, in its order. The last `count` are the decoder's."""
    pasts = [
        encoder.new_past(f"{PAST}{number}.encoder.{kind}", cached)
        for number, pair in enumerate(encoder.pairs)
        for kind, cached in zip(_KINDS, pair, strict=True)
    ]
    presents = encoder.use([port.value for port in pasts], open_target(interface.module, options))
    own = interface.inputs[-count:], interface.outputs[-count:]
    for port in chain(*own):
        port.name = ".decoder.".join(port.name.rsplit(".", 1))
        names.set_value_name(port.value, port.name)
    for ports, added in zip(
        (interface.inputs, interface.outputs), (pasts, map(_present, pasts, presents)), strict=True
    ):
        ports[-count:] = sorted([*ports[-count:], *added], key=lambda p: int(p.name.split(".")[1]))
    interface.commit()
    interface.erase_dead_ops()


def _add_inputs(
    interface: Interface, text: TextFlow, layers: list[tuple[Cached, Cached]], past: Expr
) -> list[tuple[Port, Cached]]:
    for port in interface.inputs:
        tensor = as_declared(port.value)
        if port.value in text.masks:
            tensor = tensor.with_dim(text.growing_axes(port.value)[0], past + plain(text.length))
            port.attributes.pop(model.DIMS, None)
        if tensor.shape:
            set_type(port.value, type_of(tensor))
            inference.forget(port.value)
    pasts = []
    for number, layer in enumerate(layers):
        for kind, cached in zip(_KINDS, layer, strict=True):
            name, tensor = f"{PAST}{number}.{kind}", facts(cached.value)
            type = type_of(tensor.with_shape(map(plain, cached.shape(text.batch, past))))
            pasts.append((Port(name, interface.new_argument(name, type)), cached))
    interface.inputs += [port for port, _ in pasts]
    return pasts
