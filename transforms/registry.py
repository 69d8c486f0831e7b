"""Every pass and target by name. Each one's module is imported only when it is needed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import TYPE_CHECKING

from planish.dialects import plugins
from planish.support.errors import PlanishError, nearest
from planish.transforms import targets

if TYPE_CHECKING:
    from xdsl.passes import ModulePass

    from planish.transforms.engine.passes import Pass
    from planish.transforms.engine.target import Target

# Within a phase, passes with no `after` or `before` between them run in this order.
_PLACES = {
    "nn-pipeline": "engine.scheduler:Pipeline",
    # Clean-up
    "nn-remove-dead-ops": "rules.cleanup.dead_ops:RemoveDeadOps",
    "nn-merge-duplicates": "rules.cleanup.duplicates:MergeDuplicates",
    "nn-fold-constants": "rules.cleanup.folding:FoldConstants",
    "nn-infer-shapes": "rules.cleanup.shapes:InferShapes",
    # Front
    "nn-split-eltwise-n": "rules.prepare.eltwise_n:SplitEltwiseN",
    "nn-replace-dropout-random-uniform": "rules.random.dropout:ReplaceDropoutRandomUniform",
    # Middle: first
    "nn-decompose-vendor-ops": "decompositions.vendor_ops:DecomposeVendorOps",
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
    "nn-hoist-slices": "rules.pruning.slices:HoistSlices",
    "nn-merge-siblings": "rules.linear.siblings:MergeSiblings",
    "nn-hoist-above-splits": "rules.layout.hoisting:HoistAboveSplits",
    # Middle: last
    "nn-fuse-leaky-relu": "rules.fusion.activations.leaky_relu:FuseLeakyRelu",
    # Back. Each target's folder lists its own passes.
    "nn-convert-precision": "precision.convert:ConvertPrecision",
    "nn-fit-target": "decompositions.fit_target:FitTarget",
    "nn-decompose": "decompositions.fit_target:Decompose",
}
# These run only when named, so the pipeline need not load them.
_UNSCHEDULED = {
    "convert-stablehlo-to-nn": "frontends.stablehlo.conversion:ConvertStablehloToNn",
    "inline": "rules.control_flow.calls:Inline",
    "symbol-dce": "rules.control_flow.calls:SymbolDce",
    "nn-tie-weights": "quantization.ties:TieWeights",
    "nn-quantize": "quantization.quantize:Quantize",
}

OWN_PASSES: dict[str, Callable[[], type[ModulePass]]] = {
    name: partial(resolve_name, f"{package}.{place}")
    for package, places in [
        (__package__, _PLACES),
        *((folder.__name__, folder.PASSES) for folder in targets.FOLDERS),
        (__package__, _UNSCHEDULED),
    ]
    for name, place in places.items()
}

TARGET_NAMES = tuple(targets.NAMED)


def target_kind(name: str) -> type[Target]:
    """The class for what `--target` was given."""
    if name.lower() in targets.NAMED:
        return _target_in(targets.NAMED[name.lower()])
    if name.lower().endswith(".toml") or Path(name).is_file():
        return _target_in(targets.FROM_FILE)
    choices = f"; give {', '.join(TARGET_NAMES)} or a profile's .toml file"
    raise PlanishError(f"there is no target '{name}'{nearest(name, TARGET_NAMES) or choices}")


def all_targets() -> Iterator[type[Target]]:
    return map(_target_in, targets.FOLDERS)


@cache
def _target_in(folder: ModuleType) -> type[Target]:
    kind: type[Target] = resolve_name(f"{folder.__name__}.{folder.TARGET}")
    return kind


def all_passes(*, with_unscheduled: bool = True) -> list[type[Pass]]:
    """Planish's own passes, then those that other packages build on `Pass`."""
    from planish.transforms.engine.passes import Pass

    own = (
        load for name, load in OWN_PASSES.items() if with_unscheduled or name not in _UNSCHEDULED
    )
    loaders = [*own, *(f for p in plugins.universes() for f in p.all_passes.values())]
    return [kind for load in loaders if issubclass(kind := load(), Pass)]
