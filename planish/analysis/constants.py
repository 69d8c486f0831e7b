"""Reads the values that are constants."""

from xdsl.ir import SSAValue

from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.weights import Weights


def is_constant(value: SSAValue | None) -> bool:
    return value is not None and facts(value).weights is not None


def weights(value: SSAValue) -> Weights:
    """The data of a value that is known to be a constant."""
    found = facts(value).weights
    assert found is not None
    return found


def array(value: SSAValue) -> Array:
    return weights(value).array()
