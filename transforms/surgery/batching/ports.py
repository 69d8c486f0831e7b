"""Finds the batches that `--input-shapes` opens, and gives them to the inputs and outputs."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from xdsl.dialects.builtin import ArrayAttr, StringAttr
from xdsl.dialects.func import CallOp
from xdsl.ir import Attribute, Operation, SSAValue

from planish.analysis.axes import Axis
from planish.dialects import dims, inference, model, names, nn
from planish.dialects.dims import Dim, Expr, Shape
from planish.dialects.inference import facts, set_facts, walk
from planish.dialects.model import Port
from planish.dialects.tensor import Tensor, tensor_from_type, type_of
from planish.dialects.xdsl_internals import set_type
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.transforms import pipelines
from planish.transforms.rewrite.driver import Driver
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run
from planish.transforms.surgery.batching.graph import Batcher, NotFollowed
from planish.transforms.surgery.batching.looping import Ragged, symbols_in
from planish.transforms.surgery.batching.values import Batch, Carried, PerSample, Place
from planish.transforms.surgery.editing.interface import Interface
from planish.transforms.surgery.editing.reinference import infer_again
from planish.transforms.toolkit.loops import region
from planish.transforms.toolkit.regions import inlined
from planish.transforms.toolkit.sizes import sources


@dataclass
class Opened:
    """A size that replaces a 1, or leads an input that had no axis for it."""

    size: Dim
    axes: dict[str, int | None] = field(default_factory=dict)
    """Its axis in each input that has it. None stands for a first axis that the input lacked."""
    is_batch: bool = False
    """False where it may as well count channels or tokens, which are not computed apart."""

    def refusal(self, op: Operation, cause: str, hint: str) -> PlanishError:
        name, axis = next(iter(self.axes.items()))
        new = "any size" if dims.is_anonymous(self.size) else self.size
        change = f"{new} on axis {axis or 0} of '{name}'"
        heading = f"{option('input_shapes')}: the model cannot take {change}"
        return PlanishError(f"{heading}: {names.describe(op)} {cause}\n  {hint}", names.place(op))


def opened_sizes(old: Mapping[str, Shape], new: Mapping[str, Shape]) -> list[Opened]:
    """Compares the shapes of all inputs with those that are given for some."""
    axes = [
        (name, axis, before, new.get(name, shape)[axis])
        for name, shape in old.items()
        if len(new.get(name, shape)) == len(shape)
        for axis, before in enumerate(shape)
    ]
    found: dict[tuple[Dim | None, int], Opened] = {}
    repeats = Counter[tuple[str, Dim | None]]()
    for name, axis, before, after in axes:
        if before == 1 and after != 1:
            given = None if dims.is_anonymous(after) else after
            repeats[name, given] += 1  # one input's axes need not be one size
            found.setdefault((given, repeats[name, given]), Opened(after)).axes[name] = axis
    for name, shape in new.items():
        if name in old and len(shape) == len(old[name]) + 1:
            key = None if dims.is_anonymous(shape[0]) else shape[0], 1
            if key in found or _is_called_batch(shape[0]):
                found.setdefault(key, Opened(shape[0])).axes[name] = None
    opened = sorted(found.values(), key=lambda each: all(each.axes.values()))
    for each in opened:
        is_first = each is opened[0] and not all(each.axes.values())
        each.is_batch = is_first or _is_called_batch(each.size)
        # An open size that is now the same goes along, wherever it stands.
        along = {
            before
            for _, axis, before, after in axes
            if after == each.size and (isinstance(after, Expr) or axis in each.axes.values())
        }
        for name, axis, before, _ in axes:
            if isinstance(before, Expr) and before in along:
                each.axes.setdefault(name, axis)
    return opened


def _is_called_batch(size: Dim) -> bool:
    return isinstance(size, Expr) and "batch" in dims.label(size).lower()


def open_size(
    interface: Interface, opened: Opened, claims: Mapping[str, Tensor], options: Options
) -> Expr:
    """Gives the model of one sample a batch, and returns the symbol that stands for its size.

    `claims` has the types that the model declared for its outputs.
    """
    size = _symbol(interface, opened.size)
    _prepare(interface, options)
    declared = [claims.get(port.name, facts(port.value)) for port in interface.outputs]
    for port, tensor in zip(interface.outputs, declared, strict=True):
        if facts(port.value).shape is None and tensor.shape is not None:
            set_facts(port.value, tensor.with_unknown_sizes())
    opset = model.opsets(interface.module).get(model.STANDARD_DOMAIN)
    axes = {p.value: opened.axes[p.name] for p in interface.inputs if p.name in opened.axes}
    own = {value: None if axis is None else Axis(axis) for value, axis in axes.items()}
    tensors = [
        facts(x).with_shape(Batch(size, ()).shape(facts(x).dims, own[x])) if x in own else facts(x)
        for x in interface.block.args
    ]

    def body(*inputs: SSAValue) -> list[SSAValue]:
        batch = Batch(size, inputs, options.opset or opset)
        arguments: list[Carried] = [
            PerSample(batch, new, facts(old).dims, own[old]) if old in own else new
            for old, new in zip(interface.block.args, inputs, strict=True)
        ]
        batcher = Batcher(batch, only_follows=not opened.is_batch)
        results = batcher.translate(interface.block, arguments)
        interface.follow_outputs()
        pairs = zip(interface.block.args, arguments, strict=True)
        states: dict[SSAValue, PerSample] = {old: x for old, x in pairs if isinstance(x, PerSample)}
        outputs = zip(interface.outputs, results, declared, strict=True)
        return [_output(batch, *each, states) for each in outputs]

    try:
        graph = region(body, *tensors)
    except Ragged as error:
        hint = f"to end the model before it, give {option('outputs')}"
        cause = "has results whose shapes differ from sample to sample"
        raise opened.refusal(error.op, cause, hint) from None
    except NotFollowed as error:
        hint = "if that axis counts samples, give it a name with 'batch' in it"
        raise opened.refusal(error.op, "does not keep that axis apart", hint) from None
    for port, tensor in zip(interface.inputs, tensors, strict=True):
        if port.value in own:
            set_type(port.value, type_of(tensor))
            port.attributes.pop(model.DIMS, None)
    old_ops = list(interface.block.ops)[:-1]
    # A copy has none of the uses that failed ways left behind.
    with interface.building(at_end=True):
        results = inlined(graph, interface.block.args)
    for port, value in zip(interface.outputs, results, strict=True):
        port.value = value
    model.returned(interface.function).operands = results
    for op in reversed(old_ops):
        interface.block.erase_op(op, safe_erase=False)
    interface.erase_dead_ops()
    return size


def _symbol(interface: Interface, size: Dim) -> Expr:
    """Returns a symbol that no size of one sample has."""
    taken = _input_symbols(interface)
    symbol = dims.named("batch") if isinstance(size, int) or dims.is_anonymous(size) else size
    while symbol in taken:
        symbol = dims.named(dims.label(symbol) + "_")
    return symbol


def _input_symbols(interface: Interface) -> set[Expr]:
    return symbols_in(n for shape in interface.input_shapes().values() for n in shape)


def _has_shapes(op: Operation, known: set[Expr]) -> bool:
    shapes = (facts(result).shape for result in op.results)
    is_plain = not isinstance(op, nn.Opaque | CallOp)
    return is_plain and all(shape is not None and symbols_in(shape) <= known for shape in shapes)


def _prepare(interface: Interface, options: Options) -> None:
    """Finds what sizes it can, and drops those that only the model's own word stands for."""
    infer_again(interface)
    interface.erase_dead_ops()
    known = _input_symbols(interface)
    if not all(_has_shapes(op, known) for op in walk(interface.function)):
        own = Options(exact=True, disable=options.disable, size_threshold=options.size_threshold)
        Driver(interface.module, Run(), own).run_steps(pipelines.BEFORE_BATCH)
        interface.follow_outputs()
    for op in walk(interface.function):
        for result in op.results if isinstance(op, nn.Opaque) and op.unchecked else ():
            # The Loop's result is squeezed there, which fails if the claim is wrong.
            if _leads_with_1(tensor_from_type(result.type)):
                set_facts(result, facts(result).with_dim(0, 1))
    inference.refresh(interface.function)


def _output(
    batch: Batch, port: Port, x: Carried, declared: Tensor, inputs: Mapping[SSAValue, PerSample]
) -> SSAValue:
    shape, stored = facts(port.value).shape, port.attributes.get(model.DIMS)
    if not isinstance(x, PerSample):
        # What is computed from the shape of an input alone is wanted for each sample too.
        if not _leads_with_1(facts(port.value)) or inputs.keys().isdisjoint(sources([port.value])):
            return x
    elif shape is None:
        port.attributes.pop(model.DIMS, None)
        return x.value
    place = _output_place(x, facts(port.value).dims, declared, inputs.values())
    if isinstance(stored, ArrayAttr):
        sizes: list[Attribute] = list(stored.data)
        index, name = place.index if place else 0, dims.label(batch.size)
        is_own = place is None or not place.is_merged or _leads_with_1(declared)
        sizes[index : index + bool(place)] = [StringAttr(name if is_own else "")]
        port.attributes[model.DIMS] = ArrayAttr(sizes)
    return batch.placed(x, place)


def _output_place(x: Carried, shape: Shape, declared: Tensor, inputs: Iterable[PerSample]) -> Place:
    """An output keeps the axis that the batch was followed to, and else starts with the batch."""
    if isinstance(x, PerSample) and x.place is not None:
        has_rows = x.is_rows and x.place.index == 0 and x.before == 1
        if has_rows or x.unit_axis is not None:
            return x.place
    # Where inference lost a size, the model's own word only picks the axis, so it does no harm.
    claimed = declared.shape if len(declared.shape or ()) == len(shape) else None
    is_lost = list(map(dims.is_anonymous, shape))
    likely = [(claimed or shape)[i] if is_lost[i] else size for i, size in enumerate(shape)]
    if likely[:1] == [1]:
        return Axis(0, 1, shape[0])
    for state in inputs:  # which the output may be fed back to
        fits = len(state.sample) == len(shape) and not any(map(dims.differ, state.sample, likely))
        if fits and (index := state.unit_axis) and (likely[index] == 1 or is_lost[index]):
            return Axis(index, 1, shape[index])
    return Axis(0, 1, shape[0]) if shape and is_lost[0] and not isinstance(likely[0], int) else None


def _leads_with_1(tensor: Tensor) -> bool:
    return (tensor.shape or ())[:1] == (1,)
