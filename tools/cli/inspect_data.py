"""What `planish inspect` says about a model, as plain data."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import reduce
from operator import and_
from typing import Any

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute

from planish.analysis import cost
from planish.dialects import dims, expr, model, names, terms
from planish.dialects.dtypes import STRING
from planish.dialects.inference import facts, walk
from planish.dialects.literals import WeightsAttr, has_data
from planish.dialects.tensor import is_tensor_type, type_text
from planish.dialects.weights import Weights
from planish.formats.footprint import count_ops
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run

_MOST_LISTED = 10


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
    """Describes a port. A size is a number, a name or None, and a declared name comes first."""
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
    largest = sorted(found.values(), key=lambda item: -_bytes(item[1]))[:_MOST_LISTED]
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
    """Returns the size of weights, or 0 for strings whose data is missing."""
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


def multiply_adds(module: ModuleOp, sizes: Mapping[str, int]) -> dict[str, Any]:
    """Counts the multiply-adds. It changes `module`: calls are inlined, and `sizes` are fixed."""
    _prepare(module, sizes)
    every = list(cost.costs(model.main_function(module).body.block))
    counted = [each for each in every if each.multiply_adds is not None]
    counted.sort(key=lambda each: -cost.estimate(each.multiply_adds or 0))
    by_type = defaultdict(list)
    for each in counted:
        by_type[terms.op_type(each.op)].append(each)
    totals = {name: cost.total(group) for name, group in by_type.items()}
    ranked = sorted(totals, key=lambda name: -cost.estimate(totals[name]))
    unknown = Counter(terms.op_type(each.op) for each in every if each.multiply_adds is None)
    return {
        "total": _plain(total := cost.total(counted)),
        "dims": sorted(map(dims.label, dims.symbols(total))),
        "by_type": {name: _plain(totals[name]) for name in ranked},
        "costliest": [
            {
                "name": names.display_name(each.op),
                "type": terms.op_type(each.op),
                "multiply_adds": _plain(each.multiply_adds or 0),
            }
            for each in counted[:_MOST_LISTED]
        ],
        "not_counted": dict(unknown.most_common()),
    }


def _prepare(module: ModuleOp, sizes: Mapping[str, int]) -> None:
    if model.local_functions(module):
        from planish.transforms.targets.onnx.inline_functions import InlineFunctions

        InlineFunctions().run_alone(module, Run())
    if sizes:
        from planish.transforms.surgery import Surgery

        Surgery(dim=sizes).apply(module, Run(), Options())


def _plain(count: dims.Dim) -> int | str:
    """Returns a count for JSON. A formula is factored, as in `64*batch*seq*(past + seq)`."""
    if isinstance(count, int) or len(count.terms) == 1:
        return count if isinstance(count, int) else count.text
    atoms = reduce(and_, map(Counter, count.terms)).elements()
    shared = dims.product((math.gcd(*count.terms.values()), *map(expr.from_atom, atoms)))
    rest = dims.exact_quotient(count, shared)
    return count.text if shared == 1 or rest is None else f"{expr.text(shared)}*({expr.text(rest)})"
