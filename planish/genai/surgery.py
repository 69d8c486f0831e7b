"""Gives a decoder the interface that the library calls."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

from xdsl.dialects.builtin import ModuleOp

from planish.analysis.origins import source_of
from planish.dialects import dims, inference, model, names, nn
from planish.dialects.cache_ports import LENGTH_AXIS, PAST, PAST_LENGTH, PRESENT
from planish.dialects.dims import Shape
from planish.dialects.dtypes import I64
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.tensor import Tensor, type_of
from planish.dialects.xdsl_internals import set_type
from planish.genai.in_place import InPlacePlan, InPlaceRewrite, NotInPlace
from planish.genai.last_token import keep_last_token
from planish.genai.ports import KINDS, GenaiPorts, refusal
from planish.genai.settings import GenerationSettings
from planish.genai.step import NO_WINDOW, StepMasks, TextStep
from planish.support.errors import first_few
from planish.support.option_names import option
from planish.transforms.pipelines import Configured
from planish.transforms.rewrite.driver import pass_for
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run
from planish.transforms.surgery import Surgery, arguments
from planish.transforms.surgery.cache.text import plain
from planish.transforms.surgery.editing.interface import Interface, Record
from planish.transforms.surgery.editing.reinference import infer_again

_FIRST_WITH_ATTENTION = 23
_FUSING = Configured(
    "nn-pipeline", disable=("nn-hoist-slices", "nn-merge-siblings", "nn-fuse-for-runtime")
)
"""Those run later, once a quantiser has seen each layer by itself."""


@dataclass(frozen=True, kw_only=True)
class DecoderSurgery(Surgery):
    settings: GenerationSettings

    @staticmethod
    def after(own: Surgery, settings: GenerationSettings) -> "DecoderSurgery":
        """Returns the user's `own` changes, followed by those for the library."""
        if own.rename:
            raise refusal(f"the library sets the names, so leave out {option('rename')}")
        indices = (word.replace(" ", "") for word in arguments.words_of(own.output_slice))
        if not all(index.endswith(("[:,-1]", "[:,-1:]", "[:,-1,:]")) for index in indices):
            cause = f"it takes the last token's logits, so leave out {option('output_slice')}"
            raise refusal(cause)
        given = {each.name: getattr(own, each.name) for each in fields(own)}
        return replace(DecoderSurgery(**given, settings=settings), output_slice=())

    def apply(self, module: ModuleOp, run: Run, options: Options) -> Record:
        function = model.main_function(module)
        has_cache = any(port.rank == 4 for port in model.inputs(function))
        # The library holds the cache in whatever type the model computes in.
        own = replace(self, kv_cache=not has_cache, convert_interface=options.dtype is not None)
        if not (self.inputs or self.outputs or self.freeze):
            GenaiPorts.of(model.inputs(function), model.outputs(function))  # a quick refusal
        record = Surgery.apply(own, module, run, options)
        if options.dtype is None:
            _drop_cache_casts(Interface(module, run))
        _tie_sizes(Interface(module, run))
        most = options.max_opset or options.opset or _FIRST_WITH_ATTENTION
        fusing = pass_for(_FUSING, replace(options, max_opset=most))
        fusing.run_alone(module, run)
        # The casts around the cache go only at the end of a run that converts the precision.
        if _free_the_presents(Interface(module, run)) or options.dtype:
            fusing.run_alone(module, run)
        self._adapt(Interface(module, run), options)
        return replace(record, sequence=None, is_complete=False)

    def _adapt(self, interface: Interface, options: Options) -> None:
        ports = _ports_of(interface)
        kept = [ports.logits, *(present for _, present in ports.caches)]
        if dropped := [f"'{port.name}'" for port in interface.outputs if port not in kept]:
            interface.warn(f"the library reads only the logits, so {first_few(dropped, 3)} goes")
        interface.outputs = kept
        interface.commit()
        interface.erase_dead_ops()
        try:
            self._update_in_place(interface, ports, options)
        except NotInPlace as cause:
            _keep_attention(interface, ports, str(cause))
            keep_last_token(interface, options, is_packed=False)
        else:
            keep_last_token(interface, options, is_packed=True)
        for number, pair in enumerate(ports.caches):
            for prefix, port in zip((PAST, PRESENT), pair, strict=True):
                port.name = f"{prefix}{number // 2}.{KINDS[number % 2]}"
                names.set_value_name(port.value, port.name)
        interface.commit()
        interface.erase_dead_ops()
        _declare_sizes(interface)

    def _update_in_place(self, interface: Interface, ports: GenaiPorts, options: Options) -> None:
        for name in filter(lambda name: getattr(options, name), ("standard_ops", "exact")):
            raise NotInPlace(f"{option(name, True)} forbids GroupQueryAttention")
        if (opset := interface.run.target.opset) and opset < _FIRST_WITH_ATTENTION:
            cause = f"attention is fused from opset {_FIRST_WITH_ATTENTION} on"
            raise NotInPlace(f"{cause}, and the model keeps to {opset}")
        plan = InPlacePlan(interface, ports, _step(ports))
        settings = self.settings
        if not (context := plan.tables.longest_text(plan.by_position, settings.context)):
            raise NotInPlace("the table of positions cannot be computed")
        settings.context = context
        # The past's length no longer follows from the mask's: the buffer has room to spare.
        dtype = facts(ports.mask.value).dtype if ports.mask else I64
        type = type_of(Tensor(dtype, (ports.batch, dims.named("total_sequence_length"))))
        name = ports.mask.name if ports.mask else "attention_mask"
        mask = Port(name, interface.new_argument(name, type))
        InPlaceRewrite(plan, mask.value, context).carry_out()
        model.returned(interface.function).operands = [port.value for port in interface.outputs]
        interface.erase_dead_ops()
        others = [port for port in interface.inputs if port not in (ports.mask, ports.positions)]
        interface.inputs = [*others[:1], mask, *others[1:]]
        interface.commit()


def _ports_of(interface: Interface) -> GenaiPorts:
    ports = GenaiPorts.of(interface.inputs, interface.outputs)
    if not ports.caches:
        raise refusal("it has no cache of keys and values")
    return ports


def _step(ports: GenaiPorts) -> TextStep:
    batch, length = facts(ports.tokens.value).dims
    past = facts(ports.caches[0][0].value).dims[LENGTH_AXIS]
    mask, positions = (port.value if port else None for port in (ports.mask, ports.positions))
    return TextStep(batch, past, length, mask, positions)


def _drop_cache_casts(interface: Interface) -> None:
    """A model in 16 bits may have ports in 32, and would cast its whole cache in each step."""
    pairs, types = _ports_of(interface).caches, set()
    for past, present in pairs:
        readers = (use.operation for use in past.value.uses)
        casts = (op for op in readers if not isinstance(op, nn.ShapeOf))
        types |= {op.to if isinstance(op, nn.Cast) else None for op in casts}
        types.add(facts(op.x).dtype if isinstance(op := present.value.owner, nn.Cast) else None)
    if len(types) > 1 or (dtype := types.pop()) is None:
        return
    for past, present in pairs:
        set_type(past.value, type_of(facts(past.value).with_dtype(dtype)))
        inference.forget(past.value)
        names.set_value_name(present.value, "")
        present.value = source_of(present.value, nn.Cast)
    interface.commit()


def _free_the_presents(interface: Interface) -> bool:
    """An op that reads a present's shape keeps the cache out of its attention. Says if any did."""
    users = (use.operation for _, port in _ports_of(interface).caches for use in port.value.uses)
    return interface.read_sizes_from_inputs(users)


def _tie_sizes(interface: Interface) -> None:
    """Tells inference which sizes the library makes equal. Exporters name them as they please."""
    ports = _ports_of(interface)
    (batch, length), (heads, depth) = facts(ports.tokens.value).dims, ports.head_shape
    pasts = [facts(port.value).dims[LENGTH_AXIS] for port, _ in ports.caches]
    if any(isinstance(size, int) for size in (length, *pasts)):
        raise refusal("the numbers of new and of past tokens must both be open")
    # There is always a text with a token in it, and many shapes follow only from that.
    batch = batch if isinstance(batch, int) else dims.maximum(dims.named("batch_size"), 1)
    length, past = dims.maximum(dims.named("sequence_length"), 1), dims.named(PAST_LENGTH)
    wanted: list[tuple[Port | None, Shape]] = [
        *((port, (batch, length)) for port in (ports.tokens, ports.positions)),
        (ports.mask, (batch, past + length)),
        *((port, (batch, heads, past, depth)) for port, _ in ports.caches),
    ]
    _resize(interface, {port.name: shape for port, shape in wanted if port})


def _resize(interface: Interface, wanted: Mapping[str, Shape]) -> None:
    for port in (port for port in interface.inputs if port.name in wanted):
        set_type(port.value, type_of(facts(port.value).with_shape(wanted[port.name])))
    for port in *interface.inputs, *interface.outputs:
        port.attributes.pop(model.DIMS, None)
    infer_again(interface, Tensor.with_unknown_sizes)


def _declare_sizes(interface: Interface) -> None:
    """Gives the ports plain sizes. The library tells by the 1 which logits it gets."""
    ports = _ports_of(interface)
    kept = plain(ports.batch), 1, ports.vocabulary
    _resize(interface, {n: tuple(map(plain, s)) for n, s in interface.input_shapes().items()})
    logits = facts(ports.logits.value).with_shape(kept)
    set_type(ports.logits.value, type_of(logits))
    inference.set_facts(ports.logits.value, logits)
    interface.commit()


def _keep_attention(interface: Interface, ports: GenaiPorts, cause: str) -> None:
    """Leaves the layers as they are, and the batch open where padding is seen to."""
    pasts = (use.operation for past, _ in ports.caches for use in past.value.uses)
    has_own = all(isinstance(op, nn.GroupQueryAttention) for op in pasts)
    if not has_own:
        interface.warn(f"each step copies the cache, since {cause}")
    is_sliced = facts(ports.logits.value).dims[1:-1] in ((), (1,))
    # The library leaves padding inside a text, where a window or a bias by distance would count it.
    masks = StepMasks(_step(ports))
    layers = (present.value.owner for _, present in ports.caches)
    is_plain = all(isinstance(op, nn.Attention) and masks.window(op) == NO_WINDOW for op in layers)
    takes_padding = ports.mask and not is_sliced and (has_own or (ports.positions and is_plain))
    if not takes_padding and ports.batch != 1:
        interface.warn("the batch is fixed at 1, since padding might change the logits")
        batched = (port for port in interface.inputs if port.default is None)
        _resize(interface, {port.name: (1, *facts(port.value).dims[1:]) for port in batched})
