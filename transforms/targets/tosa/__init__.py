"""Lowering to TOSA 1.0, in floats or in integers."""

TARGET = "target:Tosa"
PASSES = {"convert-nn-to-tosa": "conversion:ConvertNnToTosa"}
