"""`--input-shapes` and `--dim`."""

from collections.abc import Collection, Mapping
from functools import partial
from operator import index
from typing import TYPE_CHECKING, Any

import numpy as np
from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, StringAttr
from xdsl.ir import Attribute

from planish.dialects import dims, inference, model, nn
from planish.dialects.cache_ports import PAST
from planish.dialects.dims import Dim, Expr, Shape
from planish.dialects.errors import InvalidOp
from planish.dialects.fields import int_attribute
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.size_names import is_formula
from planish.dialects.tensor import LARGEST_RANK, Tensor, is_tensor_type, type_of, type_text
from planish.dialects.xdsl_internals import set_type
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.transforms.rewrite.options import Options
from planish.transforms.surgery import arguments, channels
from planish.transforms.surgery.arguments import Named
from planish.transforms.surgery.editing.interface import Interface
from planish.transforms.surgery.editing.reinference import infer_again
from planish.transforms.toolkit.sizes import sources

if TYPE_CHECKING:
    from planish.transforms.surgery.batching.ports import Opened


class Sizes:
    """Sets the sizes of inputs. A cut may make one of them, so `apply` runs before and after it."""

    def __init__(
        self, interface: Interface, shapes: Named, named: Named, layout: Named | None
    ) -> None:
        self.interface = interface
        self.layouts = channels.parse_layouts(layout)
        self.shapes = _parse_input_shapes(interface, shapes)
        known = _dimension_names(interface)
        given = arguments.by_name(named, "=", known, "dim", "dimension")
        self.symbols = {dims.named(name): _parse_size(size, "dim") for name, size in given.items()}
        self._claims = (
            {port.name: _claim(port) for port in interface.outputs} if self.shapes else {}
        )
        self._opened: list[Opened] = []
        """The sizes that replace a 1. The inputs keep their 1 until `open_batches`."""

    def apply(self, *, ends: Collection[str] = (), is_last: bool = False) -> None:
        """Resizes the inputs that exist. `ends` names the outputs of a cut that is to come."""
        ports = self.interface.input_named
        ready = {name: self.shapes.pop(name) for name in list(self.shapes) if name in ports}
        if is_last and self.shapes:
            raise arguments.unknown("input_shapes", "input", next(iter(self.shapes)), ports)
        if ready or (self.symbols and not is_last):
            shapes = {
                name: self._in_own_layout(ports[name], shape) for name, shape in ready.items()
            }
            if any(_overwrites(ports[name], shape) for name, shape in shapes.items()):
                shapes = self._for_one_sample(shapes)
            if not any(_overwrites(ports[name], shape) for name, shape in shapes.items()):
                resize(self.interface, shapes, self.symbols)
                return
            from planish.transforms.surgery.overwriting.proof import Original  # few runs need it

            original = Original(self.interface)
            resize(self.interface, shapes, self.symbols)
            original.require_to_take_new_shapes(ends)

    def _for_one_sample(self, shapes: dict[str, Shape]) -> dict[str, Shape]:
        """Notes each size that replaces a 1, and returns the shapes that still have the 1."""
        from planish.transforms.surgery.batching.ports import opened_sizes  # few runs need it

        old, record = self.interface.input_shapes(), self.interface.record
        for opened in opened_sizes(old, shapes):
            if isinstance(opened.size, Expr):
                opened.size = self.symbols.pop(opened.size, opened.size)
            if record.sequence and opened.is_batch:  # each text has its own cache
                pasts = (name for name in old if name.startswith(PAST) and old[name][0] == 1)
                opened.axes |= dict.fromkeys(pasts, 0)
            for name, axis in opened.axes.items():
                shape = shapes.get(name, old[name])
                shapes[name] = shape[1:] if axis is None else (*shape[:axis], 1, *shape[axis + 1 :])
            if not self._opened:
                record.one_sample = {name: list(map(_as_given, s)) for name, s in shapes.items()}
            self._opened.append(opened)
        return shapes

    def before_cut(self, starts: Collection[str]) -> None:
        """Passes a batch on to the inputs that a cut makes of what is computed from it."""
        values = self.interface.values() if self._opened else {}
        for opened in self._opened:
            batched = {values[name] for name in opened.axes}
            for name in (values.keys() & starts) - self.interface.input_named.keys():
                if name not in self.shapes and not batched.isdisjoint(sources([values[name]])):
                    if 1 not in (shape := facts(values[name]).shape or ()):
                        raise PlanishError(f"the input '{name}' would have no axis for the batch")
                    opened.axes[name] = shape.index(1)

    def open_batches(self, options: Options) -> None:
        """Gives the inputs the sizes that replace a 1. What a cut removed need not take them."""
        interface = self.interface
        for opened in self._opened:
            from planish.transforms.surgery.batching.ports import open_size

            opened.axes = {n: a for n, a in opened.axes.items() if n in interface.input_named}
            if not opened.axes:
                continue
            symbol = open_size(interface, opened, self._claims, options)
            is_final = symbol == opened.size or dims.is_anonymous(opened.size)
            resize(interface, {}, {} if is_final else {symbol: opened.size})
            interface.record.is_complete = False
            for name, axis in opened.axes.items():
                interface.record.old_sizes.setdefault(name, {})[axis or 0] = 1

    def _in_own_layout(self, port: Port, shape: Shape) -> Shape:
        """With `--layout`, a shape may be that of the new input, if its channels show it."""
        own = facts(port.value).shape or ()
        wanted = self.layouts.get(port.name, self.layouts.get(None))
        if wanted is None or not len(own) == len(shape) == 4:
            return shape
        order = channels.TO_OWN_LAYOUT[wanted]
        axis = order.index(wanted)
        is_turned = shape[axis] != own[axis] and shape[wanted] == own[axis]
        if is_turned and channels.ChannelAxes(self.interface).of_layers(port) <= {axis}:
            return tuple(shape[index] for index in order)
        return shape


def _as_given(size: Dim) -> int | str | None:
    return size if isinstance(size, int) else None if dims.is_anonymous(size) else dims.label(size)


def _overwrites(port: Port, shape: Shape) -> bool:
    """Whether the shape changes the input's rank, or a size that it has fixed."""
    if (own := facts(port.value).shape) is None:
        return False
    pairs = zip(own, shape, strict=False)
    return len(own) != len(shape) or any(isinstance(old, int) and old != new for old, new in pairs)


def _parse_input_shapes(interface: Interface, given: Named) -> dict[str, Shape]:
    values, shapes = interface.values(), {}
    required = [port.name for port in interface.inputs if port.default is None]
    for name, sizes in arguments.pairs(given, ":", values):
        is_bare = sizes is None and name not in values and ("," in name or name.isdigit())
        if is_bare and len(required) == 1:
            name, sizes = required[0], name
        if sizes is None:
            usage = f"{option('input_shapes')} takes NAME:SIZES, as in x:1,3,224,224"
            raise PlanishError(f"{usage}, not '{name}'")
        if name in shapes:
            raise PlanishError(f"{option('input_shapes')} names '{name}' twice")
        shapes[name] = parse_shape(sizes, "input_shapes")
    return shapes


def parse_shape(sizes: Any, keyword: str) -> Shape:
    listed = arguments.items(sizes) if isinstance(sizes, str) else np.ravel(np.array(sizes, object))
    if len(listed) > LARGEST_RANK:
        raise PlanishError(f"rank {len(listed)} is past the limit of {LARGEST_RANK}")
    return tuple(_parse_size(size, keyword) for size in listed)


def declare_shape(output: Port, shape: Shape) -> None:
    own = facts(output.value)
    if not is_tensor_type(output.value.type) or _are_incompatible(own.shape, shape):
        cause = f"'{output.name}' is {type_text(output.value.type)}, not of shape {list(shape)}"
        raise arguments.invalid("outputs", cause)
    output.attributes[model.DIMS] = ArrayAttr(map(_as_declared, shape))


def _parse_size(given: Any, keyword: str) -> Dim:
    """Returns a number or a named size. -1 and `?` stand for any size."""
    text = str(index(given) if hasattr(given, "__index__") else given).strip()
    if text in ("-1", "?") or (given is None and keyword != "dim"):
        return dims.unknown()
    if text.isascii() and text.isdigit() and len(text) <= 10 and int(text) <= dims.LARGEST_SIZE:
        return int(text)
    if isinstance(given, str) and (text[:1].isalpha() or text[:1] == "_"):
        return dims.named(text)
    if given is None:
        raise PlanishError(f"{option('dim')} takes NAME=SIZE, as in batch=1")
    cause = f"'{given}' is neither a size up to {dims.LARGEST_SIZE} nor a name"
    raise arguments.invalid(keyword, cause)


def _dimension_names(interface: Interface) -> list[str]:
    found = []
    for port in (*interface.inputs, *interface.outputs):
        symbols = (s for size in facts(port.value).shape or () for s in dims.symbols(size))
        found += [dims.label(symbol) for symbol in symbols if not dims.is_anonymous(symbol)]
        found += [size.data for size in _declared(port) if isinstance(size, StringAttr)]
    found += [variable for name in filter(None, found) for variable in _variables(name)]
    return list(dict.fromkeys(filter(None, found)))


def _declared(port: Port) -> tuple[Attribute, ...]:
    stored = port.attributes.get(model.DIMS)
    return stored.data if isinstance(stored, ArrayAttr) else ()


def _claim(port: Port) -> Tensor:
    """Returns the type that the model declares for a port, with only the sizes that are numbers."""
    if not (sizes := _declared(port)):
        return facts(port.value)
    numbers = (n.value.data if isinstance(n, IntegerAttr) else dims.unknown() for n in sizes)
    return facts(port.value).with_shape(numbers)


def resize(interface: Interface, shapes: Mapping[str, Shape], symbols: Mapping[Expr, Dim]) -> None:
    """Gives inputs new shapes. A size that replaces a name does so on every input."""
    implied: dict[Expr, set[Dim]] = {}
    wanted: dict[str, Shape] = {}
    is_refinement = True
    for name, shape in shapes.items():
        if not is_tensor_type((value := interface.input_named[name].value).type):
            raise PlanishError(f"the input '{name}' is no tensor, so it has no shape")
        own = facts(value).shape
        is_aligned = own is not None and len(own) == len(shape)
        is_refinement &= is_aligned or own is None
        interface.record.is_complete &= is_aligned
        wanted[name] = ()
        for old, new in zip(own if own and is_aligned else shape, shape, strict=True):
            size = _substituted(
                old if dims.is_anonymous(new) and type(old) is Expr else new, symbols
            )
            wanted[name] += (size,)
            is_refinement &= old == size or isinstance(old, Expr)
            # A name ties sizes together, which a run of the original would not.
            interface.record.is_complete &= old == size or isinstance(size, int)
            if is_aligned and isinstance(old, Expr) and old.atom and old.atom.name:
                implied.setdefault(old, set()).add(size)
    for symbol in symbols.keys() & implied.keys():
        if implied[symbol] != {symbols[symbol]}:
            both = f"{option('dim')} and {option('input_shapes')}"
            raise PlanishError(f"{both} disagree on '{dims.label(symbol)}'")
    is_refinement &= all(len(sizes) == 1 for sizes in implied.values())
    fixed = {s: size for s, (size, *others) in implied.items() if not others and size != s}
    given, symbols = symbols, {**fixed, **symbols}
    derived = _formulas_of_inputs(interface, wanted, symbols)
    before = [(port, port.value.type, dict(port.attributes)) for port in interface.inputs]
    branches = _count_branches(interface)
    for port in interface.inputs:
        if port.name in wanted:
            shape = tuple(_substituted(size, derived) for size in wanted[port.name])
            set_type(port.value, type_of(facts(port.value).with_shape(shape)))
            port.attributes.pop(model.DIMS, None)
            _check_default(port, shape)
        else:
            set_type(port.value, nn.retyped(port.value.type, partial(_resized, symbols)))
            _update_declared(port, symbols)
    try:
        claim = partial(_resized, symbols) if is_refinement else Tensor.with_unknown_sizes
        infer_again(interface, claim)
    except PlanishError as error:
        if derived and _count_branches(interface) == branches:  # none was taken on their word
            for port, old_type, attributes in before:
                port.attributes = attributes
                set_type(port.value, old_type)
                inference.forget(port.value)
            resize(interface, shapes, {**given, **{symbol: symbol for symbol in derived}})
            listed = ", ".join(f"'{dims.label(symbol)}'" for symbol in derived)
            interface.warn(
                f"the model does not hold to the formula {listed}, so that size stays open"
            )
            return
        for symbol, size in derived.items():
            name = dims.label(symbol)
            hint = f"to override that, give {option('dim', f'{name}=N')}"
            error.message += f"\n  '{name}' became {size}; {hint}"
        raise
    for port in interface.outputs:
        if is_refinement:
            _update_declared(port, symbols)
        elif model.DIMS in port.attributes:  # only the rank is still to be trusted
            port.attributes[model.DIMS] = ArrayAttr(StringAttr("") for _ in _declared(port))
    interface.commit()
    _record(interface, is_refinement and shapes.keys() <= interface.own_inputs, symbols)


def _count_branches(interface: Interface) -> int:
    return sum(isinstance(op, nn.If) for op in inference.walk(interface.function))


def _formulas_of_inputs(
    interface: Interface, wanted: Mapping[str, Shape], symbols: Mapping[Expr, Dim]
) -> dict[Expr, Dim]:
    """The sizes that follow from `symbols` for the inputs' formulas that were given none."""
    shapes = (wanted.get(port.name, facts(port.value).shape or ()) for port in interface.inputs)
    derived: dict[Expr, Dim] = {}
    for size in (size for shape in shapes for size in shape):
        if isinstance(size, Expr) and size not in symbols and size not in symbols.values():
            try:
                name = size.atom.name if size.atom else ""
                new = _formula_size(name, symbols)
            except ValueError as error:
                raise PlanishError(f"with these sizes, {error}") from None
            if new is not None:
                derived[size] = new
    return derived


def _evaluated(name: str, symbols: Mapping[Expr, Dim]) -> Dim | None:
    """Returns the size of a named dimension, or an unknown one if its formula gives none."""
    try:
        return _formula_size(name, symbols)
    except ValueError:
        return dims.unknown()


def _resized(symbols: Mapping[Expr, Dim], tensor: Tensor) -> Tensor:
    used = {symbol for size in tensor.shape or () for symbol in dims.symbols(size)}
    named = {s: _evaluated(s.atom.name if s.atom else "", symbols) for s in used}
    sizes = {symbol: size for symbol, size in named.items() if size is not None}
    return tensor.with_shape(tensor.shape and (_substituted(n, sizes) for n in tensor.shape))


def _update_declared(port: Port, symbols: Mapping[Expr, Dim]) -> None:
    declared, inferred = list(_declared(port)), facts(port.value).shape or ()
    for axis, old in enumerate(declared):
        if isinstance(old, StringAttr) and (new := _evaluated(old.data, symbols)) is not None:
            own = inferred[axis] if len(inferred) == len(declared) else dims.unknown()
            # Where inference shows that the size still varies, the formula is wrong.
            is_wrong = isinstance(new, int) and isinstance(own, Expr) and not dims.is_anonymous(own)
            is_formula = dims.named(old.data) not in symbols
            declared[axis] = StringAttr("") if is_wrong and is_formula else _as_declared(new)
    if declared:
        port.attributes[model.DIMS] = ArrayAttr(declared)


def _record(interface: Interface, is_refinement: bool, symbols: Mapping[Expr, Dim]) -> None:
    only_fixes = all(isinstance(size, int) for size in symbols.values())
    interface.record.is_complete &= is_refinement and only_fixes
    for port in interface.inputs:
        if port.name in interface.own_inputs and (shape := facts(port.value).shape):
            interface.record.shapes[port.name] = tuple(
                n if isinstance(n, int) else "" for n in shape
            )


def _substituted(size: Dim, symbols: Mapping[Expr, Dim]) -> Dim:
    return dims.substitute(size, symbols) if dims.symbols(size) & symbols.keys() else size


def _as_declared(size: Dim) -> Attribute:
    if isinstance(size, int):
        return int_attribute(size)
    return StringAttr("" if dims.is_anonymous(size) else dims.label(size))


def _are_incompatible(own: Shape | None, shape: Shape) -> bool:
    return own is not None and (len(own) != len(shape) or any(map(dims.differ, own, shape)))


def _check_default(port: Port, shape: Shape) -> None:
    if port.default is not None and _are_incompatible(own := port.default.shape, shape):
        raise PlanishError(f"the input '{port.name}' has a default value of shape {list(own)}")


def _variables(name: str) -> list[str]:
    """Returns the other names in a formula; none in a plain name."""
    if not name or not is_formula(name):
        return []
    return sorted({dims.label(symbol) for symbol in dims.symbols(dims.parse(name))} - {name})


def _formula_size(name: str, sizes: Mapping[Expr, Dim]) -> Dim | None:
    """Returns the size of the dimension `name`, if `sizes` affects it. What stays open is a name.

    Inference takes a formula such as `past + seq` as one more symbol, since an exporter's can be
    wrong. It is evaluated only here, when the user sets a name in it.

    Raises `ValueError` if the formula gives no valid size.
    """
    if (given := sizes.get(dims.named(name))) is not None:
        return given
    if not any(dims.named(variable) in sizes for variable in _variables(name)):
        return None
    try:
        size = dims.substitute(dims.parse(name), sizes)
    except (ZeroDivisionError, InvalidOp):
        raise ValueError(f"the dimension '{name}' would be undefined") from None
    if isinstance(size, Expr):
        return dims.unknown() if dims.is_anonymous(size) else dims.named(dims.label(size))
    if not 0 <= size <= dims.LARGEST_SIZE:
        raise ValueError(f"the dimension '{name}' would be {size}")
    return size
