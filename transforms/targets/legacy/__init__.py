"""The target `legacy`, and the passes that lower to its layers."""

TARGET = "target:Legacy"
PASSES = {
    "nn-divide-to-eltwises": "inverses:DivideToEltwises",
    "nn-subtract-to-eltwises": "inverses:SubtractToEltwises",
    "nn-scalar-eltwise-to-power": "scalar_powers:ScalarEltwiseToPower",
    "nn-merge-powers": "merged_powers:MergePowers",
    "nn-simple-eltwise-to-eltwise": "eltwise:SimpleEltwiseToEltwise",
}
