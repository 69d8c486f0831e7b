"""Where each pass and each target is, by name. Its module is imported only when it is needed."""

from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

PASSES = {
    "nn-avoid-runtime-faults": "transforms.targets.onnxruntime.faults:AvoidRuntimeFaults",
    "nn-compose-layouts": "transforms.rules.layout.composing:ComposeLayouts",
    "nn-convert-precision": "transforms.precision.convert:ConvertPrecision",
    "nn-copy-outputs": "transforms.targets.onnx.copy_outputs:CopyOutputs",
    "nn-decompose": "transforms.legalize.legalization:Decompose",
    "nn-decompose-vendor-ops": "transforms.legalize.vendor_ops:DecomposeVendorOps",
    "nn-divide-to-eltwises": "transforms.targets.legacy.eltwise:DivideToEltwises",
    "nn-fit-ranks": "transforms.legalize.ranks:FitRanks",
    "nn-fit-target": "transforms.legalize.legalization:FitTarget",
    "nn-fold-constants": "transforms.rules.cleanup.folding:FoldConstants",
    "nn-fold-distant-scales": "transforms.rules.linear.scales:FoldDistantScales",
    "nn-fold-into-linear": "transforms.rules.linear.folding:FoldIntoLinear",
    "nn-fuse-activations": "transforms.rules.fusion.activations.fuse:FuseActivations",
    "nn-fuse-attention-layers": "transforms.rules.fusion.attention.fuse:FuseAttentionLayers",
    "nn-fuse-for-runtime": "transforms.targets.onnxruntime.fusions:FuseForRuntime",
    "nn-fuse-leaky-relu": "transforms.rules.fusion.activations.fuse:FuseLeakyRelu",
    "nn-fuse-normalizations": "transforms.rules.fusion.normalization.fuse:FuseNormalizations",
    "nn-hoist-above-splits": "transforms.rules.layout.hoisting:HoistAboveSplits",
    "nn-hoist-slices": "transforms.rules.pruning.slices:HoistSlices",
    "nn-infer-shapes": "transforms.rules.cleanup.shapes:InferShapes",
    "nn-inline-functions": "transforms.targets.onnx.inline_functions:InlineFunctions",
    "nn-keep-portable": "transforms.targets.default.keep:KeepPortable",
    "nn-merge-clips": "transforms.rules.algebra.clips:MergeClips",
    "nn-merge-constant-chains": "transforms.rules.algebra.chains:MergeConstantChains",
    "nn-merge-duplicates": "transforms.rules.cleanup.duplicates:MergeDuplicates",
    "nn-merge-powers": "transforms.targets.legacy.scalar_powers:MergePowers",
    "nn-merge-siblings": "transforms.rules.linear.siblings:MergeSiblings",
    "nn-name-sizes": "transforms.targets.profile.size_names:NameSizes",
    "nn-pipeline": "transforms.rewrite.scheduler:Pipeline",
    "nn-quantize": "quantization.passes:Quantize",
    "nn-remove-dead-ops": "transforms.rules.cleanup.dead_ops:RemoveDeadOps",
    "nn-remove-no-ops": "transforms.rules.shapes.no_ops:RemoveNoOps",
    "nn-replace-dropout-random-uniform": (
        "transforms.rules.random.freezing:ReplaceDropoutRandomUniform"
    ),
    "nn-replace-random-uniform": "transforms.rules.random.freezing:ReplaceRandomUniform",
    "nn-respell-convolutions": "transforms.rules.layout.convolutions:RespellConvolutions",
    "nn-scalar-eltwise-to-power": "transforms.targets.legacy.scalar_powers:ScalarEltwiseToPower",
    "nn-shorten-shape-values": "transforms.rules.shapes.values:ShortenShapeValues",
    "nn-simple-eltwise-to-eltwise": "transforms.targets.legacy.eltwise:SimpleEltwiseToEltwise",
    "nn-simplify-algebra": "transforms.rules.algebra.identities:SimplifyAlgebra",
    "nn-simplify-concats": "transforms.rules.layout.joining:SimplifyConcats",
    "nn-simplify-control-flow": "transforms.rules.control_flow.if_and_loop:SimplifyControlFlow",
    "nn-simplify-positions": "transforms.rules.fusion.attention.positions:SimplifyPositions",
    "nn-simplify-products": "transforms.rules.linear.products:SimplifyProducts",
    "nn-simplify-reductions": "transforms.rules.algebra.reductions:SimplifyReductions",
    "nn-simplify-sequences": "transforms.rules.control_flow.sequences:SimplifySequences",
    "nn-simplify-shapes": "transforms.rules.shapes.constant_shapes:SimplifyShapes",
    "nn-simplify-slices": "transforms.rules.layout.slicing:SimplifySlices",
    "nn-sink-layouts": "transforms.rules.layout.sinking:SinkLayouts",
    "nn-split-eltwise-n": "transforms.rules.prepare.eltwise_n:SplitEltwiseN",
    "nn-subtract-to-eltwises": "transforms.targets.legacy.eltwise:SubtractToEltwises",
    "nn-tie-weights": "quantization.ties:TieWeights",
    "apply-pdl": "conversion.pdl_to_rules.apply:ApplyPdl",
    "nn-tile-signals": "transforms.targets.onnxruntime.blocked:TileSignals",
    "convert-nn-to-linalg": "conversion.nn_to_linalg.conversion:ConvertNnToLinalg",
    "convert-nn-to-tosa": "conversion.nn_to_tosa.conversion:ConvertNnToTosa",
    "convert-stablehlo-to-nn": "conversion.stablehlo_to_nn.conversion:ConvertStablehloToNn",
    "inline": "transforms.rules.control_flow.calls:Inline",
    "symbol-dce": "transforms.rules.control_flow.calls:SymbolDce",
}
"""The passes that users can name. `pipelines` has their orders."""

INNER_PASSES = {
    "nn-choose-opset": "transforms.targets.onnx.constraints:ChooseOpset",
    "nn-note-kept-limits": "transforms.targets.default.keep:NoteKeptLimits",
    "nn-set-opset": "transforms.targets.onnx.constraints:SetOpset",
    "quantize-equalize": "quantization.equalization:Equalize",
    "quantize-attention-layers": "transforms.targets.onnxruntime.long_attention:AttentionIn8Bits",
    "quantize-fuse-for-runtime": "transforms.targets.onnxruntime.fusions:FuseQuantizedForRuntime",
    "quantize-branch-on-one-token": "quantization.one_token:BranchOnOneToken",
    "quantize-apply-plan": "quantization.application:ApplyPlan",
    "linalg-lower-ops": "conversion.nn_to_linalg.lower_ops:LowerOpsToLinalg",
    "tosa-compute-in-integers": "conversion.nn_to_tosa.integer.stage:ComputeInIntegers",
    "tosa-lower-ops": "conversion.nn_to_tosa.lower_ops:LowerOpsToTosa",
    "stablehlo-prepare": "conversion.stablehlo_to_nn.ops.passes:PrepareFunctions",
    "stablehlo-convert-ops": "conversion.stablehlo_to_nn.ops.passes:ConvertOps",
    "stablehlo-clean-up": "conversion.stablehlo_to_nn.conversion:CleanUp",
}
"""The steps of pipelines that are of no use alone."""

_PROFILES = Path(__file__).parent / "targets" / "profile" / "shipped"
SHIPPED_PROFILES = dict(sorted((path.stem, path) for path in _PROFILES.glob("*.toml")))

PROFILE_TARGET = "transforms.targets.profile.target:PROFILE"
TARGETS = {
    "onnx": "transforms.targets.default.target:DEFAULT",
    **dict.fromkeys(SHIPPED_PROFILES, PROFILE_TARGET),
    "onnxruntime-genai": "genai.target:GENAI",
    "legacy": "transforms.targets.legacy.target:LEGACY",
    "linalg": "conversion.nn_to_linalg.target:LINALG",
    "tosa": "conversion.nn_to_tosa.target:TOSA",
}
"""The kinds of target, by the name that `--target` takes."""


@cache
def load(place: str) -> Any:
    """Imports the pass or the kind of target at a place in these tables."""
    return resolve_name(f"planish.{place}")
