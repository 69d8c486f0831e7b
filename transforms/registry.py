"""Every pass by name. A pass's module is imported only when the pass is needed."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xdsl.passes import ModulePass
    from xdsl.universe import Universe

    from planish.transforms.engine.passes import Pass

# Within a phase, passes with no `after` or `before` between them run in this order.
_PLACES = {
    "nn-pipeline": "engine.scheduler:Pipeline",
    # Clean-up
    "nn-remove-dead-ops": "rules.cleanup.dead_ops:RemoveDeadOps",
    "nn-merge-duplicates": "rules.cleanup.duplicates:MergeDuplicates",
    "nn-fold-constants": "rules.cleanup.folding:FoldConstants",
    "nn-infer-shapes": "rules.cleanup.shapes:InferShapes",
    # Front
    "nn-inline-functions": "rules.prepare.inline_functions:InlineFunctions",
    "nn-split-eltwise-n": "rules.prepare.eltwise_n:SplitEltwiseN",
    "nn-replace-dropout-random-uniform": "rules.random.dropout:ReplaceDropoutRandomUniform",
    # Middle: changes of behaviour
    "nn-replace-random-uniform": "rules.random.uniform:ReplaceRandomUniform",
    # Middle: control flow
    "nn-simplify-control-flow": "rules.control_flow.if_and_loop:SimplifyControlFlow",
    "nn-simplify-sequences": "rules.control_flow.sequences:SimplifySequences",
    # Middle: shapes
    "nn-remove-no-ops": "rules.shapes.no_ops:RemoveNoOps",
    "nn-simplify-shapes": "rules.shapes.constant_shapes:SimplifyShapes",
    "nn-shorten-shape-values": "rules.shapes.values:ShortenShapeValues",
    # Middle: recognition
    "nn-fuse-activations": "rules.fusion.activations.fuse:FuseActivations",
    "nn-fuse-normalizations": "rules.fusion.normalization.fuse:FuseNormalizations",
    "nn-simplify-positions": "rules.fusion.attention.positions:SimplifyPositions",
    "nn-fuse-attention-layers": "rules.fusion.attention.fuse:FuseAttentionLayers",
    # Middle: layout
    "nn-compose-layouts": "rules.layout.composing:ComposeLayouts",
    "nn-simplify-slices": "rules.layout.slicing:SimplifySlices",
    "nn-simplify-concats": "rules.layout.joining:SimplifyConcats",
    # Middle: algebra
    "nn-simplify-algebra": "rules.algebra.identities:SimplifyAlgebra",
    "nn-merge-constant-chains": "rules.algebra.chains:MergeConstantChains",
    "nn-merge-clips": "rules.algebra.clips:MergeClips",
    # Middle: linear ops
    "nn-fold-into-linear": "rules.linear.folding:FoldIntoLinear",
    "nn-simplify-products": "rules.linear.products:SimplifyProducts",
    "nn-sink-layouts": "rules.layout.sinking:SinkLayouts",
    "nn-simplify-reductions": "rules.algebra.reductions:SimplifyReductions",
    "nn-fold-distant-scales": "rules.linear.scales:FoldDistantScales",
    "nn-merge-siblings": "rules.linear.siblings:MergeSiblings",
    "nn-hoist-above-splits": "rules.layout.hoisting:HoistAboveSplits",
    # Middle: last
    "nn-fuse-leaky-relu": "rules.fusion.activations.leaky_relu:FuseLeakyRelu",
    # Back: precision
    "nn-convert-precision": "precision.convert:ConvertPrecision",
    # Back: legacy
    "nn-divide-to-eltwises": "targets.legacy.inverses:DivideToEltwises",
    "nn-subtract-to-eltwises": "targets.legacy.inverses:SubtractToEltwises",
    "nn-scalar-eltwise-to-power": "targets.legacy.scalar_powers:ScalarEltwiseToPower",
    "nn-merge-powers": "targets.legacy.merged_powers:MergePowers",
    "nn-simple-eltwise-to-eltwise": "targets.legacy.eltwise:SimpleEltwiseToEltwise",
    # Back: target profiles
    "nn-fit-target": "decompositions.fit_target:FitTarget",
    "nn-copy-outputs": "targets.copy_outputs:CopyOutputs",
    "nn-decompose": "decompositions.fit_target:Decompose",
    # Back: upstream MLIR
    "convert-nn-to-linalg": "targets.linalg.conversion:ConvertNnToLinalg",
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
    from planish.transforms.engine.passes import Pass

    loaders = [*OWN_PASSES.values(), *(f for p in plugins() for f in p.all_passes.values())]
    return [kind for load in loaders if issubclass(kind := load(), Pass)]
