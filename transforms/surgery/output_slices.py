"""`--output-slice`: keeps part of an output, as NumPy's indexing does."""

import re
from collections.abc import Iterator, Mapping
from operator import index as as_integer
from types import EllipsisType
from typing import Any, TypeAlias

from xdsl.dialects.builtin import ArrayAttr, StringAttr
from xdsl.ir import SSAValue

from planish.dialects import dims, model, names, nn
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.transforms.surgery import arguments
from planish.transforms.surgery.arguments import Named, invalid
from planish.transforms.surgery.editing.interface import Interface
from planish.transforms.toolkit.build import TO_THE_END, sliced

_Item: TypeAlias = int | slice | EllipsisType | None
_KEYWORD = "output_slice"
_WORD = re.compile(r"\s*(.*?)\s*\[([^\[\]]*)\]\s*", re.DOTALL)


def apply(interface: Interface, given: Named) -> None:
    for port, items in _resolved(interface, given):
        if port.name not in interface.record.slices:
            _slice(interface, port, items)


def apply_single_positions(interface: Interface, given: Named, axes: Mapping[str, int]) -> None:
    """Takes only the slices that have an integer on their output's axis. `apply` takes the rest."""
    for port, items in _resolved(interface, given):
        by_axis = [item for item in _for_each_axis(port, items) if item is not None]
        if port.name in axes and isinstance(by_axis[axes[port.name]], int):
            _slice(interface, port, items)


def _resolved(interface: Interface, given: Named) -> list[tuple[Port, tuple[_Item, ...]]]:
    """Returns each output that is named, with its index."""
    ports, found = {port.name: port for port in interface.outputs}, {}
    for name, items in _parsed(given):
        if not name and len(ports) == 1:
            (name,) = ports
        if name not in ports:
            raise arguments.unknown(_KEYWORD, "output", name, ports)
        if name in found:
            raise PlanishError(f"{option(_KEYWORD)} names '{name}' twice")
        found[name] = ports[name], items
    return list(found.values())


def _parsed(given: Named) -> Iterator[tuple[str, tuple[_Item, ...]]]:
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        pairs = []
        for word in arguments.words_of(given):
            if not (found := _WORD.fullmatch(word)):
                usage = f"{option(_KEYWORD)} takes NAME[INDEX], as in 'logits[:, -1]'"
                raise PlanishError(f"{usage}, not '{word}'")
            pairs.append((found[1], found[2]))
    for name, index in pairs:
        if isinstance(index, str):
            index = tuple(index.strip().strip("[]").rstrip(", ").split(","))
        yield name, tuple(map(_item, index if isinstance(index, tuple) else (index,)))


def _item(given: Any) -> _Item:
    try:
        item = _from_text(given.strip()) if isinstance(given, str) else given
        if isinstance(item, slice):
            parts = (item.start, item.stop, item.step)
            item = slice(*(part if part is None else _clamped(part) for part in parts))
            if item.step == 0:
                raise invalid(_KEYWORD, "a step cannot be 0")
        return item if item is None or isinstance(item, slice | EllipsisType) else _clamped(item)
    except (TypeError, ValueError):
        cause = f"'{str(given).strip()}' is neither a whole number, a range such as 1:-1, nor '...'"
        raise invalid(_KEYWORD, cause) from None


def _from_text(text: str) -> _Item:
    if ":" in text:
        return slice(*(int(part) if part.strip() else None for part in text.split(":")))
    if text == "...":
        return ...
    return None if text.lower() == "none" else int(text)


def _clamped(number: Any) -> int:
    """Clamps an index to the longest possible axis, since runtimes disagree on larger ones."""
    if isinstance(number, bool):
        raise TypeError
    return max(-dims.LARGEST_SIZE, min(as_integer(number), dims.LARGEST_SIZE - 1))


def _for_each_axis(port: Port, items: tuple[_Item, ...]) -> tuple[_Item, ...]:
    """Spells out the axes that an index leaves to `...`, or does not reach."""
    tensor = facts(port.value)
    if tensor.shape is None:
        raise invalid(_KEYWORD, f"'{port.name}' is no tensor of a known rank")
    spare = tensor.rank - sum(isinstance(item, int | slice) for item in items)
    if spare < 0 or items.count(...) > 1:
        cause = "too many indices" if spare < 0 else "'...' twice"
        raise invalid(_KEYWORD, f"{cause} for '{port.name}', which is {tensor}")
    at = items.index(...) if ... in items else len(items)
    return (*items[:at], *[slice(None)] * spare, *items[at + 1 :])


def _slice(interface: Interface, port: Port, items: tuple[_Item, ...]) -> None:
    if any(port.name == other.name for other in interface.inputs):
        raise invalid(_KEYWORD, f"'{port.name}' is an input too, and one name has one shape")
    interface.record.slices[port.name] = items
    tensor, items = facts(port.value), _for_each_axis(port, items)
    stored = port.attributes.pop(model.DIMS, None)
    declared = list(stored) if isinstance(stored, ArrayAttr) else []
    old, axis = port.value, 0
    with interface.building(at_end=True):
        for item in items:
            port.value = _indexed(port, axis, item, str(tensor))
            if isinstance(item, int):
                del declared[axis : axis + 1]
                continue
            if item is None:
                declared.insert(axis, StringAttr(""))
            elif item != slice(None):
                declared[axis : axis + 1] = [StringAttr("")]
            axis += 1
    if stored is not None and not facts(port.value).static_shape:
        port.attributes[model.DIMS] = ArrayAttr(declared)
    if port.value is not old and names.value_name(old) == port.name:
        names.set_value_name(old, "")
        names.set_value_name(port.value, port.name)
    interface.commit()
    # The original's result cannot be indexed on a trial where it is too short.
    sizes = zip((item for item in items if item is not None), tensor.dims, strict=True)
    interface.record.is_complete &= all(isinstance(n, int) for i, n in sizes if isinstance(i, int))


def _indexed(port: Port, axis: int, item: _Item, type_text: str) -> SSAValue:
    x = port.value
    if item is None:
        return nn.Unsqueeze(x, [axis]).result
    if isinstance(item, int):
        if isinstance(size := facts(x).dims[axis], int) and not -size <= item < size:
            raise invalid(_KEYWORD, f"{item} is out of range for '{port.name}', a {type_text}")
        return nn.Gather(x, item, axis=axis).result
    assert isinstance(item, slice)
    step = item.step or 1
    if step > 0:
        end = TO_THE_END if item.stop is None else item.stop
        is_all = (item.start or 0, end, step) == (0, TO_THE_END, 1)
        return x if is_all else SSAValue.get(sliced(x, axis, item.start or 0, end, step))
    # ONNX clamps an early start going backwards, and NumPy does not: so cut first, and then turn.
    low = 0 if item.stop is None else item.stop + 1 or TO_THE_END
    high = TO_THE_END if item.start is None else item.start + 1 or TO_THE_END
    return SSAValue.get(sliced(sliced(x, axis, low, high), axis, -1, -TO_THE_END, step))
