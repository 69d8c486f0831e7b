"""Names the open sizes of inputs, for a runtime that works out a formula for every size."""

from collections.abc import Iterator, Mapping
from functools import partial

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block

from planish.dialects import dims, inference, model, nn
from planish.dialects.dims import Dim, Expr
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.op import NnOp
from planish.dialects.size_names import has_made_up_name, made_up_name, plain_name
from planish.dialects.tensor import Tensor, type_of
from planish.dialects.xdsl_internals import set_type
from planish.transforms.rewrite.passes import TargetPass
from planish.transforms.rewrite.run import Run


def lacks_plain_name(size: Dim) -> bool:
    if isinstance(size, int):
        return False
    return dims.is_anonymous(size) or plain_name(dims.label(size)) != dims.label(size)


class NameSizes(TargetPass):
    """Gives each open size of an input a plain name, if the profile has `name_open_sizes`. One
    that had no name takes that of any size which the model's ops force it to equal.
    """

    name = "nn-name-sizes"
    reads = frozenset({"target"})
    is_mandatory = True

    def transform(self, module: ModuleOp, run: Run) -> bool:
        if not run.target.names_open_sizes:
            return False
        function, changed = model.main_function(module), False
        for find in _new_names, _shared_names:
            if sizes := find(function):
                _rename(function, sizes)
                changed = True
        return changed


def _open_sizes(function: FuncOp) -> Iterator[tuple[Port, int, Expr]]:
    for port in model.inputs(function):
        for axis, size in enumerate(facts(port.value).shape or ()):
            if isinstance(size, Expr):
                yield port, axis, size


def _new_names(function: FuncOp) -> dict[Expr, Dim]:
    sizes = list(_open_sizes(function))
    taken, new = {size for _, _, size in sizes}, dict[Expr, Dim]()
    for port, axis, size in sizes:
        if size not in new and lacks_plain_name(size):
            is_unnamed = dims.is_anonymous(size)
            name = made_up_name(port.name, axis) if is_unnamed else plain_name(dims.label(size))
            while dims.named(name) in taken:
                name += "_"
            taken.add(named := dims.named(name))
            new[size] = named
    return new


def _shared_names(function: FuncOp) -> dict[Expr, Dim]:
    """Two of the model's own names stay apart, since a caller may look either up."""
    sizes = list(_open_sizes(function))
    made_up = {size for port, axis, size in sizes if has_made_up_name(port.name, axis, size)}
    if not made_up:
        return {}
    own = dict.fromkeys(size for _, _, size in sizes)
    order = sorted(own, key=made_up.__contains__)
    kept = {size: size for size in own}
    places: dict[Dim, int] = {size: place for place, size in enumerate(order)}
    pairs = (pair for pair in _equal_sizes(function.body.block) if pair <= own.keys())
    for pair in sorted(sorted(places[size] for size in each) for each in pairs):
        first, second = sorted((kept[order[index]] for index in pair), key=places.__getitem__)
        if second in made_up:
            kept = {size: first if now == second else now for size, now in kept.items()}
    return {size: now for size, now in kept.items() if now != size}


def _equal_sizes(block: Block) -> set[frozenset[Dim]]:
    """Returns the pairs of sizes that are equal wherever the block runs."""
    pairs: set[frozenset[Dim]] = set()
    for op in block.ops:
        if isinstance(op, nn.If):
            pairs |= set.intersection(*(_equal_sizes(region.block) for region in op.regions))
        elif isinstance(op, NnOp) and not op.regions:
            with dims.demands() as demands:
                try:
                    op.infer_results()
                except InvalidOp:  # a branch may be there only for other sizes
                    continue
            pairs.update(frozenset((a, b)) for a, b, broadcasts in demands if not broadcasts)
    return pairs


def _rename(function: FuncOp, sizes: Mapping[Expr, Dim]) -> None:
    inputs, outputs = model.inputs(function), model.outputs(function)
    renamed = partial(_renamed, sizes)
    for port in inputs:
        if (tensor := renamed(facts(port.value))).shape != facts(port.value).shape:
            set_type(port.value, type_of(tensor))
            port.attributes.pop(model.DIMS, None)
    for op in inference.walk(function):
        arguments = (argument for region in op.regions for argument in region.block.args)
        for value in (*op.results, *arguments):
            if not isinstance(op, nn.Constant):
                set_type(value, nn.retyped(value.type, renamed))
    inference.forget_all(function)
    inference.refresh(function)
    model.set_interface(function, inputs, outputs)


def _renamed(sizes: Mapping[Expr, Dim], tensor: Tensor) -> Tensor:
    return tensor.with_shape(tensor.shape and (dims.substitute(n, sizes) for n in tensor.shape))
