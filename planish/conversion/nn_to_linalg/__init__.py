"""Lowering to upstream MLIR: func, arith, math, tensor, linalg and scf on tensors."""
