"""`--inputs`, `--outputs` and `--rename`."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, SSAValue

from planish.dialects import dtypes, model, names, nn
from planish.dialects.dims import Shape
from planish.dialects.dtypes import NUMBER_OR_BOOL, STRING, UNKNOWN, DType
from planish.dialects.inference import facts
from planish.dialects.literals import WeightsAttr
from planish.dialects.model import Port
from planish.dialects.tensor import is_tensor_type, type_of, type_text
from planish.dialects.weights import derive
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.transforms.surgery import arguments
from planish.transforms.surgery.arguments import Named
from planish.transforms.surgery.editing.interface import Interface, Record
from planish.transforms.surgery.editing.reinference import infer_again
from planish.transforms.surgery.shapes import declare_shape, parse_shape

_TYPE_IN_HINT = {UNKNOWN: "float32", STRING: "string"}


class Cut:
    """Cuts a model at `inputs` and `outputs`, which map each name to a wanted type or None."""

    def __init__(self, interface: Interface, inputs: Named, outputs: Named) -> None:
        self.interface = interface
        self.inputs, sized = _parse_ports(interface, inputs, "inputs")
        self.outputs, self.output_shapes = _parse_ports(interface, outputs, "outputs")
        if sized:
            hint = f"give the sizes with {option('input_shapes')}"
            raise PlanishError(f"{option('inputs')} takes NAME:TYPE; {hint}")

    def apply(self) -> None:
        if not self.inputs and not self.outputs:
            return
        interface, values = self.interface, self.interface.values()
        for name in (*self.inputs, *self.outputs):
            if name not in values:
                raise PlanishError(f"'{name}' is no longer computed, with these input shapes")
        interface.end_at(self.outputs)
        were_used = {port.name for port in interface.inputs if port.value.first_use}
        old = interface.input_named
        listed = [old.get(name) or self._new_input(name, values[name]) for name in self.inputs]
        others = [port for port in interface.inputs if port.name not in self.inputs]
        is_cut = not self.inputs.keys() <= old.keys()
        if is_cut or not others:
            interface.inputs = listed + others
        interface.commit()
        self._remove_unused(were_used, is_cut)
        infer_again(interface)

    def ask_types(self, inputs: Named, outputs: Named) -> None:
        """Records the element types that are asked for ports added after the cut."""
        self.inputs |= _parse_ports(self.interface, inputs, "inputs")[0]
        self.outputs |= _parse_ports(self.interface, outputs, "outputs")[0]

    def _new_input(self, name: str, value: SSAValue) -> Port:
        argument = self.interface.new_argument(name, self._type_at_cut(name, value))
        self.interface.replace(value, argument)
        names.set_value_name(value, "")
        self.interface.record.new_ports.add(name)
        return Port(name, argument)

    def _type_at_cut(self, name: str, value: SSAValue) -> Attribute:
        if not is_tensor_type(value.type):
            return value.type
        tensor = facts(value)
        if tensor.dtype is not UNKNOWN:
            return value.type if isinstance(value.owner, nn.Opaque) else type_of(tensor)
        if (dtype := self.inputs[name]) is None:
            raise PlanishError(f"the type of '{name}' is not known; give it, as in {name}:fp32")
        return type_of(tensor.with_dtype(dtype))

    def _remove_unused(self, were_used: set[str], is_cut: bool) -> None:
        interface = self.interface
        interface.erase_dead_ops()
        for port in list(interface.inputs):
            is_needed, is_listed = port.value.first_use is not None, port.name in self.inputs
            if is_listed and not is_needed:
                interface.warn(f"no output depends on the input '{port.name}'")
            elif not is_listed and not is_needed and port.name in were_used:
                interface.inputs.remove(port)
            elif not is_listed and is_needed and is_cut and port.default is None:
                interface.warn(f"the outputs also depend on '{port.name}', which stays an input")

    def retype(self, float_type: str | None, *, converts_all: bool) -> None:
        """Casts between the type that a port is asked to have and the model's own."""
        if converts_all and float_type is None:
            raise PlanishError(f"{option('convert_interface')} needs {option('dtype')}")
        every = dtypes.named(float_type) if converts_all and float_type else None
        interface, inputs = self.interface, self.interface.input_named
        for port in interface.inputs:
            if to := _new_type(port, self.inputs.get(port.name), every):
                self._retype_input(port, to)
        for port in interface.outputs:
            asked = self.outputs.get(port.name)
            if port.name in self.output_shapes:
                declare_shape(port, self.output_shapes[port.name])
            if port.name in inputs:  # one name has one type
                port.value = inputs[port.name].value
            elif asked and is_tensor_type(port.value.type) and facts(port.value).dtype is UNKNOWN:
                _declare_dtype(port, asked)
            elif to := _new_type(port, asked, every):
                with interface.building(at_end=True):
                    port.value = nn.Cast(port.value, to=to).result

    def _retype_input(self, port: Port, to: DType) -> None:
        old = facts(port.value)
        self.interface.record.is_complete = False
        argument = self.interface.new_argument(port.name, type_of(old.with_dtype(to)))
        with self.interface.building():
            self.interface.replace(port.value, nn.Cast(argument, to=old.dtype).result)
        port.value = argument
        if (default := port.default) is not None:
            converted = derive(to, default.shape, lambda data: nn.convert(data, to), default)
            port.attributes[model.DEFAULT] = WeightsAttr.of(converted)


def _declare_dtype(port: Port, dtype: DType) -> None:
    from planish.formats.onnx import messages  # text-only runs never load ONNX
    from planish.formats.onnx.proto.bindings import pb

    messages.restore(info := pb.ValueInfoProto(), port.attributes.get(model.EXTRAS))
    info.type.tensor_type.elem_type = dtype.onnx
    port.attributes[model.EXTRAS] = messages.to_attribute(info, None)


def require_typed_ports(module: ModuleOp, record: Record) -> None:
    """Refuses a cut whose element type or rank the passes have not found, since ONNX needs both."""
    if not record.new_ports:
        return
    from planish.formats.onnx.interface import missing_part

    function = model.main_function(module)
    for is_input, ports in ((True, model.inputs(function)), (False, model.outputs(function))):
        for port in ports:
            name = record.old_names.get(port.name, port.name)
            if name in record.new_ports and (part := missing_part(port)):
                dtype = facts(port.value).dtype
                word = name if is_input else f"{name}:{_TYPE_IN_HINT.get(dtype, dtype.name)}"
                example = option("input_shapes" if is_input else "outputs", f"{word}:batch,-1")
                cause = f"the {part} of '{name}' is not known, and ONNX needs it at a cut"
                raise PlanishError(f"{cause}; give it, as in {example} for rank 2")


def _new_type(port: Port, asked: DType | None, every: DType | None) -> DType | None:
    own = facts(port.value).dtype
    to = asked or (every if own.is_float and own.bits >= 16 else None)
    if to is None or to is own:
        return None
    if not is_tensor_type(port.value.type) or not (own in NUMBER_OR_BOOL and to in NUMBER_OR_BOOL):
        kind = type_text(port.value.type)
        raise PlanishError(f"'{port.name}' is {kind}, which cannot be cast to {to.name}")
    return to


def _parse_ports(
    interface: Interface, given: Named, keyword: str
) -> tuple[dict[str, DType | None], dict[str, Shape]]:
    """Returns the element type that is asked for each name, and the shapes that are given."""
    values = interface.values()
    nodes = {names.op_name(op): op for op in interface.block.ops if names.op_name(op)}
    ports = [p.name for p in (interface.inputs if keyword == "inputs" else interface.outputs)]
    given = arguments.with_globs_expanded(given, ":", values, ports, keyword)
    for name, _ in arguments.pairs(given, ":", values):
        if name not in values and name in nodes:
            results = ", ".join(f"'{names.value_name(r)}'" for r in nodes[name].results)
            raise arguments.invalid(keyword, f"'{name}' is a node, not a value; it gives {results}")
    types: dict[str, DType | None] = {}
    shapes: dict[str, Shape] = {}
    for name, wanted in arguments.by_name(given, ":", values, keyword, "value").items():
        dtype, colon, sizes = (wanted or "").partition(":")
        types[name] = None if wanted is None else dtypes.named(dtype)
        if colon:
            shapes[name] = parse_shape(sizes, keyword)
    return types, shapes


def rename(interface: Interface, given: Named) -> None:
    values = interface.values()
    renamed = arguments.by_name(given, "=", values, "rename", "value")
    final = [renamed.get(name, name) for name in values]
    for old, new in renamed.items():
        if not new or not isinstance(new, str):
            raise PlanishError(f"{option('rename')} takes OLD=NEW, but '{old}' has no new name")
        if final.count(new) > 1:
            raise arguments.invalid("rename", f"two values would be called '{new}'")
    for old, new in renamed.items():
        if names.value_name(values[old]) in (old, ""):
            names.set_value_name(values[old], new)
    interface.record.old_names = {new: old for old, new in renamed.items()}
    for port in (*interface.inputs, *interface.outputs):
        port.name = renamed.get(port.name, port.name)
    if renamed or interface.record.raw:
        _rename_in_metadata(interface, renamed)


def _rename_in_metadata(interface: Interface, renamed: dict[str, str]) -> None:
    """Renames values in annotations. Those of a preprocessed input no longer hold, and go."""
    from planish.formats.onnx.annotations import rename_values  # text-only runs never load ONNX
    from planish.formats.onnx.descriptions import DESCRIPTIONS, Descriptions

    function = interface.function
    rename_values(function, renamed, dropped=interface.record.raw.keys())
    descriptions = Descriptions.of(function)
    descriptions.rename(renamed)
    function.attributes.pop(DESCRIPTIONS, None)
    function.attributes |= descriptions.as_attributes()
