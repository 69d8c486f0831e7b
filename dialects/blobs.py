"""`dense_resource` attributes that refer to weights. xDSL would hold each blob as text."""

from collections.abc import Iterator
from typing import Any

from xdsl.dialects.builtin import DenseResourceAttr, StringAttr, TensorType
from xdsl.ir import Attribute

from planish.dialects.weights import Weights
from planish.dialects.xdsl_internals import Attachment, overwrite

_WEIGHTS = Attachment[Weights]("weights")


def refer_to(weights: Weights, key: str, type: TensorType[Any]) -> DenseResourceAttr:
    attribute = DenseResourceAttr.from_params(key, type)
    _WEIGHTS.set(attribute, weights)
    return attribute


def weights_of(attribute: Attribute) -> Weights | None:
    """The data of an attribute that `refer_to` made."""
    return _WEIGHTS.get(attribute)


def rename(attribute: DenseResourceAttr, key: str) -> None:
    """For an attribute that `refer_to` made, which nothing shares."""
    overwrite(attribute, resource_handle=StringAttr(key))


def hexadecimal(weights: Weights) -> Iterator[str]:
    """The text of a blob, in pieces. Its first four bytes ask for an alignment of 64."""
    yield "0x40000000"
    yield from (chunk.hex() for chunk in weights.chunks())
