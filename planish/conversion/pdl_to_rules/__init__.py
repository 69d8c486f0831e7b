"""Rules that are written as text, in MLIR's PDL dialect."""
