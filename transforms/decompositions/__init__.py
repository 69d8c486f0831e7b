"""The legalization patterns, which spell an op with other ops. `legalize` picks among them."""

from planish.transforms.decompositions import (
    activations,
    arithmetic,
    attention,
    attributes,
    barriers,
    forms,
    integers,
    layout,
    logic,
    loops,
    normalization,
    plugins,
    products,
    quantization,
    ranks,
    recurrent,
    reductions,
    resize,
    sampling,
    selection,
    signal,
    softmax,
    windows,
    workarounds,
)
from planish.transforms.decompositions.base import decompositions_in

_FAMILIES = (
    *(arithmetic, logic, activations, softmax, normalization, reductions),
    *(products, layout, attention, quantization, forms),
    *(signal, sampling, selection, loops),
    *(
        resize,
        recurrent,
        windows,
        attributes,
        *workarounds.FAMILIES,
        ranks,
        integers,
        barriers,
        plugins,
    ),
)

DECOMPOSITIONS = decompositions_in(*_FAMILIES)
"""The shared decompositions stand in the order of their files, which breaks ties."""
