"""Every pass by name. A pass's module is imported only when the pass is needed."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xdsl.passes import ModulePass
    from xdsl.universe import Universe

    from planish.transforms.passes import Pass

# Within a phase, passes with no `after` or `before` between them run in this order.
_PLACES = {
    "nn-pipeline": "scheduler:Pipeline",
    # Clean-up
    "nn-remove-dead-ops": "cleanup.dead_ops:RemoveDeadOps",
    "nn-merge-duplicates": "cleanup.duplicates:MergeDuplicates",
    "nn-fold-constants": "cleanup.folding:FoldConstants",
    "nn-infer-shapes": "cleanup.shapes:InferShapes",
    # Front
    "nn-inline-functions": "front.inline_functions:InlineFunctions",
    "nn-split-eltwise-n": "front.eltwise_n:SplitEltwiseN",
    "nn-replace-dropout-random-uniform": "front.dropout:ReplaceDropoutRandomUniform",
    # Middle: changes of behaviour
    "nn-replace-random-uniform": "middle.random_uniform:ReplaceRandomUniform",
    # Middle: control flow
    "nn-simplify-control-flow": "middle.control_flow:SimplifyControlFlow",
    "nn-simplify-sequences": "middle.sequences:SimplifySequences",
    # Middle: shapes
    "nn-remove-no-ops": "middle.shapes.no_ops:RemoveNoOps",
    "nn-simplify-shapes": "middle.shapes.targets:SimplifyShapes",
    "nn-shorten-shape-values": "middle.shapes.values:ShortenShapeValues",
    # Middle: recognition
    "nn-fuse-activations": "middle.recognition.activations:FuseActivations",
    "nn-fuse-normalizations": "middle.recognition.normalization:FuseNormalizations",
    "nn-simplify-positions": "middle.recognition.positions:SimplifyPositions",
    "nn-fuse-attention-layers": "middle.recognition.attention:FuseAttentionLayers",
    # Middle: layout
    "nn-compose-layouts": "middle.layout.composing:ComposeLayouts",
    "nn-simplify-slices": "middle.layout.slicing:SimplifySlices",
    "nn-simplify-concats": "middle.layout.joining:SimplifyConcats",
    # Middle: algebra
    "nn-simplify-algebra": "middle.algebra.identities:SimplifyAlgebra",
    "nn-merge-constant-chains": "middle.algebra.chains:MergeConstantChains",
    "nn-merge-clips": "middle.algebra.clips:MergeClips",
    # Middle: linear ops
    "nn-fold-into-linear": "middle.linear.folding:FoldIntoLinear",
    "nn-simplify-products": "middle.linear.products:SimplifyProducts",
    "nn-sink-layouts": "middle.layout.sinking:SinkLayouts",
    "nn-simplify-reductions": "middle.algebra.reductions:SimplifyReductions",
    "nn-fold-distant-scales": "middle.linear.scales:FoldDistantScales",
    "nn-merge-siblings": "middle.linear.siblings:MergeSiblings",
    "nn-hoist-above-splits": "middle.layout.hoisting:HoistAboveSplits",
    # Middle: last
    "nn-fuse-leaky-relu": "middle.leaky_relu:FuseLeakyRelu",
    # Back: precision
    "nn-convert-precision": "back.precision:ConvertPrecision",
    # Back: legacy
    "nn-divide-to-eltwises": "back.inverses:DivideToEltwises",
    "nn-subtract-to-eltwises": "back.inverses:SubtractToEltwises",
    "nn-scalar-eltwise-to-power": "back.scalar_powers:ScalarEltwiseToPower",
    "nn-merge-powers": "back.merged_powers:MergePowers",
    "nn-simple-eltwise-to-eltwise": "back.eltwise:SimpleEltwiseToEltwise",
    # Back: target profiles
    "nn-fit-target": "back.fitting:FitTarget",
    "nn-copy-outputs": "back.copies:CopyOutputs",
    "nn-decompose": "back.fitting:Decompose",
    # Back: upstream MLIR
    "convert-nn-to-linalg": "lowering.conversion:ConvertNnToLinalg",
}

OWN_PASSES: dict[str, Callable[[], type[ModulePass]]] = {
    name: partial(resolve_name, f"planish.transforms.{place}") for name, place in _PLACES.items()
}


@cache
def plugins() -> list[Universe]:
    """What other packages add through xDSL's entry point."""
    from importlib.metadata import entry_points

    found = sorted(entry_points(group="xdsl.universe"), key=lambda entry: entry.name)
    return [entry.load() for entry in found if entry.name not in ("xdsl", "planish")]


def all_passes() -> list[type[Pass]]:
    """Planish's own passes, then those that other packages build on `Pass`."""
    from planish.transforms.passes import Pass

    loaders = [*OWN_PASSES.values(), *(f for p in plugins() for f in p.all_passes.values())]
    return [kind for load in loaders if issubclass(kind := load(), Pass)]
