"""Lowering to upstream MLIR: func, arith, math, tensor, linalg and scf on tensors."""

TARGET = "target:Linalg"
PASSES = {"convert-nn-to-linalg": "conversion:ConvertNnToLinalg"}
