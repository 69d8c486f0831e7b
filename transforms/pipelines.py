"""Every order in which Planish runs passes. `planish-opt --dump-pass-pipeline` prints them.

A step is the name of a pass, or one of the combinators here. `driver.py` runs the steps, and
skips each pass that the options or the target do not select.
"""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple, TypeAlias


class Configured(NamedTuple):
    """A pass with more passes or rules enabled or disabled than the user named."""

    name: str
    enable: tuple[str, ...] = ()
    disable: tuple[str, ...] = ()


class IfChanged(NamedTuple):
    """A pass, and the steps that follow it only if it changed something."""

    name: str
    then: Steps


class Repeat(NamedTuple):
    """Runs its steps again and again, until they change nothing."""

    steps: Steps


class Rounds(NamedTuple):
    """Repeats its steps with clean-up after each round. Later rounds visit only what changed."""

    steps: Steps


class Barrier(Enum):
    WAIT = "wait"
    """Ends a round that has changed something: the passes after it could hide a pattern."""


Step: TypeAlias = str | Configured | IfChanged | Repeat | Rounds | Barrier
Steps: TypeAlias = tuple[Step, ...]

WAIT = Barrier.WAIT
CLEANUP_PASSES = ("nn-merge-duplicates", "nn-fold-constants")
CLEANUP = Repeat(CLEANUP_PASSES)


def _with_cleanup(name: str) -> IfChanged:
    return IfChanged(name, (CLEANUP,))


# nn-pipeline. A plugin's passes join these three phases.

FRONT: Steps = (
    "nn-inline-functions",
    "nn-split-eltwise-n",  # the sums of a dropout block may be spelled that way
    "nn-replace-dropout-random-uniform",  # the other replacer would make its mask 2
)

MIDDLE: Steps = (
    _with_cleanup("nn-decompose-vendor-ops"),
    "nn-replace-random-uniform",
    # Control flow
    _with_cleanup("nn-simplify-control-flow"),
    _with_cleanup("nn-simplify-sequences"),
    # Shapes
    "nn-remove-no-ops",
    _with_cleanup("nn-simplify-shapes"),
    "nn-shorten-shape-values",
    # Fusion
    "nn-fuse-activations",
    "nn-fuse-normalizations",
    "nn-simplify-positions",
    "nn-fuse-attention-layers",
    # Layout
    "nn-compose-layouts",
    "nn-simplify-slices",
    "nn-simplify-concats",
    # Algebra
    "nn-simplify-algebra",
    WAIT,
    "nn-merge-constant-chains",
    "nn-merge-clips",
    # Linear ops
    WAIT,
    "nn-fold-into-linear",
    "nn-simplify-products",
    WAIT,
    "nn-sink-layouts",
    WAIT,
    "nn-simplify-reductions",
    WAIT,
    "nn-fold-distant-scales",
    WAIT,
    "nn-hoist-slices",
    WAIT,
    "nn-merge-siblings",
    WAIT,
    _with_cleanup("nn-fit-ranks"),  # late, since other passes decide most branches
    "nn-hoist-above-splits",
    "nn-fuse-leaky-relu",  # last, since a larger fusion may hold its pattern
)

BACK: Steps = (
    _with_cleanup("nn-convert-precision"),
    IfChanged(
        "nn-keep-portable",
        (
            CLEANUP,
            # Its decompositions move broadcasts and compute more shapes than their users need.
            Rounds((_with_cleanup("nn-simplify-shapes"), "nn-shorten-shape-values")),
            _with_cleanup("nn-keep-portable"),
        ),
    ),
    "nn-name-sizes",  # again, since more sizes may now be seen to be equal
    # The legacy target. Each of its passes lowers what those before it make.
    _with_cleanup("nn-divide-to-eltwises"),
    _with_cleanup("nn-subtract-to-eltwises"),
    "nn-scalar-eltwise-to-power",
    "nn-merge-powers",
    "nn-simple-eltwise-to-eltwise",
    # Legalization
    _with_cleanup("nn-fit-target"),
    "nn-fuse-for-runtime",
    _with_cleanup("nn-tile-signals"),
    _with_cleanup("nn-respell-convolutions"),
    "nn-copy-outputs",
    "nn-avoid-runtime-faults",
    "convert-nn-to-linalg",
    "convert-nn-to-tosa",
)


def optimize(front: Steps, middle: Steps, back: Steps) -> Steps:
    return (
        *front,
        "nn-replace-random-uniform",  # before clean-up folds the shape that it matches
        "nn-remove-dead-ops",  # once, since no rewrite leaves more behind
        CLEANUP,
        # The opset may rise further now that functions are inlined and dead ops are gone.
        "nn-choose-opset",
        "nn-note-kept-limits",
        "nn-name-sizes",
        Rounds(middle),
        *back,
        "nn-set-opset",
    )


def alone(name: str) -> tuple[str, ...]:
    """Returns the passes that run when a user names any other pass than `nn-pipeline`."""
    return ("nn-choose-opset", name, "nn-set-opset")


# Legalization

FUSIONS = (
    "nn-fuse-activations",
    "nn-fuse-normalizations",
    "nn-fuse-attention-layers",
    "nn-fuse-leaky-relu",
)
"""These passes run again where an op cannot be legalized, but a fused op that absorbs it can."""

REFIT: Steps = (
    "nn-name-sizes",
    _with_cleanup("nn-fit-target"),
    "nn-copy-outputs",
    "nn-avoid-runtime-faults",
)
"""The repair runs these to fit a finished model, or a piece of one, to a stricter profile."""

# --kv-cache

BEFORE_CACHE = (
    Configured("nn-decompose", enable=("einsum-to-matmul",)),
    Configured(
        "nn-pipeline",
        # These would hide the layers, or scale what the cache holds. They run once it is there.
        disable=(
            "nn-fuse-attention-layers",
            "nn-hoist-slices",
            "nn-merge-siblings",
            "nn-fold-distant-scales",
        ),
    ),
)

# --input-shapes

BEFORE_BATCH: Steps = (
    "nn-inline-functions",
    Repeat((*CLEANUP_PASSES, "nn-simplify-control-flow", "nn-simplify-sequences")),
)
"""These show the ops in calls and sequences, and the sizes that are computed in floats."""

# nn-quantize

BEFORE_SURGERY = ("nn-tie-weights", "nn-merge-duplicates")
"""These run before anything is folded into one copy of tied weights."""

# Each of the merged layers would lose its own precision, and its name in `--exclude`.
BEFORE_CALIBRATION = Configured(
    "nn-pipeline",
    disable=(
        "nn-merge-siblings",
        "nn-fuse-for-runtime",
        "nn-tile-signals",
        "nn-respell-convolutions",
    ),
)
BEFORE_PLAN = "nn-fit-target"
AFTER_PLAN: Steps = (
    *CLEANUP_PASSES,
    IfChanged("nn-fit-target", CLEANUP_PASSES),
    "quantize-attention-layers",
    "quantize-fuse-for-runtime",
    "nn-avoid-runtime-faults",
    IfChanged("quantize-branch-on-one-token", ("nn-merge-duplicates",)),
)

QUANTIZE: Steps = (
    *BEFORE_SURGERY,
    BEFORE_CALIBRATION,
    "quantize-equalize",
    BEFORE_PLAN,
    "quantize-apply-plan",
    *AFTER_PLAN,
)
"""The quantiser's driver runs these parts itself, since it measures and plans between them."""

# Conversions

_OPEN_FOR_LOWERING: Steps = (
    "nn-inline-functions",
    "nn-simplify-control-flow",
    "nn-simplify-sequences",
    "nn-remove-dead-ops",
)

NN_TO_LINALG: Steps = (
    *_OPEN_FOR_LOWERING,
    "nn-fit-target",
    "nn-simplify-control-flow",
    "linalg-lower-ops",
)

NN_TO_TOSA: Steps = (
    *_OPEN_FOR_LOWERING,
    # TOSA computes no shapes, and takes many operands only as constants.
    "nn-fold-constants",
    "nn-simplify-control-flow",
    "tosa-compute-in-integers",
    "nn-remove-dead-ops",
    # The integer stage needs the layers whole, so only now are they decomposed.
    Configured("nn-fit-target", enable=("nn-fit-target",)),
    "nn-remove-dead-ops",
    "tosa-lower-ops",
)

STABLEHLO_TO_NN: Steps = (
    "stablehlo-prepare",
    "inline",
    "stablehlo-convert-ops",
    "nn-remove-dead-ops",
    "nn-merge-duplicates",
    "stablehlo-clean-up",
    "nn-infer-shapes",
)
