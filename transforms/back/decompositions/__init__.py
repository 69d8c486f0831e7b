"""Every way of spelling an op with other ops. `routes` picks among them for a target."""

from planish.transforms.back.decompositions import (
    activations,
    arithmetic,
    attention,
    forms,
    layout,
    logic,
    normalization,
    quantization,
    reductions,
    softmax,
)
from planish.transforms.back.decompositions.base import Decomposition

_FAMILIES = (
    *(arithmetic, logic, activations, softmax, normalization, reductions),
    *(layout, attention, quantization, forms),
)

DECOMPOSITIONS: tuple[type[Decomposition], ...] = tuple(
    rule
    for family in _FAMILIES
    for rule in vars(family).values()
    if isinstance(rule, type) and issubclass(rule, Decomposition) and rule.roots
)
"""In the order of their files, which breaks ties."""
