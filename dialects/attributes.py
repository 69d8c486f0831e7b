"""The dialect's own types, and quick construction of builtin attributes."""

from typing import TypeVar

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition

A = TypeVar("A", bound=Attribute)


@irdl_attr_definition
class StringType(ParametrizedAttribute, TypeAttribute):
    """The element of a tensor of strings."""

    name = "nn.string"


@irdl_attr_definition
class UnknownType(ParametrizedAttribute, TypeAttribute):
    """A value, or an element, whose type the model does not give."""

    name = "nn.unknown"


@irdl_attr_definition
class SequenceType(ParametrizedAttribute, TypeAttribute):
    name = "nn.sequence"
    element: Attribute


@irdl_attr_definition
class OptionalType(ParametrizedAttribute, TypeAttribute):
    name = "nn.optional"
    element: Attribute


@irdl_attr_definition
class SparseType(ParametrizedAttribute, TypeAttribute):
    name = "nn.sparse"
    element: Attribute


@irdl_attr_definition
class MapType(ParametrizedAttribute, TypeAttribute):
    name = "nn.map"
    key: Attribute
    element: Attribute


TYPES = (StringType, UnknownType, SequenceType, OptionalType, SparseType, MapType)


def trusted(kind: type[A], **parameters: object) -> A:
    """An attribute from parameters that are right by construction.

    xDSL verifies each attribute that it builds, which costs more than building an op.
    """
    attribute = object.__new__(kind)
    vars(attribute).update(parameters)
    return attribute


def string(text: str) -> StringAttr:
    return trusted(StringAttr, data=text)
