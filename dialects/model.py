"""A model as a module: its main function, its interface and its opsets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, SSAValue

from planish.dialects.fields import int_attribute
from planish.dialects.inference import facts
from planish.dialects.literals import weights_of
from planish.dialects.names import value_name
from planish.dialects.weights import Weights
from planish.support.errors import PlanishError

STANDARD_DOMAIN = "ai.onnx"

OPSETS = "nn.opsets"
"""The module's attribute with the version of each operator domain."""
NAME = "nn.name"
"""The attribute with the name of an input or an output."""
DEFAULT = "nn.default"
"""The attribute with the value that an input has when the caller gives none."""
DIMS = "nn.dims"
"""The attribute with a port's dimensions as the model declares them, where the type differs."""
EXTRAS = "nn.onnx"
"""The attribute with the fields of an ONNX message that have no other place, like a doc string."""


@dataclass
class Port:
    """An input or an output of a model."""

    name: str
    value: SSAValue
    attributes: dict[str, Attribute] = field(default_factory=dict)

    @property
    def rank(self) -> int:
        """The port's rank, or 0 where it is not known."""
        return len(facts(self.value).shape or ())

    @property
    def default(self) -> Weights | None:
        return weights_of(self.attributes[DEFAULT]) if DEFAULT in self.attributes else None


def main_function(module: ModuleOp) -> FuncOp:
    """The function called `main`, or the only one."""
    functions = [op for op in module.ops if isinstance(op, FuncOp) and not op.is_declaration]
    for function in functions:
        if function.sym_name.data == "main" or len(functions) == 1:
            return function
    raise PlanishError("a model needs a function called @main, or only one function")


def returned(function: FuncOp) -> ReturnOp:
    if (last := function.get_return_op()) is None or len(function.body.blocks) != 1:
        raise PlanishError(f"@{function.sym_name.data} must be one block that ends in func.return")
    return last


def inputs(function: FuncOp) -> list[Port]:
    return _ports(function.args, function.arg_attrs, "input", set())


def outputs(function: FuncOp) -> list[Port]:
    taken = {port.name for port in inputs(function)}
    return _ports(returned(function).operands, function.res_attrs, "output", taken)


def _ports(
    values: Sequence[SSAValue], stored: ArrayAttr[DictionaryAttr] | None, stem: str, taken: set[str]
) -> list[Port]:
    """A port without `nn.name` is named after its value, or else after its position."""
    ports = []
    for index, value in enumerate(values):
        attributes = dict(stored.data[index].data) if stored and index < len(stored) else {}
        given = attributes.pop(NAME, None)
        name = value_name(value) or value.name_hint or f"{stem}_{index}"
        while name in taken:
            name += f"_{index}"
        ports.append(Port(given.data if isinstance(given, StringAttr) else name, value, attributes))
        taken.add(ports[-1].name)
    return ports


def set_interface(function: FuncOp, inputs: Sequence[Port], outputs: Sequence[Port]) -> None:
    """Makes `function` return `outputs`. `inputs` describes its arguments, in order."""
    returned(function).operands = [port.value for port in outputs]
    function.update_function_type()
    for key, ports in (("arg_attrs", inputs), ("res_attrs", outputs)):
        described = ({NAME: StringAttr(port.name), **port.attributes} for port in ports)
        function.properties[key] = ArrayAttr(map(DictionaryAttr, described))
        if not ports:
            del function.properties[key]


def fix_interface(module: ModuleOp) -> None:
    """Writes down the names that ports take from their values, before passes replace those."""
    function = main_function(module)
    set_interface(function, inputs(function), outputs(function))


def opsets(module: ModuleOp) -> dict[str, int]:
    """Empty for a module that does not come from ONNX."""
    stored = module.attributes.get(OPSETS)
    entries = stored.data.items() if isinstance(stored, DictionaryAttr) else ()
    return {domain: v.value.data for domain, v in entries if isinstance(v, IntegerAttr)}


def local_functions(module: ModuleOp) -> ArrayAttr[DictionaryAttr] | None:
    """ONNX's definitions of the model's own functions, each as its message."""
    extras = module.attributes.get(EXTRAS)
    stored = extras.data.get("functions") if isinstance(extras, DictionaryAttr) else None
    return stored if isinstance(stored, ArrayAttr) else None


def set_opsets(module: ModuleOp, versions: Mapping[str, int]) -> None:
    module.attributes[OPSETS] = DictionaryAttr({d: int_attribute(v) for d, v in versions.items()})
