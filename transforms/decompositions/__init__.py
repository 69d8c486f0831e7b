"""The legalization patterns, which spell an op with other ops. `legalize` picks among them."""

from planish.transforms.decompositions import (
    activations,
    arithmetic,
    attention,
    attributes,
    barriers,
    bounds,
    branches,
    cases,
    extremes,
    forms,
    formulas,
    integers,
    layout,
    logic,
    loops,
    normalization,
    open_sizes,
    plugins,
    products,
    quantization,
    ranks,
    recurrent,
    reductions,
    repeats,
    resize,
    sampling,
    selection,
    signal,
    softmax,
    unfusing,
    widening,
    windows,
)
from planish.transforms.decompositions.base import decompositions_in

_FAMILIES = (
    *(arithmetic, logic, activations, softmax, normalization, reductions),
    *(products, layout, attention, quantization, forms),
    *(signal, sampling, selection, loops),
    *(resize, recurrent, windows, attributes),
    *(formulas, bounds, unfusing, extremes, open_sizes, repeats, branches, cases),
    *(ranks, integers, widening, barriers, plugins),
)

DECOMPOSITIONS = decompositions_in(*_FAMILIES)
"""The shared decompositions stand in the order of their files, which breaks ties."""
