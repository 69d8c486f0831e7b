"""Lowering to TOSA 1.0, in floats or in integers."""
