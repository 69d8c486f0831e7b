"""What `planish inspect` says about a model, as plain data."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute

from planish.dialects import dims, model, names
from planish.dialects.dtypes import STRING
from planish.dialects.inference import facts, walk
from planish.dialects.literals import WeightsAttr, has_data
from planish.dialects.tensor import is_tensor_type, type_text
from planish.dialects.weights import Weights
from planish.formats.footprint import count_ops

_LARGEST_LISTED = 10


def describe(module: ModuleOp) -> dict[str, Any]:
    function, ops = model.main_function(module), count_ops(module)
    return {
        "opsets": model.opsets(module),
        "inputs": [
            _port(port) | {"has_default": port.default is not None}
            for port in model.inputs(function)
        ],
        "outputs": [_port(port) for port in model.outputs(function)],
        "ops": dict(sorted(ops.items(), key=lambda item: (-item[1], item[0]))),
        "total_ops": ops.total(),
        "weights": _weights(module),
    }


def _port(port: model.Port) -> dict[str, Any]:
    """A dimension is a number, a name, or None. A name that the model declares comes first."""
    if not is_tensor_type(port.value.type):
        return {"name": port.name, "type": type_text(port.value.type), "shape": None}
    tensor, declared = facts(port.value), port.attributes.get(model.DIMS)
    shape = None if tensor.shape is None else list(map(_size, tensor.shape))
    if isinstance(declared, ArrayAttr) and (shape is None or len(shape) == len(declared)):
        pairs = zip(map(_declared_size, declared), shape or [None] * len(declared), strict=True)
        shape = [inferred if given is None else given for given, inferred in pairs]
    return {"name": port.name, "type": tensor.dtype.plain_name, "shape": shape}


def _size(dim: dims.Dim) -> int | str | None:
    return dim if isinstance(dim, int) else None if dims.is_anonymous(dim) else dims.label(dim)


def _declared_size(size: Attribute) -> int | str | None:
    if isinstance(size, IntegerAttr):
        return size.value.data if size.value.data >= 0 else None
    return size.data or None if isinstance(size, StringAttr) else None


def _weights(module: ModuleOp) -> dict[str, Any]:
    found: dict[int, tuple[str, Weights]] = {}
    for name, attribute in _named_attributes(module):
        for weights in _weights_in(attribute):
            found.setdefault(id(weights), (name, weights))
    by_type = Counter[str]()
    for _, weights in found.values():
        by_type[weights.dtype.plain_name] += _bytes(weights)
    largest = sorted(found.values(), key=lambda item: -_bytes(item[1]))[:_LARGEST_LISTED]
    return {
        "tensors": len(found),
        "elements": sum(weights.size for _, weights in found.values()),
        "bytes": by_type.total(),
        "bytes_by_type": dict(by_type.most_common()),
        "largest": [
            {"name": name, "type": w.dtype.plain_name, "shape": list(w.shape), "bytes": _bytes(w)}
            for name, w in largest
        ],
    }


def _bytes(weights: Weights) -> int:
    """The length of strings is not known without their data."""
    return weights.nbytes if weights.dtype is not STRING or has_data(weights) else 0


def _named_attributes(module: ModuleOp) -> Iterator[tuple[str, Attribute]]:
    for port in model.inputs(model.main_function(module)):
        yield from ((port.name, attribute) for attribute in port.attributes.values())
    for op in (module, *walk(module)):
        name = (op.results and names.value_name(op.results[0])) or names.display_name(op)
        yield from ((name, attribute) for attribute in op.attributes.values())


def _weights_in(attribute: Attribute) -> Iterator[Weights]:
    if isinstance(attribute, WeightsAttr):
        yield attribute.data
    elif isinstance(attribute, ArrayAttr | DictionaryAttr):
        for item in attribute.data if isinstance(attribute, ArrayAttr) else attribute.data.values():
            yield from _weights_in(item)
