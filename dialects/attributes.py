"""The dialect's own types."""

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition

from planish.dialects.xdsl_internals import trusted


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


def string(text: str) -> StringAttr:
    return trusted(StringAttr, data=text)
