"""The changes to an interface that a target needs."""

import numpy as np

from planish.dialects import dims
from planish.dialects.dims import Dim, Expr
from planish.dialects.dtypes import I32, I64
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.op import NnOp
from planish.dialects.tensor import is_tensor_type
from planish.support.errors import PlanishError
from planish.transforms.surgery.cutting import Cut
from planish.transforms.surgery.editing.interface import Interface
from planish.transforms.surgery.shapes import resize


def fix_implied_sizes(interface: Interface) -> None:
    """Writes a number for each size of an input that can have no other, such as its channels."""
    while sizes := implied_sizes(interface):
        shapes = {
            name: tuple(dims.substitute(size, sizes) for size in shape)
            for name, shape in interface.input_shapes().items()
            if any(dims.symbols(size) & sizes.keys() for size in shape)
        }
        resize(interface, shapes, {})


def implied_sizes(interface: Interface) -> dict[Expr, Dim]:
    """The number for each named size of an input that the model's own ops allow no other for."""
    shapes = interface.input_shapes().values()
    if not (own := {size for shape in shapes for size in shape if isinstance(size, Expr)}):
        return {}
    with dims.demands() as demands:
        for op in interface.block.ops:
            if isinstance(op, NnOp) and not op.regions:
                op.infer_results()
    implied: dict[Expr, Dim] = {}
    for demand in (demand for demand in demands if not demand.broadcasts):
        for size, number in (demand.a, demand.b), (demand.b, demand.a):
            if not isinstance(number, int) or number == 0:
                continue
            for symbol in dims.symbols(size) & own:
                factor = dims.exact_quotient(size, symbol)
                if isinstance(factor, int) and factor > 0 and number % factor == 0:
                    implied.setdefault(symbol, number // factor)
    return implied


def narrow_integers(interface: Interface, cut: Cut) -> None:
    """Asks `cut` for int32 at each int64 port for which the user named no type.

    `nn-fit-target` refuses the arithmetic whose result such an output could not hold.
    """
    narrowed = []
    for ports, asked in (interface.inputs, cut.inputs), (interface.outputs, cut.outputs):
        for port in ports:
            is_wide = is_tensor_type(port.value.type) and facts(port.value).dtype is I64
            if is_wide and asked.get(port.name) is None:
                _require_constants_to_fit(port)
                asked[port.name] = I32
                narrowed.append(f"'{port.name}'")
    if listed := ", ".join(dict.fromkeys(narrowed)):
        interface.warn(f"the target has no int64, so the interface has int32 for {listed}")


def _require_constants_to_fit(port: Port) -> None:
    """A default or a constant output is cast at once, before legalization could see it."""
    tensor = facts(port.value)
    weights = port.default or tensor.weights
    numbers = (tensor.ints or ()) if weights is None else weights.array()
    for number in np.min(numbers, initial=0), np.max(numbers, initial=0):
        if not I32.extremes[0] <= number <= I32.extremes[1]:
            cause = f"'{port.name}' holds {number}, which does not fit int32"
            raise PlanishError(f"the target has no int64, and {cause}")
