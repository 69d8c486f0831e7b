"""A module as textual IR."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import IO, Any, TypeVar, cast

from xdsl.dialects import builtin
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, DenseResourceAttr, ModuleOp, NameLoc
from xdsl.ir import Attribute, Operation, SSAValue, TypeAttribute

from planish.dialects import blobs, literals, names
from planish.dialects.literals import WeightsAttr
from planish.dialects.op import NnOp
from planish.dialects.weights import Weights
from planish.dialects.xdsl_internals import OpenPrinter
from planish.formats.text import foreign, header
from planish.formats.text.header import Header
from planish.formats.text.references import References

A = TypeVar("A", bound=Attribute)

_LONGEST_NAME = 64
_ELIDED = "dense_resource<__elided__>"
_REPEATED = (TypeAttribute, builtin.IntegerAttr, builtin.FloatAttr, builtin.DenseArrayBase)


@dataclass(frozen=True)
class Style:
    generic: bool = False
    debuginfo: bool = False
    elide_above: int | None = None
    """Leave out the data of constants that have more elements than this."""


def print_module(module: ModuleOp, **style: Any) -> str:
    """Returns the module's text, in a `Style`. A whole model's large data is only referred to."""
    return "".join(TextPrinter(module, Style(**style)).chunks())


def stream_whole_module(module: ModuleOp, style: Style) -> Iterator[str]:
    """Returns text that holds a model's names and all its data, and so needs no other file."""
    is_model = header.read(module) is not None
    return TextPrinter(module, style, is_saving=is_model, is_whole=True).chunks(Header())


def ssa_name(name: str) -> str:
    """Turns `/encoder/layer.0/Add_output_0` into `encoder.layer.0.Add`."""
    name = re.sub(r"/+|::", ".", name.removesuffix("_output_0"))
    name = re.sub(r"[^A-Za-z0-9_.]+", "_", name)[-_LONGEST_NAME:].strip(".")
    return f"v{name}" if name[:1].isdigit() else name


class TextPrinter(OpenPrinter):
    """Prints a module as it is constructed, and gives the text in `chunks`.

    With `is_saving`, the text leads back to the model: it has the locations that hold names.
    With `is_whole`, it holds large data too, in place of references to a weights file.
    """

    def __init__(
        self, module: ModuleOp, style: Style, *, is_saving: bool = False, is_whole: bool = False
    ) -> None:
        self._pieces: list[str] = []
        stream = cast(IO[str], SimpleNamespace(write=self._pieces.append))
        super().__init__(stream, print_generic_format=style.generic)
        self.module, self.style = module, style
        self.print_debuginfo = style.debuginfo or is_saving
        self.references = References(header.read(module), is_saving, is_whole)
        self._large: dict[int, Weights] = {}
        """The data that stands before a piece. It is spelled late, so one tensor is in memory."""
        self._spellings: dict[int, tuple[str, Attribute]] = {}
        self._blobs: dict[str, DenseResourceAttr] = {}
        self._op: Operation = module
        self._header_at: int | None = None
        self.print_op(module)

    def chunks(self, new_header: Header | None = None) -> Iterator[str]:
        """Yields the text in pieces, so that the blobs of a lowered model are never all in memory.

        The header comes late, since it holds the name and the checksum of the weights file.
        """
        if new_header and self._header_at is not None:
            self._pieces[self._header_at] = self._spelled(self._print_other, new_header.attribute)
        start = 0
        for end, weights in self._large.items():
            yield "".join(self._pieces[start:end])
            yield self._spell_data(weights)
            start = end
        yield "".join(self._pieces[start:])
        opening = "\n\n{-#\n  dialect_resources: {\n    builtin: {"
        for index, (key, attribute) in enumerate(self._blobs.items()):
            yield f'{"," if index else opening}\n      {key}: "'
            yield from blobs.blob_of(attribute) or ()
            yield '"'
        yield "\n    }\n  }\n#-}\n" if self._blobs else "\n"

    def print_string(self, text: str, *, indent: int | None = None) -> None:
        if "\n" in text:
            super().print_string(text, indent=indent)
        else:
            self._pieces.append(text)

    def _spelled(self, print: Callable[[A], None], attribute: A) -> str:
        start = len(self._pieces)
        print(attribute)
        text = "".join(self._pieces[start:])
        del self._pieces[start:]
        return text

    # Ops and values

    def print_op(self, op: Operation) -> None:
        self._op = op
        super().print_op(op)

    def print_operation_type(self, op: Operation) -> None:
        if op.name == "scf.while" and not self.print_generic_format:
            self.print_function_type(op.operand_types, op.result_types)  # xDSL adds a stray `loc`
        else:
            super().print_operation_type(op)

    def print_op_with_default_format(self, op: Operation) -> None:
        from planish.formats.text import irdl  # which imports every op

        own = op.attributes
        op.attributes = own | irdl.segment_sizes(op) if isinstance(op, NnOp) else own
        try:
            super().print_op_with_default_format(op)
        finally:
            op.attributes = own

    def print_ssa_value(self, value: SSAValue) -> str:
        if (name := self.value_names.get(value)) is None:
            name = self.value_names[value] = self._new_name(value)
        self._pieces.append("%" + name)
        return name

    def _new_name(self, value: SSAValue) -> str:
        """xDSL's own suffixes can clash with a name that has one already."""
        stem = value.name_hint
        if not (stem and stem.isascii()):
            stem = (given := stem or names.value_name(value)) and ssa_name(given)
        if not stem:
            return self.next_number()
        taken, name = self.ssa_names, stem
        while name in taken:
            taken[stem] += 1
            name = f"{stem}_{taken[stem]}"
        taken[name] = 0
        return name

    # Attributes

    def print_bytes_literal(self, bytestring: bytes) -> None:
        self._pieces.append(literals.quoted(bytestring))

    def print_attribute(self, attribute: Attribute) -> None:
        if known := self._spellings.get(id(attribute)):
            self._pieces.append(known[0])
        elif isinstance(attribute, NameLoc):
            self._print_names(attribute)
        elif isinstance(attribute, WeightsAttr):
            self._print_weights(attribute)
        elif isinstance(attribute, _REPEATED):
            text = self._spelled(super().print_attribute, attribute)
            self._spellings[id(attribute)] = text, attribute  # which keeps the id its own
            self._pieces.append(text)
        elif attribute is self.module.attributes.get(header.FORMAT):
            self._pieces.append(self._spelled(self._print_other, attribute))
            self._header_at = len(self._pieces) - 1
        else:
            self._print_other(attribute)

    def _print_other(self, attribute: Attribute) -> None:
        if isinstance(attribute, builtin.UnknownLoc) and self._is_optional_location():
            self._pieces.pop()
        elif isinstance(attribute, DenseIntOrFPElementsAttr) and (text := self._dense(attribute)):
            self._print_typed(text, attribute.type)
        elif isinstance(attribute, DenseResourceAttr):
            self._print_typed(self._resource(attribute), attribute.type)
        else:
            super().print_attribute(attribute)

    def _is_optional_location(self) -> bool:
        """xDSL puts a space of its own before the location of an op or an argument."""
        return not self.style.debuginfo and self._pieces[-1] == " "

    def _print_names(self, chain: Any) -> None:
        """A chain is as long as its op has results, so it is printed in a loop."""
        with self.in_location():
            depth = 0
            while isinstance(chain, NameLoc):
                name = literals.quoted(chain.desc.data.encode())
                self._pieces.append(f"({name}" if depth else name)
                chain, depth = chain.location, depth + 1
            if not isinstance(chain, builtin.NoneAttr):
                with self.in_parens():
                    self.print_attribute(chain)
            self._pieces.append(")" * (depth - 1))

    def _print_typed(self, text: str, type: Attribute) -> None:
        self._pieces.append(f"{text} : ")
        self.print_attribute(type)

    def _is_too_long(self, shape: tuple[int, ...]) -> bool:
        return self.style.elide_above is not None and math.prod(shape) > self.style.elide_above

    def _print_weights(self, attribute: WeightsAttr) -> None:
        weights, text = attribute.data, ""
        if (key := self.references.key(weights, self._op)) is not None:
            text = f"#{WeightsAttr.name}<{literals.quoted(key.encode())}>"
        elif self.references.is_whole and not weights.is_small:
            self._large[len(self._pieces)] = weights
        else:
            text = self._spell_data(weights)
        self._print_typed(text, attribute.type)

    def _spell_data(self, weights: Weights) -> str:
        if self._is_too_long(weights.shape) and not literals.is_splat(weights.array()):
            return _ELIDED
        return f"dense<{literals.spell_elements(weights)}>"

    def _dense(self, attribute: DenseIntOrFPElementsAttr) -> str | None:
        if self._is_too_long(attribute.get_shape()):
            data = attribute.data.data
            if data != data[: len(data) // len(attribute)] * len(attribute):
                return _ELIDED
        elements = foreign.spell_dense(attribute)
        return None if elements is None else f"dense<{elements}>"

    def _resource(self, attribute: DenseResourceAttr) -> str:
        if self._is_too_long(attribute.type.get_shape()):
            return _ELIDED
        key = self._spelled(self.print_identifier_or_string_literal, attribute.resource_handle)
        if blobs.blob_of(attribute):
            self._blobs[key] = attribute
        return f"dense_resource<{key}>"
