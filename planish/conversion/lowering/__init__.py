"""What the targets that write other MLIR dialects share. It is no target itself."""
